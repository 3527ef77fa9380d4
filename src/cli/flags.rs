//! The flags that commands share, spelled as kubectl spells them.

use std::path::PathBuf;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::{Failure, aim};
use crate::cluster::api::Api;
use crate::model::Tool;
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
    /// It asks once, so that a cluster which is not there is one clear error and not one for each read.
    pub async fn connect(&self) -> Result<Api, Failure> {
        let api = crate::cluster::api::connect_to(self.kubeconfig.as_deref(), self.context.as_deref()).await?;
        if api.call(http::Request::get("/version"), Vec::new()).await?.status == http::StatusCode::UNAUTHORIZED {
            return Err("the API server does not accept your credentials: log in again".into());
        }
        Ok(api)
    }

    /// Aims each command in `text` at this cluster, so that one which is pasted does not hit another.
    pub fn aim(&self, text: &str) -> String {
        aim::commands_in(text, self.kubeconfig.as_deref(), self.context.as_deref())
    }
}

/// `-n` and `-A`. Each command says what it takes neither to mean.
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

/// The value of `--reason`. A blank one would make an override that counts for nothing.
pub fn reason(text: &str) -> Result<String, String> {
    match text.trim().chars().count() {
        0 => Err("say why".into()),
        1..=MAX_REASON => Ok(text.trim().into()),
        _ => Err(format!("keep it to {MAX_REASON} characters")),
    }
}

/// The value of `--owner`.
pub fn owner(text: &str) -> Result<(Tool, String), String> {
    let parsed = text.split_once('/').filter(|(_, name)| !name.is_empty() && !name.contains('/'));
    let parsed = parsed.and_then(|(id, name)| Some((all_tools().find(|tool| tool.id() == id)?, name.into())));
    parsed.ok_or_else(|| format!("write TOOL/NAME, such as helm/web. The tools are {}", TOOL_IDS.join(", ")))
}

/// When `what` ends, given `--for`, to the second.
pub fn end_after(length: Duration, longest: SignedDuration, what: &str, instead: &str) -> Result<Timestamp, Failure> {
    if length < Duration::from_secs(1) || length > longest.unsigned_abs() {
        return Err(format!("{what} lasts from 1s to {}h. {instead}", longest.as_hours()).into());
    }
    Ok(Timestamp::from_second(Timestamp::now().checked_add(length)?.as_second())?)
}
