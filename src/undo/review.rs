//! What undo makes of a request that is about to be allowed, and what its sender is told.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::Receipt;
use super::parts::Part;
use super::room::Usage;
use super::save::{Failure, Save};
use super::sweep::Stock;
use super::volumes::{State, Volume};
use super::worth::may_be_worth_saving;
use crate::api::{Api, Catalog, LATE};
use crate::attribution::Attribution;
use crate::engine::{Engine, Terms};
use crate::model::{Action, Finding, Object, ObjectKey, Operation, Request, RuleId, Ruling, Verdict, names};
use crate::shell::{label, to_delete_anyway};
use crate::text::NAMED;
use crate::tools::adapter;

/// How many objects are saved at once, and how many Namespaces and CRDs with all that they hold.
const SAVES: usize = 32;
const LARGE_SAVES: usize = 4;
/// How many mistakes can wait to be marked as incomplete.
const MAX_LOST: usize = 1_000;

pub struct Undo {
    pub(super) api: Api,
    pub(super) catalog: Catalog,
    /// gcguard's own.
    pub(super) namespace: String,
    pub(super) saves: Semaphore,
    pub(super) large_saves: Semaphore,
    pub(super) usage: Mutex<Usage>,
    /// What could not be saved, by series, until the sweep has stored that.
    pub(super) lost: Mutex<BTreeMap<String, Part>>,
    pub(super) stock: Mutex<Stock>,
    pub failures: Counter,
    pub evictions: Counter,
}

impl Undo {
    pub fn new(api: Api, namespace: String) -> Self {
        let (usage, lost, stock, failures, evictions) = Default::default();
        let (saves, large_saves) = (Semaphore::new(SAVES), Semaphore::new(LARGE_SAVES));
        Self {
            catalog: Catalog::new(api.clone()),
            api,
            namespace,
            saves,
            large_saves,
            usage,
            lost,
            stock,
            failures,
            evictions,
        }
    }

    /// For a real request that is about to be allowed. Gives what its sender has to be told.
    pub async fn prepare(
        &self,
        request: &Request,
        whose: &Attribution,
        engine: &Engine,
        terms: Terms<'_>,
    ) -> Option<Ruling> {
        let (object, index) = (&request.object, engine.source().index());
        let home =
            ObjectKey::of_namespace(if object.key.is_namespace() { object.key.name() } else { object.key.namespace() });
        let namespace = index.last_seen_namespace(&home);
        // Helm trims its history all the time.
        let is_history = request.record.is_none()
            && whose.record_of.as_ref().and_then(|id| index.last_seen_owner(id)).is_some_and(|owner| {
                !adapter(owner.id.tool).judge.is_deleting(&owner) && adapter(owner.id.tool).reader.is_history(object)
            });
        let is_left_out =
            home.name() == self.namespace || namespace.as_deref().is_some_and(Object::is_ephemeral_namespace);
        if is_left_out
            || is_history
            || object.is_terminating()
            || object.key.is_never_intercepted()
            || !may_be_worth_saving(object)
        {
            return None;
        }
        let until = terms.now.checked_add(terms.policy.undo.keep()).ok()?;
        let receipt = Receipt::of(request, whose, namespace.as_deref(), [terms.now, until]);
        let save = Save { undo: self, receipt: &receipt, engine, terms, deadline: Instant::now() + terms.deadline };
        let failure = Box::pin(save.run(object)).await.err()?;
        self.failures.inc();
        Some(self.report(request, &receipt, failure, terms))
    }

    fn report(&self, request: &Request, receipt: &Receipt, failure: Failure, terms: Terms) -> Ruling {
        let key = &request.object.key;
        let is_overridden = request.written_override().is_some_and(|it| it.flaw(terms.now).is_none());
        let (missing, action) = match failure {
            Failure::Volume(cause) if key.is_pvc() && !is_overridden => (cause, terms.policy.undo.if_not_kept()),
            Failure::Volume(cause) | Failure::Objects(cause) => (cause, Action::Warn),
        };
        let remedy = if action == Action::Deny {
            format!("Try again. {}", to_delete_anyway(&request.object))
        } else {
            String::new()
        };
        let finding =
            Finding::new(RuleId::Undo, format!("The delete of {key} cannot be undone in full: {missing}."), remedy);
        let (ruling, mut lost) = (ruling(finding, action, terms), self.lost.lock());
        if ruling.verdict != Verdict::Deny && lost.len() < MAX_LOST {
            let part = lost.entry(receipt.series()).or_insert_with(|| Part::of_failure(receipt));
            part.missing.push(missing);
            part.missing.truncate(NAMED);
        }
        ruling
    }

    /// For a real request about a kept volume itself, whose sender may take it for one that is retained for good.
    pub async fn heed(&self, request: &Request, terms: Terms<'_>) -> Option<Ruling> {
        let Object { key, meta, .. } = &request.object;
        request.object.label(names::KEPT).filter(|_| key.is("", "PersistentVolume"))?;
        let summary = match &request.operation {
            Operation::Update { new, .. }
                if (&new.meta.labels, &new.meta.annotations) == (&meta.labels, &meta.annotations) =>
            {
                let pin = async {
                    let volume = Volume::read(&self.api, key.name()).await?;
                    let is_doomed = |it: &Volume| {
                        !it.is_pinned()
                            && matches!(it.state(terms.now), Some(State::Claimed | State::Kept | State::Due))
                    };
                    let Some(volume) = volume.filter(is_doomed) else { return Ok(false) };
                    volume.pin(&self.api).await.map(|()| true).map_err(|error| error.to_string())
                };
                let forget = label(&request.object, &[&format!("{}-", names::KEPT)]);
                match tokio::time::timeout(terms.deadline, pin).await.unwrap_or_else(|_| Err(LATE.into())) {
                    Ok(false) => return None,
                    Ok(true) => format!("{key} was retained only for undo, and is now retained for good."),
                    Err(cause) => {
                        format!("{key} is retained only for undo, and will be wiped: {cause}. To keep it, run {forget}")
                    }
                }
            }
            Operation::Delete { .. } => {
                format!("{key} is kept for undo. Deleting it leaves its disk behind, which nothing will wipe.")
            }
            _ => return None,
        };
        Some(ruling(Finding::new(RuleId::Undo, summary, String::new()), Action::Warn, terms))
    }
}

fn ruling(finding: Finding, enforced: Action, terms: Terms) -> Ruling {
    Ruling { finding, verdict: terms.policy.mode.verdict(enforced), enforced }
}
