//! Certificates that the replicas manage together.
//!
//! There is no leader. Each replica runs the same pass, and every write carries the resource version that it read, so
//! one wins and the others adopt its result.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use futures::future::select_all;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::identity::certificates;
use super::keyring::{Bundle, Keyring, Plan, Rotate};
use super::stored::{self, CertificateSecret};
use super::{Error, Tls};
use crate::cluster::api::{Api, CallError, Change, Collection, ListMeta, Start, View, Write, parse};
use crate::formats::json;
use crate::model::Resource;

/// Set to `leaf` or `ca` on the Secret to rotate now. It is removed when the rotation begins.
const ROTATE: &str = "gcguard.dev/rotate";
const PASS_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_secs(2);
/// Bounds the writes when something else keeps undoing ours.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Settings {
    pub namespace: String,
    pub secret: String,
    pub registration: String,
    pub plan: Plan,
}

pub struct Manager {
    api: Api,
    /// Each is narrowed to the one name that RBAC grants.
    secret: Collection,
    registration: Collection,
    /// The mutating webhook configuration, which has the same name as the validating one.
    signer: Collection,
    settings: Settings,
    tls: Tls,
    /// The last keyring read, to put back if the Secret is wiped.
    known: Option<Keyring>,
}

enum Pass {
    /// Something was written, by this replica or by one that got there first.
    Changed,
    /// What was read, each with the resource version at which there was nothing to do.
    Settled(Vec<(Collection, Option<String>)>),
}

/// A webhook configuration of either kind.
#[derive(Deserialize)]
struct Registration {
    metadata: ObjectMeta,
    #[serde(default)]
    webhooks: Vec<ValidatingWebhook>,
}

impl Manager {
    pub fn new(api: Api, settings: Settings, tls: Tls) -> Self {
        let secrets = Collection::new(Resource::new("", "v1", "Secret", "secrets"), &settings.namespace, View::Whole);
        let [registration, signer] = ["Validating", "Mutating"].map(|kind| {
            let kind = format!("{kind}WebhookConfiguration");
            let resource = Resource::new("admissionregistration.k8s.io", "v1", &kind, &(kind.to_lowercase() + "s"));
            Collection::new(resource, "", View::Whole).named(&settings.registration)
        });
        Self { api, secret: secrets.named(&settings.secret), registration, signer, settings, tls, known: None }
    }

    pub async fn run(mut self) {
        let plan = &self.settings.plan;
        let tick = (plan.overlap / 4).min(plan.leaf_validity / 10).unsigned_abs().min(Duration::from_mins(1));
        let mut reported = None;
        loop {
            match tokio::time::timeout(PASS_TIMEOUT, self.pass()).await.unwrap_or(Err(Error::Timeout)) {
                Ok(Pass::Changed) => {}
                Ok(Pass::Settled(seen)) => {
                    reported = None;
                    let changes = seen.iter().map(|(object, version)| Box::pin(self.changed(object, version.clone())));
                    let _ = tokio::time::timeout(tick, select_all(changes)).await;
                }
                Err(error) => {
                    let failure = error.to_string();
                    if reported.as_ref() != Some(&failure) {
                        tracing::warn!("certificates: {failure}; trying again");
                    }
                    reported = Some(failure);
                    tokio::time::sleep(RETRY).await;
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn pass(&mut self) -> Result<Pass, Error> {
        let Settings { secret: name, plan, .. } = &self.settings;
        // The registration is read before the Secret. If another replica rotates in between, this one's patch then has an
        // old resource version and is refused, so it cannot publish an outdated bundle.
        let registration = self.read::<Registration>(&self.registration).await;
        let registration = registration
            .map_err(|cause| Error::ReadRegistration { name: self.settings.registration.clone(), cause })?;
        // An install that signs no overrides has no right to read this one.
        let signer = self.read::<Registration>(&self.signer).await.ok();
        let secret = self.read::<Secret>(&self.secret).await;
        let mut secret = secret.map_err(|cause| Error::ReadSecret { name: name.clone(), cause })?.unwrap_or_default();
        let now = Timestamp::now();

        let (leaf, bundle, keyring) = match secret.data.as_ref().map_or(CertificateSecret::Nothing, stored::decode) {
            CertificateSecret::Keyring(keyring) => (keyring.leaf.clone(), keyring.bundle(), Some(*keyring)),
            CertificateSecret::Newer { leaf, bundle } => {
                if !self.tls.is_ready() {
                    tracing::warn!("the Secret {name} is from a newer gcguard: serving it, but not rotating it");
                }
                (*leaf, bundle, None)
            }
            CertificateSecret::Nothing => {
                let (keyring, did) = match &self.known {
                    Some(known) => (known.clone(), "restored the Secret"),
                    None => (Keyring::new(plan, now, registration.as_ref().and_then(bundle_in_use))?, "made a CA"),
                };
                return self.store(secret, &keyring, did).await;
            }
        };
        self.known.clone_from(&keyring);

        if let Some(registration) = registration.as_ref().filter(|registration| !holds(registration, &bundle)) {
            return self.publish(&self.registration, registration, &bundle).await;
        }
        // A missing registration does not hold readiness back: a GitOps tool may wait for the pods before making it.
        self.tls.serve(leaf.identity);
        self.tls.mark_trusted();
        // The signer fails open, so a failure here must not hold up a rotation.
        if let Some(signer) = signer.iter().flatten().find(|signer| !holds(signer, &bundle)) {
            match self.publish(&self.signer, signer, &bundle).await {
                Err(error) => tracing::warn!("certificates: {error}, so overrides may go unsigned"),
                changed => return changed,
            }
        }

        let state = if registration.is_some() { Bundle::Published } else { Bundle::Behind };
        let ask = asked(&secret);
        if let Some(keyring) = keyring
            && let Some(step) = keyring.step(plan, now, state, ask)?
        {
            if step.met == ask {
                secret.annotations_mut().remove(ROTATE);
            }
            return self.store(secret, &step.keyring, step.did).await;
        }
        let version = |registration: Option<Registration>| registration?.metadata.resource_version;
        let mut seen =
            vec![(self.secret.clone(), secret.resource_version()), (self.registration.clone(), version(registration))];
        seen.extend(signer.map(|signer| (self.signer.clone(), version(signer))));
        Ok(Pass::Settled(seen))
    }

    async fn store(&self, mut secret: Secret, keyring: &Keyring, did: &str) -> Result<Pass, Error> {
        let name = &self.settings.secret;
        secret.metadata.name = Some(name.clone());
        secret.data = Some(stored::encode(keyring));
        let write = if secret.metadata.resource_version.is_some() { Write::Replace(name) } else { Write::Create };
        let outcome = self.write(&self.secret, write, &json!(secret), did).await;
        outcome.map_err(|cause| Error::WriteSecret { name: name.clone(), cause })
    }

    /// Patches the bundles alone: the rest belongs to Helm, and on AKS partly to the platform.
    async fn publish(&self, object: &Collection, registration: &Registration, bundle: &str) -> Result<Pass, Error> {
        let name = &self.settings.registration;
        let config = json!({"caBundle": ByteString(bundle.into())});
        let entries = registration.webhooks.iter();
        let webhooks: Vec<_> = entries.map(|entry| json!({"name": entry.name, "clientConfig": config})).collect();
        let patch =
            json!({"metadata": {"resourceVersion": registration.metadata.resource_version}, "webhooks": webhooks});
        let outcome = self.write(object, Write::StrategicPatch(name), &patch, "wrote the caBundle").await;
        outcome.map_err(|cause| Error::PatchRegistration { name: name.clone(), cause })
    }

    async fn read<K: DeserializeOwned>(&self, object: &Collection) -> Result<Option<K>, CallError> {
        let Some(json) = self.api.get(object, &object.name).await? else { return Ok(None) };
        Ok(Some(parse(&json)?))
    }

    /// Losing a compare-and-swap is not a failure.
    async fn write(&self, object: &Collection, write: Write<'_>, body: &Value, did: &str) -> Result<Pass, CallError> {
        let reply = self.api.write(object, write, body).await?;
        if reply.status != http::StatusCode::CONFLICT {
            reply.success()?;
            tracing::info!("certificates: {did}");
        }
        Ok(Pass::Changed)
    }

    /// Returns when the object may no longer be at the version `seen`.
    async fn changed(&self, object: &Collection, seen: Option<String>) {
        let version = |text: &str| {
            let metadata: Option<ListMeta> = json::metadata(text).unwrap_or_default();
            metadata.map(|metadata| metadata.resource_version)
        };
        // The watch begins with the object as it is, so a change since the pass is not missed.
        let each = |change: Change| match change {
            Change::Applied(json) if version(json) == seen => Continue(()),
            // If the watch fails, the next pass comes after `RETRY`, which amounts to polling.
            Change::Failed { .. } | Change::Expired => Break(RETRY),
            _ => Break(Duration::ZERO),
        };
        let delay = self.api.follow(object, Start::Cache, each).await;
        tokio::time::sleep(delay).await;
    }
}

/// The rotation that an operator has asked for with the annotation.
fn asked(secret: &Secret) -> Option<Rotate> {
    match secret.annotations().get(ROTATE)?.as_str() {
        "leaf" => Some(Rotate::Leaf),
        "ca" => Some(Rotate::Ca),
        other => {
            tracing::warn!("ignoring {ROTATE}={other:?} on the Secret: expected leaf or ca");
            None
        }
    }
}

fn bundles(registration: &Registration) -> impl Iterator<Item = &[u8]> {
    let entries = registration.webhooks.iter();
    entries.map(|entry| entry.client_config.ca_bundle.as_ref().map_or(&[][..], |bundle| &bundle.0))
}

fn holds(registration: &Registration, bundle: &str) -> bool {
    bundles(registration).all(|held| held == bundle.as_bytes())
}

fn bundle_in_use(registration: &Registration) -> Option<String> {
    let bundle = bundles(registration).find(|bundle| certificates(bundle).is_ok())?;
    String::from_utf8(bundle.to_vec()).ok()
}
