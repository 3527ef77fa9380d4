//! What a cluster's teardown needs. A kept volume is at `Retain`, so its disk outlives the cluster, and is still paid for.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use indicatif::HumanBytes;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::session::Session;
use crate::cli::install::Install;
use crate::cli::output::{print, print_json};
use crate::cluster::api::{self, Api, PAGE};
use crate::formats::text::count;
use crate::model::shell::command;
use crate::model::{Message, Resource, message};
use crate::undo::FullObject;
use crate::undo::volumes::{self, State, Volume};

const POLL: Duration = Duration::from_secs(1);

/// The volumes that undo still has, once no more wipes can be waited for.
struct Remains {
    volumes: Vec<Volume>,
    is_undo_on: bool,
}

/// Every volume with undo's label, also if its mark cannot be read or it has no ID yet.
async fn kept_volumes(api: &Api) -> Result<Vec<Volume>, api::Error> {
    let mut kept = Vec::new();
    let each = |json: &str| {
        let unmarked = || FullObject::parse(&Resource::volumes(), json).map(|whole| Volume { whole, mark: None });
        kept.push(Volume::parse(json).or_else(|_| unmarked()));
    };
    api.list(&volumes::collection(), PAGE, each).await?;
    Ok(kept.into_iter().collect::<Result<_, _>>()?)
}

/// The chart registers this entry only with undo on.
fn is_undo_on(install: &Install) -> bool {
    install.webhooks.iter().flatten().any(|webhook| webhook.name == "claims.gcguard.dev")
}

/// For `pause`, which is often the first step of a teardown. `None` if undo is off, and no volume is known to be kept.
pub async fn what_is_kept(api: &Api, install: &Install<'_>) -> Option<Message> {
    let kept = kept_volumes(api).await.unwrap_or_default();
    let mut text = String::new();
    if is_undo_on(install) {
        text += "Undo goes on keeping the disk of each claim that is deleted. ";
    }
    if !kept.is_empty() {
        let bytes = HumanBytes(kept.iter().map(Volume::bytes).fold(0, u64::saturating_add));
        text = format!("{text}Undo has {}, of {bytes}. ", count(kept.len(), "kept volume"));
    }
    if text.is_empty() {
        return None;
    }
    let drop = command(["gcguard", "undo", "drop", "--all", "--wait", "-n", &install.namespace]);
    Some(message![text, "A kept disk outlives its cluster. Before a teardown, uninstall gcguard and run ", drop])
}

/// Ends a drop whose text has been printed. With `wait`, that is once its disks have gone or so long has passed.
pub async fn finish_text(session: &Session<'_>, wait: Option<Duration>) -> Result<ExitCode> {
    let Some(longest) = wait else { return Ok(ExitCode::SUCCESS) };
    let remains = Remains::after_waiting(session, longest).await?;
    print(&remains.render())?;
    Ok(remains.exit_code())
}

/// As [`finish_text`], for a drop whose report has yet to be printed.
pub async fn finish_json(session: &Session<'_>, mut report: Value, wait: Option<Duration>) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    if let Some(longest) = wait {
        let remains = Remains::after_waiting(session, longest).await?;
        report["remaining"] = remains.to_json();
        code = remains.exit_code();
    }
    print_json(&report)?;
    Ok(code)
}

impl Remains {
    /// A provisioner deletes a volume once it has destroyed the disk, so that is what this waits for.
    async fn after_waiting(session: &Session<'_>, longest: Duration) -> Result<Self> {
        let api = &session.store.api;
        let began = Instant::now();
        let volumes = loop {
            let kept = kept_volumes(api).await;
            let mut kept =
                kept.map_err(|error| anyhow!("cannot tell whether the disks have gone: {}", error.in_detail()))?;
            let now = Timestamp::now();
            kept.retain(|volume| volume.state(now) != Some(State::Recycled));
            let is_going = |volume: &Volume| volume.state(now) == Some(State::Wiping) && !volume.is_wipe_overdue(now);
            if !kept.iter().any(is_going) || began.elapsed() >= longest {
                break kept;
            }
            tokio::time::sleep(POLL).await;
        };
        Ok(Self { volumes, is_undo_on: is_undo_on(&Install::find(api, None).await) })
    }

    fn exit_code(&self) -> ExitCode {
        ExitCode::from(u8::from(!self.volumes.is_empty()))
    }

    fn to_json(&self) -> Value {
        let row = |volume: &Volume| json!({"name": volume.name(), "bytes": volume.bytes(), "because": cause(volume)});
        self.volumes.iter().map(row).collect()
    }

    fn render(&self) -> String {
        let line = |volume: &Volume| {
            format!("{} ({}) is still there: {}.\n", volume.key(), HumanBytes(volume.bytes()), cause(volume))
        };
        let mut text: String = self.volumes.iter().map(line).collect();
        let total = match self.volumes.len() {
            0 => "No disk that undo kept is left.\n".to_owned(),
            left => format!("A teardown now would leave {} behind.\n", count(left, "disk")),
        };
        text += &total;
        if self.is_undo_on {
            text += "Undo is still on, and keeps the disk of each claim that is deleted from now on.\n";
        }
        text
    }
}

fn cause(volume: &Volume) -> String {
    let claim = volume.claim_key();
    match volume.state(Timestamp::now()) {
        None => "its mark cannot be read".into(),
        Some(State::Wiping) if volume.is_bound() => format!("{claim} has not gone, as when a Pod still mounts it"),
        Some(State::Wiping | State::Recycled) => "its provisioner has not wiped it".into(),
        Some(State::Wanted) => "its clock is stopped".into(),
        Some(State::Pinned | State::Reserved | State::Rebound | State::Abandoned) => {
            "it is protected, or someone has changed it".into()
        }
        Some(State::Claimed | State::Kept | State::Due) => {
            "it was spared, or has only just been kept, in which case the next run wipes it".into()
        }
    }
}
