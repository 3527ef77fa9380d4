//! How much of the cluster gcguard would guard.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::decision::claims::FoundClaims;
use crate::model::{Decision, Object, OwnerId, RuleId, Tool, names};
use crate::tools::{all_tools, pulumi};

/// How many objects each kind of ownership covers. An object can count under several, except as `dependent` or
/// `unclaimed`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub objects: usize,
    pub pulumi: usize,
    pub declared: usize,
    pub protected: usize,
    /// Those that go with another object, and have no other owner.
    pub dependent: usize,
    pub unclaimed: usize,
    #[serde(skip)]
    pub tools: BTreeMap<Tool, ToolCoverage>,
}

#[derive(Default)]
pub struct ToolCoverage {
    pub owners: BTreeSet<OwnerId>,
    pub objects: usize,
}

impl Coverage {
    pub(super) fn count(&mut self, object: &Object, claims: &FoundClaims, decision: &Decision) {
        for tool in all_tools() {
            let mut owners = claims.claims.iter().map(|claim| &claim.owner.id).filter(|id| id.tool == tool).peekable();
            if owners.peek().is_some() {
                let covered = self.tools.entry(tool).or_default();
                covered.objects += 1;
                covered.owners.extend(owners.cloned());
            }
        }
        let by_pulumi = pulumi::writers(object).next().is_some();
        let is_declared = object.annotation(names::OWNER).is_some() && !object.has_controller();
        let has = |rule| decision.rulings.iter().any(|ruling| ruling.finding.rule == rule);
        self.objects += 1;
        self.pulumi += usize::from(by_pulumi);
        self.declared += usize::from(is_declared);
        self.protected += usize::from(has(RuleId::Protected));
        if claims.claims.is_empty() && !by_pulumi && !is_declared && !has(RuleId::Protected) {
            if object.meta.owner_references.is_empty() {
                self.unclaimed += 1;
            } else {
                self.dependent += 1;
            }
        }
    }
}
