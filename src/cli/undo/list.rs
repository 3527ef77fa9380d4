//! `undo list` and `undo show`. They print names, times and sizes, and never an object's data.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::HumanBytes;
use jiff::Timestamp;
use serde_json::json;

use super::flags::{Common, Filter};
use super::rows::{Context, Row, VolumeRow, VolumeState};
use super::session::Session;
use crate::cli::fleet::{FleetFlags, Part};
use crate::cli::output::{Style, age, key_json, print, print_json, remark, table};
use crate::formats::text::{count, first_few, plain, prose};
use crate::model::{Message, message};
use crate::undo::Mistake;
use crate::undo::contents::{Contents, Item};
use crate::undo::outside::{State, Thing};
use crate::undo::restore::{Selection, in_order, suspended};
use crate::undo::store::Listing;

const CONCURRENT_READS: usize = 16;

const HEADER: [&str; 7] = ["ID", "AGE", "USER", "WHAT", "OBJECTS", "VOLUMES", "EXPIRES IN"];

#[derive(clap::Args)]
#[group(id = "list")]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    fleet: FleetFlags,
}

/// What one cluster has saved.
struct Saved {
    /// Those that were asked for, the newest first.
    rows: Vec<Row>,
    /// How many IDs there are in all.
    total: usize,
    /// A sentence for each owner that a restore has left suspended.
    suspensions: Vec<String>,
    unreadable: Vec<String>,
}

impl Saved {
    async fn read(session: &Session<'_>, selection: &Selection) -> Result<Self> {
        let Listing { mistakes, unreadable } = session.store.read().await?;
        let all: Vec<&Mistake> = mistakes.iter().collect();
        let context = Context::read(&session.store, &all).await?;
        let rows =
            mistakes.iter().rev().filter(|mistake| selection.admits(mistake)).map(|mistake| context.row(mistake));
        let rows = stream::iter(rows).buffered(CONCURRENT_READS).try_collect().await?;
        let suspensions = suspended(&session.store).await.into_iter().map(|(object, claims)| {
            format!("{object} is suspended until a restore of {} has run to its end.", first_few(&claims, claims.len()))
        });
        let unreadable = unreadable.iter().map(ToString::to_string).collect();
        Ok(Self { rows, total: mistakes.len(), suspensions: suspensions.collect(), unreadable })
    }

    fn exit_code(&self) -> u8 {
        if self.unreadable.is_empty() { 0 } else { 2 }
    }

    fn part(&self) -> Part {
        let not_wiped = not_wiped_lines(self.rows.iter().flat_map(|row| &row.volumes));
        let remarks = self.suspensions.iter().chain(&self.unreadable).cloned();
        Part {
            rows: self.rows.iter().map(|row| cells(row).into()).collect(),
            items: self.rows.iter().map(|row| json!(row)).collect(),
            remarks: not_wiped.lines().map(String::from).chain(remarks).collect(),
            exit_code: self.exit_code(),
        }
    }
}

pub async fn run(Args { filter, common, fleet }: Args) -> Result<ExitCode> {
    let selection = filter.selection();
    if let Some(fleet) = fleet.fleet(&common.connection)? {
        let ask = async |connection| {
            let common = Common { connection, ..common.clone() };
            Ok(Saved::read(&Session::open_for_anyone(&common, &selection.namespaces).await?, &selection).await?.part())
        };
        return fleet.ask(ask).await.print(&HEADER, &common.format);
    }
    let session = Session::open_for_anyone(&common, &selection.namespaces).await?;
    let saved = Saved::read(&session, &selection).await?;
    if session.is_json() {
        print_json(&saved.rows)?;
    } else if saved.total == 0 {
        let namespace = prose(&session.store.namespace);
        print(&format!(
            "Nothing is saved in the namespace {namespace}. Undo saves only while the policy enables it.\n"
        ))?;
    } else if saved.rows.is_empty() {
        print(&format!("No ID matches, of {}.\n", saved.total))?;
    } else {
        print(&render_table(&saved.rows))?;
    }
    for sentence in &saved.suspensions {
        remark(sentence);
    }
    for why in &saved.unreadable {
        remark(&format!("gcguard: {why}"));
    }
    Ok(ExitCode::from(saved.exit_code()))
}

/// How many volumes these are, and their size.
fn sum<'a>(volumes: impl Iterator<Item = &'a VolumeRow>) -> (usize, HumanBytes) {
    let (number, bytes) =
        volumes.fold((0, 0_u64), |(number, bytes), volume| (number + 1, bytes.saturating_add(volume.bytes)));
    (number, HumanBytes(bytes))
}

fn cells(row: &Row) -> [String; 7] {
    let now = Timestamp::now();
    let volumes = match sum(row.volumes.iter()) {
        (0, _) => "0".into(),
        (number, bytes) => format!("{number} ({bytes})"),
    };
    let what = row.made_after.as_ref().map_or_else(|| row.what.clone(), |id| format!("{} (made after {id})", row.what));
    let objects = format!("{}{}", row.objects, if row.complete { "" } else { " (incomplete)" });
    // An ID that is past its time, or has been dropped, is listed for a volume that has yet to go or never will.
    let has_countdown = row.until > now && (row.has_objects || row.volumes.iter().any(|volume| volume.until.is_some()));
    let left = match (row.wanted, has_countdown) {
        (true, _) => "never".into(),
        (false, true) => age(row.until.duration_since(now)),
        (false, false) => "-".into(),
    };
    [row.id.clone(), age(now.duration_since(row.time)), row.user.clone(), what, objects, volumes, left]
}

fn render_table(rows: &[Row]) -> String {
    let mut text = table(HEADER, rows.iter().map(cells));
    if let (number @ 1.., bytes) = sum(rows.iter().flat_map(|row| &row.volumes)) {
        let _ = writeln!(text, "\nKept in all: {}, of {bytes}.", count(number, "volume"));
    }
    text + &not_wiped_lines(rows.iter().flat_map(|row| &row.volumes))
}

fn not_wiped_lines<'a>(volumes: impl Iterator<Item = &'a VolumeRow>) -> String {
    let line = |volume: &VolumeRow| {
        Some(format!("{} will not be wiped while {}.\n", prose(&volume.name), volume.because.as_ref()?))
    };
    volumes.filter_map(line).collect()
}

pub async fn show(session: &Session<'_>, id: &str) -> Result<ExitCode> {
    let (mistake, others) = session.find(id).await?;
    let mut all: Vec<&Mistake> = others.iter().chain([&mistake]).collect();
    all.sort_by_key(|mistake| mistake.first.time);
    let mut row = Context::read(&session.store, &all).await?.row(&mistake).await?;
    // Damage to a saved object shows only when it is downloaded, which the list does not do.
    let Contents { items, missing } = Contents::read(&mistake, &session.store, |_| true).await?;
    let damage: Vec<String> = missing.into_iter().filter(|why| !row.missing.contains(why)).collect();
    row.complete &= damage.is_empty();
    row.missing.extend(damage);
    let items = in_order(items.iter().filter(|item| item.fate.counts()));
    if session.is_json() {
        let mut details = json!(row);
        details["items"] = items.iter().map(|item| key_json(item.key())).collect();
        details["outside"] = items.iter().filter_map(|item| thing_json(item)).collect();
        print_json(&details)?;
    } else {
        print(&render_details(&row, &items, session))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn thing_json(item: &Item) -> Option<serde_json::Value> {
    let Thing { holds, state, identity, .. } = item.thing()?;
    Some(json!({"object": key_json(item.key()), "holds": holds, "state": state, "identity": identity}))
}

fn render_details(row: &Row, items: &[&Item], session: &Session) -> String {
    let Row { id, time, user, what, until, volumes, .. } = row;
    let until = if row.wanted { "it is dropped".into() } else { format!("{until:.0}") };
    let verb = if row.changed_keys.is_some() { "made" } else { "deleted" };
    let mut text = format!("{} {verb} {what} at {time:.0}. It is saved until {until}.\n", plain(user));
    if let Some(earlier) = &row.made_after {
        let _ = writeln!(text, "Its claim was made after the ID {earlier} took one of that name, with another volume.");
    }
    let cells =
        items.iter().map(|item| item.key()).map(|key| [key.kind(), key.namespace(), key.name()].map(Into::into));
    let _ = write!(text, "\n{}", table(["KIND", "NAMESPACE", "NAME"], cells));
    if !volumes.is_empty() {
        let cells = volumes.iter().map(|VolumeRow { name, claim, size, state, until, .. }| {
            let until = match until {
                None => "never".into(),
                Some(_) if *state == VolumeState::Terminating => "not yet known".into(),
                Some(until) => format!("{until:.0}"),
            };
            [name.clone(), claim.clone(), size.clone(), state.to_string(), until]
        });
        let _ = write!(
            text,
            "\n{}{}",
            table(["VOLUME", "CLAIM", "SIZE", "STATE", "WIPED"], cells),
            not_wiped_lines(volumes.iter())
        );
    }
    let restore = session.command(&["restore", id]);
    let missing: Vec<Message> = row.missing.iter().map(|line| Message::from_stored(line)).collect();
    text.push('\n');
    for item in items {
        if let Some(thing) = item.thing().filter(|thing| thing.state == State::Kept) {
            let _ = writeln!(text, "{} has left {thing} in place.", item.key());
        }
    }
    text += &missing_lines(&missing, session);
    text + &session.line(&message!["To bring it back, run ", restore])
}

/// A line for each thing that could not be saved, or has been lost since.
pub fn missing_lines(missing: &[Message], session: &Session) -> String {
    let line = |why: &Message| {
        let stop = if why.ends_with_command() { "" } else { "." };
        format!("{} {}", Style::Caution.paint("Incomplete:"), session.line(&message![why.clone(), stop]))
    };
    missing.iter().map(line).collect()
}
