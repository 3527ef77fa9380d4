//! `undo list` and `undo show`. They print names, times and sizes, and never an object's data.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::process::ExitCode;

use futures::{StreamExt, TryStreamExt, stream};
use indicatif::HumanBytes;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::flags::Session;
use crate::cli::Failure;
use crate::cli::output::{Style, age, key_json, print, print_json, remark, table, with_commands};
use crate::cluster::api::{Collection, View};
use crate::formats::text::{count, first_few, plain, prose};
use crate::model::{Object, ObjectKey, Resource};
use crate::undo::contents::{Contents, Summary};
use crate::undo::restore::{Selection, in_order, suspended};
use crate::undo::second_look::{Doubt, Surroundings};
use crate::undo::store::{Listing, ReadError, Store};
use crate::undo::volumes::{State, Volume};
use crate::undo::{Mistake, Receipt};

/// How many IDs are summed up at once.
const CALLS: usize = 16;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: String,
    time: Timestamp,
    user: String,
    what: String,
    namespace: String,
    objects: usize,
    #[serde(skip)]
    has_objects: bool,
    /// When the objects are removed, unless the clock is stopped.
    until: Timestamp,
    /// The clock is stopped.
    wanted: bool,
    complete: bool,
    missing: Vec<String>,
    volumes: Vec<VolumeRow>,
    /// An older ID that has the volume of a claim of the same name.
    #[serde(skip_serializing_if = "Option::is_none")]
    made_after: Option<String>,
}

#[derive(Serialize)]
struct VolumeRow {
    name: String,
    claim: String,
    size: String,
    bytes: u64,
    state: &'static str,
    /// When it is wiped, if ever.
    until: Option<Timestamp>,
    /// What keeps it from being wiped.
    #[serde(skip_serializing_if = "Option::is_none")]
    because: Option<String>,
}

impl VolumeRow {
    fn of(volume: &Volume, doubt: Option<&Doubt>) -> Self {
        let now = Timestamp::now();
        let state = match (volume.state(now), doubt) {
            (Some(State::Claimed), _) => "terminating",
            (_, Some(Doubt::Shared(_))) => "shared",
            (Some(State::Wanted), _) | (_, Some(Doubt::AwaitedBy(_))) => "wanted",
            (Some(State::Kept), _) => "kept",
            (Some(State::Wiping | State::Recycled), _) if !volume.is_wipe_overdue(now) => "wiping",
            (Some(State::Due | State::Wiping | State::Recycled), _) => "overdue",
            (Some(State::Pinned), _) => "pinned",
            (Some(State::Reserved), _) => "reserved",
            (Some(State::Rebound), _) => "bound",
            (Some(State::Abandoned) | None, _) => "not retained",
        };
        let claim = volume.claim_key();
        let wipe_began = volume.mark.as_ref().and_then(|mark| mark.wipe_began).filter(|_| !volume.is_retained());
        Self {
            name: volume.name().into(),
            claim: format!("{}/{}", claim.namespace(), claim.name()),
            size: volume.size().into(),
            bytes: volume.bytes(),
            state,
            until: if volume.will_expire() && doubt.is_none() { volume.until() } else { wipe_began },
            because: doubt.map(Doubt::to_string),
        }
    }
}

/// What the rows need to know beyond their own mistakes.
struct Context<'a> {
    store: &'a Store,
    /// All of them, the oldest first.
    mistakes: &'a [&'a Mistake],
    /// By the volume's name.
    doubts: HashMap<&'a str, Doubt>,
    /// The volumes that exist, or whose object is saved.
    surviving: BTreeSet<String>,
}

impl<'a> Context<'a> {
    async fn read(store: &'a Store, mistakes: &'a [&'a Mistake]) -> Result<Self, ReadError> {
        let failed = |cause| ReadError { what: "the volumes and their claims".into(), cause };
        let expiring: Vec<&Volume> =
            mistakes.iter().flat_map(|it| it.volumes()).filter(|it| it.will_expire()).collect();
        // Whoever may not list claims still gets the list.
        let surroundings = Surroundings::read(&store.api, &expiring).await.unwrap_or_default();
        let doubts = surroundings.sort(&expiring).1.into_iter().map(|(volume, doubt)| (volume.name(), doubt)).collect();
        let receipts = || mistakes.iter().flat_map(|mistake| mistake.receipts());
        let named = receipts().filter_map(|receipt| receipt.volume.as_deref()).collect();
        let all = Collection::new(Resource::volumes(), "", View::Metadata);
        let found = store.api.find_all(&all, &named).await.map_err(failed)?;
        let keys = found.iter().filter_map(|json| Some(Object::parse("", "PersistentVolume", json).ok()?.key));
        let keys = keys.chain(receipts().map(Receipt::key).filter(ObjectKey::is_volume));
        Ok(Self { store, mistakes, doubts, surviving: keys.map(|key| key.name().into()).collect() })
    }

    async fn row(&self, mistake: &Mistake) -> Result<Row, ReadError> {
        let Summary { objects, mut missing } = Summary::read(mistake, self.store).await?;
        let is_wiped = |name: &String| {
            !self.surviving.contains(name) || mistake.volumes().any(|it| it.name() == name && !it.is_retained())
        };
        let wiped = mistake.receipts().filter(|receipt| receipt.volume.as_ref().is_some_and(is_wiped));
        missing
            .extend(wiped.map(|receipt| format!("the volume of {} is gone", receipt.key())).collect::<BTreeSet<_>>());
        Ok(Row {
            id: mistake.id(),
            time: mistake.first.time,
            user: mistake.first.user.clone(),
            what: mistake.title(),
            namespace: mistake.home().into(),
            objects,
            has_objects: mistake.parts().next().is_some(),
            until: mistake.until(),
            wanted: mistake.is_wanted(),
            complete: missing.is_empty(),
            missing,
            volumes: mistake.volumes().map(|it| VolumeRow::of(it, self.doubts.get(it.name()))).collect(),
            made_after: self.predecessor(mistake),
        })
    }

    /// The newest ID is not always the one to restore: its claim may be the empty one that a tool made after the accident.
    fn predecessor(&self, mistake: &Mistake) -> Option<String> {
        let came_after = |own: &Volume, claim: ObjectKey, volume: &str, deleted: Timestamp| {
            let is_newer = own.whole.created().is_some_and(|made| made.as_second() >= deleted.as_second());
            is_newer && own.claim_key() == claim && own.name() != volume
        };
        let precedes = |other: &Mistake, own: &Volume| {
            other.deletes.iter().any(|delete| {
                let receipt = &delete.receipt;
                delete.volumes.iter().any(|it| came_after(own, it.claim_key(), it.name(), receipt.time))
                    || receipt
                        .volume
                        .as_ref()
                        .is_some_and(|volume| came_after(own, receipt.key(), volume, receipt.time))
            })
        };
        let mut earlier = self.mistakes.iter().filter(|other| other.first.time < mistake.first.time);
        let found = earlier.rfind(|other| mistake.volumes().any(|own| precedes(other, own)));
        found.map(|other| other.id())
    }
}

pub async fn list(session: &Session<'_>, selection: &Selection) -> Result<ExitCode, Failure> {
    let Listing { mistakes, unreadable } = session.store.read().await?;
    let all: Vec<&Mistake> = mistakes.iter().collect();
    let context = Context::read(&session.store, &all).await?;
    let rows = mistakes.iter().rev().filter(|it| selection.admits(it)).map(|mistake| context.row(mistake));
    let rows: Vec<Row> = stream::iter(rows).buffered(CALLS).try_collect().await?;
    if session.is_json() {
        print_json(&rows)?;
    } else if mistakes.is_empty() {
        let namespace = prose(&session.store.namespace);
        print(&format!(
            "Nothing is saved in the namespace {namespace}. Undo saves only while the policy enables it.\n"
        ))?;
    } else if rows.is_empty() {
        print(&format!("No ID matches, of {}.\n", mistakes.len()))?;
    } else {
        print(&listing(&rows))?;
    }
    for (object, claims) in suspended(&session.store).await {
        remark(&format!(
            "{object} is suspended until a restore of {} has run to its end.",
            first_few(&claims, claims.len())
        ));
    }
    for why in &unreadable {
        remark(&format!("gcguard: {why}"));
    }
    Ok(ExitCode::from(if unreadable.is_empty() { 0 } else { 2 }))
}

fn sum<'a>(volumes: impl Iterator<Item = &'a VolumeRow>) -> (usize, HumanBytes) {
    let (number, bytes) = volumes.fold((0, 0_u64), |(number, bytes), it| (number + 1, bytes.saturating_add(it.bytes)));
    (number, HumanBytes(bytes))
}

fn listing(rows: &[Row]) -> String {
    let now = Timestamp::now();
    let cells = rows.iter().map(|row| {
        let volumes = match sum(row.volumes.iter()) {
            (0, _) => "0".into(),
            (number, bytes) => format!("{number} ({bytes})"),
        };
        let what =
            row.made_after.as_ref().map_or_else(|| row.what.clone(), |id| format!("{} (made after {id})", row.what));
        let objects = format!("{}{}", row.objects, if row.complete { "" } else { " (incomplete)" });
        // An ID that is past its time, or has been dropped, is listed for a volume that has yet to go or never will.
        let has_countdown = row.until > now && (row.has_objects || row.volumes.iter().any(|it| it.until.is_some()));
        let left = match (row.wanted, has_countdown) {
            (true, _) => "never".into(),
            (false, true) => age(row.until.duration_since(now)),
            (false, false) => "-".into(),
        };
        [row.id.clone(), age(now.duration_since(row.time)), row.user.clone(), what, objects, volumes, left]
    });
    let mut text = table(["ID", "AGE", "USER", "WHAT", "OBJECTS", "VOLUMES", "EXPIRES IN"], cells);
    if let (number @ 1.., bytes) = sum(rows.iter().flat_map(|row| &row.volumes)) {
        let _ = writeln!(text, "\nKept in all: {}, of {bytes}.", count(number, "volume"));
    }
    text + &spared(rows.iter().flat_map(|row| &row.volumes))
}

fn spared<'a>(volumes: impl Iterator<Item = &'a VolumeRow>) -> String {
    let line = |volume: &VolumeRow| {
        Some(format!("{} will not be wiped while {}.\n", prose(&volume.name), volume.because.as_ref()?))
    };
    volumes.filter_map(line).collect()
}

pub async fn show(session: &Session<'_>, id: &str) -> Result<ExitCode, Failure> {
    let (mistake, others) = session.find(id).await?;
    let mut all: Vec<&Mistake> = others.iter().chain([&mistake]).collect();
    all.sort_by_key(|it| it.first.time);
    let mut row = Context::read(&session.store, &all).await?.row(&mistake).await?;
    // Only a download shows damage.
    let Contents { items, missing } = Contents::read(&mistake, &session.store, |_| true).await?;
    let damage: Vec<String> = missing.into_iter().filter(|why| !row.missing.contains(why)).collect();
    row.complete &= damage.is_empty();
    row.missing.extend(damage);
    let keys: Vec<&ObjectKey> =
        in_order(items.iter().filter(|it| it.fate.counts())).iter().map(|it| it.key()).collect();
    if session.is_json() {
        let mut details = json!(row);
        details["items"] = keys.into_iter().map(key_json).collect();
        print_json(&details)?;
    } else {
        print(&story(&row, &keys, session))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn story(row: &Row, keys: &[&ObjectKey], session: &Session) -> String {
    let Row { id, time, user, what, until, volumes, .. } = row;
    let until = if row.wanted { "it is dropped".into() } else { format!("{until:.0}") };
    let mut text = format!("{} deleted {what} at {time:.0}. It is saved until {until}.\n", plain(user));
    if let Some(earlier) = &row.made_after {
        let _ = writeln!(text, "Its claim was made after the ID {earlier} took one of that name, with another volume.");
    }
    let cells = keys.iter().map(|key| [key.kind(), key.namespace(), key.name()].map(Into::into));
    let _ = write!(text, "\n{}", table(["KIND", "NAMESPACE", "NAME"], cells));
    if !volumes.is_empty() {
        let cells = volumes.iter().map(|VolumeRow { name, claim, size, state, until, .. }| {
            let until = match until {
                None => "never".into(),
                Some(_) if *state == "terminating" => "not yet known".into(),
                Some(until) => format!("{until:.0}"),
            };
            [name.clone(), claim.clone(), size.clone(), (*state).into(), until]
        });
        let _ =
            write!(text, "\n{}{}", table(["VOLUME", "CLAIM", "SIZE", "STATE", "WIPED"], cells), spared(volumes.iter()));
    }
    let restore = session.command(&["restore", id]);
    text + &with_commands(&session.aim(&format!("\n{}To bring it back, run {restore}\n", lacks(&row.missing))))
}

pub fn lacks(missing: &[String]) -> String {
    let stop = |why: &str| if why.ends_with('`') { "" } else { "." };
    let line = |why: &String| format!("{} {}{}\n", Style::Caution.paint("Incomplete:"), plain(why), stop(why));
    missing.iter().map(line).collect()
}
