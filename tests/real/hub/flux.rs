//! What only a Kustomization does on a spoke.

use serde_json::json;

use super::app::Tool;
use super::fleet::Fleet;

pub fn suspended(fleet: &Fleet) {
    let ns = fleet.namespace("suspended");
    let objects = [ns.running("web"), ns.service("web"), ns.config("old")];
    let app = fleet.install(Tool::Flux, "suspended", &objects);
    let suspend = |is_suspended| fleet.hub.api().patch(&app.object, &json!({"spec": {"suspend": is_suspended}})).ok();
    fleet.legitimate("flux: resume an app, which prunes what went while it was suspended", || {
        suspend(true);
        app.commit(&objects[..2]);
        suspend(false);
        fleet.until_gone(&objects[2..]);
    });
    fleet.legitimate("flux: delete a suspended app, which leaves its objects", || {
        suspend(true);
        app.remove(&[]);
    });
    assert!(fleet.spoke.api().is_intact(&objects[0]));
}

/// With `serviceAccountName`, Flux reaches the spoke as that account, which the policy must name too.
pub fn as_a_tenant(fleet: &Fleet) {
    let ns = fleet.namespace("tenant");
    let tenant = "system:serviceaccount:flux-system:tenant";
    fleet.spoke.api().grant("cluster-admin", tenant);
    // Flux prunes for a deleted Kustomization only if the hub has an account of that name as well.
    fleet.hub.api().service_account_token("flux-system", "tenant");
    let objects = [ns.running("web"), ns.config("old")];
    let app = fleet.declare(Tool::Flux, "tenant").with("/spec/serviceAccountName", "tenant").create(&objects);
    let seen = app.update("prune as a tenant's account", &objects[..1], &objects[1..]);
    let by_tenant = |capture: &crate::record::Capture| capture.request["userInfo"]["username"] == tenant;
    seen.spoke.keep_where(
        by_tenant,
        "allow",
        "flux-tenant-prune",
        "The hub prunes as the account that a Kustomization names.",
    );
    fleet.legitimate("flux: delete a tenant's app", || app.remove(&objects));
}
