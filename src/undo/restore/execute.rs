//! Carries out one step. It decides nothing: where the cluster has changed since the plan, the next plan sees to that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::manifest::{UNFINISHED, without_addresses};
use super::step::{Action, Purpose, Step};
use super::{POLL, suspend};
use crate::cluster::api::{self, Api, CallError, Reply, Write};
use crate::formats::json;
use crate::model::{ObjectKey, names};
use crate::team::VolumeStep;
use crate::undo::store::Store;
use crate::undo::volumes;
use crate::undo::{self, FullObject, Receipt};

/// How long a create is retried that comes too early: a new CRD's type is not served at once, and a Pod needs the
/// ServiceAccount that a new Namespace is about to get.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/plugin/pkg/admission/serviceaccount/admission.go>
const EARLY: Duration = Duration::from_secs(10);

pub enum Done {
    /// The object is there by our doing.
    Made,
    /// Something that was live has been changed, in words.
    Changed(String),
    /// A Secret that was live has its old values, in words.
    Rewritten(String),
    Nothing,
}

/// Why a step failed. The text follows the name of the object that the step was for.
#[derive(Debug, thiserror::Error)]
pub enum StepError {
    #[error("its volume cannot be kept any longer: {}", .0.in_detail())]
    StopClock(undo::Error),
    #[error("its volume cannot be freed: {}", .0.in_detail())]
    Reserve(undo::Error),
    #[error("its volume cannot be given its old reclaim policy: {}", .0.in_detail())]
    Settle(undo::Error),
    #[error("the volume of the present claim cannot be kept: {}", .0.in_detail())]
    KeepVolume(undo::Error),
    #[error("cannot {step}: {cause}")]
    Patch { step: String, cause: CallError },
    #[error("the present {key} cannot be deleted: {cause}")]
    Delete { key: ObjectKey, cause: CallError },
    #[error("it could not be made, so the present one stays: {0}")]
    DryRunCreate(CallError),
    /// Only the status is kept, since the API server's message can quote the Secret.
    #[error("the API server answered {0}")]
    InvalidSecret(u16),
    #[error("its present values cannot be saved in gcguard's namespace, so they stay: {0}")]
    KeepValues(api::Error),
    /// Without the API server's message, which can quote the Secret.
    #[error("it cannot be patched: {0}")]
    PutBack(api::Error),
    #[error("something keeps undoing this step: {step}")]
    KeepsBeingUndone { step: String },
    #[error(transparent)]
    Call(#[from] CallError),
    #[error(transparent)]
    ParseCreated(#[from] json::Error),
}

pub async fn execute(store: &Store, step: &Step) -> Result<Done, StepError> {
    let api = &store.api;
    let patch_failed = |cause| StepError::Patch { step: step.to_string(), cause };
    match &step.action {
        Action::Wait(_) => Ok(Done::Nothing),
        Action::StopClock { volume } => {
            store.change_volume(volume, VolumeStep::StopClock, &step.about).await.map_err(StepError::StopClock)?;
            Ok(Done::Nothing)
        }
        Action::Reserve { volume, claim_uid } => {
            store.reserve(volume, claim_uid, &step.about).await.map_err(StepError::Reserve)?;
            Ok(Done::Nothing)
        }
        Action::Settle { volume } => {
            store.change_volume(volume, VolumeStep::Settle, &step.about).await.map_err(StepError::Settle)?;
            Ok(Done::Nothing)
        }
        Action::Create { manifest, managers } => create(api, manifest, managers.as_ref()).await,
        Action::Patch { target, purpose, patches } => {
            let manager = match purpose {
                Purpose::Finish => UNFINISHED,
                Purpose::Suspend | Purpose::Resume => suspend::MANAGER,
                Purpose::Fill | Purpose::Unmark => names::FIELD_MANAGER,
            };
            for each in patches {
                patch(api, manager, target, target.uid(), each).await.map_err(patch_failed)?;
            }
            Ok(match purpose {
                Purpose::Fill => Done::Made,
                Purpose::Suspend => Done::Changed(format!(
                    "Suspended {}. If this is interrupted, restore again to resume it.",
                    target.key()
                )),
                Purpose::Resume => Done::Changed(format!("Resumed {}.", target.key())),
                Purpose::Finish | Purpose::Unmark => Done::Nothing,
            })
        }
        Action::Allow { claim, patch: allowing, successor } => {
            if let Some(allowing) = allowing {
                patch(api, names::FIELD_MANAGER, claim, claim.uid(), allowing).await.map_err(patch_failed)?;
            }
            delete(api, claim, &["All"]).await?;
            dry_run_create(api, claim, successor).await?;
            Ok(Done::Nothing)
        }
        Action::PutBack(values) => values.execute(store).await,
        Action::DeletePod(pod) => {
            delete(api, pod, &[]).await?;
            Ok(Done::Changed(format!("Deleted the finished {}.", pod.key())))
        }
        Action::Displace { claim, keep } => displace(api, claim, *keep).await,
    }
}

async fn write(
    api: &Api,
    manager: &str,
    target: &FullObject,
    write: Write<'_>,
    body: &Value,
) -> Result<Reply, CallError> {
    Ok(api.write_as(manager, &target.collection(), write, body).await?)
}

/// A 404 or a 409 is no failure: the object has gone or has been replaced, which the next plan deals with.
fn unless_outdated(reply: Reply) -> Result<(), CallError> {
    if !matches!(reply.status.as_u16(), 404 | 409) {
        reply.success()?;
    }
    Ok(())
}

async fn patch(api: &Api, manager: &str, target: &FullObject, uid: &str, patch: &Value) -> Result<(), CallError> {
    let mut patch = patch.clone();
    patch["metadata"]["uid"] = uid.into();
    unless_outdated(write(api, manager, target, Write::MergePatch(target.key().name()), &patch).await?)
}

/// `dry_run` is the field of that name in `DeleteOptions`: `["All"]`, or empty for a real delete.
async fn delete(api: &Api, target: &FullObject, dry_run: &[&str]) -> Result<(), StepError> {
    let options =
        json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": target.uid()}, "dryRun": dry_run});
    let reply = write(api, names::FIELD_MANAGER, target, Write::Delete(target.key().name()), &options).await?;
    unless_outdated(reply).map_err(|cause| StepError::Delete { key: target.key().clone(), cause })
}

/// Checks that `successor` would be admitted, while `present` still has its name. Admission runs before the name is
/// checked, so a 409 means that it would. A quota's refusal proves nothing, since the quota counts `present` too:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go>
async fn dry_run_create(api: &Api, present: &FullObject, successor: &Value) -> Result<(), StepError> {
    let request = http::Request::post(present.collection().url(&[("dryRun", "All")]))
        .header(http::header::CONTENT_TYPE, "application/json");
    let reply = api.call(request, successor.to_string().into()).await?;
    if reply.status == 409 || reply.body.contains("exceeded quota") {
        return Ok(());
    }
    reply.success().map_err(StepError::DryRunCreate)?;
    Ok(())
}

async fn create(api: &Api, manifest: &FullObject, managers: Option<&Value>) -> Result<Done, StepError> {
    let key = manifest.key();
    let began = Instant::now();
    let mut body = manifest.value.clone();
    let created = loop {
        let reply = write(api, UNFINISHED, manifest, Write::Create, &body).await?;
        let is_early = reply.status == 404 || (reply.status == 403 && reply.body.contains("service account"));
        match reply.status.as_u16() {
            409 => return Ok(Done::Nothing),
            422 if key.is("", "Service") && body != without_addresses(body.clone()) => body = without_addresses(body),
            _ if is_early && began.elapsed() < EARLY => tokio::time::sleep(POLL).await,
            code @ (400 | 422) if key.is("", "Secret") => return Err(StepError::InvalidSecret(code)),
            _ => break FullObject::parse(&manifest.resource, &reply.success()?)?,
        }
    };
    // At once, before a controller has written to it. If this fails, the next plan finds it unfinished.
    if let Some(managers) = managers {
        let old_managers = json!({"metadata": {"managedFields": managers}});
        let _ = patch(api, UNFINISHED, manifest, created.uid(), &old_managers).await;
    }
    Ok(Done::Made)
}

/// Deletes a claim that is in the way. It switches the volume to `Retain` first and does not leave that to the webhook,
/// since the override would let the delete through even while no replica answers.
async fn displace(api: &Api, claim: &FullObject, keep: SignedDuration) -> Result<Done, StepError> {
    let now = Timestamp::now();
    let until = now.checked_add(keep).unwrap_or(Timestamp::MAX);
    let user = api.own_user().await?;
    let receipt = Arc::new(Receipt::by_hand(&user.name, &claim.object, now, until));
    volumes::keep_unless_kept(api, &claim.object, &receipt).await.map_err(StepError::KeepVolume)?;
    delete(api, claim, &[]).await?;
    let volume = claim.volume_name().map(ObjectKey::of_volume);
    let rest =
        volume.map(|volume| format!(" What was written to it stays in {volume}, under a new ID.")).unwrap_or_default();
    Ok(Done::Changed(format!("Swapped out the {} that was in the way.{rest}", claim.key())))
}
