//! `gcguard pause` and `gcguard resume`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::flags::{Connection, duration, end_after, reason};
use super::install::{Install, OwnNamespace};
use super::output::{print, remark};
use super::probe::Probe;
use super::undo::what_is_kept;
use crate::cluster::api::{Api, CallError, Write};
use crate::formats::text::prose;
use crate::model::message;
use crate::model::shell::command;
use crate::state::pause::{self, CONFIG_MAP, PauseConfigMap};

/// How long a replica gets to show that it has taken the change up.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct PauseArgs {
    /// How long, up to 24h
    #[arg(long = "for", value_name = "DURATION", default_value = "30m", value_parser = duration)]
    length: Duration,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    reason: String,
    #[command(flatten)]
    common: ResumeArgs,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    home: OwnNamespace,
    #[command(flatten)]
    connection: Connection,
}

async fn own_name(api: &Api) -> String {
    api.own_user().await.map(|user| user.name).unwrap_or_default()
}

async fn store(api: &Api, install: &Install<'_>, write: Write<'_>, body: &Value) -> Result<String, CallError> {
    api.write(&pause::config_maps(&install.namespace), write, body).await?.success()
}

pub async fn pause(PauseArgs { length, reason, common }: PauseArgs) -> Result<ExitCode> {
    let end = end_after(length, pause::LONGEST, "a pause", "For longer, set the policy's mode to audit")?;
    let api = common.connection.connect().await?;
    let install = Install::find(&api, common.home.namespace.as_deref()).await;
    if let Some(home) = install.registered_elsewhere() {
        let given = prose(&install.namespace);
        let home = prose(home);
        bail!(
            "gcguard runs in {home}, and would not see a pause in {given}. To pause the whole cluster, give -n {home}"
        );
    }
    let config_map = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": CONFIG_MAP },
        "data": { "until": end, "reason": reason, "by": own_name(&api).await },
    });
    let stored = store(&api, &install, Write::Apply(CONFIG_MAP), &config_map).await;
    stored.map_err(|why| anyhow!("cannot store the pause in the namespace {}: {why}", install.namespace))?;
    let code = confirm(&api, &install, &common.connection, Some(end)).await;
    let resume = message!["To end it, run ", command(["gcguard", "resume", "-n", &install.namespace])];
    let resume = common.connection.aim(&resume);
    print(&format!("Paused until {end}: gcguard refuses nothing, and audits what it would have. {resume}\n"))?;
    if let Some(kept) = what_is_kept(&api, &install).await {
        print(&(common.connection.line(&kept) + "\n"))?;
    }
    Ok(code)
}

pub async fn resume(common: ResumeArgs) -> Result<ExitCode> {
    let api = common.connection.connect().await?;
    let install = Install::find(&api, common.home.namespace.as_deref()).await;
    // A replica whose clock is behind ours may still be paused.
    let lately = Timestamp::now() - SignedDuration::from_mins(1);
    let is_over = |stored: PauseConfigMap| stored.until.is_ok() && stored.lasts_until(lately).is_none();
    if install.pause().await?.is_none_or(is_over) {
        print(&format!("There is no pause in the namespace {}.\n", prose(&install.namespace)))?;
        return Ok(ExitCode::SUCCESS);
    }
    // The ConfigMap stays, to tell the replicas who resumed.
    let patch = json!({ "data": { "until": null, "reason": null, "by": own_name(&api).await } });
    let stored = store(&api, &install, Write::MergePatch(CONFIG_MAP), &patch).await;
    stored.map_err(|why| anyhow!("cannot end the pause: {why}"))?;
    let code = confirm(&api, &install, &common.connection, None).await;
    print("Resumed: gcguard follows its policy again.\n")?;
    Ok(code)
}

/// Waits until a replica reports that the pause ends at `end`, or with `None` that there is no pause.
async fn confirm(api: &Api, install: &Install<'_>, connection: &Connection, end: Option<Timestamp>) -> ExitCode {
    let began = Instant::now();
    let unproven = |why: &str| {
        remark(&format!("gcguard: the change is stored, but it cannot be shown that a replica has it: {why}"));
        ExitCode::SUCCESS
    };
    let canary = match install.canary().await {
        Ok(Some(canary)) => canary,
        Ok(None) => return unproven(&format!("the namespace {} has no canary", install.namespace)),
        Err(why) => return unproven(&why.to_string()),
    };
    let why = loop {
        let is_over = end.is_some_and(|end| end <= Timestamp::now());
        match Probe::send(api, &canary).await {
            Ok(Probe::Answered { report, .. }) if report.paused_until == end || is_over => return ExitCode::SUCCESS,
            Ok(Probe::Answered { .. }) if began.elapsed() < CONFIRM_TIMEOUT => {
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
            Ok(Probe::Answered { .. }) => break "the replica that answers has not taken it up: see its log".into(),
            Ok(Probe::Unanswered | Probe::CallFailed(_)) => {
                let status = command(["gcguard", "status", "-n", &install.namespace]);
                break message!["no replica answers, and a pause does not lift what an outage blocks: see ", status];
            }
            Err(why) => return unproven(&why.to_string()),
        }
    };
    remark(&format!("gcguard: the change is stored, but {}", connection.aim(&why)));
    ExitCode::from(1)
}
