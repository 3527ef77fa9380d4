//! What undo holds, as a command reads it: the receipts on the Secrets in gcguard's namespace and on the kept volumes.

use std::sync::Arc;

use jiff::Timestamp;

use super::parts::{self, Part};
use super::receipt::survivors;
use super::volumes::{self, Volume};
use super::{Error, Mistake, Receipt, SETTLED};
use crate::cluster::api::{self, Api, Catalog, View};
use crate::formats::text::prose;

/// A receipt is small, and an API server that has to ask etcd walks all of the namespace's Secrets for each page.
const PAGE: usize = 10_000;

pub struct Store {
    pub api: Api,
    pub catalog: Catalog,
    /// gcguard's own.
    pub namespace: String,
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
    pub cause: api::Error,
}

impl Store {
    pub fn new(api: Api, namespace: String) -> Self {
        Self { catalog: Catalog::new(api.clone()), api, namespace }
    }

    /// It downloads no saved object.
    pub async fn read(&self) -> Result<Listing, ReadError> {
        let mut unreadable = Vec::new();
        let mut parts = Vec::new();
        let each = |json: &str| match Part::parse(json) {
            Ok(part) => parts.push(Arc::new(part)),
            Err(error) => unreadable.push(error),
        };
        let listed = self.api.list(&parts::secrets(&self.namespace, View::Metadata), PAGE, each).await;
        listed.map_err(|cause| ReadError { what: format!("the Secrets of {}", prose(&self.namespace)), cause })?;
        let mut kept = Vec::new();
        let each = |json: &str| match Volume::parse(json) {
            Ok(volume) => kept.push(volume),
            Err(error) => unreadable.push(error),
        };
        let listed = self.api.list(&volumes::collection(), PAGE, each).await;
        listed.map_err(|cause| ReadError { what: "the PersistentVolumes".into(), cause })?;

        // A replica removes the receipt of a delete that did not happen, but only after `SETTLED`. So recent ones are checked here.
        let is_recent = |receipt: &Receipt| Timestamp::now().duration_since(receipt.time) < SETTLED * 2;
        let marks = kept.iter().filter_map(|volume| volume.mark.as_ref());
        let receipts = parts.iter().map(|part| &*part.receipt).chain(marks.map(|mark| &*mark.receipt));
        let recent: Vec<&Receipt> = receipts.filter(|receipt| is_recent(receipt)).collect();
        let survivors = survivors(&self.api, &self.catalog, &recent).await;
        parts.retain(|part| survivors.has_happened(&part.receipt));
        kept.retain(|volume| volume.mark.as_ref().is_some_and(|mark| survivors.has_happened(&mark.receipt)));
        Ok(Listing { mistakes: Mistake::all(parts, kept), unreadable })
    }
}
