//! CloudNativePG shrinks a database by deleting a replica's claims, while that replica's Pod still runs.

mod database;
mod instance_manager;

use self::database::{Database, Layout, cluster};
use super::requesters;
use super::site::{NO_VALUES, WITH_UNDO, claim};

#[test]
fn a_database_shrinks_one_member_at_a_time() {
    let database = Database::of_three(NO_VALUES, Layout::OneClaim);
    let site = &database.site;
    let about = "CloudNativePG goes from three instances to two, and deletes a replica's claim before its Pod.";
    database.shrink_to(2).keep("PersistentVolumeClaim/orders-3", "allow", "cnpg-three-to-two", about);
    assert_eq!(site.claims(), ["orders-1", "orders-2"]);

    let about = "CloudNativePG goes from two instances to one, and deletes the last replica's claim.";
    database.shrink_to(1).keep("PersistentVolumeClaim/orders-2", "allow", "cnpg-two-to-one", about);
    assert_eq!(site.claims(), ["orders-1"]);
    site.until("only the primary's volume is left", || site.volumes() == ["orders-1 Bound Delete"]);
}

#[test]
fn members_with_two_claims_each_leave_in_one_step() {
    let database = Database::of_three(NO_VALUES, Layout::SeparateWal);
    let about = "CloudNativePG goes from three instances to one, and deletes the last replica's second claim.";
    database.shrink_to(1).keep("PersistentVolumeClaim/orders-2-wal", "allow", "cnpg-wal-claim", about);
    assert_eq!(database.site.claims(), ["orders-1", "orders-1-wal"]);
}

#[test]
fn undo_keeps_the_volume_of_each_member_that_has_left() {
    let database = Database::of_three(WITH_UNDO, Layout::OneClaim);
    let site = &database.site;
    let mut leaving = ["orders-2", "orders-3"].map(|name| {
        let live = site.api().get(&claim(name)).ok();
        format!("{} kept", live["spec"]["volumeName"].as_str().unwrap())
    });
    leaving.sort();
    database.shrink_to(2);
    database.shrink_to(1);

    let expected = ["orders-1 Bound Delete", "orders-2 Released Retain", "orders-3 Released Retain"];
    site.until("both volumes are released and retained", || site.volumes() == expected);
    let rows = site.undo("list");
    let volumes = rows.as_array().unwrap().iter().flat_map(|row| row["volumes"].as_array().into_iter().flatten());
    let mut listed: Vec<_> =
        volumes.map(|volume| format!("{} {}", volume["name"], volume["state"]).replace('"', "")).collect();
    listed.sort();
    assert_eq!(listed, leaving, "{rows:#}");
}

#[test]
fn nobody_else_can_delete_a_members_claim_or_the_database() {
    let database = Database::of_three(NO_VALUES, Layout::OneClaim);
    let site = &database.site;

    let about = "A person deletes the claim of a CloudNativePG replica.";
    let traffic = site.refuses(&requesters::person(site.api()), &claim("orders-3"));
    traffic.keep("PersistentVolumeClaim/orders-3", "deny data-loss", "cnpg-claim-by-hand", about);

    // Not recorded: only RBAC tells this job from the operator, and a replay cannot ask it.
    let job = requesters::clean_up_job(site.api());
    for name in site.claims() {
        site.refuses(&job, &claim(&name));
    }

    let about = "A pipeline deletes a CloudNativePG Cluster, which owns the claims of all its members.";
    let pipeline = requesters::pipeline(site.api());
    site.refuses(&pipeline, &cluster()).keep("Cluster/orders", "deny data-loss", "cnpg-cluster-by-pipeline", about);

    site.stage.guard_off();
    pipeline.delete(&cluster()).ok();
    site.until("every volume is lost", || site.volumes().is_empty());
}
