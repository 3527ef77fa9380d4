//! A controller's delete on behalf of a parent that stays: an ApplicationSet, a root Kustomization, an app of apps.

use std::sync::Arc;

use super::Case;
use crate::model::{EntryState, IndexView, Intent, Known, ObjectKey, Owner, Record, Retrying};
use crate::tools::{PruneStyle, children, status};

pub struct Parent {
    pub owner: Arc<Owner>,
    /// The object that stands for it.
    pub key: ObjectKey,
    /// `None` if its records show what it is dropping.
    pub prune_style: Option<PruneStyle>,
}

/// On whose behalf the object is being deleted.
pub enum Initiator {
    Requester,
    Parent(Parent),
    /// It follows from a delete that has been judged: that of an owner, or of its generator. Or it is a preview that
    /// ends, or an owner that is being renamed.
    Routine,
}

impl Initiator {
    pub fn of(case: &Case) -> Known<Self> {
        let initiator = match generated(case)? {
            Some(initiator) => initiator,
            None => listed(case)?,
        };
        let Self::Parent(parent) = &initiator else { return Ok(initiator) };
        let is_renamed = case.request.record.as_ref().is_some_and(|record| has_successor(case.facts.index(), record));
        Ok(if is_renamed || status(&parent.owner).makes_previews { Self::Routine } else { initiator })
    }
}

/// `None` unless a generator is deleting an owner that it made.
fn generated(case: &Case) -> Known<Option<Initiator>> {
    let tool = case.request.record.as_ref().map(|record| record.owner.tool).filter(|tool| case.policy.reads(*tool));
    let Some(id) = tool.and_then(|tool| case.object_status(tool).pruned_by_generator) else { return Ok(None) };
    let parent = case.facts.owners(&id)?.pop().and_then(|owner| {
        let key = owner.records().next()?.key.clone();
        Some(Parent { owner, key, prune_style: Some(PruneStyle::InPasses) })
    });
    Ok(Some(parent.map_or(Initiator::Routine, Initiator::Parent)))
}

/// By the records that list the object.
fn listed(case: &Case) -> Known<Initiator> {
    let claims = case.claims()?;
    if claims.pruning().any(|claim| claim.is_leaving && claim.owner.anchor().is_some()) {
        return Ok(Initiator::Routine);
    }
    let held = claims.pruning().filter(|claim| status(&claim.owner).retries);
    let parent = held.min_by_key(|claim| claim.intent != Intent::Dropping).and_then(|claim| {
        Some(Parent {
            owner: claim.owner.clone(),
            key: claim.owner.anchor()?.key.clone(),
            prune_style: case.prune_style(claim),
        })
    });
    Ok(parent
        .filter(|it| case.is_by_controller() && it.prune_style != Some(PruneStyle::Unknown))
        .map_or(Initiator::Requester, Initiator::Parent))
}

impl Parent {
    pub fn children(&self, index: &dyn IndexView) -> Vec<ObjectKey> {
        match self.owner.anchor() {
            Some(_) => children(&self.owner).map(|child| child.key.clone()).collect(),
            None => index.dependents(&self.key),
        }
    }

    pub fn retrying(&self) -> Retrying {
        let id = &self.owner.id;
        let idle_since = status(&self.owner).idle_since.filter(|time| !time.is_empty()).map(Into::into);
        let is_generator = self.owner.anchor().is_none();
        Retrying {
            tool: id.tool,
            namespace: id.namespace.to_string(),
            name: id.name.to_string(),
            idle_since,
            is_generator,
        }
    }
}

/// How many children the parent is about to make. Argo CD prunes first, so a renamed one's successor is among these.
pub fn arriving(index: &dyn IndexView, parent: &Owner) -> usize {
    let status = status(parent);
    let is_due = |key| status.has_yet_to_apply(key) && index.record_at(key).is_none();
    children(parent).filter(|child| child.state == EntryState::Live && is_due(&child.key)).count()
}

/// The other owners with the same source, path and destination that stay.
pub fn siblings(index: &dyn IndexView, record: &Record) -> Vec<Arc<Record>> {
    let mut siblings = record.source.map(|source| index.with_source(source)).unwrap_or_default();
    siblings.retain(|it| it.key != record.key && it.anchor.as_ref().is_some_and(|anchor| !anchor.is_terminating()));
    siblings
}

/// One chart can be deployed twice to one namespace, so a sibling that has applied must also share a workload.
pub fn has_successor(index: &dyn IndexView, record: &Arc<Record>) -> bool {
    let own = Owner::of(record.clone());
    siblings(index, record).into_iter().map(Owner::of).any(|sibling| {
        let is_unseen = sibling.entries().next().is_none() && status(&sibling).is_new;
        is_unseen || own.workloads().chain(children(&own)).any(|entry| sibling.lists(&entry.key))
    })
}
