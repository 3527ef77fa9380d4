//! The saving of one delete. A review only says where to look: all that is saved or switched is read from the API server.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::parts::Bundle;
use super::worth::{is_worth_saving, may_be_worth_saving};
use super::{Receipt, Undo, volumes};
use crate::api::{Collection, Error, LATE, View, list_objects};
use crate::engine::{Engine, Terms};
use crate::model::{ContentsOf, Detail, Facts, Gap, Object, ObjectKey, Resource};
use crate::text::prose;

/// How many calls one Namespace makes at once.
const CALLS: usize = 8;

/// What is about to be lost, and why.
pub enum Failure {
    Volume(String),
    Objects(String),
}

pub struct Save<'a> {
    pub undo: &'a Undo,
    pub receipt: &'a Receipt,
    pub engine: &'a Engine,
    pub terms: Terms<'a>,
    pub deadline: Instant,
}

async fn by<T, E: ToString>(deadline: Instant, work: impl Future<Output = Result<T, E>>) -> Result<T, String> {
    timeout_at(deadline, work).await.map_err(|_| LATE.to_owned())?.map_err(|error| error.to_string())
}

impl Save<'_> {
    /// Volumes come first, and are kept also where there is no room for objects.
    pub async fn run(&self, reviewed: &Object) -> Result<(), Failure> {
        let key = &reviewed.key;
        let unsaved = |cause| format!("{key} was not saved, because {cause}");
        let unread = if key.is_pvc() { Failure::Volume } else { Failure::Objects };
        let found = by(self.deadline, self.read(reviewed)).await.map_err(|cause| unread(unsaved(cause)))?;
        let Some((resource, object, json)) = found else { return Ok(()) };
        let kept = by(self.deadline, self.keep_volumes(&object)).await;
        let saved = by(self.deadline, Box::pin(self.save(&resource, &object, &json))).await;
        kept.map_err(|cause| Failure::Volume(format!("the data of {key} was not kept, because {cause}")))?;
        match saved.map_err(|cause| Failure::Objects(unsaved(cause)))? {
            Some(missing) => Err(Failure::Objects(missing)),
            None => Ok(()),
        }
    }

    /// `None` unless the API server has the very object that the review is about.
    async fn read(&self, reviewed: &Object) -> Result<Option<(Resource, Object, String)>, Error> {
        let get = async |resource: Resource, key: ObjectKey| {
            let collection = Collection::new(resource, key.namespace(), View::Whole);
            let json = self.undo.api.get_cached(&collection, key.name(), &reviewed.meta.resource_version).await?;
            Ok((collection.resource, Object::parse(key.group(), key.kind(), &json)?, json))
        };
        let _turn = self.undo.saves.acquire().await;
        match self.undo.catalog.with_type_of(&reviewed.key, Instant::now(), get).await {
            Err(Error::NotFound) => Ok(None),
            found => Ok(found?
                .filter(|(_, live, json)| live.meta.uid == self.receipt.object.uid && is_worth_saving(live, json))),
        }
    }

    async fn keep_volumes(&self, object: &Object) -> Result<(), String> {
        let (api, mut claims) = (&self.undo.api, Vec::new());
        if !object.key.is_namespace() {
            return volumes::keep(api, object, self.receipt).await;
        }
        // Each claim is reviewed again when the namespace controller gets to it, but gcguard may be away by then.
        let all = Collection::new(Resource::pvcs(), object.key.name(), View::Whole);
        let note = |claim: Object, json: &str| claims.extend(is_worth_saving(&claim, json).then_some(claim));
        list_objects(api, &all, note).await.map_err(|error| error.to_string())?;
        let keeps: Vec<_> = claims.iter().map(|claim| volumes::keep(api, claim, self.receipt)).collect();
        stream::iter(keeps).buffer_unordered(CALLS).collect::<Vec<_>>().await.into_iter().collect()
    }

    /// Gives what it had to leave out.
    async fn save(&self, resource: &Resource, object: &Object, json: &str) -> Result<Option<String>, String> {
        let (undo, home) = (self.undo, self.receipt.object.home());
        if !undo.usage.lock().has_room_for(home, &self.terms.policy.undo) {
            return Err("undo has no room left".into());
        }
        let is_large = object.key.is_namespace() || object.key.is_crd();
        let _turn = if is_large { &undo.large_saves } else { &undo.saves }.acquire().await;
        let bundle = Mutex::new(Bundle::default());
        bundle.lock().add(resource, json);
        // The rest of the time is for writing what there is.
        let time = self.deadline.saturating_duration_since(Instant::now()).mul_f32(0.7);
        if is_large && let Err(cause) = by(Instant::now() + time, self.add_contents(object, &bundle, time)).await {
            bundle.lock().note_missing(format!("not all that {} held was saved, because {cause}", object.key));
        }
        let bundle = bundle.into_inner();
        let missing = bundle.missing().first().cloned();
        let parts = bundle.into_parts(self.receipt);
        undo.usage.lock().add(home, parts.iter().map(|(part, _)| part.weight()).sum());
        let writes: Vec<_> = parts.iter().map(|(part, data)| part.store(&undo.api, &undo.namespace, data)).collect();
        stream::iter(writes).buffered(2).try_collect::<()>().await.map_err(|error| error.to_string())?;
        Ok(missing)
    }

    async fn add_contents(&self, object: &Object, bundle: &Mutex<Bundle>, time: Duration) -> Result<(), String> {
        let collections = match &object.detail {
            Detail::Defines(resource) if !resource.is_served() => return Err(Resource::UNSERVED.into()),
            Detail::Defines(resource) => vec![Collection::new(Resource::clone(resource), "", View::Whole)],
            _ => self.collections_in(object.key.name(), time).await?,
        };
        let lists = collections.iter().map(|collection| async move {
            let add = |object: Object, json: &str| {
                if is_worth_saving(&object, json) {
                    bundle.lock().add(&collection.resource, json);
                }
            };
            let listed = list_objects(&self.undo.api, collection, add).await;
            listed.map_err(|error| format!("listing {}: {error}", prose(&collection.resource.plural)))
        });
        stream::iter(lists.collect::<Vec<_>>()).buffer_unordered(CALLS).collect::<Vec<_>>().await.into_iter().collect()
    }

    /// The engine's lists of metadata, which Namespaces that go together share, tell which types are worth reading whole.
    async fn collections_in(&self, namespace: &str, deadline: Duration) -> Result<Vec<Collection>, String> {
        let (asked, contents) =
            (Instant::now(), |facts: &dyn Facts| facts.contents(ContentsOf::Namespace(namespace.into())));
        let contents =
            self.engine.gather(Terms { deadline, ..self.terms }, contents).await.map_err(|gap| match gap {
                Gap::Unreadable(why) => why,
                Gap::Pending => LATE.into(),
            })?;
        let worthy = contents.objects.iter().filter(|object| may_be_worth_saving(object));
        let kinds: BTreeSet<_> = worthy.map(|it| (it.key.group(), it.key.kind())).chain([("", "Pod")]).collect();
        let mut collections = Vec::new();
        for (group, kind) in kinds {
            let of_type = async |resource, _| Ok(Collection::new(resource, namespace, View::Whole));
            let found =
                self.undo.catalog.with_type_of(&ObjectKey::new(group, kind, namespace, ""), asked, of_type).await;
            collections.extend(found.map_err(|error| error.to_string())?);
        }
        Ok(collections)
    }
}
