//! A claim's delete waits for undo: no volume goes because a replica was slow or gone.

use serde_json::json;
use testkit::{Proxy, wait_until};

use super::{Cluster, Disk, UNDO};
use crate::support::objects::{config_map, namespace, owned_by};
use crate::support::shipped_guard;
use crate::support::volumes::claim;

#[test]
fn with_no_replica_a_bound_claim_waits_whoever_deletes_it() {
    let policy = "mode: warn\nundo: {enabled: true}";
    let Some(mut cluster) = Cluster::start(policy, 1) else { return };
    let api = cluster.api().clone();
    let [here, doomed] = ["shop", "doomed"].map(|name| cluster.user_in(name).namespace);
    let owner = api.put(&config_map(&here, "owner"));
    let claims =
        [claim(&here, "data"), owned_by(claim(&here, "owned"), &owner), claim(&doomed, "data"), claim(&here, "meant")];
    let [by_hand, collected, contained, meant] = claims.map(|claim| Disk::bound_to(&api, &api.put(&claim)));
    let unbound = api.put(&claim(&here, "unbound"));
    let replica = cluster.replicas.remove(0);
    cluster.plane.register_webhooks(
        &cluster.plane.shipped_webhooks(policy),
        &replica.url(),
        &replica.identity.ca_bundle(),
    );
    drop(replica);

    assert!(api.delete(&by_hand.claim).body.contains(r#"failed calling webhook \"claims.gcguard.dev\""#));
    api.delete(&owner).ok();
    api.delete(&namespace(&doomed)).ok();
    wait_until("the Namespace waits", || {
        api.get(&namespace(&doomed)).ok()["status"].to_string().contains("claims.gcguard.dev")
    });
    assert!([&by_hand, &collected, &contained].iter().all(|disk| api.is_intact(&disk.claim)));
    // The twins have nothing to lose, or a person's word.
    api.delete(&unbound).ok();
    api.patch(&meant.claim, &json!({"metadata": {"annotations": {"gcguard.dev/allow-delete": "outage"}}})).ok();
    api.delete(&meant.claim).ok();
    meant.wait_until_wiped();

    cluster.restart(policy, 1);
    api.delete(&by_hand.claim).ok();
    for disk in [&by_hand, &collected, &contained] {
        disk.wait_until("Released Retain kept");
    }
    api.wait_until_gone(&namespace(&doomed));
    // In this mode the Namespace's own delete has passed unheard.
    let row = super::User { namespace: doomed, ..cluster.user("admin") }.only();
    assert_eq!(json!([row["what"], row["complete"]]), json!(["the claims of Namespace doomed", false]));
}

#[test]
fn a_replica_that_cannot_reach_the_api_server_has_the_delete_sent_again() {
    let Some(cluster) = Cluster::start("", 0) else { return };
    let plane = &cluster.plane;
    let proxy = Proxy::to(plane.address());
    let kubeconfig = plane.write_kubeconfig(proxy.address(), plane.admin_token());
    let guard =
        shipped_guard().policy(&format!("{UNDO}\nrules: {{data-loss: disabled}}")).kubeconfig(&kubeconfig).start(plane);
    guard.register(plane);
    let user = cluster.user("slow");
    let disk = user.disk("data");
    let settings = user.api.put(&config_map(&user.namespace, "settings"));

    proxy.cut();
    let refused = user.api.delete(&disk.claim);
    assert!(refused.status == 429 && refused.body.contains("[undo] The volume of"), "{refused:?}");
    assert!(user.api.delete(&settings).warnings().concat().contains("was not saved"));
    proxy.open();
    wait_until("it passes", || user.api.delete(&disk.claim).is_ok());
    disk.wait_until("Released Retain kept");
}

#[test]
fn a_namespace_whose_volume_went_first_does_not_get_stuck() {
    let Some(cluster) = Cluster::start("undo: {enabled: true, ifNotKept: deny}", 1) else { return };
    let user = cluster.user("wedged");
    let disk = user.disk("data");
    user.api.delete(&disk.volume).ok();
    user.api.delete(&namespace(&user.namespace)).ok();
    user.api.wait_until_gone(&namespace(&user.namespace));
    user.api.wait_until_gone(&disk.volume);
    user.undo("restore", "").ok();
    disk.wait_until("Bound Delete");

    // Where a volume can never be kept, it is the Namespace's own delete that is refused.
    let account = cluster.plane.chart_kubeconfig("", true);
    let powerless = shipped_guard().policy(&cluster.replicas[0].policy).kubeconfig(&account).start(&cluster.plane);
    powerless.register(&cluster.plane);
    let denial = user.api.delete(&namespace(&user.namespace)).denied("undo");
    denial.names(&["RBAC forbids it"]).run(&user.shell, "allow-delete");
    user.api.delete(&namespace(&user.namespace)).ok();
    user.api.wait_until_gone(&namespace(&user.namespace));
}
