//! Argo CD.

mod fleet;
mod generators;
mod incidents;
pub mod install;
mod legitimate;
mod parents;
mod prunes;
mod renames;
mod reverted;
mod rollouts;
mod teardowns;
