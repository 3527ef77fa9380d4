//! The plain HTTP routes for the kubelet and Prometheus.

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;

use super::scrape::scrape;
use super::{Guard, Shutdown};
use crate::server::tls::Tls;

pub fn health_routes(guard: Arc<Guard>, tls: Tls, shutdown: Shutdown) -> Router {
    let scrape = {
        let guard = guard.clone();
        let tls = tls.clone();
        move || std::future::ready(scrape(&guard, &tls))
    };
    // A stale index stays ready: all replicas go stale together, and live reads still serve.
    let ready = move || {
        std::future::ready(if shutdown.is_draining() {
            (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
        } else if !guard.engine.source().index().is_ready() {
            (StatusCode::SERVICE_UNAVAILABLE, "the index is not filled yet\n")
        } else if !tls.is_ready() {
            (StatusCode::SERVICE_UNAVAILABLE, "the certificate is not in place yet\n")
        } else {
            (StatusCode::OK, "ok\n")
        })
    };
    Router::new()
        .route("/healthz", get(|| std::future::ready("ok\n")))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
}
