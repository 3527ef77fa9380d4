//! `gcguard plan`: what a change to an owner would delete, and whether that would be refused. It changes nothing.

mod guardrails;
mod markdown;
mod rendered;
mod report;
mod spoke;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use self::rendered::Rendered;
use self::report::Report;
use super::ask::{Asker, Basis, Inputs, Opened};
use super::dump_gaps;
use super::flags::owner;
use super::hub::{Hub, HubFlag};
use super::output::{print, print_json};
use crate::cluster::api::{Api, Collection, Error, Page, View};
use crate::cluster::hub;
use crate::engine::{Forecast, Step};
use crate::formats::text::{plain, prose};
use crate::model::{Change, Gap, Message, OwnerId, Resource, Tool};

const FOR_A_TEAM: &str = "You may not read the whole cluster. So an owner in another namespace is not seen, and each \
                          claim's volume is taken to be wiped with it.";

#[derive(clap::Args)]
pub struct Args {
    /// The owner: its tool, as the policy names it, and its name, as in helm/web
    #[arg(long, value_name = "TOOL/NAME", value_parser = owner)]
    owner: (Tool, String),
    /// The owner's namespace [default: the context's; with --state, whichever has the owner]
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// All that the owner is to have: rendered manifests in a file or a folder (- is stdin); can be repeated
    #[arg(short = 'f', long = "filename", value_name = "PATH", required_unless_present = "uninstall")]
    files: Vec<PathBuf>,
    /// Judge the owner's uninstall instead
    #[arg(long, conflicts_with = "files")]
    uninstall: bool,
    #[command(flatten)]
    asker: Asker,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", value_parser = ["text", "json", "markdown"], default_value = "text")]
    output: String,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    hub: HubFlag,
}

/// One owner, and what it is to have. No manifests mean an uninstall.
pub struct Question<'a> {
    pub owner: &'a (Tool, String),
    pub namespace: Option<&'a str>,
    pub rendered: Option<Rendered>,
    pub asker: &'a Asker,
    pub inputs: &'a Inputs,
    pub hub: Option<&'a Hub<'a>>,
}

/// What is foreseen, with each remedy aimed.
struct Outlook {
    change: Arc<Change>,
    forecast: Forecast,
    notes: Vec<String>,
    /// The forecast's opening is a request to the hub.
    opens_on_hub: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { owner, namespace, files, asker, inputs, .. } = &args;
    let has_stdin = |paths: &[PathBuf]| paths.iter().any(|path| path == Path::new("-"));
    if has_stdin(files) && has_stdin(&inputs.state) {
        bail!("only one of -f and --state can be stdin");
    }
    let rendered = if args.uninstall { None } else { Some(Rendered::read(files)?) };
    let basis = inputs.basis().await?;
    let opened = basis.open(&inputs.state, namespace.as_deref()).await?;
    let hub = args.hub.read(&inputs.connection, &basis, namespace.as_deref()).await?;
    let question = Question { owner, namespace: namespace.as_deref(), rendered, asker, inputs, hub: hub.as_ref() };
    answer(question, &basis, &opened, &args.output).await
}

pub async fn answer(question: Question<'_>, basis: &Basis, opened: &Opened, format: &str) -> Result<ExitCode> {
    let (tool, _) = question.owner;
    if !basis.policy.reads(*tool) {
        bail!("the policy switches the tool {} off", tool.id());
    }
    let is_team = question.hub.is_none() && is_team(basis, opened).await;
    let mut outlook = match question.hub {
        Some(hub) => spoke::foresee(question, hub, basis, opened).await?,
        None => foresee(question, is_team, basis, opened).await?,
    };
    let Outlook { change, forecast, notes, .. } = &mut outlook;
    if is_team {
        notes.push(FOR_A_TEAM.into());
    } else if change.is_uninstall() || !forecast.deletes.is_empty() {
        forecast.gaps.extend(opened.unread.iter().map(|why| format!("an owner may have been missed: {why}")));
    }
    let report = Report::new(outlook, basis);
    match format {
        "json" => print_json(&report.to_json()),
        "markdown" => print(&markdown::render(&report)?),
        _ => print(&report.render()?),
    }?;
    Ok(ExitCode::from(report.outcome().exit_code()))
}

/// Whether RBAC keeps the caller out of the cluster as a whole. Anyone else lacks a right that they could be given.
async fn is_team(basis: &Basis, opened: &Opened) -> bool {
    let Some(api) = &basis.api else { return false };
    let namespaces = Collection::new(Resource::namespaces(), "", View::Metadata);
    !opened.unread.is_empty() && matches!(Page::consistent(api, &namespaces, 1, "").await, Err(Error::Forbidden))
}

async fn foresee(question: Question<'_>, is_team: bool, basis: &Basis, opened: &Opened) -> Result<Outlook> {
    let Question { owner: (tool, name), namespace, rendered, asker, inputs, .. } = question;
    let source = opened.engine.source();
    let id = match namespace.or(basis.api.as_ref().map(Api::default_namespace)) {
        Some(namespace) => OwnerId::new(*tool, namespace, name),
        None => match &opened.owners_named(*tool, name)[..] {
            [only] => only.clone(),
            [] => bail!("the state has no owner {}/{}", tool.id(), prose(name)),
            _ => bail!("the state has such an owner in several namespaces: say which with -n"),
        },
    };
    let owner = opened.owner(&id).map_err(|error| {
        if basis.api.is_none() || !hub::reads(*tool) {
            error
        } else if source.index().remote_owners().contains(&id) {
            anyhow!("{error}: give that cluster as --context, and this one as --hub-context")
        } else {
            anyhow!("{error}. If a hub deploys it, give the hub as --hub-context and the spoke as --context")
        }
    })?;
    let manifest = rendered.map(|rendered| rendered.placed_by(&owner)).transpose()?;
    let change = Arc::new(Change { owner: id, manifest, record: None });
    let user = asker.user(basis).await?;
    let forecast = if is_team {
        opened.engine.forecast_for_team(&change, &user, basis.ctx()).await
    } else {
        opened.engine.forecast(&change, &user, basis.ctx()).await
    };
    let mut forecast = forecast.map_err(|why| unreadable(&why))?;
    if let Some(api) = &basis.api
        && basis.is_policy_unread
        && inputs.are_actual()
        && asker.is_caller()
    {
        guardrails::add_refusals(&mut forecast, api, &opened.types).await;
    }
    let mut notes = Vec::new();
    if let Some(files) = source.held() {
        let scale_downs = forecast.deletes.iter().filter(|step| !step.request.is_delete());
        let given_up = scale_downs.flat_map(|step| step.impact.taken.values()).map(|taken| &*taken.object);
        let objects = forecast.deletes.iter().map(|step| &step.request.object).chain(given_up);
        notes.extend(dump_gaps::notes(objects, files, source.index(), &basis.policy));
        // A live object that is missing has gone. One that a dump lacks may only have been left out of it.
        forecast.gaps.extend(forecast.missing.iter().map(|key| format!("the state lacks {key}")));
    }
    aim_remedies(forecast.opening.iter_mut().chain(&mut forecast.deletes), |remedy| inputs.connection.aim(remedy));
    Ok(Outlook { change, forecast, notes, opens_on_hub: false })
}

fn aim_remedies<'a>(steps: impl IntoIterator<Item = &'a mut Step>, aim: impl Fn(&Message) -> Message) {
    for ruling in steps.into_iter().flat_map(|step| &mut step.decision.rulings) {
        ruling.finding.remedy = aim(&ruling.finding.remedy);
    }
}

fn unreadable(why: &Gap) -> anyhow::Error {
    anyhow!("{}", plain(&why.to_string()))
}
