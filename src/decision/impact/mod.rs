//! What a delete takes with it. There is one walk: the rules and undo filter its result, and `explain` prints it.

pub mod garbage;
pub mod listed;
pub mod remote;
mod routes;
mod walk;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

pub use self::routes::Routes;
use self::walk::Walk;
use crate::model::{Facts, Gap, Known, Object, ObjectKey, OwnerId, Request};
use crate::policy::Policy;

/// What a walk looks for. It reads nothing that cannot lead there, so an ordinary delete reads nothing at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// What the Namespace holds.
    Contents,
    /// The instances of the CRD, or of the CRDs that the garbage collector would delete next.
    Instances,
    /// The volume claims. Of a Namespace, only its own: one that follows it from elsewhere has a delete of its own.
    Claims,
    /// The volumes that would be wiped.
    Volumes,
    /// The holders of outside things, short of those that the index knows to be harmless.
    Data,
    /// All holders.
    Things,
    /// The Deployments, StatefulSets and DaemonSets.
    Workloads,
    /// Those of them that run.
    Running,
    /// What is protected at this time.
    Protected(Timestamp),
    /// The owners that would delete data, a Namespace or a CRD in another cluster.
    Spokes,
    /// All owners, whichever cluster they deploy to.
    Owners,
    Everything,
}

/// Why one object goes with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// From a Namespace to what it holds.
    Contents,
    /// From a CRD to its instances.
    Instances,
    /// From an owner or a tracker to what its tool deletes with it.
    Deploys,
    /// From an object to a dependent that has no other living owner.
    OwnerReference,
    /// From an operator's resource to the claims that the operator finds by their labels, and deletes.
    Finalizer,
    /// From a Crossplane claim to its composite, and to the holders that are composed for it.
    Claim,
    /// From a bound PVC to a volume that is not retained.
    Volume,
}

pub struct Taken {
    pub object: Arc<Object>,
    /// The object that takes it along.
    pub with: ObjectKey,
    pub edge: Edge,
}

#[derive(Default)]
pub struct Impact {
    pub taken: BTreeMap<ObjectKey, Taken>,
    /// How many more instances there are, at most, than were listed.
    pub unread: usize,
    /// What could not be followed.
    pub gaps: Vec<Gap>,
    /// The owners that were followed, by the objects that stand for them.
    owners: HashMap<ObjectKey, OwnerId>,
}

impl Impact {
    /// A fact that is still pending leaves its part out: the engine fetches it, and asks again.
    pub fn of(request: &Request, facts: &dyn Facts, policy: &Policy, goal: Goal) -> Self {
        if request.is_delete() { Walk::new(request, facts, policy, goal).run() } else { Self::default() }
    }

    /// In the order of their keys.
    pub fn by(&self, edge: Edge) -> impl Iterator<Item = &Taken> {
        self.taken.values().filter(move |taken| taken.edge == edge)
    }

    /// The object with this key, then the one that takes it along, and so on, short of the request's own.
    pub fn way_to<'a>(&'a self, key: &ObjectKey) -> impl Iterator<Item = &'a Taken> {
        std::iter::successors(self.taken.get(key), |taken| self.taken.get(&taken.with))
    }

    /// The nearest owner on that way, which is the one whose tool sends the delete.
    pub fn deployer_of(&self, key: &ObjectKey) -> Option<&OwnerId> {
        self.owners.get(&self.way_to(key).find(|step| step.edge == Edge::Deploys)?.with)
    }

    pub fn is_pending(&self) -> bool {
        self.gaps.contains(&Gap::Pending)
    }

    /// For concluding that nothing more would go.
    pub fn require_complete(&self) -> Known<()> {
        self.gaps.first().cloned().map_or(Ok(()), Err)
    }
}
