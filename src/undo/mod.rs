//! Undo: what an allowed delete takes is kept for a while, so that a mistake which no rule could see is not a loss.
//!
//! Each delete leaves a [`Receipt`], on the Secrets that hold its objects and on the volumes that it would have wiped. Replicas
//! share nothing else: whoever reads the receipts sorts them into [`Mistake`]s, and all come to the same ones.

mod mistakes;
pub mod parts;
mod receipt;
mod review;
pub mod revival;
mod room;
mod save;
mod sweep;
#[cfg(test)]
mod tests;
pub mod volumes;
mod worth;

use jiff::SignedDuration;

pub use self::mistakes::Mistake;
pub use self::receipt::{OwnerName, Receipt};
pub use self::review::Undo;
pub use self::sweep::{Figures, Notice};

/// The API server gives up on a delete after 34 s. One that has not happened this long after its review never will.
pub const SETTLED: SignedDuration = SignedDuration::from_secs(45);
