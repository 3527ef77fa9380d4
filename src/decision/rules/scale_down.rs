//! An update that makes a StatefulSet with `whenScaled: Delete` give up claims. The garbage collector deletes them later, when
//! nothing can be taken back.

use std::sync::Arc;

use super::Case;
use crate::model::{Known, Object, ObjectKey, Operation};

/// How many members of one scale-down are looked at.
const MAX_MEMBERS: usize = 1_000;

pub struct ScaleDown {
    /// As it is stored. A request through its Scale has none of its annotations.
    pub set: Arc<Object>,
    /// They may not exist.
    pub claims: Vec<ObjectKey>,
    /// Whether none of its members stays.
    pub takes_all: bool,
}

impl ScaleDown {
    pub fn of(case: &Case) -> Known<Option<Self>> {
        let Operation::Update { new, .. } = &case.request.operation else { return Ok(None) };
        let Some((before, after)) = case.object.members().zip(new.members()) else { return Ok(None) };
        let key = &case.object.key;
        let (set, before, after) = if case.request.is_by_scale {
            let Some(set) = case.facts.object(key)? else { return Ok(None) };
            let Some(members) = set.members() else { return Ok(None) };
            (set.clone(), members.scaled_to(before.replicas), members.scaled_to(after.replicas))
        } else {
            (Arc::new(case.object.clone()), before.clone(), after.clone())
        };
        let had = before.ordinals();
        let keeps = after.ordinals();
        let leaving = had.clone().rev().take(MAX_MEMBERS).filter(|ordinal| !keeps.contains(ordinal));
        let claims: Vec<ObjectKey> = leaving.flat_map(|ordinal| after.wiped_with(key, ordinal)).collect();
        let takes_all = had.start.max(keeps.start) >= had.end.min(keeps.end);
        Ok((!claims.is_empty()).then_some(Self { set, claims, takes_all }))
    }
}
