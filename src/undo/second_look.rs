//! A wipe comes a day after the delete, when the world has changed. Every wipe, by a replica or by `undo drop`, takes a
//! [`Wipeable`], and only this look at the cluster gives one.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::volumes::Volume;
use super::{FullObject, storage};
use crate::api::{Api, Collection, Error, PAGE, View};
use crate::model::{ObjectKey, Resource};

/// Why a volume stays although its time is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Wiping it would take this volume's data.
    Shared(ObjectKey),
    /// This claim names it, or is about to get its directory.
    AwaitedBy(ObjectKey),
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared(other) => write!(f, "{other} has the same storage"),
            Self::AwaitedBy(claim) => write!(f, "{claim} is waiting for its storage"),
        }
    }
}

/// A volume whose wipe would take nothing that anyone is known to want.
pub struct Wipeable<'a>(&'a Volume);

impl<'a> Wipeable<'a> {
    pub fn volume(&self) -> &'a Volume {
        self.0
    }
}

/// All volumes, and the claims beside those of the kept ones.
#[derive(Default)]
pub struct Surroundings {
    volumes: Vec<FullObject>,
    claims: Vec<FullObject>,
}

impl Surroundings {
    /// It has to be read after the `kept` volumes were.
    pub async fn read(api: &Api, kept: &[&Volume]) -> Result<Self, Error> {
        let mut found = Self::default();
        let namespaces: BTreeSet<String> = kept.iter().map(|it| it.claim_key().namespace().into()).collect();
        // The claims come first: one that binds in between then shows by its volume.
        for namespace in namespaces.iter().filter(|namespace| !namespace.is_empty()) {
            found.claims.extend(specs(api, Resource::pvcs(), namespace).await?);
        }
        if !kept.is_empty() {
            found.volumes = specs(api, Resource::volumes(), "").await?;
        }
        Ok(found)
    }

    /// Sorts volumes that are to go together. Two of them with the same storage do not hold each other up.
    pub fn sort<'a>(&self, going: &[&'a Volume]) -> (Vec<Wipeable<'a>>, Vec<(&'a Volume, Doubt)>) {
        let mut wiped = going.to_vec();
        let mut staying = Vec::new();
        loop {
            let names: HashSet<&str> = wiped.iter().map(|volume| volume.name()).collect();
            let doubted = staying.len();
            wiped.retain(|volume| {
                let doubt = self.doubt(volume, &names);
                let is_clear = doubt.is_none();
                staying.extend(doubt.map(|doubt| (*volume, doubt)));
                is_clear
            });
            if staying.len() == doubted {
                return (wiped.into_iter().map(Wipeable).collect(), staying);
            }
        }
    }

    fn doubt(&self, volume: &Volume, going: &HashSet<&str>) -> Option<Doubt> {
        let spec = &volume.whole.value["spec"];
        let mut others = self.volumes.iter().filter(|other| !going.contains(other.key().name()));
        if let Some(other) = others.find(|other| storage::takes(spec, &other.value["spec"])) {
            return Some(Doubt::Shared(other.key().clone()));
        }
        let old = volume.claim_key();
        let awaits_it = |claim: &&FullObject| match claim.volume_name() {
            _ if claim.object.is_terminating() => false,
            Some(name) => name == volume.name(),
            None => *claim.key() == old && storage::is_named_after(spec, volume.name(), old.name()),
        };
        self.claims.iter().find(awaits_it).map(|claim| Doubt::AwaitedBy(claim.key().clone()))
    }
}

/// A cluster can have tens of thousands of volumes, so all but their names and specs is let go of at once.
async fn specs(api: &Api, resource: Resource, namespace: &str) -> Result<Vec<FullObject>, Error> {
    let mut found = Vec::new();
    let keep = |json: &str| {
        found.push(FullObject::parse(&resource, json).map(|mut it| {
            it.object = it.object.trimmed(|_| false);
            it.value = serde_json::json!({"spec": it.value["spec"].take()});
            it
        }));
    };
    api.list(&Collection::new(resource.clone(), namespace, View::Whole), PAGE, keep).await?;
    Ok(found.into_iter().collect::<Result<_, _>>()?)
}
