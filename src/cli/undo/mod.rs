//! `gcguard undo`: what was deleted lately, and the way back. All of it runs with the caller's own rights.

mod flags;
mod keep_or_drop;
mod list;
mod restore;
mod rows;
mod session;
mod teardown;

use std::process::ExitCode;

use anyhow::Result;

use self::flags::Common;
use self::session::Session;
pub use self::teardown::what_is_kept;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List what can be restored, the newest first, and the volumes that are kept. This is the default
    List(list::Args),
    /// Name all objects and volumes of one ID, and whatever it lacks
    Show {
        /// As the list gives it
        id: String,
        #[command(flatten)]
        common: Common,
    },
    /// Bring one or more IDs back. It can be run again at any time. Exit 0: all is as it was, 1: not all
    Restore(restore::Args),
    /// Stop the clock: its objects and volumes stay until it is dropped
    Keep {
        /// As the list gives it
        id: String,
        #[command(flatten)]
        common: Common,
    },
    /// Remove its saved objects, and wipe its volumes now
    Drop(keep_or_drop::DropArgs),
}

pub async fn run(Args { action, list }: Args) -> Result<ExitCode> {
    match action.unwrap_or(Action::List(list)) {
        Action::List(args) => list::run(args).await,
        Action::Show { id, common } => list::show(&Session::open_for_anyone(&common, &[]).await?, &id).await,
        Action::Restore(args) => restore::run(args).await,
        Action::Keep { id, common } => keep_or_drop::keep(&Session::open(&common).await?, &id).await,
        Action::Drop(args) => keep_or_drop::drop(args).await,
    }
}
