//! Events on the object and its owners. As with any controller's, each replica counts its own repeats.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::outbox::{Batch, Sink};
use super::shortened;
use super::throttled::ThrottledApi;
use crate::cluster::api::{Collection, Error as ApiError, View, Write};
use crate::formats::text::prose;
use crate::model::{Message, Object, ObjectKey, Owner, Resource};
use crate::tools::record_kinds;

/// When more Events than this are remembered, all are forgotten, and a repeat starts a new one.
const REMEMBERED: usize = 4_096;

/// What an Event is on.
pub struct Regarding {
    pub key: ObjectKey,
    version: String,
    /// `kubectl describe` finds Events by it.
    uid: String,
}

impl Regarding {
    pub fn object(object: &Object, version: &str) -> Self {
        Self { key: object.key.clone(), version: version.into(), uid: object.meta.uid.clone() }
    }

    /// No object stands for a plain Helm release, so the record of its latest revision does.
    pub fn owner(owner: &Owner) -> Option<Self> {
        let latest = || owner.records().map(|record| &record.key).max_by_key(|key| (key.name().len(), key.name()));
        let key = owner.anchor().map(|anchor| &anchor.key).or_else(latest)?;
        let version = record_kinds().find(|kind| key.is(kind.group, kind.kind))?.versions.first()?;
        let uid = owner.anchor().map(|anchor| anchor.meta.uid.clone()).unwrap_or_default();
        Some(Self { key: key.clone(), version: (*version).into(), uid })
    }

    pub fn identity(&self) -> [&str; 2] {
        [self.key.as_str(), &self.uid]
    }

    fn reference(&self) -> Value {
        let Self { key, version, uid } = self;
        let version = if key.group().is_empty() { version.clone() } else { format!("{}/{version}", key.group()) };
        json!({ "apiVersion": version, "kind": key.kind(), "namespace": key.namespace(), "name": key.name(), "uid": uid })
    }
}

/// The Event that has been written for each batch's key.
#[derive(Default)]
pub struct Events(HashMap<String, Written>);

struct Written {
    name: String,
    count: u64,
}

impl Sink for Events {
    type Address = Regarding;

    fn noun(&self) -> String {
        "an Event".into()
    }

    async fn write(&mut self, api: &mut ThrottledApi, batch: &Batch<Regarding>, id: &str) -> Result<(), ApiError> {
        let Batch { key, audit_record, address } = batch;
        // The API server takes Events on cluster-scoped objects only in `default`:
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/apis/core/validation/events.go>
        let namespace = if address.key.namespace().is_empty() { "default" } else { address.key.namespace() };
        let events = Collection::new(Resource::new("", "v1", "Event", "events"), namespace, View::Whole);
        if let Some(Written { name, count }) = self.0.get_mut(key) {
            let total = count.saturating_add(audit_record.count).min(i32::MAX.unsigned_abs().into());
            let repeat = json!({ "count": total, "lastTimestamp": audit_record.last_time, "message": message(batch) });
            match api.write(&events, Write::MergePatch(name), &repeat).await {
                Ok(()) => {
                    *count = total;
                    return Ok(());
                }
                // The Event has expired, so a new one is made.
                Err(ApiError::NotFound) => {}
                Err(error) => return Err(error),
            }
        }
        let name = format!("gcguard.{id}");
        match api.write(&events, Write::Create, &event(batch, &name)).await {
            // The name is this batch's alone, so an earlier try made it.
            Ok(()) | Err(ApiError::Status(409)) => {}
            Err(error) => return Err(error),
        }
        self.0.insert(key.clone(), Written { name, count: audit_record.count });
        Ok(())
    }

    fn tidy(&mut self, _: &mut ThrottledApi) -> impl Future<Output = Duration> + Send {
        if self.0.len() > REMEMBERED {
            self.0.clear();
        }
        std::future::ready(Duration::from_hours(1))
    }
}

fn message(batch: &Batch<Regarding>) -> String {
    let finding = &batch.audit_record.finding;
    let who = format!("{}{}", finding.user.name, finding.about_override(200));
    let outcome = if matches!(finding.verdict.as_str(), "warn" | "audit") { " was not refused" } else { "" };
    let text = format!("{} by {}{outcome}: {}", finding.operation, prose(&who), finding.message);
    // If the cut falls inside a command, all of that command goes, so that nobody runs half of it.
    Message::from_stored(&shortened(text, 1_024)).to_string()
}

fn event(batch: &Batch<Regarding>, name: &str) -> Value {
    let audit_record = &batch.audit_record;
    let (severity, reason) = match audit_record.finding.verdict.as_str() {
        "deny" => ("Warning", "GuardDenied"),
        "warn" => ("Warning", "GuardWarned"),
        "override" => ("Normal", "GuardOverridden"),
        _ => ("Normal", "GuardAudited"),
    };
    json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": { "name": name },
        "involvedObject": batch.address.reference(),
        "type": severity,
        "reason": reason,
        "message": message(batch),
        "source": { "component": "gcguard" },
        "reportingComponent": "gcguard",
        "count": audit_record.count,
        "firstTimestamp": audit_record.first_time,
        "lastTimestamp": audit_record.last_time,
    })
}
