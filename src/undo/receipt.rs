//! What is stored about one delete. Fields may be added; none may change or go.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::overwritten::Change;
use super::{CALLS, Error};
use crate::audit::Subject;
use crate::audit::attribution::Attribution;
use crate::cluster::api::{Api, Catalog, Collection, View};
use crate::formats::json;
use crate::formats::text::{digest, prose};
use crate::model::{Detail, Object, ObjectKey, OwnerId, Request, Tool};

/// Version 2 only adds fields, but a replica that did not know them would wipe what is meant to stay.
const VERSION: u32 = 2;
/// The version of a change to a Secret. It is higher so that an older release leaves it alone, and does not take it for a delete.
const VERSION_OF_CHANGE: u32 = 3;
const MAX_REFERENCES: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub time: Timestamp,
    /// Until when it is kept. A later change of the policy does not move this.
    pub until: Timestamp,
    /// The requester, as the admission review named them.
    pub user: String,
    pub object: Subject,
    /// The UID of the Namespace that held the object. Without it, the delete is not handed to a team.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace_uid: Option<String>,
    /// The owner that had the object, or whose record it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<OwnerName>,
    /// That owner was going too.
    #[serde(default)]
    pub is_uninstall: bool,
    /// The object was a record that its tool deletes last.
    #[serde(default)]
    pub is_inventory: bool,
    /// An owner that stays, and was dropping the object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruner: Option<OwnerName>,
    /// If the control plane sent the delete: the UIDs of the objects that it follows from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<String>,
    /// The object's owner references, whoever sent the delete.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// The UIDs of the objects through which it owns claims, such as an operator's StatefulSet, and of those
    /// that are saved with it for a thing outside the cluster. Most leave no receipt.
    /// `None` in version 1, which did not look.
    #[serde(default)]
    pub takes: Option<Vec<String>>,
    /// Of a CRD: the kind of its instances, as [`Reference::kind`] has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defines: Option<String>,
    /// Of a claim: the volume that it was bound to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub volume: Option<String>,
    /// Set if the object is a Secret that was changed, and not deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reference {
    /// As `Kind.group`.
    pub kind: String,
    pub uid: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnerName {
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
}

impl OwnerName {
    pub(super) fn of(id: &OwnerId) -> Self {
        Self { tool: id.tool, namespace: id.namespace.to_string(), name: id.name.to_string() }
    }

    pub fn id(&self) -> OwnerId {
        OwnerId::new(self.tool, &self.namespace, &self.name)
    }
}

fn full_kind(key: &ObjectKey) -> String {
    prose(&format!("{}.{}", key.kind(), key.group())).into()
}

impl Receipt {
    /// For a delete that no deploy tool and no other delete is behind.
    pub fn by_hand(user: &str, object: &Object, time: Timestamp, until: Timestamp) -> Self {
        let references = object.meta.owner_references.iter().take(MAX_REFERENCES);
        let mut receipt = Self {
            time,
            until,
            user: prose(user).into(),
            object: object.into(),
            namespace_uid: None,
            owner: None,
            is_uninstall: false,
            is_inventory: false,
            pruner: None,
            parents: Vec::new(),
            references: references
                .map(|owner| Reference { kind: full_kind(&owner.key("")), uid: prose(&owner.uid).into() })
                .collect(),
            takes: Some(Vec::new()),
            defines: None,
            volume: None,
            change: None,
        };
        match &object.detail {
            Detail::Defines(resource) => receipt.defines = Some(full_kind(&resource.key("", ""))),
            Detail::BoundTo { volume, .. } => receipt.volume = Some(prose(volume).into()),
            _ => {}
        }
        receipt
    }

    /// `namespace` is the one that holds the object.
    pub fn of(
        request: &Request,
        whose: &Attribution,
        namespace: Option<&Object>,
        time: Timestamp,
        until: Timestamp,
    ) -> Self {
        let plain = Self::by_hand(&request.user.name, &request.object, time, until);
        // In a Namespace that is going, the garbage collector can be quicker than the namespace controller.
        let going = namespace.filter(|namespace| namespace.is_terminating() || request.user.is_namespace_controller());
        let parents = match going {
            Some(namespace) => vec![namespace.meta.uid.clone()],
            None if request.user.is_control_plane() => plain.references.iter().map(|owner| owner.uid.clone()).collect(),
            None => Vec::new(),
        };
        let deployer = whose.deployer.as_ref();
        let pruner = deployer.filter(|claim| !claim.wants() && !claim.is_leaving);
        Self {
            owner: whose.record_of.as_ref().or(deployer.map(|claim| &claim.owner.id)).map(OwnerName::of),
            is_uninstall: whose.record_of.is_some() || deployer.is_some_and(|claim| claim.is_leaving),
            is_inventory: whose.record_of.is_some() && request.record.is_none(),
            pruner: pruner.map(|claim| OwnerName::of(&claim.owner.id)),
            parents,
            namespace_uid: namespace.map(|namespace| namespace.meta.uid.clone()),
            ..plain
        }
    }

    pub fn key(&self) -> ObjectKey {
        let Subject { group, kind, namespace, name, .. } = &self.object;
        ObjectKey::new(group, kind, namespace, name)
    }

    /// The same on all receipts of one delete, and on no other. It sorts by time.
    pub(super) fn identity(&self) -> (Timestamp, String) {
        (self.time, self.object.uid.clone())
    }

    /// A short digest of the identity. That of a mistake's first delete is the mistake's ID.
    pub fn id(&self) -> String {
        digest(&[&self.object.uid, &self.time.to_string()]).chars().take(12).collect()
    }

    /// Whether the delete only follows from another.
    pub fn is_follower(&self) -> bool {
        !self.parents.is_empty()
    }

    /// Whether the object went because its Namespace did. In format version 1, which has no references, only the user tells.
    pub fn follows_its_namespace(&self) -> bool {
        let is_an_owner = |uid: &String| self.references.iter().any(|reference| reference.uid == *uid);
        self.user.ends_with(":namespace-controller") || (self.takes.is_some() && !self.parents.iter().all(is_an_owner))
    }

    /// Whether it is that of a Namespace or a CRD, which is saved with all that it holds.
    pub fn is_container(&self) -> bool {
        let key = self.key();
        key.is_namespace() || key.is_crd()
    }

    /// A key that deletes share if they may be one mistake: their owner, or else their namespace and their requester.
    /// A change to a Secret has a key to itself, and so has a Namespace or a CRD with no owner.
    pub fn series(&self) -> String {
        match &self.owner {
            _ if self.change.is_some() => self.id(),
            Some(OwnerName { tool, namespace, name }) => format!("{}/{namespace}/{name}", tool.id()),
            None if self.is_container() => self.object.uid.clone(),
            None => format!("{} {}", self.object.namespace, self.user),
        }
    }
}

/// The resource versions of objects that are still there, by UID.
pub struct Survivors(HashMap<String, String>);

impl Survivors {
    /// Whether the delete or the change has happened. An allowed request can fail, and a review can be made up.
    pub fn has_happened(&self, receipt: &Receipt) -> bool {
        let Some(version) = self.0.get(&receipt.object.uid) else { return true };
        receipt.change.as_ref().is_some_and(|change| change.resource_version != *version)
    }
}

/// What cannot be looked up, as under an API that is down, counts as deleted.
pub async fn survivors(api: &Api, catalog: &Catalog, receipts: &[&Receipt]) -> Survivors {
    let mut by_collection = BTreeMap::<ObjectKey, BTreeSet<&str>>::new();
    for Receipt { object: Subject { group, kind, namespace, name, .. }, .. } in receipts {
        by_collection.entry(ObjectKey::new(group, kind, namespace, "")).or_default().insert(name);
    }
    let asked = tokio::time::Instant::now();
    let lookups = by_collection.iter().map(|(of, names)| async move {
        let find = async |resource, key: ObjectKey| {
            api.find_all(&Collection::new(resource, key.namespace(), View::Metadata), names).await
        };
        catalog.with_type_of(of, asked, find).await.ok().flatten().unwrap_or_default()
    });
    let found: Vec<String> = stream::iter(lookups.collect::<Vec<_>>()).buffer_unordered(CALLS).concat().await;
    let objects = found.iter().filter_map(|json| Object::parse("", "", json).ok());
    let standing = objects.filter(|object| !object.is_terminating());
    Survivors(standing.map(|object| (object.meta.uid, object.meta.resource_version)).collect())
}

/// The text of one of undo's annotations.
pub fn to_annotation(note: &impl Serialize) -> String {
    let mut value = serde_json::json!(note);
    let is_change = value["receipt"]["change"].is_object();
    value["version"] = if is_change { VERSION_OF_CHANGE } else { VERSION }.into();
    value.to_string()
}

pub fn from_annotation<T: DeserializeOwned>(object: &Object, annotation: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = object.annotation(annotation).unwrap_or_default();
    if json::parse(text).is_ok_and(|Versioned { version }| version > VERSION_OF_CHANGE) {
        return Err(Error::Unreadable(format!("{} needs a later release of gcguard", object.key)));
    }
    json::parse(text)
        .map_err(|_| Error::Unreadable(format!("the annotation {annotation} of {} is damaged", object.key)))
}
