//! Marks that the spoke cannot trust: their app has gone, or it does not know the hub's user.

use super::app::Tool;
use super::fleet::{FLUX_USER, Fleet};
use crate::objects::uids;
use crate::workloads::role;

pub fn outliving_their_app(fleet: &Fleet, tool: Tool) {
    let name = format!("gone-{tool}");
    let ns = fleet.namespace(&name);
    let elsewhere = format!("{name}-too");
    let objects =
        [ns.running("web"), ns.service("web"), fleet.namespace(&elsewhere).config("settings"), role("", &name)];
    fleet.install(tool, &name, &objects).abandon();
    let _neighbour = fleet.install(tool, &format!("{name}-not"), &[ns.config("neighbour")]);

    let before = uids(fleet.spoke.api(), &objects);
    let (_, denial) = fleet.refused(&format!("kubectl -n {name} delete service web"), "tracked-object");
    denial.run(&fleet.shell, "gcguard unmark");
    assert_eq!(uids(fleet.spoke.api(), &objects), before);
    let line = format!(
        "kubectl -n {name} delete service/web deployment/web clusterrole/{name}; kubectl -n {elsewhere} delete configmap settings"
    );
    fleet.by_hand(&format!("{tool}: delete an app's objects once its marks are off"), &line, &objects);
    fleet.refused(&format!("kubectl -n {name} delete configmap neighbour"), "tracked-object");
}

pub fn of_an_unknown_hub(fleet: &Fleet) {
    fleet.spoke.guard_on("");
    let ns = fleet.namespace("unknown");
    let objects = [ns.config("stays"), ns.service("front"), ns.config("old")];
    let app = fleet.install(Tool::Flux, "unknown", &objects);
    let seen = app.update("prune as a hub that the policy does not name", &objects[..2], &objects[2..]);
    let about = "A hub that the policy does not name prunes.";
    seen.spoke.keep("ConfigMap/old", "allow", "flux-unknown-prune", about);
    let scan = fleet.shell.run("gcguard scan").text();
    assert!(scan.contains("unknown-hub") && scan.contains("hubs: {users:"), "{scan}");
    let summary = fleet.shell.run_with_input("gcguard audit --summary -", &fleet.spoke.log()).text();
    let entry = &summary[summary.find("\nhubs:").unwrap_or_else(|| panic!("no entry in: {summary}"))..];
    assert!(entry.contains(FLUX_USER), "{summary}");

    let line = "kubectl -n unknown delete service front";
    let deleted = fleet.by_hand("delete an object of a hub that the policy does not name", line, &objects[1..2]);
    let about = "A person's delete cannot be told from the prune of a hub that the policy does not name.";
    deleted.keep("Service/front", "allow", "flux-unknown-by-hand", about);

    fleet.spoke.guard_on(entry);
    fleet.refused("kubectl -n unknown delete configmap stays", "tracked-object");
    app.update("prune once the printed entry is in the policy", &[], &objects[..1]);
}
