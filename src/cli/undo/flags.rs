//! The flags that undo's commands share, and the store that they name.

use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use crate::cli::flags::{Connection, Format};
use crate::cli::install::{Home, Install};
use crate::cli::{Failure, duration};
use crate::cluster::api::{Api, Page, View};
use crate::formats::text::prose;
use crate::model::Object;
use crate::model::shell::command;
use crate::undo::restore::Selection;
use crate::undo::store::Store;
use crate::undo::{Mistake, parts};

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    home: Home,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    connection: Connection,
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

pub struct Session<'a> {
    pub store: Store,
    pub common: &'a Common,
}

impl<'a> Session<'a> {
    /// Volumes are in no namespace, so under a wrong `-n` they would all seem to have lost their objects.
    pub async fn open(common: &'a Common) -> Result<Self, Failure> {
        let api = common.connection.connect().await?;
        let install = Install::find(&api, common.home.namespace.as_deref()).await;
        let namespace = install.namespace.clone();
        let registered = install.registered_namespace().map(str::to_owned);
        if registered.as_ref() != Some(&namespace) && first_holder(&api, &namespace).await.is_none() {
            let home = if registered.is_some() { registered } else { first_holder(&api, "").await };
            if let Some(home) = home {
                let instead =
                    common.connection.aim(&command(["gcguard", "undo", "list", "-n", &home, "--in", &namespace]));
                let (namespace, home) = (prose(&namespace), prose(&home));
                return Err(format!(
                    "-n names gcguard's own namespace, which is {home} and not {namespace}. For what was deleted in {namespace}, run {instead}"
                )
                .into());
            }
        }
        Ok(Self { store: Store::new(api, namespace), common })
    }

    pub fn is_json(&self) -> bool {
        self.common.format.is_json()
    }

    /// Aims the commands in `text` at this cluster.
    pub fn aim(&self, text: &str) -> String {
        self.common.connection.aim(text)
    }

    /// `gcguard undo WORDS`, for this install. It has yet to be aimed.
    pub fn command(&self, words: &[&str]) -> String {
        command([&["gcguard", "undo"], words, &["-n", &self.store.namespace]].concat())
    }

    /// The mistake with this ID, and all others.
    pub async fn find(&self, id: &str) -> Result<(Mistake, Vec<Mistake>), Failure> {
        let selection = Selection { ids: vec![id.into()], ..Selection::default() };
        let picked = selection.pick(self.store.read().await?.mistakes, &self.store.namespace);
        let (mut picked, others) = picked.map_err(|error| self.aim(&error.to_string()))?;
        Ok((picked.swap_remove(0), others))
    }
}

/// The namespace of a Secret with saved objects: in this namespace, or with an empty one in any.
async fn first_holder(api: &Api, namespace: &str) -> Option<String> {
    let mut found = None;
    let page = Page::consistent(api, &parts::secrets(namespace, View::Metadata), 1, "").await.ok()?;
    page.read(|json| found = Object::parse("", "Secret", json).ok()).await.ok()?;
    Some(found?.key.namespace().into())
}
