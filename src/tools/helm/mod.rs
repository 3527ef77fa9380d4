//! Helm 3 and 4, and Flux's helm-controller. Helm stores the new revision before it deletes anything, so its intent
//! can be read. But only an uninstall, from 4.3, checks that what it deletes is still its own.
//! <https://github.com/helm/helm/blob/v3.19.0/pkg/action/upgrade.go>
//! <https://github.com/helm/helm/blob/v3.19.0/pkg/kube/client.go>

mod advice;
mod helm_release;
mod manifest;
mod planner;
mod revision;
mod revival;

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use self::revision::{Revision, Status};
use super::{
    Backing, Consent, Context, Declaration, Judge, Marks, ObjectStatus, OwnerStatus, Pick, Position, Query, Reader,
    RecordKind, RecordStatus, Role, is_label_value, marked,
};
use crate::model::kinds;
use crate::model::{
    EntryState, Intent, Object, ObjectKey, Owner, OwnerId, Record, Settings, Shrinkage, Tool, ToolName, User,
};

const TOOL: Tool = Tool(&ToolName { id: "helm", place: 1, owner_noun: |_| "Helm release" });

/// Flux's ServiceAccount and field manager.
const CONTROLLER: &str = "helm-controller";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";

/// `--cleanup-on-fail` stores `failed` first, and then deletes objects that the failed revision lists.
/// <https://github.com/helm/helm/blob/v3.19.0/pkg/action/upgrade.go>
const CLEAN_UP_TIME: SignedDuration = SignedDuration::from_mins(1);

/// Superseded revisions decide nothing, so they are not even fetched.
const SELECTOR: &str = "owner=helm,status!=superseded";

const fn storage(kind: &'static str, plural: &'static str) -> RecordKind {
    RecordKind {
        tool: TOOL,
        role: Role::Inventory,
        group: "",
        kind,
        plural,
        versions: &["v1"],
        selector: SELECTOR,
        name: "",
    }
}

static SECRETS: RecordKind = storage("Secret", "secrets");
static CONFIG_MAPS: RecordKind = storage("ConfigMap", "configmaps");
static HELM_RELEASES: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Anchor,
    group: "helm.toolkit.fluxcd.io",
    kind: "HelmRelease",
    plural: "helmreleases",
    versions: &["v2", "v2beta2", "v2beta1"],
    selector: "",
    name: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&SECRETS, &CONFIG_MAPS, &HELM_RELEASES],
    mark_annotations: &[RELEASE_NAME, RELEASE_NAMESPACE],
    has_common_labels: false,
    announces: true,
    is_controller_account: |name| name == CONTROLLER,
    reader: &Helm,
    judge: &Helm,
    planner: &Helm,
    advisor: &Helm,
    trackers: None,
    hub: None,
};

struct Helm;

/// An owner that has at least one revision.
struct Release<'a> {
    owner: &'a Owner,
    record: &'a Record,
    newest: &'a Revision,
}

impl<'a> Release<'a> {
    fn of(owner: &'a Owner) -> Option<Self> {
        let (record, newest) = owner.records_of::<Revision>().max_by_key(|(_, revision)| revision.number)?;
        Some(Self { owner, record, newest })
    }

    /// What a pending revision is compared with: an upgrade starts from the deployed one, a rollback from the last.
    fn base(&self) -> Option<&'a Record> {
        if !self.newest.status.is_pending() {
            return None;
        }
        let older = self.owner.records_of::<Revision>().filter(|(_, revision)| revision.number < self.newest.number);
        let is_upgrade = self.newest.status == Status::PendingUpgrade;
        let base =
            older.max_by_key(|(_, revision)| (is_upgrade && revision.status == Status::Deployed, revision.number));
        base.map(|(record, _)| record)
    }

    /// The revision that still runs after a failed upgrade, and that the next upgrade starts from.
    fn still_deployed(&self) -> Option<&'a Record> {
        if self.newest.status != Status::Failed {
            return None;
        }
        let deployed = self.owner.records_of::<Revision>().filter(|(_, revision)| revision.status == Status::Deployed);
        let (record, _) = deployed.max_by_key(|(_, revision)| revision.number)?;
        Some(record)
    }

    /// Whether a rollback is taking back the last change, or one that failed.
    fn is_rolling_back_last_change(&self) -> bool {
        let last = self
            .owner
            .records_of::<Revision>()
            .find(|(_, revision)| Some(revision.number) == self.newest.number.checked_sub(1));
        self.newest.status == Status::PendingRollback
            && last.is_some_and(|(_, last)| {
                last.status == Status::Failed || self.newest.copy_of == last.number.checked_sub(1)
            })
    }

    /// The revision that the change under way replaces. With no change under way, the newest one.
    fn outgoing(&self) -> Option<(&'a Record, &'a Revision)> {
        let record = self.base().unwrap_or(self.record);
        Some((record, record.state()?))
    }

    /// werf deletes some objects while the pending revision lists them, as Helm does a hook.
    fn is_recreating(&self, Context { object, kinds, .. }: &Context) -> bool {
        self.newest.status.is_pending() && kinds.declares(kinds::Declaration::Recreation, object, &User::default())
    }

    fn consent(&self) -> Option<Consent<'a>> {
        let began = match self.newest {
            Revision { status, created, .. } if status.is_pending() => *created,
            // Not the label `modifiedAt`, which an uninstall copies from the revision as it was.
            Revision { status: Status::Uninstalling, written: [_, by_server], .. } => *by_server,
            _ => None,
        };
        let (_, outgoing) = self.outgoing()?;
        Some(Consent { written: outgoing.consent.as_deref()?, began })
    }

    /// A clean-up deletes only what the failed revision made.
    fn may_be_cleaning_up(&self, object: &Object, now: Timestamp) -> bool {
        let is_older =
            object.meta.creation_timestamp.zip(self.newest.created).is_some_and(|(own, failed)| own < failed);
        self.newest.status == Status::Failed
            && !(is_older && self.still_deployed().is_some())
            && self.newest.written.iter().flatten().any(|time| now.duration_since(*time).abs() < CLEAN_UP_TIME)
    }

    /// A tenant can store a revision that claims to be another namespace's release. Only helm-controller keeps a
    /// release away from its namespace, so that takes a HelmRelease or its label.
    fn is_named_by(&self, object: &Object, (namespace, name): (&str, &str)) -> bool {
        let stored_in = &*self.owner.id.namespace;
        name == &*self.owner.id.name
            && namespace == self.newest.namespace
            && (namespace == stored_in || self.owner.anchor().is_some() || flux_namespace(object) == Some(stored_in))
    }

    /// Whether this release has adopted the object from one that was installed earlier. The marks do not settle that: a
    /// rollback of the release that lost the object stamps its marks back on.
    /// <https://github.com/helm/helm/blob/v3.19.0/pkg/action/rollback.go>
    fn adopted(&self, context: &Context) -> bool {
        let key = &context.object.key;
        let installed_earlier = |rival: Release| rival.newest.first_deployed < self.newest.first_deployed;
        key.namespace() == &*self.owner.id.namespace
            && context.rivals(self.owner).filter_map(Release::of).any(installed_earlier)
    }
}

fn is_helm(manager: &str) -> bool {
    ["helm", CONTROLLER].contains(&manager)
}

/// Argo CD heeds it too, when an app is deleted.
pub fn has_keep_mark(object: &Object) -> bool {
    object.annotation("helm.sh/resource-policy") == Some("keep")
}

fn has_in_manifest(revision: &Record, key: &ObjectKey) -> bool {
    matches!(revision.lists(key), Some(EntryState::Live | EntryState::Kept))
}

fn marks(object: &Object) -> Option<(&str, &str)> {
    object.annotation(RELEASE_NAMESPACE).zip(object.annotation(RELEASE_NAME))
}

/// The namespace of the HelmRelease that applied the object, which is where it stores revisions by default.
fn flux_namespace(object: &Object) -> Option<&str> {
    object.label("helm.toolkit.fluxcd.io/namespace")
}

/// Helm adopts an object that has a release's annotations. Where it wrote them itself, it has done so already.
/// <https://github.com/helm/helm/blob/v3.19.0/pkg/action/validate.go>
fn promised_to(object: &Object) -> Option<(OwnerId, Option<Timestamp>)> {
    let adopter = marked(TOOL, marks(object)?)?;
    let writers: Vec<_> = object.meta.managed_fields.iter().filter(|manager| manager.is_main()).collect();
    // The fields of a lone writer may not have been kept.
    let writer = writers.iter().find(|manager| writers.len() == 1 || manager.has_annotation(RELEASE_NAME));
    if writer.is_some_and(|writer| is_helm(&writer.name)) {
        return None;
    }
    Some((adopter, writer.and_then(|writer| writer.time)))
}

impl Reader for Helm {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        if HELM_RELEASES.holds(&object.key) { helm_release::read(object, json) } else { revision::read(object, json) }
    }

    /// Revisions are listed, not fetched by name, since the one that matters may be milliseconds old.
    fn queries(&self, owner: &OwnerId, known: Option<&Owner>) -> Vec<Query> {
        let in_use =
            |kind: &&RecordKind| known.and_then(Release::of).is_none_or(|release| kind.holds(&release.record.key));
        let mut queries = Vec::new();
        if is_label_value(&owner.name) {
            for kind in [&SECRETS, &CONFIG_MAPS].into_iter().filter(in_use) {
                queries.push(kind.list(&owner.namespace, format!("{SELECTOR},name={}", owner.name)));
            }
        }
        if let Some(anchor) = known.and_then(Owner::anchor) {
            queries.push(Query {
                kind: &HELM_RELEASES,
                namespace: anchor.key.namespace().into(),
                pick: Pick::Name(anchor.key.name().into()),
            });
        }
        queries
    }

    fn marked_owners(&self, object: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        let Some((namespace, name)) = marks(object) else { return Vec::new() };
        [namespace].into_iter().chain(flux_namespace(object)).filter_map(|store| marked(TOOL, (store, name))).collect()
    }

    fn record_status(&self, kind: &RecordKind, object: &Object) -> RecordStatus {
        // The metadata of a HelmRelease does not name its release, so it stands for itself. Its body gives a better id,
        // unless it deploys to another cluster.
        if kind.role == Role::Anchor {
            return RecordStatus { owner: Some(OwnerId::named_after(TOOL, &object.key)), ..RecordStatus::default() };
        }
        let name = if object.label("owner") == Some("helm") { object.label("name") } else { None };
        let status = object.meta.labels.get("status");
        RecordStatus {
            owner: name.map(|name| OwnerId::new(TOOL, object.key.namespace(), name)),
            is_history: name.is_some() && status.is_some_and(|status| status == "superseded"),
            // Helm trims whatever is not the deployed revision. Labels can be forged, but the name cannot.
            // <https://github.com/helm/helm/blob/v3.19.0/pkg/storage/storage.go>
            may_be_trimmed: object.key.name().starts_with("sh.helm.release.v1.")
                && status.is_some_and(|status| status != "deployed"),
        }
    }

    fn revive(&self, records: &mut [&mut Value]) {
        revival::revive(records);
    }

    fn fault<'a>(&self, owner: &'a Owner) -> Option<&'a Record> {
        let release = Release::of(owner)?;
        [release.record]
            .into_iter()
            .chain(release.base())
            .chain(release.still_deployed())
            .find(|record| record.fault.is_some())
    }

    fn suspension(&self, _: &Value) -> Option<Value> {
        Some(json!({"spec": {"suspend": true}}))
    }
}

impl Judge for Helm {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let release = Release::of(owner).filter(|release| release.newest.status != Status::Uninstalled)?;
        let key = &context.object.key;
        let marks = Marks::of(marks(context.object), |marks| release.is_named_by(context.object, marks));
        let wanted = || (marks == Marks::This || release.adopted(context)).then_some(Intent::Wanted);
        let intent = if let Some(deployed) = release.still_deployed()
            && release.record.lists(key).is_none()
        {
            // No clean-up touches it: that deletes only what the failed revision made.
            if !has_in_manifest(deployed, key) {
                return None;
            }
            wanted()?
        } else if !has_in_manifest(release.record, key) {
            if !has_in_manifest(release.base()?, key) {
                return None;
            }
            Intent::Dropping
        } else if self.owner_status(owner).is_deleting {
            Intent::Dropping
        } else if release.is_recreating(context) {
            return None;
        } else if release.may_be_cleaning_up(context.object, context.now) && context.sent_by(marks).is_some() {
            Intent::Unsure
        } else {
            wanted()?
        };
        Some(Position {
            intent,
            marks,
            backing: if owner.anchor().is_some() { Backing::Reconciled } else { Backing::Leftover },
        })
    }

    fn owner_status<'a>(&self, owner: &'a Owner) -> OwnerStatus<'a> {
        let mut status = OwnerStatus { hides_refusals: true, ..OwnerStatus::plain(owner) };
        for (_, helm_release) in owner.records_of::<helm_release::HelmRelease>() {
            status.cascades &= !helm_release.suspended;
            // A Kustomization can point a HelmRelease's values at a newly generated ConfigMap and prune the old one at
            // once, before the release is upgraded.
            status.is_outdated |= helm_release.is_outdated;
        }
        let Some(release) = Release::of(owner) else { return status };
        if release.newest.status == Status::Uninstalling {
            status.is_deleting = true;
            status.uninstall = Some((&release.record.key, release.newest.written.into_iter().flatten().max()));
        }
        status.can_adopt = !status.is_deleting && release.newest.status != Status::Uninstalled;
        status.hides_refusals = status.is_deleting || !release.newest.is_by_helm_4;
        status.consent = release.consent();
        status
    }

    fn drops(&self, owner: &Owner, key: &ObjectKey) -> bool {
        Release::of(owner).is_some_and(|release| !has_in_manifest(release.record, key))
    }

    /// An uninstall reads the keep mark from the stored manifest, not from the object.
    /// <https://github.com/helm/helm/blob/v3.19.0/pkg/action/uninstall.go>
    fn takes_along(&self, owner: &Owner, object: &Object) -> bool {
        self.owner_status(owner).cascades
            && Release::of(owner).is_some_and(|release| release.record.lists(&object.key) == Some(EntryState::Live))
    }

    /// An upgrade reads the keep mark from the object.
    fn spares(&self, _: &Owner, object: &Object) -> bool {
        has_keep_mark(object)
    }

    fn object_status(&self, object: &Object, _: &User, _: &Settings) -> ObjectStatus {
        ObjectStatus {
            is_prunable: marks(object).is_some() && !has_keep_mark(object) && object.may_be_written_by(is_helm),
            promised_to: promised_to(object),
            ..ObjectStatus::default()
        }
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        let release = Release::of(owner).filter(|release| !release.is_rolling_back_last_change())?;
        let had = release.base()?.entries().iter().filter(|entry| entry.state != EntryState::Hook);
        let had: BTreeSet<&ObjectKey> = had.map(|entry| &entry.key).collect();
        Some(Shrinkage::tally(had.into_iter().map(|key| release.record.lists(key).is_none())))
    }
}
