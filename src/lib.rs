//! gcguard, a Kubernetes admission webhook that refuses unsafe garbage collection.
//!
//! This crate is a program. Its interface is the command line, the routes and the formats in its manual.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod audit;
#[cfg(test)]
mod chart;
mod claims;
mod cli;
mod cluster;
mod commands;
mod engine;
mod explain;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod impact;
mod input;
mod json;
mod metrics;
mod model;
mod pause;
mod policy;
mod rules;
mod scan;
mod text;
mod tls;
mod trackers;
mod webhook;

pub use cli::run;
