//! The flags that commands share, spelled as kubectl spells them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use jiff::{SignedDuration, Timestamp};

use super::aim;
use crate::cluster::api::Api;
use crate::model::{Message, Tool};
use crate::tools::{TOOL_IDS, all_tools};

/// A reason is copied into every audit line that it lifts.
const MAX_REASON: usize = 500;

/// Which cluster to talk to.
#[derive(clap::Args)]
pub struct Connection {
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE", display_order = 900)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME", display_order = 901)]
    context: Option<String>,
}

impl Connection {
    /// Makes one call at once, so that an unreachable cluster gives one clear error, and not one for each later read.
    pub async fn connect(&self) -> Result<Api> {
        let api = crate::cluster::api::connect_to(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        if api.call(http::Request::get("/version"), Vec::new()).await?.status == http::StatusCode::UNAUTHORIZED {
            bail!("the API server does not accept your credentials: log in again");
        }
        Ok(api)
    }

    /// Another context of the same kubeconfig.
    pub fn to_context(&self, context: &str) -> Self {
        Self { kubeconfig: self.kubeconfig.clone(), context: Some(context.into()) }
    }

    /// Adds this connection's flags to each command, so that a pasted command cannot hit another cluster.
    pub fn aim(&self, message: &Message) -> Message {
        aim::aimed(message, self.kubeconfig.as_deref(), self.context.as_deref())
    }

    /// The message as a line for a person to read: aimed, and highlighted.
    pub fn line(&self, message: &Message) -> String {
        aim::highlighted(&self.aim(message))
    }

    /// The error that ends a command with this advice.
    pub fn error(&self, message: &Message) -> anyhow::Error {
        anyhow!("{}", self.aim(message))
    }
}

/// `-n` and `-A`. Each command has its own default for when neither is given.
#[derive(clap::Args)]
pub struct Namespaces {
    /// Only this namespace
    #[arg(short, long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    pub all_namespaces: bool,
}

/// `-o json`.
#[derive(clap::Args)]
pub struct Format {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", value_parser = ["text", "json"], default_value = "text")]
    output: String,
}

impl Format {
    pub fn is_json(&self) -> bool {
        self.output == "json"
    }
}

/// A flag's value such as `500ms`, `30m` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = text.parse::<SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    parsed.context("write a duration with its unit, such as 500ms, 5s, 30m or 2h")
}

/// The value of `--reason`. A blank one would make an override that counts for nothing.
pub fn reason(text: &str) -> Result<String> {
    match text.trim().chars().count() {
        0 => bail!("say why"),
        1..=MAX_REASON => Ok(text.trim().into()),
        _ => bail!("keep it to {MAX_REASON} characters"),
    }
}

/// The value of `--owner`.
pub fn owner(text: &str) -> Result<(Tool, String)> {
    if let Some((id, name)) = text.split_once('/')
        && !name.is_empty()
        && !name.contains('/')
        && let Some(tool) = all_tools().find(|tool| tool.id() == id)
    {
        return Ok((tool, name.into()));
    }
    bail!("write TOOL/NAME, such as helm/web. The tools are {}", TOOL_IDS.join(", "))
}

/// The time, to the second, at which `--for` ends. `what` and `instead` are for the error if the length is out of
/// range.
pub fn end_after(length: Duration, longest: SignedDuration, what: &str, instead: &str) -> Result<Timestamp> {
    if length < Duration::from_secs(1) || length > longest.unsigned_abs() {
        bail!("{what} lasts from 1s to {}h. {instead}", longest.as_hours());
    }
    Ok(Timestamp::from_second(Timestamp::now().checked_add(length)?.as_second())?)
}
