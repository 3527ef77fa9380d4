//! What is stored about one delete. Fields may be added; none may change or go.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::api::{Catalog, Error};
use crate::attribution::Attribution;
use crate::audit::Subject;
use crate::json;
use crate::model::{Object, ObjectKey, OwnerId, Request, Tool};
use crate::text::{digest, prose};

const VERSION: u32 = 1;
const MAX_PARENTS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub time: Timestamp,
    /// Until when it is kept. A later change of the policy does not move this.
    pub until: Timestamp,
    /// The review's word.
    pub user: String,
    pub object: Subject,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnerName {
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
}

impl OwnerName {
    fn of(id: &OwnerId) -> Self {
        Self { tool: id.tool, namespace: id.namespace.to_string(), name: id.name.to_string() }
    }

    pub fn id(&self) -> OwnerId {
        OwnerId::new(self.tool, &self.namespace, &self.name)
    }
}

impl Receipt {
    /// `namespace` is the one that holds the object.
    pub fn of(
        request: &Request,
        whose: &Attribution,
        namespace: Option<&Object>,
        [time, until]: [Timestamp; 2],
    ) -> Self {
        let deployer = whose.deployer.as_ref();
        let owners = request.object.meta.owner_references.iter().map(|reference| reference.uid.clone());
        let parents = match namespace.filter(|_| request.user.is_namespace_controller()) {
            Some(namespace) => vec![namespace.meta.uid.clone()],
            None => owners.filter(|_| request.user.is_control_plane()).take(MAX_PARENTS).collect(),
        };
        Self {
            time,
            until,
            user: prose(&request.user.name).into(),
            object: (&request.object).into(),
            owner: whose.record_of.as_ref().or(deployer.map(|claim| &claim.owner.id)).map(OwnerName::of),
            is_uninstall: whose.record_of.is_some() || deployer.is_some_and(|claim| claim.is_leaving),
            is_inventory: whose.record_of.is_some() && request.record.is_none(),
            pruner: deployer.filter(|it| !it.wants() && !it.is_leaving).map(|claim| OwnerName::of(&claim.owner.id)),
            parents,
        }
    }

    pub fn key(&self) -> ObjectKey {
        let Subject { group, kind, namespace, name, .. } = &self.object;
        ObjectKey::new(group, kind, namespace, name)
    }

    /// Unique to this delete. That of a mistake's first delete is the mistake's ID.
    pub fn id(&self) -> String {
        digest(&[&self.object.uid, &self.time.to_string()]).chars().take(12).collect()
    }

    /// The same for deletes that may be one mistake.
    pub fn series(&self) -> String {
        match (&self.owner, self.key()) {
            (Some(OwnerName { tool, namespace, name }), _) => format!("{}/{namespace}/{name}", tool.id()),
            (None, key) if key.is_namespace() || key.is_crd() => self.object.uid.clone(),
            (None, key) => format!("{} {}", key.namespace(), self.user),
        }
    }

    /// An allowed delete can still fail, and a review can be made up.
    pub async fn has_happened(&self, catalog: &Catalog) -> Result<bool, Error> {
        let live = catalog.object(&self.key(), tokio::time::Instant::now()).await?;
        Ok(live.is_none_or(|live| live.meta.uid != self.object.uid || live.is_terminating()))
    }
}

/// The text of an annotation that holds a receipt.
pub fn to_annotation(note: &impl Serialize) -> String {
    let mut value = serde_json::json!(note);
    value["version"] = VERSION.into();
    value.to_string()
}

/// The error says what is wrong with `object`, which is then left as it is.
pub fn from_annotation<T: DeserializeOwned>(object: &Object, annotation: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let text = object.annotation(annotation).unwrap_or_default();
    match json::parse(text) {
        Ok(Versioned { version }) if version > VERSION => {
            Err(format!("{} needs a later release of gcguard", object.key))
        }
        _ => json::parse(text).map_err(|_| format!("the annotation {annotation} of {} is damaged", object.key)),
    }
}
