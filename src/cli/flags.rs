//! The flags that commands share, spelled as kubectl spells them.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};

pub use super::connection::{Connection, OwnConnection};
use crate::model::Tool;
use crate::tools::{TOOL_IDS, all_tools};

/// A reason is copied into every audit line that it lifts.
const MAX_REASON: usize = 500;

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
#[derive(Clone, clap::Args)]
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
