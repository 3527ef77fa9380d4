//! What a delete takes with it. There is one walk: the rules filter its result, and `explain` prints it.

mod routes;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;

use self::routes::Routes;
use crate::kinds;
use crate::model::{
    ContentsOf, Detail, EntryState, Facts, Gap, Instances, Known, Object, ObjectKey, Operation, Request, Resource,
};
use crate::policy::Policy;
use crate::tools::{adapter, is_tracker};

/// What a walk looks for. It reads nothing that cannot lead there, so an ordinary delete reads nothing at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// What the Namespace holds.
    Contents,
    /// The instances of the CRD, or of the CRDs that the garbage collector would delete next.
    Instances,
    /// The volumes that would be wiped.
    Volumes,
    /// The Deployments, StatefulSets and DaemonSets.
    Workloads,
    /// Those of them that run.
    Running,
    /// What is protected at this time.
    Protected(Timestamp),
    Everything,
}

/// Why one object goes with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// From a Namespace to what it holds.
    Contents,
    /// From a CRD to its instances.
    Instances,
    /// From an owner or a tracker to what its tool deletes with it.
    Deploys,
    /// From an object to a dependent that has no other living owner.
    OwnerReference,
    /// From an operator's resource to the claims that the operator finds by their labels, and deletes.
    Finalizer,
    /// From a bound PVC to a volume that is not retained.
    Volume,
}

pub struct Taken {
    pub object: Arc<Object>,
    /// The object that takes it along.
    pub with: ObjectKey,
    pub edge: Edge,
}

#[derive(Default)]
pub struct Impact {
    pub taken: BTreeMap<ObjectKey, Taken>,
    /// How many more instances there are, at most, than were listed.
    pub unread: usize,
    /// What could not be followed.
    pub gaps: Vec<Gap>,
}

impl Impact {
    /// A fact that is still pending leaves its part out: the engine fetches it, and asks again.
    pub fn of(request: &Request, facts: &dyn Facts, policy: &Policy, goal: Goal) -> Self {
        let Operation::Delete { orphans_dependents, .. } = request.operation else { return Self::default() };
        let (impact, queue, namespaces, going, candidates, searched) = Default::default();
        let routes = Routes::new(facts.index(), policy, goal);
        let mut walk =
            Walk { request, facts, policy, goal, routes, impact, queue, namespaces, going, candidates, searched };
        walk.follow(&request.object);
        if !orphans_dependents {
            walk.find_dependents(&request.object);
        }
        loop {
            while let Some(object) = walk.queue.pop_front() {
                walk.follow(&object);
                walk.find_dependents(&object);
            }
            walk.take_dependents();
            if walk.queue.is_empty() {
                let Some(namespace) = walk.namespaces.pop() else { return walk.impact };
                walk.take_running_in(&namespace);
            }
        }
    }

    /// In the order of their keys.
    pub fn by(&self, edge: Edge) -> impl Iterator<Item = &Taken> {
        self.taken.values().filter(move |taken| taken.edge == edge)
    }

    /// The object with this key, then the one that takes it along, and so on, short of the request's own.
    pub fn way_to<'a>(&'a self, key: &ObjectKey) -> impl Iterator<Item = &'a Taken> {
        std::iter::successors(self.taken.get(key), |taken| self.taken.get(&taken.with))
    }

    pub fn is_pending(&self) -> bool {
        self.gaps.contains(&Gap::Pending)
    }

    /// For concluding that nothing more would go.
    pub fn require_complete(&self) -> Known<()> {
        self.gaps.first().cloned().map_or(Ok(()), Err)
    }
}

struct Walk<'a> {
    request: &'a Request,
    facts: &'a dyn Facts,
    policy: &'a Policy,
    goal: Goal,
    routes: Routes<'a>,
    impact: Impact,
    queue: VecDeque<Arc<Object>>,
    /// Those whose workloads are looked for last, so that one which has an owner is taken by that.
    namespaces: Vec<ObjectKey>,
    /// The objects whose dependents go too, by uid.
    going: HashMap<String, ObjectKey>,
    /// Objects with owner references, which may be to those.
    candidates: Vec<Arc<Object>>,
    /// The namespaces whose whole contents are among the candidates.
    searched: HashSet<String>,
}

impl Walk<'_> {
    fn known<T>(&mut self, fact: Known<T>) -> Option<T> {
        fact.map_err(|gap| self.impact.gaps.push(gap)).ok()
    }

    fn fetch(&mut self, key: &ObjectKey) -> Option<Arc<Object>> {
        self.known(self.facts.object(key)).flatten().filter(|object| !object.is_terminating())
    }

    fn take(&mut self, object: Arc<Object>, with: &ObjectKey, edge: Edge) {
        if object.key == self.request.object.key || self.impact.taken.contains_key(&object.key) {
            return;
        }
        let is_goal = matches!((self.goal, edge), (Goal::Contents, _) | (Goal::Instances, Edge::Instances));
        if !is_goal {
            self.queue.push_back(object.clone());
        }
        self.impact.taken.insert(object.key.clone(), Taken { object, with: with.clone(), edge });
    }

    fn take_each(&mut self, keys: Vec<ObjectKey>, with: &ObjectKey, edge: Edge) {
        for key in keys {
            if let Some(object) = self.fetch(&key) {
                self.take(object, with, edge);
            }
        }
    }

    /// Gives how many more there are than were listed.
    fn take_listed(&mut self, of: ContentsOf, with: &ObjectKey, edge: Edge) -> usize {
        let Some(contents) = self.known(self.facts.contents(of)) else { return 0 };
        contents.objects.iter().for_each(|object| self.take(object.clone(), with, edge));
        contents.unread
    }

    /// Every edge but owner references.
    fn follow(&mut self, object: &Object) {
        let key = &object.key;
        if matches!(self.goal, Goal::Volumes | Goal::Protected(_) | Goal::Everything) && kinds::may_wipe_claims(key) {
            self.take_wiped_claims(object);
        }
        match (&object.detail, self.goal) {
            (_, Goal::Contents | Goal::Everything) if key.is_namespace() => {
                self.take_listed(ContentsOf::Namespace(key.name().into()), key, Edge::Contents);
            }
            (_, Goal::Volumes) if key.is_namespace() => {
                self.take_listed(ContentsOf::Pvcs(key.name().into()), key, Edge::Contents);
                self.take_each(self.routes.owners_in(key.name()), key, Edge::Contents);
            }
            (_, Goal::Protected(_)) if key.is_namespace() => {
                self.take_each(self.routes.owners_in(key.name()), key, Edge::Contents);
            }
            (_, Goal::Workloads | Goal::Running) if key.is_namespace() => self.namespaces.push(key.clone()),
            (Detail::Defines(resource), Goal::Instances | Goal::Everything) => self.take_instances(key, resource),
            (Detail::Defines(resource), Goal::Volumes | Goal::Protected(_)) => {
                self.take_each(self.routes.instances_of(resource), key, Edge::Instances);
            }
            (Detail::BoundTo { volume, .. }, Goal::Volumes | Goal::Everything) => {
                let volume = self.known(self.facts.object(&ObjectKey::of_volume(volume))).flatten();
                if let Some(volume) = volume.filter(|volume| matches!(volume.detail, Detail::Reclaimed { .. })) {
                    self.take(volume, key, Edge::Volume);
                }
            }
            // Collecting a tracker is how KubeVela prunes, and a prune is judged an object at a time.
            (_, Goal::Volumes | Goal::Workloads | Goal::Running | Goal::Protected(_)) if is_tracker(key) => {}
            (_, Goal::Contents | Goal::Instances) => {}
            _ => self.take_deployed(key),
        }
    }

    fn take_wiped_claims(&mut self, resource: &Object) {
        let claims = self.known(self.facts.contents(ContentsOf::Pvcs(resource.key.namespace().into())));
        for claim in claims.iter().flat_map(|all| &all.objects).filter(|claim| kinds::wipes(resource, claim)) {
            self.take(claim.clone(), &resource.key, Edge::Finalizer);
        }
    }

    /// The request's own Namespace is listed for other rules anyway. For one further down, the index says where to look.
    fn take_running_in(&mut self, namespace: &ObjectKey) {
        let name = namespace.name();
        if *namespace != self.request.object.key {
            self.take_each(self.facts.index().running_in(name), namespace, Edge::Contents);
        } else if let Some(contents) = self.known(self.facts.contents(ContentsOf::Namespace(name.into()))) {
            for object in contents.objects.iter().filter(|object| object.is_running()) {
                self.take(object.clone(), namespace, Edge::Contents);
            }
        }
        self.take_each(self.routes.owners_in(name), namespace, Edge::Contents);
    }

    /// A list is cut short after some thousands. So where those with an owner reference can only count by their
    /// protect label they are left out of it, and those with that label are asked for by themselves.
    fn take_instances(&mut self, crd: &ObjectKey, resource: &Resource) {
        let is_guarded = self.policy.guardrails().any(|it| it.may_cover_kind(&resource.group, &resource.kind));
        let all_count = self.goal == Goal::Everything || is_guarded || *crd != self.request.object.key;
        let which = if all_count { Instances::All } else { Instances::WithoutOwnerReference };
        let unread = self.take_listed(ContentsOf::Instances(resource.clone(), which), crd, Edge::Instances);
        self.impact.unread += unread;
        if unread > 0 || !all_count {
            self.take_listed(
                ContentsOf::Instances(resource.clone(), Instances::WithProtectLabel),
                crd,
                Edge::Instances,
            );
        }
    }

    /// What goes with an Application, a Kustomization, a HelmRelease or a tracker.
    fn take_deployed(&mut self, key: &ObjectKey) {
        let Some(owner) = self.known(self.facts.owner_behind(key, self.request)).flatten() else { return };
        if !self.policy.reads(owner.id.tool) {
            return;
        }
        let tracker = self.request.record.as_ref().filter(|record| record.key == *key && is_tracker(key));
        let entries: Vec<_> = tracker.map_or_else(|| owner.entries().collect(), |it| it.entries().iter().collect());
        for entry in entries {
            if entry.state != EntryState::Live || !self.routes.may_lead_to_goal(&entry.key) {
                continue;
            }
            let goes = |object: &Arc<Object>| match tracker {
                Some(tracker) => owner.records().all(|it| it.key == tracker.key || it.lists(&object.key).is_none()),
                None => adapter(owner.id.tool).judge.takes_along(&owner, object),
            };
            if let Some(object) = self.fetch(&entry.key).filter(goes) {
                self.take(object, key, Edge::Deploys);
            }
        }
    }

    /// The API server cannot list an object's dependents. The index knows those that matter to a rule, and any other
    /// takes a search of the namespace.
    fn find_dependents(&mut self, object: &Object) {
        self.going.insert(object.meta.uid.clone(), object.key.clone());
        for key in self.routes.dependents_of(&object.key) {
            let dependent = self.fetch(&key);
            self.candidates.extend(dependent);
        }
        let namespace = object.key.namespace();
        if self.goal == Goal::Everything
            && !namespace.is_empty()
            && self.searched.insert(namespace.into())
            && let Some(contents) = self.known(self.facts.contents(ContentsOf::Namespace(namespace.into())))
        {
            self.candidates.extend(contents.objects.iter().filter(|it| !it.meta.owner_references.is_empty()).cloned());
        }
    }

    /// The garbage collector deletes an object once all of its owners have gone.
    fn take_dependents(&mut self) {
        for object in std::mem::take(&mut self.candidates) {
            let references = &object.meta.owner_references;
            let going = |uid: &String| self.going.get(uid).filter(|_| !uid.is_empty());
            let with = references.iter().find_map(|reference| going(&reference.uid)).cloned();
            let others = references.iter().filter(|reference| with.is_some() && going(&reference.uid).is_none());
            let others: Vec<_> = others.map(|reference| self.facts.referent(&object, reference)).collect();
            let lives_on = others.into_iter().any(|other| self.known(other).is_none_or(|other| other.is_some()));
            match with.filter(|_| !lives_on) {
                Some(with) => self.take(object, &with, Edge::OwnerReference),
                None => self.candidates.push(object),
            }
        }
    }
}
