//! Giving a restored claim its old volume.

use jiff::Timestamp;
use serde_json::Value;

use super::restore::Restore;
use crate::api::Error;
use crate::model::ObjectKey;
use crate::shell::kubectl;
use crate::text::prose;
use crate::undo::parts::Saved;
use crate::undo::volumes::{State, Volume};

/// For a claim that is there, on another volume or on none.
pub fn advice_on_stand_in(claim: &ObjectKey) -> String {
    format!(
        "a new claim without the old data is in its place. Suspend whatever made it, stop the Pods that use it, run {} and \
         restore again",
        kubectl("delete", claim, &[])
    )
}

fn volume_name(claim: &Saved) -> Option<&str> {
    claim.value["spec"]["volumeName"].as_str().filter(|_| claim.object.key.is_pvc())
}

impl Restore<'_> {
    /// Frees the volume for this claim alone. From then on no replica wipes it. Gives why the claim can never have it.
    pub(super) async fn reserve_volume(&self, claim: &Saved) -> Result<Option<String>, String> {
        let Some(name) = volume_name(claim) else { return Ok(None) };
        let (api, lost) =
            (&self.store.api, format!("its volume {} is gone. Make the claim anew from its source", prose(name)));
        loop {
            let Some(volume) = Volume::read(api, name).await? else {
                let is_coming = self.options.dry_run && self.has(&ObjectKey::of_volume(name));
                return Ok((!is_coming).then_some(lost));
            };
            let is_free = volume.claim_uid().is_empty();
            if volume.object.is_terminating() || !(volume.is_retained() || is_free) {
                return Ok(Some(lost));
            }
            let is_for_another = !volume.claim_key().name().is_empty() && volume.claim_key() != claim.object.key;
            if is_for_another || !(is_free || volume.claim_uid() == claim.object.meta.uid) {
                return Ok(Some(format!("its volume {} has been given to {}", prose(name), volume.claim_key())));
            }
            if is_free || self.options.dry_run {
                return Ok(None);
            }
            match volume.reserve(api).await {
                Err(Error::Status(409)) if self.pause().await => {}
                outcome => {
                    return outcome
                        .map(|()| None)
                        .map_err(|error| format!("its volume cannot be freed: {}", error.in_detail()));
                }
            }
        }
    }

    /// Waits until the claim is bound, and only then gives the volume its old reclaim policy.
    pub(super) async fn await_binding(&self, claim: &Saved) -> Result<(), String> {
        let Some(name) = volume_name(claim).filter(|_| !self.options.dry_run) else { return Ok(()) };
        loop {
            let is_bound = self.live(claim).await?.is_some_and(|live: Value| live["status"]["phase"] == "Bound");
            let volume = Volume::read(&self.store.api, name).await?;
            let settled = match volume.as_ref().map(|volume| (volume, volume.state(Timestamp::now()))) {
                Some((volume, Some(State::Rebound))) if is_bound => volume.settle(&self.store.api).await,
                Some((_, None)) if is_bound => return Ok(()),
                _ => Err(Error::Status(409)),
            };
            match settled {
                Err(Error::Status(409)) if self.pause().await => {}
                Err(Error::Status(409)) => return Err("it has not bound to its volume yet. Restore again later".into()),
                outcome => {
                    return outcome.map_err(|error| format!("its volume is still at Retain: {}", error.in_detail()));
                }
            }
        }
    }
}
