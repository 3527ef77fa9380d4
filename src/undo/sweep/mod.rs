//! The rounds that each replica makes. Two replicas come to the same decisions, and each write is one that may be made twice.

mod objects;
mod volumes;

use jiff::Timestamp;

use super::{SETTLED, Undo};
use crate::model::Object;

/// What a replica carries from one round to the next.
#[derive(Default)]
pub struct Sweep {
    objects: objects::Memory,
    volumes: volumes::Memory,
    figures: Figures,
}

/// For the metrics.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub mistakes: usize,
    pub bytes: usize,
    pub kept: usize,
    /// Those that should have been wiped or switched back, and could not be.
    pub overdue: usize,
    /// Those that no replica will wipe as things are.
    pub left: usize,
    pub volume_bytes: u64,
}

/// Something that a round has done, for the audit trail.
pub struct Notice {
    pub operation: &'static str,
    pub object: Object,
    pub summary: String,
}

impl Undo {
    pub fn figures(&self) -> Figures {
        self.sweep.lock().figures
    }
}

fn is_settled(reviewed: Timestamp) -> bool {
    Timestamp::now().duration_since(reviewed) > SETTLED
}
