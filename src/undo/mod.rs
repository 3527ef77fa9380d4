//! Undo: what an allowed delete takes is kept for a while, so that a mistake which no rule could see is not a loss.
//!
//! Each delete leaves a [`Receipt`], on the Secrets that hold its objects and on the volumes that it would have wiped. Replicas
//! share nothing else: whoever reads the receipts sorts them into [`Mistake`]s, and all come to the same ones.

mod bundle;
pub mod contents;
mod error;
mod full_object;
pub mod handover;
mod mistakes;
pub mod outside;
pub mod overwritten;
pub mod parts;
mod receipt;
pub mod restore;
mod review;
mod room;
mod save;
pub mod second_look;
mod storage;
pub mod store;
mod sweep;
#[cfg(test)]
mod tests;
pub mod through_replica;
pub mod volumes;
pub mod worth;

use jiff::SignedDuration;

pub use self::error::Error;
pub use self::full_object::FullObject;
pub use self::mistakes::Mistake;
pub use self::receipt::Receipt;
pub use self::review::{Passing, Undo};
pub use self::sweep::{Figures, Notice};

/// The API server gives up on a delete after 34 s. One that has not happened this long after its review never will.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/endpoints/handlers/rest.go>
const SETTLED: SignedDuration = SignedDuration::from_secs(45);
/// How many calls a command or a sweep makes at once.
const CALLS: usize = 16;
