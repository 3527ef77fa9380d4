//! Operators' routine deletes of claims, where the verdict rests on what only a live cluster has: RBAC, and other deletes.

use serde_json::{Value, json};
use testkit::{Api, crds, wait_until};

use crate::support::objects::{labelled, name_of, object, owned_by, widget, widget_crd, with, with_finalizer};
use crate::support::volumes::{bound, claim};
use crate::support::{Site, wait_until_guarded};

/// A ServiceAccount that may delete claims, and patch this resource.
fn account(site: &Site, name: &str, writes: &str) -> Api {
    let role = site.name(name);
    let rules = json!([
        {"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["list", "delete", "deletecollection"]},
        {"apiGroups": ["*"], "resources": [writes], "verbs": ["patch"]},
    ]);
    site.api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &role), "rules", rules));
    site.api.grant(&role, &format!("system:serviceaccount:{}:{name}", site.namespace));
    let account = site.api.with_token(&site.api.service_account_token(&site.namespace, name));
    wait_until("the role is in effect", || {
        account.get_path(&site.api.collection(&claim(&site.namespace, "any"))).is_ok()
    });
    account
}

/// A database with three members, and their claims.
fn database(site: &Site) -> (Value, [Value; 3]) {
    site.api.install_crd(&widget_crd(&site.namespace));
    let database = site.api.put(&widget(&site.namespace, &site.namespace, "db"));
    let members = [1, 2, 3].map(|n| bound(site.api, owned_by(claim(&site.namespace, &format!("db-{n}")), &database)));
    (database, members)
}

#[test]
fn only_its_operator_may_drop_a_member_and_not_the_last() {
    let Some(site) = Site::guarded("members") else { return };
    let (database, [first, second, third]) = database(&site);
    let operator = account(&site, "operator", "widgets/status");
    account(&site, "cleaner", "widgets").delete(&third).denied("data-loss");
    site.api.delete(&third).denied("data-loss");
    wait_until_guarded(site.api, &database);
    site.api.as_service_account("ci", "deployer").delete(&database).denied("data-loss");

    operator.delete(&third).ok();
    operator.delete(&first).ok();
    operator.delete(&second).denied("data-loss");
}

#[test]
fn a_job_with_every_right_cannot_take_all_members_by_deleting_them_side_by_side() {
    let Some(site) = Site::guarded("side-by-side") else { return };
    let (_, members) = database(&site);
    let job = site.api.as_service_account("tools", "cleaner");
    let start = std::sync::Barrier::new(members.len());
    std::thread::scope(|scope| {
        for member in &members {
            scope.spawn(|| {
                start.wait();
                job.delete(member)
            });
        }
    });
    assert_eq!(members.iter().filter(|member| site.api.is_intact(member)).count(), 1);
    site.audited_denial("data-loss");
}

#[test]
fn a_task_of_any_kind_takes_its_disk_along_once_it_has_ended() {
    let Some(site) = Site::guarded("tasks") else { return };
    site.api.install_crd(&widget_crd(&site.namespace));
    let task =
        site.api.put(&with(widget(&site.namespace, &site.namespace, "etl"), "status", json!({"phase": "Succeeded"})));
    bound(site.api, owned_by(claim(&site.namespace, "work"), &task));
    wait_until_guarded(site.api, &task);
    site.api.delete(&task).denied("data-loss");
    site.api.set_status(&task, &json!({"finishedAt": "2026-03-01T12:00:00Z"}));
    site.api.delete(&task).ok();
}

#[test]
fn a_resource_whose_operator_wipes_its_claims_is_judged_first_and_then_let_finish() {
    let Some(site) = Site::guarded("finalized") else { return };
    let (api, here) = (site.api, &site.namespace);
    api.install_crd(&crds::schemaless("solr.apache.org", "SolrCloud", "Namespaced", &["v1"]));
    let [(wiping, data), (leaving, _)] = ["wiping", "leaving"].map(|name| {
        let cloud = object("solr.apache.org/v1", "SolrCloud", here, name);
        let finalizer = if name == "wiping" { "storage.finalizers.solr.apache.org" } else { "example.com/other" };
        (api.put(&with_finalizer(cloud, finalizer)), bound(api, labelled(claim(here, name), "solr-cloud", name)))
    });
    let operator = account(&site, "operator", "solrclouds/status");
    api.delete(&leaving).ok();
    operator.delete(&data).denied("data-loss");

    api.delete(&wiping).denied("data-loss").names(&[name_of(&data)]).run(&site.shell, "kubectl annotate");
    api.delete(&wiping).ok();
    account(&site, "cleaner", "widgets").delete(&data).denied("data-loss");
    operator.delete(&data).ok();
}

#[test]
fn the_claim_of_a_local_disk_may_go_once_its_node_has() {
    let Some(site) = Site::guarded("local") else { return };
    let host = site.name("host");
    let node = site.api.put(&labelled(object("v1", "Node", "", &site.name("node")), "kubernetes.io/hostname", &host));
    let data = bound(site.api, claim(&site.namespace, "data"));
    let on_it = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [host]}]});
    let volume = object("v1", "PersistentVolume", "", data["spec"]["volumeName"].as_str().unwrap());
    site.api.patch(&volume, &json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [on_it]}}}})).ok();
    site.api.delete(&data).denied("data-loss");
    site.api.delete(&node).ok();
    site.api.delete(&data).ok();
}
