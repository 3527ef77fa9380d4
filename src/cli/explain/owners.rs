//! Who owns an object, and who owns those in turn.

use serde::Serialize;

use crate::cluster::api::Types;
use crate::decision::claims::{Claim, ClaimFinder, MarkedOwner, Senders, Standing};
use crate::engine::RequestContext;
use crate::formats::text::{first_few, prose};
use crate::model::{EntryState, Facts, Intent, Object, ObjectKey, Request, Tool, names};
use crate::tools::{Backing, Marks, is_tracker, pulumi};

const MAX_DEPTH: usize = 8;

/// One owner, with its own owners. Its text is safe to print.
#[derive(Serialize)]
pub struct OwnerNode {
    /// `Helm release shop/web`.
    pub title: String,
    pub source: Source,
    pub tool: Option<Tool>,
    pub claim: Option<Intent>,
    pub evidence: String,
    pub owners: Vec<OwnerNode>,
}

/// How something is known to be an owner.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// A deploy tool's record lists the object.
    Record,
    /// The object has the owner's marks, and no record here lists it.
    Marks,
    /// The object has an owner reference to it.
    Reference,
    /// The object declares it in the owner annotation.
    Annotation,
    /// It is one of the object's field managers.
    Manager,
}

impl OwnerNode {
    fn new(title: String, source: Source, evidence: impl Into<String>) -> Self {
        Self { title, source, tool: None, claim: None, evidence: evidence.into(), owners: Vec::new() }
    }
}

/// A fact that is still pending leaves its branch out: the engine fetches it, and asks again.
pub fn owner_tree(request: &Request, facts: &dyn Facts, types: &Types, ctx: RequestContext) -> Vec<OwnerNode> {
    let walk = OwnerWalk { finder: ClaimFinder::new(facts, ctx.policy, ctx.now), facts, types };
    let mut nodes = walk.above(&request.object, Senders::Anyone(request), &[]);
    // A tracker is itself a record, so no other lists it: its owner is the one that it tracks for.
    if let Some(tracker) = request.record.as_ref().filter(|record| is_tracker(&record.key)) {
        let owners = facts.owners(&tracker.owner).unwrap_or_default();
        let anchor = owners.first().and_then(|owner| owner.anchor());
        let evidence = if anchor.is_some() { "this is one of its trackers" } else { "not found; this was its tracker" };
        nodes.push(OwnerNode {
            tool: Some(tracker.owner.tool),
            owners: anchor.map(|anchor| walk.above(anchor, Senders::Nobody, &[])).unwrap_or_default(),
            ..OwnerNode::new(tracker.owner.to_string(), Source::Record, evidence)
        });
    }
    nodes
}

struct OwnerWalk<'a> {
    finder: ClaimFinder<'a>,
    facts: &'a dyn Facts,
    types: &'a Types,
}

impl OwnerWalk<'_> {
    /// The owners of `object`. `below` has the objects on the way here, to end a cycle: Flux deploys its own
    /// Kustomization.
    fn above(&self, object: &Object, senders: Senders, below: &[&ObjectKey]) -> Vec<OwnerNode> {
        if below.len() > MAX_DEPTH || below.contains(&&object.key) {
            return Vec::new();
        }
        let below = [below, &[&object.key]].concat();
        let above = |parent: &Object| self.above(parent, Senders::Nobody, &below);
        let claims = self.finder.find(object, senders).unwrap_or_default();
        let mut nodes = Vec::new();
        nodes.extend(claims.by_marks.as_ref().map(by_marks));
        for claim in claims.claims.iter().filter(|claim| claim.backing != Backing::Marks) {
            nodes.push(OwnerNode {
                tool: Some(claim.owner.id.tool),
                claim: Some(claim.intent),
                owners: claim.owner.anchor().map(above).unwrap_or_default(),
                ..OwnerNode::new(claim.owner.id.to_string(), Source::Record, evidence(claim, object))
            });
        }
        for (owner, why) in &claims.unreadable {
            nodes.push(OwnerNode {
                tool: Some(owner.tool),
                ..OwnerNode::new(owner.to_string(), Source::Record, prose(why))
            });
        }
        for reference in &object.meta.owner_references {
            let entry = reference.key(object.key.namespace());
            let parent = self.facts.object(&entry).ok().flatten().filter(|parent| parent.meta.uid == reference.uid);
            let title = self.types.place(&entry).map_or(entry, |(_, key)| key).to_string();
            let owners = parent.as_deref().map(above).unwrap_or_default();
            nodes.push(OwnerNode { owners, ..OwnerNode::new(title, Source::Reference, "named in an owner reference") });
        }
        if let Some(owner) = object.annotation(names::OWNER)
            && !object.has_controller()
        {
            nodes.push(OwnerNode::new(
                prose(owner).into(),
                Source::Annotation,
                format!("declared in {}", names::OWNER),
            ));
        }
        for manager in pulumi::writers(object) {
            let evidence = format!("wrote it as the field manager {}", prose(&manager.name));
            nodes.push(OwnerNode::new("A Pulumi resource".into(), Source::Manager, evidence));
        }
        nodes
    }
}

fn by_marks(MarkedOwner { claim, standing }: &MarkedOwner) -> OwnerNode {
    let evidence = match standing {
        Standing::Claims => "known by its marks; its record would be on a hub",
        Standing::Groups => "known by its marks, which guard nothing",
        Standing::LacksHub => {
            "known by its marks, which guard nothing until the policy names the hub's user under hubs"
        }
    };
    OwnerNode {
        tool: Some(claim.owner.id.tool),
        claim: (*standing == Standing::Claims).then_some(claim.intent),
        ..OwnerNode::new(claim.owner.id.to_string(), Source::Marks, evidence)
    }
}

fn evidence(claim: &Claim, object: &Object) -> String {
    let records = claim.owner.records().filter_map(|record| {
        let how = match record.lists(&object.key)? {
            EntryState::Live => "",
            EntryState::Dropped => " (for removal)",
            EntryState::Hook => " (as a hook)",
            EntryState::Kept => " (to be kept)",
        };
        Some(format!("{}{how}", record.key))
    });
    let records: Vec<String> = records.collect();
    let marks = match claim.marks {
        Marks::This => "marked for this owner",
        Marks::Other => "marked for another owner",
        Marks::Nobody => "not marked",
    };
    let remark = match claim.backing {
        _ if claim.is_leaving => "; the owner itself is going",
        Backing::Doomed { .. } => "; that tracker is being deleted",
        Backing::Waiting => "; it waits for the other's marks to go",
        Backing::Reconciled | Backing::Leftover | Backing::Marks => "",
    };
    format!("listed in {}; {marks}{remark}", first_few(&records, records.len()))
}
