//! Why a fact could not be read.

use crate::cluster::api::{self, LATE};
use crate::formats::text::prose;
use crate::model::Resource;

/// The text gives the cause alone, and is the same on every try, because it ends up in a denial.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Api(#[from] api::Error),
    /// One of the lists that make up a Namespace's contents failed.
    #[error("listing {}: {cause}", prose(plural))]
    ListInNamespace { plural: String, cause: api::Error },
    #[error("{LATE}")]
    DeadlinePassed,
    #[error("{}", Resource::UNSERVED)]
    CrdNotServed,
    #[error("the files have no Node")]
    NoNodesInDump,
    #[error("only a live cluster can tell")]
    NeedsLiveCluster,
}
