//! Planning for `--replace`: what has to stand still while a claim is swapped, and its resumption.
//!
//! An object's earlier settings are in an annotation on it, so any later restore of that claim resumes it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::manifest::{manifest, setting_managers};
use super::outcome::{NotBack, Outcome};
use super::plan::Planner;
use super::step::{Action, Purpose, Stage};
use super::workloads;
use crate::formats::text::first_few;
use crate::model::shell::kubectl;
use crate::model::{ObjectKey, Override, Record, Resource, Settings, message, names, signature};
use crate::tools::{RecordKind, Role, adapter, marked_owners, record_kinds};
use crate::undo::FullObject;
use crate::undo::contents::Item;
use crate::undo::receipt::{from_annotation, to_annotation};

/// The field manager of a suspension. It is taken off again, or the next server-side apply would meet a conflict.
pub const MANAGER: &str = "gcguard-undo-suspend";
const REASON: &str = "gcguard undo restore --replace";
/// How many owners above a workload are suspended.
const MAX_DEPTH: usize = 8;

/// The types that make Pods, and that a restore can stop.
pub fn stoppable() -> [Resource; 7] {
    [
        Resource::new("apps", "v1", "Deployment", "deployments"),
        Resource::new("apps", "v1", "StatefulSet", "statefulsets"),
        Resource::new("apps", "v1", "DaemonSet", "daemonsets"),
        Resource::new("apps", "v1", "ReplicaSet", "replicasets"),
        Resource::new("", "v1", "ReplicationController", "replicationcontrollers"),
        Resource::new("batch", "v1", "CronJob", "cronjobs"),
        Resource::new("batch", "v1", "Job", "jobs"),
    ]
}

/// The deploy tools' objects that keep making what they deploy.
pub fn reconciler_kinds() -> impl Iterator<Item = &'static RecordKind> {
    record_kinds().filter(|kind| matches!(kind.role, Role::Anchor | Role::Generator))
}

/// The annotation on a suspended object.
#[derive(Clone, Serialize, Deserialize)]
struct Mark {
    /// For whose sake, each as a namespace and a name.
    claims: BTreeSet<(String, String)>,
    /// 0 for a workload, and one more for each owner above it.
    depth: usize,
    /// The fields that were changed, as they were.
    before: Value,
}

/// Why a restore does not resume an object.
#[derive(Debug, thiserror::Error)]
enum NotResumed {
    #[error("that is for the restore of {}, which resumes it", first_few(claims, claims.len()))]
    ForAnotherRestore { claims: Vec<ObjectKey> },
    #[error("it would make {claim} again, empty. A restore of that claim resumes it")]
    ClaimMissing { claim: ObjectKey },
    #[error("{cause}")]
    StepFailed { cause: String },
}

pub(super) struct Suspension<'a> {
    target: &'a FullObject,
    depth: usize,
    claims: BTreeSet<ObjectKey>,
}

impl Suspension<'_> {
    /// Forgets a claim that is not swapped after all.
    pub fn is_needed_without(&mut self, claim: &ObjectKey) -> bool {
        self.claims.remove(claim);
        !self.claims.is_empty()
    }
}

/// The merge patch that makes the object stand still.
fn stopping(object: &FullObject) -> Option<Value> {
    if let Some(kind) = reconciler_kinds().find(|kind| kind.holds(object.key())) {
        return adapter(kind.tool).reader.suspension(&object.value);
    }
    if !stoppable().iter().any(|resource| object.key().is(&resource.group, &resource.kind)) {
        return None;
    }
    Some(match object.key().kind() {
        // Under `whenScaled: Delete`, scaling it down would delete all of its claims:
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/statefulset/stateful_set_utils.go>
        "StatefulSet" => {
            json!({"spec": {"replicas": 0, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}})
        }
        "DaemonSet" => json!({"spec": {"template": {"spec": {"nodeSelector": {names::SUSPENDED: "true"}}}}}),
        "CronJob" | "Job" => json!({"spec": {"suspend": true}}),
        _ => json!({"spec": {"replicas": 0}}),
    })
}

/// The values that `from` has in the fields of `shape`, as a merge patch. So a mark can set no other field.
fn fields(shape: &Value, from: &Value) -> Value {
    match shape.as_object() {
        Some(shape) => shape.iter().map(|(key, inner)| (key.clone(), fields(inner, &from[key]))).collect(),
        None => from.clone(),
    }
}

fn has_finished(pod: &FullObject) -> bool {
    matches!(pod.phase(), "Succeeded" | "Failed")
}

fn mark_on(object: &FullObject) -> Option<Mark> {
    object.object.label(names::SUSPENDED)?;
    from_annotation(&object.object, names::SUSPENDED).ok()
}

impl Mark {
    fn claim_keys(&self) -> Vec<ObjectKey> {
        self.claims.iter().map(|(namespace, name)| Resource::pvcs().key(namespace, name)).collect()
    }
}

/// The claims for which a restore has suspended this object.
pub fn claims_awaited_by(object: &FullObject) -> Vec<ObjectKey> {
    mark_on(object).map(|mark| mark.claim_keys()).unwrap_or_default()
}

impl<'a> Planner<'a> {
    /// Plans the removal of the claim that is in the place of a saved one.
    pub(super) fn displace(&mut self, item: &Item, claim: &'a FullObject) -> Result<(), NotBack> {
        let key = item.key();
        // An override that is there already is kept, since a guardrail may require one from a particular person.
        let has_override =
            Override::on(&claim.object, names::ALLOW_DELETE).is_some_and(|given| given.is_valid(Timestamp::now()));
        if !has_override || self.progress.tries(key, Stage::Allow) == 0 {
            let annotations = json!({names::ALLOW_DELETE: REASON, names::ALLOW_FOR: "1h", names::ALLOW_UNTIL: null});
            let patch = if has_override { None } else { Some(json!({"metadata": {"annotations": annotations}})) };
            self.step(
                key,
                Stage::Allow,
                Action::Allow { claim: claim.clone(), patch, successor: manifest(&item.saved) },
            );
        }
        self.stop_users(key, claim)?;
        self.step(key, Stage::Displace, Action::Displace { claim: claim.clone(), keep: self.incident.keep });
        Ok(())
    }

    /// A deleted claim stays for as long as a Pod uses it:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/volume/pvcprotection/pvc_protection_controller.go>
    pub(super) fn release_terminating(&mut self, key: &ObjectKey) -> Result<(), NotBack> {
        if self.coming.contains(&ObjectKey::of_namespace(key.namespace())) {
            return Ok(());
        }
        if let Some(claim) = self.live.get(key)?
            && self.options.replace
        {
            return self.stop_users(key, claim);
        }
        // The Pods of a workload that was deleted too are about to go.
        let mut pods = self.pods_using(key).unwrap_or_default().into_iter().filter(|pod| !pod.object.is_terminating());
        match pods.find(|pod| !pod.object.has_controller() || matches!(self.workload_of(pod), Ok(Some(_)))) {
            Some(pod) => Err(NotBack::LeftOut(message![
                format!("it is still terminating, since {} uses it. ", pod.key()),
                self.options.way_to_replace("To stop its Pods for a moment", "Stop its Pods")
            ])),
            None => Ok(()),
        }
    }

    fn pods_using(&self, claim: &ObjectKey) -> Result<Vec<&'a FullObject>, NotBack> {
        let mut pods = self.live.all("", "Pod", claim.namespace())?;
        pods.retain(|pod| workloads::named_claims(pod).contains(claim));
        Ok(pods)
    }

    fn controller_of(&self, object: &FullObject) -> Result<Option<&'a FullObject>, NotBack> {
        let reference = object.object.meta.owner_references.iter().find(|owner| owner.controller == Some(true));
        let Some(reference) = reference else { return Ok(None) };
        let controller = self.live.standing(&reference.key(object.key().namespace()))?;
        Ok(controller.filter(|controller| stopping(controller).is_some()))
    }

    /// What has to be stopped for this Pod to go. A running Job is not stopped by its CronJob.
    fn workload_of(&self, pod: &FullObject) -> Result<Option<&'a FullObject>, NotBack> {
        match self.controller_of(pod)? {
            Some(set) if set.key().kind() == "ReplicaSet" && set.object.has_controller() => self.controller_of(set),
            other => Ok(other),
        }
    }

    fn stop_users(&mut self, key: &ObjectKey, claim: &'a FullObject) -> Result<(), NotBack> {
        let mut users = Vec::new();
        for Resource { group, kind, .. } in stoppable() {
            let all = self.live.all(&group, &kind, key.namespace())?.into_iter();
            // Jobs, and ReplicaSets that have a controller, are found through their Pods below.
            let is_root = |user: &FullObject| kind != "Job" && (kind != "ReplicaSet" || !user.object.has_controller());
            let uses_it = |user: &FullObject| workloads::may_use(user, key) && !user.object.is_terminating();
            users.extend(all.filter(|user| is_root(user) && uses_it(user)));
        }
        let pods = self.pods_using(key)?;
        for pod in pods.iter().filter(|pod| !pod.object.is_terminating()) {
            match self.workload_of(pod)? {
                _ if has_finished(pod) => self.step(key, Stage::Drain, Action::DeletePod((*pod).clone())),
                Some(workload) => users.push(workload),
                // Its controller has gone, or will be named when the wait is over.
                None if pod.object.has_controller() => {}
                None => {
                    let delete = kubectl("delete", pod.key(), &[]);
                    let why = format!("{} uses it, and nothing would make that again.", pod.key());
                    return Err(NotBack::LeftOut(message![why, " Run ", delete, ", and restore again"]));
                }
            }
        }
        if let Some(pod) = pods.first()
            && !self.wait(key, Stage::Drain, format!("no Pod uses {key}"))
        {
            return Err(NotBack::Failed(
                format!(
                    "{} still uses it. If an operator or an autoscaler keeps that running, pause it and restore again",
                    pod.key()
                )
                .into(),
            ));
        }
        self.suspend_with_owners(key, users, claim)
    }

    fn suspend_with_owners(
        &mut self,
        key: &ObjectKey,
        users: Vec<&'a FullObject>,
        claim: &'a FullObject,
    ) -> Result<(), NotBack> {
        let mut reconcilers = Vec::new();
        for kind in reconciler_kinds() {
            let all =
                self.live.all(kind.group, kind.kind, "")?.into_iter().filter(|owner| !owner.object.is_terminating());
            reconcilers.extend(all.filter_map(|object| Some((object, object.as_record()?))));
        }
        let mut level = users;
        let mut seen = BTreeSet::new();
        for depth in 0..=MAX_DEPTH {
            level.retain(|object| seen.insert(object.key().clone()));
            for target in &level {
                let new = Suspension { target, depth, claims: BTreeSet::new() };
                let suspension = self.suspensions.entry(target.key().clone()).or_insert(new);
                suspension.depth = suspension.depth.max(depth);
                suspension.claims.insert(key.clone());
            }
            // The claim is not suspended itself, but whatever deploys it would make it again.
            if depth == 0 {
                level.push(claim);
            }
            let above = reconcilers
                .iter()
                .filter(|(owner, record)| level.iter().any(|object| reconciles(owner, record, object)));
            level = above.map(|(owner, _)| *owner).collect();
        }
        Ok(())
    }

    /// Adds the steps, and an outcome for each object that stays suspended.
    pub(super) fn suspend_and_resume(&mut self) {
        let mut marked: Vec<(&FullObject, Mark)> = Vec::new();
        for suspension in std::mem::take(&mut self.suspensions).into_values() {
            if let Some(mark) = self.suspend(&suspension) {
                marked.push((suspension.target, mark));
            }
        }
        // Those that an earlier run has suspended.
        let earlier =
            self.live.objects().filter(|object| marked.iter().all(|(target, _)| target.key() != object.key()));
        let earlier: Vec<_> = earlier.filter_map(|object| Some((object, mark_on(object)?))).collect();
        for (target, mark) in marked.into_iter().chain(earlier) {
            if let Err(why) = self.resume(target, &mark) {
                self.outcomes
                    .insert(target.key().clone(), Outcome::Failed(format!("it stays suspended: {why}").into()));
            }
        }
        self.take_overrides_back();
        self.unmark_replica_sets();
    }

    /// Gives the mark that the object has or gets. One that stood still already is left alone.
    fn suspend(&mut self, Suspension { target, depth, claims }: &Suspension) -> Option<Mark> {
        let mut patch = stopping(target)?;
        let present = fields(&patch, &target.value);
        let old = mark_on(target);
        if present == patch && old.is_none() {
            return None;
        }
        let mut mark = old.clone().unwrap_or(Mark { claims: BTreeSet::new(), depth: *depth, before: present.clone() });
        mark.claims.extend(claims.iter().map(|key| (key.namespace().to_owned(), key.name().to_owned())));
        if present != patch || old.is_none_or(|old| old.claims != mark.claims) {
            patch["metadata"]["labels"][names::SUSPENDED] = "true".into();
            patch["metadata"]["annotations"][names::SUSPENDED] = to_annotation(&mark).into();
            let action = Action::Patch { target: (*target).clone(), purpose: Purpose::Suspend, patches: vec![patch] };
            self.step(claims.first()?, Stage::Suspend(Reverse(*depth)), action);
        }
        Some(mark)
    }

    fn resume(&mut self, target: &FullObject, mark: &Mark) -> Result<(), NotResumed> {
        let claims = mark.claim_keys();
        let Some(shape) = stopping(target) else { return Ok(()) };
        if !claims.iter().any(|claim| self.outcomes.contains_key(claim)) {
            let is_reported = self.outcomes.contains_key(target.key());
            return if is_reported { Err(NotResumed::ForAnotherRestore { claims }) } else { Ok(()) };
        }
        if let Some(cause) = self.progress.failed.get(target.key()) {
            return Err(NotResumed::StepFailed { cause: cause.clone() });
        }
        let is_there =
            |claim: &&ObjectKey| self.coming.contains(*claim) || matches!(self.live.standing(claim), Ok(Some(_)));
        if let Some(missing) = claims.iter().find(|claim| !is_there(claim)) {
            return Err(NotResumed::ClaimMissing { claim: missing.clone() });
        }
        let managers =
            target.items("/metadata/managedFields").iter().filter(|entry| entry["manager"] != MANAGER).cloned();
        let unmark = json!({"metadata": {
            "labels": {names::SUSPENDED: null},
            "annotations": {names::SUSPENDED: null},
            "managedFields": setting_managers(managers.collect()),
        }});
        let patches = vec![fields(&shape, &mark.before), unmark];
        self.step(
            target.key(),
            Stage::Resume(mark.depth),
            Action::Patch { target: target.clone(), purpose: Purpose::Resume, patches },
        );
        Ok(())
    }

    /// A Deployment copies its annotations to its ReplicaSet, and a rollback would copy them back:
    /// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/controller/deployment/util/deployment_util.go>
    fn unmark_replica_sets(&mut self) {
        for set in self.live.all("apps", "ReplicaSet", "").unwrap_or_default() {
            let has_copy =
                set.object.annotation(names::SUSPENDED).is_some() && set.object.label(names::SUSPENDED).is_none();
            let is_resumed = matches!(self.controller_of(set), Ok(Some(deployment)) if mark_on(deployment).is_none());
            if has_copy && is_resumed && self.progress.tries(set.key(), Stage::Resume(0)) == 0 {
                let patches = vec![json!({"metadata": {"annotations": {names::SUSPENDED: null}}})];
                self.step(
                    set.key(),
                    Stage::Resume(0),
                    Action::Patch { target: set.clone(), purpose: Purpose::Unmark, patches },
                );
            }
        }
    }

    /// Removes the restore's override from each claim that was not swapped out after all.
    fn take_overrides_back(&mut self) {
        for key in self.blockers.clone().into_iter().map(Item::key) {
            let Ok(Some(claim)) = self.live.standing(key) else { continue };
            if claim.object.annotation(names::ALLOW_DELETE) == Some(REASON)
                && self.progress.tries(key, Stage::Resume(0)) == 0
            {
                let none: Value = signature::KEYS.iter().map(|key| (*key, Value::Null)).collect();
                let patches = vec![json!({"metadata": {"annotations": none, "labels": none}})];
                self.step(
                    key,
                    Stage::Resume(0),
                    Action::Patch { target: claim.clone(), purpose: Purpose::Unmark, patches },
                );
            }
        }
    }
}

/// Whether the owner would undo a change to the object. A HelmRelease and KubeVela's Application list nothing themselves.
fn reconciles(owner: &FullObject, record: &Record, object: &FullObject) -> bool {
    let is_local = adapter(record.owner.tool).reader.is_local(record, &Settings::default());
    let is_marked = marked_owners(&object.object).contains(&record.owner);
    object.object.meta.owner_references.iter().any(|reference| reference.uid == owner.uid())
        || (record.lists(object.key()).is_some() && (is_local || is_marked))
        || (record.entries().is_empty() && is_marked)
}
