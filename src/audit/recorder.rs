//! Keeping findings in the cluster as Events and `AuditRecord`s, without holding up the answer.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::k8s_events::{Events, Regarding};
use super::outbox::{Batch, CAPACITY, Outbox, Sink};
use super::store::Store;
use super::{AuditEvent, AuditRecord, Line, Retention, StoredLine, collection, local_collection};
use crate::cluster::api::Api;
use crate::cluster::index::Index;
use crate::formats::text::digest;
use crate::metrics::Metrics;
use crate::model::{Intent, ObjectKey, OwnerId};

/// Once this many `AuditRecord`s wait, a finding on yet another object joins one for its kind and namespace.
/// A storm is then still counted in full.
const DETAILED: usize = CAPACITY / 4;
/// How many of a finding's owners get an Event.
const MAX_OWNERS: usize = 3;
/// How long a stopping replica goes on writing.
const LAST_WRITES: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Recorder {
    audit_records: Arc<Outbox<String>>,
    local_records: Arc<Outbox<String>>,
    events: Arc<Outbox<Regarding>>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

impl Recorder {
    pub fn start(api: &Api, retention: Retention, metrics: &Metrics) -> Self {
        let recorder = Self {
            audit_records: Arc::new(Outbox::new(metrics.audit_records.clone())),
            local_records: Arc::new(Outbox::new(metrics.local_records.clone())),
            events: Arc::new(Outbox::new(metrics.events.clone())),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
        };
        for (outbox, all) in [(&recorder.audit_records, collection()), (&recorder.local_records, local_collection(""))]
        {
            recorder.spawn_delivery(outbox.clone(), Store::new(all, retention), api.clone());
        }
        recorder.spawn_delivery(recorder.events.clone(), Events::default(), api.clone());
        recorder
    }

    fn spawn_delivery<S: Sink + 'static>(&self, outbox: Arc<Outbox<S::Address>>, sink: S, api: Api) {
        let closing = self.closing.clone();
        self.tasks.spawn(async move { outbox.deliver(sink, api, closing).await });
    }

    /// Queues an event's lines. It never waits, and a dry run leaves nothing.
    pub(super) fn note(&self, event: &AuditEvent, lines: &[Line], index: &Index) {
        let (object, version) = event.object();
        for line in lines {
            let team = team_of(event, line);
            let may_be_told = |namespace: &str| team == Some(namespace) || !names_others(event, line, namespace);
            let owners = line.owners.iter().filter(|owner| may_be_told(&owner.namespace));
            let owners = owners.take(MAX_OWNERS).filter_map(|owner| {
                let id = OwnerId::new(owner.tool, &owner.namespace, &owner.name);
                Regarding::owner(index.last_seen_owner(&id)?.as_ref())
            });
            let others = owners.filter(|owner| owner.key != object.key);
            self.queue(line, [Regarding::object(object, version)].into_iter().chain(others), team);
        }
    }

    /// Keeps only who has deleted what kind of object, and how often.
    pub(super) fn note_requester(&self, line: &Line) {
        let Ok(mut stored_line) = StoredLine::abridged(line) else { return };
        stored_line.wildcard_name();
        offer(&self.audit_records, stored_line.into(), "");
    }

    fn queue(&self, line: &Line, regarding: impl Iterator<Item = Regarding>, team: Option<&str>) {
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
        if let Some(namespace) = team {
            offer(&self.local_records, audit_record.clone(), namespace);
        }
        offer(&self.audit_records, audit_record, "");
    }

    /// Writes what still waits, for a few seconds at most.
    pub async fn finish(&self) {
        self.closing.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(LAST_WRITES, self.tasks.wait()).await;
        let audit_records = self.audit_records.missing();
        let events = self.events.missing();
        if audit_records + events > 0 {
            tracing::warn!("findings that were never stored: {audit_records} in AuditRecords, {events} in Events");
        }
    }
}

fn offer(outbox: &Outbox<String>, audit_record: AuditRecord, namespace: &str) {
    let batch = |audit_record: AuditRecord| Batch {
        key: format!("{namespace}/{}", audit_record.name()),
        audit_record,
        address: namespace.into(),
    };
    if let Some(Batch { mut audit_record, .. }) = outbox.offer(batch(audit_record), DETAILED) {
        audit_record.finding.wildcard_name();
        outbox.put(batch(audit_record));
    }
}

/// Whether a finding on a cluster-scoped object names owners or objects of another namespace than this one. The teams
/// behind those share nothing but, say, a CRD, so neither gets an Event about the other.
fn names_others(event: &AuditEvent, line: &Line, namespace: &str) -> bool {
    let AuditEvent::Review { decision, .. } = event else { return false };
    let at_stake = decision.rulings.iter().flat_map(|ruling| &ruling.finding.at_stake).map(ObjectKey::namespace);
    let mut named = line.owners.iter().map(|owner| &*owner.namespace).chain(at_stake);
    line.object.home().is_empty() && named.any(|other| !other.is_empty() && other != namespace)
}

/// The namespace whose team is to see a finding. For a cluster-scoped object it is that of the owner which sent the
/// delete, and no other: the message can name any team's objects, and only the sender has seen it already.
fn team_of<'a>(event: &AuditEvent, line: &'a Line) -> Option<&'a str> {
    let AuditEvent::Review { request, decision, .. } = event else { return None };
    // Nothing can be created in a terminating Namespace.
    if request.object.key.is_namespace() && request.is_delete() && decision.denial().is_none() {
        return None;
    }
    let home = line.object.home();
    if !home.is_empty() {
        return Some(home);
    }
    let sender = line.owners.iter().find(|owner| owner.claim == Intent::Dropping)?;
    if sender.namespace.is_empty() { None } else { Some(&sender.namespace) }
}
