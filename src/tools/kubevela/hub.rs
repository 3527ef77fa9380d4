//! A tracker's entries for other clusters. One tracker can span many.

use super::tracker::Tracker;
use super::{APP_NAME, APP_NAMESPACE, KubeVela};
use crate::model::{EntryState, ObjectKey, Record, Settings};
use crate::tools::{Hub, OnASpoke, RemoteEntry};

impl Hub for KubeVela {
    fn remote_entries(&self, record: &Record, _: &Settings, is_meant: &dyn Fn(&ObjectKey) -> bool) -> Vec<RemoteEntry> {
        let entries = record.state::<Tracker>().into_iter().flat_map(|tracker| &tracker.remote);
        let wanted = entries.filter(|(_, key, state)| *state != EntryState::Dropped && is_meant(key));
        let remote = wanted.map(|(cluster, key, state)| RemoteEntry {
            spoke: cluster.clone(),
            key: key.clone(),
            goes_with_owner: *state == EntryState::Live,
        });
        remote.collect()
    }

    fn on_a_spoke(&self, _: &Settings) -> OnASpoke {
        OnASpoke { labels: &[APP_NAME, APP_NAMESPACE], ..OnASpoke::default() }
    }
}
