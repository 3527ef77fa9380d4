//! The cluster as a restore has just read it. A read that failed is never taken for an object that is not there.

use std::collections::BTreeMap;

use super::outcome::NotBack;
use crate::cluster::api;
use crate::formats::text::prose;
use crate::model::{ObjectKey, OwnerId, Resource};
use crate::undo::volumes::Volume;
use crate::undo::{Error, FullObject};

#[derive(Default)]
pub struct Live {
    objects: BTreeMap<ObjectKey, FullObject>,
    /// Why a type could not be read, by a key with no name. One with no namespace stands for them all.
    unreadable: BTreeMap<ObjectKey, Error>,
    /// The records that each owner has now, or why they could not be read.
    pub records: BTreeMap<OwnerId, Result<Vec<FullObject>, api::Error>>,
}

impl Live {
    pub fn add(&mut self, objects: impl IntoIterator<Item = FullObject>) {
        self.objects.extend(objects.into_iter().map(|object| (object.key().clone(), object)));
    }

    pub fn add_failure(&mut self, resource: &Resource, namespace: &str, error: impl Into<Error>) {
        self.unreadable.insert(resource.key(namespace, ""), error.into());
    }

    fn check(&self, group: &str, kind: &str, namespace: &str) -> Result<(), NotBack> {
        let failure_in = |namespace| self.unreadable.get(&ObjectKey::new(group, kind, namespace, ""));
        let Some(error) = failure_in(namespace).or_else(|| failure_in("")) else { return Ok(()) };
        Err(NotBack::Failed(format!("the type {} cannot be read: {}", prose(kind), error.in_detail()).into()))
    }

    /// The live object, even if it is terminating.
    pub fn get(&self, key: &ObjectKey) -> Result<Option<&FullObject>, NotBack> {
        match self.objects.get(key) {
            Some(object) => Ok(Some(object)),
            None => self.check(key.group(), key.kind(), key.namespace()).map(|()| None),
        }
    }

    /// The live object, unless it or its Namespace is terminating.
    pub fn standing(&self, key: &ObjectKey) -> Result<Option<&FullObject>, NotBack> {
        let namespace = self.objects.get(&ObjectKey::of_namespace(key.namespace()));
        if namespace.is_some_and(|namespace| namespace.object.is_terminating()) {
            return Ok(None);
        }
        Ok(self.get(key)?.filter(|found| !found.object.is_terminating()))
    }

    pub fn volume(&self, name: &str) -> Result<Option<Volume>, NotBack> {
        let volume = self.get(&ObjectKey::of_volume(name))?.cloned().map(Volume::of);
        volume.transpose().map_err(|error| NotBack::Failed(error.to_string().into()))
    }

    /// The volume that this claim names.
    pub fn volume_of(&self, claim: &FullObject) -> Result<Option<Volume>, NotBack> {
        let Some(name) = claim.volume_name() else { return Ok(None) };
        self.volume(name)
    }

    /// The objects of a kind that `observe` has listed. An empty `namespace` stands for all.
    pub fn all(&self, group: &str, kind: &str, namespace: &str) -> Result<Vec<&FullObject>, NotBack> {
        self.check(group, kind, namespace)?;
        let of_kind = self.objects.range(ObjectKey::new(group, kind, "", "")..).map(|(_, object)| object);
        let of_kind = of_kind.take_while(|object| object.key().is(group, kind));
        Ok(of_kind.filter(|object| namespace.is_empty() || object.key().namespace() == namespace).collect())
    }

    pub fn objects(&self) -> impl Iterator<Item = &FullObject> {
        self.objects.values()
    }
}
