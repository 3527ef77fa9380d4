//! Carries out one step. It decides nothing: where the cluster has changed since the plan, the next plan sees to that.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::manifest::{UNFINISHED, without_addresses};
use super::step::{Action, Purpose, Step};
use super::{POLL, suspend};
use crate::cluster::api::{Api, Reply, Write};
use crate::model::names;
use crate::undo::store::Store;
use crate::undo::volumes::{self, Change, State, Volume};
use crate::undo::{FullObject, Receipt};

/// A new CRD's type is not served at once, and a Pod needs the ServiceAccount that a new Namespace is about to get.
const EARLY: Duration = Duration::from_secs(10);

pub enum Done {
    /// The object is there by our doing.
    Made,
    /// Something that was live has been changed, in words.
    Changed(String),
    Nothing,
}

/// The error is in words for a person.
pub async fn execute(store: &Store, step: &Step) -> Result<Done, String> {
    let api = &store.api;
    match &step.action {
        Action::Wait(_) => Ok(Done::Nothing),
        Action::StopClock { volume } => update(api, volume, "kept any longer", Volume::stopping_the_clock).await,
        Action::Reserve { volume } => {
            let is_free_to_take =
                |it: &Volume| it.is_retained() && it.claim_key() == step.about && !it.claim_uid().is_empty();
            update(api, volume, "freed", |it| is_free_to_take(it).then(|| it.reserving())).await
        }
        Action::Settle { volume } => {
            let settling = |it: &Volume| (it.state(Timestamp::now()) == Some(State::Rebound)).then(|| it.settling());
            update(api, volume, "given its old reclaim policy", settling).await
        }
        Action::Create { manifest, managers } => create(api, manifest, managers.as_ref()).await,
        Action::Patch { target, purpose, patches } => {
            let manager = match purpose {
                Purpose::Finish => UNFINISHED,
                Purpose::Suspend | Purpose::Resume => suspend::MANAGER,
                Purpose::Fill | Purpose::Unmark => names::FIELD_MANAGER,
            };
            for each in patches {
                patch(api, manager, target, target.uid(), each).await.map_err(|why| format!("cannot {step}: {why}"))?;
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
                patch(api, names::FIELD_MANAGER, claim, claim.uid(), allowing)
                    .await
                    .map_err(|why| format!("cannot {step}: {why}"))?;
            }
            delete(api, claim, &["All"]).await?;
            try_create(api, claim, successor).await.map(|()| Done::Nothing)
        }
        Action::DeletePod(pod) => {
            delete(api, pod, &[]).await.map(|()| Done::Changed(format!("Deleted the finished {}.", pod.key())))
        }
        Action::Displace { claim, keep } => displace(api, claim, *keep).await,
    }
}

async fn update(api: &Api, name: &str, how: &str, decide: impl Fn(&Volume) -> Option<Change>) -> Result<Done, String> {
    match Volume::update(api, name, decide).await {
        Ok(_) => Ok(Done::Nothing),
        Err(error) => Err(format!("its volume cannot be {how}: {}", error.in_detail())),
    }
}

async fn write(api: &Api, manager: &str, target: &FullObject, write: Write<'_>, body: &Value) -> Result<Reply, String> {
    api.write_as(manager, &target.collection(), write, body).await.map_err(|error| error.in_detail())
}

/// An object that has gone, or has been replaced, is the next plan's to see.
fn unless_outdated(reply: Reply) -> Result<(), String> {
    if matches!(reply.status.as_u16(), 404 | 409) {
        Ok(())
    } else {
        reply.success().map(drop).map_err(|error| error.to_string())
    }
}

async fn patch(api: &Api, manager: &str, target: &FullObject, uid: &str, patch: &Value) -> Result<(), String> {
    let mut patch = patch.clone();
    patch["metadata"]["uid"] = uid.into();
    unless_outdated(write(api, manager, target, Write::MergePatch(target.key().name()), &patch).await?)
}

async fn delete(api: &Api, target: &FullObject, dry_run: &[&str]) -> Result<(), String> {
    let options =
        json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": target.uid()}, "dryRun": dry_run});
    let reply = write(api, names::FIELD_MANAGER, target, Write::Delete(target.key().name()), &options).await?;
    unless_outdated(reply).map_err(|why| format!("the present {} cannot be deleted: {why}", target.key()))
}

/// Admission comes before the name is found to be taken. A quota counts the present one too, so it says nothing.
async fn try_create(api: &Api, present: &FullObject, successor: &Value) -> Result<(), String> {
    let request = http::Request::post(present.collection().url(&[("dryRun", "All")]));
    let reply = api
        .call(request.header(http::header::CONTENT_TYPE, "application/json"), successor.to_string().into())
        .await
        .map_err(|error| error.to_string())?;
    if reply.status == 409 || reply.body.contains("exceeded quota") {
        return Ok(());
    }
    reply.success().map(drop).map_err(|why| format!("it could not be made, so the present one stays: {why}"))
}

async fn create(api: &Api, manifest: &FullObject, managers: Option<&Value>) -> Result<Done, String> {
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
            // What the API server says of an invalid Secret can quote it.
            code @ (400 | 422) if key.is("", "Secret") => return Err(format!("the API server answered {code}")),
            _ => break FullObject::parse(&manifest.resource, &reply.success().map_err(|error| error.to_string())?)?,
        }
    };
    // At once, before a controller has written to it. If this fails, the next plan finds it unfinished.
    if let Some(managers) = managers {
        drop(patch(api, UNFINISHED, manifest, created.uid(), &json!({"metadata": {"managedFields": managers}})).await);
    }
    Ok(Done::Made)
}

/// It keeps the volume by itself, since the override would let the delete through while no replica answers.
async fn displace(api: &Api, claim: &FullObject, keep: SignedDuration) -> Result<Done, String> {
    let now = Timestamp::now();
    let until = now.checked_add(keep).unwrap_or(Timestamp::MAX);
    let receipt = Arc::new(Receipt::by_hand(
        &api.own_user().await.map_err(|error| error.to_string())?.name,
        &claim.object,
        now,
        until,
    ));
    let kept = volumes::keep_unless_kept(api, &claim.object, &receipt).await;
    kept.map_err(|error| format!("the volume of the present claim cannot be kept: {}", error.in_detail()))?;
    delete(api, claim, &[]).await?;
    let volume = claim.volume_name().map(crate::model::ObjectKey::of_volume);
    let rest =
        volume.map(|volume| format!(" What was written to it stays in {volume}, under a new ID.")).unwrap_or_default();
    Ok(Done::Changed(format!("Swapped out the {} that was in the way.{rest}", claim.key())))
}
