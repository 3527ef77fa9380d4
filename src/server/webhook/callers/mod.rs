//! Keeps tenants' Pods from calling the webhook, with made-up reviews or for what its answers tell.
//!
//! The API server's address cannot be known: it calls from outside the cluster, from a node or through a tunnel. So a caller
//! is refused only when the cluster shows that it is a tenant's Pod, and any doubt lets it in.

mod look_up;

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::time::{Instant, sleep, timeout_at};

use self::look_up::{Caller, Directory};
use crate::cluster::api::{Api, Error};

/// How long one look-up answers for the other connections from its address.
const FRESH: Duration = Duration::from_secs(2);
/// Between the look-ups of an address that a starting Pod may yet turn out to have.
const POLL: Duration = Duration::from_millis(250);
/// The seconds between the look-ups of an open connection from an address that is no Pod's so far.
const RECHECKS: [u64; 6] = [0, 3, 5, 15, 60, 300];
/// How many addresses are remembered.
const MAX_ADDRESSES: usize = 4_096;

/// The last look-up of an address. Its lock makes the connections of a burst share one.
type Entry = Arc<tokio::sync::Mutex<Option<(Instant, Caller)>>>;

pub struct Callers {
    directory: Directory,
    /// How long a connection can be kept waiting.
    timeout: Duration,
    entries: Mutex<HashMap<IpAddr, Entry>>,
    /// The addresses that were no Pod's when last looked up. The API server's is among them, and never waits again.
    not_pods: Mutex<HashSet<IpAddr>>,
    refused: Counter,
}

impl Callers {
    /// `system_namespaces` may end in a star.
    pub fn new(api: Api, system_namespaces: Vec<String>, timeout: Duration, refused: Counter) -> Self {
        let directory = Directory { api, system_namespaces };
        Self { directory, timeout, entries: Mutex::default(), not_pods: Mutex::default(), refused }
    }

    /// Runs the conversation with a caller, unless or until that turns out to be a tenant's Pod.
    pub async fn admit(&self, address: IpAddr, conversation: impl Future<Output = ()>) {
        let was_no_pod = self.not_pods.lock().contains(&address);
        let caller = if was_no_pod { Caller::NoPod } else { self.identify(address).await };
        match caller {
            Caller::System => return conversation.await,
            Caller::NoPod => tokio::select! {
                () = conversation => return,
                () = self.until_known_as_a_tenant(address) => {}
            },
            Caller::Tenant(_) => {}
        }
        self.refused.inc();
    }

    async fn until_known_as_a_tenant(&self, address: IpAddr) {
        for seconds in RECHECKS {
            sleep(Duration::from_secs(seconds)).await;
            if matches!(self.identify(address).await, Caller::Tenant(_)) {
                return;
            }
        }
        std::future::pending::<()>().await;
    }

    async fn identify(&self, address: IpAddr) -> Caller {
        let entry = self.entry(address);
        let mut last = entry.lock().await;
        if let Some((_, caller)) = last.as_ref().filter(|(time, _)| time.elapsed() < FRESH) {
            return caller.clone();
        }
        let was_no_pod = self.not_pods.lock().contains(&address);
        let caller = self.look_up(address, !was_no_pod).await;
        if caller == Caller::NoPod {
            self.not_pods.lock().insert(address);
        } else {
            self.not_pods.lock().remove(&address);
        }
        if let Caller::Tenant(pod) = &caller
            && last.as_ref().is_none_or(|(_, before)| *before != caller)
        {
            tracing::warn!(
                "refused a connection from {pod}. If the API server calls through it, add its namespace to webhook.systemNamespaces"
            );
        }
        *last = Some((Instant::now(), caller.clone()));
        caller
    }

    /// A Pod's address reaches its status a moment after it starts. With `waits`, an unknown address is looked up again
    /// for as long as a tenant's Pod is starting.
    async fn look_up(&self, address: IpAddr, waits: bool) -> Caller {
        let look = async {
            loop {
                // In this order, so that a Pod which gets its address in between is seen one way or the other.
                let may_be_starting = waits && self.directory.has_starting_tenants().await?;
                match self.directory.caller_at(address).await? {
                    Caller::NoPod if may_be_starting => sleep(POLL).await,
                    caller => return Ok::<_, Error>(caller),
                }
            }
        };
        match timeout_at(Instant::now() + self.timeout, look).await {
            Ok(Ok(caller)) => caller,
            Ok(Err(error)) if waits => {
                tracing::warn!(
                    "cannot tell whether {address} is a tenant's Pod, so it is let in: {}",
                    error.in_detail()
                );
                Caller::NoPod
            }
            _ => Caller::NoPod,
        }
    }

    fn entry(&self, address: IpAddr) -> Entry {
        let mut entries = self.entries.lock();
        if entries.len() >= MAX_ADDRESSES {
            entries.retain(|_, entry| Arc::strong_count(entry) > 1);
            self.not_pods.lock().clear();
        }
        entries.entry(address).or_default().clone()
    }
}
