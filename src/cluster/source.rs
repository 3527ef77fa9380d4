//! Where the facts come from: an index, with either live reads or a dump behind it.

use std::collections::HashSet;
use std::sync::Arc;

use crate::cluster::ReadError;
use crate::cluster::api::Api;
use crate::cluster::dump::Dump;
use crate::cluster::hub::HubApp;
use crate::cluster::index::Index;
use crate::cluster::live::{Live, Reading};
use crate::metrics::LiveReads;
use crate::model::{Fact, Need, OwnerId};
use crate::policy::Policy;

/// An index, and a reader for the facts that the index lacks or that have to be confirmed.
pub struct Source {
    index: Arc<Index>,
    reader: Reader,
    reads: LiveReads,
    /// The owners whose records are a hub's, and so cannot be read again from this cluster.
    from_hub: HashSet<OwnerId>,
}

enum Reader {
    Live(Box<Live>),
    Dump(Box<Dump>),
}

impl Source {
    /// The caller fills the index, with `index::fill_once` or `index::keep_filled`.
    pub fn live(api: Api, index: Arc<Index>) -> Self {
        Self {
            reader: Reader::Live(Box::new(Live::new(api, index.clone()))),
            index,
            reads: LiveReads::default(),
            from_hub: HashSet::new(),
        }
    }

    /// The files are taken as the whole cluster.
    pub fn files(files: Dump, policy: &Policy) -> Self {
        Self {
            index: Arc::new(files.index(policy)),
            reader: Reader::Dump(Box::new(files)),
            reads: LiveReads::default(),
            from_hub: HashSet::new(),
        }
    }

    /// Takes these apps of a hub for this cluster's own. The index must have been filled.
    pub fn with_hub_apps(mut self, apps: &[&HubApp]) -> Self {
        for app in apps {
            app.put_in(&self.index);
            self.from_hub.insert(app.record.owner.clone());
        }
        self
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The objects, if they are held in memory and not read live.
    pub fn held(&self) -> Option<&Dump> {
        if let Reader::Dump(files) = &self.reader { Some(files) } else { None }
    }

    pub fn reads(&self) -> &LiveReads {
        &self.reads
    }

    pub async fn read(&self, need: &Need, reading: Reading<'_>) -> Result<Fact, ReadError> {
        if let Need::Owners(id) = need
            && self.from_hub.contains(id)
        {
            return Ok(Fact::Owners(Vec::from_iter(self.index.last_seen_owner(id))));
        }
        match &self.reader {
            Reader::Live(live) => self.reads.count(need, live.read(need, reading)).await,
            Reader::Dump(files) => files.read(need, &self.index),
        }
    }
}
