//! What an ApplicationSet or an app of apps rightly deletes, close to `mass-teardown`, `handover` and the budget.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fleet::{Member, Sync, apps, timed};
use super::install::{Argo, OPTIONS, WAVE};
use crate::server::serve;
use crate::shapes::{Edit, In};

#[test]
fn a_set_retires_apps_with_no_help() {
    let argo = Argo::with_pods(&json!({}));
    argo.stage.guard_on("");
    argo.play(&[retiring_from_a_set, preserving, pull_requests, git_folders]);
}

#[test]
fn an_app_of_apps_retires_apps_with_no_help() {
    let argo = Argo::with_pods(&json!({}));
    argo.stage.guard_on("");
    argo.play(&[retiring_children, in_order, nothing_runs, with_its_namespace]);
}

/// Counts and times an operation after which these are gone.
fn retire(argo: &Argo, what: &str, gone: &[Member], action: impl FnOnce()) -> crate::stage::Traffic {
    argo.later();
    argo.stage.legitimate(what, || {
        timed(what, || {
            action();
            argo.until_retired(gone);
        });
    })
}

fn retiring_from_a_set(argo: &Argo) {
    let ns = In("set");
    let members = argo.members(ns, 9);
    let set = argo.generate(ns, &members[..6]);
    argo.until_running(&members[..6]);
    let generate = |members| drop(argo.generate(ns, members));
    retire(argo, "retire one app of six in a set", &members[..1], || generate(&members[1..6]));
    retire(argo, "retire one app of a set and add four", &members[1..2], || generate(&members[2..]));
    argo.until_running(&members[2..]);
    // The set may put the finalizer back before the delete arrives, so that app's own workload is not compared.
    let before = argo.uids(&members[3..]);
    argo.stage.legitimate("delete a generated Application without its objects", || {
        let old = argo.api().get(&members[2].app).ok()["metadata"]["uid"].take();
        argo.shell.run("argocd app delete set-02 --cascade=false --yes").ok();
        argo.stage.until("the set makes it again", || {
            let new = argo.api().get(&members[2].app);
            new.is_ok() && new.json()["metadata"]["uid"] != old
        });
        argo.until_running(&members[2..]);
        assert_eq!(argo.uids(&members[3..]), before);
    });
    retire(argo, "retire three apps of seven in a set", &members[2..5], || generate(&members[5..]));
    retire(argo, "retire one app of four in a set", &members[5..6], || generate(&members[6..]));
    retire(argo, "empty a set of three", &members[6..], || generate(&[]));
    generate(&members[..3]);
    argo.until_running(&members[..3]);
    retire(argo, "delete a set of three with the CLI", &members[..3], || {
        argo.shell.run("argocd appset delete set --yes").ok();
        argo.stage.until_gone(&[&set]);
    });
}

fn preserving(argo: &Argo) {
    let ns = In("preserved");
    let members = argo.members(ns, 5);
    let preserving = |members| argo.set(ns, members).set("/spec/syncPolicy/preserveResourcesOnDeletion", true);
    let set = argo.api().put(&preserving(&members));
    argo.until_running(&members);
    let before = argo.uids(&members);
    let traffic = argo.stage.legitimate("empty a set of five that preserves resources", || {
        argo.api().put(&preserving(&[]));
        argo.stage.until_gone(&apps(&members));
    });
    let about = "An ApplicationSet that preserves resources is emptied.";
    traffic.keep("Application/preserved-00", "allow", "set-emptied-preserving", about);
    argo.api().put(&preserving(&members));
    argo.until_running(&members);
    argo.stage.legitimate("delete a set of five that preserves resources", || argo.remove(&set, &apps(&members)));

    argo.generate(ns, &members);
    argo.until_running(&members);
    argo.stage.legitimate("delete a set of five and orphan its Applications", || {
        argo.shell.run("kubectl -n argocd delete applicationset preserved --cascade=orphan").ok();
        assert!(apps(&members).iter().all(|app| argo.api().is_intact(app)));
    });
    assert_eq!(argo.uids(&members), before);
}

fn pull_requests(argo: &Argo) {
    let ns = In("preview");
    let members = argo.members(ns, 6);
    let pull = |number| {
        let head = json!({"ref": format!("preview-{number:02}"), "sha": argo.head()});
        json!({"number": number, "title": "Change", "head": head, "base": {"ref": "main"}, "user": {"login": "someone"}})
    };
    let open = Arc::new(Mutex::new((0..6).map(pull).collect::<Vec<Value>>()));
    let served = open.clone();
    // It stands in for Gitea.
    let address = serve(None, move |path, _| {
        let answer = if path.ends_with("/version") { json!({"version": "1.22.0"}) } else { json!(*served.lock()) };
        answer.to_string().into_bytes()
    });
    let gitea = json!({"owner": "team", "repo": "shop", "api": format!("http://{address}")});
    let set =
        argo.set(ns, &[]).set("/spec/generators", json!([{"pullRequest": {"gitea": gitea, "requeueAfterSeconds": 2}}]));
    argo.api().put(&named_by(&set, "{{branch}}"));
    argo.until_running(&members);
    retire(argo, "close one pull request", &members[5..], || open.lock().truncate(5));
    let traffic = retire(argo, "close five pull requests at once", &members[..5], || open.lock().clear());
    traffic.keep("Application/preview-00", "allow", "pull-requests-closed", "All of a set's pull requests are closed.");
    argo.remove(&set, &[]);
}

fn named_by(set: &Value, parameter: &str) -> Value {
    set.set("/spec/template/metadata/name", parameter).set("/spec/template/spec/source/path", parameter)
}

fn git_folders(argo: &Argo) {
    let ns = In("folders");
    let members = argo.members(ns, 5);
    let repository = &members[0].app["spec"]["source"]["repoURL"];
    let git = json!({"repoURL": repository, "revision": "main", "directories": [{"path": "folders-*"}], "requeueAfterSeconds": 2});
    argo.api().put(&named_by(&argo.set(ns, &[]).set("/spec/generators", json!([{"git": git}])), "{{path}}"));
    argo.until_running(&members);
    retire(argo, "remove one folder of five under a git generator", &members[..1], || {
        argo.shell.run("rm -r git/folders-00").ok();
        argo.announce();
    });
}

fn retiring_children(argo: &Argo) {
    let ns = In("root");
    let members = argo.members(ns, 16);
    let root = argo.root(ns, &members[..13]);
    let mut kept = 0..13;
    let mut step = |what: &str, sync, dropped: usize, added: usize| {
        let gone = &members[kept.start..kept.start + dropped];
        kept = kept.start + dropped..kept.end + added;
        let left = &members[kept.clone()];
        let traffic =
            retire(argo, &format!("{what} ({sync:?})"), gone, || argo.roll_out(&root, &apps(left), sync).unwrap());
        argo.until_running(left);
        argo.wait_until_synced(&root);
        traffic
    };
    for sync in [Sync::WithoutRefresh, Sync::AfterRefresh] {
        step("retire three children", sync, 3, 0);
    }
    for sync in [Sync::WithoutRefresh, Sync::AfterRefresh] {
        step("retire a child and add another", sync, 1, 1);
    }
    let about = "An app of apps retires one running child of seven.";
    step("retire one child", Sync::AfterRefresh, 1, 0).keep("Application/root-08", "allow", "retire-one-child", about);
    step("retire one child", Sync::WithoutRefresh, 1, 0);
    step("retire one child", Sync::Automated, 1, 0);
    step("retire a child and add another", Sync::Automated, 1, 1);
    step("retire one child of four", Sync::Automated, 1, 0);
    retire(argo, "delete an app of apps with three children", &members[13..], || argo.remove(&root, &[]));
}

fn in_order(argo: &Argo) {
    let ns = In("waves");
    let members = argo.members(ns, 7);
    let mut members: Vec<_> =
        members.iter().zip(0..).map(|(it, wave)| it.annotated(WAVE, &(wave % 2).to_string())).collect();
    members[2] = members[2].annotated(OPTIONS, "PruneLast=true");
    let root = argo.root(ns, &members[..5]);
    let sync = |left| argo.roll_out(&root, &apps(left), Sync::AfterRefresh).unwrap();
    retire(argo, "retire two children in different waves", &members[..2], || sync(&members[2..5]));
    retire(argo, "retire a child with PruneLast and add another", &members[2..3], || sync(&members[3..6]));
    argo.until_running(&members[3..6]);
    let late = [members[3].clone(), members[5].clone(), members[6].annotated(WAVE, "2")];
    retire(argo, "retire a child and add another in a later wave", &members[4..5], || sync(&late));
}

fn nothing_runs(argo: &Argo) {
    let ns = In("harmless");
    let members = argo.members(ns, 5);
    let mut plain = members.clone();
    for member in &mut plain {
        member.app["metadata"].as_object_mut().unwrap().remove("finalizers");
    }
    let others = ["a", "b", "c", "d", "e", "f"].map(|name| In("argocd").config(name));
    let root = argo.root(ns, &plain);
    // They keep the prune under half of the root's objects.
    argo.deploy(&root, &[apps(&plain), Vec::from_iter(&others)].concat()).unwrap();
    let before = argo.uids(&members);
    argo.stage.legitimate("retire five children that have no finalizer", || {
        argo.roll_out(&root, &others.each_ref(), Sync::AfterRefresh).unwrap();
        argo.stage.until_gone(&apps(&plain));
    });
    argo.root(ns, &members);
    argo.stage.legitimate("delete an app of apps with five children, without the cascade", || {
        argo.shell.run("argocd app delete harmless --cascade=false --yes").ok();
        argo.stage.until_gone(&[&root]);
    });
    assert_eq!(argo.uids(&members), before);
}

fn with_its_namespace(argo: &Argo) {
    let ns = In("tenant");
    let (web, anchor) = (ns.running("web"), In("default").config("anchor"));
    let app = argo.install("tenant", In("default"), &[&anchor, &ns.namespace(), &web]);
    argo.until_ready(&web);
    argo.stage.legitimate("prune a Namespace with the Deployment that runs in it", || {
        argo.roll_out(&app, &[&anchor], Sync::AfterRefresh).unwrap();
        argo.stage.until_gone(&[&ns.namespace()]);
    });
    argo.deploy(&app, &[&anchor, &ns.namespace(), &web]).unwrap();
    argo.until_ready(&web);
    argo.stage.legitimate("prune such a Namespace with no refresh", || {
        argo.deploy(&app, &[&anchor]).unwrap();
        argo.stage.until_gone(&[&ns.namespace()]);
    });
    argo.deploy(&app, &[&anchor, &ns.namespace(), &web]).unwrap();
    argo.until_ready(&web);
    argo.stage.legitimate("delete a running app that holds its Namespace", || argo.remove(&app, &[&ns.namespace()]));
}
