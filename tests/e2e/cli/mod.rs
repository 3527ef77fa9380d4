//! The operator's commands, as typed in a shell. `cargo insta review` shows a change in what they print.

mod allow;
mod explain;
mod fleet;
mod habits;
mod hub;
mod login;
mod operate;
mod scan;
mod state;

use std::path::Path;

use serde_json::{Value, json};
use testkit::{ControlPlane, Output, Shell};

use crate::support::{GCGUARD, Site};

/// A shell whose kubeconfig has a context for each of these kubeconfigs, and no current one.
fn contexts(plane: &ControlPlane, named: &[(&str, &Path)]) -> Shell {
    let mut config = json!({"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []});
    for (name, file) in named {
        let own: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let mut add = |list: &str, item: Value| config[list].as_array_mut().unwrap().push(item);
        add("clusters", json!({"name": name, "cluster": own["clusters"][0]["cluster"]}));
        add("users", json!({"name": name, "user": own["users"][0]["user"]}));
        add("contexts", json!({"name": name, "context": {"cluster": name, "user": name}}));
    }
    let shell = plane.shell().with_program("gcguard", GCGUARD);
    let file = shell.write("contexts.json", config.to_string());
    shell.with_env("KUBECONFIG", file)
}

/// What a terminal would show of a command, with its exit code, and without what changes from run to run.
fn transcript(output: &Output) -> String {
    let is_time = |word: &str| word.len() == 20 && word.parse::<jiff::Timestamp>().is_ok();
    let mut text = output.text();
    let words = text.split(|c: char| c.is_whitespace() || c == '"').map(|word| word.trim_end_matches([':', '.', ',']));
    for time in words.filter(|word| is_time(word)).map(str::to_owned).collect::<Vec<_>>() {
        text = text.replace(&time, "TIME");
    }
    format!("$ {}\n{text}[exit {}]\n\n", output.line, output.code.unwrap())
}

/// A transcript of several commands.
fn session(shell: &Shell, lines: &[&str]) -> String {
    lines.iter().map(|line| transcript(&shell.run(line))).collect()
}

/// As [`session`], where the word `shop` stands for the site's namespace.
fn session_at(site: &Site, lines: &[&str]) -> String {
    let lines: Vec<String> = lines.iter().map(|line| line.replace("shop", &site.namespace)).collect();
    session(&site.shell, &lines.iter().map(String::as_str).collect::<Vec<_>>()).replace(&site.namespace, "shop")
}

#[track_caller]
pub fn json_of(output: &Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|error| panic!("{error} in {}", output.text()))
}

/// The first command in backticks that has `word`.
#[track_caller]
fn command_in<'a>(text: &'a str, word: &str) -> &'a str {
    let found = text.split('`').skip(1).step_by(2).find(|command| command.contains(word));
    found.unwrap_or_else(|| panic!("no command with {word:?} in: {text}"))
}
