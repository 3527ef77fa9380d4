//! Scenarios as data: a cluster's state, a request and the expected verdict, each put to `gcguard explain`.
//!
//! The folders beside this file are written by hand; `tests/recorded` holds traffic from the real tools. The format is
//! in docs/testing.md.

mod agreement;
mod properties;
mod prunes;
mod scenario;

use std::fs;
use std::path::{Path, PathBuf};

use scenario::{Scenario, explain};
use testkit::manual::{Page, is_shown_as};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths
}

/// Runs every file in the folder, and reports all wrong verdicts at once.
fn replay(folder: &Path) {
    let mut failures = Vec::new();
    for path in entries(folder) {
        let scenario = Scenario::read(&path);
        failures.extend(scenario.failures().into_iter().map(|failure| format!("{}: {failure}", path.display())));
    }
    assert!(failures.is_empty(), "\n{}\n", failures.join("\n\n"));
}

#[test]
fn every_written_scenario_gets_its_verdict() {
    let folders = entries(&root().join("tests/scenarios")).into_iter().filter(|path| path.is_dir());
    std::thread::scope(|scope| folders.for_each(|folder| drop(scope.spawn(move || replay(&folder)))));
}

#[test]
fn every_written_denial_has_a_twin_that_passes() {
    let folders = entries(&root().join("tests/scenarios")).into_iter().filter(|path| path.is_dir());
    let mut lonely = Vec::new();
    for path in folders.flat_map(|folder| entries(&folder)) {
        let denials = Scenario::read(&path).denials_without_a_twin();
        lonely.extend(denials.iter().map(|about| format!("{}: {about}", path.display())));
    }
    assert!(lonely.is_empty(), "these denials have no twin, as docs/testing.md defines one:\n{}", lonely.join("\n"));
}

#[test]
fn traffic_recorded_from_the_real_tools_gets_its_verdict() {
    for folder in entries(&root().join("tests/recorded")).iter().filter(|path| path.is_dir()) {
        replay(folder);
    }
}

#[test]
fn each_example_is_refused_and_its_twin_passes_alone_and_among_the_others() {
    let examples = root().join("examples");
    let rules = [
        ("crd-cascade", "crd-in-use"),
        ("helm-move", "shared-object"),
        ("kubevela-a-b-a", "current-tracker"),
        ("kusion-label", "foreign-metadata"),
        ("namespace-cascade", "namespace-in-use"),
        ("pulumi-rename", "contested-owner"),
    ];
    let folders: Vec<_> = entries(&examples).into_iter().filter(|path| path.is_dir()).collect();
    assert_eq!(folders, rules.map(|(name, _)| examples.join(name)));
    for (folder, (_, rule)) in folders.iter().zip(rules) {
        for state in [folder, &examples] {
            assert_eq!(explain(&folder.join("request.json"), state).outcome, format!("deny {rule}"));
            assert_eq!(explain(&folder.join("twin.json"), state).outcome, "allow", "{}", folder.display());
        }
    }
}

#[test]
fn each_message_that_the_manual_quotes_is_one_of_its_scenario_s() {
    let mut quoted = 0;
    for page in Page::all() {
        for block in page.blocks().iter().filter(|block| block.language == "text" && block.text.starts_with('[')) {
            let file = block.before.strip_prefix("<!-- ").and_then(|it| it.strip_suffix(" -->"));
            let file = file.unwrap_or_else(|| panic!("{}: no scenario is named before {}", page.name, block.text));
            let messages = Scenario::read(&root().join(file)).messages();
            assert!(
                messages.iter().any(|it| is_shown_as(it, block.text)),
                "{}\nis not among {messages:#?}",
                block.text
            );
            quoted += 1;
        }
    }
    assert!(quoted > 10);
}
