//! `explain` and `plan` make their own requests, where the webhook is sent one. Over every scenario, they must come to its verdict.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::prunes::{self, Prune, group_of, text};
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
    assert!(compared > 800, "{compared}");
}

#[test]
fn plan_gives_the_webhook_s_verdict_on_each_prune_by_flux_argo_cd_or_helm() {
    let compared = compare(|delete| {
        if COUNTING.iter().any(|rule| delete.expect.ends_with(rule)) {
            return None;
        }
        let Prune { owner, namespace, source } = prunes::behind(delete)?;
        delete.inputs.write("source.json", &json!({"apiVersion": "v1", "kind": "List", "items": source}));
        let arguments = ["plan", "--owner", &owner, "-n", &namespace, "-f", "source.json", "--as", &delete.user];
        let output = delete.inputs.gcguard(&arguments);
        let Ok(plan) = serde_json::from_slice::<Value>(&output.stdout) else {
            // It refuses to guess at an owner that the policy switches off, or whose records are unreadable.
            return (output.status.code() != Some(2)).then(|| Err(format!("plan: {output:?}")));
        };
        let is_its_step = |step: &&Value| {
            step["object"]["kind"] == delete.object["kind"]
                && step["object"]["name"] == delete.object["metadata"]["name"]
        };
        // With none, the tool would spare the object, and the scenario is of a delete that it does not send.
        let step = plan["deletes"].as_array()?.iter().find(is_its_step)?;
        let is_uncounted = |finding: &&Value| !COUNTING.contains(&text(&finding["rule"]));
        let outcome = match step["findings"].as_array()?.iter().find(is_uncounted) {
            Some(finding) => format!("{} {}", text(&finding["verdict"]), text(&finding["rule"])),
            None => "allow".into(),
        };
        Some(if outcome == delete.expect { Ok(()) } else { Err(format!("plan: {step}")) })
    });
    assert!(compared > 40, "{compared}");
}
