//! One listing of a live cluster, so that judging every object takes no further read.

use std::cell::RefCell;

use futures::{StreamExt, stream};

use super::Dump;
use crate::cluster::api::{Api, Collection, Error, Served, View, api_services, list_objects, served_version, view_of};
use crate::cluster::index::Watch;
use crate::model::kinds::Kinds;
use crate::model::{Object, Resource, Tool};
use crate::policy::Policy;
use crate::tools::{RecordKind, record_kinds};

const CONCURRENT_LISTS: usize = 8;

pub struct Snapshot {
    pub files: Dump,
    /// What could not be listed.
    pub unread: Vec<Unread>,
}

#[derive(Default)]
pub struct Unread {
    /// As RBAC names it: `deployments.apps`.
    pub resource: String,
    /// The tool whose records these are.
    pub tool: Option<Tool>,
    pub cause: String,
    /// RBAC forbids the list, and the scan is of one namespace. That is usual for a team, so the scan does not fail.
    pub is_beyond_reach: bool,
    /// The objects in the scanned namespace were read, but not those elsewhere.
    pub is_partial: bool,
}

/// One list to make.
enum Job<'a> {
    Objects(&'a Served),
    Records(&'static RecordKind),
}

impl Snapshot {
    /// Lists the metadata of every object, and the tools' records in full. With a `namespace`, objects come from that
    /// one, and records from anywhere, since an owner can live elsewhere. `progress` is told how many lists are done,
    /// and of how many.
    pub async fn take(
        api: &Api,
        types: &[Served],
        namespace: &str,
        policy: &Policy,
        progress: impl Fn(usize, usize),
    ) -> Self {
        let is_wanted = |served: &&Served| {
            let key = served.resource.key("", "");
            // A claim's database and a snapshot's content are cluster-scoped.
            let bears_on_data = || !policy.kinds().fields_of_kind(key.group(), key.kind()).is_empty();
            (served.is_namespaced || namespace.is_empty() || bears_on_data())
                && !key.is_never_intercepted()
                && (policy.reads_secrets() || !key.is("", "Secret"))
        };
        let objects = types.iter().filter(is_wanted).map(Job::Objects);
        let records = record_kinds().filter(|kind| Watch::Records(kind).is_enabled(policy)).map(Job::Records);
        let jobs: Vec<Job> = records.chain(objects).collect();
        let lister = Lister { api, namespace, kinds: policy.kinds(), files: RefCell::default() };
        let mut unread = Vec::from_iter(lister.own_namespace().await);
        // Discovery leaves out the types of an API that is down.
        let dead = api_services(api).await.unwrap_or_default().into_iter().filter(|api| !api.is_available);
        unread.extend(dead.map(|api| Unread {
            resource: format!("the types of {}/{}", api.group, api.version),
            cause: "its APIService is not available".into(),
            ..Unread::default()
        }));
        let mut lists = stream::iter(&jobs).map(|job| lister.run(job)).buffer_unordered(CONCURRENT_LISTS).enumerate();
        while let Some((done, missed)) = lists.next().await {
            unread.extend(missed);
            progress(done + 1, jobs.len());
        }
        unread.sort_by(|one, other| {
            (&one.resource, one.tool, one.is_beyond_reach).cmp(&(&other.resource, other.tool, other.is_beyond_reach))
        });
        unread.dedup_by(|one, other| (&one.resource, one.tool) == (&other.resource, other.tool));
        Self { files: lister.files.take(), unread }
    }
}

/// Makes the lists, and collects their objects.
struct Lister<'a> {
    api: &'a Api,
    namespace: &'a str,
    kinds: Kinds<'a>,
    files: RefCell<Dump>,
}

impl Lister<'_> {
    fn add(&self, object: Object, json: &str, is_whole: bool) {
        let mut files = self.files.borrow_mut();
        // A ConfigMap or a Secret can also be a tool's record, and its metadata alone would read as a broken one.
        let is_watched = |watch: Watch| watch.sees_labels_of(&object.key) && !matches!(watch, Watch::Protected(_));
        if is_whole || Watch::all().any(is_watched) {
            files.add_index_items(&object, json);
        }
        files.keep(object);
    }

    async fn own_namespace(&self) -> Option<Unread> {
        match self.api.get(&Collection::new(Resource::namespaces(), "", View::Metadata), self.namespace).await {
            Ok(json) => {
                let json = json?;
                self.add(Object::parse("", "Namespace", &json).ok()?, &json, false);
                None
            }
            Err(error) => Some(self.unread("", "namespaces", &error)),
        }
    }

    /// Returns what could not be listed, if anything.
    async fn run(&self, job: &Job<'_>) -> Option<Unread> {
        match job {
            Job::Objects(Served { resource, is_namespaced, .. }) => {
                let namespace = if *is_namespaced { self.namespace } else { "" };
                let Err(error) = self.objects(resource, namespace).await else { return None };
                let mut unread = self.unread(&resource.group, &resource.plural, &error);
                // Without a namespace's Secrets no Helm release in it is seen, which is a gap for anyone.
                if unread.resource == "secrets" {
                    unread.is_beyond_reach = false;
                }
                Some(unread)
            }
            Job::Records(kind) => {
                let Err(error) = self.records(kind, "").await else { return None };
                let mut unread = self.unread(kind.group, kind.plural, &error);
                if !kind.role.is_auxiliary() {
                    unread.tool = Some(kind.tool);
                }
                if unread.is_beyond_reach && self.records(kind, self.namespace).await.is_ok() {
                    unread.is_partial = true;
                    unread.cause = "RBAC forbids it outside this namespace".into();
                }
                Some(unread)
            }
        }
    }

    /// Only the metadata of a Crossplane claim shows that it has fields to read, so such a kind is listed twice.
    async fn objects(&self, resource: &Resource, namespace: &str) -> Result<(), Error> {
        let all = |view| Collection::new(resource.clone(), namespace, view);
        let mut has_fields = !self.kinds.fields_of_kind(&resource.group, &resource.kind).is_empty();
        if !has_fields {
            let add = |object, json: &str| {
                has_fields |= self.kinds.lacks_fields(&object);
                self.add(object, json, false);
            };
            list_objects(self.api, &all(view_of(resource)), add).await?;
        }
        if has_fields {
            let add = |object, json: &str| self.add(self.kinds.with_fields(object, json), json, false);
            list_objects(self.api, &all(View::Whole), add).await?;
        }
        Ok(())
    }

    fn unread(&self, group: &str, plural: &str, error: &Error) -> Unread {
        Unread {
            resource: if group.is_empty() { plural.into() } else { format!("{plural}.{group}") },
            cause: error.in_detail(),
            is_beyond_reach: *error == Error::Forbidden && !self.namespace.is_empty(),
            ..Unread::default()
        }
    }

    async fn records(&self, kind: &RecordKind, namespace: &str) -> Result<(), Error> {
        let Some(resource) = served_version(self.api, kind).await? else { return Ok(()) };
        let collection = Collection::new(resource, namespace, View::Whole).matching(kind.selector).named(kind.name);
        list_objects(self.api, &collection, |object, json| self.add(object, json, true)).await
    }
}
