//! Reading the receipts, from the Secrets in gcguard's namespace and from the kept volumes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::Common;
use crate::api::{Api, Catalog, Error, View, list_objects};
use crate::cli::Failure;
use crate::cli::install::Install;
use crate::shell::command;
use crate::text::prose;
use crate::undo::parts::{self, Part};
use crate::undo::volumes::{self, Volume};
use crate::undo::{Mistake, Receipt, SETTLED};

/// How many calls are made at once.
pub const CALLS: usize = 8;

pub struct Store<'a> {
    pub api: Api,
    pub catalog: Catalog,
    pub namespace: String,
    pub common: &'a Common,
}

impl<'a> Store<'a> {
    pub async fn of(common: &'a Common) -> Result<Self, Failure> {
        let api = common.connection.connect().await?;
        let namespace = Install::find(&api, common.home.namespace.as_deref()).await.namespace;
        Ok(Self { catalog: Catalog::new(api.clone()), api, namespace, common })
    }

    /// The oldest first, and what is wrong with each Secret or volume that could not be read.
    pub async fn read(&self) -> Result<(Vec<Mistake>, Vec<String>), String> {
        let (mut parts, mut kept, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
        let cannot = |what: &str, error: Error| format!("cannot list {what}: {}", error.in_detail());
        let secrets = parts::secrets(&self.namespace, View::Metadata);
        let listed = list_objects(&self.api, &secrets, |secret, _| match Part::on(&secret) {
            Ok(part) => parts.push(Arc::new(part)),
            Err(why) => unreadable.push(why),
        });
        listed.await.map_err(|error| cannot(&format!("the Secrets of {}", prose(&self.namespace)), error))?;
        let all = volumes::collection();
        let listed = list_objects(&self.api, &all, |_, json| match Volume::parse(json) {
            Ok(volume) => kept.push(volume),
            Err(why) => unreadable.push(why),
        });
        listed.await.map_err(|error| cannot("the PersistentVolumes", error))?;
        let marks = kept.iter().filter_map(|volume| volume.mark.as_ref());
        let void = self.void(parts.iter().map(|part| &part.receipt).chain(marks.map(|mark| &mark.receipt))).await;
        parts.retain(|part| !void.contains(&part.receipt.id()));
        kept.retain(|volume| volume.mark.as_ref().is_some_and(|mark| !void.contains(&mark.receipt.id())));
        Ok((Mistake::all(parts, kept), unreadable))
    }

    /// The ids of the deletes that have not happened, and that no replica can have tidied up yet.
    async fn void(&self, receipts: impl Iterator<Item = &Receipt>) -> HashSet<String> {
        let recent = receipts.filter(|receipt| Timestamp::now().duration_since(receipt.time) < SETTLED * 2);
        let recent: HashMap<String, &Receipt> = recent.map(|receipt| (receipt.id(), receipt)).collect();
        let lookups =
            recent.into_iter().map(async |(id, it)| (it.has_happened(&self.catalog).await == Ok(false)).then_some(id));
        stream::iter(lookups).buffer_unordered(CALLS).filter_map(std::future::ready).collect().await
    }

    pub async fn find(&self, id: &str) -> Result<Mistake, String> {
        self.read().await?.0.into_iter().find(|mistake| mistake.answers_to(id)).ok_or_else(|| {
            format!("there is no ID {}. It may have expired: see {}", prose(id), self.command(&["list"]))
        })
    }

    /// `gcguard undo WORDS`, for this cluster and this install.
    pub fn command(&self, words: &[&str]) -> String {
        let words = [&["gcguard", "undo"], words, &["-n", &self.namespace]].concat();
        self.common.connection.aim(&command(words))
    }
}
