//! What one counted delete is aimed at. It is stored in a hold: fields may be added, and none may change or go.

use serde::{Deserialize, Serialize};

use super::{ObjectKey, OwnerId, Tool};
use crate::formats::text::NAMED;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    /// The title of the object or the app, safe to print.
    pub name: String,
    /// The namespace that it is in, or that it is. `None` only in a stored hold that lacks it, until that is migrated.
    pub namespace: Option<String>,
    /// In a budget, two targets of one namespace that both have this set count as one, whatever their names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub covers_namespace: bool,
    /// In a plan, the object's. In a budget, that of the `sample_workload`.
    pub uid: String,
    /// How many apps it counts for: a child can be the parent of many.
    pub weight: usize,
    /// The first few workloads that go with it.
    #[serde(skip_serializing_if = "Vec::is_empty", with = "stored_workloads")]
    pub takes: Vec<ObjectKey>,
    /// How many there are in all.
    pub workloads: usize,
    /// The key of one of them, or of a binding. Once that has another uid, the app or the access is back.
    #[serde(rename = "witness", skip_serializing_if = "String::is_empty")]
    pub sample_workload: String,
    /// Of an app that is known by its marks. It is also back once another workload has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marks: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Retrying>,
}

impl Target {
    /// One object, which counts once and takes no workloads along.
    pub fn object(key: &ObjectKey, uid: &str) -> Self {
        Self {
            name: key.to_string(),
            namespace: Some(key.home().into()),
            uid: uid.into(),
            weight: 1,
            ..Self::default()
        }
    }

    /// It names one workload of each namespace before a second of any, so that the few show where all are.
    pub fn taking(self, workloads: &[ObjectKey]) -> Self {
        let mut seen = std::collections::HashSet::new();
        let (firsts, rest): (Vec<_>, Vec<_>) = workloads.iter().partition(|key| seen.insert(key.namespace()));
        Self {
            takes: firsts.into_iter().chain(rest).take(NAMED).cloned().collect(),
            workloads: workloads.len(),
            ..self
        }
    }

    pub fn generator(&self) -> Option<OwnerId> {
        self.parent.as_ref().filter(|parent| parent.is_generator).map(Retrying::id)
    }
}

/// The parent that goes on trying a delete until its source recovers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Retrying {
    pub tool: Tool,
    pub namespace: String,
    pub name: String,
    /// Since when its status called it idle as it asked, for a tool that writes its status only after a run.
    #[serde(default, rename = "rested", skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<String>,
    /// It makes its children from a generator. Its plan can grow from one pass to the next, and each pass has a known end.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_generator: bool,
}

impl Retrying {
    pub fn id(&self) -> OwnerId {
        OwnerId::new(self.tool, &self.namespace, &self.name)
    }
}

/// A workload is stored as `KIND NAMESPACE/NAME`. Its group is always `apps`.
mod stored_workloads {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::ObjectKey;

    pub fn serialize<S: Serializer>(keys: &[ObjectKey], output: S) -> Result<S::Ok, S::Error> {
        output.collect_seq(keys.iter().map(ToString::to_string))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<ObjectKey>, D::Error> {
        let key = |stored: &String| {
            let (kind, place) = stored.split_once(' ').unwrap_or(("", stored));
            let (namespace, name) = place.split_once('/').unwrap_or(("", place));
            ObjectKey::new("apps", kind, namespace, name)
        };
        Ok(Vec::<String>::deserialize(input)?.iter().map(key).collect())
    }
}
