//! The certificate flags of `gcguard serve`.

use std::path::PathBuf;

use jiff::SignedDuration;

use super::Error;
use super::keyring::Plan;
use super::managed::Settings;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "tls")]
#[command(next_help_heading = "Certificates")]
pub struct Args {
    /// Serve this PEM certificate chain; reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key", conflicts_with_all = ["tls_secret", "cert_dir"])]
    pub(super) tls_cert: Option<PathBuf>,

    /// The PEM private key of --tls-cert
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub(super) tls_key: Option<PathBuf>,

    /// Admit only clients with a certificate from this PEM bundle; reloaded when it changes
    #[arg(long, value_name = "FILE")]
    pub(super) client_ca: Option<PathBuf>,

    /// Keep the development certificate for localhost in this folder, with ca.crt for curl
    #[arg(long, value_name = "DIR", conflicts_with = "tls_secret")]
    pub(super) cert_dir: Option<PathBuf>,

    /// Make and rotate certificates, sharing them with other replicas through this Secret in gcguard's namespace
    #[arg(long, value_name = "NAME", requires_all = ["service", "webhook_configuration"])]
    tls_secret: Option<String>,

    /// The Service that the API server calls, which the certificate must name
    #[arg(long, value_name = "NAME", requires = "tls_secret")]
    service: Option<String>,

    /// The validating webhook configuration whose CA bundle to keep up to date
    #[arg(long, value_name = "NAME", requires = "tls_secret")]
    webhook_configuration: Option<String>,

    /// How long a CA in --tls-secret lasts; it is replaced after two thirds of that
    #[arg(long, value_name = "DURATION", default_value = "8760h", value_parser = period)]
    ca_validity: SignedDuration,

    /// How long a serving certificate in --tls-secret lasts; it is replaced after two thirds of that
    #[arg(long, value_name = "DURATION", default_value = "2160h", value_parser = period)]
    cert_validity: SignedDuration,

    /// How long a new CA is trusted before it is used, and an old one after
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = period)]
    ca_overlap: SignedDuration,
}

impl Args {
    pub fn has_client_ca(&self) -> bool {
        self.client_ca.is_some()
    }

    pub(super) fn managed(&self, namespace: Option<&str>) -> Result<Option<Settings>, Error> {
        let (Some(secret), Some(service), Some(registration)) =
            (&self.tls_secret, &self.service, &self.webhook_configuration)
        else {
            return Ok(None);
        };
        let namespace = namespace.ok_or(Error::Usage("--tls-secret needs --namespace or POD_NAMESPACE"))?;
        // The last third of a CA's life must hold the overlap, with room for a replica that is late.
        if self.ca_overlap > self.ca_validity / 6 {
            return Err(Error::Usage("--ca-overlap must be at most a sixth of --ca-validity"));
        }
        Ok(Some(Settings {
            namespace: namespace.to_owned(),
            secret: secret.clone(),
            registration: registration.clone(),
            plan: Plan {
                host: format!("{service}.{namespace}.svc"),
                ca_validity: self.ca_validity,
                leaf_validity: self.cert_validity,
                overlap: self.ca_overlap,
            },
        }))
    }
}

fn period(text: &str) -> Result<SignedDuration, &'static str> {
    let range = SignedDuration::from_secs(1)..=SignedDuration::from_hours(876_000);
    let period = text.parse().ok().filter(|period| range.contains(period));
    period.ok_or("expected hours, minutes or seconds from 1s to 876000h, such as 720h or 10m")
}
