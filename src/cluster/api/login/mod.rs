//! From a kubeconfig, or from the pod, to a client that goes where kubectl would and as whom.
//!
//! kube's own loader differs from kubectl in which files count, in when a proxy is used, and in how credentials are
//! renewed. So those parts are here, and kube gets a finished `Config`.

mod kubeconfig;
mod oidc;
mod plugin;
mod proxy;
mod token;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::Config;
use kube::config::{AuthInfo, Cluster};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::x509::X509Version;

use self::kubeconfig::{Chosen, Files};
use self::oidc::Oidc;
use self::plugin::{Credential, Plugin};
use self::token::Issuer;
pub(super) use self::token::Renewing;
use super::Api;
use crate::formats::text::prose;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// None of these quotes a kubeconfig, a plugin's output or a proxy's URL, which can all hold secrets.
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("no cluster to read: {0}")]
    Kubeconfig(#[from] kubeconfig::Error),
    #[error(
        "no cluster to read: there is no kubeconfig, and no pod's ServiceAccount ({0}). Set KUBECONFIG, or give --state for files"
    )]
    Nowhere(kube::config::InClusterError),
    #[error("no cluster to read: the server of the context {} is not a URL", prose(.0))]
    Server(String),
    #[error("cannot read {what}: {cause}")]
    Certificate { what: &'static str, cause: String },
    #[error(
        "your client certificate is of X.509 version 1, which gcguard cannot use. Have it issued again with an extension, \
         such as extendedKeyUsage=clientAuth, which makes it version 3"
    )]
    OldCertificate,
    #[error(transparent)]
    Proxy(#[from] proxy::Error),
    #[error(transparent)]
    Plugin(#[from] plugin::Error),
    #[error("your OIDC token has expired, and {0}: log in again")]
    Oidc(#[from] oidc::Error),
    #[error("your token has characters that no HTTP header can hold")]
    Token,
    #[error("cannot set up the connection: {0}")]
    Client(Box<kube::Error>),
}

#[derive(Clone, Copy)]
pub struct Impersonation<'a> {
    pub user: &'a str,
    pub groups: &'a [String],
}

/// kubectl's flags of these names.
#[derive(Default)]
pub struct Login<'a> {
    pub kubeconfig: Option<&'a Path>,
    pub context: Option<&'a str>,
    pub impersonation: Option<Impersonation<'a>>,
}

/// In alphabetical order, as kubectl lists them.
pub fn context_names(kubeconfig: Option<&Path>) -> Result<Vec<String>, LoginError> {
    let merged = Files::find(kubeconfig).ok_or(kubeconfig::Error::None)?.read()?;
    let mut names: Vec<String> = merged.contexts.into_iter().map(|context| context.name).collect();
    names.sort_unstable();
    Ok(names)
}

impl Login<'_> {
    /// The pod's own cluster is used only if nothing points to a kubeconfig, and never through a proxy.
    pub async fn connect(&self) -> Result<Api, LoginError> {
        let (mut config, token) = match Files::find(self.kubeconfig) {
            Some(files) => Box::pin(self.configure(files)).await?,
            None if self.context.is_some() => return Err(kubeconfig::Error::None.into()),
            None => (Config::incluster().map_err(LoginError::Nowhere)?, None),
        };
        if let Some(Impersonation { user, groups }) = self.impersonation {
            config.auth_info.impersonate = Some(user.into());
            if !groups.is_empty() {
                config.auth_info.impersonate_groups = Some(groups.into());
            }
        }
        let server = config.cluster_url.to_string().into();
        let proxy = config.proxy_url.as_ref().map(|url| proxy::address(url).into());
        Ok(Api { client: client(config)?, server, proxy, token: token.map(Arc::new) })
    }

    async fn configure(&self, files: Files) -> Result<(Config, Option<Renewing>), LoginError> {
        let Chosen { context, namespace, cluster, user_name, mut user } = Chosen::of(files.read()?, self.context)?;
        let mut config = Config::new(server_url(&cluster).ok_or(LoginError::Server(context))?);
        config.default_namespace = namespace;
        config.root_cert = certificates(
            "the cluster's certificate authority",
            cluster.certificate_authority_data.as_deref(),
            cluster.certificate_authority.as_deref(),
        )?;
        config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
        config.tls_server_name = cluster.tls_server_name.clone().filter(|name| !name.is_empty());
        config.proxy_url = proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref(), proxy::environment)?;
        let mut token = None;
        if user.auth_provider.take_if(|provider| provider.name == "oidc").is_some() {
            let oidc = Oidc { files, user_name };
            token = Some(Renewing::new(oidc.token().await?, Issuer::Oidc(oidc)));
        } else if let Some(exec) = user.exec.take()
            && !has_credentials(&user)
        {
            let plugin = Plugin::new(exec, &cluster);
            let Credential { token: first, certificate } = plugin.run().await?;
            if let Some((certificate, key)) = certificate {
                user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
                user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
            }
            token = first.map(|first| Renewing::new(first, Issuer::Plugin(Box::new(plugin))));
        }
        check_version(&user)?;
        config.auth_info = user;
        Ok((config, token))
    }
}

fn client(mut config: Config) -> Result<kube::Client, LoginError> {
    // Its retries would outlast any deadline. Callers that can wait retry by themselves.
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    kube::Client::try_from(config).map_err(|error| LoginError::Client(error.into()))
}

fn server_url(cluster: &Cluster) -> Option<http::Uri> {
    let server = cluster.server.as_deref()?;
    let url = if server.contains("://") { server.parse() } else { format!("https://{server}").parse() };
    url.ok()
}

/// With these, kubectl runs no plugin.
fn has_credentials(user: &AuthInfo) -> bool {
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    has_certificate || user.token.is_some() || user.token_file.is_some() || user.username.is_some()
}

/// From PEM that is given as base64 `data`, or else in a `file`.
fn certificates(
    what: &'static str,
    data: Option<&str>,
    file: Option<&str>,
) -> Result<Option<Vec<Vec<u8>>>, LoginError> {
    let failed = |cause: String| LoginError::Certificate { what, cause };
    let pem = match [data, file].map(|text| text.filter(|text| !text.is_empty())) {
        [Some(data), _] => {
            let unbroken: String = data.split_whitespace().collect();
            BASE64_STANDARD.decode(unbroken).map_err(|_| failed("it is not base64".into()))?
        }
        [None, Some(file)] => std::fs::read(file).map_err(|error| failed(format!("{}: {error}", prose(file))))?,
        [None, None] => return Ok(None),
    };
    let parsed: Vec<Vec<u8>> = CertificateDer::pem_slice_iter(&pem).flatten().map(|der| der.to_vec()).collect();
    if parsed.is_empty() { Err(failed("it holds no certificate in PEM".into())) } else { Ok(Some(parsed)) }
}

/// rustls reads only version 3, and blames the key. `openssl x509 -req` made version 1 until OpenSSL 3.2.
fn check_version(user: &AuthInfo) -> Result<(), LoginError> {
    let chain = certificates(
        "your client certificate",
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    )?;
    match chain.iter().flatten().next().map(|der| x509_parser::parse_x509_certificate(der)) {
        Some(Ok((_, own))) if own.version() == X509Version::V1 => Err(LoginError::OldCertificate),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `openssl x509 -req`, given no extension.
    const VERSION_1: &str = "\
-----BEGIN CERTIFICATE-----
MIIBGTCBvwIUJQQwyjuIVJPoqhWHtYkGyvmqm14wCgYIKoZIzj0EAwIwDjEMMAoG
A1UEAwwDYW5uMCAXDTI2MTIzMDA5MDEyNFoYDzIxMjYxMjA2MDkwMTI0WjAOMQww
CgYDVQQDDANhbm4wWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQLvsMR8MQFWlY+
d7iYwkFHKg4/cf/Gc9450+PAD3idX1X5oS/0gm9IukaFfW/S82oCEB1XPZBjlagP
X1XxVvEVMAoGCCqGSM49BAMCA0kAMEYCIQDgSVvYyzjMR9ZcsUsOmsO+govxmnZl
L33FIpNKXbaH7QIhALtN+Tt/23MsvAPhJYIx7h8ZR7i7Eimz4KrWCRXRcr7a
-----END CERTIFICATE-----
";

    #[test]
    fn a_client_certificate_of_version_1_is_named_as_the_cause() {
        let check = |pem: &str| {
            check_version(&AuthInfo {
                client_certificate_data: Some(BASE64_STANDARD.encode(pem)),
                ..AuthInfo::default()
            })
        };
        assert!(matches!(check(VERSION_1), Err(LoginError::OldCertificate)));
        assert!(check(&rcgen::generate_simple_self_signed(["ann".into()]).unwrap().cert.pem()).is_ok());
    }
}
