//! The connection of an undo command to the store of saved objects.

use anyhow::{Result, bail};

use super::flags::Common;
use crate::cli::install::{DEFAULT_NAMESPACE, Install};
use crate::cluster::api::{Api, Error, Page, View};
use crate::formats::text::prose;
use crate::model::shell::command;
use crate::model::{Command, Message, Object, message};
use crate::team::Client;
use crate::undo::restore::{self, Selection};
use crate::undo::store::Store;
use crate::undo::{Mistake, parts, volumes};

pub struct Session<'a> {
    pub store: Store,
    pub common: &'a Common,
}

impl<'a> Session<'a> {
    /// For a command that only whoever runs gcguard can use.
    pub async fn open(common: &'a Common) -> Result<Self> {
        let api = common.connection.connect().await?;
        let install = Install::find(&api, common.home.namespace.as_deref()).await;
        Self::of_platform(common, api.clone(), &install).await
    }

    /// For one that a namespace's admin can use too. `within` is what `--in` has named.
    pub async fn open_for_anyone(common: &'a Common, within: &[String]) -> Result<Self> {
        let api = common.connection.connect().await?;
        let install = Install::find(&api, common.home.namespace.as_deref()).await;
        let given = install.namespace.as_str();
        let is_known_as_home = given == install.registered_namespace().unwrap_or(DEFAULT_NAMESPACE);
        let saved = first_saved(&api, given).await;
        let is_forbidden = matches!(saved, Err(Error::Forbidden));
        let may_be_a_team = is_forbidden || (matches!(saved, Ok(None)) && !is_known_as_home);
        if may_be_a_team && matches!(first_saved(&api, "").await, Err(Error::Forbidden)) {
            let team = match within {
                [only] => only,
                _ if is_known_as_home => api.default_namespace(),
                _ => given,
            };
            if let Some(team) = Client::of_admin(&api, team).await? {
                return Ok(Self { store: Store::of_team(api.clone(), team), common });
            }
            if is_forbidden {
                bail!(
                    "cannot read the Secrets of {}: RBAC forbids it. For what was deleted in a namespace whose admin you \
                     are, give that with -n",
                    prose(given)
                );
            }
        }
        Self::of_platform(common, api.clone(), &install).await
    }

    /// Refuses a `-n` that is plainly not gcguard's namespace. Volumes are cluster-scoped, so under a wrong one
    /// every kept volume would be listed as if its saved objects were lost.
    async fn of_platform(common: &'a Common, api: Api, install: &Install<'_>) -> Result<Self> {
        if matches!(Page::consistent(&api, &volumes::collection(), 1, "").await, Err(Error::Forbidden)) {
            bail!(
                "cannot read the PersistentVolumes: RBAC forbids it. Without that right, only a namespace's admin can use \
                 undo, and only to list, show and restore what was deleted there"
            );
        }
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

/// The first Secret with saved objects. An empty `namespace` searches the whole cluster.
async fn first_saved(api: &Api, namespace: &str) -> Result<Option<Object>, Error> {
    let mut found = None;
    let page = Page::consistent(api, &parts::secrets(namespace, View::Metadata), 1, "").await?;
    page.read(|json| found = Object::parse("", "Secret", json).ok()).await?;
    Ok(found)
}

async fn namespace_with_saved_objects(api: &Api, namespace: &str) -> Option<String> {
    Some(first_saved(api, namespace).await.ok()??.key.namespace().into())
}
