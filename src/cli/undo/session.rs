//! The connection of an undo command to the store of saved objects.

use anyhow::Result;

use super::flags::Common;
use crate::cli::install::Install;
use crate::cluster::api::{Api, Page, View};
use crate::formats::text::prose;
use crate::model::shell::command;
use crate::model::{Command, Message, Object, message};
use crate::undo::restore::{self, Selection};
use crate::undo::store::Store;
use crate::undo::{Mistake, parts};

pub struct Session<'a> {
    pub store: Store,
    pub common: &'a Common,
}

impl<'a> Session<'a> {
    /// Refuses a `-n` that is plainly not gcguard's namespace. Volumes are cluster-scoped, so under a wrong one
    /// every kept volume would be listed as if its saved objects were lost.
    pub async fn open(common: &'a Common) -> Result<Self> {
        let api = common.connection.connect().await?;
        let install = Install::find(&api, common.home.namespace.as_deref()).await;
        let namespace = install.namespace.clone();
        let registered = install.registered_namespace().map(str::to_owned);
        if registered.as_ref() != Some(&namespace) && namespace_with_saved_objects(&api, &namespace).await.is_none() {
            let home = if registered.is_some() { registered } else { namespace_with_saved_objects(&api, "").await };
            if let Some(home) = home {
                let instead = command(["gcguard", "undo", "list", "-n", &home, "--in", &namespace]);
                let namespace = prose(&namespace);
                let home = prose(&home);
                let why = format!("-n names gcguard's own namespace, which is {home} and not {namespace}.");
                let advice = message![why, format!(" For what was deleted in {namespace}, run "), instead];
                return Err(common.connection.error(&advice));
            }
        }
        Ok(Self { store: Store::new(api, namespace), common })
    }

    pub fn is_json(&self) -> bool {
        self.common.format.is_json()
    }

    /// The message with its commands aimed, for JSON output.
    pub fn json_text(&self, message: &Message) -> String {
        self.common.connection.aim(message).to_string()
    }

    /// The message with its commands aimed and highlighted, and a line break.
    pub fn line(&self, message: &Message) -> String {
        self.common.connection.line(message) + "\n"
    }

    pub fn error(&self, error: &restore::Error) -> anyhow::Error {
        self.common.connection.error(&error.message())
    }

    /// `gcguard undo WORDS -n NAMESPACE`.
    pub fn command(&self, words: &[&str]) -> Command {
        command([&["gcguard", "undo"], words, &["-n", &self.store.namespace]].concat())
    }

    /// The mistake with this ID, and all others.
    pub async fn find(&self, id: &str) -> Result<(Mistake, Vec<Mistake>)> {
        let selection = Selection { ids: vec![id.into()], ..Selection::default() };
        let picked = selection.pick(self.store.read().await?.mistakes, &self.store.namespace);
        let (mut picked, others) = picked.map_err(|error| self.error(&error))?;
        Ok((picked.swap_remove(0), others))
    }
}

/// The namespace of the first Secret with saved objects. An empty `namespace` searches the whole cluster.
async fn namespace_with_saved_objects(api: &Api, namespace: &str) -> Option<String> {
    let mut found = None;
    let page = Page::consistent(api, &parts::secrets(namespace, View::Metadata), 1, "").await.ok()?;
    page.read(|json| found = Object::parse("", "Secret", json).ok()).await.ok()?;
    Some(found?.key.namespace().into())
}
