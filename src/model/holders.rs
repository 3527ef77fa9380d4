//! What the index knows of the *holders*: the objects that stand for data outside the cluster, such as a cloud database.

use jiff::Timestamp;

use super::ObjectKey;

/// Which holders to look for.
#[derive(Clone, Copy)]
pub enum Holders<'a> {
    /// Those in this namespace, and those that a Crossplane claim there has made.
    In(&'a str),
    /// Those whose keys start so.
    StartingWith(&'a str),
    /// Those that a Crossplane claim with this key's namespace and name has made. Claims of two kinds can share those, and
    /// the composite's name tells them apart.
    ClaimedBy { claim: &'a ObjectKey, composite: Option<&'a str> },
}

/// The copies of one thing, or the parts of one whole.
#[derive(Default)]
pub struct Series {
    /// Each with when it was made, the oldest first.
    pub members: Vec<(Option<Timestamp>, ObjectKey)>,
    /// When others were deleted, in the last few minutes.
    pub departures: Vec<Timestamp>,
}
