//! Which ways may lead to a walk's goal, as far as the index can tell. Only those are read live.

use std::collections::HashSet;

use super::{Goal, listed, remote};
use crate::model::{Holders, IndexView, ObjectKey, Resource};
use crate::policy::Policy;

pub struct Routes<'a> {
    index: &'a dyn IndexView,
    policy: &'a Policy,
    goal: Goal,
}

impl Goal {
    /// Whether the object with this key may be one that the walk looks for, or holds some that no edge here shows.
    pub fn may_be_met_by(self, key: &ObjectKey, index: &dyn IndexView, policy: &Policy) -> bool {
        let has_running = || key.is_namespace() && !index.running_in(key.name()).is_empty();
        match self {
            Self::Contents => false,
            Self::Everything => true,
            Self::Instances => key.is_crd(),
            Self::Claims | Self::Volumes => key.is_pvc() || key.is_namespace() || policy.kinds().may_wipe_claims(key),
            Self::Data | Self::Things => {
                let has_any = |which: Holders| !self.holders(index, which).is_empty();
                let is_holder = policy.kinds().is_data_kind(key) && (self == Self::Things || !index.is_harmless(key));
                let crd_group = key.name().split_once('.').map(|(_, group)| format!("{group}/"));
                is_holder
                    || key.is_namespace()
                    || (key.is_crd() && crd_group.is_some_and(|prefix| has_any(Holders::StartingWith(&prefix))))
                    || (!key.is_built_in() && has_any(Holders::ClaimedBy { claim: key, composite: None }))
            }
            Self::Workloads => key.is_workload() || has_running(),
            Self::Running => (key.is_workload() && index.running(key.as_str()).is_some()) || has_running(),
            Self::Owners => index.record_at(key).is_some(),
            Self::Spokes => remote::owner_at(index, key, None)
                .is_some_and(|owner| !remote::deleted_with(&owner, index, policy).is_empty()),
            Self::Protected(now) => {
                index.is_protected(key) || policy.guardrails().any(|it| it.may_cover_key(key) && it.holds_at(now))
            }
        }
    }

    /// Those of the index's holders that the walk looks for.
    pub(super) fn holders(self, index: &dyn IndexView, which: Holders) -> Vec<ObjectKey> {
        let mut keys = index.holders(which);
        keys.retain(|key| self != Self::Data || !index.is_harmless(key));
        keys
    }
}

impl<'a> Routes<'a> {
    pub fn new(index: &'a dyn IndexView, policy: &'a Policy, goal: Goal) -> Self {
        Self { index, policy, goal }
    }

    pub fn dependents_of(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.promising(self.index.dependents(key))
    }

    /// The Applications, Kustomizations and HelmReleases in a namespace.
    pub fn owners_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.promising(self.index.anchors_in(namespace))
    }

    /// The same, with those that deploy to other clusters.
    pub fn owners_of_any_cluster_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.promising(self.index.records_in(namespace))
    }

    /// Those with dependents. Not a deploy tool's own, whose uninstall takes their finalizers off first.
    pub fn instances_of(&self, resource: &Resource) -> Vec<ObjectKey> {
        self.promising(self.index.with_dependents(&ObjectKey::kind_prefix(&resource.group, &resource.kind)))
    }

    fn promising(&self, mut keys: Vec<ObjectKey>) -> Vec<ObjectKey> {
        keys.retain(|key| self.may_lead_to_goal(key));
        keys
    }

    pub fn may_lead_to_goal(&self, key: &ObjectKey) -> bool {
        let mut open = vec![key.clone()];
        let mut seen = HashSet::new();
        while let Some(key) = open.pop() {
            match self.goal {
                Goal::Contents => return false,
                goal if goal.may_be_met_by(&key, self.index, self.policy) => return true,
                _ if !seen.insert(key.clone()) => continue,
                Goal::Instances | Goal::Everything => {}
                Goal::Claims | Goal::Volumes | Goal::Data | Goal::Things | Goal::Protected(_) => {
                    open.extend(self.held_by(&key));
                }
                Goal::Workloads | Goal::Running | Goal::Spokes | Goal::Owners => open.extend(self.deployed_by(&key)),
            }
            // A record may give a cluster-scoped object a namespace. A namesake's dependents only cost a read.
            open.extend(self.index.dependents(&key.without_namespace()));
        }
        false
    }

    /// For a CRD, the objects of its group that have dependents. For an owner, what it deploys.
    fn held_by(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        if key.is_crd()
            && let Some((_, group)) = key.name().split_once('.')
        {
            return self.index.with_dependents(&format!("{group}/"));
        }
        self.deployed_by(key)
    }

    fn deployed_by(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let Some(owner) = self.index.anchored_at(key) else { return Vec::new() };
        listed::deployed(&owner).cloned().collect()
    }
}
