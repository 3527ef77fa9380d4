//! Keeping `AuditRecord`s in the cluster. Replicas need no leader: each gives a finding the same name, and
//! every change is a compare-and-swap.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::AuditRecord;
use super::audit_record::MANY;
use super::line::Requester;
use super::outbox::{Batch, Sink};
use super::throttled::ThrottledApi;
use crate::cluster::api::{Collection, Error as ApiError, Write, parse};

/// The ids of the latest writes, by which a retry knows that its first try went through.
const WRITES: &str = "gcguard.dev/writes";
const WRITES_KEPT: usize = 16;
const SWEEP_EVERY: Duration = Duration::from_mins(10);
/// After a failure, which may be no more than an API server that is starting.
const SWEEP_RETRY: Duration = Duration::from_secs(15);
/// A long sweep is done in parts, with new findings written between them.
const MAX_DELETES: usize = 500;

#[derive(Clone, Copy)]
pub struct Retention {
    /// Since an `AuditRecord`'s last repeat.
    pub max_age: Duration,
    pub max_count: usize,
}

pub struct Store {
    /// All `AuditRecord`s, or the `LocalAuditRecord`s of all namespaces.
    all: Collection,
    retention: Retention,
    next_sweep: Instant,
    /// How many `AuditRecord`s this replica has made since its last sweep.
    made: usize,
    sweep_error: Option<ApiError>,
}

impl Store {
    pub fn new(all: Collection, retention: Retention) -> Self {
        Self { all, retention, next_sweep: Instant::now(), made: 0, sweep_error: None }
    }

    fn within(&self, namespace: &str) -> Collection {
        Collection { namespace: namespace.into(), ..self.all.clone() }
    }

    /// Returns whether more is left to delete.
    async fn sweep(&self, api: &mut ThrottledApi) -> Result<bool, ApiError> {
        let mut all = Vec::new();
        api.list(&self.all, |json| all.extend(parse::<ExistingRecord>(json).ok())).await?;
        let expired = self.retention.expired(all, Timestamp::now());
        for ExistingRecord { metadata, .. } in expired.iter().take(MAX_DELETES) {
            let unless_repeated = json!({ "preconditions": { "resourceVersion": metadata.resource_version } });
            match api.write(&self.within(&metadata.namespace), Write::Delete(&metadata.name), &unless_repeated).await {
                Ok(()) | Err(ApiError::NotFound | ApiError::Status(409)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(expired.len() > MAX_DELETES)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExistingRecord {
    metadata: Meta,
    last_time: Timestamp,
    finding: Origin,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    name: String,
    #[serde(default)]
    namespace: String,
    resource_version: String,
}

/// Just enough of a finding to tell whose it is.
#[derive(Deserialize)]
struct Origin {
    user: Requester,
}

impl Retention {
    /// The records to delete: those that are too old, and any beyond `max_count`. The latter come from the requesters or
    /// namespaces that have the most, so that one pipeline's storm does not push out everyone else's history.
    fn expired(self, mut all: Vec<ExistingRecord>, now: Timestamp) -> Vec<ExistingRecord> {
        let horizon = now.checked_sub(self.max_age).unwrap_or(Timestamp::MIN);
        all.sort_by_key(|stored| Reverse(stored.last_time));
        let mut expired = all.split_off(all.partition_point(|stored| stored.last_time >= horizon));
        let mut counts = HashMap::<String, usize>::new();
        // A record's rank is 1 for its source's newest, 2 for the next, and so on.
        let rank = |stored: ExistingRecord| {
            let ExistingRecord { metadata: Meta { namespace, .. }, finding: Origin { user }, .. } = &stored;
            let source = if namespace.is_empty() { &user.name } else { namespace };
            let count = counts.entry(source.clone()).or_default();
            *count += 1;
            (*count, stored)
        };
        let mut ranked: Vec<_> = all.into_iter().map(rank).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        expired.extend(ranked.into_iter().skip(self.max_count).rev().map(|(_, stored)| stored));
        expired
    }
}

impl Sink for Store {
    /// The namespace, if its kind has those.
    type Address = String;

    fn noun(&self) -> String {
        format!("to {}.gcguard.dev (its CRD is in the chart's crds folder)", self.all.resource.plural)
    }

    async fn write(&mut self, api: &mut ThrottledApi, batch: &Batch<String>, id: &str) -> Result<(), ApiError> {
        let collection = self.within(&batch.address);
        let name = batch.audit_record.name();
        let Some(stored) = api.get(&collection, &name).await? else {
            let object = first(&collection.resource.kind, &batch.audit_record, id);
            api.write_now(&collection, Write::Create, &object).await?;
            self.made += 1;
            return Ok(());
        };
        let Some(object) = folded(parse(&stored)?, &batch.audit_record, id) else { return Ok(()) };
        match api.write_now(&collection, Write::Replace(&name), &object).await {
            // It has just expired, and is made again on the next try.
            Err(ApiError::NotFound) => Err(ApiError::Status(409)),
            outcome => outcome,
        }
    }

    async fn tidy(&mut self, api: &mut ThrottledApi) -> Duration {
        if Instant::now() >= self.next_sweep || self.made > self.retention.max_count / 10 {
            let outcome = self.sweep(api).await;
            let rest = match &outcome {
                Ok(true) => Duration::ZERO,
                Ok(false) => SWEEP_EVERY.min(self.retention.max_age / 2),
                Err(error) => {
                    if self.sweep_error.as_ref() != Some(error) {
                        tracing::warn!("cannot expire {}.gcguard.dev: {}", self.all.resource.plural, error.in_detail());
                    }
                    SWEEP_RETRY
                }
            };
            self.sweep_error = outcome.err();
            self.next_sweep = Instant::now() + rest;
            self.made = 0;
        }
        self.next_sweep.saturating_duration_since(Instant::now())
    }
}

/// The object for a finding's first occurrence. It has no owner reference and no Helm label, so it outlives an uninstall.
fn first(kind: &str, audit_record: &AuditRecord, id: &str) -> Value {
    let finding = &audit_record.finding;
    let mut labels = json!({ "gcguard.dev/rule": finding.rule, "gcguard.dev/verdict": finding.verdict });
    if ![MANY, ""].contains(&finding.object.home()) {
        labels["gcguard.dev/namespace"] = finding.object.home().into();
    }
    let metadata = json!({ "name": audit_record.name(), "labels": labels, "annotations": { WRITES: id } });
    with_audit_record(json!({ "apiVersion": "gcguard.dev/v1", "kind": kind, "metadata": metadata }), audit_record)
}

/// The stored object with the repeats in it. `None` if they are in it already.
fn folded(mut stored: Value, repeats: &AuditRecord, id: &str) -> Option<Value> {
    let annotations = stored.get_mut("metadata")?.as_object_mut()?.entry("annotations").or_insert_with(|| json!({}));
    let earlier = annotations[WRITES].as_str().unwrap_or_default().split_terminator(',');
    if earlier.clone().any(|write| write == id) {
        return None;
    }
    let writes = [id].into_iter().chain(earlier).take(WRITES_KEPT).collect::<Vec<_>>().join(",");
    annotations.as_object_mut()?.insert(WRITES.into(), writes.into());
    let mut audit_record = repeats.clone();
    // An `AuditRecord` that someone has edited beyond reading starts afresh.
    if let Ok(known) = AuditRecord::deserialize(&stored) {
        audit_record.fold(known);
    }
    Some(with_audit_record(stored, &audit_record))
}

fn with_audit_record(mut object: Value, audit_record: &AuditRecord) -> Value {
    if let (Some(fields), Value::Object(new)) = (object.as_object_mut(), json!(audit_record)) {
        fields.extend(new);
    }
    object
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::audit_record::tests::stored;

    #[test]
    fn a_write_that_is_tried_twice_counts_once_and_keeps_a_later_release_s_fields() {
        let mut object = first("AuditRecord", &stored(), "one");
        object["novelty"] = true.into();
        assert_eq!(folded(object.clone(), &stored(), "one"), None);
        let object = folded(object, &stored(), "two").unwrap();
        assert_eq!((&object["count"], &object["novelty"]), (&json!(6), &json!(true)));
        assert_eq!(folded(object, &stored(), "one"), None);
    }

    /// The times of those that have expired at second 100, of `AuditRecord`s with a requester and a time.
    fn expired(audit_records: &[(&str, i64)], max_age: u64, max_count: usize) -> Vec<i64> {
        let stored = |(user, second): &(&str, i64)| ExistingRecord {
            metadata: Meta { name: String::new(), namespace: String::new(), resource_version: String::new() },
            last_time: Timestamp::from_second(*second).unwrap(),
            finding: Origin { user: Requester { name: (*user).into(), groups: Vec::new() } },
        };
        let retention = Retention { max_age: Duration::from_secs(max_age), max_count };
        let all = retention.expired(audit_records.iter().map(stored).collect(), Timestamp::from_second(100).unwrap());
        all.iter().map(|stored| stored.last_time.as_second()).collect()
    }

    #[test]
    fn the_audit_records_that_were_repeated_longest_ago_expire_by_age_or_by_count() {
        let audit_records = [("a", 90), ("a", 10), ("a", 50)];
        assert_eq!(expired(&audit_records, 90, 3), [0; 0]);
        assert_eq!(expired(&audit_records, 89, 3), [10]);
        assert_eq!(expired(&audit_records, 90, 1), [10, 50]);
        assert_eq!(expired(&audit_records, u64::MAX, 2), [10]);
    }

    #[test]
    fn one_requester_s_storm_pushes_out_its_own_audit_records_and_not_another_s() {
        let audit_records = [("quiet", 1), ("loud", 96), ("loud", 97), ("loud", 98), ("loud", 99)];
        assert_eq!(expired(&audit_records, 100, 3), [96, 97]);
    }
}
