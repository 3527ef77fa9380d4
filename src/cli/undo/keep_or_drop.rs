//! `undo keep` and `undo drop`: stopping an ID from expiring, and removing it now.

use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::json;

use super::flags::Common;
use super::session::Session;
use super::teardown;
use crate::cli::flags::duration;
use crate::cli::output::{print, print_json, remark};
use crate::formats::text::count;
use crate::model::shell::kubectl;
use crate::model::{Message, ObjectKey, message, names};
use crate::undo::Mistake;
use crate::undo::parts::Part;
use crate::undo::restore::{Options, Restore, Selection, suspended};
use crate::undo::second_look::{Doubt, Surroundings};
use crate::undo::volumes::{self, State, Volume};

const CONCURRENT_REMOVALS: usize = 8;

#[derive(clap::Args)]
pub struct DropArgs {
    /// As the list gives it
    #[arg(required_unless_present = "all")]
    id: Option<String>,
    /// Every ID whose clock is running, as before undo is switched off
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Wait until the disks have gone, as before a cluster is torn down. Exit 1: undo still has one
    #[arg(long, conflicts_with = "id")]
    wait: bool,
    /// How long to wait
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration, requires = "wait")]
    timeout: Duration,
    /// Do not ask, even on a terminal
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    common: Common,
}

pub async fn keep(session: &Session<'_>, id: &str) -> Result<ExitCode> {
    let (mistake, _) = session.find(id).await?;
    let store = &session.store;
    let id = mistake.id();
    let mut kept = Vec::new();
    let mut too_late = Vec::new();
    for volume in mistake.volumes() {
        let updated = Volume::update(&store.api, volume.name(), Volume::stopping_the_clock).await;
        let updated = updated.map_err(|error| anyhow!("cannot keep {}: {}", volume.key(), error.in_detail()))?;
        // With nothing to write, its clock was stopped already or its wipe has begun.
        if updated.is_some() || (volume.is_wanted() && volume.is_retained()) {
            kept.push(volume.name());
        } else {
            too_late.push(volume.name());
        }
    }
    // A workload's claims can be in other IDs.
    let selection = Selection { ids: vec![id.clone()], ..Selection::default() };
    let restore = Restore { store, selection: &selection, options: &Options::default(), timeout: Duration::ZERO };
    let needed = restore.expiring_volumes().await.map_err(|error| session.error(&error))?;
    for name in &needed {
        let updated = Volume::update(&store.api, name, Volume::stopping_the_clock).await;
        updated.map_err(|error| anyhow!("cannot keep {}: {}", ObjectKey::of_volume(name), error.in_detail()))?;
        kept.push(name);
    }
    if mistake.parts().any(|part| part.is_end) {
        bail!("the objects of {id} are being removed already");
    }
    if mistake.parts().next().is_some() {
        let stored = Part::of_keep(&mistake.first).store(&store.api, &store.namespace, &[]).await;
        stored.map_err(|error| anyhow!("cannot keep the objects of {id}: {}", error.in_detail()))?;
    }
    if session.is_json() {
        print_json(&json!({"kept": id, "volumes": kept, "tooLate": too_late}))?;
    } else {
        let late: Vec<String> =
            too_late.iter().map(|name| format!("The wipe of {name} has begun already.\n")).collect();
        let drop = session.command(&["drop", &id]);
        let volumes = count(kept.len(), "volume");
        let stays = message![format!("{} stays, with {volumes}, until you run ", mistake.title()), drop];
        print(&(late.concat() + &session.line(&stays)))?;
    }
    Ok(ExitCode::from(u8::from(!too_late.is_empty())))
}

pub async fn drop(args: DropArgs) -> Result<ExitCode> {
    let session = Session::open(&args.common).await?;
    let store = &session.store;
    let (wanted, mistakes): (Vec<Mistake>, Vec<Mistake>) = match &args.id {
        Some(id) => (Vec::new(), vec![session.find(id).await?.0]),
        None => store.read().await?.mistakes.into_iter().partition(Mistake::is_wanted),
    };
    check_nothing_is_protected(&session, &mistakes)?;
    check_nothing_waits(&session, &mistakes).await?;
    let mut going = Vec::new();
    let mut left = Vec::new();
    for delete in mistakes.iter().flat_map(|mistake| &mistake.deletes) {
        for volume in &delete.volumes {
            match volume.state(Timestamp::now()) {
                Some(State::Wiping | State::Recycled) => {}
                _ if !volume.is_ours_to_wipe() => left.push((volume, changed_by_hand(volume))),
                _ if delete.is_guessed && !args.all => {
                    left.push((volume, "may be another delete's, and now has an ID of its own".into()));
                }
                _ => going.push(volume),
            }
        }
    }
    let surroundings = Surroundings::read(&store.api, &going).await;
    let surroundings =
        surroundings.map_err(|error| anyhow!("cannot tell whether its volumes are in use: {}", error.in_detail()))?;
    let (wiped, doubted) = surroundings.sort(&going);
    left.extend(doubted.into_iter().map(|(volume, doubt)| (volume, in_doubt(volume, &doubt))));
    if !args.yes && std::io::stdin().is_terminal() {
        confirm(mistakes.len(), wiped.len())?;
    }
    for wipeable in &wiped {
        let outcome = volumes::wipe(&store.api, wipeable).await;
        outcome.map_err(|error| {
            anyhow!("cannot wipe {}: {}. Run this again", wipeable.volume().key(), error.in_detail())
        })?;
    }
    let removals = mistakes.iter().map(async |mistake| {
        let error = mistake.remove_objects(&store.api, &store.namespace).await.err()?;
        Some(format!("cannot remove the Secrets of {}: {}", mistake.id(), error.in_detail()))
    });
    let failures: Vec<String> =
        stream::iter(removals).buffered(CONCURRENT_REMOVALS).filter_map(std::future::ready).collect().await;
    if !failures.is_empty() {
        bail!(failures.join("\n"));
    }
    let wait = args.wait.then_some(args.timeout);
    let ids = |mistakes: &[Mistake]| mistakes.iter().map(Mistake::id).collect::<Vec<_>>();
    if session.is_json() {
        let wiped: Vec<&str> = wiped.iter().map(|wipeable| wipeable.volume().name()).collect();
        let left: Vec<&str> = left.iter().map(|(volume, _)| volume.name()).collect();
        let report = json!({"dropped": ids(&mistakes), "wiped": wiped, "left": left, "wanted": ids(&wanted)});
        return teardown::finish_json(&session, report, wait).await;
    }
    let mut text = format!(
        "Dropped {}, and gave {} back to be wiped.\n",
        count(mistakes.len(), "ID"),
        count(wiped.len(), "volume")
    );
    for (volume, why) in left {
        text += &session.line(&message![format!("{} is not wiped, and stays listed: it ", volume.key()), why]);
    }
    for id in ids(&wanted) {
        let drop = session.command(&["drop", &id]);
        text += &session.line(&message![id, " stays, since its clock is stopped. To drop it, run ", drop]);
    }
    print(&text)?;
    teardown::finish_text(&session, wait).await
}

/// That Secret's delete would be refused only after the ID's volumes and its other Secrets had gone.
fn check_nothing_is_protected(session: &Session<'_>, mistakes: &[Mistake]) -> Result<()> {
    let Some(part) = mistakes.iter().flat_map(Mistake::parts).find(|part| part.is_protected) else { return Ok(()) };
    let secret = ObjectKey::new("", "Secret", &session.store.namespace, &part.name);
    let why = format!("{secret} has the protect label, so nothing was dropped.");
    let unprotect = kubectl("label", &secret, &[&format!("{}-", names::PROTECT)]);
    Err(session.common.connection.error(&message![why, " To take it off, run ", unprotect]))
}

/// An interrupted restore leaves owners suspended until it is run again, so the ID that it needs must not be dropped.
async fn check_nothing_waits(session: &Session<'_>, mistakes: &[Mistake]) -> Result<()> {
    for (object, claims) in suspended(&session.store).await {
        let has_claim = |mistake: &&Mistake| {
            mistake.receipts().any(|receipt| claims.contains(&receipt.key()))
                || mistake.volumes().any(|volume| claims.contains(&volume.claim_key()))
        };
        if let Some(mistake) = mistakes.iter().find(has_claim) {
            let restore = session.command(&["restore", &mistake.id()]);
            let why = format!("a restore has suspended {object}, so nothing was dropped.");
            return Err(session.common.connection.error(&message![why, " To resume it, run ", restore]));
        }
    }
    Ok(())
}

fn confirm(ids: usize, volumes: usize) -> Result<()> {
    remark(&format!("This removes {} and wipes {}. Type yes to go on:", count(ids, "ID"), count(volumes, "volume")));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    if answer.trim() != "yes" {
        bail!("nothing was dropped");
    }
    Ok(())
}

fn changed_by_hand(volume: &Volume) -> Message {
    let forget = volumes::command_to_forget(&volume.whole.object);
    let why = if volume.whole.object.has_protect_label() { "has the protect label" } else { "was changed by hand" };
    message![why, ". To take it off the list, run ", forget]
}

fn in_doubt(volume: &Volume, doubt: &Doubt) -> Message {
    match doubt {
        Doubt::Shared(_) => message![
            format!("stays while {doubt}. To leave the storage to that one, run "),
            kubectl("delete", volume.key(), &[])
        ],
        Doubt::AwaitedBy(_) => format!("stays while {doubt}").into(),
    }
}
