//! What became of each object in a restore, and how that is told.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Options;
use super::contents::Contents;
use super::owners::notes;
use super::report::lacks;
use super::store::Store;
use crate::cli::Failure;
use crate::cli::output::{Style, key_json, print, print_json, with_commands};
use crate::model::ObjectKey;
use crate::text::{count, plain};
use crate::undo::Mistake;

#[derive(Clone, PartialEq, Eq)]
pub enum Outcome {
    Restored,
    /// A Service whose old address another has taken.
    Readdressed,
    /// It was never deleted, or is there again as it was.
    There,
    /// It cannot come back as things are: another has its name, or its volume is not to be had.
    LeftOut(String),
    Failed(String),
}

impl Outcome {
    fn word(&self) -> &'static str {
        match self {
            Self::Restored => "restored",
            Self::Readdressed => "readdressed",
            Self::There => "there",
            Self::LeftOut(_) => "left out",
            Self::Failed(_) => "failed",
        }
    }

    fn message(&self) -> &str {
        match self {
            Self::Restored | Self::There => "",
            Self::Readdressed => "its old address or node port is taken, so it has new ones",
            Self::LeftOut(why) | Self::Failed(why) => why,
        }
    }
}

/// Gives whether all that was asked for is back.
pub async fn tell(
    outcomes: &[(ObjectKey, Outcome)],
    mistake: &Mistake,
    contents: &Contents,
    options: &Options,
    store: &Store<'_>,
) -> Result<bool, Failure> {
    let is_back = |outcome: &Outcome| !matches!(outcome, Outcome::LeftOut(_) | Outcome::Failed(_));
    let is_whole =
        outcomes.iter().all(|(_, it)| is_back(it)) && (contents.missing.is_empty() || !options.only.is_empty());
    let notes = notes(mistake, contents, store).await;
    if store.common.format.is_json() {
        let item = |(key, outcome): &(ObjectKey, Outcome)| json!({"object": key_json(key), "outcome": outcome.word(), "message": store.common.connection.aim(outcome.message())});
        let items: Vec<Value> = outcomes.iter().map(item).collect();
        print_json(
            &json!({"dryRun": options.dry_run, "complete": is_whole, "items": items, "missing": contents.missing, "notes": notes.iter().map(|note| store.common.connection.aim(note)).collect::<Vec<_>>()}),
        )?;
    } else {
        let mut text = String::new();
        for (key, outcome) in outcomes.iter().filter(|(_, outcome)| options.dry_run || !outcome.message().is_empty()) {
            let word =
                if is_back(outcome) { Style::Good } else { Style::Bad }.paint(&format!("{:<12}", outcome.word()));
            let why =
                if outcome.message().is_empty() { String::new() } else { format!(": {}", plain(outcome.message())) };
            writeln!(text, "{word} {key}{why}")?;
        }
        notes.iter().try_for_each(|note| writeln!(text, "{} {note}", Style::Caution.paint("Note:")))?;
        let tally = |is_meant: &dyn Fn(&Outcome) -> bool| outcomes.iter().filter(|(_, it)| is_meant(it)).count();
        let (there, not) = (tally(&|it| *it == Outcome::There), tally(&|it| !is_back(it)));
        let verb = if options.dry_run { "Would restore" } else { "Restored" };
        write!(
            text,
            "{}{verb} {} of {}.",
            lacks(contents),
            count(outcomes.len() - there - not, "object"),
            mistake.title()
        )?;
        for (number, what) in
            [(there, "There already"), (not, "Not back")].into_iter().filter(|(number, _)| *number > 0)
        {
            write!(text, " {what}: {number}.")?;
        }
        print(&(with_commands(&store.common.connection.aim(&text)) + "\n"))?;
    }
    Ok(is_whole)
}
