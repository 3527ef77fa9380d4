//! `audit` for several contexts. A cluster goes by its context's name, whatever its audit lines call it.

use std::process::ExitCode;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::json;

use super::summary::Summary;
use super::{Args, Findings, HEADER, cells, read, show};
use crate::cli::fleet::{Answers, Failure, Fleet, Part};
use crate::cli::output::{print_json, remark};
use crate::formats::text::prose;

pub async fn run(args: &Args, fleet: &Fleet<'_>, now: Timestamp) -> Result<ExitCode> {
    if args.follow || !args.files.is_empty() {
        bail!("--follow, and reading files, take one context at most");
    }
    if args.summary {
        return summarise(args, &fleet.ask(async |connection| read(args, &connection, now).await).await, now);
    }
    let ask = async |connection| {
        let Findings { audit_records, is_whole, .. } = read(args, &connection, now).await?;
        Ok(Part {
            rows: audit_records.iter().map(|audit_record| cells(audit_record, now)[1..].to_vec()).collect(),
            items: audit_records.iter().map(|audit_record| json!(audit_record)).collect(),
            remarks: Vec::new(),
            exit_code: if is_whole { 0 } else { 2 },
        })
    };
    fleet.ask(ask).await.print(&HEADER[1..], &args.format)
}

fn summarise(args: &Args, answers: &Answers<Findings>, now: Timestamp) -> Result<ExitCode> {
    let mut all = Vec::new();
    for (cluster, findings) in answers.answered() {
        for mut audit_record in findings.audit_records.iter().cloned() {
            audit_record.finding.cluster = cluster.into();
            all.push(audit_record);
        }
    }
    let failures = answers.failures();
    if args.format.is_json() {
        let mut summary = json!(Summary::of(&all));
        summary["failures"] = json!(failures);
        print_json(&summary)?;
    } else {
        show(args, &all, now)?;
        for Failure { cluster, error } in &failures {
            remark(&format!("gcguard: {} is left out: {error}", prose(cluster)));
        }
    }
    let is_whole = failures.is_empty() && answers.answered().all(|(_, findings)| findings.is_whole);
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
