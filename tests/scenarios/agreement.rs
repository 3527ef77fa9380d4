//! `explain` and `plan` make their own requests, where the webhook is sent one. Over every scenario, they must come to its verdict.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::scenario::{Answer, PlainDelete, Scenario};
use crate::{entries, root};

/// `plan` judges a delete at its second try, and a scenario at its first, so they do not count alike.
const COUNTING: [&str; 3] = ["mass-teardown", "mass-prune", "delete-budget"];

/// Runs `disagreement` on each plain delete. It gives `None` for one that it cannot compare. Gives how many were compared.
fn compare(disagreement: fn(&PlainDelete) -> Option<Result<(), String>>) -> usize {
    let in_folder = |folder: PathBuf| {
        let mut outcomes = Vec::new();
        for path in entries(&folder) {
            for delete in Scenario::read(&path).plain_deletes() {
                let describe =
                    |got| format!("{}: {}\n  the webhook: {}\n  {got}", path.display(), delete.about, delete.expect);
                outcomes.extend(disagreement(&delete).map(|outcome| outcome.map_err(describe)));
            }
        }
        outcomes
    };
    let folders = entries(&root().join("tests/scenarios")).into_iter().filter(|path| path.is_dir());
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = folders.map(|folder| scope.spawn(move || in_folder(folder))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n\n"));
    outcomes.len()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn group_of(object: &Value) -> &str {
    text(&object["apiVersion"]).split_once('/').map_or("", |(group, _)| group)
}

/// As Flux's inventory names it.
fn id_of(object: &Value) -> String {
    let metadata = &object["metadata"];
    [text(&metadata["namespace"]), text(&metadata["name"]), group_of(object), text(&object["kind"])].join("_")
}

#[test]
fn explain_gives_the_webhook_s_verdict_on_each_plain_delete() {
    let compared = compare(|PlainDelete { object, user, inputs, expect, .. }| {
        let kind = format!("{}.{}", text(&object["kind"]), group_of(object));
        let target = format!("{}/{}", kind.trim_end_matches('.'), text(&object["metadata"]["name"]));
        let mut arguments = vec!["explain", &target, "--as", user];
        arguments.extend(object["metadata"]["namespace"].as_str().into_iter().flat_map(|name| ["-n", name]));
        let answer = Answer::of(&inputs.gcguard(&arguments));
        Some(if answer.outcome == *expect { Ok(()) } else { Err(format!("explain: {answer:?}")) })
    });
    assert!(compared > 500, "{compared}");
}

/// Flux writes nothing before it prunes, so a scenario's state is also the one that `plan` starts from. The other tools write
/// their intent first, and `tests/e2e/plan` compares those.
#[test]
fn plan_gives_the_webhook_s_verdict_on_each_prune_by_flux() {
    let compared = compare(|delete| {
        let kustomization = pruning_kustomization(delete)?;
        let metadata = &kustomization["metadata"];
        delete.inputs.write("source.json", &source_without(delete, kustomization));
        let owner = format!("flux/{}", text(&metadata["name"]));
        let output = delete.inputs.gcguard(&[
            "plan",
            "--owner",
            &owner,
            "-n",
            text(&metadata["namespace"]),
            "-f",
            "source.json",
        ]);
        let Ok(plan) = serde_json::from_slice::<Value>(&output.stdout) else {
            return Some(Err(format!("plan: {}", String::from_utf8_lossy(&output.stderr))));
        };
        // With none, Flux would spare the object, and the scenario is of a delete that it does not send.
        let step = plan["deletes"].as_array()?.first()?;
        let is_uncounted = |finding: &&Value| !COUNTING.contains(&text(&finding["rule"]));
        let outcome = match step["findings"].as_array()?.iter().find(is_uncounted) {
            Some(finding) => format!("{} {}", text(&finding["verdict"]), text(&finding["rule"])),
            None => "allow".into(),
        };
        Some(if outcome == delete.expect { Ok(()) } else { Err(format!("plan: {step}")) })
    });
    assert!(compared > 20, "{compared}");
}

/// The Kustomization that is at work, and whose controller sends this delete of an object that has its labels.
fn pruning_kustomization(delete: &PlainDelete) -> Option<&Value> {
    let is_counted = COUNTING.iter().any(|rule| delete.expect.ends_with(rule));
    if is_counted || delete.user != "system:serviceaccount:flux-system:kustomize-controller" {
        return None;
    }
    let labels = &delete.object["metadata"]["labels"];
    delete.state.iter().find(|object| {
        let is_at_work = |condition: &Value| {
            condition["type"] == "Reconciling"
                && condition["reason"] == "Progressing"
                && !text(&condition["message"]).contains("health checks")
        };
        object["kind"] == "Kustomization"
            && object["metadata"]["name"] == labels["kustomize.toolkit.fluxcd.io/name"]
            && object["metadata"]["deletionTimestamp"].is_null()
            && object["spec"]["suspend"] != true
            && object["status"]["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(is_at_work))
    })
}

/// What the Kustomization has, less the deleted object. A source cannot be empty, so it also gets a ConfigMap.
fn source_without(delete: &PlainDelete, kustomization: &Value) -> Value {
    let entries = kustomization["status"]["inventory"]["entries"].as_array().into_iter().flatten();
    let ids: Vec<&str> = entries.map(|entry| text(&entry["id"])).filter(|id| *id != id_of(&delete.object)).collect();
    let mut items: Vec<Value> = delete.state.iter().filter(|object| ids.contains(&&*id_of(object))).cloned().collect();
    items.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "stays", "namespace": "default"}}));
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}
