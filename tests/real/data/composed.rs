//! Databases that Crossplane composes. Their names come from the composite's UID, so a new composite makes a new database.

use serde_json::{Value, json};
use testkit::wait_for;

use super::crossplane::{Crossplane, GROUP};
use super::provider::{CLUSTER_SCOPED, NAMESPACED, Site, managed};
use super::{WITH_UNDO, assert_incomplete, restore};
use crate::objects::{condition, name, namespace, object, with};
use crate::record::list;

/// A composite of Crossplane 2, and a claim of Crossplane 1.
const KINDS: [&str; 2] = ["Store", "Ledger"];

/// A composite or a claim, and the Database that it has led to.
struct Composed {
    top: Value,
    database: Value,
    /// In PostgreSQL.
    name: String,
}

impl Composed {
    /// In a new namespace, and with rows.
    fn filled(site: &Site, kind: &str, home: &str) -> Self {
        site.api().namespace(home);
        let top = with(object(&format!("{GROUP}/v1"), kind, home, home), "/spec", json!({}));
        site.api().put(&top);
        let database = wait_for("a Database is composed", || databases_of(site, home).pop());
        let composed = Self { name: site.fill(&database), top, database };
        composed.until_ready(site);
        composed
    }

    fn until_ready(&self, site: &Site) {
        site.stage.until("Crossplane reports it as ready", || {
            condition(&site.api().get(&self.top).json(), "Ready")["status"] == "True"
        });
    }
}

/// Those of the composite or the claim of this name.
fn databases_of(site: &Site, top: &str) -> Vec<Value> {
    let all = [NAMESPACED, CLUSTER_SCOPED].map(|version| list(site.api(), &format!("/apis/{version}/databases")));
    let own = all.iter().flatten().filter(|database| name(database).starts_with(&format!("{top}-")));
    own.map(|it| managed("Database", it["metadata"]["namespace"].as_str().unwrap_or_default(), name(it))).collect()
}

#[test]
fn without_the_guard_a_composite_a_claim_and_their_namespace_drop_the_database() {
    let site = Site::start();
    let _crossplane = Crossplane::start(&site);
    for kind in KINDS {
        let direct = Composed::filled(&site, kind, &format!("{}-direct", kind.to_lowercase()));
        site.api().delete(&direct.top).ok();
        site.until_dropped(&direct.name);

        let home = format!("{}-whole", kind.to_lowercase());
        let whole = Composed::filled(&site, kind, &home);
        site.hold_usages(&home);
        site.api().delete(&namespace(&home)).ok();
        site.until_dropped(&whole.name);
    }
}

#[test]
fn the_first_delete_is_refused_and_undo_has_the_kept_database_composed_again() {
    let site = Site::start();
    let _crossplane = Crossplane::start(&site);
    site.stage.guard_on(WITH_UNDO);
    for (kind, way) in KINDS.into_iter().flat_map(|kind| [(kind, "direct"), (kind, "whole")]) {
        let home = format!("{}-{way}", kind.to_lowercase());
        let composed = Composed::filled(&site, kind, &home);
        let target = if way == "direct" { composed.top.clone() } else { namespace(&home) };

        let denial = site.api().delete(&target).denied("data-loss");
        denial.names(&["a database", name(&composed.database)]).run(&site.shell, "kubectl patch");
        site.stage.legitimate(&format!("delete a {kind} whose database is kept ({way})"), || {
            site.api().delete(&target).ok();
            site.stage.until_gone(&[&target, &composed.database]);
        });
        site.assert_has_rows(&composed.name);

        let before = site.postgres.databases();
        restore(&site.shell, &home, "").ok();
        composed.until_ready(&site);
        assert_eq!(databases_of(&site, &home), std::slice::from_ref(&composed.database));
        assert_eq!(site.ready(&composed.database), composed.name);
        assert_eq!(site.postgres.databases(), before);
        site.assert_has_rows(&composed.name);
        restore(&site.shell, &home, "").ok();
    }
}

#[test]
fn undo_makes_no_composite_or_claim_whose_database_is_gone() {
    let site = Site::start();
    let _crossplane = Crossplane::start(&site);
    site.stage.guard_on(WITH_UNDO);
    for kind in KINDS {
        let home = kind.to_lowercase();
        let composed = Composed::filled(&site, kind, &home);
        site.api().delete(&composed.top).denied("data-loss").run(&site.shell, "allow-delete");
        site.stage.legitimate(&format!("delete a {kind} that has an override"), || {
            site.api().delete(&composed.top).ok();
            site.stage.until_gone(&[&composed.top, &composed.database]);
        });
        site.until_dropped(&composed.name);

        assert_incomplete(&restore(&site.shell, &home, ""), &format!("destroyed a database ({})", composed.name));
        assert!(site.api().is_gone(&composed.top) && databases_of(&site, &home).is_empty());
    }
}
