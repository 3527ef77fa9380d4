//! The manual, held to the product. docs/testing.md says what each kind of block has to do.

mod commands;
mod files;
#[path = "../tour/shop.rs"]
mod shop;

use std::path::Path;

use testkit::Shell;
use testkit::manual::Page;

/// Their commands build and test gcguard.
const FOR_CONTRIBUTORS: [&str; 4] = ["architecture.md", "performance.md", "real-tools.md", "testing.md"];

fn pages_for_users() -> Vec<Page> {
    Page::all().into_iter().filter(|page| !FOR_CONTRIBUTORS.iter().any(|name| page.name.ends_with(name))).collect()
}

/// With no cluster.
fn shell() -> Shell {
    Shell::new(Path::new("/nonexistent")).with_program("gcguard", shop::GCGUARD).with_env("ROOT", shop::ROOT)
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    let mut broken = Vec::new();
    for page in Page::all() {
        let links = page.text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let own = Page::path(&page.name);
            let target = std::fs::read_to_string(if file.is_empty() { own } else { own.with_file_name(file) });
            let has_heading = |text: &str| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.is_ok_and(|text| heading.is_empty() || has_heading(&text)) {
                broken.push(format!("{}: {link}", page.name));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_tables_of_accidents_and_of_rules_agree_with_the_default() {
    let listed = shell().run_with_input("gcguard policy check -", files::POLICY_HEAD).ok();
    for (page, rule_column) in [("docs/accidents.md", 1), ("docs/rules.md", 0)] {
        let text = std::fs::read_to_string(Page::path(page)).unwrap();
        let rows = text.lines().filter_map(|line| line.strip_prefix('|'));
        let rows = rows.map(|row| row.split('|').map(str::trim).collect::<Vec<_>>()).filter(|row| row.len() > 3);
        let rows: Vec<_> = rows.filter_map(|row| Some((row[rule_column].split('`').nth(1)?, row[2]))).collect();
        assert!(rows.len() > 10);
        for (rule, outcome) in rows {
            let action = if outcome.starts_with("warn") { "warn" } else { "deny" };
            let agrees = |line: &str| line.split_whitespace().take(2).eq([rule, action]);
            assert!(listed.lines().any(agrees) && outcome != "unseen", "{rule} is not {outcome} in:\n{listed}");
        }
    }
}
