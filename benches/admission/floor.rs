//! The floor: the least that any webhook does. It parses the review as JSON and allows.

use std::process::Command;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};

use crate::webhook::Webhook;

/// Runs this same program as the floor, so that it has a process of its own as gcguard does.
pub fn start() -> Webhook {
    Webhook::start("floor", "/validate", |_, address, identity| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["floor", address]).arg(&identity.cert_file).arg(&identity.key_file);
        command
    })
}

#[tokio::main]
pub async fn serve(address: &str, cert: &str, key: &str) {
    let (cert, key) = (CertificateDer::from_pem_file(cert).unwrap(), PrivateKeyDer::from_pem_file(key).unwrap());
    #[expect(deprecated, reason = "it picks ring, the provider that gcguard uses")]
    let config = rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![cert], key).unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let routes = TowerToHyperService::new(
        Router::new().route("/validate", post(|body: Bytes| std::future::ready(allow(&body)))),
    );
    let listener = tokio::net::TcpListener::bind(address).await.unwrap();
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let (acceptor, routes) = (acceptor.clone(), routes.clone());
        tokio::spawn(async move {
            let Ok(stream) = acceptor.accept(stream).await else { return };
            drop(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), routes).await);
        });
    }
}

fn allow(body: &[u8]) -> ([(&'static str, &'static str); 1], String) {
    let review: Value = serde_json::from_slice(body).unwrap();
    let response = json!({"uid": review["request"]["uid"], "allowed": true});
    let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    ([("content-type", "application/json")], answer.to_string())
}
