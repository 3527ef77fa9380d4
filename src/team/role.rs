//! The Role in which a request is stored while it is being answered. Nothing is bound to it, so it grants nothing.
//!
//! It is a Role since the API server refuses to create or change one for a writer who lacks any of its rules:
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/registry/rbac/role/policybased/storage.go>
//! So a stored Role proves what the holder of its key may read, whatever name a review gives.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Ask;
use crate::cluster::api::{self, Api, Collection, View};
use crate::formats::json::{self, or_default};
use crate::model::{Object, Resource, names};

const VERSION: u32 = 1;
pub const NAME_PREFIX: &str = "gcguard-request-";
/// How long a stored request is honoured. A command that is killed leaves its Role behind, and its writer may later lose the
/// rights that the Role proves.
const LIFETIME: SignedDuration = SignedDuration::from_mins(2);

pub fn resource() -> Resource {
    Resource::new("rbac.authorization.k8s.io", "v1", "Role", "roles")
}

pub fn collection(namespace: &str) -> Collection {
    Collection::new(resource(), namespace, View::Whole)
}

/// Whether it is such a Role. No rule is about its delete, and undo does not save it.
pub fn is_one(object: &Object) -> bool {
    let Resource { group, kind, .. } = resource();
    object.key.is(&group, &kind)
        && object.key.name().starts_with(NAME_PREFIX)
        && object.annotation(names::REQUEST).is_some()
        && !object.has_protect_label()
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    #[serde(deserialize_with = "or_default")]
    verbs: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    api_groups: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    resource_names: Vec<String>,
}

fn has(list: &[String], word: &str) -> bool {
    list.iter().any(|listed| listed == "*" || listed == word)
}

impl Rule {
    /// On every object of the type.
    pub fn allows(&self, verb: &str, resource: &Resource) -> bool {
        has(&self.verbs, verb)
            && has(&self.api_groups, &resource.group)
            && has(&self.resources, &resource.plural)
            && self.resource_names.is_empty()
    }

    /// The part of it that lets whole types be read.
    pub fn for_reading(&self) -> Option<Self> {
        let mut resources = self.resources.clone();
        resources.retain(|resource| !resource.contains('/'));
        let is_needed = has(&self.verbs, "get") && self.resource_names.is_empty() && !resources.is_empty();
        is_needed.then(|| Self { verbs: vec!["get".into()], resources, ..self.clone() })
    }
}

/// The annotation on the Role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    version: u32,
    /// The public key to which the answer is sealed.
    pub key: String,
    pub ask: Ask,
}

impl Request {
    pub fn new(key: String, ask: Ask) -> Self {
        Self { version: VERSION, key, ask }
    }

    pub fn role(&self, name: &str, rules: &[Rule]) -> Value {
        let metadata = json!({
            "name": name,
            "labels": {names::REQUEST: "true"},
            "annotations": {names::REQUEST: json!(self).to_string()},
        });
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata, "rules": rules})
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the request is not stored in the namespace")]
    NotStored,
    #[error("the request is too old, or the replica's clock is not the API server's")]
    Expired,
    #[error("the request is damaged, or needs a later release of gcguard")]
    Unreadable,
    #[error("the request cannot be read back: {0}")]
    Api(#[from] api::Error),
}

/// A request as the API server has it.
pub struct Stored {
    pub request: Request,
    pub rules: Vec<Rule>,
}

impl Stored {
    pub async fn read(api: &Api, namespace: &str, name: &str) -> Result<Self, Error> {
        // With no namespace, the list would be of all.
        if namespace.is_empty() {
            return Err(Error::NotStored);
        }
        let found = api.find_all(&collection(namespace), &[name].into()).await?;
        Self::parse(found.first().ok_or(Error::NotStored)?, Timestamp::now())
    }

    fn parse(text: &str, now: Timestamp) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Role {
            #[serde(default, deserialize_with = "or_default")]
            rules: Vec<Rule>,
        }
        let Resource { group, kind, .. } = resource();
        let object = Object::parse(&group, &kind, text).map_err(|_| Error::Unreadable)?;
        if !is_one(&object) {
            return Err(Error::NotStored);
        }
        if object.meta.creation_timestamp.is_none_or(|created| now.duration_since(created) > LIFETIME) {
            return Err(Error::Expired);
        }
        let request = json::parse::<Request>(object.annotation(names::REQUEST).unwrap_or_default()).ok();
        let request = request.filter(|request| request.version == VERSION).ok_or(Error::Unreadable)?;
        let Role { rules } = json::parse(text).map_err(|_| Error::Unreadable)?;
        Ok(Self { request, rules })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = include_str!("../../tests/formats/request-v1.json");

    fn at(time: &str) -> Timestamp {
        format!("2026-03-01T{time}Z").parse().unwrap()
    }

    #[test]
    fn a_stored_request_counts_for_two_minutes_and_only_in_its_own_version() {
        let Stored { request, .. } = Stored::parse(STORED, at("12:02:00")).unwrap();
        assert_eq!(request.ask, Ask::Receipts { after: String::new() });
        assert_eq!(Stored::parse(STORED, at("12:02:01")).err(), Some(Error::Expired));
        let later = STORED.replace(r#"\"version\":1"#, r#"\"version\":2"#);
        assert_eq!(Stored::parse(&later, at("12:00:00")).err(), Some(Error::Unreadable));
        let ordinary = STORED.replace(NAME_PREFIX, "");
        assert_eq!(Stored::parse(&ordinary, at("12:00:00")).err(), Some(Error::NotStored));
    }

    #[test]
    fn a_rule_for_some_names_or_for_a_subresource_proves_nothing_about_the_type() {
        let secrets = Resource::new("", "v1", "Secret", "secrets");
        for (rule, is_proof) in [
            ("{verbs: [get], apiGroups: [''], resources: [secrets]}", true),
            ("{verbs: ['*'], apiGroups: ['*'], resources: ['*']}", true),
            ("{verbs: [get], apiGroups: [''], resources: [secrets], resourceNames: [one]}", false),
            ("{verbs: [get], apiGroups: [''], resources: [secrets/status]}", false),
            ("{verbs: [get], apiGroups: [example.com], resources: [secrets]}", false),
            ("{verbs: [delete], apiGroups: [''], resources: [secrets]}", false),
        ] {
            let parsed: Rule = serde_json::from_value(testkit::yaml(rule)).unwrap();
            assert_eq!(parsed.allows("get", &secrets), is_proof, "{rule}");
            assert_eq!(parsed.for_reading().is_some_and(|rule| rule.allows("get", &secrets)), is_proof, "{rule}");
        }
    }
}
