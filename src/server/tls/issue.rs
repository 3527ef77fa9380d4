//! Making CAs and serving certificates.

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use time::OffsetDateTime;

use super::error::{Error, Flaw};
use super::identity::Identity;

/// Certificates start this far in the past, for an API server whose clock is behind ours.
const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

/// A certificate and its key, as PEM and parsed. It has no `Debug`, so that the key cannot reach a log.
#[derive(Clone)]
pub struct Pair {
    pub cert: String,
    pub key: String,
    pub identity: Identity,
}

impl Pair {
    pub fn from_pem(cert: String, key: String) -> Result<Self, Flaw> {
        let identity = Identity::from_pem(cert.as_bytes(), key.as_bytes())?;
        Ok(Self { cert, key, identity })
    }

    pub fn new_ca(now: Timestamp, validity: SignedDuration) -> Result<Self, Error> {
        let mut params = params(Vec::new(), now, later(now, validity))?;
        params.distinguished_name.push(DnType::CommonName, format!("gcguard CA {}", now.as_second()));
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate()?;
        Self::made(&params.self_signed(&key)?, &key)
    }

    /// A serving certificate signed by this CA, which it does not outlive.
    pub fn new_leaf(&self, hosts: &[&str], now: Timestamp, validity: SignedDuration) -> Result<Self, Error> {
        self.sign(hosts, ExtendedKeyUsagePurpose::ServerAuth, now, validity)
    }

    pub fn sign(
        &self,
        hosts: &[&str],
        purpose: ExtendedKeyUsagePurpose,
        now: Timestamp,
        validity: SignedDuration,
    ) -> Result<Self, Error> {
        let hosts = hosts.iter().map(|&host| host.to_owned()).collect();
        let mut params = params(hosts, now, later(now, validity).min(self.identity.not_after))?;
        params.distinguished_name.push(DnType::CommonName, "gcguard");
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![purpose];
        params.use_authority_key_identifier_extension = true;
        let issuer = Issuer::from_ca_cert_pem(&self.cert, KeyPair::from_pem(&self.key)?)?;
        let key = KeyPair::generate()?;
        Self::made(&params.signed_by(&key, &issuer)?, &key)
    }

    /// Whether two thirds of its life have passed.
    pub fn is_due(&self, now: Timestamp) -> bool {
        let life = self.identity.not_after.duration_since(self.identity.not_before) - BACKDATE;
        self.identity.not_after.duration_since(now) <= life / 3
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        now >= self.identity.not_after
    }

    fn made(cert: &rcgen::Certificate, key: &KeyPair) -> Result<Self, Error> {
        Self::from_pem(cert.pem(), key.serialize_pem()).map_err(|flaw| Error::Issue(flaw.to_string()))
    }
}

fn later(now: Timestamp, by: SignedDuration) -> Timestamp {
    now.checked_add(by).unwrap_or(Timestamp::MAX)
}

fn params(hosts: Vec<String>, now: Timestamp, until: Timestamp) -> Result<CertificateParams, Error> {
    let date = |second| OffsetDateTime::from_unix_timestamp(second).map_err(|error| Error::Issue(error.to_string()));
    let mut params = CertificateParams::new(hosts)?;
    params.not_before = date(now.as_second() - BACKDATE.as_secs())?;
    params.not_after = date(until.as_second())?;
    Ok(params)
}
