//! `--hub-context`: which of a hub's apps are for the spoke, and what their records add to the spoke's own verdict.
//!
//! The spoke's gcguard never sees those records. So they say what would go and who owns it, and the verdict is still given
//! without them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::aim::is_about;
use super::ask::{Basis, Opened};
use super::flags::Connection;
use crate::cluster::api::Api;
use crate::cluster::hub::{Destination, HubApp, HubApps};
use crate::cluster::index::Watch;
use crate::formats::text::prose;
use crate::model::{Action, Decision, Facts, IndexView, Message, Object, Piece, Ruling, Verdict, message};

/// How many of one app's objects, and of all apps', are read in search of marks.
const SAMPLE_OF_ONE: usize = 32;
const SAMPLE_OF_ALL: usize = 512;

#[derive(clap::Args)]
pub struct HubFlag {
    /// The context of the hub that deploys to this cluster. Its Applications, Kustomizations and HelmReleases are read too
    #[arg(long, value_name = "NAME", conflicts_with = "state", display_order = 902)]
    hub_context: Option<String>,
}

pub struct Hub<'a> {
    pub api: Api,
    pub connection: Connection,
    pub listed: HubApps,
    spoke_api: &'a Api,
    spoke_connection: &'a Connection,
}

impl HubFlag {
    /// `namespace` is where to look if the whole hub may not be listed.
    pub async fn read<'a>(
        &self,
        spoke_connection: &'a Connection,
        basis: &'a Basis,
        namespace: Option<&str>,
    ) -> Result<Option<Hub<'a>>> {
        let Some((context, spoke_api)) = self.hub_context.as_deref().zip(basis.api.as_ref()) else { return Ok(None) };
        let connection = spoke_connection.to_context(context);
        let api = connection.connect().await.map_err(|error| anyhow!("the hub {}: {error}", prose(context)))?;
        if api.server() == spoke_api.server() {
            bail!("the hub and the spoke are one cluster: name the spoke with --context");
        }
        let listed = tokio::time::timeout(
            basis.ctx().deadline,
            HubApps::list(&api, namespace.unwrap_or(api.default_namespace())),
        );
        let listed = listed.await.context("the hub did not list its apps in time")?;
        Ok(Some(Hub { api, connection, listed, spoke_api, spoke_connection }))
    }
}

/// The destinations that are known to be the spoke.
pub struct Spoke(HashSet<Destination>);

impl Spoke {
    pub fn has(&self, app: &HubApp) -> bool {
        app.destination.as_ref().is_some_and(|destination| self.0.contains(destination))
    }
}

impl Hub<'_> {
    pub fn remote_apps(&self) -> impl Iterator<Item = &HubApp> {
        self.listed.apps.iter().filter(|app| app.destination.is_some())
    }

    pub fn names_spoke_by_url(&self, app: &HubApp) -> bool {
        app.destination == Some(Destination::of_server(self.spoke_api.server()))
    }

    /// The spoke's URL, and the destination of each of `candidates` whose marks are on the spoke. `at_hand` is an object of
    /// the spoke that has been read already.
    pub async fn find_spoke(
        &self,
        candidates: &[&HubApp],
        at_hand: Option<&Object>,
        basis: &Basis,
        opened: &Opened,
    ) -> Spoke {
        let index = opened.engine.source().index();
        // An app that has been moved to another URL leaves its marks behind.
        let is_url_known = self.remote_apps().any(|app| self.names_spoke_by_url(app));
        let is_settled = |app: &HubApp| is_url_known && matches!(app.destination, Some(Destination::Server(_)));
        // A spoke's own record of the same name makes the same marks.
        let is_open = |app: &&HubApp| !is_settled(app) && index.record_at(&app.record.key).is_none();
        let open: Vec<&HubApp> = candidates.iter().copied().filter(is_open).collect();
        let mut keys = BTreeSet::new();
        for HubApp { record, .. } in &open {
            // A HelmRelease lists nothing. Its release, which is stored on the spoke, does.
            let release = index.last_seen_owner(&record.owner);
            let entries = record.entries().iter().chain(release.iter().flat_map(|owner| owner.entries()));
            // Argo CD marks no CRD.
            let sample = entries.map(|entry| entry.key.clone()).filter(|key| !key.is_crd());
            keys.extend(sample.take(SAMPLE_OF_ONE.min(SAMPLE_OF_ALL - keys.len())));
        }
        let read = |facts: &dyn Facts| -> Vec<Arc<Object>> {
            keys.iter().filter_map(|key| facts.object(key).ok().flatten()).collect()
        };
        let sample = opened.engine.gather(basis.ctx(), read).await;
        let settings = index.settings();
        let is_marked = |app: &&HubApp| {
            sample.iter().map(Arc::as_ref).chain(at_hand).any(|object| self.listed.has_marked(app, object, &settings))
        };
        let by_marks = open.into_iter().filter(is_marked).filter_map(|app| app.destination.clone());
        Spoke(by_marks.chain([Destination::of_server(self.spoke_api.server())]).collect())
    }

    /// An engine over the spoke that also has the hub's records for it.
    pub async fn open_informed(&self, spoke: &Spoke, basis: &Basis, namespace: Option<&str>) -> Result<Opened> {
        let apps: Vec<&HubApp> = self.remote_apps().filter(|app| spoke.has(app)).collect();
        basis.open_cluster(self.spoke_api, namespace, |_| true, &apps).await
    }

    /// An engine over the hub itself, with the hub's own policy. It does not list Argo CD's cluster Secrets.
    pub async fn open_own(&self, namespace: &str) -> Result<(Basis, Opened)> {
        let basis = Basis::installed(self.api.clone()).await?;
        let is_chosen = |watch: Watch| !(watch.holds_settings() && watch.kind() == ("", "Secret"));
        let opened = basis.open_cluster(&self.api, Some(namespace), is_chosen, &[]).await?;
        Ok((basis, opened))
    }

    /// For a message of the spoke's: a command about one of the hub's records goes to the hub, and any other to the spoke.
    pub fn aim(&self, spoke: &Spoke, message: &Message) -> Message {
        let records = || self.remote_apps().filter(|app| spoke.has(app)).map(|app| &app.record.key);
        let pieces = message.pieces().iter().map(|piece| match piece {
            Piece::Text(text) => text.as_str().into(),
            Piece::Command(command) if !records().any(|record| is_about(command, record)) => {
                self.spoke_connection.aim(&command.clone().into())
            }
            Piece::Command(command) if command.program() == "argocd" => {
                message![command.clone(), " (first log argocd in to the hub's server)"]
            }
            Piece::Command(command) => self.connection.aim(&command.clone().into()),
        });
        pieces.fold(Message::default(), Message::followed_by)
    }
}

/// Adds to the spoke's decision, as warnings, the denials that only the hub's records would give.
pub fn warn_of_unseen(decision: &mut Decision, informed: &Decision) {
    for finding in informed.with_verdict(Verdict::Deny).filter(|finding| !finding.rule.is_about_evidence()) {
        if decision.rulings.iter().all(|ruling| ruling.finding.rule != finding.rule) {
            let mut finding = finding.clone();
            finding.summary.add("Only the hub's records show this, so it stops nothing on the spoke.");
            decision.rulings.push(Ruling { finding, verdict: Verdict::Warn, enforced: Action::Warn });
        }
    }
    decision.rulings.sort_by_key(|ruling| Reverse(ruling.verdict));
}
