//! `gcguard status`: proves, with a dry-run delete, that the guard is in the path.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::aggregated::{self, AggregatedApi};
use super::install::{CHART_LABEL, Install, Probe, Viewpoint, Webhook, inquire};
use super::output::{Style, age, print, print_json};
use super::{Failure, duration};
use crate::cluster::api::{Api, Collection, View, list_objects};
use crate::formats::text::{plain, prose};
use crate::model::shell::command;
use crate::model::{Resource, names};
use crate::server::webhook::Report;

const AGGREGATED_RISK: &str = "an aggregated API server calls from its own pods, which networkPolicy.webhookFrom must \
    admit. One built on k8s.io/apiserver 0.26 or older ignores the conditions, so an outage refuses all its updates and \
    deletes: leave its group out of webhook.failClosedGroups.";

#[derive(clap::Args)]
pub struct Args {
    /// Keep trying for this long, as just after an install
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    wait: Duration,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    in_path: bool,
    message: String,
    namespace: String,
    /// From the replica that answered.
    #[serde(flatten)]
    report: Option<Report>,
    denial: Option<String>,
    pause: Option<Pause>,
    replicas: Option<Replicas>,
    webhooks: Option<Vec<Webhook>>,
    aggregated_apis: Option<Vec<AggregatedApi>>,
}

#[derive(Serialize)]
struct Pause {
    by: String,
    reason: String,
}

#[derive(Serialize)]
struct Replicas {
    ready: u32,
    wanted: u32,
}

pub async fn run(Args { wait, viewpoint: args }: Args) -> Result<ExitCode, Failure> {
    let (api, began) = (args.connection.connect().await?, Instant::now());
    let status = loop {
        match look(&api, args.namespace.as_deref()).await {
            Ok(status) if status.in_path => break status,
            outcome if began.elapsed() >= wait => break outcome.map_err(|cause| args.connection.aim(&cause))?,
            _ => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    };
    let status = Status { message: args.connection.aim(&status.message), ..status };
    if args.format.is_json() { print_json(&status) } else { print(&render(&status)?) }?;
    Ok(ExitCode::from(u8::from(!status.in_path)))
}

async fn look(api: &Api, namespace: Option<&str>) -> Result<Status, String> {
    let install = Install::find(api, namespace).await;
    let is_unregistered = install.webhooks.as_ref().is_some_and(Vec::is_empty);
    let pods = command(["kubectl", "get", "pods", "-n", &install.namespace]);
    let (answer, message) = match install.canary().await {
        Ok(None) if is_unregistered => (None, "It is not installed in this cluster.".into()),
        Ok(None) | Err(_) => {
            let (report, message) = as_team(api, &install, namespace.unwrap_or(api.default_namespace())).await?;
            (report.map(|report| (report, None)), message)
        }
        Ok(Some(canary)) => match install.probe(&canary).await? {
            Probe::Answered(report, denial) => {
                (Some((report, denial)), format!("It answered a dry-run delete of {canary}."))
            }
            Probe::Unheard if is_unregistered => {
                (None, "Its registration is gone. The next helm upgrade of its release puts that back.".into())
            }
            Probe::Unheard => (None, format!("A dry-run delete of {canary} passed with no answer from it. See {pods}")),
            Probe::Failed(why) => (None, format!("The API server cannot call it: {}. See {pods}", prose(&why))),
        },
    };
    let (report, denial) = answer.unzip();
    let is_paused = report.as_ref().is_some_and(|report| report.paused_until.is_some());
    let stored = if is_paused { install.pause().await.ok().flatten() } else { None };
    let aggregated_apis = match &install.webhooks {
        Some(webhooks) => aggregated::calling(api, webhooks).await,
        None => None,
    };
    Ok(Status {
        in_path: report.is_some(),
        message,
        report,
        denial: denial.flatten(),
        pause: stored.map(|stored| Pause { by: stored.by, reason: stored.reason }),
        replicas: replicas(api, &install.namespace).await,
        namespace: install.namespace,
        webhooks: install.webhooks,
        aggregated_apis,
    })
}

/// For whoever has no canary to try.
async fn as_team(api: &Api, install: &Install<'_>, namespace: &str) -> Result<(Option<Report>, String), String> {
    let (is_administrator, place) = (install.webhooks.is_some(), prose(namespace));
    match inquire(api, namespace).await {
        Ok(Some(inquiry)) => Ok((Some(inquiry.report), format!("It answered a dry run in the namespace {place}."))),
        _ if is_administrator => Err(install.canary().await.err().unwrap_or_else(|| no_canary(&install.namespace))),
        Ok(None) => Ok((None, format!("A dry run in the namespace {place} passed with no answer from it."))),
        Err(why) => Err(format!("{why}. Name a namespace of yours with -n")),
    }
}

fn no_canary(namespace: &str) -> String {
    let create = command(["kubectl", "create", "configmap", "gcguard-canary", "-n", namespace]);
    let canary = format!("{}=true", names::CANARY);
    let label = command(["kubectl", "label", "configmap", "gcguard-canary", "-n", namespace, &canary]);
    format!(
        "the namespace {} has no canary to try a delete on. If gcguard runs elsewhere, name its namespace with -n. If \
         it was installed without the chart, run {create} and {label}",
        prose(namespace),
    )
}

async fn replicas(api: &Api, namespace: &str) -> Option<Replicas> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Deployment {
        spec: Counts,
        status: Counts,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Counts {
        replicas: u32,
        ready_replicas: u32,
    }
    let deployments = Collection::new(Resource::new("apps", "v1", "Deployment", "deployments"), namespace, View::Whole);
    let mut found = None;
    let keep = |_, json: &str| found = crate::formats::json::parse::<Deployment>(json).ok();
    list_objects(api, &deployments.matching(CHART_LABEL), keep).await.ok()?;
    found.map(|it| Replicas { ready: it.status.ready_replicas, wanted: it.spec.replicas })
}

fn render(status: &Status) -> Result<String, std::fmt::Error> {
    let headline = match &status.report {
        None => Style::Bad.paint("gcguard is not in the path."),
        Some(report) if report.paused_until.is_some() => Style::Caution.paint("gcguard is in the path, and paused."),
        Some(_) => Style::Good.paint("gcguard is in the path."),
    };
    let mut text = format!("{headline} {}\n", status.message);
    let mut row = |name: &str, value: &str| writeln!(text, "{:<11}{}", format!("{name}:"), plain(value));
    if let Some(report) = &status.report {
        if let Some(denial) = &status.denial {
            row("Denial", denial)?;
        }
        row("Version", &report.version)?;
        let effect = if report.mode == "enforce" { "" } else { ", which refuses nothing" };
        row("Mode", &format!("{}{effect}", report.mode))?;
        if let Some(end) = report.paused_until {
            let left = age(end.duration_since(Timestamp::now()));
            let why = status.pause.as_ref().map(|it| format!(", by {}: {}", it.by, it.reason)).unwrap_or_default();
            row("Paused", &format!("until {end} ({left} more){why}"))?;
        }
        row("Index", if report.is_index_fresh { "fresh" } else { "stale, so deletes are judged on live reads" })?;
    }
    if let Some(Replicas { ready, wanted }) = &status.replicas {
        row("Replicas", &format!("{ready} of {wanted} ready"))?;
    }
    let outage = |fails_closed| if fails_closed { "closed" } else { "open" };
    for webhook in status.webhooks.iter().flatten() {
        row("Webhook", &format!("{} fails {}", webhook.name, outage(webhook.fails_closed())))?;
    }
    let callers = status.aggregated_apis.as_deref().unwrap_or_default();
    for AggregatedApi { name, service, fails_closed } in callers {
        row("Caller", &format!("the aggregated API {name}, behind {service}, fails {}", outage(*fails_closed)))?;
    }
    if callers.iter().any(|caller| caller.fails_closed) {
        row("Caution", AGGREGATED_RISK)?;
    }
    Ok(text)
}
