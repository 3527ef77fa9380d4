//! `gcguard policy`: checking a policy file before it is put in force.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::flags::Format;
use super::output::{Style, print, print_json, table};
use crate::formats::text::{count, plain};
use crate::model::RuleId;
use crate::policy::{self, Error, Guardrail, Policy};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a policy as the webhook reads it, and show what it sets. Exit 0: valid, 1: invalid, 2: unreadable
    Check {
        /// The policy, or manifests that hold the chart's ConfigMap; - for standard input
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Print the policy's JSON Schema, for editors
    Schema,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Command::Check { file, format } = args.command else {
        print_json(&policy::schema())?;
        return Ok(ExitCode::SUCCESS);
    };
    let name = plain(&file.to_string_lossy()).into_owned();
    let within_limits = |policy: Policy| match policy.exceeded_limit() {
        Some(problem) => Err(Error::Invalid(file.clone(), vec![problem])),
        None => Ok(policy),
    };
    match policy::load(Some(&file)).and_then(within_limits) {
        Ok(policy) if format.is_json() => print_json(&json!({ "valid": true, "problems": [], "policy": policy }))?,
        Ok(policy) => print(&format!("{name}: {}\n{}", Style::Good.paint("valid"), describe(&policy)))?,
        Err(Error::Invalid(_, problems)) => {
            if format.is_json() {
                print_json(&json!({ "valid": false, "problems": problems }))?;
            } else {
                for problem in problems {
                    print(&format!("{name}: {problem}\n"))?;
                }
            }
            return Ok(ExitCode::from(1));
        }
        Err(unreadable) => return Err(unreadable.into()),
    }
    Ok(ExitCode::SUCCESS)
}

fn describe(policy: &Policy) -> String {
    // Some ids are only ever audited, and a policy cannot name them.
    let rows = RuleId::ALL.into_iter().filter(|rule| RuleId::deserialize(json!(rule)).is_ok()).map(|rule| {
        let summary = policy.summary(rule);
        let word = |action| json!(action).as_str().unwrap_or_default().to_owned();
        let exceptions = [(summary.scopes, "scope"), (summary.exemptions, "exemption")];
        let exceptions: Vec<_> = exceptions.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(*n, noun)).collect();
        [rule.to_string(), word(summary.action.min(policy.mode.cap())), word(summary.action), exceptions.join(", ")]
    });
    let mut text = format!("mode: {}\n", policy.mode.as_str());
    let guardrails: Vec<_> = policy.guardrails().map(title).collect();
    if !guardrails.is_empty() {
        let _ = writeln!(text, "guardrails: {}", guardrails.join(", "));
    }
    format!("{text}\n{}", table(["RULE", "ACTION", "IN ENFORCE", "EXCEPTIONS"], rows))
}

fn title(guardrail: &Guardrail) -> String {
    let now = jiff::Timestamp::now();
    let state = match guardrail.holds_at(now) {
        _ if !guardrail.is_freeze() => "",
        true => " (a freeze that holds now)",
        false if guardrail.is_over(now) => " (a freeze that is over)",
        false => " (a freeze that does not hold now)",
    };
    format!("{}{state}", guardrail.name)
}
