//! What to tell a Helm user. After a refused delete, Helm 3 carries on as if it had passed, and Helm 4 fails.

use super::{Helm, Release};
use crate::model::{Object, Owner, OwnerId, names};
use crate::shell::{annotate, command, label};
use crate::tools::{Advisor, Judge};

const KEEP: &str = "helm.sh/resource-policy=keep";

fn is_helm_4(owner: &Owner) -> bool {
    Release::of(owner).is_some_and(|release| release.newest.is_by_helm_4)
}

impl Advisor for Helm {
    fn way_out(&self, owner: &Owner, object: &Object) -> String {
        if let Some(forget) = self.forget(owner).filter(|_| self.is_deleting(owner)) {
            format!(
                "Helm deletes the release's other objects and leaves it uninstalling. To finish the uninstall and keep \
                 this object, run {forget}"
            )
        } else if is_helm_4(owner) {
            format!(
                "Helm 4 fails the upgrade. Upgrade again with the object put back. Or, to make Helm leave it in place, \
                 after running {}",
                annotate(&object.key, &[KEEP])
            )
        } else {
            "Helm 3 reports success and forgets the object, so only kubectl can delete it now. If it belongs in this \
             release, upgrade again with it put back, since a rollback would fail"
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
        Some(label(&record.key, &[&format!("{}={}.REASON", names::ALLOW_RELEASE, revision.number)]))
    }

    fn hides_refusals(&self, owner: &Owner) -> bool {
        self.is_deleting(owner) || !is_helm_4(owner)
    }

    fn proper_delete(&self) -> &'static str {
        "remove it from the chart or its values and upgrade the release"
    }

    fn retry(&self, _: &OwnerId) -> String {
        "run the helm command again. A Helm 3 upgrade has forgotten the object: delete it by hand.".into()
    }

    fn after_undo(&self) -> &'static str {
        "no longer lists them. Put them back in the chart or its values and upgrade, which adopts them."
    }

    fn reinstate(&self, owner: &OwnerId) -> Option<String> {
        let rollback = command(["helm", "rollback", &owner.name, "REVISION", "-n", &owner.namespace]);
        Some(format!("If it was uninstalled with --keep-history, run {rollback} with its last revision."))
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
