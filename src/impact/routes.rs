//! Which ways may lead to a walk's goal, as far as the index can tell. Only those are read live.

use std::collections::HashSet;

use super::Goal;
use crate::model::{EntryState, Leads, ObjectKey, Resource};

pub struct Routes<'a> {
    leads: &'a dyn Leads,
    goal: Goal,
}

impl<'a> Routes<'a> {
    pub fn new(leads: &'a dyn Leads, goal: Goal) -> Self {
        Self { leads, goal }
    }

    pub fn dependents_of(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        self.promising(self.leads.dependents(key))
    }

    /// The Applications, Kustomizations and HelmReleases in a namespace.
    pub fn owners_in(&self, namespace: &str) -> Vec<ObjectKey> {
        self.promising(self.leads.anchors_in(namespace))
    }

    /// Those with dependents. Not a deploy tool's own, whose uninstall takes their finalizers off first.
    pub fn instances_of(&self, resource: &Resource) -> Vec<ObjectKey> {
        self.promising(self.leads.with_dependents(&ObjectKey::kind_prefix(&resource.group, &resource.kind)))
    }

    fn promising(&self, mut keys: Vec<ObjectKey>) -> Vec<ObjectKey> {
        keys.retain(|key| self.may_lead_to_goal(key));
        keys
    }

    pub fn may_lead_to_goal(&self, key: &ObjectKey) -> bool {
        let (mut open, mut seen) = (vec![key.clone()], HashSet::new());
        while let Some(key) = open.pop() {
            match self.goal {
                Goal::Contents => return false,
                Goal::Everything => return true,
                Goal::Instances if key.is_crd() => return true,
                Goal::Volumes if key.is_pvc() || key.is_namespace() => return true,
                Goal::Workloads if key.is_workload() => return true,
                Goal::Running if key.is_workload() && self.leads.running(key.as_str()).is_some() => return true,
                Goal::Workloads | Goal::Running
                    if key.is_namespace() && !self.leads.running_in(key.name()).is_empty() =>
                {
                    return true;
                }
                _ if !seen.insert(key.clone()) => continue,
                Goal::Instances => {}
                Goal::Volumes => open.extend(self.held_by(&key)),
                Goal::Workloads | Goal::Running => open.extend(self.deployed_by(&key)),
            }
            // A record may give a cluster-scoped object a namespace. A namesake's dependents only cost a read.
            open.extend(self.leads.dependents(&key.without_namespace()));
        }
        false
    }

    /// What an owner deploys, or those of a CRD's group that have dependents.
    fn held_by(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        if let Some((_, group)) = key.name().split_once('.').filter(|_| key.is_crd()) {
            return self.leads.with_dependents(&format!("{group}/"));
        }
        self.deployed_by(key)
    }

    fn deployed_by(&self, key: &ObjectKey) -> Vec<ObjectKey> {
        let Some(owner) = self.leads.anchored_at(key) else { return Vec::new() };
        owner.entries().filter(|entry| entry.state == EntryState::Live).map(|entry| entry.key.clone()).collect()
    }
}
