//! `gcguard audit`: what was found, from the cluster's `AuditRecord`s or from audit lines.

mod cluster;
mod filter;
mod fleet;
pub(super) mod hubs;
mod lines;
mod suggestions;
mod summary;
mod thresholds;

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use jiff::Timestamp;

use self::filter::Filter;
use self::summary::Summary;
use super::flags::{Connection, Format};
use super::fleet::FleetFlags;
use super::output::{Style, age, print, print_json, remark, table};
use crate::audit::{AuditRecord, StoredLine};
use crate::formats::text::{count, json_for_terminals, plain};
use crate::model::Message;

#[derive(clap::Args)]
pub struct Args {
    /// Read audit lines from these files, or - for standard input [default: the cluster's AuditRecords]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Count by cluster, rule, requester and namespace, tell what enforce mode would have denied, and suggest exemptions and thresholds
    #[arg(short, long)]
    summary: bool,
    /// Print each finding with its message, and go on as new ones come
    #[arg(short, long, conflicts_with = "summary")]
    follow: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    fleet: FleetFlags,
}

const HEADER: [&str; 8] = ["CLUSTER", "LAST", "COUNT", "VERDICT", "RULE", "NAMESPACE", "OBJECT", "REQUESTER"];

/// What was read from one cluster, or from the files.
struct Findings {
    /// The oldest first. Empty with `--follow`, which prints each as it comes.
    audit_records: Vec<AuditRecord>,
    /// How many were left out because they are about dry runs.
    dry_runs: usize,
    is_whole: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    if args.follow && args.files.len() > 1 {
        bail!("--follow takes one file at most");
    }
    let now = Timestamp::now();
    if let Some(fleet) = args.fleet.fleet(&args.connection)? {
        return fleet::run(&args, &fleet, now).await;
    }
    let Findings { audit_records, dry_runs, is_whole } = read(&args, &args.connection, now).await?;
    if !args.follow {
        show(&args, &audit_records, now)?;
    }
    if dry_runs > 0 {
        remark(&format!("Left out {} on dry runs, which --dry-runs takes in.", count(dry_runs, "finding")));
    }
    Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::from(2) })
}

async fn read(args: &Args, connection: &Connection, now: Timestamp) -> Result<Findings> {
    let mut audit_records = HashMap::<String, AuditRecord>::new();
    let mut dry_runs = 0;
    let mut is_whole = true;
    let mut take = |audit_record: AuditRecord| {
        // A summary is about findings, so it leaves out the trail's lines about deletes that were simply allowed.
        let is_of_no_note = audit_record.finding.verdict == "allow" && !audit_record.finding.is_of_unknown_hub();
        if !args.filter.admits(&audit_record, now) || (args.summary && is_of_no_note) {
            return Ok(());
        }
        if audit_record.finding.dry_run && !args.filter.dry_runs {
            dry_runs += 1;
        } else if args.follow {
            let line =
                if args.format.is_json() { json_line(&audit_record)? } else { text_line(&audit_record, connection) };
            print(&line)?;
        } else {
            match audit_records.entry(audit_record.finding.fingerprint()) {
                Occupied(known) => known.into_mut().fold(audit_record),
                Vacant(entry) => {
                    entry.insert(audit_record);
                }
            }
        }
        Ok(())
    };
    if args.files.is_empty() {
        let api = connection.connect().await?;
        let namespace = args.filter.namespaces.namespace.as_deref();
        is_whole = cluster::read(&api, namespace, args.follow, &mut take).await?;
    }
    for file in &args.files {
        is_whole &= lines::read(file, args.follow, &mut |stored_line| take(stored_line.into()))?;
    }
    let mut audit_records: Vec<AuditRecord> = audit_records.into_values().collect();
    audit_records.sort_by_cached_key(|audit_record| (audit_record.last_time, audit_record.name()));
    Ok(Findings { audit_records, dry_runs, is_whole })
}

fn show(args: &Args, audit_records: &[AuditRecord], now: Timestamp) -> Result<()> {
    match (args.summary, args.format.is_json()) {
        (true, true) => print_json(&Summary::of(audit_records)),
        (false, true) => print_json(&audit_records),
        _ if audit_records.is_empty() => {
            remark("No findings.");
            Ok(())
        }
        (true, false) => print(&Summary::of(audit_records).render()),
        (false, false) => print(&list(audit_records, now)),
    }
}

fn cells(AuditRecord { count, last_time, finding, .. }: &AuditRecord, now: Timestamp) -> [String; 8] {
    let StoredLine { cluster, rule, object, user, .. } = finding.clone();
    let last = age(now.duration_since(*last_time));
    let name = format!("{}/{}", object.kind, object.name);
    [cluster, last, count.to_string(), verdict(finding), rule, object.namespace, name, user.name]
}

fn list(audit_records: &[AuditRecord], now: Timestamp) -> String {
    let rows = audit_records.iter().map(|audit_record| cells(audit_record, now));
    let has_several_clusters = audit_records.windows(2).any(|pair| pair[0].finding.cluster != pair[1].finding.cluster);
    if has_several_clusters {
        return table(HEADER, rows);
    }
    let [_, header @ ..] = HEADER;
    table(header, rows.map(|[_, rest @ ..]| rest))
}

fn verdict(finding: &StoredLine) -> String {
    if finding.would_be_denied() { format!("{} (would deny)", finding.verdict) } else { finding.verdict.clone() }
}

fn json_line(audit_record: &AuditRecord) -> Result<String> {
    Ok(json_for_terminals(serde_json::to_string(audit_record)?) + "\n")
}

fn text_line(AuditRecord { count, last_time, finding, .. }: &AuditRecord, connection: &Connection) -> String {
    let style = if finding.verdict == "deny" { Style::Bad } else { Style::Caution };
    let repeats = if *count > 1 { format!(" (x{count})") } else { String::new() };
    let reason = finding.about_override(1_024);
    let message = connection.aim(&Message::from_stored(&finding.message));
    let text = format!("{} by {}{repeats}{reason}: {message}", finding.operation, finding.user.name);
    format!("{last_time:.0} {} {}\n", style.paint(&plain(&verdict(finding))), plain(&text))
}
