//! A team's reads of what undo holds: the command's side of a [handover](super::handover), page by page.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::handover::{MAX_DELETES, MAX_VOLUMES, Receipts};
use super::mistakes::Delete;
use super::parts::Part;
use super::store::Listing;
use super::volumes::Volume;
use super::{Error, Mistake};
use crate::team::{self, Ask, Client};

pub(super) async fn listing(team: &Client) -> Result<Listing, Error> {
    let mut parts = Vec::new();
    let mut volumes = Vec::new();
    let mut next = Some(String::new());
    while let Some(after) = next {
        let page: Receipts = team.ask(Ask::Receipts { after }).await?;
        parts.extend(page.parts.into_iter().map(|(name, part)| Arc::new(Part { name, ..part })));
        for volume in page.volumes {
            volumes.push(Volume::parse(&volume.to_string())?);
        }
        next = page.next;
    }
    Ok(Listing { mistakes: Mistake::all(parts, volumes), unreadable: Vec::new() })
}

pub(super) async fn download(team: &Client, deletes: &[&Delete]) -> Result<Vec<Option<Vec<u8>>>, Error> {
    let names =
        |delete: &&Delete| delete.parts.iter().filter(|part| part.of > 0).map(|part| part.name.clone()).collect();
    let mut downloads = Vec::new();
    while downloads.len() < deletes.len() {
        let deletes = deletes.iter().skip(downloads.len()).take(MAX_DELETES).map(names).collect();
        let page: Vec<Option<String>> = team.ask(Ask::Objects { deletes }).await?;
        if page.is_empty() {
            return Err(team::Error::Unreadable.into());
        }
        downloads.extend(page.into_iter().map(|data| Some(BASE64_STANDARD.decode(data?).unwrap_or_default())));
    }
    Ok(downloads)
}

pub(super) async fn volumes(team: &Client, names: &BTreeSet<&str>) -> Result<Vec<String>, Error> {
    let names: Vec<String> = names.iter().map(ToString::to_string).collect();
    let mut found = Vec::new();
    for names in names.chunks(MAX_VOLUMES) {
        let page: Vec<Value> = team.ask(Ask::Volumes { names: names.into() }).await?;
        found.extend(page.iter().map(Value::to_string));
    }
    Ok(found)
}
