//! Planning for objects that stand for something outside the cluster: none is made in place of a thing that is gone, and no
//! controller gets to make a second thing beside a kept one.

use super::outcome::{NotBack, Outcome};
use super::plan::Planner;
use super::step::Stage;
use crate::formats::text::{first_few, prose};
use crate::model::message;
use crate::model::shell::kubectl;
use crate::undo::FullObject;
use crate::undo::contents::Item;
use crate::undo::outside::{Identifier, State, Thing, snapshots};
use crate::undo::worth::Fate;

impl Planner<'_> {
    /// Whether it is the new content for a VolumeSnapshot that has another: that was never deleted, or has been taken again.
    pub(super) fn is_needless_content(&self, item: &Item) -> bool {
        let has_another =
            |snapshot: &FullObject| snapshot.text("/spec/source/volumeSnapshotContentName") != item.key().name();
        snapshots::is_content(item.key())
            && item.fate == Fate::Restored
            && matches!(self.live.standing(&snapshots::snapshot_of(&item.saved)), Ok(Some(live)) if has_another(live))
    }

    /// Fails for an object that would get a new, empty thing, or that would make such an object.
    pub(super) fn check_things(&self, item: &Item) -> Result<(), NotBack> {
        if let Some(thing) = item.thing().filter(|thing| thing.state != State::Kept)
            && !self.options.allow_empty
        {
            // A cloud can refuse, as for a bucket that is not empty.
            if thing.state == State::Destroyed && self.live.get(item.key())?.is_some() {
                return Err(NotBack::LeftOut(message![
                    format!(
                        "it is still terminating, while its controller tries to destroy {thing}. See how far it is with "
                    ),
                    kubectl("describe", item.key(), &[])
                ]));
            }
            let why = item.caveat.as_deref().unwrap_or_default();
            let anyway = self.options.command(&["--allow-empty"]);
            return Err(NotBack::LeftOut(message![
                why,
                ". Making it again gives a new, empty one. To do so, run ",
                anyway
            ]));
        }
        let is_tool = Stage::of(&item.saved.object) == Stage::Owner;
        let would_make =
            |other: &&&Item| other.went_with(item) || (is_tool && other.id == item.id && other.thing().is_some());
        match self.things_not_back.iter().find(would_make) {
            Some(other) => Err(NotBack::LeftOut(
                format!("it waits for {}, or it would make a new, empty one in its place", other.key()).into(),
            )),
            None => Ok(()),
        }
    }

    /// For an object that has been made again, by a restore or by anyone: how its thing differs from the old one.
    pub(super) fn change_of_thing(&mut self, item: &Item, live: &FullObject) -> Option<Outcome> {
        let thing = item.thing()?;
        let why = match thing.state {
            State::Destroyed | State::Unbound => format!("{}. This is a new one", item.caveat.as_deref()?),
            State::Kept if snapshots::is_volume_snapshot(item.key()) => self.change_of_snapshot(item, thing, live)?,
            State::Kept => self.change_of_identity(thing, live)?,
        };
        Some(Outcome::Differs(why.into()))
    }

    fn change_of_snapshot(&mut self, item: &Item, thing: &Thing, live: &FullObject) -> Option<String> {
        let key = item.key();
        if live.value["spec"]["source"] != item.saved.value["spec"]["source"] {
            return Some(format!("{thing} is kept, but the one in its place is a new snapshot"));
        }
        if live.value["status"]["readyToUse"] == true || self.wait(key, Stage::Adopt, format!("{key} is ready")) {
            return None;
        }
        Some(format!("it is not ready to use, so {thing} may be gone"))
    }

    /// A status is not restored. Its controller writes it again, once it has found the thing or made another.
    fn change_of_identity(&mut self, thing: &Thing, live: &FullObject) -> Option<String> {
        let key = live.key();
        let Identifier { pointer, .. } = thing.identity.iter().find(|old| live.text(&old.pointer) != old.value)?;
        let now = live.text(pointer);
        if !now.is_empty() {
            return Some(format!("{thing} is kept, but this stands for another, {}", prose(now)));
        }
        if pointer.starts_with("/status/") && self.wait(key, Stage::Adopt, format!("{key} has adopted {thing}")) {
            return None;
        }
        Some(format!("{thing} is kept, but this has not adopted it"))
    }

    pub(super) fn note_on_kept_things(&self) -> Option<String> {
        let kept = self.items.iter().filter_map(|item| {
            let thing = item.thing().filter(|thing| thing.state == State::Kept)?;
            let is_restored = self.outcomes.get(item.key()) == Some(&Outcome::Restored);
            is_restored.then(|| format!("{} adopts {thing}", item.key()))
        });
        let kept: Vec<String> = kept.collect();
        if kept.is_empty() {
            return None;
        }
        Some(format!("{}. Undo cannot see what has been done outside the cluster since.", first_few(&kept, kept.len())))
    }
}
