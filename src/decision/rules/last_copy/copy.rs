//! Where a snapshot or a backup stands in its series.

use jiff::SignedDuration;

use super::Case;
use crate::model::kinds::Data;
use crate::model::{Gap, Known, Object, ObjectKey, Series};

/// Up to this age, a copy of something that is still there is taken to have served a backup or a clone.
const TEMPORARY: SignedDuration = SignedDuration::from_hours(24);

/// A copy that names no series is one by itself.
pub fn series_of(case: &Case, data: &Data, copy: &Object) -> Known<Series> {
    let Some(name) = data.series_of(copy) else { return Ok(Series::default()) };
    let series = case.facts.index().series(&copy.key, name);
    series.ok_or_else(|| Gap::Unreadable("the other copies of its series are not known".into()))
}

pub fn newer_than<'a>(series: &'a Series, copy: &Object) -> impl Iterator<Item = &'a ObjectKey> {
    let own = (copy.meta.creation_timestamp, copy.key.clone());
    series.members.iter().filter(move |member| **member > own).map(|(_, key)| key)
}

pub fn is_temporary(case: &Case, data: &Data, copy: &Object) -> Known<bool> {
    let Some(kind) = &data.original else { return Ok(false) };
    let is_young = copy.meta.creation_timestamp.is_some_and(|made| case.now.duration_since(made) < TEMPORARY);
    if !is_young {
        return Ok(false);
    }
    // One that names no original stands for a copy that was made elsewhere, as in a restore.
    let Some(name) = data.series_of(copy) else { return Ok(true) };
    let original = case.facts.object(&ObjectKey::new(&kind.group, &kind.kind, copy.key.namespace(), name))?;
    Ok(original.is_some())
}
