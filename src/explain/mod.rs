//! What `gcguard explain` shows beside the engine's verdict. Nothing here decides anything.

mod lacks;
mod owners;

pub use self::lacks::lacks;
pub use self::owners::{Holder, holders};
