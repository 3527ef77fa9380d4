//! What a rule may ask about the cluster. Asking never waits: the answer is the fact, or a gap for the engine to fill.

use std::sync::Arc;

use jiff::Timestamp;

use super::{HOST_NAME, Holders, Object, ObjectKey, Owner, OwnerId, Record, Request, Resource, Series, Settings, User};

pub type Known<T> = Result<T, Gap>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    /// Not fetched yet. The engine fetches it and runs the rules again.
    #[error("a fact was not read")]
    Pending,
    /// It could not be read, for this reason. The text is the same each time, as it ends up in denials.
    #[error("{0}")]
    Unreadable(String),
}

/// As `collect`, but it asks for every fact before it reports a gap, so that they are fetched in one round.
pub fn collect_facts<T>(items: impl Iterator<Item = Known<T>>) -> Known<Vec<T>> {
    let items: Vec<Known<T>> = items.collect();
    if items.iter().any(|item| matches!(item, Err(Gap::Pending))) {
        return Err(Gap::Pending);
    }
    items.into_iter().collect()
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    /// An owner's records. With an empty namespace, the name is an id to search for, and several owners may answer.
    Owners(OwnerId),
    /// That the index has seen this owner being deleted, and with that all that its tool wrote before.
    Departure(OwnerId),
    /// At whichever version the cluster serves, and with the fields that the table of kinds names. The key may give a cluster-scoped object a namespace, as records do.
    Object(ObjectKey),
    Contents(ContentsOf),
    /// Whether this object's status says that it is a task which is over.
    HasEnded(ObjectKey),
    /// Whether RBAC gives this user that right.
    May(User, Right),
    /// A short wait, so that deletes that were sent at the same time can go first.
    Pause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Right {
    /// To override the guardrail of this name.
    Override(String),
    Patch(ObjectKey),
    Delete(ObjectKey),
    WriteStatus(ObjectKey),
    /// To create claims in this namespace, or StatefulSets that do.
    MakeClaims(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ContentsOf {
    Namespace(String),
    /// Only the volume claims of a namespace, which is one call and not one for every kind.
    Pvcs(String),
    Pods(String),
    /// The nodes with this host name.
    Hosts(String),
    Instances(Resource, Instances),
}

/// Which instances of a CRD to list. Terminating ones never are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Instances {
    All,
    WithoutOwnerReference,
    WithProtectLabel,
}

impl ContentsOf {
    pub fn admits(&self, object: &Object) -> bool {
        let key = &object.key;
        !object.is_terminating()
            && match self {
                Self::Hosts(name) => key.is("", "Node") && object.label(HOST_NAME) == Some(name),
                Self::Namespace(name) => key.namespace() == name && !key.is_never_intercepted(),
                Self::Pvcs(name) => key.namespace() == name && key.is_pvc(),
                Self::Pods(name) => key.namespace() == name && key.is_pod(),
                Self::Instances(resource, which) => {
                    key.is(&resource.group, &resource.kind)
                        && match which {
                            Instances::All => true,
                            Instances::WithoutOwnerReference => object.meta.owner_references.is_empty(),
                            Instances::WithProtectLabel => object.has_protect_label(),
                        }
                }
            }
    }
}

#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Arc<Object>>,
    /// If a long list was cut short, the most objects that it can have left out.
    pub unread: usize,
}

#[derive(Clone)]
pub enum Fact {
    Owners(Vec<Arc<Owner>>),
    Object(Option<Arc<Object>>),
    Contents(Arc<Contents>),
    Truth(bool),
    /// What was waited for has come.
    Arrived,
}

pub struct MarkedWorkload {
    pub key: ObjectKey,
    pub is_running: bool,
    pub created: Option<Timestamp>,
}

/// What the index has last seen. It may be out of date, so it says where to look, and a denial needs a live read.
pub trait IndexView {
    /// The owners whose records list this key.
    fn listers(&self, key: &ObjectKey) -> Vec<OwnerId>;

    /// The keys of this type that any record lists.
    fn listed(&self, resource: &Resource) -> Vec<ObjectKey>;

    /// The owner that the object with this key stands for.
    fn anchored_at(&self, key: &ObjectKey) -> Option<Arc<Owner>>;

    /// The objects in this namespace that stand for an owner.
    fn anchors_in(&self, namespace: &str) -> Vec<ObjectKey>;

    /// Those with an owner reference to this key, if they are PVCs, CRDs, Namespaces or anchors, or own one in turn.
    fn dependents(&self, key: &ObjectKey) -> Vec<ObjectKey>;

    /// The keys that start so, and have such dependents.
    fn with_dependents(&self, prefix: &str) -> Vec<ObjectKey>;

    /// The anchor or the tracker with this key, also if it is about another cluster.
    fn record_at(&self, key: &ObjectKey) -> Option<Arc<Record>>;

    /// The records that have this [`Record::source`], about any cluster.
    fn with_source(&self, source: u64) -> Vec<Arc<Record>>;

    /// The workloads and bindings that name this key.
    fn users(&self, key: &ObjectKey) -> Vec<ObjectKey>;

    /// Whether the object with this key has the protect label, or is known to be under a guardrail.
    fn is_protected(&self, key: &ObjectKey) -> bool;

    /// In the order of their keys.
    fn holders(&self, which: Holders) -> Vec<ObjectKey>;

    /// Whether the holder with this key is known to have settings under which its delete destroys nothing.
    fn is_harmless(&self, holder: &ObjectKey) -> bool;

    /// The series of this name among the holders of this key's kind and namespace. `None` while that kind's watch is stale.
    fn series(&self, member: &ObjectKey, name: &str) -> Option<Series>;

    /// The uid of the workload with this key, if it runs.
    fn running(&self, key: &str) -> Option<String>;

    /// The uid of the workload or the binding with this key, unless it is being deleted.
    fn uid_of(&self, key: &str) -> Option<String>;

    fn running_in(&self, namespace: &str) -> Vec<ObjectKey>;

    /// `marks` is as `tools::marks_of` gives it.
    fn workloads_with_marks(&self, marks: &str) -> Vec<MarkedWorkload>;

    /// Whether the running workload with this key has an owner reference.
    fn has_parent(&self, workload: &ObjectKey) -> bool;

    /// The keys of the records in this namespace, about any cluster.
    fn records_in(&self, namespace: &str) -> Vec<ObjectKey>;

    /// The records of all owners, about any cluster. Its cost grows with the cluster, so no common delete may need it.
    fn all_records(&self) -> Vec<Arc<Record>>;

    /// The tools' own configuration.
    fn settings(&self) -> Arc<Settings>;

    /// Whether a record is about this cluster, and not about one that its tool deploys to from here.
    fn is_local(&self, record: &Record) -> bool;
}

pub trait Facts {
    fn index(&self) -> &dyn IndexView;

    fn get(&self, need: Need) -> Known<Fact>;

    /// `Pending` while the facts come from the cache, for verdicts that must never rest on it.
    fn require_live(&self) -> Known<()>;
}

fn mismatch<T>() -> Known<T> {
    Err(Gap::Unreadable("the source answered another question".into()))
}

impl dyn Facts + '_ {
    pub fn owners(&self, id: &OwnerId) -> Known<Vec<Arc<Owner>>> {
        let Fact::Owners(owners) = self.get(Need::Owners(id.clone()))? else { return mismatch() };
        Ok(owners)
    }

    /// The owner that the object with this key stands for, or is a tracker of. The request's own copy of a record
    /// counts over the stored one.
    pub fn owner_behind(&self, key: &ObjectKey, request: &Request) -> Known<Option<Owner>> {
        let own = request.record.as_ref().filter(|record| record.key == *key);
        if own.is_some_and(|record| !self.index().is_local(record)) {
            return Ok(None);
        }
        let last_seen = || self.index().anchored_at(key).map(|owner| owner.id.clone());
        let Some(id) = own.map(|record| record.owner.clone()).or_else(last_seen) else { return Ok(None) };
        let mut owner = self.owners(&id)?.first().map_or_else(|| Owner::new(id), |owner| Owner::clone(owner));
        if let Some(record) = own {
            owner.put(record.clone());
        }
        Ok(Some(owner))
    }

    pub fn departure(&self, owner: &OwnerId) -> Known<()> {
        self.get(Need::Departure(owner.clone())).map(drop)
    }

    pub fn object(&self, key: &ObjectKey) -> Known<Option<Arc<Object>>> {
        let Fact::Object(object) = self.get(Need::Object(key.clone()))? else { return mismatch() };
        Ok(object)
    }

    pub fn namespace(&self, name: &str) -> Known<Option<Arc<Object>>> {
        if name.is_empty() { Ok(None) } else { self.object(&ObjectKey::of_namespace(name)) }
    }

    pub fn contents(&self, of: ContentsOf) -> Known<Arc<Contents>> {
        let Fact::Contents(contents) = self.get(Need::Contents(of))? else { return mismatch() };
        Ok(contents)
    }

    pub fn has_ended(&self, key: &ObjectKey) -> Known<bool> {
        self.truth(Need::HasEnded(key.clone()))
    }

    pub fn may(&self, user: &User, right: Right) -> Known<bool> {
        self.truth(Need::May(user.clone(), right))
    }

    fn truth(&self, need: Need) -> Known<bool> {
        let Fact::Truth(is_true) = self.get(need)? else { return mismatch() };
        Ok(is_true)
    }

    /// For a delete that passes because another of its group stays. Deletes that come side by side would each see the others
    /// stay, so the one whose key comes first waits a moment before it looks.
    pub fn let_others_go_first(&self) -> Known<()> {
        self.get(Need::Pause).map(drop)
    }
}
