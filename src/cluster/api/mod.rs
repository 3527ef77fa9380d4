//! The client of the API server: reads, lists, watches, writes and discovery.

mod api_services;
mod catalog;
mod client;
mod discovery;
mod follow;
mod list;
mod login;
mod named;
mod reply;
mod types;

pub use self::api_services::{ApiService, api_services};
pub use self::catalog::Catalog;
pub use self::client::{Api, Collection, Error, View, parse, view_of, view_of_one};
pub use self::discovery::{Served, served_types, served_version};
pub use self::follow::{Change, SILENCE, Start};
#[cfg(any(test, fuzzing))]
pub use self::list::read_in_pieces;
pub use self::list::{ListMeta, PAGE, Page, list_objects};
pub use self::login::{Impersonation, Login, context_names};
pub use self::reply::{CallError, Reply, Write};
pub use self::types::Types;

/// The cause that is given when a deadline passes during a call.
pub const LATE: &str = "the API server did not answer in time";
