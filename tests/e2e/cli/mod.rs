//! The operator's commands, as typed in a shell. `cargo insta review` shows a change in what they print.

mod allow;
mod explain;
mod habits;
mod operate;
mod scan;
mod state;

use serde_json::Value;
use testkit::{Output, Shell};

use crate::support::Site;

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
