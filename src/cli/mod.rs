//! The command line.

mod aggregated;
mod aim;
mod allow;
mod ask;
mod audit;
mod connection;
mod dump_gaps;
mod explain;
mod flags;
mod fleet;
mod holds;
mod hub;
mod install;
mod kubectl;
mod output;
mod pause;
mod plan;
mod policy;
mod probe;
mod scan;
mod serve;
mod status;
mod target;
mod undo;
mod unmark;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::kubectl::Alias;

const MAX_THREADS: usize = 4;

/// Refuses unsafe garbage collection in Kubernetes, whichever deploy tool asks for it.
#[derive(Parser)]
#[command(name = "gcguard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admission webhook
    Serve(Box<serve::Args>),
    /// Find accidents waiting to happen, in every namespace unless -n names one. It needs no install, and only reads
    Scan(scan::Args),
    /// Tell who owns an object, what the webhook would answer to its delete, and what else would go
    Explain(explain::Args),
    /// Tell what a change to a release, an app or a Kustomization would delete, and whether that would be refused
    Plan(Box<plan::Args>),
    /// Let a refused delete through for a while; list and revoke such overrides
    Allow(Box<allow::Args>),
    /// Show the teardowns and budgets that are held, and release one
    Holds(Box<holds::Args>),
    /// List what was deleted lately, and bring it back with its data
    Undo(Box<undo::Args>),
    /// Take a hub's marks off all objects of an app that the hub no longer has
    Unmark(unmark::Args),
    /// Show what was found and done, and what enforce mode would have denied
    Audit(Box<audit::Args>),
    /// Check a policy file, or print its schema
    Policy(policy::Args),
    /// Prove with a dry-run delete that the guard is in the path
    Status(status::Args),
    /// Refuse nothing for a while, and only audit
    Pause(pause::PauseArgs),
    /// End a pause
    Resume(pause::ResumeArgs),
    /// Print a shell's completion script
    Completion(kubectl::CompletionArgs),
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let command = match Alias::of(&arguments) {
        Alias::Own => Cli::command(),
        Alias::Plugin => Cli::command().bin_name("kubectl gcguard"),
        Alias::Completer => return kubectl::complete(&arguments, &Cli::command()).unwrap_or(ExitCode::from(2)),
    };
    let matches = command.get_matches_from(kubectl::verb_first(arguments));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    start_logging(matches!(cli.command, Command::Serve(_)));
    execute(cli.command).unwrap_or_else(|error| {
        // Only the outermost message, which says it all. A library's error below it can quote an object.
        output::remark(&format!("gcguard: {error}"));
        ExitCode::from(2)
    })
}

/// An error means that the command could not do its job. An answer of "no" is an exit code.
fn execute(command: Command) -> Result<ExitCode> {
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(*args).await,
            Command::Scan(args) => scan::run(args).await,
            Command::Explain(args) => explain::run(args).await,
            Command::Plan(args) => plan::run(*args).await,
            Command::Allow(args) => allow::run(*args).await,
            Command::Holds(args) => holds::run(*args).await,
            Command::Undo(args) => undo::run(*args).await,
            Command::Unmark(args) => unmark::run(args).await,
            Command::Audit(args) => audit::run(*args).await,
            Command::Policy(args) => policy::run(args),
            Command::Status(args) => status::run(args).await,
            Command::Pause(args) => pause::pause(args).await,
            Command::Resume(args) => pause::resume(args).await,
            Command::Completion(args) => kubectl::completion(&args, Cli::command()),
        }
    });
    // Background work must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Each thread has an allocator arena of its own, so one for every core of a large node would multiply the memory.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()
}

/// `GCGUARD_LOG` sets the level of gcguard's own lines. Libraries stay quiet: their errors can quote an object.
fn start_logging(is_server: bool) {
    use tracing_subscriber::prelude::*;
    let default = if is_server { tracing::Level::INFO } else { tracing::Level::WARN };
    let level = std::env::var("GCGUARD_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(default);
    let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry()
        .with(format)
        .with(tracing_subscriber::filter::Targets::new().with_target("gcguard", level))
        .init();
}
