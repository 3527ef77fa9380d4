//! Reading the cluster's `AuditRecord`s.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use crate::audit::{Record, collection};
use crate::cli::Failure;
use crate::cli::output::{is_closed, remark};
use crate::cluster::{Api, ApiError};

/// How long changes are followed before the records are listed again.
const ROUND: Duration = Duration::from_mins(5);
const RETRY: Duration = Duration::from_secs(2);
/// The time between two watches, should each end at once.
const BREATH: Duration = Duration::from_millis(200);

/// Hands over the records, the oldest first, and with `follow` each one again as it changes. Returns whether all could
/// be read.
pub async fn read(
    api: &Api,
    follow: bool,
    take: &mut impl FnMut(Record) -> Result<(), Failure>,
) -> Result<bool, Failure> {
    let (mut listing, mut seen, mut last_error) =
        (list(api).await.map_err(|error| explain(&error))?, HashMap::new(), None);
    loop {
        // What has expired is forgotten, since each round starts from a whole list.
        let earlier = std::mem::take(&mut seen);
        let mut take_new = |record: Record| {
            let (name, state) = (record.name(), (record.count, record.last_time));
            let is_known = earlier.get(&name) == Some(&state);
            if seen.insert(name, state) == Some(state) || is_known { Ok(()) } else { take(record) }
        };
        listing.records.into_iter().try_for_each(&mut take_new)?;
        if !follow {
            return Ok(listing.is_whole);
        }
        timeout(ROUND, watch(api, listing.version, &mut take_new)).await.unwrap_or(Ok(()))?;
        listing = loop {
            if is_closed() {
                return Ok(true);
            }
            sleep(RETRY).await;
            match list(api).await {
                Ok(listing) => break listing,
                Err(error) if last_error.as_ref() != Some(&error) => {
                    remark(&format!("{}. Trying again", explain(&error)));
                    last_error = Some(error);
                }
                Err(_) => {}
            }
        };
        last_error = None;
    }
}

fn explain(error: &ApiError) -> String {
    let cause = match error {
        ApiError::NotFound => "the cluster has no such CRD, which comes with the chart".into(),
        error => error.in_detail(),
    };
    format!("cannot list auditrecords.gcguard.dev: {cause}. To read a log instead, give its file, or - for a pipe")
}

struct Listing {
    records: Vec<Record>,
    version: String,
    is_whole: bool,
}

async fn list(api: &Api) -> Result<Listing, ApiError> {
    let mut read = Vec::new();
    let version = api.list(&collection(), 500, |json| read.push(record(json))).await?;
    let is_whole = read.iter().all(Option::is_some);
    let mut records: Vec<Record> = read.into_iter().flatten().collect();
    records.sort_by_key(|record| record.last_time);
    Ok(Listing { records, version, is_whole })
}

fn record(json: &str) -> Option<Record> {
    let complain = |error: &serde_json::Error| {
        let object: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        remark(&format!("left out the AuditRecord {}: {error}", object["metadata"]["name"]));
    };
    serde_json::from_str(json).inspect_err(complain).ok()
}

/// Ends when a watch fails: the list that follows finds what was missed, and says what is wrong.
async fn watch(
    api: &Api,
    mut version: String,
    take: &mut impl FnMut(Record) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (records, mut outcome) = (collection(), Ok(()));
    loop {
        let watched = api.changes(&records, &mut version, |event| {
            if event.r#type != "DELETED" {
                outcome = record(event.object.get()).map_or(Ok(()), &mut *take);
            }
            if outcome.is_err() || is_closed() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if watched.await.is_err() || outcome.is_err() || is_closed() {
            return outcome;
        }
        sleep(BREATH).await;
    }
}
