//! Which objects an override is for: named ones, those with some labels, or all of an owner's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};

use crate::cli::ask::Opened;
use crate::cli::flags::{Namespaces, owner};
use crate::cli::target::{Found, Target};
use crate::cluster::api::{Api, Collection, Error as ApiError, Served, Types, View, list_objects, view_of};
use crate::formats::text::first_few;
use crate::model::{EntryState, Object, ObjectKey, OwnerId, Record, Resource, Tool};
use crate::tools::adapter;

const CONCURRENT_READS: usize = 8;

#[derive(clap::Args)]
pub struct Selection {
    /// The objects: TYPE/NAME..., or TYPE NAME...; with -l, the types, as TYPE[,TYPE...]
    #[arg(value_name = "TYPE/NAME", required_unless_present_any = ["selector", "owner"])]
    targets: Vec<String>,
    /// Every object with these labels, of any type unless some are named
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = selector)]
    selector: Option<String>,
    /// Every object that this owner lists: its tool, as the policy names it, and its name, as in helm/web. -n is its namespace
    #[arg(long, value_name = "TOOL/NAME", value_parser = owner, conflicts_with_all = ["targets", "selector", "all_namespaces"])]
    owner: Option<(Tool, String)>,
    #[command(flatten)]
    namespaces: Namespaces,
}

/// An empty one, as from a variable that is not set, would select everything.
fn selector(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it must not be empty") } else { Ok(text.into()) }
}

/// The objects, and a message for each read that failed.
type Selected = (Vec<Found>, Vec<String>);

impl Selection {
    pub fn is_bulk(&self) -> bool {
        self.selector.is_some() || self.owner.is_some()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespaces.namespace.as_deref()
    }

    pub fn needs_records(&self) -> bool {
        self.owner.is_some()
    }

    pub async fn find(&self, api: &Api, types: &Types, opened: Option<&Opened>) -> Result<Selected> {
        let namespace = self.namespace().unwrap_or_else(|| api.default_namespace());
        if let Some(((tool, name), opened)) = self.owner.as_ref().zip(opened) {
            return of_owner(api, &OwnerId::new(*tool, namespace, name), opened).await;
        }
        let scope = if self.namespaces.all_namespaces { "" } else { namespace };
        match (&self.selector, &self.targets[..]) {
            (Some(selector), []) => {
                let types = types.0.iter().filter(|served| served.is_namespaced || scope.is_empty());
                // A controller's objects copy its labels, and need no override to be garbage-collected with it.
                let is_own = |object: &Object| !object.has_controller() && !object.inherits_labels();
                Ok(list(api, types.collect(), scope, selector, is_own).await)
            }
            (Some(selector), [names]) if !names.contains('/') => {
                let types = names.split(',').map(|name| types.named(name)).collect::<Result<Vec<_>, _>>()?;
                Ok(list(api, types.concat(), scope, selector, |_| true).await)
            }
            (Some(_), _) => Err(anyhow!("with -l, name only types, as in deploy,svc")),
            (None, _) if self.namespaces.all_namespaces => Err(anyhow!("an object is named with -n, not with -A")),
            (None, words) => {
                // All are found before any is changed, so that a typo changes nothing.
                let mut found = Vec::new();
                for target in Target::all(words)? {
                    found.push(target.in_cluster(api, types, Some(namespace)).await?);
                }
                Ok((found, Vec::new()))
            }
        }
    }
}

/// The objects of every type that `keep` picks, in one namespace or, if that is empty, in the whole cluster.
pub async fn list_everything(api: &Api, types: &Types, namespace: &str, keep: impl Fn(&Object) -> bool) -> Selected {
    let types = types.0.iter().filter(|served| served.is_namespaced || namespace.is_empty());
    list(api, types.collect(), namespace, "", keep).await
}

async fn list(
    api: &Api,
    types: Vec<&Served>,
    namespace: &str,
    selector: &str,
    keep: impl Fn(&Object) -> bool,
) -> Selected {
    let one = async |served: &Served| {
        let resource = &served.resource;
        let mut found = Vec::new();
        let namespace = if served.is_namespaced { namespace } else { "" };
        let collection = Collection::new(resource.clone(), namespace, View::Metadata).matching(selector);
        let add = |object, _: &str| {
            if keep(&object) {
                found.push(Found { resource: resource.clone(), object, record: None });
            }
        };
        list_objects(api, &collection, add).await.map_err(|error| (served.full_name(), error))?;
        Ok::<_, (String, ApiError)>(found)
    };
    let guarded = types.into_iter().filter(|served| !served.resource.key("", "").is_never_intercepted());
    let lists: Vec<_> = stream::iter(guarded).map(one).buffered(CONCURRENT_READS).collect().await;
    let mut found = BTreeMap::new();
    let mut failed_by_cause = BTreeMap::<String, Vec<String>>::new();
    for list in lists {
        match list {
            Ok(objects) => {
                for one in objects {
                    let key = one.object.key.clone();
                    found.insert((key.namespace().to_owned(), key), one);
                }
            }
            Err((name, error)) => {
                let hint =
                    if error == ApiError::Status(400) && !selector.is_empty() { ", so check the selector" } else { "" };
                failed_by_cause.entry(error.in_detail() + hint).or_default().push(name);
            }
        }
    }
    let problems =
        failed_by_cause.iter().map(|(cause, names)| format!("cannot list {}: {cause}", first_few(names, names.len())));
    (found.into_values().collect(), problems.collect())
}

async fn of_owner(api: &Api, id: &OwnerId, opened: &Opened) -> Result<Selected> {
    let owner = opened.owner(id)?;
    let entries = owner.entries().filter(|entry| entry.state != EntryState::Hook && !entry.key.is_never_intercepted());
    let entries: BTreeSet<&ObjectKey> = entries.map(|entry| &entry.key).collect();
    let places: BTreeMap<ObjectKey, &Resource> = entries
        .into_iter()
        .filter_map(|entry| opened.types.place(entry))
        .map(|(resource, key)| (key, resource))
        .collect();
    let read = async |(key, resource): (ObjectKey, &Resource)| {
        let json = api.get(&Collection::new(resource.clone(), key.namespace(), view_of(resource)), key.name()).await;
        let json = json.map_err(|error| anyhow!("cannot read {key}: {}", error.in_detail()))?;
        let object = json.map(|json| Object::parse(key.group(), key.kind(), &json)).transpose()?;
        anyhow::Ok(object.map(|object| Found { resource: resource.clone(), object, record: None }))
    };
    let reads: Vec<_> = stream::iter(places).map(read).buffered(CONCURRENT_READS).collect().await;
    let mut problems = Vec::from_iter(adapter(id.tool).reader.fault(&owner).map(Record::describe_fault));
    let mut found = Vec::new();
    for read in reads {
        match read {
            Ok(object) => found.extend(object),
            Err(problem) => problems.push(problem.to_string()),
        }
    }
    Ok((found, problems))
}
