//! `gcguard undo`: what was deleted lately, and the way back. All of it runs with the caller's own rights.

mod claims;
mod contents;
mod outcome;
mod owners;
mod report;
mod restore;
mod store;

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use jiff::Timestamp;

use self::contents::Contents;
use self::store::Store;
use super::flags::{Connection, Format};
use super::install::Home;
use super::output::{print, print_json, remark, with_commands};
use super::{Failure, duration};
use crate::model::names;
use crate::shell::label;
use crate::text::count;
use crate::undo::Mistake;
use crate::undo::volumes::{State, Volume};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what can be restored, the newest first, and the volumes that are kept. This is the default
    List(Common),
    /// Name all objects and volumes of one ID, and whatever it lacks
    Show {
        /// As the list gives it
        id: String,
        #[command(flatten)]
        common: Common,
    },
    /// Bring it back. Nothing live is overwritten, and it can be run again. Exit 0: all is back, 1: not all
    Restore {
        /// As the list gives it
        id: String,
        #[command(flatten)]
        options: Options,
        #[command(flatten)]
        common: Common,
    },
    /// Remove its saved objects, and wipe its volumes now
    Drop {
        /// As the list gives it
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Every ID, as before undo is switched off
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// Do not ask, even on a terminal
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Options {
    /// Only these, as TYPE or TYPE/NAME: pvc/data. Their Namespace and CRD come too
    #[arg(long, value_name = "TYPE[/NAME]", value_delimiter = ',')]
    only: Vec<String>,
    /// Tell what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How long to wait for what is still terminating, and for a claim to bind
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    timeout: Duration,
}

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    home: Home,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { action, common }: Args) -> Result<ExitCode, Failure> {
    match action.unwrap_or(Action::List(common)) {
        Action::List(common) => list(&Store::of(&common).await?).await,
        Action::Show { id, common } => {
            let store = Store::of(&common).await?;
            let mistake = store.find(&id).await?;
            let contents = Contents::of(&mistake, &store).await?;
            if common.format.is_json() {
                print_json(&report::details(&mistake, &contents))?;
            } else {
                print(&report::story(&mistake, &contents, &store))?;
            }
            Ok(ExitCode::SUCCESS)
        }
        Action::Restore { id, options, common } => restore::run(&Store::of(&common).await?, &id, &options).await,
        Action::Drop { id, yes, common, .. } => drop_some(&Store::of(&common).await?, id.as_deref(), yes).await,
    }
}

async fn list(store: &Store<'_>) -> Result<ExitCode, Failure> {
    let (mistakes, unreadable) = store.read().await?;
    let mut rows = Vec::new();
    for mistake in mistakes.iter().rev() {
        rows.push(report::Row::of(mistake, &Contents::of(mistake, store).await?));
    }
    if store.common.format.is_json() { print_json(&rows) } else { print(&report::listing(&rows, &store.namespace)) }?;
    for why in &unreadable {
        remark(&format!("gcguard: {why}"));
    }
    Ok(ExitCode::from(if unreadable.is_empty() { 0 } else { 2 }))
}

async fn drop_some(store: &Store<'_>, id: Option<&str>, is_sure: bool) -> Result<ExitCode, Failure> {
    let mistakes = if let Some(id) = id { vec![store.find(id).await?] } else { store.read().await?.0 };
    let volumes: Vec<&Volume> = mistakes.iter().flat_map(Mistake::volumes).collect();
    let is_ours = |it: &&Volume| {
        matches!(it.state(Timestamp::now()), Some(State::Claimed | State::Kept | State::Due)) && !it.is_pinned()
    };
    let (wiped, left): (Vec<&Volume>, Vec<&Volume>) = volumes.into_iter().partition(is_ours);
    if !is_sure && std::io::stdin().is_terminal() {
        remark(&format!(
            "This removes {} and wipes {}. Type yes to go on:",
            count(mistakes.len(), "ID"),
            count(wiped.len(), "volume")
        ));
        if std::io::stdin().lines().next().transpose()?.is_none_or(|answer| answer.trim() != "yes") {
            return Err("nothing was dropped".into());
        }
    }
    for volume in &wiped {
        let given = volume.give_back(&store.api).await;
        given.map_err(|error| format!("cannot wipe {}: {}. Run this again", volume.object.key, error.in_detail()))?;
    }
    for mistake in mistakes.iter().filter(|mistake| mistake.parts().next().is_some()) {
        let removed = mistake.remove_objects(&store.api, &store.namespace).await;
        removed.map_err(|error| format!("cannot remove the Secrets of {}: {}", mistake.id(), error.in_detail()))?;
    }
    let names = |volumes: &[&Volume]| volumes.iter().map(|volume| volume.name().to_owned()).collect::<Vec<_>>();
    if store.common.format.is_json() {
        let ids: Vec<String> = mistakes.iter().map(Mistake::id).collect();
        print_json(&serde_json::json!({"dropped": ids, "wiped": names(&wiped), "left": names(&left)}))?;
        return Ok(ExitCode::SUCCESS);
    }
    print(&format!(
        "Dropped {}, and gave {} back to be wiped.\n",
        count(mistakes.len(), "ID"),
        count(wiped.len(), "volume")
    ))?;
    for Volume { object, .. } in left {
        let forget = label(object, &[&format!("{}-", names::KEPT)]);
        let text =
            format!("{} was changed by hand, and is not wiped. To take it off the list, run {forget}\n", object.key);
        print(&with_commands(&store.common.connection.aim(&text)))?;
    }
    Ok(ExitCode::SUCCESS)
}
