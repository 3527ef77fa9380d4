//! What is saved, and what a restore does about all that has happened since.

use base64::Engine;
use serde_json::json;
use testkit::{Helm, wait_until};

use super::Cluster;
use super::stories::secret;
use crate::support::objects::{config_map, job, object, service, with};
use crate::support::records::{argo_application, argo_marked};

#[test]
fn a_live_object_is_never_overwritten_and_a_part_can_be_taken() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("parts")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let objects = [config_map(here, "changed"), config_map(here, "other"), secret(here, "word"), service(here, "web")];
    let [changed, other, word, web] =
        objects.map(|object| api.delete(&api.put(&object)).is_ok().then_some(object).unwrap());
    assert_eq!(user.only()["what"], format!("ConfigMap {here}/changed and 3 more"));
    assert!(user.undo("restore", "--only secret,cm/other").ok().starts_with("Restored 2 objects"));
    assert!(api.is_intact(&other) && api.is_intact(&word) && api.is_gone(&changed) && api.is_gone(&web));
    for (flags, cause) in [("--only cm/absent", "this ID has no cm/absent"), ("--timeout soon", "with its unit")] {
        let refused = user.undo("restore", flags);
        assert!(refused.code == Some(2) && refused.stderr.contains(cause), "{}", refused.text());
    }
    assert!(user.shell.run("gcguard undo show 0123").stderr.contains("there is no ID 0123"));

    let newer = api.put(&with(changed.clone(), "data", json!({"colour": "new"})));
    let restore = user.undo("restore", "");
    assert!(restore.code == Some(1) && restore.stdout.contains("There already: 2. Not back: 1."), "{}", restore.text());
    assert!(api.get(&changed).ok() == newer && api.is_intact(&web));
    let advice = testkit::Denial { message: restore.stdout };
    advice.commands().into_iter().for_each(|command| drop(user.shell.run(command).ok()));
    user.shell.run(&format!("gcguard undo restore {}", user.list()[1]["id"])).ok();
    assert_eq!(api.get(&changed).ok()["data"], changed["data"]);
}

#[test]
fn a_service_whose_address_is_taken_gets_another_and_a_job_gets_a_new_selector() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("address")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let (web, work) = (api.put(&service(here, "web")), api.put(&job(here, "work")));
    for object in [&web, &work] {
        api.delete_with(object, &json!({"propagationPolicy": "Background"})).ok();
    }
    let mut squatter = service(here, "squatter");
    squatter["spec"]["clusterIP"] = web["spec"]["clusterIP"].clone();
    wait_until("the address is taken", || api.create(&squatter).is_ok());
    let restore = user.undo("restore", "");
    let old = web["spec"]["clusterIP"].as_str().unwrap();
    assert!(
        restore.code == Some(1) && restore.stdout.contains(&format!("it had {old}, and has")),
        "{}",
        restore.text()
    );
    assert_ne!(api.get(&web).ok()["spec"]["clusterIP"], web["spec"]["clusterIP"]);
    assert!(
        api.is_intact(&work)
            && user.undo("restore", "").stdout.contains("There already: 1. Back, but not as before: 1.")
    );
}

#[test]
fn the_largest_secret_takes_two_parts_and_says_so_when_one_is_lost() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("large")) else { return };
    let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take((1 << 20) - 8).collect();
    let data = json!({"noise": base64::prelude::BASE64_STANDARD.encode(noise)});
    let large = with(object("v1", "Secret", &user.namespace, "large"), "data", data);
    user.api.create(&large).ok();
    assert_eq!(user.api.delete(&large).warnings(), [""; 0]);
    user.undo("restore", "").ok();
    assert!(user.api.get(&large).ok()["data"] == large["data"]);

    user.shell.run(&format!("kubectl delete secret gcguard-undo-{}-01", user.only()["id"].as_str().unwrap())).ok();
    assert!(
        user.only()["complete"] == false && user.undo("show", "").ok().contains("Incomplete: what was saved of Secret")
    );
    assert_eq!(user.undo("restore", "").code, Some(1));
}

#[test]
fn a_restore_says_what_the_owner_will_make_of_what_it_pruned() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("pruned")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let Some(releases) = user.releases(Helm::V3, "secret") else { return };
    let [kept, dropped] = ["kept", "dropped"].map(|name| config_map(here, name));
    // Helm trims its history on the way, which is nothing to save.
    for objects in [&[&kept, &dropped][..], &[&kept, &dropped], &[&kept, &dropped], &[&kept]] {
        releases.deploy("web", objects, "--history-max 2").ok();
    }
    assert_eq!(
        (&user.only()["what"], user.items()),
        (&format!("part of Helm release {here}/web").into(), vec!["ConfigMap/dropped".into()])
    );
    assert!(user.undo("restore", "").ok().contains("and upgrade, which adopts them"));
    releases.deploy("web", &[&kept, &dropped], "").ok();
    assert!(!user.undo("restore", "").ok().contains("Note"));

    let synced = api.put(&argo_marked(config_map(here, "synced"), here, "shop"));
    let mut app = argo_application(here, "shop", std::slice::from_ref(&synced));
    api.put(&app);
    crate::support::wait_until_guarded(api, &synced);
    app["status"]["resources"][0]["requiresPruning"] = true.into();
    api.put(&app);
    // The same watch brings this one, and after the other.
    let last = api.put(&argo_marked(config_map(here, "last"), here, "last"));
    api.put(&argo_application(here, "last", std::slice::from_ref(&last)));
    wait_until("the index has the prune", || user.cluster.replicas[0].metrics().contains(r#"kind="Application"} 2"#));
    api.as_service_account("argocd", "argocd-application-controller").delete(&synced).ok();
    assert!(user.undo("restore", "--dry-run").ok().contains("prunes them again at its next sync"));
}

#[test]
fn a_release_that_was_installed_again_keeps_its_own_records() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("again")) else { return };
    let Some(releases) = user.releases(Helm::V3, "secret") else { return };
    let [old, new] = ["old", "new"].map(|name| config_map(&user.namespace, name));
    (0..2).for_each(|_| drop(releases.deploy("web", &[&old], "").ok()));
    releases.helm("uninstall web").ok();
    releases.deploy("web", &[&new], "").ok();
    let restore = user.undo("restore", "");
    assert!(restore.code == Some(1) && restore.stdout.contains("has been installed again"), "{}", restore.text());
    assert!(user.api.is_intact(&old) && releases.helm("get manifest web").ok().contains("name: new"));

    releases.helm("uninstall web --keep-history").ok();
    let restore = user.undo("restore", "");
    assert_eq!(restore.code, Some(1));
    testkit::Denial { message: restore.stdout }.run(&releases.shell, "helm rollback");
    user.undo("restore", "").ok();
    assert!(user.api.is_intact(&new) && releases.status("web") == "deployed");
}

#[test]
fn a_restore_has_only_its_callers_rights() {
    let Some(user) = Cluster::shared().map(|cluster| cluster.user("rights")) else { return };
    let (api, here) = (user.api, &user.namespace);
    let word = api.put(&secret(here, "word"));
    api.delete(&word).ok();
    let (id, account) = (user.only()["id"].take(), user.cluster.plane.kubeconfig_for(here, "reader"));
    let restore = || user.shell.run(&format!("gcguard undo restore {id} --kubeconfig {}", account.display()));
    assert!(restore().code == Some(2) && restore().stderr.contains("RBAC forbids it"));
    let rules = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    api.put(&with(object("rbac.authorization.k8s.io/v1", "ClusterRole", "", here), "rules", rules));
    api.grant(here, &format!("system:serviceaccount:{here}:reader"));
    wait_until("it can read", || restore().code == Some(1));
    assert!(restore().stdout.contains("cannot create resource") && api.is_gone(&word));
}
