//! The claims of all owners, of every tool, on one object.

mod marked;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

pub use self::marked::{MarkedOwner, Standing};
use crate::model::{
    Facts, Gap, Intent, Known, Message, Object, ObjectKey, Owner, OwnerClaim, OwnerId, Request, Settings,
};
use crate::policy::Policy;
use crate::tools::{Backing, Context, Declaration, Marks, Position, adapter, all_tools, status};

/// How many parents up to look for one that is dropping an owner.
const MAX_ANCESTORS: usize = 8;

/// One owner's claim.
#[derive(Clone)]
pub struct Claim {
    pub owner: Arc<Owner>,
    pub intent: Intent,
    pub marks: Marks,
    pub backing: Backing,
    /// The owner itself is being deleted, or dropped by its parent.
    pub is_leaving: bool,
}

impl Claim {
    pub fn wants(&self) -> bool {
        self.intent == Intent::Wanted
    }

    /// The terminating tracker through which alone it wants the object, and the way to save the app.
    pub fn doomed_tracker(&self) -> Option<(&ObjectKey, &Message)> {
        if let Backing::Doomed { tracker, remedy } = &self.backing { Some((tracker, remedy)) } else { None }
    }

    pub fn adapter(&self) -> &'static Declaration {
        adapter(self.owner.id.tool)
    }

    pub fn summary(&self) -> OwnerClaim {
        OwnerClaim { owner: self.owner.id.clone(), intent: self.intent }
    }
}

/// What could be found out about an object's owners, for a report. Rules get it as [`Claims`].
#[derive(Clone, Default)]
pub struct FoundClaims {
    pub claims: Vec<Claim>,
    /// Owners that may have a claim, and why that cannot be told.
    pub unreadable: Vec<(OwnerId, String)>,
    /// For an object that no record lists. It is among the claims only where it can be told from others when it deletes.
    pub by_marks: Option<MarkedOwner>,
}

impl FoundClaims {
    /// The claims, or else the owner that only groups the object into an app.
    pub fn with_marks(&self) -> impl Iterator<Item = &Claim> {
        let grouping = if self.claims.is_empty() { self.by_marks.as_ref() } else { None };
        self.claims.iter().chain(grouping.map(|marked| &marked.claim))
    }

    pub fn wanting(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| claim.wants())
    }

    /// Those that are dropping the object, or may be.
    pub fn pruning(&self) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| !claim.wants())
    }
}

/// The claims on one object, as a rule sees them. It cannot learn that nobody wants the object while an owner is
/// unreadable: it gets the gap instead.
#[derive(Clone)]
pub struct Claims(FoundClaims);

impl From<Claims> for FoundClaims {
    fn from(claims: Claims) -> Self {
        claims.0
    }
}

impl Claims {
    /// The owners that want the object, of those that `count`.
    pub fn wanting(&self, count: impl Fn(&Claim) -> bool) -> Known<Vec<&Claim>> {
        self.wanting_among(|_| true, count)
    }

    /// As [`Self::wanting`], for a rule to which an owner's id can already show that it would not count.
    pub fn wanting_among(
        &self,
        may_count: impl Fn(&OwnerId) -> bool,
        count: impl Fn(&Claim) -> bool,
    ) -> Known<Vec<&Claim>> {
        let wanting: Vec<&Claim> = self.0.wanting().filter(|claim| count(claim)).collect();
        match self.0.unreadable.iter().find(|(owner, _)| may_count(owner)) {
            Some((_, why)) if wanting.is_empty() => Err(Gap::Unreadable(why.clone())),
            _ => Ok(wanting),
        }
    }

    /// Those that are dropping the object, or may be.
    pub fn pruning(&self) -> impl Iterator<Item = &Claim> {
        self.0.pruning()
    }

    pub fn is_pruned(&self) -> bool {
        self.pruning().next().is_some()
    }

    /// Whether an owner is dropping the object, and none wants it.
    pub fn is_abandoned(&self) -> Known<bool> {
        Ok(self.is_pruned() && self.wanting(|_| true)?.is_empty())
    }

    /// Whether refusing the prune would not serve this owner, though it wants the object: its record is a leftover
    /// from before a reconciler adopted the object, or it cannot have the object until the old one is gone.
    pub fn gives_way(&self, wanting: &Claim) -> bool {
        let has_adopted = |claim: &Claim| claim.backing != Backing::Leftover && claim.marks == Marks::This;
        match wanting.backing {
            Backing::Leftover => self.pruning().any(has_adopted),
            Backing::Waiting => self.is_pruned(),
            Backing::Reconciled | Backing::Marks | Backing::Doomed { .. } => false,
        }
    }

    pub fn summaries(&self) -> Vec<OwnerClaim> {
        self.0.with_marks().map(Claim::summary).collect()
    }

    pub fn by_marks(&self) -> Option<&MarkedOwner> {
        self.0.by_marks.as_ref()
    }
}

/// Which owners could have sent the request. Only those can be unsure.
#[derive(Clone, Copy)]
pub enum Senders<'a> {
    Anyone(&'a Request),
    /// For what a Namespace or CRD holds: only those that are pruning the container.
    Only(&'a Request, &'a [OwnerId]),
    Nobody,
}

impl<'a> Senders<'a> {
    fn request_of(self, owner: &OwnerId) -> Option<&'a Request> {
        match self {
            Self::Anyone(request) => Some(request),
            Self::Only(request, senders) => senders.contains(owner).then_some(request),
            Self::Nobody => None,
        }
    }
}

/// Works out claims from one set of facts.
pub struct ClaimFinder<'a> {
    facts: &'a dyn Facts,
    policy: &'a Policy,
    now: Timestamp,
    settings: Arc<Settings>,
    leaving: RefCell<HashMap<OwnerId, Known<bool>>>,
}

impl<'a> ClaimFinder<'a> {
    pub fn new(facts: &'a dyn Facts, policy: &'a Policy, now: Timestamp) -> Self {
        Self { facts, policy, now, settings: facts.index().settings(), leaving: RefCell::default() }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn claims(&self, object: &Object, senders: Senders) -> Known<Claims> {
        self.find(object, senders).map(Claims)
    }

    pub fn find(&self, object: &Object, senders: Senders) -> Known<FoundClaims> {
        self.find_below(object, senders, 0)
    }

    fn find_below(&self, object: &Object, senders: Senders, depth: usize) -> Known<FoundClaims> {
        let mut found = FoundClaims::default();
        let listers = self.listers(object, &mut found.unreadable)?;
        let mut outcome = Ok(());
        for owner in &listers {
            let request = senders.request_of(&owner.id);
            let context = Context {
                object,
                request,
                listers: &listers,
                settings: &self.settings,
                kinds: self.policy.kinds(),
                now: self.now,
                is_from_hub: request.is_some_and(|request| self.policy.is_hub(&request.user)),
            };
            let Some(Position { intent, marks, backing }) = adapter(owner.id.tool).judge.claim(owner, &context) else {
                continue;
            };
            let claim = Claim { owner: owner.clone(), intent, marks, backing, is_leaving: false };
            match self.is_leaving(owner, depth) {
                Ok(true) => found.claims.push(Claim { intent: Intent::Dropping, is_leaving: true, ..claim }),
                // One parent is dropping the owner, and another that may want it cannot be read.
                Err(Gap::Unreadable(why)) if claim.wants() => found.unreadable.push((owner.id.clone(), why)),
                Ok(false) | Err(Gap::Unreadable(_)) => found.claims.push(claim),
                // Carry on, so that all parents are fetched in one round.
                Err(Gap::Pending) => outcome = Err(Gap::Pending),
            }
        }
        if listers.is_empty() && found.unreadable.is_empty() {
            found.by_marks = MarkedOwner::of(object, senders, self.facts, self.policy, &self.settings)?;
            let claiming = found.by_marks.iter().filter(|marked| marked.standing == Standing::Claims);
            found.claims.extend(claiming.map(|marked| marked.claim.clone()));
        }
        outcome.map(|()| found)
    }

    /// The owners that list the object now: those that did when last seen, and those that its marks name.
    fn listers(&self, object: &Object, unreadable: &mut Vec<(OwnerId, String)>) -> Known<Vec<Arc<Owner>>> {
        let mut owners = Vec::new();
        let mut outcome = Ok(());
        for id in self.candidates(object) {
            match self.facts.owners(&id) {
                Ok(found) => owners.extend(found),
                Err(Gap::Unreadable(why)) => unreadable.push((id, why)),
                Err(Gap::Pending) => outcome = Err(Gap::Pending),
            }
        }
        let mut listers = Vec::new();
        for owner in owners {
            match adapter(owner.id.tool).reader.fault(&owner) {
                // An owner that is being deleted wants nothing, whatever its unreadable record lists.
                Some(record) if !status(&owner).is_deleting => {
                    unreadable.push((owner.id.clone(), record.describe_fault()));
                }
                _ if owner.lists(&object.key) => listers.push(owner),
                _ => {}
            }
        }
        outcome.map(|()| listers)
    }

    fn candidates(&self, object: &Object) -> Vec<OwnerId> {
        let last_seen = self.facts.index().listers(&object.key);
        let mut candidates = Vec::new();
        for tool in all_tools().filter(|tool| self.policy.reads(*tool)) {
            let of_tool: Vec<OwnerId> = last_seen.iter().filter(|id| id.tool == tool).cloned().collect();
            candidates.extend(adapter(tool).reader.marked_owners(object, &of_tool, &self.settings));
            candidates.extend(of_tool);
        }
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// An owner is leaving when it is being deleted, or is dropped by a parent and wanted by none.
    fn is_leaving(&self, owner: &Owner, depth: usize) -> Known<bool> {
        if status(owner).is_deleting {
            return Ok(true);
        }
        let Some(anchor) = owner.anchor() else { return Ok(false) };
        if depth >= MAX_ANCESTORS {
            return Ok(false);
        }
        if let Some(known) = self.leaving.borrow().get(&owner.id) {
            return known.clone();
        }
        // Owners can deploy each other. A search that comes back to this one finds that it stays, and ends.
        self.leaving.borrow_mut().insert(owner.id.clone(), Ok(false));
        let parents = self.find_below(anchor, Senders::Nobody, depth + 1);
        let leaving = parents.and_then(|parents| Claims(parents).is_abandoned());
        self.leaving.borrow_mut().insert(owner.id.clone(), leaving.clone());
        leaving
    }
}
