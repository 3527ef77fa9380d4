//! How a namespace's admin has a replica do what needs rights outside that namespace.
//!
//! A review can be made up, so a replica believes nothing in one. The command stores its request in a [`role`], which the
//! API server lets only such an admin create, and then sends an inquiry that names the Role. The replica reads the request
//! from there, and answers in its refusal of the inquiry. That text gets into logs, so the answer is [sealed](seal).

mod client;
pub mod role;
pub mod seal;

use serde::{Deserialize, Serialize};

pub use self::client::{Client, Error};
use self::role::Rule;
use crate::cluster::api::{self, Api};
use crate::cluster::live::access::review;
use crate::model::{Resource, User};

/// In the text of a refusal, the JSON of an [`Answer`] comes after this.
pub const PREFIX: &str = "[team] ";

/// Variants and fields may be added; none may change or go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ask {
    Release {
        id: String,
        reason: String,
    },
    /// One page of the receipts of what was deleted. It begins after the Secret of this name, or with the first if that is empty.
    Receipts {
        after: String,
    },
    /// The objects of these deletes, each given by the names of its Secrets.
    Objects {
        deletes: Vec<Vec<String>>,
    },
    Volumes {
        names: Vec<String>,
    },
    ChangeVolume {
        name: String,
        step: VolumeStep,
    },
}

/// The steps of a restore that write to a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum VolumeStep {
    StopClock,
    Reserve,
    Settle,
}

impl Ask {
    /// Such a request is not carried out on a dry run.
    pub fn has_side_effects(&self) -> bool {
        matches!(self, Self::Release { .. } | Self::ChangeVolume { .. })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Sealed(seal::Sealed),
    /// Why not. It is in the clear, and so names nothing that was saved.
    Refused(String),
}

/// The sender of a request, once a replica has read it back.
pub struct Admin {
    pub namespace: String,
    /// It tells the Namespace from earlier ones of its name.
    pub namespace_uid: String,
    /// As the review gave it. So it can narrow what `rules` allow, and never widen that.
    pub user: User,
    /// Those of the Role, all of which the API server found its writer to have.
    pub rules: Vec<Rule>,
}

impl Admin {
    /// Whether the sender may read every object of this type in the namespace.
    pub async fn may_get(&self, api: &Api, resource: &Resource) -> Result<bool, api::Error> {
        if !self.rules.iter().any(|rule| rule.allows("get", resource)) {
            return Ok(false);
        }
        may(api, &self.user, "get", resource, &self.namespace).await
    }
}

/// Of the stock roles, only `admin` may create a Role.
pub async fn is_admin(api: &Api, user: &User, namespace: &str) -> Result<bool, api::Error> {
    may(api, user, "create", &role::resource(), namespace).await
}

async fn may(api: &Api, user: &User, verb: &str, resource: &Resource, namespace: &str) -> Result<bool, api::Error> {
    let Resource { group, plural, .. } = resource;
    review(api, user, serde_json::json!({"verb": verb, "group": group, "resource": plural, "namespace": namespace}))
        .await
}
