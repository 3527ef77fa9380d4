//! Helm stores its whole plan before it acts: a pending revision, or the newest one marked `uninstalling`.

use std::sync::Arc;

use jiff::Timestamp;

use super::revision::{self, Revision, Status};
use super::{CONTROLLER, Helm, RELEASE_NAME, RELEASE_NAMESPACE, Release, manifest};
use crate::model::{Change, EntryState, Grant, Manifest, Object, ObjectKey, Owner, Record, User};
use crate::tools::{Announcement, Judge, Planner, Stage, ToolPolicy, flux};

fn in_manifest(revision: &Record) -> impl Iterator<Item = ObjectKey> {
    revision.entries().iter().filter(|entry| entry.state != EntryState::Hook).map(|entry| entry.key.clone())
}

impl Release<'_> {
    /// The record that Helm would store for this change.
    fn imagine(&self, change: &Change) -> Record {
        let Some(manifest) = &change.manifest else {
            let uninstalling = Revision { status: Status::Uninstalling, written: [None; 2], ..self.newest.clone() };
            return self.record.rewritten(uninstalling, self.record.entries().to_vec());
        };
        let (id, number) = (&self.owner.id, self.newest.number.saturating_add(1));
        let key = ObjectKey::new(
            "",
            self.record.key.kind(),
            &id.namespace,
            &format!("sh.helm.release.v1.{}.v{number}", id.name),
        );
        let pending =
            Revision { number, status: Status::PendingUpgrade, consent: None, created: None, ..self.newest.clone() };
        Record::new(&key, id.clone(), pending, Ok(manifest.entries().collect()))
    }
}

impl Planner for Helm {
    fn announces(&self) -> bool {
        true
    }

    fn begun_by(&self, record: &Object, json: &str) -> Option<Change> {
        let status = record.label("status")?;
        if !["pending-upgrade", "pending-rollback", "uninstalling"].contains(&status) {
            return None;
        }
        let (record, text) = revision::read_with_manifest(record, json).filter(|(it, _)| it.fault.is_none())?;
        let Revision { status, namespace, .. } = record.state::<Revision>()?.clone();
        let users = move || manifest::Reader::new(&namespace).users(&text);
        let manifest = status.is_pending().then(|| Manifest::new(in_manifest(&record), users));
        Some(Change { owner: record.owner.clone(), manifest, record: Some(Arc::new(record)) })
    }

    fn place(&self, owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, String> {
        let namespace = Release::of(owner).map_or("", |release| &release.newest.namespace);
        Ok(rendered.annotation("helm.sh/hook").is_none().then(|| rendered.key.or_in(namespace)))
    }

    fn mark(&self, owner: &Owner, object: &mut Object) {
        let namespace = Release::of(owner).map_or("", |release| &release.newest.namespace);
        let marks = [(RELEASE_NAME, &*owner.id.name), (RELEASE_NAMESPACE, namespace)];
        object.meta.annotations.extend(marks.map(|(key, value)| (key.into(), value.into())));
    }

    fn stage(&self, owner: &Owner, change: &Change) -> Option<Stage> {
        let before = Release::of(owner).filter(|release| release.newest.status != Status::Uninstalled)?;
        let staged = owner.with(change.record.clone().unwrap_or_else(|| Arc::new(before.imagine(change))));
        let release = Release::of(&staged)?;
        let (outgoing, revision) = release.outgoing()?;
        let has_failed = before.newest.status == Status::Failed;
        // `--atomic` and Flux's remediation roll a failed upgrade back, and uninstall a failed install.
        let (noun, is_repair) = match release.newest.status {
            Status::PendingRollback => ("rollback", revision.status == Status::Failed),
            Status::Uninstalling => ("uninstall", has_failed && before.still_deployed().is_none()),
            _ => ("upgrade", false),
        };
        let announcement = Some(Announcement { record: release.record.key.clone(), noun, is_repair });
        Some(Stage { had: in_manifest(outgoing).collect(), owner: staged, announcement })
    }

    fn deletes(&self, staged: &Owner, change: &Change, object: &Object) -> bool {
        match (&change.manifest, &change.record) {
            (Some(_), _) => !self.spares(staged, object),
            // Helm itself is at work, whatever a HelmRelease would do.
            (None, Some(record)) => record.lists(&object.key) == Some(EntryState::Live),
            (None, None) => self.takes_along(staged, object),
        }
    }

    fn controller(&self, owner: &Owner, _: &ToolPolicy) -> Option<User> {
        owner.anchor().map(|_| User::of_account(flux::NAMESPACE, CONTROLLER))
    }

    fn consent<'a>(&self, owner: &'a Owner, now: Timestamp) -> Option<&'a Grant> {
        let release = Release::of(owner)?;
        // A change that has begun in time is seen to its end.
        let began = match release.newest {
            Revision { status, created, .. } if status.is_pending() => *created,
            Revision { status: Status::Uninstalling, written: [by_client, _], .. } => *by_client,
            _ => None,
        };
        let consent = release.outgoing()?.1.consent.as_deref()?;
        consent.is_valid(began.map_or(now, |began| began.min(now))).then_some(&consent.grant)
    }
}
