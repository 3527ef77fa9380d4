//! Planning for an object that is there again: what it still lacks, and whether it is as it was.

use serde_json::{Map, Value, json};

use super::compare;
use super::manifest::{is_unfinished, manifest, old_managers, setting_managers};
use super::outcome::{NotBack, Outcome};
use super::plan::Planner;
use super::step::{Action, Purpose, Stage};
use crate::formats::text::first_few;
use crate::model::shell::{allow, kubectl};
use crate::model::{OwnerReference, message, names};
use crate::undo::FullObject;
use crate::undo::contents::Item;
use crate::undo::worth::Fate;

impl<'a> Planner<'a> {
    /// For an object that has been made again, by a restore or by anyone.
    pub(super) fn compare(&mut self, item: &Item, live: &FullObject) -> Result<Outcome, NotBack> {
        let key = item.key();
        let saved = &item.saved;
        // What a restore has suspended is compared once it is resumed.
        if live.uid() == saved.uid() || live.object.label(names::SUSPENDED).is_some() {
            return Ok(Outcome::There);
        }
        if let Some(additions) = additions_to_default_account(saved, live) {
            let patches = vec![additions];
            self.step(
                key,
                Stage::Prerequisite,
                Action::Patch { target: live.clone(), purpose: Purpose::Fill, patches },
            );
            return Ok(Outcome::Restored);
        }
        let is_ours = is_unfinished(live) || self.progress.made.contains(key);
        // A claim that was made up from its volume has no creation time, and no real fields to compare.
        let is_whole = saved.created().is_some();
        let body = if is_whole { compare::in_body(saved, live) } else { Vec::new() };
        if !body.is_empty() && !is_ours && !key.is_pvc() && !key.is_volume() && !key.is_namespace() {
            self.check_not_reinstalled(item)?;
            return Err(NotBack::LeftOut(message![
                format!("another is in its place, which differs in {}. ", first_few(&body, body.len())),
                "To have the old one, run ",
                allow(&live.object, names::ALLOW_DELETE),
                " and ",
                kubectl("delete", key, &[]),
                ", and restore again"
            ]));
        }
        if is_unfinished(live) {
            self.finish(item, live)?;
        }
        let differences = if is_whole { [body, compare::in_metadata(saved, live)].concat() } else { body };
        if !differences.is_empty() {
            return Ok(Outcome::Differs(
                format!("it has another {}", first_few(&differences, differences.len())).into(),
            ));
        }
        if let Some(change) = self.change_of_address(saved, live) {
            return Ok(Outcome::Readdressed(change.into()));
        }
        let lost_claim = self.lost_claim(item)?;
        if let Some(why) = item.caveat.clone().or(lost_claim).or_else(|| self.lost_owner(item)) {
            return Ok(Outcome::Differs(why.into()));
        }
        Ok(if self.progress.made.contains(key) { Outcome::Restored } else { Outcome::There })
    }

    fn change_of_address(&mut self, saved: &FullObject, live: &FullObject) -> Option<String> {
        let key = saved.key();
        let mut old = compare::outside_addresses(saved);
        let mut new = compare::outside_addresses(live);
        // A load balancer's addresses are not compared if it had none, or while the plan still waits for the new one.
        if old.is_empty() || (new.is_empty() && self.wait(key, Stage::Address, format!("{key} has an address"))) {
            old.clear();
            new.clear();
        }
        old.extend(compare::inside_addresses(saved));
        new.extend(compare::inside_addresses(live));
        let lost: Vec<&String> = old.difference(&new).collect();
        let gained: Vec<&String> = new.difference(&old).collect();
        if lost.is_empty() {
            return None;
        }
        let instead = if gained.is_empty() { "none yet".into() } else { first_few(&gained, gained.len()) };
        Some(format!("it had {}, and has {instead}", first_few(&lost, lost.len())))
    }

    /// The standing object of the name that the reference gives.
    fn owner(&self, item: &Item, reference: &OwnerReference) -> Result<Option<&'a FullObject>, NotBack> {
        let key = reference.key(item.key().namespace());
        Ok(self.live.standing(&key)?.or(self.live.standing(&key.without_namespace())?))
    }

    fn is_restored_too(&self, reference: &OwnerReference) -> bool {
        self.items.iter().any(|item| item.saved.uid() == reference.uid && item.fate == Fate::Restored)
    }

    /// Gives an object that a restore has made its owner references, and then its old field managers.
    fn finish(&mut self, item: &Item, live: &FullObject) -> Result<(), NotBack> {
        let saved = &item.saved;
        let mut managers = Value::from(old_managers(saved)).to_string();
        let mut references = Vec::new();
        for (reference, written) in
            saved.object.meta.owner_references.iter().zip(saved.items("/metadata/ownerReferences"))
        {
            let is_saved = self.incident.everything().any(|other| other.saved.uid() == reference.uid);
            match self.owner(item, reference)? {
                // It stays unfinished, so that a later run can give it that owner.
                None if self.is_restored_too(reference) => return Ok(()),
                Some(owner) if is_saved || owner.uid() == reference.uid => {
                    managers = managers.replace(&reference.uid, owner.uid());
                    let mut written = written.clone();
                    written["uid"] = owner.uid().into();
                    references.push(written);
                }
                // With a UID that has gone, the garbage collector would delete it again:
                // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/garbagecollector/garbagecollector.go>
                _ => {}
            }
        }
        let mut patches = Vec::new();
        if !references.is_empty() {
            patches.push(json!({"metadata": {"ownerReferences": references}}));
        }
        let managers = setting_managers(crate::formats::json::parse(&managers).unwrap_or_default());
        patches.push(json!({"metadata": {"managedFields": managers}}));
        self.step(item.key(), Stage::Finish, Action::Patch { target: live.clone(), purpose: Purpose::Finish, patches });
        Ok(())
    }

    /// Says which of the item's owners is not back. Pods do not count: one owns a claim only so that they go together.
    fn lost_owner(&mut self, item: &Item) -> Option<String> {
        let key = item.key();
        let mut references = item.saved.object.meta.owner_references.iter().filter(|owner| owner.kind != "Pod");
        let reference = references.find(|reference| matches!(self.owner(item, reference), Ok(None)))?;
        let lost = reference.key(key.namespace());
        let will_come = self.incident.only.is_some() || self.wait(key, Stage::Remake, format!("{lost} is made again"));
        if will_come { None } else { Some(format!("it is back, but its owner {lost} is not")) }
    }
}

/// Kubernetes makes the ServiceAccount `default` again before a restore can. This patch adds what the old one had and
/// the new one lacks, and changes nothing that the new one has.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/serviceaccount/serviceaccounts_controller.go>
fn additions_to_default_account(saved: &FullObject, live: &FullObject) -> Option<Value> {
    if !saved.key().is("", "ServiceAccount") || saved.key().name() != "default" {
        return None;
    }
    let old = manifest(saved);
    let mut patch = json!({});
    for part in ["labels", "annotations"] {
        let mut lacking: Map<String, Value> = old["metadata"][part].as_object().cloned().unwrap_or_default();
        lacking.retain(|key, _| live.value["metadata"][part][key].is_null());
        if !lacking.is_empty() {
            patch["metadata"][part] = lacking.into();
        }
    }
    for field in ["imagePullSecrets", "secrets"] {
        let present = live.items(&format!("/{field}"));
        let lacking: Vec<&Value> =
            saved.items(&format!("/{field}")).iter().filter(|secret| !present.contains(secret)).collect();
        if !lacking.is_empty() {
            patch[field] = present.iter().chain(lacking).cloned().collect();
        }
    }
    let automount = "automountServiceAccountToken";
    if live.value[automount].is_null() && !old[automount].is_null() {
        patch[automount] = old[automount].clone();
    }
    (patch != json!({})).then_some(patch)
}
