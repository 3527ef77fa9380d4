//! An Application whose destination is another cluster.

use super::application::Application;
use super::{ArgoCd, TRACKING_ID, settings};
use crate::model::{EntryState, ObjectKey, Record, Settings};
use crate::tools::{Hub, OnASpoke, RemoteEntry};

impl Hub for ArgoCd {
    /// An app whose cluster has been removed is deleted with none of its objects, and no app takes a CRD along. See
    /// `finalizeApplicationDeletion` and `shouldBeDeleted` in
    /// <https://github.com/argoproj/argo-cd/blob/v3.4.3/controller/appcontroller.go>
    fn remote_entries(
        &self,
        record: &Record,
        settings: &Settings,
        is_meant: &dyn Fn(&ObjectKey) -> bool,
    ) -> Vec<RemoteEntry> {
        let Some(app) = record.state::<Application>() else { return Vec::new() };
        let wanted = record.entries().iter().filter(|entry| entry.state != EntryState::Hook && is_meant(&entry.key));
        let mut wanted = wanted.peekable();
        if wanted.peek().is_none() || app.destination.is_local(&record.key, settings) {
            return Vec::new();
        }
        let Some(spoke) = app.destination.spoke(&record.key, app.is_invalid, settings) else { return Vec::new() };
        let keeps_all = app.sync_options.iter().any(|option| option == "Delete=false");
        let remote = wanted.map(|entry| RemoteEntry {
            spoke: spoke.into(),
            key: entry.key.clone(),
            goes_with_owner: !keeps_all && !entry.key.is_crd(),
        });
        remote.collect()
    }

    fn on_a_spoke(&self, settings: &Settings) -> OnASpoke {
        OnASpoke {
            has_account: settings::has_hub_account(settings),
            deletes_side_by_side: true,
            annotations: &[TRACKING_ID],
            ..OnASpoke::default()
        }
    }
}
