//! Where facts come from: the API client, the index that watches fill, live reads, and files that stand in for a cluster.

pub mod api;
pub mod dump;
pub mod hub;
pub mod index;
pub mod live;
mod read_error;
pub mod source;

pub use self::read_error::ReadError;
