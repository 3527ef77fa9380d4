//! Why undo could not do something.

use crate::cluster::api;
use crate::model::Gap;

/// The text can end up in a denial, so it is the same each time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] api::Error),
    #[error("{}", api::LATE)]
    Late,
    /// What is stored cannot be read, and is therefore left as it is.
    #[error("{0}")]
    Unreadable(String),
    #[error("undo has no room left")]
    NoRoom,
    #[error(transparent)]
    Team(#[from] crate::team::Error),
}

impl Error {
    /// Whether another try may well succeed.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Api(error) => error.is_transient(),
            Self::Late => true,
            Self::Unreadable(_) | Self::NoRoom | Self::Team(_) => false,
        }
    }

    /// For logs and terminals.
    pub fn in_detail(&self) -> String {
        if let Self::Api(error) = self { error.in_detail() } else { self.to_string() }
    }
}

impl From<crate::formats::json::Error> for Error {
    fn from(error: crate::formats::json::Error) -> Self {
        Self::Api(error.into())
    }
}

impl From<Gap> for Error {
    fn from(gap: Gap) -> Self {
        match gap {
            Gap::Unreadable(why) => Self::Unreadable(why),
            Gap::Pending => Self::Late,
        }
    }
}
