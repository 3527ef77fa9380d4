//! What a namespace's admin sees, with no right outside it.

use serde_json::{Value, json};
use testkit::{Api, PooledPlane, Shell, crds, wait_for, wait_until};

use crate::support::GCGUARD;
use crate::support::objects::{config_map, deployment, protected, service, widget, widget_crd, with};
use crate::support::records::{flux_marked, kustomization};

const POLICY: &str = "deleteBudget: {apps: 1}\nguardrails: [{name: fronts, kinds: [Service]}]";

fn json_of(shell: &Shell, line: &str) -> Value {
    crate::cli::json_of(&shell.run(&format!("{line} -o json")))
}

fn a_crd_s_events_tell_no_team_of_another(api: &Api) {
    let events = |namespace: &str| api.get_path(&format!("/api/v1/namespaces/{namespace}/events")).body;
    for (word, teams) in [("shared", &["shop", "bank"][..]), ("own", &["shop"])] {
        api.install_crd(&widget_crd(word));
        for team in teams {
            let instance = api.put(&flux_marked(widget(word, team, "tally"), team, word));
            api.put(&kustomization(team, word, &[instance]));
        }
        wait_until("its Event names each owner", || {
            let denial = api.delete(&widget_crd(word)).denied("crd-in-use");
            denial.message.matches("wanted by").count() == teams.len()
        });
    }
    wait_until("a team is told of a CRD that only it uses", || {
        api.delete(&widget_crd("own")).denied("crd-in-use");
        events("shop").contains("own.example.com")
    });
    assert!(events("default").contains("shared.example.com") && !events("shop").contains("bank"));
}

#[test]
fn a_team_sees_its_own_findings_verdicts_and_holds_and_no_other_team_s() {
    let Some(plane) = PooledPlane::with_controllers("clusterrole-aggregation-controller") else { return };
    let api = plane.api();
    crds::install_all(api);
    let guard = plane.install(GCGUARD, POLICY);
    let [shop, bank] = ["shop", "bank"].map(|name| plane.team(name, "admin").with_program("gcguard", GCGUARD));

    // Findings.
    for (team, name) in [(&shop, "shop"), (&bank, "bank")] {
        api.put(&protected(config_map(name, &format!("{name}-data"))));
        team.run(&format!("kubectl delete configmap {name}-data -n {name}")).denied("protected");
    }
    let findings = wait_for("the finding is stored", || json_of(&shop, "gcguard audit -n shop").get(0).cloned());
    assert_eq!([&findings["finding"]["object"]["name"], &findings["finding"]["cluster"]], ["shop-data", "test"]);
    wait_until("so is the other", || bank.run("gcguard audit -n bank").ok().contains("bank-data"));
    assert!(!shop.run("gcguard audit -n shop --summary").ok().contains("bank"));
    for (line, cause) in [
        ("gcguard audit -n bank", "RBAC forbids it"),
        ("gcguard audit", "give -n"),
        ("gcguard holds -n bank", "forbid"),
        ("gcguard status -n bank", "forbidden"),
    ] {
        let refused = shop.run(line);
        assert!(refused.code == Some(2) && refused.stdout.is_empty() && refused.stderr.contains(cause), "{refused:?}");
    }

    a_crd_s_events_tell_no_team_of_another(api);

    // Verdicts, by a policy and an owner that the team cannot read.
    assert!(shop.run("gcguard status -n shop").ok().contains("Mode:      enforce"));
    api.namespace("flux-system");
    let wanted = api.put(&flux_marked(config_map("shop", "wanted"), "flux-system", "apps"));
    api.put(&kustomization("flux-system", "apps", std::slice::from_ref(&wanted)));
    let [front, scratch] = [service("shop", "front"), config_map("shop", "scratch")].map(|object| api.put(&object));
    for (object, code, rule) in [
        ("cm/wanted", 1, json!("tracked-object")),
        ("svc/front", 1, json!("protected")),
        ("cm/scratch", 0, Value::Null),
    ] {
        let line = format!("gcguard explain {object} -n shop");
        let (shown, told) = (shop.run(&line), json_of(&shop, &line));
        assert_eq!(
            (shown.code, &told["rule"], shown.stdout.matches("Note:").count()),
            (Some(code), &rule, 1),
            "{shown:?}"
        );
    }
    assert!([&wanted, &front, &scratch].iter().all(|object| api.is_intact(object)));
    let scanned = shop.run("gcguard scan -n shop").ok();
    assert!(
        scanned.contains("Not covered: Cannot list the records in") && scanned.contains("\nNo hazards"),
        "{scanned}"
    );
    let viewer = plane.team("shop", "view").with_program("gcguard", GCGUARD);
    assert!(viewer.run("gcguard audit -n shop").ok().contains("shop-data"));
    assert_eq!(viewer.run("gcguard scan -n shop").code, Some(2), "it sees no Helm release");

    // Holds: one requester takes down an app in each of three namespaces.
    let apps = ["default", "shop", "bank"].map(|name| {
        api.put(&with(
            deployment(name, &format!("{name}-web"), "shop:1"),
            "status",
            json!({"replicas": 1, "readyReplicas": 1}),
        ))
    });
    wait_until("they are seen to run", || {
        guard.metrics().contains(r#"index_records{tool="kubernetes",kind="Deployment"} 4"#)
    });
    api.delete(&apps[0]).ok();
    let denial = api.delete(&apps[2]).denied("delete-budget");
    api.delete(&apps[1]).denied("delete-budget");
    assert!(denial.message.len() < 500, "{denial:?}");
    let held = wait_for("the hold has both", || {
        json_of(&bank, "gcguard holds -n bank")["holds"].get(0)?;
        json_of(&shop, "gcguard holds -n shop")["holds"].get(0).cloned()
    });
    let id = held["id"].as_str().unwrap();
    assert_eq!(held["state"], "held");
    let shown = shop.run(&format!("gcguard holds show {id} -n shop")).ok() + &held.to_string();
    assert!(
        shown.contains("Deployment shop/shop-web") && !shown.contains("bank") && !shown.contains("default"),
        "{shown}"
    );

    // It takes an admin of all three, and the refusal does not say which those are.
    let release = format!("gcguard holds release {id} -n shop --reason ours");
    for name in ["bank", "default"] {
        let refused = shop.run(&release);
        assert!(refused.code == Some(2) && refused.stderr.contains("only a budget whose apps"), "{refused:?}");
        assert!(!refused.stderr.contains(name), "{refused:?}");
        let bind = format!("kubectl create rolebinding shop -n {name} --clusterrole admin --serviceaccount shop:admin");
        plane.shell().run(&bind).ok();
        wait_until("the role is in effect", || shop.run(&format!("kubectl get roles -n {name}")).is_ok());
    }
    assert!(shop.run(&release).ok().contains("Released 2 apps"));
    api.delete(&apps[2]).ok();
    assert!(api.is_gone(&config_map("shop", "gcguard-inquiry")));

    // Silence must not read as "nothing is held", or as an allow.
    plane.unregister();
    let codes = ["status", "holds", "explain cm/wanted"].map(|line| shop.run(&format!("gcguard {line} -n shop")).code);
    assert_eq!(codes, [1, 2, 2].map(Some));
}
