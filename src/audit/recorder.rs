//! Keeping findings in the cluster as Events and `AuditRecord`s, without holding up the answer.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::k8s_events::{Events, Regarding};
use super::outbox::{Batch, CAPACITY, Outbox};
use super::store::Store;
use super::{AuditEvent, AuditRecord, Line, Retention, StoredLine};
use crate::api::Api;
use crate::index::Index;
use crate::metrics::Metrics;
use crate::model::OwnerId;
use crate::text::digest;

/// Once this many `AuditRecord`s wait, a finding on yet another object joins one for its kind and namespace.
/// A storm is then still counted in full.
const DETAILED: usize = CAPACITY / 4;
/// How many of a finding's owners get an Event.
const MAX_OWNERS: usize = 3;
/// How long a stopping replica goes on writing.
const LAST_WRITES: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Recorder {
    audit_records: Arc<Outbox<()>>,
    events: Arc<Outbox<Regarding>>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Recorder {
    pub fn start(api: &Api, retention: Retention, metrics: &Metrics) -> Self {
        let recorder = Self {
            audit_records: Arc::new(Outbox::new(metrics.audit_records.clone())),
            events: Arc::new(Outbox::new(metrics.events.clone())),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        let (Self { audit_records, closing, .. }, client) = (recorder.clone(), api.clone());
        recorder.tasks.spawn(async move { audit_records.deliver(Store::new(retention), client, closing).await });
        let (Self { events, closing, .. }, client) = (recorder.clone(), api.clone());
        recorder.tasks.spawn(async move { events.deliver(Events::default(), client, closing).await });
        recorder
    }

    /// Queues an event's lines. It never waits, and a dry run leaves nothing.
    pub(super) fn note(&self, event: &AuditEvent, lines: &[Line], index: &Index) {
        let (object, version) = event.object();
        for line in lines {
            let owners = line.owners.iter().take(MAX_OWNERS).filter_map(|owner| {
                Regarding::owner(&*index.last_seen_owner(&OwnerId::new(owner.tool, &owner.namespace, &owner.name))?)
            });
            let others = owners.filter(|owner| owner.key != object.key);
            self.queue(line, [Regarding::object(object, version)].into_iter().chain(others));
        }
    }

    fn queue(&self, line: &Line, regarding: impl Iterator<Item = Regarding>) {
        if line.dry_run {
            return;
        }
        // A line holds only strings and numbers.
        let Ok(audit_record) = StoredLine::abridged(line).map(AuditRecord::from) else { return };
        let name = audit_record.name();
        for address in regarding {
            let [object, uid] = address.identity();
            self.events.put(Batch { key: digest(&[&name, object, uid]), audit_record: audit_record.clone(), address });
        }
        if let Some(Batch { mut audit_record, .. }) =
            self.audit_records.offer(Batch { key: name, audit_record, address: () }, DETAILED)
        {
            audit_record.finding.wildcard_name();
            self.audit_records.put(Batch { key: audit_record.name(), audit_record, address: () });
        }
    }

    /// Writes what still waits, for a few seconds at most.
    pub async fn finish(&self) {
        self.closing.cancel();
        self.tasks.close();
        drop(tokio::time::timeout(LAST_WRITES, self.tasks.wait()).await);
        let (audit_records, events) = (self.audit_records.missing(), self.events.missing());
        if audit_records + events > 0 {
            tracing::warn!("findings that were never stored: {audit_records} in AuditRecords, {events} in Events");
        }
    }
}
