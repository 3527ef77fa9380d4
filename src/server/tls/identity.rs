//! PEM text, checked and turned into what rustls serves.

use std::sync::Arc;

use jiff::Timestamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;
use x509_parser::time::ASN1Time;

use super::error::Flaw;

/// A certificate chain with the key that belongs to it.
#[derive(Debug, Clone)]
pub struct Identity {
    pub key: Arc<CertifiedKey>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub hosts: Vec<String>,
}

impl Identity {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Flaw> {
        let chain = certificates(chain)?;
        let first = chain.first().ok_or(Flaw::NoCertificate)?;
        let (_, parsed) = x509_parser::parse_x509_certificate(first).map_err(|_| Flaw::BadCertificate)?;
        let not_before = instant(parsed.validity().not_before);
        let not_after = instant(parsed.validity().not_after);
        let names = parsed.subject_alternative_name().map_err(|_| Flaw::BadCertificate)?;
        let hosts = names
            .iter()
            .flat_map(|names| &names.value.general_names)
            .filter_map(|name| if let GeneralName::DNSName(host) = name { Some((*host).to_owned()) } else { None })
            .collect();

        // The parser's own errors may quote the line that it choked on, which here is part of a key.
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| Flaw::BadKey)?;
        let key = rustls::crypto::ring::sign::any_supported_type(&key).map_err(|_| Flaw::BadKey)?;
        let key = CertifiedKey::new(chain, key);
        key.keys_match().map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => Flaw::KeyMismatch,
            _ => Flaw::BadCertificate,
        })?;
        Ok(Self { key: Arc::new(key), not_before, not_after, hosts })
    }
}

/// Every certificate in a PEM bundle; at least one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Flaw> {
    let all: Vec<_> =
        CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>().map_err(|_| Flaw::BadCertificate)?;
    if all.is_empty() { Err(Flaw::NoCertificate) } else { Ok(all) }
}

/// X.509 writes "never" as the last second of 9999, which is past the end of jiff's range.
fn instant(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}
