//! Which claims a workload has, so that none starts on an empty disk.

use jiff::Timestamp;

use super::live::Live;
use crate::model::{ObjectKey, Resource};
use crate::undo::FullObject;
use crate::undo::contents::Item;

/// Where a Pod, a workload and a CronJob have their Pods' volumes. Custom workloads copy the second.
const VOLUMES: [&str; 3] =
    ["/spec/volumes", "/spec/template/spec/volumes", "/spec/jobTemplate/spec/template/spec/volumes"];
/// A spec can ask for any number of replicas.
const MAX_REPLICAS: u64 = 10_000;

fn claim(workload: &FullObject, name: &str) -> ObjectKey {
    Resource::pvcs().key(workload.key().namespace(), name)
}

/// Those that its Pods mount by name. They wait for one that is missing.
pub fn named_claims(workload: &FullObject) -> Vec<ObjectKey> {
    let volumes = VOLUMES.iter().flat_map(|pointer| workload.items(pointer));
    volumes
        .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str())
        .map(|name| claim(workload, name))
        .collect()
}

/// Those of a StatefulSet's first so many replicas. It makes an empty one for each that is missing.
fn templated_claims(set: &FullObject, replicas: u64) -> Vec<ObjectKey> {
    let start = set.value["spec"]["ordinals"]["start"].as_u64().unwrap_or_default();
    let templates = set.items("/spec/volumeClaimTemplates").iter().filter_map(|it| it["metadata"]["name"].as_str());
    let of_template = |template| {
        let ordinals = start..start.saturating_add(replicas.min(MAX_REPLICAS));
        ordinals.map(move |ordinal| claim(set, &format!("{template}-{}-{ordinal}", set.key().name())))
    };
    templates.flat_map(of_template).collect()
}

fn replicas(workload: &FullObject) -> u64 {
    workload.value["spec"]["replicas"].as_u64().unwrap_or(1)
}

/// Those that a StatefulSet is known to have made. It may not have got to its last replicas.
pub fn made_claims(set: &FullObject) -> Vec<ObjectKey> {
    templated_claims(set, replicas(set).min(set.value["status"]["replicas"].as_u64().unwrap_or_default()))
}

/// All that it would mount.
pub fn claims(workload: &FullObject) -> Vec<ObjectKey> {
    [named_claims(workload), templated_claims(workload, replicas(workload))].concat()
}

/// Whether it mounts the claim, or would at another number of replicas.
pub fn may_use(workload: &FullObject, key: &ObjectKey) -> bool {
    let stem = key.name().trim_end_matches(|c: char| c.is_ascii_digit());
    let mut templates =
        workload.items("/spec/volumeClaimTemplates").iter().filter_map(|it| it["metadata"]["name"].as_str());
    named_claims(workload).contains(key)
        || templates.any(|template| stem == format!("{template}-{}-", workload.key().name()))
}

/// Nothing says which claims an operator makes for a custom resource. But it names them after it, or owns them by it.
pub fn may_belong_to(claim: &FullObject, resource: &FullObject) -> bool {
    let group = resource.key().group();
    let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
    let has_its_name = format!("-{}-", claim.key().name()).contains(&format!("-{}-", resource.key().name()));
    let is_owned = claim.object.meta.owner_references.iter().any(|it| it.uid == resource.uid());
    is_custom && claim.key().namespace() == resource.key().namespace() && (has_its_name || is_owned)
}

/// Of the `saved` claims, those that the workload or the custom resource had when it was deleted.
pub fn saved_claims<'a>(item: &Item, saved: &[&'a Item], live: &Live) -> Vec<&'a Item> {
    let existed = |created: Option<Timestamp>| created <= Some(item.deleted);
    let candidates = || saved.iter().copied().filter(|it| existed(it.saved.created()));
    let first_to_go_after = |key: &ObjectKey| {
        candidates().filter(|it| it.key() == key && it.deleted >= item.deleted).min_by_key(|it| it.deleted)
    };
    // A claim that is deleted first stays for as long as the Pods do.
    let last_to_go_before = |key: &ObjectKey| {
        let has_successor = live.standing(key).ok().flatten().is_some_and(|claim| existed(claim.created()));
        let earlier = candidates().filter(|it| it.key() == key && Some(it.deleted) >= item.saved.created());
        earlier.max_by_key(|it| it.deleted).filter(|_| !has_successor)
    };
    let mounted = claims(&item.saved);
    let mounted = mounted.iter().filter_map(|key| first_to_go_after(key).or_else(|| last_to_go_before(key)));
    let operated = candidates().filter(|it| may_belong_to(&it.saved, &item.saved));
    mounted.chain(operated.filter_map(|it| first_to_go_after(it.key()))).collect()
}
