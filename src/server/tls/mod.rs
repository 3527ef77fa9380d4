//! The serving certificate: where it comes from, and how it changes without a restart.
//!
//! There are three sources. Files are for cert-manager or a certificate of your own. A Secret is for the chart, whose
//! replicas then run their own CA. With neither, gcguard makes a certificate for localhost.

mod args;
mod error;
mod files;
mod identity;
mod issue;
mod keyring;
mod local;
mod managed;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::{ArcSwap, ArcSwapOption};
use jiff::Timestamp;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ClientHello, ResolvesServerCert, WebPkiClientVerifier};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

pub use self::args::Args;
pub use self::error::Error;
use self::identity::Identity;
use crate::cluster::api::Api;

/// Loads or makes the certificate, and starts the tasks that keep it fresh.
///
/// Bad files and flags fail here. The Secret is read in the background instead, so that a slow API server shows as a
/// replica that is not ready, and not as one that crashes.
pub async fn start(args: &Args, api: Option<Api>, namespace: Option<&str>) -> Result<Tls, Error> {
    let tls = Tls::new()?;
    if let Some(path) = &args.client_ca {
        files::follow_client_ca(&tls, path).await?;
    }
    if let (Some(cert), Some(key)) = (&args.tls_cert, &args.tls_key) {
        files::follow_certificate(&tls, cert, key).await?;
        tls.mark_trusted();
    } else if let Some(settings) = args.managed(namespace)? {
        let api = api.ok_or(Error::Usage("--tls-secret needs a cluster, so it cannot be used with --state"))?;
        tokio::spawn(managed::Manager::new(api, settings, tls.clone()).run());
    } else {
        tls.serve(local::identity(args.cert_dir.as_deref(), Timestamp::now())?);
        tls.mark_trusted();
    }
    Ok(tls)
}

/// A handle on the TLS settings in force. Open connections keep the certificate that they began with.
#[derive(Clone)]
pub struct Tls(Arc<Shared>);

struct Shared {
    config: ArcSwap<ServerConfig>,
    current: Arc<Current>,
    /// Whether the API server has been given the CA, where that is gcguard's job.
    trusted: AtomicBool,
}

impl Tls {
    fn new() -> Result<Self, Error> {
        let current = Arc::new(Current::default());
        let config = ArcSwap::new(server_config(&current, WebPkiClientVerifier::no_client_auth())?);
        Ok(Self(Arc::new(Shared { config, current, trusted: AtomicBool::new(false) })))
    }

    /// The acceptor for the next connection.
    pub fn acceptor(&self) -> TlsAcceptor {
        TlsAcceptor::from(self.0.config.load_full())
    }

    /// When the served certificate expires; the epoch while there is none.
    pub fn not_after(&self) -> Timestamp {
        self.0.current.0.load().as_ref().map_or(Timestamp::UNIX_EPOCH, |identity| identity.not_after)
    }

    /// Whether a call from the API server would get through the handshake.
    pub fn is_ready(&self) -> bool {
        self.0.trusted.load(Ordering::Relaxed) && Timestamp::now() < self.not_after()
    }

    fn serve(&self, identity: Identity) {
        if self.0.current.0.load().as_ref().is_none_or(|served| served.key.cert != identity.key.cert) {
            tracing::info!("serving a certificate that expires at {}", identity.not_after);
            self.0.current.0.store(Some(Arc::new(identity)));
        }
    }

    fn mark_trusted(&self) {
        self.0.trusted.store(true, Ordering::Relaxed);
    }

    /// A new configuration has an empty session cache, so a client of a removed CA cannot resume.
    fn admit_only(&self, clients: Arc<dyn ClientCertVerifier>) -> Result<(), Error> {
        self.0.config.store(server_config(&self.0.current, clients)?);
        Ok(())
    }
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds without cmake on every platform")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn server_config(current: &Arc<Current>, clients: Arc<dyn ClientCertVerifier>) -> Result<Arc<ServerConfig>, Error> {
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let mut config = builder.with_client_cert_verifier(clients).with_cert_resolver(current.clone());
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}

#[derive(Debug, Default)]
struct Current(ArcSwapOption<Identity>);

impl ResolvesServerCert for Current {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.load().as_ref().map(|identity| identity.key.clone())
    }
}
