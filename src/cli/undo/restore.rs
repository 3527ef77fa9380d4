//! `undo restore`: its flags, and how its outcome is told.

use std::collections::HashMap;
use std::fmt::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::flags::{Common, Filter};
use super::list::missing_lines;
use super::session::Session;
use crate::cli::flags::duration;
use crate::cli::output::{Style, key_json, print, print_json, progress_bar, remark};
use crate::formats::text::{count, prose};
use crate::model::ObjectKey;
use crate::undo::Mistake;
use crate::undo::restore::{Event, Options, Outcome, Report, Restore, Selection};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true).multiple(true).args(["ids", "user", "since", "namespaces"]))]
pub struct Args {
    /// As the list gives them
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Only these, as TYPE or TYPE/NAME: pvc/data. Their Namespace, CRD and claims come too
    #[arg(long, value_name = "TYPE[/NAME]", value_delimiter = ',')]
    only: Vec<String>,
    /// Swap out a claim that was made since: suspend its owners, stop its Pods, keep its volume, and resume
    #[arg(long)]
    replace: bool,
    /// Let a workload start although its volume is gone, and make an object whose database or bucket is
    #[arg(long)]
    allow_empty: bool,
    /// Restore into this Namespace although it has been made again, and nothing shows that it is the same team's
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',')]
    into: Vec<String>,
    /// Print the steps, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for each thing, such as a Namespace to go, a Pod to stop or a claim to bind
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    common: Common,
}

impl Args {
    /// The command line that repeats this restore, for messages. It names IDs, since `--since` would select others later.
    fn words(&self, ids: Vec<String>, home: &str) -> Vec<String> {
        let mut words: Vec<String> = ["gcguard", "undo", "restore"].map(String::from).into();
        words.extend(ids);
        words.extend(["-n".into(), home.into()]);
        for (flag, values) in [("--only", &self.only), ("--into", &self.into)] {
            if !values.is_empty() {
                words.push(format!("{flag}={}", values.join(",")));
            }
        }
        for (flag, is_given) in [("--replace", self.replace), ("--allow-empty", self.allow_empty)] {
            if is_given {
                words.push(flag.into());
            }
        }
        words
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let session = Session::open_for_anyone(&args.common, &args.filter.namespaces).await?;
    let store = &session.store;
    let is_by_team = store.team.is_some();
    if is_by_team && args.replace {
        bail!("only whoever runs gcguard can use --replace. Without it, a restore says what is in the way");
    }

    let selection = Selection { ids: args.ids.clone(), only: args.only.clone(), ..args.filter.selection() };
    let (picked, _) =
        selection.pick(store.read().await?.mistakes, &store.namespace).map_err(|error| session.error(&error))?;
    check_into(&args.into, &picked)?;
    // A change is put back when its ID is named, so a command that repeats a filter must not name it.
    let repeated = picked.iter().filter(|mistake| mistake.first.change.is_none() || !args.ids.is_empty());
    let words = args.words(repeated.map(Mistake::id).collect(), &store.namespace);
    let options =
        Options { replace: args.replace, allow_empty: args.allow_empty, into: args.into.clone(), is_by_team, words };
    let restore = Restore { store, selection: &selection, options: &options, timeout: args.timeout };
    let report = if args.dry_run {
        restore.dry_run().await
    } else {
        let bar = progress_bar()?.with_style(indicatif::ProgressStyle::with_template("{wide_msg}")?);
        let tell = |event: Event| match event {
            Event::Begins(step) => bar.set_message(format!("Restoring: {step}")),
            Event::Changed(what) => bar.suspend(|| remark(what)),
        };
        restore.run(tell).await
    };
    let report = report.map_err(|error| session.error(&error))?;
    if report.plan.outcomes.is_empty() && !args.only.is_empty() {
        bail!("this ID has nothing that --only names");
    }
    if session.is_json() {
        print_json(&as_json(&report, args.dry_run, &session))?;
    } else {
        print(&as_text(&report, args.dry_run, &session)?)?;
    }
    Ok(ExitCode::from(u8::from(!report.plan.has_all_that_was_asked_for())))
}

/// `--into` reads as if it moved things, and a restore must not seem to have done that.
fn check_into(namespaces: &[String], picked: &[Mistake]) -> Result<()> {
    let receipts = || picked.iter().flat_map(Mistake::receipts);
    // What a cluster-scoped object takes along can be in any namespace.
    let may_be_in = |name: &String| receipts().any(|receipt| ["", name].contains(&receipt.object.home()));
    if let Some(other) = namespaces.iter().find(|name| !may_be_in(name)) {
        bail!(
            "nothing of this was deleted in {}. --into moves nothing: it accepts a Namespace that was made again",
            prose(other)
        );
    }
    Ok(())
}

fn as_json(Report { incident, plan, changes }: &Report, dry_run: bool, session: &Session) -> Value {
    let item = |(key, outcome): &(ObjectKey, Outcome)| {
        let message = session.json_text(&outcome.message());
        json!({"object": key_json(key), "outcome": outcome.word(), "message": message})
    };

    json!({
        "dryRun": dry_run,
        "ids": incident.mistakes.iter().map(|(id, _)| id).collect::<Vec<_>>(),
        "complete": plan.is_complete(),
        "items": plan.outcomes.iter().map(item).collect::<Vec<_>>(),
        "missing": plan.missing.iter().map(|why| session.json_text(why)).collect::<Vec<_>>(),
        "notes": plan.notes,
        "steps": plan.steps.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "changes": changes,
    })
}

fn as_text(
    Report { incident, plan, .. }: &Report,
    dry_run: bool,
    session: &Session,
) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for (number, step) in (1..).zip(&plan.steps) {
        writeln!(text, "{number:>4}. {step}")?;
    }
    let mut explained = HashMap::new();
    for (key, outcome) in plan.outcomes.iter().filter(|(_, outcome)| !outcome.is_as_it_was()) {
        let style = if outcome.is_back() { Style::Caution } else { Style::Bad };
        let word = style.paint(&format!("{:<12}", outcome.word()));
        let why = outcome.message();
        // A long reason, such as one about the whole Namespace, is given once.
        match explained.get(&why) {
            Some(first) if why.has_command() => writeln!(text, "{word} {key}: as {first}")?,
            _ => write!(text, "{word} {key}: {}", session.line(&why))?,
        }
        explained.entry(why).or_insert(key);
    }
    plan.notes.iter().try_for_each(|note| writeln!(text, "{} {note}", Style::Caution.paint("Note:")))?;
    let tally = |is_meant: fn(&Outcome) -> bool| plan.outcomes.iter().filter(|(_, outcome)| is_meant(outcome)).count();
    let verb = if dry_run { "Would restore" } else { "Restored" };
    let titles = match &incident.mistakes[..] {
        [(_, title)] => title.clone(),
        several => count(several.len(), "ID"),
    };
    write!(
        text,
        "{}{verb} {} of {titles}.",
        missing_lines(&plan.missing, session),
        count(tally(|outcome| *outcome == Outcome::Restored), "object")
    )?;
    for (what, number) in [
        ("There already", tally(|outcome| *outcome == Outcome::There)),
        ("Back, but not as before", tally(|outcome| outcome.is_back() && !outcome.is_as_it_was())),
        ("Not back", tally(|outcome| !outcome.is_back())),
    ] {
        if number > 0 {
            write!(text, " {what}: {number}.")?;
        }
    }
    Ok(text + "\n")
}
