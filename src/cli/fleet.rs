//! One question to several clusters: asked side by side, each under a time limit, and answered in one table.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use futures::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::flags::{Connection, Format, duration};
use super::output::{print, print_json, ragged_table, remark};
use crate::formats::text::{count, prose};

/// How many clusters are asked at once. Each may start a credential plugin.
const CONCURRENT_CLUSTERS: usize = 16;

#[derive(clap::Args)]
pub struct FleetFlags {
    /// Ask every context of the kubeconfig. To ask some, repeat --context or give it a list with commas
    #[arg(long, conflicts_with = "contexts", display_order = 910)]
    all_contexts: bool,
    /// How long each of several clusters may take
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration, display_order = 911)]
    cluster_timeout: Duration,
}

impl FleetFlags {
    /// `None` if the flags name a single cluster.
    pub fn fleet<'a>(&self, connection: &'a Connection) -> Result<Option<Fleet<'a>>> {
        let contexts = if self.all_contexts { connection.all_contexts()? } else { connection.named_contexts()? };
        if self.all_contexts && contexts.is_empty() {
            bail!("the kubeconfig has no context");
        }
        let is_fleet = self.all_contexts || contexts.len() > 1;
        Ok(is_fleet.then_some(Fleet { connection, contexts, time_limit: self.cluster_timeout }))
    }
}

pub struct Fleet<'a> {
    connection: &'a Connection,
    contexts: Vec<String>,
    time_limit: Duration,
}

/// What one cluster adds to the output.
#[derive(Default)]
pub struct Part {
    /// For the table, without the cluster.
    pub rows: Vec<Vec<String>>,
    /// For JSON. Each is an object.
    pub items: Vec<Value>,
    pub remarks: Vec<String>,
    /// The command's exit code for this cluster alone.
    pub exit_code: u8,
}

/// Each context's answer, in the order in which they were named.
pub struct Answers<T>(pub Vec<(String, Result<T>)>);

#[derive(Serialize)]
pub struct Failure {
    pub cluster: String,
    pub error: String,
}

impl Fleet<'_> {
    /// Gives each cluster `more` time, for a question that waits on purpose, as `status --wait` does.
    pub fn allowing(self, more: Duration) -> Self {
        Self { time_limit: self.time_limit.saturating_add(more), ..self }
    }

    pub async fn ask<T>(&self, question: impl AsyncFn(Connection) -> Result<T>) -> Answers<T> {
        let turns = Semaphore::new(CONCURRENT_CLUSTERS);
        let ask_one = async |context: &String| {
            // Its time begins with its turn, so clusters that hang cost the others none of theirs.
            let _turn = turns.acquire().await;
            let answer = tokio::time::timeout(self.time_limit, question(self.connection.to_context(context))).await;
            let late = |_| anyhow!("it did not answer within {:?}", self.time_limit);
            (context.clone(), answer.map_err(late).flatten())
        };
        Answers(join_all(self.contexts.iter().map(ask_one)).await)
    }
}

impl<T> Answers<T> {
    pub fn answered(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().filter_map(|(cluster, answer)| Some((cluster.as_str(), answer.as_ref().ok()?)))
    }

    pub fn failures(&self) -> Vec<Failure> {
        let failure = |(cluster, answer): &(String, Result<T>)| {
            Some(Failure { cluster: cluster.clone(), error: answer.as_ref().err()?.to_string() })
        };
        self.0.iter().filter_map(failure).collect()
    }
}

impl Answers<Part> {
    /// The exit code is the worst of any cluster's, and 2 if one has failed.
    pub fn print(&self, header: &[&str], format: &Format) -> Result<ExitCode> {
        if format.is_json() {
            print_json(&self.to_json())?;
        } else if let Some(table) = self.table(header) {
            print(&table)?;
        } else {
            remark(&format!("Nothing to list in {}.", count(self.0.len(), "cluster")));
        }
        for (cluster, part) in self.answered() {
            for text in &part.remarks {
                remark(&format!("{}: {text}", prose(cluster)));
            }
        }
        let codes = self.0.iter().map(|(_, answer)| answer.as_ref().map_or(2, |part| part.exit_code));
        Ok(ExitCode::from(codes.max().unwrap_or_default()))
    }

    fn to_json(&self) -> Value {
        let mut items = Vec::new();
        for (cluster, part) in self.answered() {
            for mut item in part.items.iter().filter_map(Value::as_object).cloned() {
                item.insert("cluster".into(), cluster.into());
                items.push(item);
            }
        }
        json!({ "items": items, "failures": self.failures() })
    }

    fn table(&self, header: &[&str]) -> Option<String> {
        let mut rows = Vec::new();
        for (cluster, answer) in &self.0 {
            let named = |cells: &[String]| [std::slice::from_ref(cluster), cells].concat();
            match answer {
                Ok(part) => rows.extend(part.rows.iter().map(|cells| named(cells))),
                Err(error) => rows.push(named(&[format!("error: {error}")])),
            }
        }
        (!rows.is_empty()).then(|| ragged_table(&[&["CLUSTER"], header].concat(), rows))
    }
}
