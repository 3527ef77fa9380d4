//! A pause: audit mode for a while. It is a ConfigMap that the chart does not render, so GitOps does not undo it.

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::cluster::api::{Collection, View};
use crate::formats::json::{self, or_default};
use crate::model::{Object, Resource};
use crate::policy::{Mode, Policy};

pub const CONFIG_MAP: &str = "gcguard-pause";
/// A guard that is off for longer than this should say so in its policy.
pub const LONGEST: SignedDuration = SignedDuration::from_hours(24);
/// Allows for clock skew: the client's clock sets a pause's end, and the API server's dates the write.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_mins(10);

pub fn config_maps(namespace: &str) -> Collection {
    Collection::new(Resource::new("", "v1", "ConfigMap", "configmaps"), namespace, View::Whole)
}

/// The ConfigMap as it is stored. After a resume it has no end, and `by` is who resumed.
#[derive(Clone)]
pub struct PauseConfigMap {
    pub object: Object,
    pub by: String,
    pub reason: String,
    /// When the pause ends. With an invalid end there is no pause.
    pub until: Result<Option<Timestamp>, InvalidEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidEnd {
    #[error("its key until is not an RFC 3339 time")]
    NotATime,
    #[error("it would last longer than 24 hours")]
    TooDistant,
}

#[derive(Deserialize)]
struct Wire {
    #[serde(default, deserialize_with = "or_default")]
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    until: Option<String>,
    reason: String,
    by: String,
}

impl PauseConfigMap {
    pub fn parse(json: &str) -> Result<Self, json::Error> {
        let object = Object::parse("", "ConfigMap", json)?;
        let Wire { data } = json::parse(json)?;
        let writes = object.meta.managed_fields.iter().map(|manager| manager.time);
        let written = writes.chain([object.meta.creation_timestamp]).flatten().max();
        let end = |text: String| match text.trim().parse::<Timestamp>() {
            Err(_) => Err(InvalidEnd::NotATime),
            Ok(end) if written.is_some_and(|written| end.duration_since(written) > LONGEST + CLOCK_MARGIN) => {
                Err(InvalidEnd::TooDistant)
            }
            Ok(end) => Ok(end),
        };
        Ok(Self { until: data.until.map(end).transpose(), object, by: data.by, reason: data.reason })
    }

    /// Its end, while it lasts.
    pub fn lasts_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.until.ok().flatten().filter(|end| *end > now)
    }
}

/// The pause as last seen. It ends by the clock, whether or not the API server can be reached.
#[derive(Default)]
pub struct Switch(ArcSwapOption<Timestamp>);

impl Switch {
    pub fn set(&self, end: Option<Timestamp>) {
        self.0.store(end.map(Arc::new));
    }

    pub fn lasts_until(&self, now: Timestamp) -> Option<Timestamp> {
        self.0.load().as_deref().copied().filter(|end| *end > now)
    }

    /// The policy that is in force: this one, but in audit mode during a pause.
    pub fn cap(&self, mut policy: Arc<Policy>, now: Timestamp) -> Arc<Policy> {
        if self.lasts_until(now).is_some() {
            Arc::make_mut(&mut policy).mode = Mode::Audit;
        }
        policy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn until(text: &str) -> Result<Option<Timestamp>, InvalidEnd> {
        let metadata = serde_json::json!({"name": CONFIG_MAP, "creationTimestamp": "2026-01-01T00:00:00Z"});
        PauseConfigMap::parse(&serde_json::json!({"metadata": metadata, "data": {"until": text}}).to_string())
            .unwrap()
            .until
    }

    #[test]
    fn a_pause_with_a_malformed_or_distant_end_is_void() {
        assert_eq!(until("2026-01-02T00:00:00Z"), Ok("2026-01-02T00:00:00Z".parse().ok()));
        assert_eq!(until("2026-01-02T01:00:00Z"), Err(InvalidEnd::TooDistant));
        assert_eq!(until("30m"), Err(InvalidEnd::NotATime));
    }

    #[test]
    fn the_mode_is_capped_up_to_the_end_and_no_longer() {
        let switch = Switch::default();
        let end = Timestamp::from_second(100).unwrap();
        switch.set(Some(end));
        assert_eq!(switch.cap(Arc::default(), Timestamp::from_second(99).unwrap()).mode, Mode::Audit);
        assert_eq!(switch.cap(Arc::default(), end).mode, Mode::Enforce);
    }
}
