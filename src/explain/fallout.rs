//! What else a delete would take: contents, instances, an owner's objects, dependents and volumes, and theirs in turn.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use crate::cluster::Types;
use crate::model::{
    Detail, EntryState, Facts, Gap, Instances, Known, Listing, Object, ObjectKey, Operation, Request, Resource,
};
use crate::trackers::{adapter, is_tracker};

#[derive(Default)]
pub struct Fallout {
    /// Each with the object that takes it along.
    pub taken: BTreeMap<ObjectKey, ObjectKey>,
    /// How many more instances there are, at most, than were listed.
    pub unread: usize,
    /// What could not be followed, and why.
    pub gaps: BTreeSet<String>,
}

/// A fact that is still pending leaves its part out: the engine fetches it, and asks again.
pub fn fallout(request: &Request, facts: &dyn Facts, types: &Types) -> Fallout {
    let Operation::Delete { orphans_dependents, .. } = request.operation else { return Fallout::default() };
    let mut walk =
        Walk { request, facts, types, found: Fallout::default(), queue: VecDeque::new(), going: HashSet::new() };
    if !orphans_dependents {
        walk.going.insert(request.object.meta.uid.clone());
    }
    walk.queue.push_back(Arc::new(request.object.clone()));
    let mut namespaces = BTreeSet::new();
    while !walk.queue.is_empty() {
        while let Some(object) = walk.queue.pop_front() {
            namespaces.insert(object.key.namespace().to_owned());
            walk.follow(&object);
        }
        namespaces.iter().filter(|name| !name.is_empty()).for_each(|name| walk.take_dependents(name));
    }
    walk.found
}

struct Walk<'a> {
    request: &'a Request,
    facts: &'a dyn Facts,
    types: &'a Types,
    found: Fallout,
    queue: VecDeque<Arc<Object>>,
    /// The uids of the objects whose dependents go too.
    going: HashSet<String>,
}

impl Walk<'_> {
    fn known<T>(&mut self, fact: Known<T>) -> Option<T> {
        if let Err(Gap::Unreadable(why)) = &fact {
            self.found.gaps.insert(why.clone());
        }
        fact.ok()
    }

    fn take(&mut self, object: &Object, with: &ObjectKey) {
        if object.key != self.request.object.key && !self.found.taken.contains_key(&object.key) {
            self.found.taken.insert(object.key.clone(), with.clone());
            self.going.insert(object.meta.uid.clone());
            self.queue.push_back(Arc::new(object.clone()));
        }
    }

    fn follow(&mut self, object: &Object) {
        match &object.detail {
            _ if object.key.is_namespace() => self.take_all(Listing::Namespace(object.key.name().into()), object),
            Detail::Defines(resource) => {
                self.take_all(Listing::Instances((**resource).clone(), Instances::All), object);
            }
            Detail::BoundTo { volume } => {
                let volume = self.known(self.facts.object(Resource::volumes(), "", volume)).flatten();
                if let Some(volume) = volume.filter(|volume| matches!(volume.detail, Detail::Reclaimed)) {
                    self.take(&volume, &object.key);
                }
            }
            Detail::None | Detail::Reclaimed => self.take_owned(object),
        }
    }

    fn take_all(&mut self, listing: Listing, container: &Object) {
        let Some(contents) = self.known(self.facts.contents(listing)) else { return };
        self.found.unread += contents.unread;
        contents.objects.iter().for_each(|inner| self.take(inner, &container.key));
    }

    /// What goes with an Application, a Kustomization, a HelmRelease or a tracker.
    fn take_owned(&mut self, object: &Object) {
        let Some(owner) = self.known(self.facts.owner_behind(&object.key, self.request)).flatten() else { return };
        let tracker = self.request.record.as_ref().filter(|record| record.key == object.key && is_tracker(&record.key));
        let entries: Vec<_> = tracker.map_or_else(|| owner.entries().collect(), |it| it.entries().iter().collect());
        for entry in entries.into_iter().filter(|entry| entry.state == EntryState::Live) {
            let Some((resource, key)) = self.types.place(&entry.key) else { continue };
            let inner = self.known(self.facts.object(resource.clone(), key.namespace(), key.name())).flatten();
            let goes = |inner: &Arc<Object>| match tracker {
                Some(tracker) => owner.records().all(|it| it.key == tracker.key || it.lists(&key).is_none()),
                None => adapter(owner.id.tool).takes_along(&owner, inner),
            };
            if let Some(inner) = inner.filter(goes) {
                self.take(&inner, &object.key);
            }
        }
    }

    /// The garbage collector deletes an object once all of its owners have gone.
    fn take_dependents(&mut self, namespace: &str) {
        let Some(contents) = self.known(self.facts.contents(Listing::Namespace(namespace.into()))) else { return };
        for object in &contents.objects {
            let references = &object.meta.owner_references;
            let all_go = references.iter().all(|it| !it.uid.is_empty() && self.going.contains(&it.uid));
            if let Some(owner) = references.first().filter(|_| all_go) {
                let entry = owner.key(namespace);
                self.take(object, &self.types.place(&entry).map_or(entry.clone(), |(_, key)| key));
            }
        }
    }
}
