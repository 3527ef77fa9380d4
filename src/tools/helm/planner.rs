//! Helm stores its whole plan before it acts: a pending revision, or the newest one marked `uninstalling`.

use std::sync::Arc;

use super::revision::{self, Revision, Status};
use super::{CONTROLLER, Helm, RELEASE_NAME, RELEASE_NAMESPACE, Release, manifest, marks};
use crate::model::{Change, EntryState, Manifest, Object, ObjectKey, Owner, Record, Settings, User};
use crate::tools::{Announcement, Judge, Midway, Planner, Renamed, flux};

fn in_manifest(revision: &Record) -> impl Iterator<Item = ObjectKey> {
    revision.entries().iter().filter(|entry| entry.state != EntryState::Hook).map(|entry| entry.key.clone())
}

impl Release<'_> {
    /// The record that Helm would store for this change.
    fn predicted_record(&self, change: &Change) -> Record {
        let Some(manifest) = &change.manifest else {
            let uninstalling = Revision { status: Status::Uninstalling, written: [None; 2], ..self.newest.clone() };
            return self.record.rewritten(uninstalling, self.record.entries().to_vec());
        };
        let id = &self.owner.id;
        let number = self.newest.number.saturating_add(1);
        let name = format!("sh.helm.release.v1.{}.v{number}", id.name);
        let key = ObjectKey::new("", self.record.key.kind(), &id.namespace, &name);
        let pending =
            Revision { number, status: Status::PendingUpgrade, consent: None, created: None, ..self.newest.clone() };
        Record::new(&key, id.clone(), pending, manifest.entries().collect())
    }
}

impl Planner for Helm {
    fn begun_by(&self, record: &Object, json: &str) -> Option<Change> {
        let status = record.label("status")?;
        if !["pending-upgrade", "pending-rollback", "uninstalling"].contains(&status) {
            return None;
        }
        let (record, text) = revision::read_with_manifest(record, json)?;
        if record.fault.is_some() {
            return None;
        }
        let Revision { status, namespace, .. } = record.state::<Revision>()?.clone();
        let users = move || manifest::Reader::new(&namespace).users(&text);
        let manifest = status.is_pending().then(|| Manifest::new(in_manifest(&record), users));
        Some(Change { owner: record.owner.clone(), manifest, record: Some(Arc::new(record)) })
    }

    fn place(&self, owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        let namespace = Release::of(owner).map_or("", |release| &release.newest.namespace);
        Ok(rendered.annotation("helm.sh/hook").is_none().then(|| rendered.key.or_in(namespace)))
    }

    fn midway(&self, owner: &Owner, change: &Change) -> Option<Midway> {
        let before = Release::of(owner).filter(|release| release.newest.status != Status::Uninstalled)?;
        let midway = owner.with(change.record.clone().unwrap_or_else(|| Arc::new(before.predicted_record(change))));
        let release = Release::of(&midway)?;
        let (outgoing, revision) = release.outgoing()?;
        let has_failed = before.newest.status == Status::Failed;
        // `--atomic` and Flux's remediation roll a failed upgrade back, and uninstall a failed install.
        let (noun, is_repair) = match release.newest.status {
            Status::PendingRollback => ("rollback", revision.status == Status::Failed),
            Status::Uninstalling => ("uninstall", has_failed && before.still_deployed().is_none()),
            _ => ("upgrade", false),
        };
        let announcement = Some(Announcement { record: release.record.key.clone(), noun, is_repair });
        let marks = [(RELEASE_NAME, &*owner.id.name), (RELEASE_NAMESPACE, &*release.newest.namespace)];
        let annotations = marks.map(|(key, value)| (key.into(), value.into())).into();
        Some(Midway { had: in_manifest(outgoing).collect(), annotations, owner: midway, announcement })
    }

    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool {
        match (&change.manifest, &change.record) {
            (Some(_), _) => !self.spares(midway, object),
            // Helm itself is at work, whatever a HelmRelease would do.
            (None, Some(record)) => record.lists(&object.key) == Some(EntryState::Live),
            (None, None) => self.takes_along(midway, object),
        }
    }

    /// From 4.3 an uninstall skips what lacks the release's marks. A record shows only Helm's major version.
    /// <https://github.com/helm/helm/blob/v4.3.3/pkg/action/uninstall.go>
    fn doubt(&self, midway: &Owner, change: &Change, object: &Object) -> Option<&'static str> {
        let newest = Release::of(midway)?.newest;
        let is_marked = marks(object) == Some((&newest.namespace, &midway.id.name))
            && object.label("app.kubernetes.io/managed-by") == Some("Helm");
        // A HelmRelease's delete cannot be taken back, so it is judged by the worse case.
        let may_skip = change.is_uninstall() && newest.is_by_helm_4 && midway.anchor().is_none();
        (may_skip && !is_marked).then_some("Helm 4.3 and later leave what lacks the release's marks")
    }

    fn controller(&self, owner: &Owner, _: &Settings) -> Option<User> {
        owner.anchor().map(|_| User::of_account(flux::NAMESPACE, CONTROLLER))
    }
}
