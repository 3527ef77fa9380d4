//! The sources of facts: a watched index, live reads, and files.

mod api;
mod api_services;
mod catalog;
mod contents;
mod dependents;
mod discovery;
mod files;
mod follow;
mod index;
mod list;
mod live;
mod namespace_contents;
mod owners;
mod reply;
mod shared_reads;
mod shelf;
mod types;
mod watch;

use std::sync::Arc;

use tokio::time::Instant;

pub use self::api::{Api, Collection, Error as ApiError, View, connect, connect_to, parse};
pub use self::api_services::{ApiService, api_services};
pub use self::contents::view_of;
pub use self::discovery::{Served, served_types};
pub use self::files::{Files, Snapshot, Unread, list_objects};
pub use self::follow::{Change, Start};
pub use self::index::{Health, Index};
pub use self::list::ListMeta;
#[cfg(any(test, fuzzing))]
pub use self::list::read_in_pieces;
use self::live::Live;
pub use self::reply::{Reply, Write};
pub use self::shelf::Shelf;
pub use self::types::Types;
pub use self::watch::{fill_once, keep_filled};
use crate::metrics::LiveReads;
use crate::model::{Fact, Need};
use crate::policy::Policy;

/// An index, and the way to read afresh what it holds and all that it does not.
pub struct Source {
    index: Arc<Index>,
    reader: Reader,
    reads: LiveReads,
}

enum Reader {
    Live(Box<Live>),
    Files(Files),
}

/// The circumstances of one read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub policy: &'a Policy,
    /// When the question came. A read that began earlier may have missed the write that led to it.
    pub asked: Instant,
    pub deadline: Instant,
}

impl Source {
    /// The caller fills the index, with [`fill_once`] or [`keep_filled`].
    pub fn live(api: Api, index: Arc<Index>) -> Self {
        Self { reader: Reader::Live(Box::new(Live::new(api, index.clone()))), index, reads: LiveReads::default() }
    }

    /// The files are taken as the whole cluster.
    pub fn files(files: Files, policy: &Policy) -> Self {
        Self { index: Arc::new(files.index(policy)), reader: Reader::Files(files), reads: LiveReads::default() }
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The objects, if they are held in memory and not read live.
    pub fn held(&self) -> Option<&Files> {
        if let Reader::Files(files) = &self.reader { Some(files) } else { None }
    }

    pub fn reads(&self) -> &LiveReads {
        &self.reads
    }

    /// The error is the cause alone, in words that are the same each time.
    pub async fn read(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, String> {
        match &self.reader {
            Reader::Live(live) => self.reads.count(need, live.read(need, reading)).await,
            Reader::Files(files) => files.read(need, &self.index),
        }
    }
}
