//! Managed resources that someone has written, each with a database behind it.

use serde_json::{Value, json};

use super::provider::{Site, managed};
use super::{DEFAULT_POLICY, WITH_UNDO, assert_incomplete, restore};
use crate::helm::deploy;
use crate::objects::{config_map, namespace, with};

/// A Database in a namespace of the same name, with rows.
fn filled(site: &Site, name: &str) -> Value {
    site.api().namespace(name);
    let database = site.api().put(&managed("Database", name, name));
    site.fill(&database);
    database
}

/// The release `shop` has such a Database. The next upgrade renders only `settings`.
fn released(site: &Site, name: &str) -> (Value, Value) {
    let database = managed("Database", name, name);
    let settings = config_map(name, "settings");
    deploy(&site.shell, "shop", &[&database, &settings], &format!("-n {name}")).ok();
    site.fill(&database);
    (database, settings)
}

#[test]
fn without_the_guard_each_delete_drops_the_database() {
    let site = Site::start();
    site.api().delete(&filled(&site, "direct")).ok();
    site.until_dropped("direct");

    let legacy = site.api().put(&managed("Database", "", "legacy"));
    site.fill(&legacy);
    site.api().delete(&legacy).ok();
    site.until_dropped("legacy");

    filled(&site, "whole");
    site.hold_usages("whole");
    site.api().delete(&namespace("whole")).ok();
    site.until_dropped("whole");

    let (_, settings) = released(&site, "upgraded");
    deploy(&site.shell, "shop", &[&settings], "-n upgraded").ok();
    site.until_dropped("upgraded");
}

#[test]
fn each_delete_is_refused_until_the_printed_patch_keeps_the_database() {
    let site = Site::start();
    let Site { stage, shell, .. } = &site;
    stage.guard_on(DEFAULT_POLICY);

    let legacy = site.api().put(&managed("Database", "", "legacy"));
    site.fill(&legacy);
    for (database, name) in [(filled(&site, "direct"), "direct"), (legacy, "legacy")] {
        let traffic = stage.until_denied("data-loss", || drop(site.api().delete(&database).denied("data-loss")));
        let about = "An admin deletes a Database of provider-sql.";
        traffic.keep(&format!("Database/{name}"), "deny data-loss", name, about);
        assert!(site.api().is_intact(&database));
        traffic.denial("data-loss").names(&["would destroy a database"]).run(shell, "kubectl patch");
        let traffic = stage.legitimate("delete a Database that keeps its database", || {
            site.api().delete(&database).ok();
            stage.until_gone(&[&database]);
        });
        let about = "An admin deletes a Database of provider-sql, after the printed patch.";
        traffic.keep(&format!("Database/{name}"), "allow", &format!("{name}-kept"), about);
        site.assert_has_rows(name);
    }

    let database = filled(&site, "whole");
    let denial = shell.run("kubectl delete namespace whole").denied("data-loss");
    assert!(site.api().is_intact(&database));
    denial.names(&["a database", "Database whole/whole"]).run(shell, "kubectl patch");
    stage.legitimate("delete a Namespace whose database is kept", || {
        site.api().delete(&namespace("whole")).ok();
        stage.until_gone(&[&namespace("whole")]);
    });
    site.assert_has_rows("whole");

    let (database, settings) = released(&site, "upgraded");
    let upgrade = || deploy(shell, "shop", &[&settings], "-n upgraded");
    let denial = upgrade().denied("unsafe-release");
    assert!(site.api().is_intact(&database));
    denial.names(&["a database", "Database upgraded/upgraded"]).run(shell, "kubectl patch");
    stage.legitimate("an upgrade drops a Database that keeps its database", || {
        upgrade().ok();
        stage.until_gone(&[&database]);
    });
    site.assert_has_rows("upgraded");
}

#[test]
fn a_role_and_a_grant_hold_no_data() {
    let site = Site::start();
    site.stage.guard_on(DEFAULT_POLICY);
    filled(&site, "shop");
    let role = site.api().put(&managed("Role", "shop", "clerk"));
    site.ready(&role);
    let rights = json!({"role": "clerk", "database": "shop", "privileges": ["CREATE"]});
    let grant = site.api().put(&with(managed("Grant", "shop", "clerk"), "/spec/forProvider", rights));
    site.ready(&grant);
    assert!(site.postgres.has_role("clerk"));

    let traffic = site.stage.legitimate("delete a Grant and a Role", || {
        for resource in [&grant, &role] {
            site.api().delete(resource).ok();
            site.stage.until_gone(&[resource]);
        }
    });
    traffic.keep("Role/clerk", "allow", "role", "An admin deletes a Role of provider-sql, which holds no data.");
    assert!(!site.postgres.has_role("clerk"));
    site.assert_has_rows("shop");
}

#[test]
fn undo_has_a_kept_database_adopted_again() {
    let site = Site::start();
    site.stage.guard_on(WITH_UNDO);
    let database = filled(&site, "shop");
    site.api().delete(&namespace("shop")).denied("data-loss").run(&site.shell, "kubectl patch");
    site.api().delete(&namespace("shop")).ok();
    site.api().wait_until_gone(&namespace("shop"));

    assert!(restore(&site.shell, "shop", "").ok().contains("Database shop/shop adopts a database (shop)"));
    assert_eq!(site.ready(&database), "shop");
    assert_eq!(site.postgres.databases(), ["shop"]);
    site.assert_has_rows("shop");
}

#[test]
fn undo_says_that_a_dropped_database_is_gone() {
    let site = Site::start();
    site.stage.guard_on(WITH_UNDO);
    let database = filled(&site, "shop");
    site.api().delete(&database).denied("data-loss").run(&site.shell, "allow-delete");
    site.api().delete(&database).ok();
    site.api().wait_until_gone(&database);

    assert_incomplete(&restore(&site.shell, "shop", ""), "destroyed a database (shop), which is gone");
    assert!(site.api().is_gone(&database) && !site.postgres.has_database("shop"));

    assert_incomplete(&restore(&site.shell, "shop", "--allow-empty"), "This is a new one");
    assert_eq!(site.ready(&database), "shop");
    assert!(site.postgres.has_database("shop") && !site.postgres.has_rows("shop"));
}
