//! Where `unsafe-release` only warns, Helm is refused halfway. Its user must still learn why, and what to do.

use serde_json::Value;
use testkit::{Denial, Helm};

use super::{each, intact, operator, web};
use crate::support::Site;
use crate::support::helm::{Flavour, Releases, with_each_helm};
use crate::support::objects::{name_of, reading};

/// The hazards of a scan of the site's namespace, or of everything, that name the site.
fn hazards(site: &Site, scope: &str) -> Vec<Value> {
    let mut report: Value =
        serde_json::from_str(&site.shell.run(&format!("gcguard scan {scope} -o json")).stdout).unwrap();
    let all: Vec<Value> = serde_json::from_value(report["hazards"].take()).unwrap();
    all.into_iter().filter(|hazard| hazard["message"].to_string().contains(&site.namespace)).collect()
}

fn fix_of(hazard: &Value) -> Denial {
    Denial { message: hazard["fix"].as_str().unwrap().into() }
}

#[test]
fn helm_3_shows_what_it_was_refused_and_the_advice_mends_the_release() {
    let Some(site) = Site::guarded("halfway") else { return };
    let Some((releases, parts)) = web(&site, Flavour(Helm::V3, "secret")) else { return };
    let here = format!("-n {}", site.namespace);
    let upgrade = releases.deploy("web", &[&parts[0]], "");
    assert!(upgrade.is_ok() && upgrade.text().contains("[unsafe-release]"), "{}", upgrade.text());
    Denial::expect(&upgrade.text(), "mass-prune").names(&["Helm 3", "upgrade again, since a rollback may fail"]);
    let [stray] = &hazards(&site, &here)[..] else { panic!("not one hazard") };
    assert_eq!((&stray["check"], stray["objects"].as_array().unwrap().len()), (&"stray-object".into(), 9));
    fix_of(stray).run(&site.shell, "resource-policy=keep");
    assert_eq!(hazards(&site, &here)[0]["objects"].as_array().unwrap().len(), 8);

    // Later releases of Helm 3 can roll back over what they have forgotten.
    if releases.shell.run("helm version --short").ok().starts_with("v3.19") {
        let rollback = releases.helm("rollback web");
        assert!(!rollback.is_ok() && rollback.text().contains("no ConfigMap with the name"), "{}", rollback.text());
    }
    releases.deploy("web", &each(&parts), "").ok();
    assert_eq!((intact(&site, &parts), releases.status("web")), (10, "deployed".into()));
    assert_eq!(hazards(&site, &here), [Value::Null; 0]);

    // Had it been meant.
    releases.deploy("web", &[&parts[0]], "").ok();
    site.kubectl("delete configmap part-9").ok();
}

#[test]
fn helm_4_is_told_to_mend_the_values_and_not_to_keep_each_object() {
    let Some(site) = Site::guarded("halfway") else { return };
    let Some((releases, parts)) = web(&site, Flavour(Helm::V4, "secret")) else { return };
    let denial = releases.deploy("web", &[&parts[0]], "").denied("mass-prune");
    assert!(denial.message.contains("Mend the values") && !denial.message.contains("resource-policy"), "{denial:?}");
    releases.deploy("web", &each(&parts), "").ok();
    assert_eq!((intact(&site, &parts), releases.status("web")), (10, "deployed".into()));

    releases.deploy("web", &[&parts[0]], "").denied("mass-prune").run(&releases.shell, "allow-release");
    releases.deploy("web", &[&parts[0]], "").ok();
    assert_eq!(intact(&site, &parts), 1);
}

with_each_helm!(one_refused_object_can_be_put_back_left_in_place_or_deleted);
fn one_refused_object_can_be_put_back_left_in_place_or_deleted(flavour: Flavour) {
    let Some(site) = Site::guarded("halfway") else { return };
    let Some(releases) = Releases::new(&site, flavour) else { return };
    let (settings, web) = (site.config_map("settings"), reading(&site.namespace, "web", "settings"));
    let refuse = || {
        releases.deploy("web", &[&settings, &web], "").ok();
        assert_eq!(releases.deploy("web", &[&web], "").is_ok(), flavour.0 == Helm::V3);
        assert!(site.api.is_intact(&settings));
        site.audited_denial("in-use")
    };
    refuse()
        .names(&[if flavour.0 == Helm::V3 { "Helm 3 reports success" } else { "The upgrade fails" }, "Put it back"]);
    refuse().run(&releases.shell, "allow-delete");
    match flavour.0 {
        Helm::V3 => site.kubectl("delete configmap settings").ok(),
        Helm::V4 => releases.deploy("web", &[&web], "").ok(),
    };
    assert!(site.api.is_gone(&settings));
    if flavour.0 == Helm::V4 {
        refuse().run(&releases.shell, "resource-policy=keep");
        releases.deploy("web", &[&web], "").ok();
        assert!(site.api.is_intact(&settings));
    }
}

with_each_helm!(a_stuck_uninstall_shows_in_audit_explain_and_scan);
fn a_stuck_uninstall_shows_in_audit_explain_and_scan(flavour: Flavour) {
    let Some(site) = Site::guarded("halfway") else { return };
    let Some((releases, parts, instance)) = operator(&site, flavour, &[]) else { return };
    let (here, crd) = (&site.namespace, name_of(&parts[1]));
    releases.helm("uninstall operator").denied("crd-in-use");
    assert_eq!((intact(&site, &parts), releases.status("operator")), (1, "uninstalling".into()));

    site.shell.write("audit.jsonl", site.guard().process.stdout());
    let audit =
        |namespace: &str| site.shell.run(&format!("gcguard audit -n {namespace} --rule crd-in-use audit.jsonl")).text();
    assert!(audit(here).contains(crd) && !audit("default").contains(crd), "{}", audit(here));

    // The scan of one namespace does not see the CRD, so there the release may still be at work.
    assert!(site.shell.run(&format!("gcguard scan -n {here}")).stdout.contains("warning stuck-uninstall"));
    let [stuck] = &hazards(&site, &format!("-A {}", site.policy_flag()))[..] else { panic!("not one hazard") };
    assert!(stuck["check"] == "stuck-uninstall" && stuck["message"].to_string().contains(crd), "{stuck}");
    let explained = site.shell.run(&format!("{} {}", fix_of(stuck).command("explain"), site.policy_flag()));
    assert!(
        explained.code == Some(1) && explained.stdout.contains(&format!("{crd} [crd-in-use]")),
        "{}",
        explained.text()
    );

    if flavour.0 == Helm::V3 {
        site.api.delete(&instance).ok();
        releases.helm("uninstall operator").ok();
        site.api.wait_until_gone(&parts[1]);
    } else {
        fix_of(stuck).run(&site.shell, "owner=helm");
        assert!(site.api.is_intact(&instance) && releases.helm("status operator").text().contains("not found"));
    }
    assert_eq!(hazards(&site, &format!("-n {here}")), [Value::Null; 0]);
}
