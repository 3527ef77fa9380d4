//! From a scenario's delete back to the change that led to it: which owner is pruning, and what its source now holds.

use serde_json::{Value, json};

use crate::scenario::PlainDelete;

pub struct Prune {
    /// As `plan` takes it.
    pub owner: String,
    pub namespace: String,
    pub source: Vec<Value>,
}

/// `None` unless the state shows an owner that stays, and is pruning the object, and its tool sends the delete.
pub fn behind(delete: &PlainDelete) -> Option<Prune> {
    let mut staying = delete.state.iter().filter(|record| record["metadata"]["deletionTimestamp"].is_null());
    let (owner, record, stays) = staying.find_map(|record| {
        let (owner, stays) =
            by_flux(delete, record).or_else(|| by_argo_cd(delete, record)).or_else(|| by_helm(delete, record))?;
        Some((owner, record, stays))
    })?;
    let as_applied = |stub: Value| delete.state.iter().find(|object| is_same(object, &stub)).cloned().unwrap_or(stub);
    let mut source: Vec<Value> = stays.into_iter().map(as_applied).collect();
    // `plan` takes an empty source for one that has failed to render.
    source.push(stub("", "ConfigMap", "default", "stays"));
    Some(Prune { owner, namespace: text(&record["metadata"]["namespace"]).into(), source })
}

fn by_flux(delete: &PlainDelete, record: &Value) -> Option<(String, Vec<Value>)> {
    let is_applying = |condition: &Value| {
        condition["type"] == "Reconciling"
            && condition["reason"] == "Progressing"
            && !text(&condition["message"]).contains("health checks")
    };
    let is_pruning = record["kind"] == "Kustomization"
        && delete.user.ends_with(":flux-system:kustomize-controller")
        && record["spec"]["suspend"] != true
        && items(&record["status"]["conditions"]).any(is_applying);
    let entry = |entry: &Value| match text(&entry["id"]).split('_').collect::<Vec<_>>()[..] {
        [namespace, name, group, kind] => Some(stub(group, kind, namespace, name)),
        _ => None,
    };
    let (goes, stays): (Vec<_>, Vec<_>) = items(&record["status"]["inventory"]["entries"])
        .filter_map(entry)
        .partition(|stub| is_same(stub, &delete.object));
    (is_pruning && !goes.is_empty()).then(|| (format!("flux/{}", text(&record["metadata"]["name"])), stays))
}

fn by_argo_cd(delete: &PlainDelete, record: &Value) -> Option<(String, Vec<Value>)> {
    let entry = |entry: &Value| {
        stub(text(&entry["group"]), text(&entry["kind"]), text(&entry["namespace"]), text(&entry["name"]))
    };
    let (goes, stays): (Vec<_>, Vec<_>) =
        items(&record["status"]["resources"]).partition(|entry| entry["requiresPruning"] == true);
    // What is out of sync differs in the source, and the state does not say how.
    let is_source_known = stays.iter().all(|entry| entry["status"] != "OutOfSync");
    let is_pruning = is_source_known
        && delete.user.ends_with(":argocd:argocd-application-controller")
        && goes.into_iter().any(|dropped| is_same(&entry(dropped), &delete.object));
    is_pruning
        .then(|| (format!("argocd/{}", text(&record["metadata"]["name"])), stays.into_iter().map(entry).collect()))
}

fn by_helm(delete: &PlainDelete, record: &Value) -> Option<(String, Vec<Value>)> {
    let labels = &record["metadata"]["labels"];
    let stays = record["data"]["release"]["manifest"].as_array()?;
    let is_pruning =
        labels["status"] == "pending-upgrade" && !stays.iter().any(|object| is_same(object, &delete.object));
    is_pruning.then(|| (format!("helm/{}", text(&labels["name"])), stays.clone()))
}

fn stub(group: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let api_version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}})
}

/// A scenario names its objects by kind and name.
fn is_same(one: &Value, other: &Value) -> bool {
    one["kind"] == other["kind"] && one["metadata"]["name"] == other["metadata"]["name"]
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn group_of(object: &Value) -> &str {
    text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group)
}
