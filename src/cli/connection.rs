//! The flags that say which cluster to talk to, and as whom.

use std::ops::Deref;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use clap::builder::NonEmptyStringValueParser;
use clap::{ArgMatches, Command, FromArgMatches};

use super::aim::{self, Aim};
use crate::cluster::api::{Api, Impersonation, Login, context_names};
use crate::model::Message;

#[derive(Clone, clap::Args)]
struct Place {
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, or with neither the pod's ServiceAccount]
    #[arg(long, value_name = "FILE", display_order = 900)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long = "context", value_name = "NAME", display_order = 901)]
    contexts: Vec<String>,
}

#[derive(Clone, clap::Args)]
pub struct Connection {
    #[command(flatten)]
    place: Place,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER", value_parser = NonEmptyStringValueParser::new(), display_order = 903)]
    as_user: Option<String>,
    /// A group to impersonate; can be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user", display_order = 904)]
    as_groups: Vec<String>,
}

impl Connection {
    /// Makes one call at once, so that an unreachable cluster gives one clear error, and not one for each later read.
    pub async fn connect(&self) -> Result<Api> {
        let contexts = self.named_contexts()?;
        if contexts.len() > 1 {
            bail!("this command takes one context. Only status, audit, and the lists of holds and undo take several");
        }
        let login = Login {
            kubeconfig: self.place.kubeconfig.as_deref(),
            context: contexts.first().map(String::as_str),
            impersonation: self.impersonation(),
        };
        let api = login.connect().await?;
        let reply = api.call(http::Request::get("/version"), Vec::new()).await.map_err(|error| match api.proxy() {
            Some(proxy) => anyhow!("through the proxy {proxy}, {error}"),
            None => error.into(),
        })?;
        match reply.status {
            http::StatusCode::UNAUTHORIZED => bail!("the API server does not accept your credentials: log in again"),
            http::StatusCode::FORBIDDEN if reply.body.contains("cannot impersonate") => {
                // This fails, with the API server's own message.
                reply.success()?;
            }
            _ => {}
        }
        Ok(api)
    }

    fn impersonation(&self) -> Option<Impersonation<'_>> {
        Some(Impersonation { user: self.as_user.as_deref()?, groups: &self.as_groups })
    }

    pub fn all_contexts(&self) -> Result<Vec<String>> {
        Ok(context_names(self.place.kubeconfig.as_deref())?)
    }

    /// Each once, in the order given. A value with commas is a list, unless a context has that very name.
    pub fn named_contexts(&self) -> Result<Vec<String>> {
        let given = &self.place.contexts;
        let known = if given.iter().any(|value| value.contains(',')) { self.all_contexts()? } else { Vec::new() };
        let mut contexts = Vec::new();
        for value in given {
            let names = if known.contains(value) { vec![value.as_str()] } else { value.split(',').collect() };
            for name in names {
                if !contexts.iter().any(|context| context == name) {
                    contexts.push(name.to_owned());
                }
            }
        }
        Ok(contexts)
    }

    /// Another context of the same kubeconfig.
    pub fn to_context(&self, context: &str) -> Self {
        let place = Place { kubeconfig: self.place.kubeconfig.clone(), contexts: vec![context.into()] };
        Self { place, ..self.clone() }
    }

    /// Adds this connection's flags to each command, so that a pasted command cannot hit another cluster.
    pub fn aim(&self, message: &Message) -> Message {
        let contexts = self.named_contexts().unwrap_or_default();
        let aim = Aim {
            kubeconfig: self.place.kubeconfig.as_deref(),
            context: contexts.first().map(String::as_str),
            impersonation: self.impersonation(),
        };
        aim.message(message)
    }

    /// The message as a line for a person to read: aimed, and highlighted.
    pub fn line(&self, message: &Message) -> String {
        aim::highlighted(&self.aim(message))
    }

    /// The error that ends a command with this advice.
    pub fn error(&self, message: &Message) -> anyhow::Error {
        anyhow!("{}", self.aim(message))
    }
}

/// A connection without the flags that impersonate, for the commands whose `--as` only says whose delete is judged.
pub struct OwnConnection(Connection);

impl Deref for OwnConnection {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl FromArgMatches for OwnConnection {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(Connection { place: Place::from_arg_matches(matches)?, as_user: None, as_groups: Vec::new() }))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.place.update_from_arg_matches(matches)
    }
}

impl clap::Args for OwnConnection {
    fn augment_args(command: Command) -> Command {
        Place::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Place::augment_args_for_update(command)
    }
}
