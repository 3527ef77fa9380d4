//! The walk itself, from the request's object along each [`Edge`].

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::{Edge, Goal, Impact, Routes, Taken, garbage};
use crate::decision::outside::with_fields;
use crate::model::kinds::crossplane;
use crate::model::{
    ContentsOf, Detail, EntryState, Facts, Gap, Holders, Instances, Known, Object, ObjectKey, OwnerReference, Request,
    Resource,
};
use crate::policy::Policy;
use crate::tools::{adapter, is_tracker};

/// How many holders one Namespace, CRD or claim has read for it, each with a call of its own.
const MAX_HOLDERS: usize = 1_000;

pub(super) struct Walk<'a> {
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

impl<'a> Walk<'a> {
    pub fn new(request: &'a Request, facts: &'a dyn Facts, policy: &'a Policy, goal: Goal) -> Self {
        Self {
            request,
            facts,
            policy,
            goal,
            routes: Routes::new(facts.index(), policy, goal),
            impact: Impact::default(),
            queue: VecDeque::new(),
            namespaces: Vec::new(),
            going: HashMap::new(),
            candidates: Vec::new(),
            searched: HashSet::new(),
        }
    }

    pub fn run(mut self) -> Impact {
        let request = self.request;
        self.follow(&request.object);
        if !request.orphans_dependents() {
            self.find_dependents(&request.object);
        }
        loop {
            while let Some(object) = self.queue.pop_front() {
                self.follow(&object);
                self.find_dependents(&object);
            }
            self.take_dependents();
            if self.queue.is_empty() {
                let Some(namespace) = self.namespaces.pop() else { return self.impact };
                self.take_running_in(&namespace);
            }
        }
    }

    /// The fact, or else a note of its gap.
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
        if matches!(self.goal, Goal::Claims | Goal::Volumes | Goal::Protected(_) | Goal::Everything)
            && self.policy.kinds().may_wipe_claims(key)
        {
            self.take_wiped_claims(object);
        }
        if matches!(self.goal, Goal::Data | Goal::Things | Goal::Everything) && crossplane::is_claim(object) {
            self.take_claimed(object);
        }
        match (&object.detail, self.goal) {
            (_, Goal::Data | Goal::Things) if key.is_namespace() => self.take_holders_in(key),
            (Detail::Defines(resource), Goal::Data | Goal::Things) => {
                let prefix = ObjectKey::kind_prefix(&resource.group, &resource.kind);
                self.take_holders(Holders::StartingWith(&prefix), key, Edge::Instances);
                self.take_parents_of_holders(key, resource);
            }
            (_, Goal::Contents | Goal::Everything) if key.is_namespace() => {
                self.take_listed(ContentsOf::Namespace(key.name().into()), key, Edge::Contents);
            }
            (_, Goal::Claims) if key.is_namespace() => {
                self.take_listed(ContentsOf::Pvcs(key.name().into()), key, Edge::Contents);
            }
            (_, Goal::Volumes) if key.is_namespace() => {
                self.take_listed(ContentsOf::Pvcs(key.name().into()), key, Edge::Contents);
                self.take_each(self.routes.owners_in(key.name()), key, Edge::Contents);
            }
            (_, Goal::Protected(_)) if key.is_namespace() => {
                self.take_each(self.routes.owners_in(key.name()), key, Edge::Contents);
            }
            (_, Goal::Spokes | Goal::Owners) if key.is_namespace() => {
                self.take_each(self.routes.owners_of_any_cluster_in(key.name()), key, Edge::Contents);
            }
            (_, Goal::Workloads | Goal::Running) if key.is_namespace() => self.namespaces.push(key.clone()),
            (Detail::Defines(resource), Goal::Instances | Goal::Everything) => self.take_instances(key, resource),
            (Detail::Defines(resource), Goal::Claims | Goal::Volumes | Goal::Protected(_)) => {
                self.take_each(self.routes.instances_of(resource), key, Edge::Instances);
            }
            (Detail::BoundTo { volume, .. }, Goal::Volumes | Goal::Everything) => {
                match self.known(self.facts.object(&ObjectKey::of_volume(volume))).flatten() {
                    Some(volume) if matches!(volume.detail, Detail::Reclaimed { .. }) => {
                        self.take(volume, key, Edge::Volume);
                    }
                    Some(volume) => tracing::debug!("{key} is no data loss: {} is retained", volume.key),
                    None => {}
                }
            }
            // Collecting a tracker is how KubeVela prunes, and a prune is judged an object at a time.
            (_, goal) if goal != Goal::Everything && is_tracker(key) => {}
            (_, Goal::Contents | Goal::Instances) => {}
            _ => self.take_deployed(key),
        }
    }

    fn take_wiped_claims(&mut self, resource: &Object) {
        let kinds = self.policy.kinds();
        let claims = self.known(self.facts.contents(ContentsOf::Pvcs(resource.key.namespace().into())));
        for claim in claims.iter().flat_map(|all| &all.objects).filter(|claim| kinds.wipes(resource, claim)) {
            self.take(claim.clone(), &resource.key, Edge::Finalizer);
        }
    }

    fn take_holders(&mut self, which: Holders, with: &ObjectKey, edge: Edge) {
        let mut keys = self.goal.holders(self.facts.index(), which);
        self.cut_short(&mut keys);
        self.take_each(keys, with, edge);
    }

    fn cut_short(&mut self, keys: &mut Vec<ObjectKey>) {
        if keys.len() > MAX_HOLDERS {
            self.impact.unread += keys.len() - MAX_HOLDERS;
            self.impact.gaps.push(Gap::Unreadable("it takes too many objects that hold data to read them all".into()));
            keys.truncate(MAX_HOLDERS);
        }
    }

    /// The request's own Namespace is listed for other rules anyway, and that list has what the index lacks: the holders among
    /// Secrets, and those of a kind whose watch is stale.
    fn take_holders_in(&mut self, namespace: &ObjectKey) {
        let name = namespace.name();
        let index = self.facts.index();
        if *namespace == self.request.object.key
            && let Some(contents) = self.known(self.facts.contents(ContentsOf::Namespace(name.into())))
        {
            let indexed: HashSet<ObjectKey> = index.holders(Holders::In(name)).into_iter().collect();
            for object in contents.objects.iter().filter(|object| !indexed.contains(&object.key)) {
                if crossplane::is_claim(object) || self.policy.kinds().data_of(object).is_some() {
                    self.take(object.clone(), namespace, Edge::Contents);
                }
            }
        }
        self.take_holders(Holders::In(name), namespace, Edge::Contents);
        self.take_each(self.routes.owners_in(name), namespace, Edge::Contents);
    }

    /// Where gcguard may not read an instance, as a composite without `readSecrets`, the index still knows its dependents.
    fn take_parents_of_holders(&mut self, crd: &ObjectKey, resource: &Resource) {
        let mut instances = self.routes.instances_of(resource);
        self.cut_short(&mut instances);
        for key in instances {
            if matches!(self.facts.object(&key), Err(Gap::Unreadable(_))) {
                self.take_each(self.routes.dependents_of(&key), crd, Edge::OwnerReference);
            }
            self.take_each(vec![key], crd, Edge::Instances);
        }
    }

    /// The holders' labels lead to them also where gcguard may not read the composites in between.
    fn take_claimed(&mut self, claim: &Object) {
        let read = match with_fields(self.facts, self.policy.kinds(), claim) {
            Err(Gap::Unreadable(_)) => None,
            read => {
                let Some(read) = self.known(read) else { return };
                read
            }
        };
        let composite = read.as_deref().and_then(crossplane::composite_of);
        if let Some(composite) = composite.as_ref().filter(|key| self.routes.may_lead_to_goal(key)) {
            self.take_each(vec![composite.clone()], &claim.key, Edge::Claim);
        }
        let which = Holders::ClaimedBy { claim: &claim.key, composite: composite.as_ref().map(ObjectKey::name) };
        self.take_holders(which, &claim.key, Edge::Claim);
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

    /// A list is cut short after some thousands. Unless a guardrail may cover them, instances with an owner reference
    /// matter only if they have the protect label. So they are left out, and a second list asks for that label.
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
        self.impact.owners.insert(key.clone(), owner.id.clone());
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

    /// Takes each candidate that has an owner among what goes, and none that stays.
    fn take_dependents(&mut self) {
        for object in std::mem::take(&mut self.candidates) {
            let going = |reference: &OwnerReference| {
                if reference.uid.is_empty() { None } else { self.going.get(&reference.uid) }
            };
            let Some(with) = object.meta.owner_references.iter().find_map(going).cloned() else {
                self.candidates.push(object);
                continue;
            };
            let is_collected =
                garbage::is_collected(self.facts, &object, |reference| going(reference).is_some(), |_| Ok(false));
            if self.known(is_collected) == Some(true) {
                self.take(object, &with, Edge::OwnerReference);
            } else {
                self.candidates.push(object);
            }
        }
    }
}
