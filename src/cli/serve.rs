//! `gcguard serve`: wires the server together, and drains it on a signal.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::flags::duration;
use crate::cluster::dump::Dump;
use crate::cluster::index::Index;
use crate::cluster::source::Source;
use crate::engine::Engine;
use crate::metrics::Metrics;
use crate::server::tls;
use crate::server::webhook::{self, Callers, Guard, Intake, Shutdown};
use crate::state::holds::{Holds, Shared};
use crate::state::pause::Switch;
use crate::undo::Undo;
use crate::{audit, policy};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve the API server, over TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8443", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    metrics_listen: SocketAddr,
    /// The policy file, which is read again whenever it changes [default: enforce every rule's default]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Read no cluster: take these files or folders of `kubectl get` output as the whole of one
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
    /// How long one answer may spend on live reads, and never more than 80% of the webhook's timeout
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    deadline: Duration,
    /// How long to serve on after SIGTERM, while the pod leaves the Service's endpoints
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = duration)]
    drain_delay: Duration,
    /// This cluster's name, for the audit lines and records
    #[arg(long, value_name = "NAME", value_parser = cluster_name)]
    cluster_name: Option<String>,
    /// Also keep findings in the cluster, as Events and AuditRecords
    #[arg(long, conflicts_with = "state")]
    record: bool,
    /// How long an AuditRecord is kept after its last repeat
    #[arg(long, value_name = "DURATION", default_value = "720h", value_parser = duration, requires = "record")]
    record_max_age: Duration,
    /// How many AuditRecords are kept
    #[arg(long, value_name = "N", default_value = "2000", requires = "record")]
    record_max_count: NonZeroUsize,
    /// gcguard's own namespace, where it looks for a pause and keeps its holds and saved objects
    #[arg(long, value_name = "NAME", env = "POD_NAMESPACE")]
    namespace: Option<String>,
    /// Besides gcguard's own, the namespaces whose Pods may call the webhook. A name may end in *
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        default_value = "kube-system,kube-public,kube-node-lease"
    )]
    system_namespaces: Vec<String>,
    #[command(flatten)]
    tls: tls::Args,
}

/// `HOST:PORT`, or `:PORT` for every interface.
fn address(text: &str) -> Result<SocketAddr> {
    let text =
        if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.replacen("localhost:", "127.0.0.1:", 1) };
    text.parse().context("write an address with its port, such as 127.0.0.1:8443, [::]:8443 or :8443")
}

fn cluster_name(text: &str) -> Result<String, &'static str> {
    let is_valid =
        (1..=253).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._:/@-".contains(c));
    if is_valid { Ok(text.into()) } else { Err("write 1 to 253 letters, digits or characters of ._:/@-") }
}

async fn listen(address: SocketAddr, what: &str) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await.map_err(|error| anyhow!("cannot listen on {address}: {error}"))?;
    tracing::info!("{what} listening on {}", listener.local_addr()?);
    Ok(listener)
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let metrics = Metrics::default();
    let policy = policy::follow(args.policy.as_deref(), metrics.policy.clone())?;
    let (source, api) = if args.state.is_empty() {
        let api = crate::cluster::api::Login::default().connect().await?;
        let index = Arc::new(Index::default());
        crate::cluster::index::keep_filled(&api, &index, &policy);
        (Source::live(api.clone(), index), Some(api))
    } else {
        (Source::files(Dump::load(&args.state, policy.borrow().kinds())?, &policy.borrow()), None)
    };
    let tls = tls::start(&args.tls, api.clone(), args.namespace.as_deref()).await?;
    let log = audit::Log::start(std::io::stdout());
    let retention = audit::Retention { max_age: args.record_max_age, max_count: args.record_max_count.get() };
    // With `--state` there is no cluster to write to, or to ask who is calling.
    let mut recorder = None;
    let mut holds = Holds::default();
    let mut undo = None;
    let mut callers = None;
    if let Some(api) = &api {
        let own_namespace = args.namespace.clone().unwrap_or_else(|| api.default_namespace().into());
        if args.record {
            recorder = Some(audit::Recorder::start(api, retention, &metrics));
        }
        holds = Holds::Shared(Box::new(Shared::new(api.clone(), own_namespace.clone())));
        undo = Some(Undo::new(api.clone(), own_namespace.clone()));
        // Where callers must show a client certificate, their addresses need no check.
        if !args.tls.has_client_ca() {
            let namespaces = args.system_namespaces.into_iter().chain([own_namespace]).collect();
            callers = Some(Callers::new(api.clone(), namespaces, args.deadline / 2, metrics.refused_callers.clone()));
        }
    }
    let guard = Arc::new(Guard {
        intake: Intake::default(),
        engine: Engine::new(source).with_holds(holds),
        policy,
        trail: audit::Trail { log, recorder, cluster: args.cluster_name },
        metrics,
        deadline: args.deadline,
        pause: Switch::default(),
        undo,
        api: api.clone(),
    });
    webhook::sweep_undo(guard.clone());
    webhook::keep_holds(guard.clone());
    if let Some((api, namespace)) = api.zip(args.namespace.as_deref()) {
        webhook::follow_pause(guard.clone(), api, namespace).await;
    }

    let shutdown = Shutdown::default();
    let admission = listen(args.listen, "webhook").await?;
    let health = listen(args.metrics_listen, "health and metrics").await?;
    let health_routes = webhook::health_routes(guard.clone(), tls.clone(), shutdown.clone());
    tokio::spawn(webhook::serve(health, None, None, health_routes, shutdown.clone()));
    let routes = webhook::admission_routes(guard.clone());
    let server = tokio::spawn(webhook::serve(admission, Some(tls), callers, routes, shutdown.clone()));

    tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    tracing::info!("draining");
    shutdown.begin(args.drain_delay).await;
    // Whatever is still open after a whole deadline is a client that has stalled.
    let _ = tokio::time::timeout(args.deadline + Duration::from_secs(1), server).await;
    if let Some(undo) = &guard.undo {
        let _ = tokio::time::timeout(Duration::from_secs(2), undo.store_losses()).await;
    }
    if let Some(recorder) = &guard.trail.recorder {
        recorder.finish().await;
    }
    if guard.trail.log.lost() > 0 {
        tracing::warn!("{} audit lines never reached stdout", guard.trail.log.lost());
    }
    Ok(ExitCode::SUCCESS)
}
