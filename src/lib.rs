//! gcguard, a Kubernetes admission webhook that refuses unsafe garbage collection.
//!
//! This crate is a program. Its interface is the command line, the routes and the formats in its manual.

#![deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod api;
mod attribution;
mod audit;
#[cfg(test)]
mod chart;
mod claims;
mod cli;
mod dump;
mod engine;
mod explain;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod holds;
mod impact;
mod index;
mod input;
mod json;
mod kinds;
mod live;
mod metrics;
mod model;
mod pause;
mod policy;
mod rehearsal;
mod rules;
mod scan;
mod shell;
mod source;
mod text;
mod tls;
mod tools;
mod undo;
mod webhook;

pub use cli::run;
