//! Which things a delete touches, and through which objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Identifier, Note, State, Thing, composites, snapshots};
use crate::decision::impact::{Edge, Goal, Impact};
use crate::decision::outside::{thing_of, with_fields};
use crate::engine::RequestContext;
use crate::model::kinds::{self, Data, Kinds, Place, crossplane};
use crate::model::{Detail, Facts, Gap, Known, Object, ObjectKey, Request};
use crate::policy::Policy;
use crate::undo::{Error, Passing, worth};

/// How many objects there may be between a thing's and the deleted one. Owner references can form a circle.
const MAX_HEIGHT: usize = 8;

#[derive(Default)]
pub struct Survey {
    /// Each with the UID of the object that it is about.
    notes: BTreeMap<ObjectKey, (String, Note)>,
    /// Whether the delete is saved although a controller would make its object again. That would not be the same one.
    pub is_worth_saving: bool,
    /// Why there may be more.
    pub gap: Option<Error>,
}

impl Survey {
    /// It reads nothing unless the object holds data, or the index knows of one that goes with it.
    pub async fn of(Passing { request, whose, engine, ctx, .. }: &Passing<'_>) -> Self {
        let survey = |facts: &dyn Facts| Surveyor::new(request, facts, ctx.policy).run();
        let mut survey = engine.gather(RequestContext { deadline: ctx.deadline / 3, ..*ctx }, survey).await;
        // What an operator destroys by itself, such as an old backup, is routine.
        if request.user.is_person() || whose.deployer.is_some() {
            survey.is_worth_saving = !survey.notes.is_empty();
        }
        survey
    }

    /// For an object as it is about to be saved.
    pub fn note(&self, object: &Object, json: &str) -> Option<Note> {
        let (_, note) = self.notes.get(&object.key).filter(|(uid, _)| *uid == object.meta.uid)?;
        let mut note = note.clone();
        if crossplane::is_composite(object) {
            let is_saved = |kind: &str, name: &str| self.keys().any(|key| key.kind() == kind && key.name() == name);
            let others = composites::composed(json).into_iter().filter(|(kind, name)| !is_saved(kind, name));
            note.also_composed = others.map(|(kind, name)| format!("{kind} {name}")).collect();
        }
        Some(note)
    }

    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.notes.keys()
    }

    /// Those of the objects that are neither the deleted one nor among what it holds.
    pub fn keys_beyond<'a>(&'a self, deleted: &'a Object) -> impl Iterator<Item = &'a ObjectKey> {
        self.keys().filter(move |key| **key != deleted.key && !holds(deleted, key))
    }

    pub fn uids(&self) -> impl Iterator<Item = String> {
        self.notes.values().map(|(uid, _)| uid.clone())
    }

    /// `way` has the object, and then those that take it along.
    fn add_way(&mut self, way: &[Arc<Object>]) {
        for (height, object) in way.iter().enumerate() {
            let note = self.note_mut(object);
            note.height = note.height.max(height);
            note.went_with = way.iter().skip(height + 1).map(|above| above.meta.uid.clone()).collect();
        }
    }

    fn note_mut(&mut self, object: &Object) -> &mut Note {
        let (_, note) =
            self.notes.entry(object.key.clone()).or_insert_with(|| (object.meta.uid.clone(), Note::default()));
        note
    }

    fn add_gap(&mut self, gap: Gap) {
        self.gap.get_or_insert(Error::from(gap));
    }
}

/// Whether `container` is a Namespace or a CRD, and has the object.
fn holds(container: &Object, key: &ObjectKey) -> bool {
    match &container.detail {
        Detail::Defines(resource) => key.is(&resource.group, &resource.kind),
        _ => container.key.is_namespace() && key.namespace() == container.key.name(),
    }
}

struct Surveyor<'a> {
    deleted: &'a Object,
    facts: &'a dyn Facts,
    kinds: Kinds<'a>,
    impact: Impact,
}

impl<'a> Surveyor<'a> {
    fn new(request: &'a Request, facts: &'a dyn Facts, policy: &'a Policy) -> Self {
        let impact = Impact::of(request, facts, policy, Goal::Things);
        Self { deleted: &request.object, facts, kinds: policy.kinds(), impact }
    }

    fn run(&self) -> Survey {
        let mut survey = Survey::default();
        if let Err(gap) = self.impact.require_complete() {
            survey.add_gap(gap);
        }
        let taken = self.impact.taken.values().map(|taken| &*taken.object).filter(|object| self.goes_unseen(object));
        for object in std::iter::once(self.deleted).chain(taken) {
            if let Err(gap) = self.look_at(object, &mut survey) {
                survey.add_gap(gap);
            }
        }
        survey
    }

    /// What a deploy tool deletes, and a further Namespace or CRD, is saved at its own delete.
    fn goes_unseen(&self, object: &Object) -> bool {
        self.impact.way_to(&object.key).all(|step| match step.edge {
            Edge::Deploys => false,
            Edge::Contents | Edge::Instances => step.with == self.deleted.key,
            _ => true,
        })
    }

    fn look_at(&self, object: &Object, survey: &mut Survey) -> Known<()> {
        let Some(data) = self.kinds.data_of(object).filter(|data| !data.is_inside) else { return Ok(()) };
        // A review only says where to look.
        let live = self.facts.object(&object.key)?;
        let Some(holder) = live.filter(|live| live.meta.uid == object.meta.uid && !live.is_terminating()) else {
            return Ok(());
        };
        let Some(found) = thing_of(self.facts, self.kinds, &holder)? else { return Ok(()) };
        let is_abandoned = data.is_abandoned_with_crd && self.deleted.key.is_crd() && holds(self.deleted, &holder.key);
        let is_bound_to_content = snapshots::is_volume_snapshot(&holder.key);
        let state = match found.fate {
            kinds::Fate::Absent => return Ok(()),
            kinds::Fate::Destroyed if !is_abandoned => State::Destroyed,
            _ if is_bound_to_content => State::Kept,
            _ if data.via.is_some() || worth::is_snapshot(&holder.key) => State::Unbound,
            _ => State::Kept,
        };
        let identity = identity(&data, &found.settings_on);
        survey.note_mut(&holder).thing = Some(Thing { holds: found.holds, state, identity, adopt: data.adopt.clone() });
        survey.is_worth_saving |= state != State::Destroyed && data.copy_of.is_none();

        let mut way = vec![holder];
        let climbed = self.climb(&mut way);
        if state == State::Kept && is_bound_to_content {
            way.insert(0, found.settings_on);
        }
        survey.add_way(&way);
        climbed
    }

    /// Adds the objects that take the last one along. The walk has left out those that it did not need.
    fn climb(&self, way: &mut Vec<Arc<Object>>) -> Known<()> {
        // An owner that stays is cut off again below, unless one above it goes.
        let mut going = way.len();
        let outcome = loop {
            let Some(last) = way.last().filter(|last| last.key != self.deleted.key && way.len() <= MAX_HEIGHT) else {
                break Ok(());
            };
            match self.parent_of(last) {
                Ok(Some(parent)) => {
                    let goes = parent.key == self.deleted.key
                        || self.impact.taken.contains_key(&parent.key)
                        || holds(self.deleted, &parent.key);
                    way.push(parent);
                    if goes {
                        going = way.len();
                    }
                }
                outcome => break outcome.map(drop),
            }
        };
        way.truncate(going);
        let is_container = self.deleted.key.is_namespace() || self.deleted.key.is_crd();
        if is_container {
            way.retain(|object| object.key != self.deleted.key);
        } else if way.last().is_some_and(|last| last.key != self.deleted.key) {
            way.push(Arc::new(self.deleted.clone()));
        }
        outcome
    }

    fn parent_of(&self, object: &Object) -> Known<Option<Arc<Object>>> {
        match self.impact.taken.get(&object.key) {
            Some(taken) if taken.edge == Edge::OwnerReference => return self.facts.object(&taken.with),
            Some(taken) if taken.edge == Edge::Instances => return Ok(None),
            _ => {}
        }
        if let Some(controller) = object.meta.owner_references.iter().find(|owner| owner.controller == Some(true)) {
            let owner = self.facts.object(&controller.key(object.key.namespace()))?;
            return Ok(owner.filter(|owner| owner.meta.uid == controller.uid));
        }
        if !crossplane::is_composite(object) {
            return Ok(None);
        }
        let composite = with_fields(self.facts, self.kinds, object)?;
        composite.as_deref().and_then(crossplane::claim_of).map_or(Ok(None), |claim| self.facts.object(&claim))
    }
}

fn identity(data: &Data, object: &Object) -> Vec<Identifier> {
    let read =
        |place: &Place| Some(Identifier { pointer: place.pointer(object), value: place.first_on(object)?.into() });
    data.identity.iter().filter_map(read).collect()
}
