//! What to tell a Helm user. After a refused delete, Helm 3 carries on as if it had passed, and Helm 4 fails.
//! <https://github.com/helm/helm/blob/v3.19.0/pkg/kube/client.go>
//! <https://github.com/helm/helm/blob/v4.0.0/pkg/kube/client.go>

use super::revision::Status;
use super::{Helm, Release};
use crate::model::shell::{annotate, command, for_an_hour, kubectl};
use crate::model::{Command, Message, Object, ObjectKey, Owner, OwnerId, Right, message, names};
use crate::tools::{Advice, Advisor, Judge, Retry};

const KEEP: &str = "helm.sh/resource-policy=keep";

impl Advisor for Helm {
    fn way_out(&self, owner: &Owner, object: &Object) -> Message {
        match Release::of(owner) {
            Some(release) if self.owner_status(owner).is_deleting => {
                message!["The release stays uninstalling. To finish and keep this, run ", forget(&release)]
            }
            Some(release) if release.newest.is_by_helm_4 => {
                message!["The upgrade fails. To make Helm leave it next time, run ", annotate(object, &[KEEP])]
            }
            _ => {
                "Helm 3 reports success and forgets it. To keep it in the release, put it back and upgrade: a rollback \
                  may fail"
                    .into()
            }
        }
    }

    fn advice(&self, owner: &Owner) -> Advice {
        let release = Release::of(owner);
        let release = release.as_ref();
        Advice {
            after_undo: "no longer lists them. Put them back in the chart or its values and upgrade, which adopts them.",
            after_mass_prune: release.and_then(after_mass_prune),
            reinstate: release.and_then(reinstate),
            give_consent: release.and_then(give_consent),
            takes_consent: release.map(takes_consent).unwrap_or_default(),
            forget: release.map(forget),
            ..Advice::new("take it out of the chart or its values and upgrade", remake(owner))
        }
    }

    fn retry(&self, _: &OwnerId) -> Retry {
        Retry::by_hand("run the helm command again. A Helm 3 upgrade has forgotten the object: delete it by hand.")
    }

    fn keep_mark(&self, _: &Object) -> Option<String> {
        Some(KEEP.into())
    }
}

fn remake(owner: &Owner) -> Message {
    match owner.anchor().map(|anchor| &anchor.key) {
        // Without drift detection, helm-controller does not look at the objects of a release that is up to date.
        Some(key) => {
            let reconcile = command(["flux", "reconcile", "hr", key.name(), "-n", key.namespace(), "--force"]);
            message!["run ", reconcile.needing([Right::Patch(key.clone())])]
        }
        None => "run helm upgrade, as Helm makes nothing again by itself".into(),
    }
}

fn after_mass_prune(release: &Release) -> Option<Message> {
    Some(if release.newest.is_by_helm_4 {
        message!["Mend the values and upgrade again. If it is meant, first run ", give_consent(release)?]
    } else {
        "Helm 3 reports success and forgets what was refused. Mend the values and upgrade again, since a rollback may \
         fail. If it was meant, delete those objects with kubectl."
            .into()
    })
}

fn give_consent(release: &Release) -> Option<Command> {
    let (record, revision) = release.outgoing()?;
    // Helm copies the label to later revisions, so it names the revision that it is for.
    let consent = format!("{}={}.REASON", names::ALLOW_RELEASE, revision.number);
    Some(kubectl("label", &record.key, &["--overwrite", &consent, &for_an_hour(revision.consent_length.as_deref())]))
}

/// After a failure, an uninstall leaves the newest revision, and an upgrade the one that is still deployed.
fn takes_consent(release: &Release) -> Vec<ObjectKey> {
    let outgoing = release.outgoing().map(|(record, _)| record);
    outgoing.into_iter().chain(release.still_deployed()).map(|record| record.key.clone()).collect()
}

fn reinstate(Release { owner, newest, .. }: &Release) -> Option<Message> {
    if newest.status != Status::Uninstalled {
        return None;
    }
    let rollback = command(["helm", "rollback", &owner.id.name, &newest.number.to_string(), "-n", &owner.id.namespace]);
    Some(message!["It was uninstalled with --keep-history. Run ", rollback])
}

fn forget(Release { owner, record, .. }: &Release) -> Command {
    let selector = format!("owner=helm,name={}", owner.id.name);
    command(["kubectl", "delete", &record.key.kind().to_lowercase(), "-n", &owner.id.namespace, "-l", &selector])
        .needing([Right::Delete(record.key.clone())])
}
