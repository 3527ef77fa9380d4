//! The saving of one delete. A review only says where to look: all that is saved or switched is read from the API server.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::bundle::{self, Bundle};
use super::outside::{self, Survey};
use super::room::Reservation;
use super::volumes::{self, Volume};
use super::worth::{self, Fate, Priority};
use super::{Error, Receipt, Undo};
use crate::cluster::api::{self, Collection, View, list_objects};
use crate::decision::impact::{Edge, Goal, Impact, Routes};
use crate::engine::{Engine, RequestContext};
use crate::formats::text::prose;
use crate::model::{Detail, Facts, IndexView, Object, ObjectKey, Operation, Request, Resource, User, UsingKind};

/// How many calls one Namespace makes at once.
const CALLS: usize = 8;

/// What is about to be lost.
pub enum Failure {
    Volume(Error),
    Object(Error),
    /// Part of what a Namespace or a CRD holds, in words. Its ID says so already.
    Contents(String),
}

#[derive(Default)]
pub struct Saved {
    pub kept: Vec<Volume>,
    pub failure: Option<Failure>,
}

/// The deleted object, as the API server has it.
struct LiveObject {
    resource: Resource,
    object: Object,
    json: String,
}

pub struct Save<'a> {
    pub undo: &'a Undo,
    pub receipt: &'a Arc<Receipt>,
    /// It is saved whatever it is, since the claims that go with it need its receipt.
    pub takes_claims: bool,
    pub things: &'a Survey,
    pub engine: &'a Engine,
    pub ctx: RequestContext<'a>,
    pub deadline: Instant,
}

/// Fails with [`Error::Late`] unless the work is done by the deadline.
async fn by<T>(deadline: Instant, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout_at(deadline, work).await.map_err(|_| Error::Late)?
}

impl Save<'_> {
    /// Volumes come first, and are kept also where there is no room for objects.
    pub async fn run(&self, reviewed: &Object) -> Saved {
        let stored = match by(self.deadline, self.read(reviewed)).await {
            Ok(Some(stored)) => stored,
            Ok(None) => return Saved::default(),
            Err(error) => {
                let failure =
                    if self.receipt.volume.is_some() { Failure::Volume(error) } else { Failure::Object(error) };
                return Saved { kept: Vec::new(), failure: Some(failure) };
            }
        };
        let (kept, not_kept) = self.keep_volumes(&stored.object).await;
        let not_saved = match by(self.deadline, Box::pin(self.save(&stored, &kept))).await {
            Ok(shortfall) => shortfall.map(Failure::Contents),
            Err(error) => Some(Failure::Object(error)),
        };
        Saved { kept, failure: not_kept.map(Failure::Volume).or(not_saved) }
    }

    /// `None` unless the API server has the very object that the review is about, and that is worth saving.
    async fn read(&self, reviewed: &Object) -> Result<Option<LiveObject>, Error> {
        let find = async |resource: Resource, key: ObjectKey| {
            let all = Collection::new(resource, key.namespace(), View::Whole);
            let found = self.undo.api.find_cached(&all, key.name(), &reviewed.meta.resource_version).await?;
            let Some(json) = found else { return Ok(None) };
            Ok(Some(LiveObject {
                object: Object::parse(key.group(), key.kind(), &json)?,
                resource: all.resource,
                json,
            }))
        };
        let _turn = self.undo.saves.acquire().await;
        let found = match self.undo.catalog.with_type_of(&reviewed.key, Instant::now(), find).await {
            Err(api::Error::NotFound) => None,
            found => found?.flatten(),
        };
        Ok(found.filter(|LiveObject { object, json, .. }| {
            let is_worth_it = match worth::fate(object, json) {
                _ if self.takes_claims || self.things.is_worth_saving => true,
                Fate::Restored => true,
                // It is saved only to be named. Clearing away old Jobs, and an operator's old snapshots, is routine.
                Fate::WouldRunAgain if worth::runs(&object.key) => self.receipt.is_uninstall,
                Fate::WouldRunAgain => self.receipt.owner.is_some() || User::names_a_person(&self.receipt.user),
                Fate::LeftToController | Fate::Forgotten => false,
            };
            object.meta.uid == self.receipt.object.uid && is_worth_it
        }))
    }

    fn is_disposable(&self, object: &Object) -> bool {
        worth::is_disposable(self.ctx.policy.kinds(), self.engine.source().index(), object)
    }

    /// Gives the volumes that it has kept, and an error if some are not. Of several errors, a lasting one is given.
    async fn keep_volumes(&self, object: &Object) -> (Vec<Volume>, Option<Error>) {
        let claims = match by(self.deadline, self.claims_of(object)).await {
            Ok(claims) => claims,
            Err(error) => return (Vec::new(), Some(error)),
        };
        let keep = |claim| by(self.deadline, volumes::keep(&self.undo.api, claim, self.receipt));
        let mut keeps = stream::iter(claims.iter().map(keep).collect::<Vec<_>>()).buffer_unordered(CALLS);
        let mut kept = Vec::new();
        let mut failure: Option<Error> = None;
        while let Some(outcome) = keeps.next().await {
            match outcome {
                Ok(volume) => kept.extend(volume),
                Err(error) if failure.as_ref().is_none_or(Error::is_transient) => failure = Some(error),
                Err(_) => {}
            }
        }
        (kept, failure)
    }

    /// The claims whose volumes are kept at this delete. A Namespace's claims are reviewed again later, one by one. They are
    /// kept now all the same, since a refusal at that point would leave the Namespace half deleted.
    async fn claims_of(&self, object: &Object) -> Result<Vec<Object>, Error> {
        if object.key.is_pvc() {
            return Ok(vec![object.clone()]);
        }
        if !object.key.is_namespace() {
            return Ok(Vec::new());
        }
        let held = self.walk(object, Goal::Claims, self.deadline.saturating_duration_since(Instant::now())).await?;
        let claims =
            held.into_iter().filter(|claim| worth::likely_fate(claim) == Fate::Restored && !self.is_disposable(claim));
        Ok(claims.map(Arc::unwrap_or_clone).collect())
    }

    /// What the Namespace holds of the walk's goal. What follows it from elsewhere is saved at its own delete.
    async fn walk(&self, namespace: &Object, goal: Goal, deadline: Duration) -> Result<Vec<Arc<Object>>, Error> {
        let mut delete = Request::delete(namespace.clone(), None, User::default());
        // So that the walk does not follow owner references out of the Namespace.
        delete.operation = Operation::Delete { orphans_dependents: true, has_uid_precondition: true };
        let ctx = RequestContext { deadline, ..self.ctx };
        let impact = self.engine.gather(ctx, |facts: &dyn Facts| Impact::of(&delete, facts, ctx.policy, goal)).await;
        impact.require_complete()?;
        Ok(impact.by(Edge::Contents).map(|taken| taken.object.clone()).collect())
    }

    /// Gives what it had to leave out.
    async fn save(
        &self,
        LiveObject { resource, object, json }: &LiveObject,
        kept: &[Volume],
    ) -> Result<Option<String>, Error> {
        let is_container = self.receipt.is_container();
        let _turn = if is_container { &self.undo.large_saves } else { &self.undo.saves }.acquire().await;
        let room = self.undo.part_cache.lock().room_for(self.receipt, &self.ctx.policy.undo);
        // The rest is for the Secrets' metadata, and for the names of what is left out.
        let mut bundle = Bundle::new(bundle::MAX_BYTES.min(room / 8 * 7));
        bundle.add_noted(resource, object, json, Priority::Essential, self.things.note(object, json).as_ref());
        // A volume that has been deleted too goes as soon as its claim does. Its disk stays, and only this copy says where.
        for Volume { whole, .. } in kept.iter().filter(|volume| volume.whole.object.is_terminating()) {
            let mut value = whole.value.clone();
            value["metadata"]["deletionTimestamp"].take();
            let json = value.to_string();
            bundle.add(&whole.resource, &Object::parse("", &whole.resource.kind, &json)?, &json, Priority::Essential);
        }
        self.note_workloads_of(&mut bundle, resource, object);
        if let Some((resource, json)) = self.hand_made_endpoints(object, json).await? {
            bundle.add(&resource, &Object::parse("", &resource.kind, &json)?, &json, Priority::Essential);
        }
        self.add_things(&mut bundle, object).await;
        if is_container {
            bundle = self.with_contents(object, bundle).await;
        }
        let packed = bundle.pack(self.receipt);
        let reservation = Reservation::new(&self.undo.part_cache, &packed.parts, |cache, weight| {
            if weight <= cache.room_for(self.receipt, &self.ctx.policy.undo) { Ok(()) } else { Err(Error::NoRoom) }
        })?;
        let Undo { api, namespace, .. } = self.undo;
        let writes: Vec<_> = packed.parts.iter().map(|(part, data)| part.store(api, namespace, data)).collect();
        stream::iter(writes).buffered(2).try_collect::<()>().await?;
        reservation.confirm();
        Ok(packed.shortfall)
    }

    /// No webhook hears of a composed resource that goes with its composite, so this is the last chance to save it. What a
    /// Namespace or a CRD holds is saved with the rest of that.
    async fn add_things(&self, bundle: &mut Bundle, deleted: &Object) {
        if let Some(error) = &self.things.gap {
            bundle.note_gap(format!(
                "not all that {} stood for outside the cluster is known, because {error}",
                deleted.key
            ));
        }
        let mut by_collection = BTreeMap::<ObjectKey, BTreeSet<&str>>::new();
        for key in self.things.keys_beyond(deleted) {
            let collection = ObjectKey::new(key.group(), key.kind(), key.namespace(), "");
            by_collection.entry(collection).or_default().insert(key.name());
        }
        // The rest of the time is for the contents, and for writing what there is.
        let asked = Instant::now();
        let deadline = asked + self.deadline.saturating_duration_since(asked) / 2;
        let reads = by_collection.iter().map(|(of, names)| async move {
            let find = async |resource, key: ObjectKey| {
                let all = Collection::new(resource, key.namespace(), View::Whole);
                Ok((self.undo.api.find_all(&all, names).await?, all.resource))
            };
            (of, by(deadline, async { Ok(self.undo.catalog.with_type_of(of, asked, find).await?) }).await)
        });
        let mut reads = stream::iter(reads.collect::<Vec<_>>()).buffer_unordered(CALLS);
        while let Some((of, read)) = reads.next().await {
            let (found, resource) = match read {
                Ok(Some(listed)) => listed,
                Ok(None) => continue,
                Err(error) => {
                    let kind = prose(of.kind());
                    bundle.note_gap(format!("a {kind} that went with {} was not saved, because {error}", deleted.key));
                    continue;
                }
            };
            for json in found {
                if let Ok(object) = Object::parse(of.group(), of.kind(), &json)
                    && let Some(note) = self.things.note(&object, &json)
                {
                    bundle.add_noted(&resource, &object, &json, Priority::Secret, Some(&note));
                }
            }
        }
    }

    /// Kubernetes deletes the Endpoints of a Service's name with it, also those that someone wrote for one with no selector.
    async fn hand_made_endpoints(&self, service: &Object, json: &str) -> Result<Option<(Resource, String)>, Error> {
        let has_no_selector =
            || crate::formats::json::parse(json).is_ok_and(|it: Value| it["spec"]["selector"].is_null());
        if !service.key.is("", "Service") || !has_no_selector() {
            return Ok(None);
        }
        let all =
            Collection::new(Resource::new("", "v1", "Endpoints", "endpoints"), service.key.namespace(), View::Whole);
        let found = self.undo.api.find_all(&all, &[service.key.name()].into()).await?.pop();
        let is_hand_made = |json: &String| {
            Object::parse("", "Endpoints", json).is_ok_and(|it| worth::likely_fate(&it) == Fate::Restored)
        };
        Ok(found.filter(is_hand_made).map(|json| (all.resource, json)))
    }

    async fn with_contents(&self, container: &Object, bundle: Bundle) -> Bundle {
        // The rest of the time is for writing what there is.
        let time = self.deadline.saturating_duration_since(Instant::now()).mul_f32(0.7);
        let deadline = Instant::now() + time;
        let bundle = Mutex::new(bundle);
        let collections = match &container.detail {
            Detail::Defines(resource) if !resource.is_served() => Err(Error::Unreadable(Resource::UNSERVED.into())),
            Detail::Defines(resource) => Ok(vec![Collection::new(Resource::clone(resource), "", View::Whole)]),
            _ => by(deadline, self.collections_in(container, time, &bundle)).await,
        };
        let note_gap = |what: &str, error: Error| {
            bundle.lock().note_gap(format!("not all {what} of {} were saved, because {error}", container.key));
        };
        let collections = collections.unwrap_or_else(|error| {
            note_gap("contents", error);
            Vec::new()
        });
        let lists = collections.iter().map(|collection| async {
            let add = |object: Object, json: &str| self.add(&bundle, &collection.resource, &object, json);
            let list = async { Ok(list_objects(&self.undo.api, collection, add).await?) };
            if let Err(error) = by(deadline, list).await {
                note_gap(&prose(&collection.resource.plural), error);
            }
        });
        stream::iter(lists.collect::<Vec<_>>()).buffer_unordered(CALLS).collect::<()>().await;
        bundle.into_inner()
    }

    fn add(&self, bundle: &Mutex<Bundle>, resource: &Resource, object: &Object, json: &str) {
        let note = self.things.note(object, json);
        let fate = outside::fate(object, json, note.as_ref());
        if fate != Fate::Forgotten && !self.is_disposable(object) {
            let is_listed = !self.engine.source().index().listers(&object.key).is_empty();
            let mut bundle = bundle.lock();
            let priority = if note.is_some() { Priority::Secret } else { worth::priority(object, fate, is_listed) };
            bundle.add_noted(resource, object, json, priority, note.as_ref());
            // A Namespace has the workloads themselves.
            if self.receipt.defines.is_some() {
                self.note_workloads_of(&mut bundle, resource, object);
            }
        }
    }

    /// An operator's workloads go with its resource, and no webhook hears of that. Their names let a restore look whether the
    /// operator has made them again.
    fn note_workloads_of(&self, bundle: &mut Bundle, resource: &Resource, owner: &Object) {
        let routes = Routes::new(self.engine.source().index(), self.ctx.policy, Goal::Workloads);
        for key in routes.dependents_of(&owner.key) {
            let Some(kind) = UsingKind::of(&key).filter(|kind| kind.is_workload) else { continue };
            let reference = json!({
                "apiVersion": format!("{}/{}", resource.group, resource.version), "kind": resource.kind,
                "name": owner.key.name(), "uid": owner.meta.uid, "controller": true,
            });
            let stub =
                json!({"metadata": {"name": key.name(), "namespace": key.namespace(), "ownerReferences": [reference]}})
                    .to_string();
            if let Ok(workload) = Object::parse(kind.group, kind.kind, &stub) {
                bundle.add(&kind.resource(), &workload, &stub, Priority::Dispensable);
            }
        }
    }

    /// The engine's lists of metadata, which Namespaces that go together share, tell which types are worth reading whole.
    async fn collections_in(
        &self,
        namespace: &Object,
        deadline: Duration,
        bundle: &Mutex<Bundle>,
    ) -> Result<Vec<Collection>, Error> {
        let asked = Instant::now();
        let contents = self.walk(namespace, Goal::Contents, deadline).await?;
        let worthy = contents
            .iter()
            .filter(|object| worth::likely_fate(object) != Fate::Forgotten && !self.is_disposable(object));
        let mut kinds: BTreeSet<_> = worthy.map(|it| (it.key.group(), it.key.kind())).collect();
        kinds.extend(self.things.keys().map(|key| (key.group(), key.kind())));
        // The engine does not list these, and passes over an aggregated API that is slow or down.
        kinds.extend([("", "Pod"), ("coordination.k8s.io", "Lease")]);
        let discovered = self.undo.catalog.discovered(Some(asked)).await?;
        for group in discovered.unavailable.iter().filter(|group| !group.ends_with("metrics.k8s.io")) {
            bundle.lock().note_gap(format!("nothing of the API {} was saved, because it is down", prose(group)));
        }
        let types = discovered.types.0.iter().filter(|it| it.is_namespaced).map(|it| &it.resource);
        let mut types: Vec<&Resource> = types
            .filter(|it| kinds.contains(&(&*it.group, &*it.kind)) || discovered.aggregated.contains(&it.group))
            .collect();
        // Claims and Secrets are read first, in case the time runs out.
        types.sort_by_key(|it| !matches!(&*it.plural, "persistentvolumeclaims" | "secrets"));
        Ok(types
            .into_iter()
            .map(|resource| Collection::new(resource.clone(), namespace.key.name(), View::Whole))
            .collect())
    }
}
