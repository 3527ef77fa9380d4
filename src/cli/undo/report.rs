//! What `list` and `show` print. It is names, times and sizes, and never an object's data.

use std::fmt::Write;

use indicatif::HumanBytes;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::contents::Contents;
use super::store::Store;
use crate::cli::output::{Style, age, key_json, table, with_commands};
use crate::text::{count, plain, prose};
use crate::undo::Mistake;
use crate::undo::volumes::{State, Volume};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    id: String,
    time: Timestamp,
    user: String,
    what: String,
    namespace: String,
    objects: usize,
    /// When the objects are removed.
    until: Timestamp,
    complete: bool,
    missing: Vec<String>,
    volumes: Vec<VolumeRow>,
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
}

impl VolumeRow {
    fn of(volume: &Volume) -> Self {
        let (state, is_wiped) = match volume.state(Timestamp::now()) {
            Some(State::Claimed) => ("terminating", !volume.is_pinned()),
            Some(State::Kept) => ("kept", true),
            Some(State::Due) => ("overdue", true),
            Some(State::Pinned) => ("pinned", false),
            Some(State::Reserved) => ("reserved", false),
            Some(State::Rebound) => ("bound", false),
            Some(State::Abandoned) | None => ("not retained", false),
        };
        let (claim, until) = (volume.claim_key(), volume.until().filter(|_| is_wiped));
        let claim = format!("{}/{}", claim.namespace(), claim.name());
        Self { name: volume.name().into(), claim, size: volume.size().into(), bytes: volume.bytes(), state, until }
    }
}

impl Row {
    pub fn of(mistake: &Mistake, contents: &Contents) -> Self {
        Self {
            id: mistake.id(),
            time: mistake.first.time,
            user: mistake.first.user.clone(),
            what: mistake.title(),
            namespace: mistake.home().into(),
            objects: contents.objects.len(),
            until: mistake.until(),
            complete: contents.missing.is_empty(),
            missing: contents.missing.clone(),
            volumes: mistake.volumes().map(VolumeRow::of).collect(),
        }
    }
}

fn sum<'a>(volumes: impl Iterator<Item = &'a VolumeRow>) -> (usize, HumanBytes) {
    let (number, bytes) = volumes.fold((0, 0_u64), |(number, bytes), it| (number + 1, bytes.saturating_add(it.bytes)));
    (number, HumanBytes(bytes))
}

pub fn listing(rows: &[Row], namespace: &str) -> String {
    if rows.is_empty() {
        return format!(
            "Nothing is saved in the namespace {}. Undo saves only while the policy enables it.\n",
            prose(namespace)
        );
    }
    let now = Timestamp::now();
    let cells = rows.iter().map(|row| {
        let volumes = match sum(row.volumes.iter()) {
            (0, _) => "0".into(),
            (number, bytes) => format!("{number} ({bytes})"),
        };
        let objects = format!("{}{}", row.objects, if row.complete { "" } else { " (incomplete)" });
        let [since, left] = [now.duration_since(row.time), row.until.duration_since(now)].map(age);
        [row.id.clone(), since, row.user.clone(), row.what.clone(), objects, volumes, left]
    });
    let mut text = table(["ID", "AGE", "USER", "WHAT", "OBJECTS", "VOLUMES", "EXPIRES IN"], cells);
    if let (number @ 1.., bytes) = sum(rows.iter().flat_map(|row| &row.volumes)) {
        let _ = writeln!(text, "\nKept in all: {}, of {bytes}.", count(number, "volume"));
    }
    text
}

pub fn details(mistake: &Mistake, contents: &Contents) -> Value {
    let mut details = json!(Row::of(mistake, contents));
    details["items"] = contents.objects.iter().map(|saved| key_json(&saved.object.key)).collect();
    details
}

pub fn story(mistake: &Mistake, contents: &Contents, store: &Store) -> String {
    let Row { id, time, user, what, until, volumes, .. } = Row::of(mistake, contents);
    let mut text = format!("{} deleted {what} at {time:.0}. It is saved until {until:.0}.\n\n", plain(&user));
    let keys = contents.objects.iter().map(|saved| &saved.object.key);
    text += &table(
        ["KIND", "NAMESPACE", "NAME"],
        keys.map(|key| [key.kind(), key.namespace(), key.name()].map(Into::into)),
    );
    if !volumes.is_empty() {
        let cells = volumes.into_iter().map(|VolumeRow { name, claim, size, state, until, .. }| {
            [name, claim, size, state.into(), until.map_or_else(|| "never".into(), |until| format!("{until:.0}"))]
        });
        let _ = write!(text, "\n{}", table(["VOLUME", "CLAIM", "SIZE", "STATE", "WIPED"], cells));
    }
    let _ = writeln!(
        text,
        "\n{}To bring it back, run {}",
        lacks(contents),
        with_commands(&store.command(&["restore", &id]))
    );
    text
}

pub fn lacks(contents: &Contents) -> String {
    let line = |why: &String| format!("{} {}.\n", Style::Caution.paint("Incomplete:"), plain(why));
    contents.missing.iter().map(line).collect()
}
