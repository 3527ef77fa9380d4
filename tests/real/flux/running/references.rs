//! A Kustomization prunes what something else names or made: the mistakes, and their legitimate twins.

use std::slice::from_ref;

use serde_json::{Value, json};
use testkit::Scratch;

use super::super::kustomization::Kustomization;
use super::fleet::kustomization;
use super::{denials, shell, turn};
use crate::objects::{annotated, condition, config_map, immutable, job, uids, with};
use crate::workloads::{
    account, binding, claim, cron_job, naming, optionally_naming, role, running, secret, stateful_set, until_running,
    whole_app,
};

#[test]
fn pruning_what_a_workload_or_a_binding_names_is_stopped() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("named");
    let app = whole_app("named", "web");
    let [web, settings, word, _, account, role, binding] = &app;
    let named = [settings, word, account, role].map(Value::clone);
    let rest: Vec<Value> = app.iter().filter(|object| !named.contains(object)).cloned().collect();
    stage.guard_off();
    let shop = Kustomization::create(&flux, "named", &app);
    shop.deploy(&rest);
    stage.until_gone(&named.each_ref());
    uids(api, &[web.clone(), binding.clone()]);

    stage.guard_on("");
    shop.deploy(&app);
    let before = uids(api, &app);
    let denied = stage.watch(|| {
        shop.commit(&rest);
        stage.until("the prune fails", || condition(&api.get(&shop.object).ok(), "Ready")["reason"] == "PruneFailed");
    });
    assert_eq!(denials(&denied, "in-use").len(), named.len());
    denied.keep("Secret/web", "deny in-use", "in-use", "A Kustomization prunes a Secret that its Deployment mounts.");
    for line in denials(&denied, "in-use") {
        testkit::Denial { message: line["message"].as_str().unwrap().into() }.run(&shell(&flux), "prune=disabled");
    }
    stage.legitimate("reconcile after the remedy of in-use", || {
        assert_eq!(condition(&flux.reconcile(&shop.object), "Ready")["status"], "True");
    });
    assert_eq!(uids(api, &app), before);
}

#[test]
fn pruning_what_another_kustomizations_workload_names_is_stopped() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("lent");
    let word = secret("lent", "word");
    let web = naming(running("lent", "web"), &[&word]);
    let (base, shop) =
        (Kustomization::create(&flux, "lent-base", from_ref(&word)), Kustomization::create(&flux, "lent", &[web]));
    let denied = stage.until_denied("in-use", || drop(base.commit(&[])));
    denied.denial("in-use").names(&["Deployment", "lent/web"]);
    flux.reconcile(&base.object);
    uids(api, from_ref(&word));
    stage.legitimate("take the reference out, as the denial says", || {
        shop.deploy(&[running("lent", "web")]);
        flux.reconcile(&base.object);
        stage.until_gone(&[&word]);
    });
}

#[test]
fn pruning_what_flux_never_wrote_is_stopped() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("copied");
    let (origin, copy) = (secret("copied", "origin"), secret("copied", "copy"));
    let placeholder = annotated(copy.clone(), "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
    let shop = Kustomization::create(&flux, "copied", from_ref(&origin));
    let set_up = || {
        let labels = api.get(&origin).ok()["metadata"]["labels"].take();
        api.apply(&with(copy.clone(), "/metadata/labels", labels), "fieldManager=secret-copier").ok();
        shop.deploy(&[origin.clone(), placeholder.clone()]);
    };
    stage.guard_off();
    set_up();
    shop.deploy(from_ref(&origin));
    stage.until_gone(&[&copy]);

    stage.guard_on("");
    set_up();
    let before = uids(api, from_ref(&copy));
    let denied = stage.until_denied("foreign-prune", || drop(shop.commit(from_ref(&origin))));
    let about = "A placeholder leaves the source, and Flux prunes the Secret that a copier made, labels and all.";
    denied.keep("Secret/copy", "deny foreign-prune", "foreign-prune", about);
    denied.denial("foreign-prune").names(&["secret-copier"]).run(&shell(&flux), "prune=disabled");
    stage.legitimate("reconcile after the remedy of foreign-prune", || {
        flux.reconcile(&shop.object);
        flux.ready(&shop.object, |_| true);
    });
    assert_eq!(uids(api, from_ref(&copy)), before);
}

#[test]
fn what_flux_adopted_or_got_back_is_pruned() {
    let flux = turn();
    let (stage, api, shell) = (&flux.stage, flux.stage.api(), shell(&flux));
    api.namespace("adopting");
    let (word, web) = (secret("adopting", "word"), running("adopting", "web"));
    api.apply(&word, "fieldManager=terraform").ok();
    let shop = Kustomization::create(&flux, "adopting", from_ref(&word));
    let pruned = shop.update("prune what was adopted from another field manager", &[], &[&word]);
    pruned.keep("Secret/word", "allow", "foreign-prune-twin", "Flux prunes a Secret that it has adopted.");

    shell.run_with_input("kubectl apply -f -", &web.to_string()).ok();
    shop.deploy(from_ref(&web));
    until_running(stage, from_ref(&web));
    shop.update("prune a running Deployment that was adopted from kubectl", &[], &[&web]);

    let placeholder = annotated(word.clone(), "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
    shop.deploy(&[placeholder]);
    api.apply(&with(word.clone(), "/data/word", "cmVk"), "fieldManager=rotator&force=true").ok();
    shop.update("prune a placeholder that another controller filled in", &[], &[&word]);

    let settings = config_map("adopting", "settings");
    shop.deploy(from_ref(&settings));
    api.patch(&settings, &json!({"metadata": {"managedFields": [{}]}})).ok();
    shop.update("prune an object with no managedFields", &[], &[&settings]);

    // Flux finds no drift in a faithful copy, and so never writes it.
    for (restorer, what) in [("velero-server", "prune what Velero restored"), ("", "prune what kubectl restored")] {
        shop.deploy(from_ref(&settings));
        shell.run("kubectl get configmap settings -n adopting -o json > saved.json").ok();
        api.delete(&settings).denied("tracked-object").run(&shell, "allow-delete");
        api.delete(&settings).ok();
        let manager = if restorer.is_empty() { String::new() } else { format!("--field-manager={restorer}") };
        shell.run(&format!("kubectl create -f saved.json {manager}")).ok();
        let pruned = shop.update(what, &[], &[&settings]);
        if restorer.is_empty() {
            let about = "Flux prunes its own object, which a person had put back from a saved copy.";
            pruned.keep("ConfigMap/settings", "allow", "foreign-prune-restored", about);
        }
    }
}

#[test]
fn workloads_change_what_they_name() {
    let flux = turn();
    let stage = &flux.stage;
    stage.api().namespace("changing");
    let (web, app) = (running("changing", "web"), whole_app("changing", "worker"));
    let shop = Kustomization::create(&flux, "changing", &[&app[..], from_ref(&web)].concat());
    until_running(stage, &[web.clone(), app[0].clone()]);
    let what = "drop a workload with its config, PVC, account and role";
    let dropped = shop.update(what, from_ref(&web), &app.each_ref());
    dropped.keep("Secret/worker", "allow", "in-use-twin", "A Kustomization prunes a Secret after its Deployment.");

    let (database, report) = (stateful_set("changing", "database"), cron_job("changing", "report"));
    let cases = [
        ("give a Deployment another PVC", &web, claim as fn(&str, &str) -> Value),
        ("rename a Deployment's ServiceAccount", &web, account),
        ("rename a StatefulSet's Secret", &database, secret),
        ("rename a CronJob's ConfigMap", &report, config_map),
    ];
    for (what, workload, make) in cases {
        let [old, new] = ["old", "new"].map(|name| make("changing", name));
        shop.deploy(&[naming(workload.clone(), &[&old]), old.clone()]);
        shop.update(what, &[naming(workload.clone(), &[&new]), new], &[&old]);
    }

    let (settings, word) = (config_map("changing", "extra"), secret("changing", "extra"));
    let optional = optionally_naming(web.clone(), &settings, &word);
    shop.deploy(&[optional.clone(), settings.clone(), word.clone()]);
    shop.update("prune what a workload names as optional", &[optional], &[&settings, &word]);

    let reader = role("", "changing-reader");
    let bindings = [binding("", "changing-reader", &reader), binding("changing", "reader", &reader)];
    shop.deploy(&[&[web.clone(), reader.clone()], &bindings[..]].concat());
    shop.update("prune a ClusterRole with both its bindings", from_ref(&web), &[&reader]);

    let migrate = naming(job("changing", "migrate", "example.com/migrate:1"), &[&word]);
    shop.deploy(&[web.clone(), migrate.clone(), word.clone()]);
    shop.update("prune the Secret of a Job that has run", &[web, migrate], &[&word]);
}

#[test]
fn immutable_objects_in_use_are_replaced_by_force() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("forced");
    let (settings, word, reader) =
        (immutable("forced", "settings", "blue"), secret("forced", "word"), role("forced", "reader"));
    let web = naming(running("forced", "web"), &[&settings, &word]);
    let mut source = [settings, word, web, binding("forced", "reader", &reader), reader];
    let shop = Kustomization::create(&flux, "forced", &source);
    until_running(stage, &source[2..3]);
    let mut replace = |what: &str, place: usize, changes: &[(&str, &str)]| {
        let before = uids(api, &source[place..=place]);
        source[place] = changes.iter().fold(source[place].take(), |it, (pointer, value)| with(it, pointer, *value));
        shop.update(what, &source, &[]);
        assert_ne!(uids(api, &source[place..=place]), before);
    };
    let mark = ("/metadata/annotations/kustomize.toolkit.fluxcd.io~1force", "enabled");
    replace("force a mounted ConfigMap by a mark in the source", 0, &[("/data/colour", "red"), mark]);
    shop.configure(&json!({"force": true}));
    let labels = [("/spec/selector/matchLabels/tier", "front"), ("/spec/template/metadata/labels/tier", "front")];
    replace("force a running Deployment with a new selector", 2, &labels);
    replace("force a binding to another role", 3, &[("/roleRef/kind", "ClusterRole"), ("/roleRef/name", "view")]);
    replace("force a mounted Secret to another type", 1, &[("/type", "example.com/word")]);
}

#[test]
fn a_mounted_secret_is_replaced_by_a_mark_that_is_only_in_the_source() {
    let flux = turn();
    let api = flux.stage.api();
    api.namespace("retyped");
    let word = secret("retyped", "word");
    let web = naming(running("retyped", "web"), &[&word]);
    let shop = Kustomization::create(&flux, "retyped", &[word.clone(), web.clone()]);
    let before = uids(api, from_ref(&word));
    let retyped =
        annotated(with(word.clone(), "/type", "example.com/word"), "kustomize.toolkit.fluxcd.io/force", "enabled");
    shop.configure(&json!({"retryInterval": "2s"}));
    // Until that has failed once, no record tells it from a prune.
    let replaced = flux.stage.watch(|| shop.deploy(&[retyped, web]));
    assert_eq!(denials(&replaced, "in-use").len(), 1);
    replaced.denial("in-use").names(&["passes next time"]);
    let about = "Flux tries again to replace a mounted Secret, under a force mark that is only in the source.";
    replaced.keep_last(|review| review.is_about("Secret", "word"), "in-use-retyped", about);
    assert_ne!(uids(api, from_ref(&word)), before);
}

#[test]
fn generated_names_roll_over() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("hashed");
    let web = naming(running("hashed", "web"), &[&config_map("hashed", "settings"), &secret("hashed", "word")]);
    let shop = Kustomization::create(&flux, "hashed", &[]);
    let generate = |colour: &str, word: &str| {
        let (files, literal) = (Scratch::default(), |name, value| json!([{"name": name, "literals": [value]}]));
        let generators = json!({
            "namespace": "hashed", "resources": ["web.yaml"],
            "configMapGenerator": literal("settings", colour), "secretGenerator": literal("word", word),
        });
        files.write("deploy/web.yaml", web.to_string());
        files.write("deploy/kustomization.yaml", generators.to_string());
        shop.applied(&flux.artifacts.commit_files(api, "hashed", &files));
    };
    generate("colour=blue", "word=one");
    until_running(stage, from_ref(&web));
    for (kind, colour, word) in [("ConfigMap", "colour=red", "word=one"), ("Secret", "colour=red", "word=two")] {
        let rolled = stage.legitimate(&format!("roll a hashed {kind} over"), || generate(colour, word));
        assert_eq!(rolled.captures.iter().filter(|review| review.request["kind"]["kind"] == kind).count(), 1);
    }
}

#[test]
fn one_commit_renames_a_secret_across_two_kustomizations() {
    let flux = turn();
    let (stage, api) = (&flux.stage, flux.stage.api());
    api.namespace("across");
    let [base, shop] = ["base", "shop"].map(|folder| kustomization(&format!("across-{folder}"), "across", folder));
    let commit = |name: &str| {
        let word = secret("across", name);
        let web = naming(running("across", "web"), &[&word]);
        flux.artifacts.commit(api, "across", &[("base", &[word]), ("shop", &[web])])
    };
    let rename = |what: &str, old: &str, new: &str| {
        stage.legitimate(what, || {
            let revision = commit(new);
            for owner in [&base, &shop] {
                flux.ready(owner, |status| status["lastAppliedRevision"] == revision);
            }
            stage.until_gone(&[&secret("across", old)]);
        })
    };
    commit("first");
    for owner in [&base, &shop] {
        flux.ready(&api.put(owner), |_| true);
    }
    rename("rename a Secret that a sibling's workload names", "first", "second");
    flux.ready(&api.put(&with(shop.clone(), "/spec/dependsOn", json!([{"name": "across-base"}]))), |_| true);
    let renamed = rename("rename a Secret that a dependant's workload names", "second", "third");
    let about = "A Secret is renamed, and the Kustomization of its Deployment waits for the one that prunes it.";
    renamed.keep("Secret/second", "allow", "in-use-dependant", about);

    // One that is suspended is not going to catch up.
    api.patch(&shop, &json!({"spec": {"suspend": true}})).ok();
    stage.until_denied("in-use", || drop(commit("fourth")));
    uids(api, &[secret("across", "third")]);
    api.patch(&base, &json!({"spec": {"suspend": true}})).ok();
}
