//! `gcguard plan`.

mod agreement;
mod input;
mod scale_down;
mod tools;

use serde_json::{Value, json};
use testkit::{Output, Shell};

use crate::support::GCGUARD;

/// A shell with no cluster, in which `plan` judges this state.
struct Offline(Shell);

impl Offline {
    fn of(state: &[Value]) -> Self {
        let shell = Shell::new("none".as_ref()).with_program("gcguard", GCGUARD);
        shell.write("state.json", json!(state).to_string());
        shell.write("policy.yaml", "apiVersion: gcguard.dev/v1\nkind: Policy\n");
        Self(shell)
    }

    fn run(&self, arguments: &str, input: &str) -> Output {
        self.0.run_with_input(&format!("gcguard plan --state state.json --policy policy.yaml {arguments}"), input)
    }

    /// The exit code, and each delete.
    #[track_caller]
    fn plan(&self, owner: &str, objects: &[Value]) -> (i32, Vec<String>) {
        outcome(&self.run(&format!("--owner {owner} -f - -o json"), &json!(objects).to_string()))
    }

    #[track_caller]
    fn uninstall(&self, owner: &str) -> (i32, Vec<String>) {
        outcome(&self.run(&format!("--owner {owner} --uninstall -o json"), ""))
    }
}

/// The exit code, and the opening and each delete as `Kind namespace/name`, with the worst rule that denies it.
#[track_caller]
fn outcome(output: &Output) -> (i32, Vec<String>) {
    let plan: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.text()));
    let steps = [&plan["opening"]].into_iter().filter(|it| !it.is_null()).chain(plan["deletes"].as_array().unwrap());
    let line = |step: &Value| {
        let rule = step["findings"][0]["rule"].as_str().filter(|_| step["verdict"] == "deny");
        step["title"].as_str().into_iter().chain(rule).collect::<Vec<_>>().join(" ")
    };
    (output.code.unwrap(), steps.map(line).collect())
}

fn expect(code: i32, lines: &[&str]) -> (i32, Vec<String>) {
    (code, lines.iter().map(|line| (*line).to_owned()).collect())
}
