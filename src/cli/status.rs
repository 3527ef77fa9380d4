//! `gcguard status`: proves, with a dry-run delete, that the guard is in the path.

use std::fmt::Write;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::aggregated::{self, AggregatedApi};
use super::flags::{Connection, duration};
use super::fleet::{FleetFlags, Part};
use super::install::{CHART_LABEL, Install, TeamFlags, Webhook};
use super::output::{Style, age, print, print_json};
use super::probe::{Probe, inquire};
use crate::cluster::api::{Api, Collection, View, list_objects};
use crate::formats::text::{plain, prose};
use crate::model::shell::command;
use crate::model::{Message, ObjectKey, Resource, message, names};
use crate::policy::Mode;
use crate::server::webhook::Report;

const AGGREGATED_RISK: &str = "an aggregated API server calls from its own pods, which networkPolicy.webhookFrom must \
    admit. One built on k8s.io/apiserver 0.26 or older ignores the conditions, so an outage refuses all its updates and \
    deletes: leave its group out of webhook.failClosedGroups.";

const FLEET_HEADER: [&str; 6] = ["IN PATH", "MODE", "VERSION", "REPLICAS", "INDEX", "PROBLEM"];

#[derive(clap::Args)]
pub struct Args {
    /// Keep trying for this long, as just after an install
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    wait: Duration,
    #[command(flatten)]
    flags: TeamFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    in_path: bool,
    /// [`Evidence`] in words.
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

/// What shows that the guard is in the path, or that it is not.
enum Evidence {
    NotInstalled,
    /// The canary is there, but no registration sends its delete to the webhook.
    RegistrationGone,
    Canary {
        canary: ObjectKey,
        probe: Probe,
    },
    /// For a caller who cannot reach the canary: a dry run in their own namespace.
    Inquiry {
        namespace: String,
        report: Option<Report>,
    },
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

pub async fn run(Args { wait, flags, fleet }: Args) -> Result<ExitCode> {
    if let Some(fleet) = fleet.fleet(&flags.connection)? {
        let ask = async |connection| check_until(wait, &TeamFlags { connection, ..flags.clone() }).await?.part();
        return fleet.allowing(wait).ask(ask).await.print(&FLEET_HEADER, &flags.format);
    }
    let status = check_until(wait, &flags).await?;
    if flags.format.is_json() {
        print_json(&status)?;
    } else {
        print(&render(&status)?)?;
    }
    Ok(ExitCode::from(status.exit_code()))
}

impl Status {
    fn exit_code(&self) -> u8 {
        u8::from(!self.in_path)
    }

    fn part(&self) -> Result<Part> {
        let replicas =
            self.replicas.as_ref().map_or("-".into(), |Replicas { ready, wanted }| format!("{ready}/{wanted}"));
        let cells = match &self.report {
            Some(report) => {
                let mode = if report.paused_until.is_some() { "paused" } else { report.mode.as_str() };
                ["yes", mode, &report.version, &replicas, if report.is_index_fresh { "fresh" } else { "stale" }, ""]
            }
            None => ["no", "-", "-", &replicas, "-", &self.message],
        };
        let rows = vec![cells.map(String::from).into()];
        Ok(Part { rows, items: vec![serde_json::to_value(self)?], remarks: Vec::new(), exit_code: self.exit_code() })
    }
}

/// Checks until the guard is in the path, or `wait` has passed.
async fn check_until(wait: Duration, flags: &TeamFlags) -> Result<Status> {
    let api = flags.connection.connect().await?;
    let began = Instant::now();
    loop {
        let outcome = check(&api, flags).await;
        if outcome.as_ref().is_ok_and(|status| status.in_path) || began.elapsed() >= wait {
            return outcome;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn check(api: &Api, flags: &TeamFlags) -> Result<Status> {
    let install = Install::find(api, flags.namespace.as_deref()).await;
    let own_namespace = flags.namespace.as_deref().unwrap_or(api.default_namespace());
    let evidence = Evidence::gather(api, &install, own_namespace, &flags.connection).await?;
    let message = flags.connection.aim(&evidence.describe(&install.namespace)).to_string();
    let (report, denial) = match evidence {
        Evidence::Canary { probe: Probe::Answered { report, denial }, .. } => (Some(report), denial),
        Evidence::Inquiry { report, .. } => (report, None),
        _ => (None, None),
    };
    let is_paused = report.as_ref().is_some_and(|report| report.paused_until.is_some());
    let pause = if is_paused { install.pause().await.ok().flatten() } else { None };
    let aggregated_apis = match &install.webhooks {
        Some(webhooks) => aggregated::calling(api, webhooks).await,
        None => None,
    };
    Ok(Status {
        in_path: report.is_some(),
        message,
        report,
        denial,
        pause: pause.map(|stored| Pause { by: stored.by, reason: stored.reason }),
        replicas: replicas(api, &install.namespace).await,
        namespace: install.namespace,
        webhooks: install.webhooks,
        aggregated_apis,
    })
}

impl Evidence {
    /// Tries the canary, or else an inquiry in the caller's own `namespace`.
    async fn gather(api: &Api, install: &Install<'_>, namespace: &str, connection: &Connection) -> Result<Self> {
        let why_no_canary = match install.canary().await {
            Ok(Some(canary)) => {
                return Ok(match Probe::send(api, &canary).await? {
                    Probe::Unanswered if install.is_unregistered() => Self::RegistrationGone,
                    probe => Self::Canary { canary, probe },
                });
            }
            Ok(None) if install.is_unregistered() => return Ok(Self::NotInstalled),
            Ok(None) => connection.error(&no_canary(&install.namespace)),
            Err(error) => error,
        };
        let is_administrator = install.webhooks.is_some();
        let report = match inquire(api, namespace).await {
            Ok(Some(inquiry)) => Some(inquiry.report),
            _ if is_administrator => return Err(why_no_canary),
            Ok(None) => None,
            Err(why) => bail!("{why}. Name a namespace of yours with -n"),
        };
        Ok(Self::Inquiry { namespace: namespace.into(), report })
    }

    fn describe(&self, gcguard_namespace: &str) -> Message {
        let pods = command(["kubectl", "get", "pods", "-n", gcguard_namespace]);
        match self {
            Self::NotInstalled => "It is not installed in this cluster.".into(),
            Self::RegistrationGone => {
                "Its registration is gone. The next helm upgrade of its release puts that back.".into()
            }
            Self::Canary { canary, probe: Probe::Answered { .. } } => {
                format!("It answered a dry-run delete of {canary}.").into()
            }
            Self::Canary { canary, probe: Probe::Unanswered } => {
                message![format!("A dry-run delete of {canary} passed with no answer from it. See "), pods]
            }
            Self::Canary { probe: Probe::CallFailed(why), .. } => {
                message![format!("The API server cannot call it: {}. See ", prose(why)), pods]
            }
            Self::Inquiry { namespace, report: Some(_) } => {
                format!("It answered a dry run in the namespace {}.", prose(namespace)).into()
            }
            Self::Inquiry { namespace, report: None } => {
                format!("A dry run in the namespace {} passed with no answer from it.", prose(namespace)).into()
            }
        }
    }
}

fn no_canary(namespace: &str) -> Message {
    let create = command(["kubectl", "create", "configmap", "gcguard-canary", "-n", namespace]);
    let canary = format!("{}=true", names::CANARY);
    let label = command(["kubectl", "label", "configmap", "gcguard-canary", "-n", namespace, &canary]);
    message![
        format!("the namespace {} has no canary to try a delete on. ", prose(namespace)),
        "If gcguard runs elsewhere, name its namespace with -n. If it was installed without the chart, run ",
        create,
        " and ",
        label
    ]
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
    found.map(|Deployment { spec, status }| Replicas { ready: status.ready_replicas, wanted: spec.replicas })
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
        let effect = if report.mode == Mode::Enforce { "" } else { ", which refuses nothing" };
        row("Mode", &format!("{}{effect}", report.mode.as_str()))?;
        if let Some(end) = report.paused_until {
            let left = age(end.duration_since(Timestamp::now()));
            let why =
                status.pause.as_ref().map(|Pause { by, reason }| format!(", by {by}: {reason}")).unwrap_or_default();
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
