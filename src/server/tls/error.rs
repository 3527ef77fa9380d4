//! What can go wrong with certificates. Each message holds its cause, and none holds key material.

use std::path::PathBuf;

use crate::cluster::api::CallError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Usage(&'static str),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("cannot use {what}: {flaw}")]
    Unusable { what: String, flaw: Flaw },
    #[error("cannot make a certificate: {0}")]
    Issue(String),
    #[error("cannot read the Secret {name}: {cause}")]
    ReadSecret { name: String, cause: CallError },
    #[error("cannot write the Secret {name}: {cause}")]
    WriteSecret { name: String, cause: CallError },
    #[error("cannot read the webhook configuration {name}: {cause}")]
    ReadRegistration { name: String, cause: CallError },
    #[error("cannot patch the webhook configuration {name}: {cause}")]
    PatchRegistration { name: String, cause: CallError },
    #[error("{}", crate::cluster::api::LATE)]
    Timeout,
    #[error("cannot set up TLS: {0}")]
    Setup(#[from] rustls::Error),
}

/// Why some PEM text is of no use.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("no PEM certificate found")]
    NoCertificate,
    #[error("the certificate is malformed")]
    BadCertificate,
    #[error("no unencrypted PEM private key (RSA, ECDSA or Ed25519) found")]
    BadKey,
    #[error("the private key does not belong to the certificate")]
    KeyMismatch,
}

impl Flaw {
    pub(super) fn of(self, what: impl Into<String>) -> Error {
        Error::Unusable { what: what.into(), flaw: self }
    }
}

impl From<rcgen::Error> for Error {
    fn from(error: rcgen::Error) -> Self {
        Self::Issue(error.to_string())
    }
}
