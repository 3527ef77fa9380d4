//! `gcguard audit` on audit lines. The test of records runs it on a cluster.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use testkit::{Guard, Process, Shell, wait_until};

use crate::support::GCGUARD;
use crate::support::objects::{config_map, delete_review, outcome};
use crate::support::records::{flux_marked, kustomization};

/// Lines as the first release wrote them. Each later release must read them.
const LINES: &str = include_str!("../../formats/audit-v1.jsonl");

fn shell() -> Shell {
    let shell = Shell::new(Path::new("/nonexistent")).with_program("gcguard", GCGUARD);
    shell.write("audit.log", LINES);
    shell
}

/// How many findings these arguments leave.
fn findings(shell: &Shell, arguments: &str) -> u64 {
    let records: Vec<Value> =
        serde_json::from_str(&shell.run(&format!("gcguard audit -o json {arguments}")).ok()).unwrap();
    records.iter().map(|record| record["count"].as_u64().unwrap()).sum()
}

#[test]
fn the_summary_tells_what_enforce_would_have_denied() {
    let shell = shell();
    insta::assert_snapshot!(shell.run("gcguard audit --summary audit.log").text());
    let summary: Value = serde_json::from_str(&shell.run("gcguard audit -s -o json audit.log").ok()).unwrap();
    assert_eq!(summary["total"], json!({"wouldDeny": 5, "denied": 1, "warned": 1, "overridden": 1, "audited": 0}));
}

#[test]
fn each_filter_keeps_its_findings_and_no_others() {
    let shell = shell();
    for (filter, count) in [
        ("", 8),
        ("-A --dry-runs", 9),
        ("-n shop", 6),
        ("--rule protected,owner-mismatch", 2),
        ("--verdict override", 1),
        ("--would-deny", 5),
        ("--requester ci/cleaner", 4),
        ("--requester 'system:*' --kind configmap", 3),
        ("--kind ClusterRole.rbac.authorization.k8s.io", 1),
        ("--name 'we*'", 4),
        ("--since 1s", 0),
        ("--since 900000h", 8),
    ] {
        assert_eq!(findings(&shell, &format!("audit.log {filter}")), count, "{filter}");
    }
    let mistake = shell.run("gcguard audit audit.log --rule tracked-objects");
    assert!(mistake.code == Some(2) && mistake.stderr.contains("'tracked-object'"), "{mistake:?}");
}

#[test]
fn lines_count_the_same_from_kubectl_logs_powershell_and_a_pipe() {
    let shell = shell();
    let prefixed = LINES
        .replace("{\"schemaVersion", "INFO draining\n[pod/gcguard-1/gcguard] 2026-01-01T00:00:00Z {\"schemaVersion");
    let windows = format!("\u{feff}{}", LINES.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let later = LINES.replace("\"rule\":\"protected\"", "\"novelty\":1,\"rule\":\"new-rule\"");
    for saved in [prefixed.into_bytes(), windows.into_bytes(), utf16, later.into_bytes(), LINES.trim_end().into()] {
        shell.write("saved.log", saved);
        assert_eq!([findings(&shell, "saved.log"), findings(&shell, "- < saved.log")], [8, 8]);
    }
}

#[test]
fn following_a_utf_16_file_prints_all_of_it_and_ends() {
    let shell = shell();
    shell.write("saved.log", LINES.trim_end().encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    assert_eq!(shell.run("gcguard audit -f saved.log").ok().lines().count(), 8);
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_still_counted() {
    let shell = shell();
    shell.write("cut.log", format!("{LINES}{}\n{{\"schemaVersion\":2}}\n", &LINES[..60]));
    let output = shell.run("gcguard audit -s cut.log");
    assert!(output.code == Some(2) && output.stdout.starts_with("8 findings"), "{output:?}");
    let others = shell.run("echo hello | gcguard audit -; gcguard audit missing.log");
    insta::assert_snapshot!(output.stderr + &others.stderr);
}

#[test]
fn following_a_file_prints_a_line_once_it_is_whole_and_keeps_its_text_from_the_terminal() {
    let shell = shell();
    let path = shell.write("growing.log", "");
    let follower = Process::spawn(shell.command("gcguard").args(["audit", "--follow", "growing.log"]));
    let line = LINES.lines().next().unwrap().replace("ci:cleaner", r"\u001b[2J") + "\n";
    let mut file = std::fs::OpenOptions::new().append(true).open(path).unwrap();
    for (printed, piece) in [(1, format!("{line}{}", &line[..100])), (2, line[100..].into())] {
        file.write_all(piece.as_bytes()).unwrap();
        wait_until("the line is printed", || follower.stdout().lines().count() == printed);
    }
    assert_eq!(follower.stderr(), "");
    insta::assert_snapshot!(follower.stdout().lines().next().unwrap());
}

#[test]
fn the_suggested_exemptions_let_the_same_deletes_through_and_nobody_else_s() {
    let shell = shell();
    let objects = ["shop", "billing"].map(|namespace| flux_marked(config_map(namespace, "web"), "default", "apps"));
    let state = shell.write("state.json", kustomization("default", "apps", &objects).to_string());
    let start = |policy: &str| Guard::builder(GCGUARD).flag("--state", &state).policy(policy).spawn();
    let verdict = |guard: &Guard, place: usize, user| outcome(&guard.review(&delete_review(&objects[place], user)));
    let users = ["system:serviceaccount:ci:cleaner", "true", "odd \"name\": #\u{1b}\u{85}."];

    let trial = start("mode: audit");
    for user in users.into_iter().chain(["a*"]) {
        assert_eq!(verdict(&trial, 0, user), "allow");
    }
    let summary = shell.run_with_input("gcguard audit --summary -", &trial.process.stdout()).ok();
    let enforcing = start(&summary[summary.find("exemptions:").unwrap()..]);
    for user in users {
        assert_eq!([verdict(&enforcing, 0, user), verdict(&enforcing, 1, user)], ["allow", "deny tracked-object"]);
    }
    assert_eq!(verdict(&enforcing, 0, "admin"), "deny tracked-object");
}

#[test]
fn merged_logs_are_told_apart_by_their_cluster() {
    let shell = shell();
    let named = |cluster: &str| {
        LINES.replace("{\"schemaVersion\":1,", &format!("{{\"schemaVersion\":1,\"cluster\":\"{cluster}\","))
    };
    shell.write("fleet.log", [named("eu-1"), named("eu-1"), named("us-1"), LINES.into()].concat());
    let summary: Value = serde_json::from_str(&shell.run("gcguard audit -s -o json fleet.log").ok()).unwrap();
    assert_eq!(["eu-1", "us-1", ""].map(|name| &summary["byCluster"][name]["wouldDeny"]), [10, 5, 5]);
    assert!(shell.run("gcguard audit -s fleet.log").ok().contains("\nCLUSTER   WOULD DENY"));
    assert!(shell.run("gcguard audit fleet.log").ok().starts_with("CLUSTER"));
    assert_eq!(findings(&shell, "fleet.log --cluster 'eu-*'"), 16);
}

#[test]
fn no_exemption_is_suggested_that_would_let_a_person_lose_data_or_anyone_a_crd_s_instances() {
    let shell = shell();
    let suggested = |rule: &str, user: &str| {
        let mut line: Value = serde_json::from_str(LINES.lines().next().unwrap()).unwrap();
        (line["rule"], line["verdict"], line["user"]["name"]) = (rule.into(), "deny".into(), user.into());
        shell.run_with_input("gcguard audit -s -", &line.to_string()).ok().contains("exemptions:")
    };
    let by = |user| ["tracked-object", "data-loss", "crd-in-use"].map(|rule| suggested(rule, user));
    assert_eq!([by("admin"), by("system:serviceaccount:ci:cleaner")], [[true, false, false], [true, true, false]]);
}
