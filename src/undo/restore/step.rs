//! The steps of a restore, and their order.

use std::cmp::Reverse;
use std::fmt;

use jiff::SignedDuration;
use serde_json::Value;

use super::values::PutBack;
use crate::model::kinds::{self, RestoreOrder};
use crate::model::{Object, ObjectKey};
use crate::tools::{Role, record_kinds, record_status};
use crate::undo::FullObject;

/// No step begins while one of an earlier stage is left. Those of one stage run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// First of all, so that no volume is wiped while a restore waits or is stuck.
    StopClock,
    /// A Namespace, a CRD or an owner that is still terminating would delete again what is restored.
    Ending,
    /// Whether a claim may be swapped out is known before anything is stopped for it.
    Allow,
    /// By the number of owners below it. A parent would undo what is done to its child.
    Suspend(Reverse<usize>),
    /// Until no Pod uses the claim that is in the way.
    Drain,
    /// The delete of that claim.
    Displace,
    /// Any other object that is still terminating.
    Going,
    /// Namespaces and CRDs.
    Container,
    /// What the API server or the binder looks up by name.
    Prerequisite,
    /// Released volumes are freed for their claims.
    Reserve,
    /// Claims, Secrets, and whatever else Pods need in order to start.
    Data,
    /// Until each claim is bound to its old volume.
    Bind,
    /// What stands for a thing outside the cluster, and then by their height those that would make another in its place.
    Outside(usize),
    /// All that could make an empty claim or a new Secret comes after the old ones.
    Other,
    /// Owner references, once their owners are there.
    Finish,
    /// Quotas, webhooks and the like. They come late, or they would judge or change objects that were admitted before.
    Gate,
    /// Helm's revisions, which helm-controller must find in place.
    Inventory,
    /// With these a deploy tool begins to act again.
    Owner,
    /// By the number of owners below it, so in the reverse order of `Suspend`.
    Resume(usize),
    /// What controllers have to make again.
    Remake,
    /// Until load balancers have given out their addresses.
    Address,
    /// Until controllers have found the things that were kept.
    Adopt,
}

impl Stage {
    /// The one in which a saved object is made.
    pub fn of_saved(saved: &FullObject) -> Self {
        match (Self::of(&saved.object), &saved.outside) {
            (Self::Other, Some(note)) => Self::Outside(note.height),
            (stage, _) => stage,
        }
    }

    /// The same, as far as its kind tells.
    pub fn of(object: &Object) -> Self {
        let key = &object.key;
        if record_kinds().any(|kind| kind.holds(key) && matches!(kind.role, Role::Anchor | Role::Generator)) {
            return Self::Owner;
        }
        if record_status(object).owner.is_some() {
            return Self::Inventory;
        }
        match kinds::fixed(key).restored {
            Some(RestoreOrder::Container) => Self::Container,
            Some(RestoreOrder::Prerequisite) => Self::Prerequisite,
            Some(RestoreOrder::Data) => Self::Data,
            None => Self::Other,
            Some(RestoreOrder::Gate) => Self::Gate,
        }
    }
}

pub struct Step {
    /// The object for whose sake it is taken, and which is not back if it fails.
    pub about: ObjectKey,
    pub stage: Stage,
    pub action: Action,
}

pub enum Action {
    /// For this, in words that follow "wait until".
    Wait(String),
    StopClock {
        volume: String,
    },
    /// Frees a released volume for a claim of the old one's name.
    Reserve {
        volume: String,
        /// That of the claim which the volume had when it was read.
        claim_uid: String,
    },
    /// Gives a volume that is bound again its old reclaim policy.
    Settle {
        volume: String,
    },
    /// `managers` are its old field managers, unless owner references have to come first.
    Create {
        manifest: FullObject,
        managers: Option<Value>,
    },
    /// Merge patches, one after the other.
    Patch {
        target: FullObject,
        purpose: Purpose,
        patches: Vec<Value>,
    },
    /// Gives a claim an override unless it has one, and tries its delete and the making of its successor in dry runs.
    Allow {
        claim: FullObject,
        patch: Option<Value>,
        successor: Value,
    },
    /// Gives a Secret's keys their old values.
    PutBack(Box<PutBack>),
    DeletePod(FullObject),
    /// Retains the claim's volume for the time `keep`, and deletes the claim.
    Displace {
        claim: FullObject,
        keep: SignedDuration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Kubernetes has made the object again, but bare.
    Fill,
    Finish,
    Suspend,
    Resume,
    Unmark,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Action::Wait(what) => write!(f, "wait until {what}"),
            Action::StopClock { volume } => write!(f, "stop the clock of {}", ObjectKey::of_volume(volume)),
            Action::Reserve { volume, .. } => write!(f, "free {} for {}", ObjectKey::of_volume(volume), self.about),
            Action::Settle { volume } => write!(f, "give {} its old reclaim policy", ObjectKey::of_volume(volume)),
            Action::Create { manifest, .. } => write!(f, "create {}", manifest.key()),
            Action::Patch { target, purpose, .. } => match purpose {
                Purpose::Fill => write!(f, "give {} its old settings", target.key()),
                Purpose::Finish => write!(f, "give {} its owners and field managers", target.key()),
                Purpose::Suspend => write!(f, "suspend {}", target.key()),
                Purpose::Resume => write!(f, "resume {}", target.key()),
                Purpose::Unmark => write!(f, "take the restore's marks off {}", target.key()),
            },
            Action::Allow { claim, .. } => write!(f, "allow the delete of {}", claim.key()),
            Action::PutBack(values) => values.fmt(f),
            Action::DeletePod(pod) => write!(f, "delete {}, which has finished", pod.key()),
            Action::Displace { claim, .. } => write!(f, "swap out {}, and keep its volume", claim.key()),
        }
    }
}
