//! An app after a run that has succeeded: it has a new tracker, and the older ones are being collected.

use super::table::{App, Place};
use super::tracker::Tracker;
use super::{KubeVela, TRACKERS, may_delete};
use crate::model::{Change, Object, ObjectKey, Owner, Record, Settings, User};
use crate::tools::{Judge, Midway, Planner, Renamed};

impl Planner for KubeVela {
    fn place(&self, owner: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        Ok(Some(rendered.key.or_in(owner.home())))
    }

    fn midway(&self, owner: &Owner, change: &Change) -> Option<Midway> {
        let app = App::of(owner)?;
        let Some(manifest) = &change.manifest else { return Some(Midway::of(owner.clone())) };
        let key = ObjectKey::new(TRACKERS.group, TRACKERS.kind, "", "");
        let current = Tracker::current(app.state.generation, app.state.publish_version.clone());
        let mut midway = owner.with(Record::new(&key, owner.id.clone(), current, manifest.entries().collect()));
        for older in app.trackers().filter(|placed| placed.place != Place::Root) {
            let collected = older.record.rewritten(older.tracker.collected(), older.record.entries().to_vec());
            midway.put(collected.into());
        }
        Some(Midway::of(midway))
    }

    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool {
        if change.is_uninstall() {
            return self.takes_along(midway, object);
        }
        let is_collected = |app: App| {
            let mut listing = app.trackers().filter(|placed| placed.record.lists(&object.key).is_some());
            !app.state.keeps_legacy_resources && listing.all(|placed| placed.place == Place::History)
        };
        App::of(midway).is_some_and(is_collected) && may_delete(midway, object)
    }

    fn controller(&self, _: &Owner, _: &Settings) -> Option<User> {
        Some(User::of_account("vela-system", "kubevela-vela-core"))
    }
}
