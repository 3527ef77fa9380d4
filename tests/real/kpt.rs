//! `kpt live`, which is cli-utils' applier with a ResourceGroup for its inventory.

use std::slice::from_ref;

use serde_json::Value;
use testkit::{Output, Shell};

use crate::objects::{annotated, cluster_role, config_map, name, namespace, parts, uids, widget, widget_crd};
use crate::path_from;
use crate::stage::{Stage, Traffic};

struct Package<'a> {
    stage: &'a Stage,
    shell: Shell,
}

impl<'a> Package<'a> {
    /// Applies a new package, whose inventory is called `name`.
    fn create(stage: &'a Stage, namespace: &str, name: &str, objects: &[Value], flags: &str) -> Self {
        let shell = stage.plane.shell().with_program("kpt", path_from("GCGUARD_KPT"));
        let inventory = format!("--namespace {namespace} --name {name} --inventory-id {namespace}-{name}");
        shell.run(&format!("mkdir package && kpt pkg init package && kpt live init package {inventory}")).ok();
        let package = Self { stage, shell };
        package.apply(objects, flags).ok();
        package
    }

    fn apply(&self, objects: &[Value], flags: &str) -> Output {
        let documents: Vec<_> = objects.iter().map(|object| serde_saphyr::to_string(object).unwrap()).collect();
        self.shell.write("package/objects.yaml", documents.join("---\n"));
        self.shell.run(&format!("kpt live apply package {flags}"))
    }

    #[track_caller]
    fn update(&self, what: &str, objects: &[Value], flags: &str, dropped: &[&Value]) -> Traffic {
        self.stage.legitimate(what, || {
            assert!(dropped.iter().all(|object| self.stage.api().is_intact(object)), "{what} has nothing to drop");
            self.apply(objects, flags).ok();
            self.stage.until_gone(dropped);
        })
    }

    #[track_caller]
    fn destroy(&self, what: &str, dropped: &[&Value]) -> Traffic {
        self.stage.legitimate(what, || {
            self.shell.run("kpt live destroy package").ok();
            self.stage.until_gone(dropped);
        })
    }
}

#[test]
fn pruning_adopting_and_destroying_pass_and_wrong_deletes_are_stopped() {
    let stage = Stage::start("kpt");
    stage.plane.shell().with_program("kpt", path_from("GCGUARD_KPT")).run("kpt live install-resource-group").ok();
    for scenario in [pruning, containers, own_contents, adoption, forced_prune, foreign_contents] {
        stage.new_scenario();
        stage.guard_on("");
        scenario(&stage);
    }
}

fn pruning(stage: &Stage) {
    stage.api().namespace("pruning");
    let ([settings, web, front], role) = (parts("pruning"), cluster_role("pruning"));
    let shop =
        Package::create(stage, "pruning", "shop", &[settings.clone(), web.clone(), front.clone(), role.clone()], "");
    let by_hand =
        stage.watch(|| drop(shop.shell.run("kubectl delete deployment web -n pruning").denied("tracked-object")));
    by_hand.keep("Deployment/web", "deny tracked-object", "by-hand", "A person deletes part of a package.");
    let pruned = shop.update("prune a ClusterRole", &parts("pruning"), "", &[&role]);
    pruned.keep("ClusterRole/pruning:reader", "allow", "prune", "kpt prunes an object that it has marked for that.");
    let rest = [settings.clone(), web.clone()];
    shop.update("preview a prune", &rest, "--dry-run --server-side", &[]);
    let silent = shop.update("prune with no status in the inventory", &rest, "--status-policy none", &[&front]);
    silent.keep("Service/front", "allow", "prune-without-status", "kpt prunes, and its inventory has no status.");
    let renamed = annotated(config_map("pruning", "options"), "cli-utils.sigs.k8s.io/on-remove", "keep");
    shop.update("rename an object", &[renamed.clone(), web.clone()], "--server-side --force-conflicts", &[&settings]);
    shop.update(
        "prune in the foreground",
        &[renamed.clone(), front.clone()],
        "--prune-propagation-policy Foreground",
        &[&web],
    );
    shop.update("drop an object that is to be kept", from_ref(&front), "", &[]);
    stage.legitimate("delete what was kept", || drop(stage.api().delete(&renamed).ok()));
    let destroyed = shop.destroy("destroy a package", &[&front]);
    destroyed.keep("Service/front", "allow", "destroy", "kpt destroys a package, and writes nothing first.");
}

fn containers(stage: &Stage) {
    let (space, crd, settings) = (namespace("workshop"), widget_crd(), config_map("default", "settings"));
    let all = [settings.clone(), space.clone(), crd.clone(), widget("workshop", "gear")];
    let base = Package::create(stage, "default", "base", &all, "");
    let pruned =
        base.update("prune a Namespace and a CRD with their contents", from_ref(&settings), "", &[&space, &crd]);
    pruned.keep("Namespace/workshop", "allow", "prune-namespace", "kpt prunes a Namespace with its contents.");
    base.apply(&all, "").ok();
    let destroyed = base.destroy("destroy a package with a Namespace and a CRD", &[&space, &crd]);
    destroyed.keep("CustomResourceDefinition/widgets.example.com", "allow", "destroy-crd", "kpt destroys its own CRD.");
    let space = stage.api().namespace("preview");
    Package::create(stage, "preview", "shop", &parts("preview"), "");
    stage.legitimate("delete a Namespace with its own package inside", || {
        stage.api().delete(&space).ok();
        stage.until_gone(&[&space]);
    });
}

/// Applies a package that has dropped a Namespace which it still uses. kpt's own filter skips that prune.
#[track_caller]
fn skip_prune(package: &Package, space: &Value, objects: &[Value], flags: &str) {
    let skipped = package.stage.watch(|| {
        let said = package.apply(objects, flags).text();
        assert!(said.contains(&format!("namespace still in use: {}", name(space))), "{said}");
    });
    assert!(!skipped.captures.iter().any(|seen| seen.is_about("Namespace", name(space))));
}

/// A package has a Namespace or a CRD, and objects that these hold. Every delete of the two has kpt's precondition.
fn own_contents(stage: &Stage) {
    let (space, crd, kept) = (namespace("lived-in"), widget_crd(), widget("lived-in", "gear"));
    let all = [space.clone(), crd.clone(), kept.clone()];
    let package = Package::create(stage, "default", "resident", &all, "");
    let before = uids(stage.api(), &all);
    let by_hand = |object: &Value, rule: &str| stage.watch(|| drop(stage.api().delete(object).denied(rule)));
    let about = "A person deletes a Namespace that a package elsewhere applies, with its contents.";
    by_hand(&space, "namespace-in-use").keep("Namespace/lived-in", "deny namespace-in-use", "own-namespace", about);
    let (object, about) =
        ("CustomResourceDefinition/widgets.example.com", "A person deletes a CRD that a package applies and uses.");
    by_hand(&crd, "crd-in-use").keep(object, "deny crd-in-use", "own-crd", about);

    for flags in ["--inventory-policy force-adopt", "--status-policy none", "--server-side --force-conflicts", ""] {
        skip_prune(&package, &space, &all[1..], flags);
    }
    let about = "kpt has skipped the prune of a Namespace whose contents it still applies, and a person deletes it.";
    by_hand(&space, "namespace-in-use").keep("Namespace/lived-in", "deny namespace-in-use", "skipped-prune", about);
    assert_eq!(uids(stage.api(), &all), before);

    let rest = [config_map("default", "resident")];
    package.update(
        "prune that Namespace with its contents, unannounced",
        &rest,
        "--status-policy none",
        &[&space, &crd],
    );
    package.apply(&all, "").ok();
    skip_prune(&package, &space, &all[1..], "");
    package.destroy("destroy a package after a skipped prune", &[&space, &crd]);

    let (space, contents) = (namespace("trial"), parts("trial"));
    let package = Package::create(stage, "trial", "shop", &[from_ref(&space), &contents].concat(), "");
    skip_prune(&package, &space, &contents, "");
    let deleted = stage.legitimate("delete a Namespace that the package inside it has dropped", || {
        stage.api().delete(&space).ok();
        stage.until_gone(&[&space]);
    });
    let about = "A person deletes a Namespace with its own package inside, which had skipped its prune.";
    deleted.keep("Namespace/trial", "allow", "skipped-prune-of-home", about);
}

fn adoption(stage: &Stage) {
    stage.api().namespace("adoption");
    let [settings, web, front] = parts("adoption");
    stage.api().put(&front);
    let old = Package::create(stage, "adoption", "old", &[settings.clone(), web.clone()], "");
    let new = Package::create(stage, "adoption", "new", &parts("adoption"), "--inventory-policy force-adopt");
    new.update("prune an object that was adopted from nobody", &[settings.clone(), web.clone()], "", &[&front]);
    let pruned = new.update("prune an object that its old package still lists", from_ref(&settings), "", &[&web]);
    pruned.keep("Deployment/web", "allow", "prune-adopted", "kpt prunes what it adopted from a package that lists it.");
    old.destroy("destroy the package that was adopted from", &[]);
    assert!(stage.api().is_intact(&settings));
    new.destroy("destroy the adopter", &[&settings]);
}

/// With `force-adopt`, a package prunes an object even after another has adopted it.
fn forced_prune(stage: &Stage) {
    let force = "--inventory-policy force-adopt";
    let set_up = |space: &str| {
        stage.api().namespace(space);
        let [settings, web, _] = parts(space);
        let old = Package::create(stage, space, "old", &[settings.clone(), web.clone()], "");
        Package::create(stage, space, "new", from_ref(&settings), force);
        (old, settings, [web])
    };
    stage.guard_off();
    let (old, settings, rest) = set_up("forced-unguarded");
    old.apply(&rest, force).ok();
    assert!(stage.api().is_gone(&settings));

    stage.new_scenario();
    stage.guard_on("");
    let (old, settings, rest) = set_up("forced");
    let before = uids(stage.api(), from_ref(&settings));
    let denied = stage.watch(|| drop(old.apply(&rest, force).denied("shared-object")));
    let about = "With force-adopt, a package prunes an object that another has adopted.";
    denied.keep("ConfigMap/settings", "deny shared-object", "forced-prune", about);
    denied.denial("shared-object").run(&old.shell, "on-remove");
    old.update("apply after the printed remedy", &rest, force, &[]);
    assert_eq!(uids(stage.api(), from_ref(&settings)), before);
}

/// A package drops or destroys a Namespace that another deploys into.
fn foreign_contents(stage: &Stage) {
    let set_up = |space: &str| {
        let own = config_map("default", space);
        let landlord =
            Package::create(stage, "default", &format!("{space}-landlord"), &[own.clone(), namespace(space)], "");
        Package::create(stage, "default", &format!("{space}-tenant"), &parts(space), "");
        (landlord, [own])
    };
    stage.guard_off();
    let (landlord, rest) = set_up("rented-unguarded");
    landlord.apply(&rest, "").ok();
    stage.until_gone(&parts("rented-unguarded").each_ref());

    stage.new_scenario();
    stage.guard_on("");
    let (landlord, rest) = set_up("rented");
    let denied = stage.watch(|| drop(landlord.apply(&rest, "").denied("namespace-in-use")));
    let about = "One package prunes a Namespace that another deploys into.";
    denied.keep("Namespace/rented", "deny namespace-in-use", "namespace-in-use", about);
    denied.denial("namespace-in-use").run(&landlord.shell, "on-remove");
    landlord.update("apply after the printed remedy", &rest, "", &[]);
    uids(stage.api(), &parts("rented"));
}
