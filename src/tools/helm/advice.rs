//! What to tell a Helm user. After a refused delete, Helm 3 carries on as if it had passed, and Helm 4 fails.

use super::revision::Status;
use super::{Helm, Release};
use crate::model::shell::{annotate, command, for_an_hour, kubectl};
use crate::model::{Object, Owner, OwnerId, names};
use crate::tools::{Advisor, Judge};

const KEEP: &str = "helm.sh/resource-policy=keep";

fn is_helm_4(owner: &Owner) -> bool {
    Release::of(owner).is_some_and(|release| release.newest.is_by_helm_4)
}

impl Advisor for Helm {
    fn way_out(&self, owner: &Owner, object: &Object) -> String {
        if let Some(forget) = self.forget(owner).filter(|_| self.is_deleting(owner)) {
            format!("The release stays uninstalling. To finish and keep this, run {forget}")
        } else if is_helm_4(owner) {
            format!("The upgrade fails. To make Helm leave it next time, run {}", annotate(object, &[KEEP]))
        } else {
            "Helm 3 reports success and forgets it. To keep it in the release, put it back and upgrade: a rollback would fail"
                .into()
        }
    }

    fn way_back(&self, owner: &Owner) -> Option<String> {
        Some(if is_helm_4(owner) {
            format!("Mend the values and upgrade again. If it is meant, first run {}", self.give_consent(owner)?)
        } else {
            "Helm 3 reports success and forgets what was refused. Mend the values and upgrade again, since a rollback \
             would fail. If it was meant, delete those objects with kubectl."
                .into()
        })
    }

    fn give_consent(&self, owner: &Owner) -> Option<String> {
        let (record, revision) = Release::of(owner)?.outgoing()?;
        // Helm copies the label to later revisions.
        let consent = format!("{}={}.REASON", names::ALLOW_RELEASE, revision.number);
        Some(kubectl(
            "label",
            &record.key,
            &["--overwrite", &consent, &for_an_hour(revision.consent_length.as_deref())],
        ))
    }

    fn hides_refusals(&self, owner: &Owner) -> bool {
        self.is_deleting(owner) || !is_helm_4(owner)
    }

    fn proper_delete(&self) -> &'static str {
        "take it out of the chart or its values and upgrade"
    }

    fn remake(&self, owner: &Owner) -> String {
        match owner.anchor().map(|anchor| &anchor.key) {
            // Without drift detection, helm-controller does not look at the objects of a release that is up to date.
            Some(key) => {
                format!("run {}", command(["flux", "reconcile", "hr", key.name(), "-n", key.namespace(), "--force"]))
            }
            None => "run helm upgrade, as Helm makes nothing again by itself".into(),
        }
    }

    fn retry(&self, _: &OwnerId) -> String {
        "run the helm command again. A Helm 3 upgrade has forgotten the object: delete it by hand.".into()
    }

    fn after_undo(&self) -> &'static str {
        "no longer lists them. Put them back in the chart or its values and upgrade, which adopts them."
    }

    fn reinstate(&self, owner: &Owner) -> Option<String> {
        let newest = Release::of(owner)?.newest;
        let revision = newest.number.to_string();
        let rollback = command(["helm", "rollback", &owner.id.name, &revision, "-n", &owner.id.namespace]);
        (newest.status == Status::Uninstalled)
            .then(|| format!("It was uninstalled with --keep-history. Run {rollback}"))
    }

    fn forget(&self, owner: &Owner) -> Option<String> {
        let store = Release::of(owner)?.record.key.kind().to_lowercase();
        let selector = format!("owner=helm,name={}", owner.id.name);
        Some(command(["kubectl", "delete", &store, "-n", &owner.id.namespace, "-l", &selector]))
    }

    fn keep_mark(&self, _: &Object) -> Option<String> {
        Some(KEEP.into())
    }
}
