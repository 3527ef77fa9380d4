//! Which types the cluster serves. kube's `Discovery` has no short names, so only its wire types are used.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinitionNames;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery, APIGroupDiscoveryList};
use serde::Deserialize;

use super::client::{Api, Error, parse};
use crate::model::{Detail, Object, Resource};
use crate::tools::RecordKind;

/// A type that can be listed and deleted, at its preferred version.
#[derive(Clone)]
pub struct Served {
    pub resource: Resource,
    pub is_namespaced: bool,
    /// Its singular name and its short names.
    pub aliases: Vec<String>,
}

impl Served {
    /// The type that a CRD defines.
    pub fn defined_by(crd: &Object, json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Definition {
            spec: Spec,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Spec {
            scope: String,
            names: CustomResourceDefinitionNames,
        }
        let Detail::Defines(resource) = &crd.detail else { return None };
        let Definition { spec } = parse(json).ok()?;
        let aliases = spec.names.short_names.into_iter().flatten().chain(spec.names.singular).collect();
        Some(Self { resource: Resource::clone(resource), is_namespaced: spec.scope != "Cluster", aliases })
    }
}

/// The core group first, as kubectl prefers it. An aggregated API that is down is left out.
pub async fn served_types(api: &Api) -> Result<Vec<Served>, Error> {
    let get = |path| api.get_path(path, ACCEPT_AGGREGATED_DISCOVERY_V2);
    let (core, named) = futures::try_join!(get("/api"), get("/apis"))?;
    Ok(groups(&core)?.into_iter().chain(groups(&named)?).flat_map(served_in).collect())
}

fn groups(json: &str) -> Result<Vec<APIGroupDiscovery>, Error> {
    // A type that has only subresources, as in a metrics API, has `"verbs":null`, which kube's types reject. The Go
    // field has no `omitempty`:
    // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/api/apidiscovery/v2/types.go>
    let list: APIGroupDiscoveryList = parse(&json.replace(r#""verbs":null"#, r#""verbs":[]"#))?;
    // A server too old for aggregated discovery must not pass for an empty cluster.
    if list.items.is_empty() { Err(Error::Malformed("it is not aggregated discovery".into())) } else { Ok(list.items) }
}

/// The versions come in order of preference.
fn served_in(group: APIGroupDiscovery) -> Vec<Served> {
    let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
    let mut served: Vec<Served> = Vec::new();
    for version in group.versions.into_iter().filter(|version| version.freshness.as_deref() != Some("Stale")) {
        for entry in version.resources {
            let kind = entry.response_kind.and_then(|response| response.kind).unwrap_or_default();
            let plural = entry.resource.unwrap_or_default();
            let is_usable = ["list", "delete"].iter().all(|verb| entry.verbs.iter().any(|offered| offered == verb));
            if is_usable && !served.iter().any(|known| known.resource.plural == plural) {
                served.push(Served {
                    resource: Resource::new(&name, version.version.as_deref().unwrap_or_default(), &kind, &plural),
                    is_namespaced: entry.scope.as_deref() == Some("Namespaced"),
                    aliases: entry.short_names.into_iter().chain(entry.singular_resource).collect(),
                });
            }
        }
    }
    served
}

/// The first version of a record kind that the cluster serves. `None` if its tool is not installed.
///
/// Discovery is asked, not the resource, because RBAC answers 403 for a type that does not even exist.
pub async fn served_version(api: &Api, kind: &RecordKind) -> Result<Option<Resource>, Error> {
    for version in kind.versions {
        let resource = Resource::new(kind.group, version, kind.kind, kind.plural);
        if kind.group.is_empty() {
            return Ok(Some(resource));
        }
        let offered: APIResourceList =
            match api.get_path(&format!("/apis/{}/{version}", kind.group), "application/json").await {
                Ok(text) => parse(&text)?,
                Err(Error::NotFound) => continue,
                Err(error) => return Err(error),
            };
        if offered.resources.iter().any(|entry| entry.name == kind.plural) {
            return Ok(Some(resource));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_with_no_verbs_spoils_no_other_and_an_old_server_is_no_empty_cluster() {
        let json = r#"{"items":[{"metadata":{"name":"a.io"},"versions":[{"version":"v1","resources":[
            {"resource":"pods","responseKind":{},"verbs":null,"subresources":[{"subresource":"x","verbs":null}]},
            {"resource":"things","responseKind":{"kind":"Thing"},"verbs":["delete","list"]}]}]}]}"#;
        let served: Vec<_> = groups(json).unwrap().into_iter().flat_map(served_in).map(|it| it.resource).collect();
        assert_eq!(served, [Resource::new("a.io", "v1", "Thing", "things")]);
        let old = groups(r#"{"kind":"APIVersions","versions":["v1"]}"#);
        assert_eq!(old, Err(Error::Malformed("it is not aggregated discovery".into())));
    }
}
