//! Argo CD.

mod fleet;
mod incidents;
mod install;
mod legitimate;
mod parents;
mod prunes;
mod renames;
mod rollouts;
mod teardowns;
