//! Everyday work with running releases, none of which may be denied.

use std::slice::from_ref;

use serde_json::{Value, json};

use super::{Cli, deploy, with_each_helm};
use crate::objects::{annotated, config_map, deployment, job, namespace, service, uids, widget, widget_crd, with};
use crate::workloads::{
    account, binding, claim, naming, optionally_naming, role, running, secret, until_running, whole_app,
};

#[test]
fn upgrades_change_what_workloads_name() {
    with_each_helm("changing", |helm| {
        let space = &helm.namespace;
        let (web, app) = (running(space, "web"), whole_app(space, "worker"));
        let upgrade = |what: &str, from: &[&Value], to: &[&Value], dropped: &[&Value]| {
            helm.deploy("shop", from);
            until_running(helm.stage, from_ref(from[0]));
            helm.legitimate(what, dropped, || helm.deploy("shop", to))
        };
        let (what, rest) = ("drop a workload with its config, PVC, account and role", [&web, &service(space, "web")]);
        let dropped = upgrade(what, &[&app.each_ref()[..], &rest].concat(), &rest, &app.each_ref());
        if helm.major == 4 {
            dropped.keep("Secret/worker", "allow", "in-use-twin", "An upgrade drops a Secret with its Deployment.");
        }

        let [old, new] = ["settings-a1", "settings-b2"].map(|name| config_map(space, name));
        let [before, after] = [&old, &new].map(|settings| naming(web.clone(), &[settings]));
        upgrade("roll a hashed ConfigMap over", &[&before, &old], &[&after, &new], &[&old]);
        helm.legitimate("roll a hashed ConfigMap back", &[&new], || drop(helm.run("helm rollback shop")));

        let word = secret(space, "word");
        let optional = optionally_naming(web.clone(), &old, &word);
        upgrade("drop what a workload names as optional", &[&optional, &old, &word], &[&optional], &[&old, &word]);

        let [reader, viewer] = ["reader", "viewer"].map(|name| role(space, name));
        let [reads, views] = [("reads", &reader), ("views", &viewer)].map(|(name, role)| binding(space, name, role));
        upgrade("rename a Role and its binding", &[&web, &reader, &reads], &[&web, &viewer, &views], &[&reader]);

        let mounting = naming(web.clone(), &[&word]);
        let kept = annotated(word.clone(), "helm.sh/resource-policy", "keep");
        upgrade("let go of a mounted Secret that is marked to stay", &[&mounting, &kept], &[&mounting], &[]);
        helm.legitimate("rotate a mounted Secret by hand", &[], || {
            let before = uids(helm.stage.api(), from_ref(&word));
            helm.run(&format!("kubectl delete secret word -n {space}; kubectl create secret generic word -n {space}"));
            assert_ne!(uids(helm.stage.api(), from_ref(&word)), before);
        });
    });
}

#[test]
fn hooks_are_remade_though_a_workload_names_them() {
    with_each_helm("hooks", |helm| {
        let (api, space) = (helm.stage.api(), &helm.namespace);
        let hook = |object| annotated(object, "helm.sh/hook", "pre-install,pre-upgrade,pre-delete");
        let [word, account] = [secret(space, "word"), account(space, "web")].map(hook);
        let migrate = annotated(hook(job(space, "migrate", "example.com/migrate:1")), "helm.sh/hook-weight", "1");
        let web = naming(running(space, "web"), &[&word, &account]);
        helm.deploy("shop", &[&web, &word, &account, &migrate]);
        until_running(helm.stage, from_ref(&web));
        let before = uids(api, from_ref(&word));
        helm.legitimate("remake hooks that a workload names", &[], || {
            helm.deploy("shop", &[&web, &word, &account, &migrate]);
        });
        assert_ne!(uids(api, from_ref(&word)), before);
        helm.legitimate("uninstall a running release with hooks", &[&web], || drop(helm.run("helm uninstall shop")));
    });
}

#[test]
fn failures_are_cleaned_up() {
    with_each_helm("failing", |helm| {
        let (stage, space) = (helm.stage, &helm.namespace);
        let (web, settings, data) = (running(space, "web"), config_map(space, "settings"), claim(space, "data"));
        let failing = naming(web.clone(), &[&settings, &data]);
        let fail = |what: &str, flags: &str| {
            let flags = format!("{flags} --wait --timeout 3s");
            let failed = helm.legitimate(what, &[], || {
                assert!(!deploy(&helm.shell, "shop", &[&failing, &settings, &data], &flags).is_ok());
                stage.until_gone(&[&settings, &data]);
            });
            assert!(failed.captures.iter().any(|review| review.is_about("ConfigMap", "settings")));
        };
        let atomic = if helm.major == 3 { "--atomic" } else { "--rollback-on-failure" };
        fail("uninstall a failed atomic install whose Pods run", atomic);
        helm.deploy("shop", &[&web]);
        fail("roll back a failed atomic upgrade", atomic);
        fail("clean up what a failed upgrade's workload names", "--cleanup-on-fail");
        helm.run("helm rollback shop");
        assert!(!deploy(&helm.shell, "shop", &[&failing, &settings, &data], "--wait --timeout 2s").is_ok());
        helm.legitimate("roll back a failed upgrade by hand", &[&settings], || drop(helm.run("helm rollback shop")));
    });
}

#[test]
fn objects_move_between_running_releases() {
    with_each_helm("moving", |helm| {
        let (api, space) = (helm.stage.api(), &helm.namespace);
        let (word, worker) = (secret(space, "word"), running(space, "worker"));
        let web = naming(running(space, "web"), &[&word]);
        let kept = [&web, &word].map(|it| annotated(it.clone(), "helm.sh/resource-policy", "keep"));
        helm.deploy("old", &[&worker, &kept[0], &kept[1]]);
        until_running(helm.stage, &[worker.clone(), web.clone()]);
        let before = uids(api, &kept);
        helm.legitimate("move a workload and its Secret to another release", &[], || {
            helm.deploy("old", &[&worker]);
            deploy(&helm.shell, "new", &[&web, &word], "--take-ownership").ok();
        });
        helm.legitimate("uninstall the release that they left", &[&worker], || drop(helm.run("helm uninstall old")));
        assert_eq!(uids(api, &kept), before);

        api.put(&worker);
        deploy(&helm.shell, "new", &[&web, &word, &worker], "--take-ownership").ok();
        helm.legitimate("drop a workload that was adopted", &[&worker], || helm.deploy("new", &[&web, &word]));
    });
}

/// Installs six releases of one workload each, and gives those and the command that uninstalls them all.
fn six_releases(helm: &Cli, workload: fn(&str, &str) -> Value) -> ([Value; 6], String) {
    let names = ["a", "b", "c", "d", "e", "f"];
    let workloads = names.map(|name| workload(&helm.namespace, name));
    names.iter().zip(&workloads).for_each(|(name, workload)| helm.deploy(name, &[workload]));
    (workloads, format!("helm uninstall {}", names.join(" ")))
}

#[test]
fn many_uninstalls_that_take_down_little_pass() {
    with_each_helm("many", |helm| {
        let (stage, space) = (helm.stage, &helm.namespace);
        let (idle, uninstall) = six_releases(helm, deployment);
        helm.legitimate("uninstall six releases with no replicas", &idle.each_ref(), || drop(helm.run(&uninstall)));

        let (webs, _) = six_releases(helm, running);
        until_running(stage, &webs);
        let before = uids(stage.api(), &webs);
        helm.legitimate("reinstall six running releases, one after another", &[], || {
            for web in &webs {
                helm.run(&format!("helm uninstall {}", web["metadata"]["name"]));
                helm.deploy(web["metadata"]["name"].as_str().unwrap(), &[web]);
                until_running(stage, from_ref(web));
            }
        });
        assert!(uids(stage.api(), &webs).iter().all(|uid| !before.contains(uid)));

        let large: Vec<Value> = (0..10).map(|number| running(space, &format!("part-{number}"))).collect();
        helm.deploy("large", &Vec::from_iter(&large));
        until_running(stage, &large);
        helm.legitimate("uninstall one release of ten workloads", &Vec::from_iter(&large), || {
            helm.run("helm uninstall large");
        });

        helm.run(&format!("kubectl label namespace {space} gcguard.dev/ephemeral=true"));
        helm.legitimate("uninstall six previews", &webs.each_ref(), || drop(helm.run(&uninstall)));
    });
}

#[test]
fn namespaces_go_once_nothing_runs_in_them() {
    with_each_helm("vacated", |helm| {
        let (space, web) = (&helm.namespace, running(&helm.namespace, "web"));
        helm.deploy("shop", &[&web]);
        until_running(helm.stage, from_ref(&web));
        helm.legitimate("uninstall a release, and delete its Namespace at once", &[&namespace(space)], || {
            helm.run(&format!("helm uninstall shop; kubectl delete namespace {space}"));
        });

        let own = format!("{space}-own");
        let (own, web) = (namespace(&own), running(&own, "web"));
        helm.deploy("tenant", &[&own, &web]);
        until_running(helm.stage, from_ref(&web));
        helm.legitimate("uninstall a release that made its workload's Namespace", &[&own, &web], || {
            helm.run("helm uninstall tenant");
        });
    });
}

#[test]
fn an_operator_remakes_and_removes_what_it_controls() {
    with_each_helm("operated", |helm| {
        let (stage, api, space) = (helm.stage, helm.stage.api(), &helm.namespace);
        api.install_crd(&widget_crd());
        api.grant("cluster-admin", "system:serviceaccount:operators:widgets");
        let (operator, gear) = (api.as_service_account("operators", "widgets"), widget(space, "gear"));
        helm.deploy("gear", &[&gear]);
        let owner = json!([{
            "apiVersion": gear["apiVersion"], "kind": "Widget", "name": "gear", "controller": true,
            "uid": api.get(&gear).ok()["metadata"]["uid"],
        }]);
        let shard =
            |number| with(running(space, &format!("shard-{number}")), "/metadata/ownerReferences", owner.clone());
        let shards: Vec<Value> = (0..8).map(shard).collect();
        for shard in &shards {
            operator.put(shard);
        }
        until_running(stage, &shards);
        helm.legitimate("an operator removes six running shards", &Vec::from_iter(&shards[2..]), || {
            shards[2..].iter().for_each(|shard| drop(operator.delete(shard).ok()));
        });
        helm.legitimate("uninstall an operator's resource", &[&shards[0], &shards[1]], || {
            helm.run("helm uninstall gear");
        });
    });
}
