//! What the commands that ask the engine share: the cluster or the files, the policy, and the time.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;

use super::flags::OwnConnection;
use super::install::Install;
use crate::cluster::api::{Api, Types};
use crate::cluster::dump::Dump;
use crate::cluster::hub::HubApp;
use crate::cluster::index::{Index, Watch, fill_once};
use crate::cluster::source::Source;
use crate::decision::supervision::ASK;
use crate::engine::{Engine, RequestContext};
use crate::formats::text::{plain, prose};
use crate::model::{Owner, OwnerId, Tool, User};
use crate::policy::{self, Mode, Policy};
use crate::state::holds::Holds;
use crate::state::holds::config_map::HoldsConfigMap;
use crate::tools::keeps_a_list;

/// How long the live reads for one question may take.
const DEADLINE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Inputs {
    /// Read no cluster: take these files or folders of `kubectl get` output as the whole of one (- is stdin)
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kubeconfig", "contexts"])]
    pub state: Vec<PathBuf>,
    /// The policy file [default: the cluster's own if gcguard is installed, or else the default policy]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Judge as of this RFC 3339 time, for an old dump
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    #[command(flatten)]
    pub connection: OwnConnection,
}

/// The flags that say whose delete is judged.
#[derive(clap::Args)]
pub struct Asker {
    /// Who deletes [default: you]. Nobody is impersonated
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// A group of that user; can be repeated
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
}

impl Asker {
    pub fn is_caller(&self) -> bool {
        self.user.is_none()
    }

    pub async fn user(&self, basis: &Basis) -> Result<User> {
        self.user_at(basis.api.as_ref()).await
    }

    pub async fn user_at(&self, api: Option<&Api>) -> Result<User> {
        match (&self.user, api) {
            (Some(name), _) => Ok(User::named(name, &self.groups)),
            (None, Some(api)) => {
                api.own_user().await.map_err(|why| anyhow!("cannot tell who you are, so give --as: {why}"))
            }
            (None, None) => Ok(User::named("someone", &[])),
        }
    }
}

/// The cluster, the policy and the time by which a delete is judged.
pub struct Basis {
    /// `None` for `--state`.
    pub api: Option<Api>,
    pub policy: Policy,
    /// Where the policy is from, safe to print.
    pub origin: String,
    /// The default stands in for an installed policy that could not be read.
    pub is_policy_unread: bool,
    pub now: Timestamp,
}

impl Inputs {
    /// Whether the question is about the cluster as it is, under the policy that it has.
    pub fn are_actual(&self) -> bool {
        self.state.is_empty() && self.policy.is_none() && self.at.is_none()
    }

    pub async fn basis(&self) -> Result<Basis> {
        let policy = policy::load(self.policy.as_deref())?;
        let now = self.at.unwrap_or_else(Timestamp::now);
        let api = if self.state.is_empty() { Some(self.connection.connect().await?) } else { None };
        Ok(match (&self.policy, api) {
            (None, Some(api)) => Basis { now, ..Basis::installed(api).await? },
            (None, api) => Basis { api, policy, origin: "the default".into(), is_policy_unread: false, now },
            (Some(file), api) => {
                Basis { api, policy, origin: plain(&file.to_string_lossy()).into(), is_policy_unread: false, now }
            }
        })
    }
}

impl Basis {
    /// With the policy and the pause that the webhook goes by, as far as they can be read.
    pub async fn installed(api: Api) -> Result<Self> {
        let install = Install::find(&api, None).await;
        let now = Timestamp::now();
        let stored = install.policy().await;
        let is_policy_unread = stored.is_none() && !install.is_unregistered();
        let (mut policy, mut origin) = match stored {
            Some((place, text)) => {
                let unusable =
                    |_| anyhow!("the policy in {place} is not valid for this gcguard: give one with --policy");
                (policy::parse(&text).map_err(unusable)?, place.to_string())
            }
            None if install.is_unregistered() => (Policy::default(), "the default".into()),
            None => (Policy::default(), "the default, as no installed one could be read".into()),
        };
        if let Some(end) = install.pause().await.ok().flatten().and_then(|stored| stored.lasts_until(now)) {
            policy.mode = Mode::Audit;
            origin = format!("{origin}, paused until {end}");
        }
        Ok(Self { api: Some(api), policy, origin, is_policy_unread, now })
    }

    /// For a command that exists only to get past a refusal. `effect` follows the words "this would".
    pub async fn stop_if_supervised(&self, effect: &str) -> Result<()> {
        if let Some(api) = &self.api
            && self.policy.mode == Mode::Enforce
            && api.own_user().await.is_ok_and(|user| self.policy.supervises(&user))
        {
            bail!("this would {effect}. {ASK}");
        }
        Ok(())
    }

    pub fn ctx(&self) -> RequestContext<'_> {
        RequestContext { policy: &self.policy, now: self.now, deadline: DEADLINE }
    }

    /// An engine over the live cluster, or else over these files. `namespace` is the one that the question is about.
    pub async fn open(&self, state: &[PathBuf], namespace: Option<&str>) -> Result<Opened> {
        let Some(api) = &self.api else {
            let files = Dump::load(state, self.policy.kinds())?;
            let types = files.types();
            return Ok(Opened { engine: Engine::new(Source::files(files, &self.policy)), types, unread: Vec::new() });
        };
        self.open_cluster(api, namespace, |_| true, &[]).await
    }

    /// An engine that lists only the chosen watches, and takes `hub_apps` for the cluster's own.
    pub async fn open_cluster(
        &self,
        api: &Api,
        namespace: Option<&str>,
        is_chosen: fn(Watch) -> bool,
        hub_apps: &[&HubApp],
    ) -> Result<Opened> {
        let index = Arc::new(Index::default());
        let filled = fill_once(api, &index, &self.policy, namespace.unwrap_or(api.default_namespace()), is_chosen);
        let (types, unread) = tokio::join!(served_types(api), Box::pin(filled));
        // A caller who may not read the holds is judged as if there were none yet.
        let namespace = Install::find(api, None).await.namespace;
        let table = HoldsConfigMap::read(api, &namespace).await.unwrap_or_default().with_releases(self.now);
        let source = Source::live(api.clone(), index).with_hub_apps(hub_apps);
        let engine = Engine::new(source).with_holds(Holds::Local(table.into(), Some(namespace)));
        Ok(Opened { engine, types: types?, unread })
    }
}

/// An engine that is ready to judge, with the types of its cluster or dump.
pub struct Opened {
    pub engine: Engine,
    pub types: Types,
    /// The records that could not be listed. Their owners are then found only by an object's marks.
    pub unread: Vec<String>,
}

impl Opened {
    /// The owners of this name, in any namespace.
    pub fn owners_named(&self, tool: Tool, name: &str) -> Vec<OwnerId> {
        let ids = self.engine.source().index().all_owners().into_iter().map(|owner| owner.id.clone());
        ids.filter(|id| id.tool == tool && &*id.name == name).collect()
    }

    pub fn owner(&self, id: &OwnerId) -> Result<Arc<Owner>> {
        let index = self.engine.source().index();
        if let Some(owner) = index.last_seen_owner(id) {
            return Ok(owner);
        }
        if index.remote_owners().contains(id) {
            bail!("{id} is taken to deploy to another cluster");
        }
        if !keeps_a_list(id.tool) {
            bail!("{id} keeps no list of its objects");
        }
        let mut parts = vec![format!("there is no {id}")];
        for other in self.owners_named(id.tool, &id.name) {
            parts.push(format!("there is one with -n {}", prose(&other.namespace)));
        }
        parts.extend(self.unread.iter().cloned());
        bail!(parts.join("; "))
    }
}

pub async fn served_types(api: &Api) -> Result<Types> {
    match tokio::time::timeout(DEADLINE, crate::cluster::api::served_types(api)).await {
        Ok(Ok(served)) => Ok(Types(served)),
        Ok(Err(error)) => bail!("cannot learn the cluster's types: {}", error.in_detail()),
        Err(_) => bail!("cannot learn the cluster's types: no answer came in time"),
    }
}
