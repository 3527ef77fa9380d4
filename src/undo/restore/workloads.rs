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
    let names = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    names.map(|name| claim(workload, name)).collect()
}

fn claim_templates(set: &FullObject) -> impl Iterator<Item = &str> {
    set.items("/spec/volumeClaimTemplates").iter().filter_map(|template| template["metadata"]["name"].as_str())
}

/// The claims of a StatefulSet's first `replicas` Pods. It makes an empty one for each that is missing.
fn templated_claims(set: &FullObject, replicas: u64) -> Vec<ObjectKey> {
    let start = set.value["spec"]["ordinals"]["start"].as_u64().unwrap_or_default();
    let of_template = |template| {
        let ordinals = start..start.saturating_add(replicas.min(MAX_REPLICAS));
        ordinals.map(move |ordinal| claim(set, &format!("{template}-{}-{ordinal}", set.key().name())))
    };
    claim_templates(set).flat_map(of_template).collect()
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
    named_claims(workload).contains(key)
        || claim_templates(workload).any(|template| stem == format!("{template}-{}-", workload.key().name()))
}

/// Nothing says which claims an operator makes for a custom resource. But it names them after it, or owns them by it.
pub fn may_belong_to(claim: &FullObject, resource: &FullObject) -> bool {
    let group = resource.key().group();
    let is_custom = group.contains('.') && !group.ends_with(".k8s.io");
    let has_its_name = format!("-{}-", claim.key().name()).contains(&format!("-{}-", resource.key().name()));
    let is_owned = claim.object.meta.owner_references.iter().any(|owner| owner.uid == resource.uid());
    is_custom && claim.key().namespace() == resource.key().namespace() && (has_its_name || is_owned)
}

/// Of the `saved` claims, those that the workload or the custom resource had when it was deleted.
pub fn saved_claims<'a>(item: &Item, saved: &[&'a Item], live: &Live) -> Vec<&'a Item> {
    let existed = |created: Option<Timestamp>| created <= Some(item.deleted);
    let candidates = || saved.iter().copied().filter(|claim| existed(claim.saved.created()));
    let first_to_go_after = |key: &ObjectKey| {
        let later = candidates().filter(|claim| claim.key() == key && claim.deleted >= item.deleted);
        later.min_by_key(|claim| claim.deleted)
    };
    // A claim that is deleted first stays for as long as the Pods do.
    let last_to_go_before = |key: &ObjectKey| {
        let has_successor = live.standing(key).ok().flatten().is_some_and(|claim| existed(claim.created()));
        if has_successor {
            return None;
        }
        let earlier = candidates().filter(|claim| claim.key() == key && Some(claim.deleted) >= item.saved.created());
        earlier.max_by_key(|claim| claim.deleted)
    };
    let mounted = claims(&item.saved);
    let mounted = mounted.iter().filter_map(|key| first_to_go_after(key).or_else(|| last_to_go_before(key)));
    let operated = candidates().filter(|claim| may_belong_to(&claim.saved, &item.saved));
    mounted.chain(operated.filter_map(|claim| first_to_go_after(claim.key()))).collect()
}
