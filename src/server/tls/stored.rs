//! The keyring's form in the Secret.
//!
//! `format`, `ca.crt` (the whole bundle), `tls.crt` and `tls.key` keep their meaning in every format. That is what
//! lets an older release, after a rollback, serve from a Secret that it must not write.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;

use super::issue::Pair;
use super::keyring::{Keyring, Phase};

const FORMAT: u32 = 1;

pub type Data = BTreeMap<String, ByteString>;

pub enum CertificateSecret {
    Keyring(Box<Keyring>),
    Newer {
        leaf: Box<Pair>,
        bundle: String,
    },
    /// Empty, as the chart makes it, or damaged.
    Nothing,
}

pub fn decode(data: &Data) -> CertificateSecret {
    try_decode(data).unwrap_or(CertificateSecret::Nothing)
}

fn try_decode(data: &Data) -> Option<CertificateSecret> {
    let text = |key: &str| String::from_utf8(data.get(key)?.0.clone()).ok();
    let pair = |name: &str| Pair::from_pem(text(&format!("{name}.crt"))?, text(&format!("{name}.key"))?).ok();
    let time = |key| text(key)?.parse().ok();

    let leaf = pair("tls")?;
    if text("format")?.trim().parse::<u32>().ok()? > FORMAT {
        return Some(CertificateSecret::Newer { leaf: Box::new(leaf), bundle: text("ca.crt")? });
    }
    let phase = if let Some(next) = pair("next") {
        Phase::Introducing { next: Box::new(next), published: time("next.published") }
    } else if let (Some(previous), Some(since)) = (text("previous.crt"), time("previous.since")) {
        Phase::Retiring { previous, since }
    } else {
        Phase::Steady
    };
    let ca = pair("signer").filter(|ca| signed(ca, &leaf))?;
    Some(CertificateSecret::Keyring(Box::new(Keyring { ca, leaf, phase })))
}

/// A leaf pasted in from elsewhere would be served for months under a bundle that does not cover it.
fn signed(ca: &Pair, leaf: &Pair) -> bool {
    fn parse(pair: &Pair) -> Option<x509_parser::certificate::X509Certificate<'_>> {
        Some(x509_parser::parse_x509_certificate(pair.identity.key.cert.first()?).ok()?.1)
    }
    parse(ca).zip(parse(leaf)).is_some_and(|(ca, leaf)| leaf.verify_signature(Some(ca.public_key())).is_ok())
}

pub fn encode(keyring: &Keyring) -> Data {
    let mut entries = vec![
        ("format", FORMAT.to_string()),
        ("ca.crt", keyring.bundle()),
        ("tls.crt", keyring.leaf.cert.clone()),
        ("tls.key", keyring.leaf.key.clone()),
        ("signer.crt", keyring.ca.cert.clone()),
        ("signer.key", keyring.ca.key.clone()),
    ];
    match &keyring.phase {
        Phase::Steady => {}
        Phase::Introducing { next, published } => {
            entries.extend([("next.crt", next.cert.clone()), ("next.key", next.key.clone())]);
            entries.extend(published.map(|time| ("next.published", time.to_string())));
        }
        Phase::Retiring { previous, since } => {
            entries.extend([("previous.crt", previous.clone()), ("previous.since", since.to_string())]);
        }
    }
    entries.into_iter().map(|(key, text)| (key.to_owned(), ByteString(text.into_bytes()))).collect()
}
