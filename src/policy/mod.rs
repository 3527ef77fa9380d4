//! The policy: what to do about each rule's findings, and for whom. Its types are the file format.
//!
//! `document` has the top level of the file. `load` reads one: `typed` turns YAML into the types, `validate` checks
//! what the types cannot, and `node` gives each problem its line. `actions` applies a policy to a finding.

mod actions;
mod cluster_access;
mod data_rows;
mod document;
mod entries;
mod guardrail;
pub mod limits;
mod load;
mod matching;
mod mode;
mod node;
mod presets;
mod problem;
mod reload;
mod rows;
mod shapes;
mod syntax;
#[cfg(test)]
mod tests;
mod thresholds;
mod typed;
mod undo;
mod validate;
mod window;

#[cfg(test)]
pub use self::document::ForeignMetadata;
pub use self::document::{Policy, schema};
pub use self::guardrail::Guardrail;
pub use self::load::{Error, load, parse};
#[cfg(test)]
pub use self::matching::Pattern;
pub use self::mode::Mode;
pub use self::reload::follow;
pub use self::syntax::{is_valid_kind, is_valid_name};
pub use self::undo::UndoPolicy;
