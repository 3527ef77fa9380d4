//! One running Application's right deletes, which come close to `in-use`, `foreign-prune`, `mass-prune` and the budget.

use serde_json::{Value, json};

use super::fleet::Sync;
use super::install::{Argo, OPTIONS, WAVE};
use super::prunes::reading;
use crate::objects::{immutable, job, object};
use crate::path_from;
use crate::shapes::{Edit, In, uid};

const HOOK: &str = "argocd.argoproj.io/hook";
const INSTANCE: &str = "app.kubernetes.io/instance";
const POD: &str = "/spec/template/spec";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

#[test]
fn a_running_app_is_changed_with_no_denial() {
    let argo = Argo::with_pods(&json!({}));
    argo.stage.guard_on("");
    argo.play(&[hashed_configs, references, access, replacing, hooks, from_the_cli, large_app, public_chart]);
}

#[test]
fn what_is_tracked_by_label_is_pruned_with_no_denial() {
    let argo = Argo::with_pods(&json!({"application.resourceTrackingMethod": "label"}));
    argo.stage.guard_on("");
    argo.play(&[adoption, labelled_app]);
}

/// Counts a sync to `objects` that prunes `gone`.
fn change(
    argo: &Argo,
    what: &str,
    app: &Value,
    sync: Sync,
    objects: &[&Value],
    gone: &[&Value],
) -> crate::stage::Traffic {
    assert!(gone.iter().all(|object| argo.api().is_intact(object)), "{what} has nothing to prune");
    let traffic = argo.stage.legitimate(&format!("{what} ({sync:?})"), || {
        argo.roll_out(app, objects, sync).unwrap();
        argo.stage.until_gone(gone);
    });
    argo.wait_until_synced(app);
    traffic
}

fn hashed_configs(argo: &Argo) {
    let ns = In("hashed");
    let version = |hash: usize| {
        let config = ns.config(&format!("settings-{hash}"));
        [reading(&ns.running("web"), &config), config]
    };
    let app = argo.install("hashed", ns, &version(0).each_ref());
    let mut hash = 0;
    let mut roll = |what: &str, sync, edit: &dyn Fn([Value; 2]) -> [Value; 2]| {
        hash += 1;
        let [web, config] = edit(version(hash));
        argo.until_ready(&web);
        change(
            argo,
            &format!("roll out a hashed ConfigMap{what}"),
            &app,
            sync,
            &[&web, &config],
            &[&version(hash - 1)[1]],
        )
    };
    let about = "Argo CD prunes a hashed ConfigMap before it applies the Deployment that names the next one.";
    roll("", Sync::AfterRefresh, &|same| same).keep("ConfigMap/settings-0", "allow", "hashed-config", about);
    roll("", Sync::WithoutRefresh, &|same| same);
    for sync in [Sync::AfterRefresh, Sync::WithoutRefresh] {
        roll(" whose Deployment is in a later wave", sync, &|[web, config]| [web.annotated(WAVE, "1"), config]);
    }
    let last = |[web, config]: [Value; 2]| [web, config.annotated(OPTIONS, "PruneLast=true")];
    roll(" with ServerSideApply", Sync::AfterRefresh, &|both| {
        last(both.map(|it| it.annotated(OPTIONS, "ServerSideApply=true")))
    });
    for sync in [Sync::AfterRefresh, Sync::WithoutRefresh, Sync::Automated] {
        roll(" with PruneLast", sync, &last);
    }
    roll(" that was the last with PruneLast", Sync::Automated, &|same| same);
    roll("", Sync::Automated, &|same| same);
}

fn references(argo: &Argo) {
    let ns = In("references");
    let (web, anchor) = (ns.running("web"), ns.service("web"));
    let app = argo.install("references", ns, &[&anchor, &web]);
    let step = |what: &str, before: &[&Value], after: &[&Value], gone: &[&Value]| {
        argo.deploy(&app, &[&[&anchor], before].concat()).unwrap();
        argo.wait_until_synced(&app);
        change(argo, what, &app, Sync::AfterRefresh, &[&[&anchor], after].concat(), gone);
    };
    let mounting = |volume: Value| web.set(&format!("{POD}/volumes"), json!([volume.set("/name", "data")]));
    let [old, new] =
        ["token-1", "token-2"].map(|name| (mounting(json!({"secret": {"secretName": name}})), ns.secret(name)));
    step("roll out a hashed Secret", &[&old.0, &old.1], &[&new.0, &new.1], &[&old.1]);

    let config = ns.config("extra");
    let optional = mounting(json!({"configMap": {"name": "extra", "optional": true}}));
    step("prune a ConfigMap that is optional", &[&optional, &config], &[&optional], &[&config]);
    step("prune a ConfigMap and its reference", &[&reading(&web, &config), &config], &[&web], &[&config]);
    let worker = reading(&ns.running("worker"), &config);
    step("prune a ConfigMap with its Deployment", &[&web, &worker, &config], &[&web], &[&worker, &config]);

    let nightly = |config: &Value| {
        let template = reading(&job(ns.0, "nightly", "example.com/job:1"), config)["spec"].take();
        let spec = json!({"schedule": "0 3 * * *", "jobTemplate": {"spec": template}});
        object("batch/v1", "CronJob", ns.0, "nightly").set("/spec", spec)
    };
    let next = ns.config("next");
    step(
        "rename a CronJob's ConfigMap",
        &[&web, &nightly(&config), &config],
        &[&web, &nightly(&next), &next],
        &[&config],
    );

    let by_hand = ns.secret("by-hand");
    argo.api().put(&by_hand);
    argo.deploy(&app, &[&anchor, &mounting(json!({"secret": {"secretName": "by-hand"}}))]).unwrap();
    argo.stage.legitimate("rotate by hand a Secret that a Deployment names", || {
        argo.shell
            .run("kubectl -n references delete secret by-hand && kubectl -n references create secret generic by-hand")
            .ok();
    });
}

fn access(argo: &Argo) {
    let ns = In("access");
    let named = |name: &str| {
        let binding = object(RBAC, "RoleBinding", ns.0, name)
            .set("/roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name}))
            .set("/subjects", json!([{"kind": "ServiceAccount", "namespace": ns.0, "name": name}]));
        let web = ns.running("web").set(&format!("{POD}/serviceAccountName"), name);
        [web, ns.account(name), object(RBAC, "Role", ns.0, name), binding]
    };
    let others = ["a", "b", "c", "d"].map(|name| ns.config(name));
    let all = |name| [named(name), others.clone()].concat();
    let app = argo.install("access", ns, &Vec::from_iter(&all("first")));
    for (old, new, sync) in [("first", "second", Sync::AfterRefresh), ("second", "third", Sync::WithoutRefresh)] {
        argo.later();
        let what = "rename a ServiceAccount, its Role and their binding";
        change(argo, what, &app, sync, &Vec::from_iter(&all(new)), &named(old).each_ref()[1..]);
    }
}

/// More running Deployments are deleted here than a budget has, and each comes back.
fn replacing(argo: &Argo) {
    let ns = In("replacing");
    let config = |colour| immutable(ns.0, "settings", colour);
    let webs = |round: &str| -> Vec<Value> {
        let web = |name: &str| reading(&ns.running(name), &config("")).selecting(&format!("{name}-{round}"));
        ["a", "b", "c", "d", "e", "f"].map(web).into()
    };
    let app = argo.install("replacing", ns, &webs("0").iter().chain([&config("blue")]).collect::<Vec<_>>());
    let replace = |what: &str, colour, round, options: &str, flags: &str| {
        let objects: Vec<_> = webs(round).into_iter().chain([config(colour)]).collect();
        let objects: Vec<_> = objects.iter().map(|object| object.annotated(OPTIONS, options)).collect();
        objects[..6].iter().for_each(|web| argo.until_ready(web));
        let before: Vec<_> = objects.iter().map(|object| uid(&argo.stage, object)).collect();
        argo.stage.legitimate(what, || {
            argo.commit(&app, &Vec::from_iter(&objects));
            argo.refresh(&app);
            argo.shell.run(&format!("argocd app sync replacing --prune {flags}")).ok();
            assert!(objects.iter().all(|object| !before.contains(&uid(&argo.stage, object))));
        })
    };
    let what = |how| format!("replace six Deployments and the ConfigMap that they name, with {how}");
    replace(&what("--force"), "red", "1", "Validate=true", "--force");
    replace(&what("--force --replace"), "green", "2", "Validate=true", "--force --replace");
    replace(&what("Force=true,Replace=true newly in the source"), "pink", "3", "Force=true,Replace=true", "").keep(
        "ConfigMap/settings",
        "allow",
        "newly-forced",
        "Force is in the source, and not yet on the object that it replaces.",
    );
    replace(&what("Force=true,Replace=true as before"), "grey", "4", "Force=true,Replace=true", "");
}

fn hooks(argo: &Argo) {
    let ns = In("hooks");
    let account = ns.account("web").annotated("helm.sh/hook", "pre-install,pre-upgrade");
    let config = ns.config("settings").annotated(HOOK, "PreSync");
    let web = reading(&ns.running("web"), &config).set(&format!("{POD}/serviceAccountName"), "web");
    let migrate = job(ns.0, "migrate", "example.com/job:1").annotated(HOOK, "PreSync").annotated(WAVE, "1");
    let app = argo.install("hooks", ns, &[&account, &config, &web, &migrate]);
    argo.wait_until_synced(&app);
    argo.stage.legitimate("make anew a hook Job, and the hooks that a Deployment names", || {
        let before = [&account, &config, &migrate].map(|hook| uid(&argo.stage, hook));
        argo.sync(&app).unwrap();
        assert!([&account, &config, &migrate].iter().all(|hook| !before.contains(&uid(&argo.stage, hook))));
    });
    let migrate = migrate.annotated("argocd.argoproj.io/hook-delete-policy", "BeforeHookCreation,HookSucceeded");
    change(
        argo,
        "delete a hook Job that succeeds",
        &app,
        Sync::AfterRefresh,
        &[&account, &config, &web, &migrate],
        &[&migrate],
    );
}

fn from_the_cli(argo: &Argo) {
    let ns = In("cli");
    let (config, next) = (ns.config("settings"), ns.config("next"));
    let web = reading(&ns.running("web"), &config);
    let app = argo.install("cli", ns, &[&web, &config]);
    let run = |what: &str, line: &str, gone: &[&Value]| {
        argo.until_ready(&web);
        argo.stage.legitimate(what, || {
            argo.shell.run(line).ok();
            argo.stage.until_gone(gone);
        });
    };
    argo.wait_until_synced(&app);
    let delete = "argocd app delete-resource cli";
    run(
        "delete a ConfigMap in use with the CLI",
        &format!("{delete} --kind ConfigMap --resource-name settings"),
        &[&config],
    );
    run(
        "delete a running Deployment with the CLI",
        &format!("{delete} --kind Deployment --resource-name web"),
        &[&web],
    );
    argo.sync(&app).unwrap();
    let id = argo.status(&app)["history"].as_array().unwrap().last().unwrap()["id"].clone();
    argo.deploy(&app, &[&reading(&web, &next), &next]).unwrap();
    argo.wait_until_synced(&app);
    run("roll back to an earlier hashed ConfigMap", &format!("argocd app rollback cli {id} --prune"), &[&next]);
    run("delete a running app with the CLI", "argocd app delete cli --yes", &[&app, &web, &config]);
}

fn large_app(argo: &Argo) {
    let ns = In("large");
    let webs: Vec<_> = (0..16).map(|number| ns.running(&format!("web-{number}"))).collect();
    let webs = Vec::from_iter(&webs);
    let app = argo.install("large", ns, &webs);
    for web in &webs {
        argo.until_ready(web);
    }
    argo.wait_until_synced(&app);
    change(argo, "prune five Deployments of sixteen", &app, Sync::WithoutRefresh, &webs[..11], &webs[11..]);
    change(argo, "prune five Deployments of eleven", &app, Sync::AfterRefresh, &webs[..6], &webs[6..11]);
    argo.stage.legitimate("delete an app with six running Deployments", || argo.remove(&app, &webs[..6]));
}

fn public_chart(argo: &Argo) {
    let ns = In("podinfo");
    argo.shell.run(&format!("cp -r '{}' git/", path_from("GCGUARD_CHARTS").join("podinfo").display())).ok();
    argo.api().namespace(ns.0);
    argo.announce();
    let app = argo.manifest("podinfo", ns);
    let configure = |values: &Value| {
        argo.api().put(&app.set("/spec/source/helm/valuesObject", values.clone()));
        argo.stage.until("the values are seen", || {
            argo.status(&app)["sync"]["comparedTo"]["source"]["helm"]["valuesObject"] == *values
        });
        argo.sync(&app).unwrap();
    };
    let on = json!({"enabled": true});
    let mut values = json!({"redis": on, "serviceAccount": on, "hpa": on, "hooks": {"preUpgrade": {"job": on}}});
    configure(&values);
    for (what, pointer, value, gone) in [
        ("switch its autoscaler off", "/hpa/enabled", json!(false), ns.autoscaler("v2", "podinfo", 1)),
        ("rename its ServiceAccount", "/serviceAccount/name", json!("other"), ns.account("podinfo")),
        ("switch its Redis off", "/redis/enabled", json!(false), ns.config("podinfo-redis")),
        ("rename its objects", "/fullnameOverride", json!("shop"), ns.deployment("podinfo")),
    ] {
        argo.until_ready(&ns.deployment("podinfo"));
        assert!(argo.api().is_intact(&gone), "{what} has nothing to prune");
        values = values.set(pointer, value);
        argo.stage.legitimate(&format!("podinfo: {what}"), || {
            configure(&values);
            argo.stage.until_gone(&[&gone]);
        });
    }
    argo.until_ready(&ns.deployment("shop"));
    argo.stage.legitimate("podinfo: delete it", || argo.remove(&app, &[&ns.deployment("shop")]));
}

fn adoption(argo: &Argo) {
    let ns = In("adoption");
    let anchor = ns.config("anchor");
    let app = argo.install("adoption", ns, &[&anchor]);
    for (name, option) in [
        ("applied", "Validate=true"),
        ("server-side", "ServerSideApply=true"),
        ("replaced", "Replace=true"),
        ("forced", "Force=true,Replace=true"),
    ] {
        let secret = ns.secret(name).labelled(INSTANCE, "adoption");
        argo.api().apply(&secret, "fieldManager=installer").ok();
        let what = format!("prune what was adopted with {option}");
        let traffic = argo.stage.legitimate(&what, || {
            argo.roll_out(&app, &[&anchor, &secret.annotated(OPTIONS, option)], Sync::AfterRefresh).unwrap();
            argo.roll_out(&app, &[&anchor], Sync::AfterRefresh).unwrap();
            argo.stage.until_gone(&[&secret]);
        });
        if name == "applied" {
            traffic.keep("Secret/applied", "allow", "adopted-by-label", "Argo CD prunes a Secret that it adopted.");
        }
    }
    let copy = ns.secret("copy").labelled(INSTANCE, "adoption");
    argo.api().apply(&copy, "fieldManager=database-operator").ok();
    argo.stage.until("the copy is listed", || argo.status(&app)["resources"].to_string().contains("copy"));
    argo.stage.legitimate("delete with the CLI what Argo CD never wrote", || {
        argo.shell.run("argocd app delete-resource adoption --kind Secret --resource-name copy").ok();
        argo.stage.until_gone(&[&copy]);
    });
}

/// The control plane copies a Service's labels to its Endpoints, and a template's to its Pods.
fn labelled_app(argo: &Argo) {
    let ns = In("labelled");
    let parts = |name| {
        [
            ns.running(name).set("/spec/template/metadata/labels/app.kubernetes.io~1instance", "labelled"),
            ns.service(name),
        ]
    };
    let (front, back) = (parts("front"), parts("back"));
    let created = ns.config("created").annotated(OPTIONS, "Replace=true");
    let app = argo.install("labelled", ns, &[&front[0], &front[1], &back[0], &back[1], &created]);
    argo.until_ready(&back[0]);
    let rest = [&front[0], &front[1], &created];
    change(
        argo,
        "prune a Deployment and a Service whose children have the label",
        &app,
        Sync::AfterRefresh,
        &rest,
        &back.each_ref(),
    );
    change(argo, "prune what Replace=true created", &app, Sync::AfterRefresh, &front.each_ref(), &[&created]);
    argo.stage.legitimate("delete a running app that is tracked by label", || argo.remove(&app, &front.each_ref()));
}
