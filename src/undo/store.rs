//! What undo holds, as a command reads it: the receipts on the Secrets in gcguard's namespace and on the kept volumes.
//! A team may read neither, and gets its part [through a replica](through_replica).

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::mistakes::Delete;
use super::parts::{self, Part};
use super::receipt::survivors;
use super::volumes::{self, Volume};
use super::{CALLS, Error, Mistake, Receipt, SETTLED, through_replica};
use crate::cluster::api::{Api, Catalog, Collection, View};
use crate::formats::text::prose;
use crate::model::{ObjectKey, Resource};
use crate::team::{Ask, Client, VolumeStep};

/// A receipt is small, and an API server that has to ask etcd walks all of the namespace's Secrets for each page.
const PAGE: usize = 10_000;

pub struct Store {
    pub api: Api,
    pub catalog: Catalog,
    /// gcguard's own, or the team's.
    pub namespace: String,
    pub team: Option<Client>,
}

pub struct Listing {
    /// The oldest first.
    pub mistakes: Vec<Mistake>,
    /// What is wrong with each Secret or volume that could not be read.
    pub unreadable: Vec<Error>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read {what}: {}", cause.in_detail())]
pub struct ReadError {
    pub what: String,
    pub cause: Error,
}

impl Store {
    pub fn new(api: Api, namespace: String) -> Self {
        Self { catalog: Catalog::new(api.clone()), api, namespace, team: None }
    }

    pub fn of_team(api: Api, team: Client) -> Self {
        let namespace = team.namespace.clone();
        Self { team: Some(team), ..Self::new(api, namespace) }
    }

    /// It downloads no saved object.
    pub async fn read(&self) -> Result<Listing, ReadError> {
        let Some(team) = &self.team else { return Listing::read(&self.api, &self.catalog, &self.namespace).await };
        let what = format!("what was deleted in {}", prose(&self.namespace));
        through_replica::listing(team).await.map_err(|cause| ReadError { what, cause })
    }

    /// The joined data of each delete's parts. `None` for one that is not handed to a team.
    pub(super) async fn download(&self, deletes: &[&Delete]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        if let Some(team) = &self.team {
            return through_replica::download(team, deletes).await;
        }
        let downloads = deletes.iter().map(async |delete| {
            let mut data = Vec::new();
            for part in delete.parts.iter().filter(|part| part.of > 0) {
                data.extend(part.fetch(&self.api, &self.namespace).await?);
            }
            Ok(Some(data))
        });
        stream::iter(downloads).buffered(CALLS).try_collect().await
    }

    /// The JSON of those of these volumes that exist. For a team, only its own do.
    pub async fn find_volumes(&self, names: &BTreeSet<&str>, view: View) -> Result<Vec<String>, Error> {
        match &self.team {
            Some(team) => through_replica::volumes(team, names).await,
            None => Ok(self.api.find_all(&Collection::new(Resource::volumes(), "", view), names).await?),
        }
    }

    /// Frees a volume for `claim`, unless it no longer has the claim with this uid: another restore may have bound it since.
    /// For a team, the replica sees to that.
    pub(super) async fn reserve(&self, name: &str, claim_uid: &str, claim: &ObjectKey) -> Result<(), Error> {
        if self.team.is_some() {
            return self.change_volume(name, VolumeStep::Reserve, claim).await;
        }
        let decide = |volume: &Volume| {
            if volume.claim_uid() == claim_uid { volume.taking(VolumeStep::Reserve, claim) } else { None }
        };
        Volume::update(&self.api, name, decide).await.map(drop)
    }

    /// Takes a step of the restore of `claim`.
    pub(super) async fn change_volume(&self, name: &str, step: VolumeStep, claim: &ObjectKey) -> Result<(), Error> {
        match &self.team {
            Some(team) => Ok(team.ask(Ask::ChangeVolume { name: name.into(), step }).await?),
            None => Volume::update(&self.api, name, |volume| volume.taking(step, claim)).await.map(drop),
        }
    }
}

impl ReadError {
    pub fn new(what: impl Into<String>, cause: impl Into<Error>) -> Self {
        Self { what: what.into(), cause: cause.into() }
    }
}

impl Listing {
    /// `namespace` is gcguard's own.
    pub(super) async fn read(api: &Api, catalog: &Catalog, namespace: &str) -> Result<Self, ReadError> {
        let mut unreadable = Vec::new();
        let mut parts = Vec::new();
        let each = |json: &str| match Part::parse(json) {
            Ok(part) => parts.push(Arc::new(part)),
            Err(error) => unreadable.push(error),
        };
        let listed = api.list(&parts::secrets(namespace, View::Metadata), PAGE, each).await;
        listed.map_err(|cause| ReadError::new(format!("the Secrets of {}", prose(namespace)), cause))?;
        let mut kept = Vec::new();
        let each = |json: &str| match Volume::parse(json) {
            Ok(volume) => kept.push(volume),
            Err(error) => unreadable.push(error),
        };
        let listed = api.list(&volumes::collection(), PAGE, each).await;
        listed.map_err(|cause| ReadError::new("the PersistentVolumes", cause))?;

        // A replica removes the receipt of a delete that did not happen, but only after `SETTLED`. So recent ones are checked here.
        let is_recent = |receipt: &Receipt| Timestamp::now().duration_since(receipt.time) < SETTLED * 2;
        let marks = kept.iter().filter_map(|volume| volume.mark.as_ref());
        let receipts = parts.iter().map(|part| &*part.receipt).chain(marks.map(|mark| &*mark.receipt));
        let recent: Vec<&Receipt> = receipts.filter(|receipt| is_recent(receipt)).collect();
        let survivors = survivors(api, catalog, &recent).await;
        parts.retain(|part| survivors.has_happened(&part.receipt));
        kept.retain(|volume| volume.mark.as_ref().is_some_and(|mark| survivors.has_happened(&mark.receipt)));
        Ok(Self { mistakes: Mistake::all(parts, kept), unreadable })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use testkit::{ControlPlane, yaml};

    use super::*;
    use crate::cluster::api::Login;

    #[test]
    fn a_volume_that_another_restore_has_bound_since_is_not_freed() {
        let Some(plane) = ControlPlane::start() else { return };
        let volume = plane.api().put(&yaml(
            "{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {
              capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /disk},
              persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: shop, name: data, uid: restored}}}",
        ));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let login = Login { kubeconfig: Some(plane.kubeconfig()), ..Login::default() };
        let store = Store::new(runtime.block_on(login.connect()).unwrap(), "gcguard".into());
        let claim = ObjectKey::new("", "PersistentVolumeClaim", "shop", "data");
        let uid_after_reserving = |uid_when_read: &str| {
            runtime.block_on(store.reserve("disk", uid_when_read, &claim)).unwrap();
            plane.api().get(&volume).ok()["spec"]["claimRef"]["uid"].take()
        };
        assert_eq!(uid_after_reserving("deleted"), "restored");
        assert_eq!(uid_after_reserving("restored"), Value::Null);
    }
}
