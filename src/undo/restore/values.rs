//! Putting back the old values of a Secret's keys. Most changes are meant, so only an ID that was named is put back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::{Map, Value, json};

use super::Selection;
use super::execute::{Done, StepError};
use super::manifest::{old_managers, setting_managers};
use super::outcome::{NotBack, Outcome};
use super::plan::Planner;
use super::step::{Action, Stage};
use crate::cluster::api::{self, Write};
use crate::formats::text::{first_few, prose};
use crate::model::shell::{allow, kubectl};
use crate::model::{Message, ObjectKey, OwnerId, message, names};
use crate::undo::contents::Item;
use crate::undo::overwritten::{self, Change, RESTORER, value_of};
use crate::undo::receipt::OwnerName;
use crate::undo::store::Store;
use crate::undo::{FullObject, Mistake, Receipt};

/// The changes among a restore's IDs.
#[derive(Default)]
pub(super) struct Changes {
    secrets: BTreeMap<ObjectKey, Changed>,
    /// They were picked by their IDs, and not by a filter.
    are_named: bool,
}

/// One Secret's.
struct Changed {
    /// What each has saved, the oldest first.
    items: Vec<Item>,
    latest: Arc<Receipt>,
    /// The ID that has deleted the Secret since, unless it is being restored too.
    deleted_in: Option<String>,
}

impl Changed {
    /// Each key with the value that it had before the first of these changes, and the ID that has that.
    fn old_values(&self) -> BTreeMap<&str, (&str, &str)> {
        let mut values = BTreeMap::new();
        for item in &self.items {
            for key in item.saved.value["data"].as_object().into_iter().flat_map(Map::keys) {
                values.entry(&**key).or_insert((value_of(&item.saved, key).unwrap_or_default(), &*item.id));
            }
        }
        values
    }

    fn owner(&self) -> Option<OwnerId> {
        self.latest.owner.as_ref().map(OwnerName::id)
    }
}

impl Changes {
    /// The IDs have to come in order, the oldest first.
    pub fn add(&mut self, receipt: &Arc<Receipt>, items: Vec<Item>) {
        for item in items {
            let empty = || Changed { items: Vec::new(), latest: receipt.clone(), deleted_in: None };
            let changed = self.secrets.entry(item.key().clone()).or_insert_with(empty);
            changed.latest = receipt.clone();
            changed.items.push(item);
        }
    }

    /// A Secret that was deleted after its change is made with its old values at once, so that no Pod starts with the others.
    /// `deleted` is what the restore's other IDs have, and `rest` are the IDs that it leaves alone.
    pub fn join(&mut self, selection: &Selection, deleted: &mut BTreeMap<ObjectKey, Vec<Item>>, rest: &[Mistake]) {
        self.are_named = !selection.ids.is_empty();
        for (key, changed) in &mut self.secrets {
            let containers = [key.clone(), ObjectKey::of_namespace(key.namespace())];
            let took_it = |receipt: &Receipt| {
                receipt.change.is_none() && receipt.time >= changed.latest.time && containers.contains(&receipt.key())
            };
            changed.deleted_in = rest.iter().rfind(|mistake| mistake.receipts().any(took_it)).map(Mistake::id);
            if self.are_named {
                for copy in deleted.get_mut(key).into_iter().flatten() {
                    for (name, (value, _)) in changed.old_values() {
                        set_value(&mut copy.saved.value, name, value);
                    }
                }
            }
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.secrets.values().flat_map(|changed| &changed.items)
    }
}

fn set_value(secret: &mut Value, key: &str, value: &str) {
    if !secret["data"].is_object() {
        secret["data"] = json!({});
    }
    secret["data"][key] = value.into();
}

/// The step that patches a Secret.
pub struct PutBack {
    secret: FullObject,
    /// In base64, by key.
    values: BTreeMap<String, String>,
    owner: Option<OwnerId>,
    /// How long the values that it replaces are saved.
    keep: SignedDuration,
}

fn named<'a>(keys: impl ExactSizeIterator<Item = &'a str>) -> String {
    let total = keys.len();
    format!("{} {}", if total == 1 { "key" } else { "keys" }, first_few(keys.map(prose), total))
}

impl Planner<'_> {
    /// Plans for each changed Secret, after all deleted objects. Gives the notes.
    pub(super) fn put_values_back(&mut self) -> Vec<String> {
        let incident = self.incident;
        let mut notes = Vec::new();
        for (key, changed) in &incident.changes.secrets {
            if incident.only.as_ref().is_some_and(|only| !only.contains(key)) {
                continue;
            }
            let outcome = self.put_back(key, changed).unwrap_or_else(Outcome::from);
            if outcome == Outcome::Restored {
                notes.push(format!(
                    "Restart the Pods that use {key}. Until then they keep the values that they have read."
                ));
                notes.push(match changed.owner() {
                    Some(owner) => {
                        format!("{owner} will write its own values to {key} again, unless you fix its source.")
                    }
                    None => format!("If a deploy tool writes {key}, it will do so again, unless you fix its source."),
                });
            }
            self.outcomes.insert(key.clone(), outcome);
        }
        notes
    }

    fn put_back(&mut self, key: &ObjectKey, changed: &Changed) -> Result<Outcome, NotBack> {
        if let Some(why) = self.progress.failed.get(key) {
            return Err(NotBack::Failed(why.as_str().into()));
        }
        let live = self.live.standing(key)?;
        let mut lost = changed.old_values();
        lost.retain(|name, (value, _)| live.is_none_or(|live| value_of(live, name) != Some(value)));
        // If its delete is being restored too.
        let planned = self.outcomes.get(key).cloned();
        let was_written = self.progress.made.contains(key);
        if lost.is_empty() {
            return Ok(planned.unwrap_or(if was_written { Outcome::Restored } else { Outcome::There }));
        }
        if !self.incident.changes.are_named {
            let ids: BTreeSet<&str> = lost.values().map(|(_, id)| *id).collect();
            let why = message![
                format!(
                    "the change of its {} may have been meant. To undo that too, run ",
                    named(lost.keys().copied())
                ),
                self.options.command(&Vec::from_iter(ids))
            ];
            return match planned {
                Some(outcome) if !outcome.is_back() => Ok(outcome),
                Some(_) => Ok(Outcome::Differs(why)),
                None => Err(NotBack::LeftOut(why)),
            };
        }
        let Some(live) = live else { return planned.ok_or_else(|| NotBack::LeftOut(self.way_to_remake(changed))) };
        for item in &changed.items {
            self.check_namespace(item)?;
        }
        if was_written {
            let why = "it was put back, and something has changed it again. Fix the source first";
            return Err(NotBack::Failed(why.into()));
        }
        if live.object.is_immutable() {
            return Err(NotBack::LeftOut(message![
                "it is immutable, so it has to be made anew. Run ",
                allow(&live.object, names::ALLOW_DELETE),
                " and ",
                kubectl("delete", key, &[]),
                ", and restore again"
            ]));
        }
        let values = lost.into_iter().map(|(name, (value, _))| (name.into(), value.into())).collect();
        let step = PutBack { secret: live.clone(), values, owner: changed.owner(), keep: self.incident.keep };
        self.step(key, Stage::Data, Action::PutBack(Box::new(step)));
        Ok(Outcome::Restored)
    }

    fn way_to_remake(&self, changed: &Changed) -> Message {
        match &changed.deleted_in {
            Some(id) => {
                message!["it has been deleted since. To have it with its old values, run ", self.options.command(&[id])]
            }
            None => "it has gone, and only the keys that changed are saved. Make it again, and restore again".into(),
        }
    }
}

impl std::fmt::Display for PutBack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "put back {}", self.subject())
    }
}

impl PutBack {
    fn subject(&self) -> String {
        format!("the {} of {}", named(self.values.keys().map(String::as_str)), self.secret.key())
    }

    /// It saves the present values first and does not leave that to the webhook, which may be down.
    pub(super) async fn execute(&self, store: &Store) -> Result<Done, StepError> {
        let Store { api, namespace, .. } = store;
        let secret = &self.secret;
        let replaced: Vec<String> = self.values.keys().filter(|key| value_of(secret, key).is_some()).cloned().collect();
        let mut parts = Vec::new();
        let mut told = format!("Put back {}.", self.subject());
        if !replaced.is_empty() {
            let mut change = Change::of(secret, &replaced);
            change.is_restore = true;
            let user = api.own_user().await?;
            let receipt = overwritten::receipt(&user.name, secret, change, self.owner.as_ref(), self.keep);
            parts = overwritten::pack(&receipt, secret, &replaced);
            told = format!("{told} What it had is saved under the ID {}.", receipt.id());
        }
        for (part, data) in &parts {
            part.store(api, namespace, data).await.map_err(StepError::KeepValues)?;
        }
        // With its version, so that no value is replaced but those that were just saved.
        let version = &secret.object.meta.resource_version;
        let patched = self.patch(store, &json!({"metadata": {"resourceVersion": version}, "data": self.values})).await;
        let error = match patched {
            Ok(patched) => {
                self.give_keys_back(store, &patched).await;
                return Ok(Done::Rewritten(told));
            }
            Err(error) => error,
        };
        // Without a clear refusal the patch may have been applied. If it was not, a replica removes the copy.
        if !matches!(error, api::Error::Unreachable(_) | api::Error::Malformed(_) | api::Error::Status(500..)) {
            for (part, _) in &parts {
                let _ = part.remove(api, namespace).await;
            }
        }
        match error {
            api::Error::NotFound | api::Error::Status(409) => Ok(Done::Nothing),
            error => Err(StepError::PutBack(error)),
        }
    }

    async fn patch(&self, store: &Store, patch: &Value) -> Result<FullObject, api::Error> {
        let write = Write::MergePatch(self.secret.key().name());
        let reply = store.api.write_as(RESTORER, &self.secret.collection(), write, patch).await?;
        Ok(FullObject::parse(&self.secret.resource, &reply.checked()?)?)
    }

    /// The patch has taken the keys from their field managers, whose next server-side apply would fail with a conflict.
    /// The values are back whether or not this succeeds.
    async fn give_keys_back(&self, store: &Store, patched: &FullObject) {
        let managers = setting_managers(old_managers(&self.secret));
        let version = &patched.object.meta.resource_version;
        let _ = self.patch(store, &json!({"metadata": {"resourceVersion": version, "managedFields": managers}})).await;
    }
}
