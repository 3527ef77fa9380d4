//! A wipe comes a day after the delete, when the world has changed. Every wipe, by a replica or by `undo drop`, takes a
//! [`Wipeable`], and only this look at the cluster gives one.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::FullObject;
use super::storage::Storage;
use super::volumes::Volume;
use crate::cluster::api::{Api, Collection, Error, PAGE, View};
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

/// All volumes, and the unbound claims in the namespaces that the kept volumes came from.
#[derive(Default)]
pub struct Surroundings {
    volumes: Vec<(ObjectKey, Storage)>,
    /// Those that are not bound, each with the volume that it names.
    waiting_claims: Vec<(ObjectKey, Option<String>)>,
}

impl Surroundings {
    /// It has to be read after the `kept` volumes were.
    pub async fn read(api: &Api, kept: &[&Volume]) -> Result<Self, Error> {
        let mut found = Self::default();
        let namespaces: BTreeSet<String> = kept.iter().map(|volume| volume.claim_key().namespace().into()).collect();
        // The claims come first: one that binds in between then shows by its volume.
        for namespace in namespaces.iter().filter(|namespace| !namespace.is_empty()) {
            let note = |claim: FullObject| {
                if claim.phase() != "Bound" && !claim.object.is_terminating() {
                    found.waiting_claims.push((claim.key().clone(), claim.volume_name().map(Into::into)));
                }
            };
            for_each(api, Resource::pvcs(), namespace, note).await?;
        }
        if !kept.is_empty() {
            let note =
                |volume: FullObject| found.volumes.push((volume.key().clone(), Storage::of(&volume.value["spec"])));
            for_each(api, Resource::volumes(), "", note).await?;
        }
        Ok(found)
    }

    /// Splits volumes that are to go together into those to wipe and those to spare. Two with the same storage do not hold
    /// each other up, unless one is spared for another reason. So this repeats until no more are spared.
    pub fn sort<'a>(&self, going: &[&'a Volume]) -> (Vec<Wipeable<'a>>, Vec<(&'a Volume, Doubt)>) {
        let mut wiped = going.to_vec();
        let mut staying = Vec::new();
        loop {
            let names: HashSet<&str> = wiped.iter().map(|volume| volume.name()).collect();
            let doubted = staying.len();
            wiped.retain(|volume| {
                let Some(doubt) = self.doubt(volume, &names) else { return true };
                staying.push((*volume, doubt));
                false
            });
            if staying.len() == doubted {
                return (wiped.into_iter().map(Wipeable).collect(), staying);
            }
        }
    }

    fn doubt(&self, volume: &Volume, going: &HashSet<&str>) -> Option<Doubt> {
        let storage = Storage::of(&volume.whole.value["spec"]);
        let shares_it = |(key, other): &&(ObjectKey, Storage)| storage.contains(other) && !going.contains(key.name());
        if let Some((other, _)) = self.volumes.iter().find(shares_it) {
            return Some(Doubt::Shared(other.clone()));
        }
        let old = volume.claim_key();
        let awaits_it = |(claim, named): &&(ObjectKey, Option<String>)| match named {
            Some(name) => name == volume.name(),
            None => *claim == old && storage.is_named_after(old.name(), volume.name()),
        };
        self.waiting_claims.iter().find(awaits_it).map(|(claim, _)| Doubt::AwaitedBy(claim.clone()))
    }
}

/// One object that cannot be read fails the whole look, since it may be the one that matters.
async fn for_each(
    api: &Api,
    resource: Resource,
    namespace: &str,
    mut note: impl FnMut(FullObject),
) -> Result<(), Error> {
    let mut outcome = Ok(());
    let read = |json: &str| match FullObject::parse(&resource, json) {
        Ok(object) => note(object),
        Err(error) => outcome = Err(error.into()),
    };
    api.list(&Collection::new(resource.clone(), namespace, View::Whole), PAGE, read).await?;
    outcome
}
