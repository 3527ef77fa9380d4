//! What undo makes of a request that is about to be allowed, and what its sender is told.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::outside::Survey;
use super::parts::Part;
use super::room::PartCache;
use super::save::{Failure, Save, Saved};
use super::sweep::Sweep;
use super::volumes::{Volume, command_to_forget, is_kubectl};
use super::worth::{self, Fate};
use super::{Error, Receipt};
use crate::audit::attribution::Attribution;
use crate::cluster::api::{Api, Catalog};
use crate::decision::impact::{Goal, Impact};
use crate::decision::rules::{Case, is_plain_scratch, is_scratch};
use crate::decision::verdict::Assessment;
use crate::engine::{Engine, RequestContext};
use crate::formats::text::NAMED;
use crate::model::shell::{command, to_delete_anyway};
use crate::model::{
    Action, Detail, Facts, Finding, IndexView, Labels, Object, ObjectKey, Operation, Request, RuleId, message, names,
};
use crate::tools::{record_status, status};

/// How many objects are saved at once, and how many Namespaces and CRDs with all that they hold.
const SAVES: usize = 32;
const LARGE_SAVES: usize = 4;
/// How many mistakes can wait to be marked as incomplete.
const MAX_LOST: usize = 1_000;
/// How many owners of claims one receipt names.
const MAX_TAKEN: usize = 1_000;

pub struct Undo {
    pub(super) api: Api,
    pub(super) catalog: Catalog,
    /// gcguard's own.
    pub(super) namespace: String,
    pub(super) saves: Semaphore,
    pub(super) large_saves: Semaphore,
    pub(super) handovers: tokio::sync::Mutex<()>,
    pub(super) part_cache: Mutex<PartCache>,
    /// What could not be saved, by series, until the sweep has stored that.
    pub(super) lost: Mutex<BTreeMap<String, Part>>,
    pub(super) sweep: Mutex<Sweep>,
    pub failures: Counter,
    pub evictions: Counter,
}

/// A real delete that the rules let through.
pub struct Passing<'a> {
    pub request: &'a Request,
    pub whose: &'a Attribution,
    pub engine: &'a Engine,
    pub ctx: RequestContext<'a>,
    pub is_paused: bool,
}

impl Undo {
    pub fn new(api: Api, namespace: String) -> Self {
        Self {
            catalog: Catalog::new(api.clone()),
            api,
            namespace,
            saves: Semaphore::new(SAVES),
            large_saves: Semaphore::new(LARGE_SAVES),
            handovers: tokio::sync::Mutex::default(),
            part_cache: Mutex::default(),
            lost: Mutex::default(),
            sweep: Mutex::default(),
            failures: Counter::default(),
            evictions: Counter::default(),
        }
    }

    /// Whether the request removes one of undo's own copies. A guardrail on Secrets is not about those.
    pub fn is_tidying(&self, request: &Request) -> bool {
        let object = &request.object;
        request.is_delete()
            && object.key.is("", "Secret")
            && object.key.namespace() == self.namespace
            && object.label(names::SAVED).is_some()
            && !object.has_protect_label()
    }

    /// Whether deletes in this namespace are saved.
    pub(super) fn covers(&self, namespace: &str, engine: &Engine) -> bool {
        let last_seen = engine.source().index().last_seen_namespace(&ObjectKey::of_namespace(namespace));
        namespace != self.namespace && !last_seen.as_deref().is_some_and(Object::is_ephemeral_namespace)
    }

    /// Saves what the delete takes, and adds to the assessment what its sender has to be told.
    pub async fn prepare(&self, passing: &Passing<'_>, assessment: &mut Assessment) {
        let deadline = Instant::now() + passing.ctx.deadline;
        let Passing { request, engine, ctx, .. } = *passing;
        let object = &request.object;
        let Some((receipt, takes_claims, things)) = self.receipt_for(passing).await else {
            tracing::debug!("undo does not save it");
            return;
        };
        let save = Save { undo: self, receipt: &receipt, takes_claims, things: &things, engine, ctx, deadline };
        let Saved { kept, failure } = Box::pin(save.run(object)).await;

        tracing::debug!(volumes_kept = kept.len(), has_failed = failure.is_some(), "undo has looked at it");

        // Only the delete of a claim or of its Namespace keeps its volume now. Any other claim's is kept at its own delete.
        let is_kept = |claim: &ObjectKey| {
            let is_its_namespace = object.key.is_namespace() && claim.namespace() == object.key.name();
            if object.key.is_pvc() || is_its_namespace {
                kept.iter().any(|volume| volume.claim_key() == *claim)
            } else {
                self.covers(claim.namespace(), engine)
            }
        };
        let is_all_kept = |finding: &Finding| {
            finding.wipes_data && finding.at_stake.iter().all(is_kept) && (!object.key.is_pvc() || is_kept(&object.key))
        };
        let remark = message!["Undo puts that off: see ", command(["gcguard", "undo", "list"]), "."];
        assessment.remark(&remark.to_string(), is_all_kept);
        if let Some(volume) = kept.iter().find(|volume| volume.whole.object.is_terminating()) {
            let summary =
                format!("{} is being deleted too. Undo keeps its disk, which nothing will wipe.", volume.key());
            assessment.add(notice(summary), Action::Warn);
        }
        if let Some(failure) = failure {
            self.report(passing, &receipt, &failure, assessment);
        }
    }

    /// `None` for a delete that is not worth saving. The flag says whether claims go with it.
    async fn receipt_for(&self, passing: &Passing<'_>) -> Option<(Arc<Receipt>, bool, Survey)> {
        let Passing { request, whose, engine, ctx, .. } = *passing;
        let object = &request.object;
        let index = engine.source().index();
        if !self.covers(object.key.home(), engine) || object.is_terminating() || object.key.is_never_intercepted() {
            return None;
        }
        // Helm trims its history all the time.
        let owner = whose.record_of.as_ref().and_then(|id| index.last_seen_owner(id));
        if record_status(object).is_history && owner.is_some_and(|owner| !status(&owner).is_deleting) {
            return None;
        }
        if is_churn(passing).await {
            return None;
        }
        let (claim_owners, things) = tokio::join!(claim_owners(passing), Survey::of(passing));
        // A hook is made anew at each run, but it may be what has generated a Secret or a claim.
        let is_rerun = object.is_marked_as_hook()
            && !(object.key.is("", "Secret")
                || object.key.is_pvc()
                || object.key.is_namespace()
                || object.key.is_crd());
        // A claim that is deleted by itself is scratch only if `data-loss` takes it for that, which `is_churn` has asked.
        let is_disposable = !object.key.is_pvc() && worth::is_disposable(ctx.policy.kinds(), index, object);
        let is_made_again = worth::likely_fate(object) != Fate::Restored && !things.is_worth_saving;
        if claim_owners.is_empty() && (is_rerun || is_disposable || is_made_again) {
            return None;
        }
        let until = ctx.now.checked_add(ctx.policy.undo.keep()).ok()?;
        let namespace = index.last_seen_namespace(&ObjectKey::of_namespace(object.key.namespace()));
        let mut receipt = Receipt::of(request, whose, namespace.as_deref(), ctx.now, until);
        let takes_claims = !claim_owners.is_empty();
        let taken = claim_owners.into_iter().chain(things.uids());
        receipt.takes = Some(taken.filter(|uid| *uid != object.meta.uid).take(MAX_TAKEN).collect());
        Some((Arc::new(receipt), takes_claims, things))
    }

    fn report(&self, passing: &Passing, receipt: &Arc<Receipt>, failure: &Failure, assessment: &mut Assessment) {
        let Passing { request, ctx, is_paused, .. } = *passing;
        let key = &request.object.key;
        let is_overridden = request.written_override().is_some_and(|it| it.is_valid(ctx.now));
        let try_again = message!["Try again. ", to_delete_anyway(&request.object)];
        let mut action = Action::Warn;
        let missing = match failure {
            // The claim's delete waits, in every mode, as it does while no replica answers. That of a Namespace need not, since
            // each of its claims will.
            Failure::Volume(error) if error.is_transient() && key.is_pvc() && !is_overridden && !is_paused => {
                let summary = format!("The volume of {key} is not kept yet, because {error}.");
                assessment.put_off(Finding::new(RuleId::Undo, summary, try_again));
                return;
            }
            Failure::Volume(error) => {
                // Refusing a claim in a Namespace that is going would leave that stuck. The Namespace was refused instead.
                if !is_overridden && !request.user.is_namespace_controller() {
                    action = ctx.policy.undo.if_not_kept();
                }
                format!("the data of {key} was not kept, because {error}")
            }
            Failure::Object(error) => format!("{key} was not saved, because {error}"),
            Failure::Contents(shortfall) => shortfall.clone(),
        };
        self.failures.inc();
        let summary = format!("The delete of {key} cannot be undone in full: {missing}.");
        let finding =
            if action == Action::Deny { Finding::new(RuleId::Undo, summary, try_again) } else { notice(summary) };
        assessment.add(finding, action);
        let passes = assessment.decision().denial().is_none();
        let mut lost = self.lost.lock();
        if passes && !matches!(failure, Failure::Contents(_)) && lost.len() < MAX_LOST {
            let part = lost.entry(receipt.series()).or_insert_with(|| Part::of_failure(receipt));
            if part.missing.len() < NAMED {
                part.missing.push(missing);
            } else if part.missing.len() == NAMED {
                let audit = command(["gcguard", "audit", "--rule", "undo"]);
                part.missing.push(message!["more was not saved, as ", audit, " shows"].to_string());
            }
        }
    }

    /// For a real request about a kept volume itself, whose sender may take it for one that is retained for good.
    pub async fn review_kept_volume(&self, request: &Request, ctx: RequestContext<'_>) -> Option<Finding> {
        let volume = &request.object;
        let key = &volume.key;
        if !key.is_volume() || volume.label(names::KEPT).is_none() || matches!(volume.detail, Detail::Reclaimed { .. })
        {
            return None;
        }
        if request.is_delete() {
            let summary =
                format!("{key} is kept for undo. Deleting it leaves its disk behind, which nothing will wipe.");
            return Some(notice(summary));
        }
        if !may_mean_retain(request) {
            return None;
        }
        let pin = tokio::time::timeout(ctx.deadline, Volume::update(&self.api, key.name(), Volume::pinning));
        let summary = match pin.await.unwrap_or(Err(Error::Late)) {
            Ok(None) => return None,
            Ok(Some(_)) => format!("{key} was retained only for undo, and is now retained for good."),
            Err(cause) => {
                let forget = command_to_forget(volume);
                let fate = format!("{key} is retained only for undo, and will be wiped: {cause}.");
                message![fate, " To keep it, run ", forget].to_string()
            }
        };
        Some(notice(summary))
    }
}

/// Whether it is a scratch disk, or what a task had for the time of its run, such as a runner's token. They come and go all
/// day, and would push out what someone wants back.
async fn is_churn(Passing { request, engine, ctx, .. }: &Passing<'_>) -> bool {
    let Request { object, user, .. } = request;
    if object.key.is("", "Secret") || object.key.is("", "ConfigMap") {
        let is_in_use = !engine.source().index().users(&object.key).is_empty();
        return !user.is_person() && is_plain_scratch(ctx.policy.kinds(), object, user) && !is_in_use;
    }
    if !object.key.is_pvc() {
        return false;
    }
    let judge = |facts: &dyn Facts| is_scratch(&Case::new(request, facts, ctx.policy, ctx.now, None), object);
    engine.gather(RequestContext { deadline: ctx.deadline / 3, ..*ctx }, judge).await == Ok(true)
}

/// The UIDs of the objects that own claims and go with this delete. It reads nothing unless the index knows of such a claim.
async fn claim_owners(Passing { request, engine, ctx, .. }: &Passing<'_>) -> Vec<String> {
    let key = &request.object.key;
    if key.is_namespace() || (!key.is_crd() && engine.source().index().dependents(key).is_empty()) {
        return Vec::new();
    }
    let owners = |facts: &dyn Facts| {
        let case = Case::new(request, facts, ctx.policy, ctx.now, None);
        let impact = Impact::of(request, facts, ctx.policy, Goal::Claims);
        let claims = impact.taken.values().map(|taken| &taken.object).filter(|object| object.key.is_pvc());
        let kept = claims.filter(|claim| is_scratch(&case, claim) != Ok(true));
        kept.flat_map(|claim| &claim.meta.owner_references).map(|it| it.uid.clone()).collect()
    };
    let mut uids: Vec<String> = engine.gather(RequestContext { deadline: ctx.deadline / 3, ..*ctx }, owners).await;
    uids.sort();
    uids.dedup();
    uids
}

/// A review shows what a write changes, and setting `Retain` again changes nothing. So any write of a person's may be that.
/// A controller's never is: a provisioner takes its finalizer off a retained volume, and may send that patch twice.
fn may_mean_retain(Request { operation, object: old, user, .. }: &Request) -> bool {
    let Operation::Update { new, field_manager } = operation else { return false };
    let manager = field_manager.as_deref().unwrap_or_default();
    let is_by_hand = (user.is_person() || is_kubectl(manager)) && !manager.starts_with(names::FIELD_MANAGER);
    let ours = |marks: &Labels| {
        marks
            .iter()
            .filter(|(key, _)| key.starts_with("gcguard.dev/"))
            .map(|(key, value)| format!("{key}={value}"))
            .collect::<Vec<_>>()
    };
    // The protect label and the kept label say for themselves what is meant.
    let has_other_purpose = new.meta.finalizers != old.meta.finalizers
        || ours(&new.meta.labels) != ours(&old.meta.labels)
        || ours(&new.meta.annotations) != ours(&old.meta.annotations)
        || matches!(new.detail, Detail::Reclaimed { .. });
    is_by_hand && !has_other_purpose
}

fn notice(summary: String) -> Finding {
    Finding::new(RuleId::Undo, summary, "")
}
