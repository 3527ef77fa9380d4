//! Accidents waiting to happen. Each object's delete is put to the engine, over one snapshot of the cluster.

mod coverage;
mod exposure;
mod hazard;
mod hubs;
mod marks;
mod shared;
mod strays;

use std::collections::HashSet;

use self::coverage::Coverage;
use self::exposure::Exposure;
use self::hazard::Check;
pub use self::hazard::Hazard;
use self::hubs::UnknownHubs;
use self::shared::SharedObjects;
pub use self::strays::Listing;
use self::strays::Strays;
use crate::cli::audit::hubs::Candidates;
use crate::cluster::api::Api;
use crate::cluster::dump::Dump;
use crate::decision::claims::FoundClaims;
use crate::engine::{Engine, RequestContext};
use crate::model::shell::annotate;
use crate::model::{
    Decision, IndexView, Message, Object, ObjectKey, Operation, OwnerId, Record, Request, RuleId, User, message,
};
use crate::tools::{adapter, is_tracker};

#[derive(Default)]
pub struct Report {
    pub hazards: Vec<Hazard>,
    pub coverage: Coverage,
    pub exposure: Exposure,
    /// The records that could not be decoded, each with why.
    pub unreadable: Vec<String>,
    /// The owners that are taken to deploy to another cluster, and so make no claim here.
    pub remote: Vec<OwnerId>,
}

impl Report {
    /// Puts the hub's likely user into the fix of `unknown-hub`, if the audit records show one.
    pub async fn name_hubs(&mut self, api: &Api) {
        if let Some(hazard) = self.hazards.iter_mut().find(|hazard| hazard.check == Check::UnknownHub)
            && let Some(candidates) = Candidates::in_cluster(api).await
        {
            hazard.fix = hubs::fix(Some(&candidates.entry()));
        }
    }
}

/// The objects that a scan of `namespace` is about: all of them if it is empty. A tracker is where its owner is.
pub fn in_scope<'a>(files: &'a Dump, namespace: &'a str) -> impl Iterator<Item = &'a Object> {
    files.objects().map(|object| &**object).filter(move |Object { key, .. }| {
        let is_here = || {
            key.namespace() == namespace
                || *key == ObjectKey::of_namespace(namespace)
                || (key.namespace().is_empty()
                    && files.doomed_record(key).is_some_and(|record| &*record.owner.namespace == namespace))
        };
        !key.is_never_intercepted() && (namespace.is_empty() || is_here())
    })
}

/// `engine` must read from `files`. `progress` is called once an object.
pub async fn scan(
    engine: &Engine,
    files: &Dump,
    listing: &Listing,
    namespace: &str,
    ctx: RequestContext<'_>,
    progress: impl Fn(),
) -> Report {
    let index = engine.source().index();
    let mut strays = Strays::new(index, listing);
    let mut unknown_hubs = UnknownHubs::default();
    let mut scan =
        Scan { engine, report: Report::default(), shared: SharedObjects::default(), reported_owners: HashSet::new() };
    // Someone whom no exemption names, and who is no tool's controller.
    let user = User { name: "someone".into(), ..User::default() };
    for object in in_scope(files, namespace) {
        let mut request = Request::delete(object.clone(), files.doomed_record(&object.key), user.clone());
        // Every delete of a Namespace or a CRD looks like kpt's own, but nobody is deleting anything here.
        request.operation = Operation::Delete { orphans_dependents: false, has_uid_precondition: false };
        let (decision, claims) = engine.survey(&request, ctx).await;
        scan.note_findings(&request, &decision, &claims);
        if !object.is_terminating() {
            scan.shared.note(object, &claims, index);
            unknown_hubs.note(object, &claims);
            strays.note(object, &claims, &decision, index);
        }
        scan.report.hazards.extend(marks::hazards(object, ctx.now));
        scan.report.exposure.note(&object.key, &decision);
        scan.report.coverage.count(object, &claims, &decision);
        progress();
    }
    scan.report.hazards.extend(strays.hazards(index, namespace, ctx.now));
    scan.report.hazards.extend(unknown_hubs.hazard(index));
    scan.finish(namespace)
}

struct Scan<'a> {
    engine: &'a Engine,
    report: Report,
    shared: SharedObjects,
    /// A hazard of a whole owner is found on each of its objects. These have been reported, so later objects join them.
    reported_owners: HashSet<(RuleId, Vec<OwnerId>)>,
}

impl Scan<'_> {
    /// Most findings only show that an object is guarded. These show that its delete is on its way.
    fn note_findings(&mut self, request: &Request, decision: &Decision, claims: &FoundClaims) {
        let key = &request.object.key;
        for finding in decision.rulings.iter().map(|ruling| &ruling.finding) {
            let check = match (finding.rule, &request.record) {
                (RuleId::CurrentTracker, Some(record)) if is_tracker(key) => {
                    let owner = self.engine.source().index().last_seen_owner(&record.owner);
                    let trackers = adapter(record.owner.tool).trackers;
                    if !owner.zip(trackers).is_some_and(|(owner, trackers)| trackers.is_garbage(&owner, key)) {
                        continue;
                    }
                    Check::StaleTracker
                }
                (RuleId::CurrentTracker, _) => Check::DoomedTracker,
                (RuleId::ContestedOwner, _) => Check::ContestedObject,
                (RuleId::SharedObject | RuleId::MassPrune, _) if is_spared(&request.object, claims) => continue,
                (RuleId::SharedObject | RuleId::MassPrune, _) => Check::PendingPrune,
                _ => continue,
            };
            let mut hazard = Hazard::found(check, key, finding);
            hazard.fix = fix_before_prune(finding.rule, &request.object, claims).unwrap_or(hazard.fix);
            let is_of_owner = check == Check::DoomedTracker || finding.rule == RuleId::MassPrune;
            let is_same = |other: &&mut Hazard| {
                other.rule == hazard.rule && other.check == check && other.owners == hazard.owners
            };
            if !is_of_owner || self.reported_owners.insert((finding.rule, hazard.owners.clone())) {
                self.report.hazards.push(hazard);
            } else if let Some(first) = self.report.hazards.iter_mut().rfind(is_same) {
                first.objects.push(key.clone());
            }
        }
    }

    fn finish(mut self, namespace: &str) -> Report {
        let index = self.engine.source().index();
        self.report.hazards.extend(self.shared.hazards());
        // A doomed tracker is terminating because gcguard refuses its objects' deletes, so it is no stuck finalizer
        // too.
        let doomed = self.report.hazards.iter().filter(|hazard| hazard.check == Check::DoomedTracker);
        let doomed: HashSet<OwnerId> = doomed.flat_map(|hazard| hazard.owners.clone()).collect();
        let is_doomed = |key: &ObjectKey| index.record_at(key).is_some_and(|record| doomed.contains(&record.owner));
        let is_repeat = |hazard: &Hazard| hazard.check == Check::StuckFinalizer && hazard.objects.iter().any(is_doomed);
        self.report.hazards.retain(|hazard| !is_repeat(hazard));
        self.report.hazards.sort_by_key(|hazard| (hazard.is_warning, hazard.check));
        for owner in index.all_owners().iter().filter(|owner| namespace.is_empty() || owner.home() == namespace) {
            self.report.unreadable.extend(adapter(owner.id.tool).reader.fault(owner).map(Record::describe_fault));
        }
        self.report.remote = index.remote_owners();
        self.report.remote.retain(|owner| namespace.is_empty() || &*owner.namespace == namespace);
        self.report
    }
}

/// Whether each owner that is dropping the object will leave it in place, so that no delete is on its way.
fn is_spared(object: &Object, claims: &FoundClaims) -> bool {
    claims.pruning().all(|claim| {
        let tool = claim.adapter();
        if claim.is_leaving {
            claim.owner.anchor().is_some() && !tool.judge.takes_along(&claim.owner, object)
        } else {
            tool.judge.spares(&claim.owner, object)
        }
    })
}

/// The fix for a prune that has not been tried yet. A finding's own remedy assumes that gcguard has refused it.
fn fix_before_prune(rule: RuleId, object: &Object, claims: &FoundClaims) -> Option<Message> {
    match rule {
        RuleId::MassPrune => Some("Check that its source rendered in full, before it prunes.".into()),
        RuleId::SharedObject => {
            let pruner = claims.pruning().next().filter(|claim| !claim.is_leaving)?;
            let keep = annotate(object, &[&pruner.adapter().advisor.keep_mark(object)?]);
            Some(message![format!("To make {} leave it in place, run ", pruner.owner.id), keep])
        }
        _ => None,
    }
}
