//! `plan` and `explain` with both contexts, and what the tool then does.

use serde_json::{Value, json};
use testkit::Shell;

use super::app::Tool;
use super::fleet::{Fleet, kubeconfig};
use crate::shapes::Edit;

/// Its kubeconfig has the contexts `hub` and `spoke`.
fn shell_with_both(fleet: &Fleet) -> Shell {
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []});
    for (name, stage) in [("hub", &fleet.hub), ("spoke", &fleet.spoke)] {
        let own = kubeconfig(stage).set("/contexts/0/context", json!({"cluster": name, "user": name}));
        for list in ["clusters", "users", "contexts"] {
            config[list].as_array_mut().unwrap().push(own[list][0].set("/name", name));
        }
    }
    let shell = fleet.spoke.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
    let file = shell.write("contexts.json", config.to_string());
    shell.with_env("KUBECONFIG", file)
}

pub fn come_true(fleet: &Fleet, tool: Tool) {
    let name = format!("planned-{tool}");
    let ns = fleet.namespace(&name);
    let objects = [ns.service("web"), ns.config("ledger").labelled("gcguard.dev/protect", "true"), ns.config("old")];
    let app = fleet.install(tool, &name, &objects);
    let shell = shell_with_both(fleet);
    let policy = shell.write("policy.yaml", format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{}", Fleet::hubs()));
    let both = format!("--context spoke --hub-context hub --policy {}", policy.display());
    let plan = |objects: &[Value]| {
        let line = format!("gcguard plan {both} --owner {tool}/{name} -n {} -f - -o json", app.namespace());
        let output = shell.run_with_input(&line, &json!(objects).to_string());
        let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.text()));
        let deletes = plan["deletes"].as_array().unwrap().iter();
        (
            output.code.unwrap(),
            deletes.map(|step| json!([step["object"]["name"], step["findings"][0]["rule"]])).collect::<Value>(),
        )
    };

    assert_eq!(plan(&objects[..2]), (0, json!([["old", null]])));
    app.update("prune what `plan` allows", &objects[..2], &objects[2..]);
    app.until_recorded();
    assert_eq!(plan(&objects[..1]), (1, json!([["ledger", "protected"]])));

    let explained = shell.run(&format!("gcguard explain {both} service/web -n {name}"));
    assert_eq!(explained.code, Some(1), "{}", explained.text());
    assert!(
        explained.stdout.contains("[tracked-object]") && explained.stdout.contains("from the hub"),
        "{}",
        explained.text()
    );

    let shown = app.try_deploy(&objects[..1]).unwrap_err();
    assert!(shown.contains("[protected]"), "{shown}");
    assert!(fleet.spoke.api().is_intact(&objects[1]));
}
