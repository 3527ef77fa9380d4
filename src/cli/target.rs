//! From `TYPE/NAME` or `TYPE NAME` to the object.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use crate::cluster::api::{Api, Collection, Served, Types, View, view_of_one};
use crate::cluster::dump::Dump;
use crate::formats::text::{first_few, prose};
use crate::model::{Object, ObjectKey, Record, Resource};
use crate::tools::{doomed_record, record_kinds};

pub struct Target<'a> {
    kind: &'a str,
    name: &'a str,
}

pub struct Found {
    pub resource: Resource,
    pub object: Object,
    pub record: Option<Arc<Record>>,
}

impl<'a> Target<'a> {
    /// `TYPE/NAME...` or `TYPE NAME...`, as kubectl takes them.
    pub fn all(words: &'a [String]) -> Result<Vec<Self>> {
        let joined = |word: &'a String| word.split_once('/').map(|(kind, name)| Self { kind, name });
        let targets = match words {
            [kind, names @ ..] if !kind.contains('/') => Some(names.iter().map(|name| Self { kind, name }).collect()),
            _ => words.iter().map(joined).collect::<Option<Vec<_>>>(),
        };
        let is_whole = |Self { kind, name }: &Self| !kind.is_empty() && !name.is_empty() && !name.contains('/');
        let targets = targets.filter(|targets| !targets.is_empty() && targets.iter().all(is_whole));
        targets.context("name an object as TYPE/NAME or TYPE NAME, and its namespace with -n")
    }

    pub fn as_namespace(&self) -> Option<&'a str> {
        ["ns", "namespace", "namespaces"].contains(&self.kind.to_lowercase().as_str()).then_some(self.name)
    }

    /// Whether it names this key, in a cluster of these types.
    pub fn names(&self, key: &ObjectKey, types: &Types, namespace: &str) -> bool {
        let meant = types.named(self.kind).unwrap_or_default();
        meant.iter().any(|served| served.resource.key(namespace, self.name) == *key)
    }

    /// Without a namespace, in that of the kubeconfig's context.
    pub async fn in_cluster(&self, api: &Api, types: &Types, namespace: Option<&str>) -> Result<Found> {
        let types = types.named(self.kind)?;
        let mut found = Vec::new();
        let namespace = namespace.unwrap_or_else(|| api.default_namespace());
        for served in &types {
            let resource = &served.resource;
            let namespace = if served.is_namespaced { namespace } else { "" };
            let key = resource.key(namespace, self.name);
            let is_record = record_kinds().any(|kind| kind.role.deletes_others() && kind.holds(&key));
            let view = if is_record { View::Whole } else { view_of_one(resource) };
            let json = api.get(&Collection::new(resource.clone(), namespace, view), self.name).await;
            if let Some(json) = json.map_err(|error| anyhow!("cannot read {key}: {}", error.in_detail()))? {
                let object = Object::parse(&resource.group, &resource.kind, &json)?;
                found.push(Found { resource: resource.clone(), record: doomed_record(&object, &json), object });
            }
        }
        let is_namespaced = types.iter().any(|served| served.is_namespaced);
        let place = if is_namespaced { format!("the namespace {}", prose(namespace)) } else { "the cluster".into() };
        self.only(found, &types, &place)
    }

    /// Without a namespace, in whichever one has it.
    pub fn in_files(&self, files: &Dump, types: &Types, namespace: Option<&str>) -> Result<Found> {
        let types = types.named(self.kind)?;
        let mut found = Vec::new();
        for Served { resource, .. } in &types {
            let is_meant = |object: &&Arc<Object>| {
                let own = object.key.namespace();
                object.key.name() == self.name && (own.is_empty() || namespace.is_none_or(|wanted| wanted == own))
            };
            found.extend(files.of_kind(&resource.group, &resource.kind).filter(is_meant).map(|object| Found {
                resource: resource.clone(),
                record: files.doomed_record(&object.key),
                object: Object::clone(object),
            }));
        }
        let place = namespace.map(|name| format!("the namespace {} of ", prose(name))).unwrap_or_default();
        self.only(found, &types, &format!("{place}the state"))
    }

    /// The single match. `place` says where it was looked for.
    fn only(&self, mut found: Vec<Found>, types: &[&Served], place: &str) -> Result<Found> {
        if found.len() > 1 {
            let names = found.iter().map(|Found { resource, object, .. }| match resource.group.as_str() {
                "" => object.key.to_string(),
                group => format!("{} of {}", object.key, prose(group)),
            });
            let names = first_few(names, found.len());
            bail!("that could be {names}: say which with -n, or with TYPE.GROUP/NAME");
        }
        let kind = types.first().map_or(self.kind, |served| &served.resource.kind);
        found.pop().ok_or_else(|| anyhow!("there is no {} {} in {place}", prose(kind), prose(self.name)))
    }
}
