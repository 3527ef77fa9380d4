//! `gcguard scan`: accidents waiting to happen, and how much of the cluster gcguard would guard. It only reads.

mod hazards;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;

use self::hazards::{Hazard, Listing, Report};
use super::aim::highlighted;
use super::ask::{Basis, Inputs, served_types};
use super::dump_gaps;
use super::flags::{Format, Namespaces};
use super::output::{Style, destroyed_json, key_json, owner_json, print, print_json, progress_bar, table};
use crate::cluster::dump::{Dump, Snapshot, Unread};
use crate::cluster::index::Watch;
use crate::cluster::source::Source;
use crate::engine::Engine;
use crate::formats::text::{count, first_few, plain, prose};
use crate::model::{ObjectKey, Tool};
use crate::tools::{adapter, all_tools, keeps_a_list};

/// How many of the things that one delete would destroy the text names.
const MAX_EXPOSED: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    namespaces: Namespaces,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

struct Outcome {
    report: Report,
    tools: Vec<ToolRow>,
    /// What the scan could not see, so that "clean" would be a guess.
    gaps: Vec<String>,
    /// What is out of this cluster's or this caller's reach. It does not fail the scan, or else a hub cluster or a team
    /// could never have a clean one.
    left_out: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ToolRow {
    tool: Tool,
    owners: usize,
    objects: usize,
    records: RecordsState,
}

/// How much of a tool's records the scan could read.
#[derive(Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum RecordsState {
    Read,
    Partial,
    Unread,
    /// The policy switches the tool off.
    Off,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let basis = args.inputs.basis().await?;
    let namespace = args.namespaces.namespace.as_deref().unwrap_or_default();
    let bar = progress_bar()?;
    let Snapshot { files, unread } = match &basis.api {
        None => Snapshot { files: Dump::load(&args.inputs.state, basis.policy.kinds())?, unread: Vec::new() },
        Some(api) => {
            bar.set_message("Listing types");
            let show = |done, total| {
                bar.set_length(total as u64);
                bar.set_position(done as u64);
            };
            Snapshot::take(api, &served_types(api).await?.0, namespace, &basis.policy, show).await
        }
    };
    let engine = Engine::new(Source::files(files, &basis.policy));
    let files = engine.source().held().context("the snapshot is lost")?;
    let objects = hazards::in_scope(files, namespace).count();
    if objects == 0 && unread.is_empty() && !namespace.is_empty() {
        bail!("there is no namespace {}", prose(namespace));
    }
    bar.set_message("Judging objects");
    bar.set_length(objects as u64);
    bar.set_position(0);
    let is_unread = |tool: &Tool| {
        let is_off = |kind| !Watch::Records(kind).is_enabled(&basis.policy);
        unread.iter().any(|list| list.tool == Some(*tool))
            || adapter(*tool).kinds.iter().any(|kind| !kind.role.is_auxiliary() && is_off(kind))
    };
    let listing = Listing { is_live: basis.api.is_some(), unread: all_tools().filter(is_unread).collect() };
    let mut report = hazards::scan(&engine, files, &listing, namespace, basis.ctx(), || bar.inc(1)).await;
    bar.finish_and_clear();
    if let Some(api) = &basis.api {
        report.name_hubs(api).await;
    }
    for hazard in &mut report.hazards {
        hazard.fix = args.inputs.connection.aim(&hazard.fix);
    }

    let mut outcome = Outcome::new(report, &unread, &basis);
    if basis.api.is_none() {
        outcome.notes.extend(dump_gaps::notes(
            hazards::in_scope(files, namespace),
            files,
            engine.source().index(),
            &basis.policy,
        ));
        if objects == 0 && !files.empty_files().is_empty() {
            outcome.gaps.push("The state holds no object.".into());
        }
    } else if !namespace.is_empty() && files.get(&ObjectKey::of_namespace(namespace)).is_some() {
        outcome.notes.push("Cluster-scoped objects are left out of the scan of one namespace.".into());
    }
    if args.format.is_json() {
        print_json(&outcome.to_json(&basis))?;
    } else {
        print(&outcome.render(&basis)?)?;
    }
    Ok(ExitCode::from(outcome.exit_code()))
}

/// A sentence for each cause.
fn not_listed<'a>(unread: impl Iterator<Item = &'a Unread>) -> impl Iterator<Item = String> {
    let mut by_cause: BTreeMap<(bool, &str), Vec<String>> = BTreeMap::new();
    for Unread { resource, tool, cause, .. } in unread {
        let name = tool.map_or_else(|| prose(resource).into(), |tool| format!("{} ({})", prose(resource), tool.id()));
        by_cause.entry((tool.is_none(), cause)).or_default().push(name);
    }
    by_cause.into_iter().map(|((is_plain, cause), names)| {
        let what = if is_plain { "" } else { "the records in " };
        format!("Cannot list {what}{}: {}.", first_few(&names, names.len()), plain(cause))
    })
}

impl Outcome {
    fn new(report: Report, unread: &[Unread], basis: &Basis) -> Self {
        let unreadable = report.unreadable.iter().map(|why| format!("{}.", plain(why)));
        let gaps = not_listed(unread.iter().filter(|list| !list.is_beyond_reach)).chain(unreadable).collect();
        let row = |tool: Tool| {
            let covered = report.coverage.tools.get(&tool);
            let mut failed_lists = unread.iter().filter(|list| list.tool == Some(tool)).peekable();
            let records = if !basis.policy.reads(tool) {
                RecordsState::Off
            } else if failed_lists.peek().is_none() {
                RecordsState::Read
            } else if covered.is_some() || failed_lists.any(|list| list.is_partial) {
                RecordsState::Partial
            } else {
                RecordsState::Unread
            };
            let (owners, objects) = covered.map_or((0, 0), |covered| (covered.owners.len(), covered.objects));
            ToolRow { tool, owners, objects, records }
        };
        let no_secrets =
            "The policy sets readSecrets to false, so Secrets, and the Helm releases in them, are left out.";
        let notes = if basis.policy.reads_secrets() { Vec::new() } else { vec![no_secrets.into()] };
        let remote = (!report.remote.is_empty()).then(|| {
            format!(
                "Taken to deploy to another cluster: {}. If an Argo CD destination is this cluster, list its name or its \
                 server under argocd.localDestinations in the policy.",
                first_few(&report.remote, report.remote.len()),
            )
        });
        let left_out = not_listed(unread.iter().filter(|list| list.is_beyond_reach)).chain(remote).collect();
        Self { tools: all_tools().filter(|tool| keeps_a_list(*tool)).map(row).collect(), gaps, left_out, notes, report }
    }

    fn exit_code(&self) -> u8 {
        let (hazards, _) = self.split();
        if !hazards.is_empty() {
            1
        } else if !self.gaps.is_empty() {
            2
        } else {
            0
        }
    }

    fn not_covered(&self) -> impl Iterator<Item = &String> {
        self.gaps.iter().chain(&self.left_out)
    }

    /// The hazards, and the warnings.
    fn split(&self) -> (&[Hazard], &[Hazard]) {
        self.report.hazards.split_at(self.report.hazards.partition_point(|hazard| !hazard.is_warning))
    }

    fn to_json(&self, basis: &Basis) -> serde_json::Value {
        let hazard = |hazard: &Hazard| {
            json!({
                "check": hazard.check.to_string(),
                "rule": hazard.rule,
                "objects": hazard.objects.iter().map(key_json).collect::<Vec<_>>(),
                "owners": hazard.owners.iter().map(owner_json).collect::<Vec<_>>(),
                "message": hazard.summary,
                "fix": hazard.fix.to_string(),
            })
        };
        let exposed = self.report.exposure.0.iter().map(|(thing, takers)| {
            let mut json = destroyed_json(thing);
            json["alsoGoesWith"] = takers.iter().map(key_json).collect();
            json
        });
        let (hazards, warnings) = self.split();
        json!({
            "hazards": hazards.iter().map(hazard).collect::<Vec<_>>(),
            "warnings": warnings.iter().map(hazard).collect::<Vec<_>>(),
            "oneDeleteDestroys": exposed.collect::<Vec<_>>(),
            "coverage": self.report.coverage,
            "tools": self.tools,
            "notCovered": self.not_covered().collect::<Vec<_>>(),
            "policy": basis.origin,
            "notes": self.notes,
        })
    }

    fn render_exposure(&self, text: &mut String) -> std::fmt::Result {
        let exposed = &self.report.exposure.0;
        if exposed.is_empty() {
            return Ok(());
        }
        let rows = exposed.iter().take(MAX_EXPOSED).map(|(thing, takers)| {
            [thing.holder.to_string(), plain(&thing.holds).into(), first_few(takers, takers.len())]
        });
        writeln!(text, "{}", table(["ONE DELETE OF", "DESTROYS", "AND SO DOES THAT OF"], rows))?;
        if exposed.len() > MAX_EXPOSED {
            writeln!(text, "There are {} more, which -o json lists.\n", exposed.len() - MAX_EXPOSED)?;
        }
        Ok(())
    }

    fn render(&self, basis: &Basis) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        for hazard in &self.report.hazards {
            let level = if hazard.is_warning { Style::Caution.paint("warning") } else { Style::Bad.paint("hazard") };
            let rule = hazard.rule.map(|rule| format!(" [{rule}]")).unwrap_or_default();
            writeln!(text, "{level} {}{rule}", Style::Strong.paint(&hazard.check.to_string()))?;
            writeln!(text, "  {}\n  Fix: {}\n", hazard.summary, highlighted(&hazard.fix))?;
        }
        self.render_exposure(&mut text)?;
        let coverage = &self.report.coverage;
        let tools = self.tools.iter().map(|row| {
            [row.tool.id().into(), row.objects.to_string(), row.owners.to_string(), row.records.to_string()]
        });
        let others = [
            ("pulumi", coverage.pulumi),
            ("owner annotation", coverage.declared),
            ("protection", coverage.protected),
            ("owner reference", coverage.dependent),
            ("nothing", coverage.unclaimed),
        ];
        let others = others.map(|(name, objects)| [name.into(), objects.to_string(), String::new(), String::new()]);
        writeln!(text, "{}", table(["HELD BY", "OBJECTS", "OWNERS", "RECORDS"], tools.chain(others)))?;
        writeln!(text, "{} {}", Style::Strong.paint("Policy:"), basis.origin)?;
        self.notes.iter().try_for_each(|note| writeln!(text, "{} {note}", Style::Caution.paint("Note:")))?;
        self.not_covered().try_for_each(|gap| writeln!(text, "{} {gap}", Style::Caution.paint("Not covered:")))?;
        let (hazards, warnings) = self.split();
        let (style, found) = match (hazards.len(), self.gaps.is_empty()) {
            (0, true) => (Style::Good, "No hazards".into()),
            (0, false) => (Style::Caution, "The scan is incomplete. No hazards".into()),
            (hazards, _) => (Style::Bad, count(hazards, "hazard")),
        };
        let warnings =
            if warnings.is_empty() { String::new() } else { format!(" and {}", count(warnings.len(), "warning")) };
        writeln!(text, "{}", style.paint(&format!("{found}{warnings} in {}.", count(coverage.objects, "object"))))?;
        Ok(text)
    }
}
