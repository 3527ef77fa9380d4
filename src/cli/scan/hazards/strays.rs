//! What a refusal, or a tool that gave up, has left behind: an uninstall that never ended, and objects that are
//! nobody's.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::hazard::{Check, Hazard};
use super::marks::STUCK_AFTER;
use crate::cluster::index::Index;
use crate::decision::claims::FoundClaims;
use crate::formats::text::first_few;
use crate::model::shell::{annotate, command};
use crate::model::{Decision, IndexView, Object, ObjectKey, OwnerId, RuleId, Tool, User, message};
use crate::tools::{Declaration, Role, adapter, advice, all_tools, status};

/// How far the absence of a record can be trusted.
pub struct Listing {
    /// It is of a cluster, and not of files that may leave anything out.
    pub is_live: bool,
    /// The tools of whose records some were not read.
    pub unread: Vec<Tool>,
}

pub struct Strays {
    /// The tools whose records were all read, so that a missing record is really gone.
    tools: BTreeSet<Tool>,
    /// The objects that no record lists, by the owner that their marks name.
    forgotten: BTreeMap<OwnerId, Vec<Object>>,
    /// The deletes that an owner's uninstall is refused, each with the rule.
    refused: BTreeMap<OwnerId, Vec<(ObjectKey, RuleId)>>,
}

impl Strays {
    pub fn new(index: &Index, Listing { is_live, unread }: &Listing) -> Self {
        // A tool that keeps no record here at all may be deploying from a hub. An inventory is always beside its
        // objects.
        let keeps_them_here = |tool: &Tool| adapter(*tool).kinds.iter().any(|kind| kind.role == Role::Inventory);
        let seen = index.all_owners().into_iter().map(|owner| owner.id.tool);
        let tools = all_tools()
            .filter(|tool| *is_live && keeps_them_here(tool))
            .chain(seen)
            .filter(|tool| !unread.contains(tool));
        Self { tools: tools.collect(), forgotten: BTreeMap::new(), refused: BTreeMap::new() }
    }

    pub fn note(&mut self, object: &Object, claims: &FoundClaims, decision: &Decision, index: &Index) {
        let key = &object.key;
        if let Some(ruling) = decision.rulings.iter().find(|ruling| ruling.denies_when_enforced()) {
            for claim in claims.pruning().filter(|claim| claim.is_leaving) {
                self.refused.entry(claim.owner.id.clone()).or_default().push((key.clone(), ruling.finding.rule));
            }
        }
        let is_held =
            !object.meta.owner_references.is_empty() || !claims.unreadable.is_empty() || !claims.claims.is_empty();
        if is_held || object.inherits_labels() || !index.listers(key).is_empty() {
            return;
        }
        let settings = index.settings();
        let is_prunable =
            |tool: &&Declaration| tool.judge.object_status(object, &User::default(), &settings).is_prunable;
        for tool in self.tools.iter().map(|tool| adapter(*tool)).filter(is_prunable) {
            let mut marked = tool.reader.marked_owners(object, &[], &settings);
            marked.sort_by_key(|id| index.last_seen_owner(id).is_none());
            // Flux and Argo CD list an object only some time after they have applied it.
            let is_settled = |id: &OwnerId| {
                let owner = index.last_seen_owner(id).filter(|owner| status(owner).retries);
                owner.is_none_or(|owner| status(&owner).idle_since.is_some())
            };
            if let Some(owner) = marked.into_iter().next().filter(is_settled) {
                self.forgotten.entry(owner).or_default().push(object.clone());
            }
        }
    }

    pub fn hazards(self, index: &Index, namespace: &str, now: Timestamp) -> Vec<Hazard> {
        let remote = index.remote_owners();
        let forgotten = self.forgotten.iter().filter(|(id, _)| !remote.contains(id));
        let mut hazards: Vec<Hazard> = forgotten.filter_map(|(id, objects)| stray(id, objects, index)).collect();
        for owner in index.all_owners().iter().filter(|owner| namespace.is_empty() || owner.home() == namespace) {
            let Some((record, since)) = status(owner).uninstall else { continue };
            let id = &owner.id;
            let refused = self.refused.get(id).map(Vec::as_slice).unwrap_or_default();
            let names = first_few(refused.iter().map(|(key, rule)| format!("{key} ({rule})")), refused.len());
            let why = if refused.is_empty() { String::new() } else { format!(" It may not delete {names}.") };
            let summary = format!("{id} is still uninstalling, and can be neither upgraded nor installed again.{why}");
            let explain =
                command(["gcguard", "explain", &format!("{}/{}", id.tool.id(), id.name), "-n", &id.namespace]);
            let mut fix =
                message!["See what is left, and what stands in the way, with ", explain, ". Then uninstall it again."];
            if let Some(forget) = advice(owner).forget {
                fix = message![fix, " To keep what is left instead, run ", forget];
            }
            let mut hazard = Hazard::new(Check::StuckUninstall, record, summary, fix);
            hazard.objects.extend(refused.iter().map(|(key, _)| key.clone()));
            let is_recent = since.is_some_and(|since| now.duration_since(since) <= STUCK_AFTER);
            hazards.push(Hazard { is_warning: refused.is_empty() && is_recent, owners: vec![id.clone()], ..hazard });
        }
        hazards
    }
}

fn stray(id: &OwnerId, objects: &[Object], index: &Index) -> Option<Hazard> {
    let first = objects.first()?;
    let tool = adapter(id.tool);
    let owner = index.last_seen_owner(id).filter(|owner| owner.anchor().is_some() || status(owner).can_adopt);
    let summary = format!(
        "{id} {} {}. Nothing updates, guards or deletes {} now.",
        if owner.is_some() { "has forgotten what still has its marks:" } else { "is gone, and has left its marks on" },
        first_few(objects.iter().map(|object| &object.key), objects.len()),
        if objects.len() == 1 { "it" } else { "them" },
    );
    let keep = annotate(first, &[&tool.advisor.keep_mark(first)?]);
    let fix = message![
        "Deploy what is still wanted from a source again, and delete the rest. ",
        "If an object is meant to stand alone, say so as with ",
        keep
    ];
    Some(Hazard {
        // Leaving objects behind is an option of every tool but Helm, where only an error does it.
        is_warning: owner.is_none() || !tool.announces,
        objects: objects.iter().map(|object| object.key.clone()).collect(),
        owners: vec![id.clone()],
        ..Hazard::new(Check::StrayObject, &first.key, summary, fix)
    })
}
