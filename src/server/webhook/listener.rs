//! Accepting connections, and letting go of them without failing a call.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Callers;
use crate::server::tls::Tls;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection may be idle or take over its headers. The API server drops its idle ones after 90 s, and it
/// must be the one to do so: a close that crosses a request fails that call. It takes that limit from Go's default:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apimachinery/pkg/util/net/http.go>
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
/// Each connection keeps its buffer, and the API server opens one for every call in flight.
const MAX_BUFFER: usize = 64 << 10;

/// The two steps of a shutdown.
#[derive(Clone, Default)]
pub struct Shutdown {
    draining: CancellationToken,
    stopping: CancellationToken,
}

impl Shutdown {
    /// Serves on for `delay` while the pod leaves the Service's endpoints, then stops the listeners. Meanwhile each
    /// answer closes its connection, or the API server would keep reusing it.
    pub async fn begin(&self, delay: Duration) {
        self.draining.cancel();
        sleep(delay).await;
        self.stopping.cancel();
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }
}

/// Serves until the shutdown's second step, and returns once every request in flight has been answered.
pub async fn serve(
    listener: TcpListener,
    tls: Option<Tls>,
    callers: Option<Callers>,
    routes: Router,
    shutdown: Shutdown,
) {
    let callers = callers.map(Arc::new);
    let connections = TaskTracker::new();
    while let Some(accepted) = shutdown.stopping.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            // Most likely out of file descriptors, which closing connections will free.
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        // A caller with our own address is in this Pod, or on this host.
        let is_remote = stream.local_addr().is_ok_and(|own| own.ip() != peer.ip());
        let callers = if is_remote { callers.clone() } else { None };
        let acceptor = tls.as_ref().map(Tls::acceptor);
        let routes = routes.clone();
        let shutdown = shutdown.clone();
        let conversation = async move {
            let Some(acceptor) = acceptor else { return converse(stream, routes, &shutdown).await };
            match timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                Ok(Ok(stream)) => converse(stream, routes, &shutdown).await,
                Ok(Err(error)) => tracing::debug!("TLS handshake failed: {error}"),
                Err(_) => tracing::debug!("TLS handshake timed out"),
            }
        };
        match callers {
            Some(callers) => {
                connections.spawn(async move { callers.admit(peer.ip().to_canonical(), conversation).await })
            }
            None => connections.spawn(conversation),
        };
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router, shutdown: &Shutdown) {
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        let answer = routes.call(request);
        async {
            let Ok(mut response) = answer.await;
            if shutdown.is_draining() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(MAX_BUFFER);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    // An error here is the client's own: it hung up, or did not speak HTTP.
    if shutdown.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
