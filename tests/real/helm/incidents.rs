//! A release's or a script's own mistakes: first without the guard, then with it.

use serde_json::Value;

use super::{HALFWAY, deploy, with_each_helm};
use crate::objects::{config_map, namespace, service, uids};
use crate::workloads::{account, naming, running, until_running, whole_app};

#[test]
fn an_upgrade_that_drops_what_its_workload_names_is_stopped() {
    with_each_helm("named", |helm| {
        let (stage, app) = (helm.stage, whole_app(&helm.namespace, "web"));
        let [web, settings, word, data, account, role, binding] = &app;
        for (object, rest) in [
            (word, [web, settings, data, account, role, binding]),
            (data, [web, settings, word, account, role, binding]),
            (role, [web, settings, word, data, account, binding]),
        ] {
            stage.guard_off();
            helm.deploy("shop", &app.each_ref());
            helm.deploy("shop", &rest);
            stage.until_gone(&[object]);

            stage.guard_on(HALFWAY);
            helm.deploy("shop", &app.each_ref());
            let before = uids(stage.api(), &app);
            // Helm 3 logs a refused delete, and reports success.
            let denied = stage.watch(|| assert_eq!(deploy(&helm.shell, "shop", &rest, "").is_ok(), helm.major == 3));
            if (object, helm.major) == (word, 4) {
                let about = "An upgrade drops a Secret that the release's Deployment mounts.";
                denied.keep("Secret/web", "deny in-use", "in-use", about);
            }
            helm.legitimate(
                &format!("upgrade after the remedy of in-use for a {}", object["kind"].as_str().unwrap()),
                &[],
                || {
                    if helm.major == 3 {
                        denied.denial("in-use").names(&["put it back and upgrade"]);
                        return helm.deploy("shop", &app.each_ref());
                    }
                    denied.denial("in-use").run(&helm.shell, "resource-policy");
                    helm.deploy("shop", &rest);
                },
            );
            assert_eq!(uids(stage.api(), &app), before);
        }
    });
}

/// Kubernetes keeps a template's ServiceAccount when the field is only removed, as charts do that switch theirs off.
#[test]
fn dropping_a_service_account_that_a_template_still_has_is_stopped() {
    with_each_helm("sticky", |helm| {
        let (stage, api, space) = (helm.stage, helm.stage.api(), &helm.namespace);
        let (web, own) = (running(space, "web"), account(space, "own"));
        let install = || helm.deploy("shop", &[&naming(web.clone(), &[&own]), &own]);
        stage.guard_off();
        install();
        helm.deploy("shop", &[&web]);
        assert!(api.is_gone(&own));
        assert_eq!(api.get(&web).ok()["spec"]["template"]["spec"]["serviceAccountName"], "own");

        stage.guard_on("");
        install();
        let denied = stage.watch(|| drop(deploy(&helm.shell, "shop", &[&web], "")));
        denied.denial("unsafe-release").names(&["ServiceAccount"]);
        install();
        helm.legitimate("drop a ServiceAccount for the default one", &[&own], || {
            helm.deploy("shop", &[&naming(web.clone(), &[&account(space, "default")])]);
        });
    });
}

#[test]
fn a_script_that_uninstalls_twenty_releases_is_stopped_within_five() {
    with_each_helm("script", |helm| {
        let (stage, api, space) = (helm.stage, helm.stage.api(), &helm.namespace);
        let app = |name: &str| {
            let settings = config_map(space, name);
            [naming(running(space, name), &[&settings]), settings, service(space, name)]
        };
        let names: Vec<String> = (10..30).map(|number| format!("app-{number}")).collect();
        let apps: Vec<[Value; 3]> = names.iter().map(|name| app(name)).collect();
        let install = || {
            names.iter().zip(&apps).for_each(|(name, app)| helm.deploy(name, &app.each_ref()));
            until_running(stage, &apps.iter().map(|app| app[0].clone()).collect::<Vec<_>>());
        };
        // Helm 3 lists a release that is uninstalling only when asked to.
        let list = if helm.major == 3 { "helm list -qa" } else { "helm list -q" };
        let script = format!("for release in $({list}); do helm uninstall $release; done");
        stage.guard_off();
        install();
        helm.run(&script);
        stage.until_gone(&Vec::from_iter(apps.as_flattened()));

        stage.guard_on("");
        install();
        let before = uids(api, apps[4..].as_flattened());
        let denied = stage.watch(|| assert!(!helm.shell.run(&script).is_ok()));
        stage.until_gone(&Vec::from_iter(apps[..4].as_flattened()));
        assert_eq!(uids(api, apps[4..].as_flattened()), before);

        // A script that goes on after a failure gets no further, and has then shown all that it means to do.
        helm.run(&script.replace("; done", " || true; done"));
        assert_eq!(uids(api, apps[4..].as_flattened()), before);
        helm.legitimate(
            "finish twenty uninstalls after one release",
            &Vec::from_iter(apps[4..].as_flattened()),
            || {
                denied.denial("delete-budget").run(&helm.shell, "holds release");
                helm.run(&script);
            },
        );
        assert_eq!(helm.run(list).trim(), "");
    });
}

#[test]
fn deleting_the_namespace_of_a_running_release_takes_the_printed_label() {
    with_each_helm("lived-in", |helm| {
        let (stage, space, web) = (helm.stage, namespace(&helm.namespace), [running(&helm.namespace, "web")]);
        let delete = format!("kubectl delete namespace {}", helm.namespace);
        let install = || {
            helm.deploy("shop", &web.each_ref());
            until_running(stage, &web);
        };
        stage.guard_off();
        install();
        helm.run(&delete);
        stage.until_gone(&[&web[0]]);

        stage.guard_on("");
        install();
        let denial = helm.shell.run(&delete).denied("workload-loss");
        helm.legitimate("delete a Namespace after the printed label", &[&space, &web[0]], || {
            denial.run(&helm.shell, "ephemeral=true");
            helm.run(&delete);
        });
    });
}
