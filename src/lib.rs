//! gcguard, a Kubernetes admission webhook that refuses unsafe garbage collection.
//!
//! This crate is a program. Its interface is the command line, the routes and the formats in its manual.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod audit;
#[cfg(test)]
mod chart;
mod cli;
mod cluster;
mod decision;
mod engine;
mod formats;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod metrics;
mod model;
mod policy;
mod server;
mod state;
mod team;
mod tools;
mod undo;

pub use cli::run;
