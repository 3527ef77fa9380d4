//! Argo CD and Flux on a hub, which deploy to a spoke. Each cluster has a guard of its own.

mod app;
mod argocd;
mod by_hand;
mod commits;
mod fleet;
mod flux;
mod forecasts;
mod incidents;
mod marks;
mod releases;
mod teardowns;

use self::fleet::Fleet;

#[test]
fn a_day_of_ordinary_work_is_never_denied() {
    let fleet = Fleet::start();
    fleet.guards_on("");
    fleet.play_with_each_tool(&[
        commits::pruning,
        commits::replacing,
        commits::containers,
        commits::moving,
        commits::changing_tools,
        commits::deleting,
        by_hand::workloads,
        by_hand::copies,
        commits::deleting_with_its_namespace,
        teardowns::replacing_five,
    ]);
    fleet.play(&[argocd::hooks, argocd::sync_options, argocd::through_the_server, argocd::application_set]);
    fleet.play(&[flux::suspended, flux::as_a_tenant, releases::upgrades]);
    assert!(fleet.operations() >= 100, "only {} operations passed", fleet.operations());
}

#[test]
fn each_incident_happens_only_without_the_guards() {
    let fleet = Fleet::start();
    fleet.play_with_each_tool(&[incidents::unguarded, teardowns::unguarded]);
    fleet.guards_on("");
    fleet.play_with_each_tool(&[
        incidents::stray_deletes,
        incidents::app_with_a_claim,
        incidents::retiring_an_app_with_a_claim,
        incidents::app_with_a_namespace,
        marks::outliving_their_app,
        forecasts::come_true,
    ]);
    fleet.play(&[incidents::app_with_a_crd, releases::stray_delete, releases::with_a_claim]);
    fleet.guards_on("undo: {enabled: true}");
    fleet.play_with_each_tool(&[teardowns::held_at_the_fifth]);
    fleet.play(&[marks::of_an_unknown_hub]);
}
