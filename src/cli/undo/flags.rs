//! The flags that undo's commands share.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::cli::flags::{Connection, Format, duration};
use crate::cli::install::OwnNamespace;
use crate::undo::restore::Selection;

#[derive(Clone, clap::Args)]
pub struct Common {
    #[command(flatten)]
    pub home: OwnNamespace,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub connection: Connection,
}

#[derive(clap::Args)]
pub struct Filter {
    /// Only the deletes of this user, or of a ServiceAccount as namespace/name. May end in *
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub user: Vec<String>,
    /// Only what was deleted within this time, such as 30m or 2h
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub since: Option<Duration>,
    /// Only what was deleted in this namespace, or with it
    #[arg(long = "in", value_name = "NAMESPACE", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    pub namespaces: Vec<String>,
}

impl Filter {
    pub fn selection(&self) -> Selection {
        Selection {
            users: self.user.clone(),
            since: self.since.map(Selection::within),
            namespaces: self.namespaces.clone(),
            ..Selection::default()
        }
    }
}
