//! The apps that a delete takes down. An app is an owner with workloads, or a namespace for those that have no owner.

use std::collections::{BTreeMap, HashSet};

use super::Case;
use super::contents::{all, claims_on, loses_its_owners};
use crate::decision::impact::{Edge, Goal, Taken};
use crate::formats::text::{NAMED, first_few};
use crate::model::{EntryState, Gap, IndexView, Intent, Known, Object, ObjectKey, Owner, Target};
use crate::tools::{Backing, adapter, children};

#[derive(Default)]
pub struct Apps {
    /// The workloads of each, by its anchor or its Namespace.
    pub workloads: BTreeMap<ObjectKey, Vec<ObjectKey>>,
    /// Why there may be more.
    pub gap: Option<Gap>,
}

impl Apps {
    /// From the walk. The goal is workloads, or running ones.
    pub fn taken(case: &Case, goal: Goal) -> Known<Self> {
        let impact = case.impact(goal)?;
        let is_sought =
            |object: &Object| if goal == Goal::Running { object.is_running() } else { object.key.is_workload() };
        let sought = impact.taken.values().filter(|taken| is_sought(&taken.object));
        let mut apps = Self { gap: impact.gaps.first().cloned(), ..Self::default() };
        for (taken, is_lost) in all(sought.map(|taken| Ok((taken, is_lost(case, taken)?))))? {
            let key = &taken.object.key;
            let owner = impact.way_to(key).find(|step| step.edge == Edge::Deploys).map(|step| step.with.clone());
            if is_lost {
                let app = owner.unwrap_or_else(|| ObjectKey::of_namespace(key.namespace()));
                apps.workloads.entry(app).or_default().push(key.clone());
            }
        }
        Ok(apps)
    }

    /// From the records alone, for an owner whose objects are not to be read: it is one of many, or they are in another
    /// cluster. Keep marks are not seen.
    pub fn listed_under(index: &dyn IndexView, anchor: &ObjectKey) -> Self {
        let (mut apps, mut open, mut seen) = (Self::default(), vec![anchor.clone()], HashSet::new());
        while let Some(key) = open.pop() {
            let local = index.anchored_at(&key);
            let remote = || index.record_at(&key).map(|record| Owner::of(record).into());
            let cascading = local.clone().or_else(remote).filter(|owner| adapter(owner.id.tool).judge.cascades(owner));
            let Some(owner) = cascading.filter(|_| seen.insert(key.clone())) else { continue };
            for workload in owner.workloads().filter(|entry| entry.state == EntryState::Live) {
                apps.workloads.entry(key.clone()).or_default().push(workload.key.clone());
            }
            open.extend(local.iter().flat_map(|owner| children(owner)).map(|child| child.key.clone()));
        }
        apps
    }

    pub fn count(&self) -> usize {
        self.workloads.len()
    }

    pub fn all_workloads(&self) -> Vec<ObjectKey> {
        self.workloads.values().flatten().cloned().collect()
    }

    /// The hold has more of them.
    pub fn name_workloads(&self) -> String {
        let workloads = self.all_workloads();
        first_few(workloads.iter().take(2), workloads.len())
    }
}

/// For a hold.
pub fn target(name: String, uid: &str, weight: usize, workloads: &[ObjectKey]) -> Target {
    let takes = workloads.iter().take(NAMED).map(ToString::to_string).collect();
    Target { name, uid: uid.into(), weight, takes, workloads: workloads.len(), ..Target::default() }
}

/// Not so in an ephemeral namespace, nor if a Namespace only takes what was going anyway.
fn is_lost(case: &Case, Taken { object, edge, .. }: &Taken) -> Known<bool> {
    if case.facts.namespace(object.key.namespace())?.is_some_and(|namespace| namespace.is_ephemeral_namespace()) {
        return Ok(false);
    }
    if *edge != Edge::Contents {
        return Ok(true);
    }
    for (_, claims) in claims_on(case, [&**object].into_iter())? {
        // Every Namespace review looks like kpt's own.
        let is_meant = claims.pruning().any(|it| it.intent == Intent::Dropping || it.backing != Backing::Leftover);
        if is_meant && claims.is_abandoned()? {
            return Ok(false);
        }
    }
    Ok(!loses_its_owners(case, object, &|_| false)?)
}
