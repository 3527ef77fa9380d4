//! What an app is, for every rule that counts them: the workloads of one owner, or those of one namespace that no owner
//! has deployed. It is taken down when none of them stays.

use std::collections::BTreeMap;
use std::fmt;

use super::Case;
use super::contents::{claims_on_one, loses_its_owners};
use crate::decision::impact::{Edge, Goal, Taken, listed};
use crate::formats::text::first_few;
use crate::model::{Gap, IndexView, Intent, Known, Object, ObjectKey, Owner, OwnerId, Target, collect_facts};
use crate::policy::Mode;
use crate::tools::Backing;

/// How many of an app's other workloads are read, to see that it goes on running.
const MAX_CONFIRMED: usize = 4;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum AppId {
    Namespace(String),
    Owner(OwnerId),
    /// An owner that is known by its marks. Its own namespace is not one of this cluster's, so this is one that it deploys to.
    Marked {
        owner: OwnerId,
        marks: String,
        namespace: String,
    },
}

impl AppId {
    fn namespace(&self) -> &str {
        match self {
            Self::Namespace(name) | Self::Marked { namespace: name, .. } => name,
            Self::Owner(owner) => &owner.namespace,
        }
    }
}

/// Safe to print.
impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Namespace(name) => ObjectKey::of_namespace(name).fmt(f),
            Self::Owner(owner) | Self::Marked { owner, .. } => owner.fmt(f),
        }
    }
}

/// An app that a delete takes workloads from.
pub struct App {
    pub id: AppId,
    /// Those that it takes. There is at least one.
    pub workloads: Vec<ObjectKey>,
    /// Others of its workloads stay.
    pub goes_on_running: bool,
}

impl App {
    /// `None` with no workloads.
    pub fn losing(id: AppId, workloads: Vec<ObjectKey>) -> Option<Self> {
        (!workloads.is_empty()).then_some(Self { id, workloads, goes_on_running: false })
    }

    /// The owner with all that its records list and the index sees running.
    pub fn running(owner: &Owner, index: &dyn IndexView) -> Option<Self> {
        let running = listed::workloads(owner).filter(|key| index.running(key.as_str()).is_some());
        Self::losing(AppId::Owner(owner.id.clone()), running.cloned().collect())
    }

    /// As a budget stores it.
    pub fn target(&self, index: &dyn IndexView) -> Target {
        let sample_workload = self.workloads.first().map(ObjectKey::as_str).unwrap_or_default();
        let target = Target {
            name: self.id.to_string(),
            namespace: Some(self.id.namespace().into()),
            uid: index.running(sample_workload).unwrap_or_default(),
            weight: 1,
            sample_workload: sample_workload.into(),
            marks: if let AppId::Marked { marks, .. } = &self.id { Some(marks.clone()) } else { None },
            ..Target::default()
        };
        target.taking(&self.workloads)
    }
}

#[derive(Default)]
pub struct Apps {
    pub all: Vec<App>,
    /// Why there may be more.
    pub gap: Option<Gap>,
}

impl Apps {
    /// From the walk. The goal is workloads, or running ones.
    pub fn taken(case: &Case, goal: Goal) -> Known<Self> {
        let impact = case.impact(goal)?;
        let is_sought =
            |object: &Object| if goal == Goal::Running { object.is_running() } else { object.key.is_workload() };
        let sought = impact.taken.values().filter(|taken| is_sought(&taken.object));
        let lost = collect_facts(sought.map(|taken| Ok(is_lost(case, taken)?.then_some(&taken.object.key))))?;
        let with_apps = lost.into_iter().flatten().map(|key| match impact.deployer_of(key) {
            Some(owner) => (AppId::Owner(owner.clone()), key),
            None => (AppId::Namespace(key.namespace().into()), key),
        });
        Ok(Self { gap: impact.gaps.first().cloned(), ..Self::grouping(with_apps) })
    }

    /// From the records alone.
    pub fn listed_under(index: &dyn IndexView, anchor: &ObjectKey) -> Self {
        let owners = listed::owners_under(index, anchor);
        Self::grouping(
            owners.iter().flat_map(|owner| listed::workloads(owner).map(|key| (AppId::Owner(owner.id.clone()), key))),
        )
    }

    fn grouping<'a>(workloads: impl Iterator<Item = (AppId, &'a ObjectKey)>) -> Self {
        let mut by_app = BTreeMap::<AppId, Vec<ObjectKey>>::new();
        for (app, workload) in workloads {
            by_app.entry(app).or_default().push(workload.clone());
        }
        Self { all: by_app.into_iter().filter_map(|(id, workloads)| App::losing(id, workloads)).collect(), gap: None }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn all_workloads(&self) -> Vec<ObjectKey> {
        self.all.iter().flat_map(|app| &app.workloads).cloned().collect()
    }

    /// Only two, since `gcguard holds show` names more.
    pub fn name_workloads(&self) -> String {
        let workloads = self.all_workloads();
        first_few(workloads.iter().take(2), workloads.len())
    }
}

/// Whether one of `others` goes on running, and is one that `counts`. The index may not have heard of a delete that came
/// just before, so they are read.
pub fn any_stays(
    case: &Case,
    lost: &[ObjectKey],
    mut others: Vec<ObjectKey>,
    counts: impl Fn(&Object) -> Known<bool>,
) -> Known<bool> {
    others.retain(|key| !lost.contains(key));
    others.sort_unstable();
    if case.policy.mode == Mode::Enforce
        && others.first().zip(lost.iter().min()).is_some_and(|(other, own)| own < other)
    {
        case.facts.let_others_go_first()?;
    }
    let read = collect_facts(others.iter().take(MAX_CONFIRMED).map(|key| case.facts.object(key)))?;
    let staying = read.iter().flatten().filter(|other| other.is_running() && !other.is_terminating());
    Ok(collect_facts(staying.map(|other| counts(other)))?.contains(&true))
}

/// A workload is no loss in an ephemeral namespace, nor if it goes with its Namespace and was going anyway.
fn is_lost(case: &Case, Taken { object, edge, .. }: &Taken) -> Known<bool> {
    if case.facts.namespace(object.key.namespace())?.is_some_and(|namespace| namespace.is_ephemeral_namespace()) {
        return Ok(false);
    }
    if *edge != Edge::Contents {
        return Ok(true);
    }
    let claims = claims_on_one(case, object)?;
    // Every Namespace review looks like kpt's own, so an unsure inventory shows nothing.
    let is_meant = claims.pruning().any(|claim| claim.intent == Intent::Dropping || claim.backing != Backing::Leftover);
    if is_meant && claims.is_abandoned()? {
        return Ok(false);
    }
    Ok(!loses_its_owners(case, object, &|_| false)?)
}
