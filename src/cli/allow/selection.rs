//! Which objects an override is for: named ones, those with some labels, or all of an owner's.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, stream};

use crate::cli::ask::Opened;
use crate::cli::flags::{Namespaces, owner};
use crate::cli::output::remark;
use crate::cli::target::{Found, Target};
use crate::cluster::api::{Api, Collection, Error as ApiError, Served, Types, View, list_objects, view_of};
use crate::formats::text::first_few;
use crate::model::shell::target;
use crate::model::{EntryState, Object, ObjectKey, OwnerId, Record, Resource, Tool};
use crate::tools::{adapter, advice};

const CONCURRENT_READS: usize = 8;

#[derive(clap::Args)]
pub struct Selection {
    /// The objects: TYPE/NAME..., or TYPE NAME...; TOOL/NAME, as in helm/web, for that owner's change as a whole; with -l, the types, as TYPE[,TYPE...]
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

/// An object to put an override on.
pub struct Picked {
    pub found: Found,
    /// The owner whose next change the override is for, if the object is a record of it.
    pub change_of: Option<OwnerId>,
}

impl From<Found> for Picked {
    fn from(found: Found) -> Self {
        Self { found, change_of: None }
    }
}

impl Picked {
    pub fn title(&self) -> String {
        let key = &self.found.object.key;
        self.change_of.as_ref().map_or_else(|| key.to_string(), |owner| format!("the next change of {owner} ({key})"))
    }
}

/// The objects, and a message for each read that failed.
type Selected<T = Found> = (Vec<T>, Vec<String>);

fn each_for_itself((found, problems): Selected) -> Selected<Picked> {
    (found.into_iter().map(Picked::from).collect(), problems)
}

impl Selection {
    pub fn is_bulk(&self) -> bool {
        self.selector.is_some() || self.owner.is_some()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespaces.namespace.as_deref()
    }

    pub fn names_a_whole_change(&self) -> bool {
        self.targets.iter().any(|word| owner(word).is_ok())
    }

    pub fn needs_records(&self) -> bool {
        self.owner.is_some() || self.names_a_whole_change()
    }

    pub async fn find(&self, api: &Api, types: &Types, opened: Option<&Opened>) -> Result<Selected<Picked>> {
        let namespace = self.namespace().unwrap_or_else(|| api.default_namespace());
        if let Some(((tool, name), opened)) = self.owner.as_ref().zip(opened) {
            return of_owner(api, &OwnerId::new(*tool, namespace, name), opened).await.map(each_for_itself);
        }
        let scope = if self.namespaces.all_namespaces { "" } else { namespace };
        match (&self.selector, &self.targets[..]) {
            (Some(selector), []) => {
                // A controller's objects copy its labels, and need no override to be garbage-collected with it.
                let is_own = |object: &Object| !object.has_controller() && !object.inherits_labels();
                Ok(each_for_itself(list_all_types(api, types, scope, selector, is_own).await))
            }
            (Some(selector), [names]) if !names.contains('/') => {
                let types = names.split(',').map(|name| types.named(name)).collect::<Result<Vec<_>, _>>()?;
                Ok(each_for_itself(list(api, types.concat(), scope, selector, |_| true).await.into_selected()))
            }
            (Some(_), _) => Err(anyhow!("with -l, name only types, as in deploy,svc")),
            (None, _) if self.namespaces.all_namespaces => Err(anyhow!("an object is named with -n, not with -A")),
            (None, words) => {
                // All are found before any is changed, so that a typo changes nothing.
                let mut found = Vec::new();
                let mut objects = Vec::new();
                for word in words {
                    match owner(word).ok().filter(|(tool, _)| types.named(tool.id()).is_err()).zip(opened) {
                        Some(((tool, name), opened)) => {
                            found.extend(as_a_whole(api, &OwnerId::new(tool, namespace, &name), opened).await?);
                        }
                        None => objects.push(word.clone()),
                    }
                }
                if !objects.is_empty() {
                    for target in Target::all(&objects)? {
                        found.push(target.in_cluster(api, types, Some(namespace)).await?.into());
                    }
                }
                let mut seen = BTreeSet::new();
                found.retain(|picked| seen.insert(picked.found.object.key.clone()));
                Ok((found, Vec::new()))
            }
        }
    }
}

/// The objects of every type that `keep` picks, in one namespace or, if that is empty, in the whole cluster.
pub async fn list_everything(api: &Api, types: &Types, namespace: &str, keep: impl Fn(&Object) -> bool) -> Selected {
    list_all_types(api, types, namespace, "", keep).await
}

/// No stock role may list every type of a namespace. So those that RBAC forbids are only remarked on, if others were listed.
async fn list_all_types(
    api: &Api,
    types: &Types,
    namespace: &str,
    selector: &str,
    keep: impl Fn(&Object) -> bool,
) -> Selected {
    let types = types.0.iter().filter(|served| served.is_namespaced || namespace.is_empty());
    let mut listed = list(api, types.collect(), namespace, selector, keep).await;
    if !namespace.is_empty()
        && listed.has_read_any
        && let Some(names) = listed.failed_by_cause.remove(&ApiError::Forbidden.in_detail())
    {
        remark(&format!("Left out, since you may not list them: {}.", first_few(&names, names.len())));
    }
    listed.into_selected()
}

struct Listed {
    found: Vec<Found>,
    has_read_any: bool,
    /// The types that could not be listed.
    failed_by_cause: BTreeMap<String, Vec<String>>,
}

impl Listed {
    fn into_selected(self) -> Selected {
        let problem = |(cause, names): (_, Vec<_>)| format!("cannot list {}: {cause}", first_few(&names, names.len()));
        (self.found, self.failed_by_cause.into_iter().map(problem).collect())
    }
}

async fn list(
    api: &Api,
    types: Vec<&Served>,
    namespace: &str,
    selector: &str,
    keep: impl Fn(&Object) -> bool,
) -> Listed {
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
    let has_read_any = lists.iter().any(Result::is_ok);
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
    Listed { found: found.into_values().collect(), has_read_any, failed_by_cause }
}

/// Where the override of an owner's whole change goes: on its records if its tool announces changes, or else on the object
/// that stands for it.
async fn as_a_whole(api: &Api, id: &OwnerId, opened: &Opened) -> Result<Vec<Picked>> {
    let owner = opened.owner(id)?;
    let read = async |key: &ObjectKey| {
        let name = [target(key)];
        let named = Target::all(&name)?.pop().context("it has no name")?;
        named.in_cluster(api, &opened.types, Some(key.namespace())).await
    };
    let mut picked = Vec::new();
    for key in advice(&owner).takes_consent {
        picked.push(Picked { found: read(&key).await?, change_of: Some(id.clone()) });
    }
    if picked.is_empty() {
        let anchor = owner.anchor().with_context(|| format!("{id} takes no override as a whole: use --owner"))?;
        picked.push(read(&anchor.key).await?.into());
    }
    Ok(picked)
}

pub async fn of_owner(api: &Api, id: &OwnerId, opened: &Opened) -> Result<Selected> {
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
