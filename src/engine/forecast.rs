//! What a change would delete, and how each delete would be answered.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use futures::future::join_all;
use jiff::SignedDuration;

use super::team_view::TeamView;
use super::{Engine, RequestContext};
use crate::decision::impact::{Edge, Goal, Impact, Taken};
use crate::decision::judge::judge;
use crate::decision::rehearsal::{Fate, Rehearsal};
use crate::decision::rules::{Case, ScaleDown};
use crate::decision::verdict::Assessment;
use crate::model::{Change, Decision, Facts, Gap, Known, Object, ObjectKey, Operation, Owner, Record, Request, User};
use crate::tools::adapter;

/// Long enough for deletes that come side by side to have been counted.
const BETWEEN_TRIES: SignedDuration = SignedDuration::from_secs(3);

pub struct Step {
    pub request: Request,
    pub decision: Decision,
    pub impact: Impact,
    /// What `decision` is made from.
    assessment: Assessment,
}

#[derive(Default)]
pub struct Forecast {
    /// The request that begins the change: Helm's write of its plan, or the delete of the owner's own object.
    pub opening: Option<Step>,
    /// The owner's deletes, and its updates that make a StatefulSet give up claims.
    pub deletes: Vec<Step>,
    /// How many objects the owner would let go of, and leave in place.
    pub spared: usize,
    /// The keys that would go, and under which there is no object.
    pub missing: Vec<ObjectKey>,
    /// The deletes that the owner might not send after all, by the reason.
    pub in_doubt: BTreeMap<&'static str, Vec<ObjectKey>>,
    /// Why some deletes could not be foreseen.
    pub gaps: Vec<String>,
}

impl Engine {
    /// `user` asks for the change. The deletes are theirs too, unless the owner has a controller.
    pub async fn forecast(&self, change: &Arc<Change>, user: &User, ctx: RequestContext<'_>) -> Known<Forecast> {
        self.forecast_by(change, user, None, ctx).await
    }

    /// As [`Self::forecast`], for a caller who may read only the owner's namespace.
    pub async fn forecast_for_team(
        &self,
        change: &Arc<Change>,
        user: &User,
        ctx: RequestContext<'_>,
    ) -> Known<Forecast> {
        let forecast = self.gather(ctx, |facts| foresee(change, user, None, &TeamView(facts), ctx)).await?;
        Ok(self.counted_twice(forecast, ctx).await)
    }

    /// As [`Self::forecast`]. With a `sender`, the deletes are that user's.
    pub async fn forecast_by(
        &self,
        change: &Arc<Change>,
        user: &User,
        sender: Option<&User>,
        ctx: RequestContext<'_>,
    ) -> Known<Forecast> {
        let forecast = self.gather(ctx, |facts| foresee(change, user, sender, facts, ctx)).await?;
        Ok(self.counted_twice(forecast, ctx).await)
    }

    /// Another engine's forecast, with the verdicts of this one, to which the deletes come unannounced.
    pub async fn judge_unannounced(&self, foreseen: Forecast, ctx: RequestContext<'_>) -> Forecast {
        let assess = |facts: &dyn Facts| -> Vec<Assessment> {
            foreseen.deletes.iter().map(|step| judge(&step.request, facts, ctx.policy, ctx.now).assessment).collect()
        };
        let assessments = self.gather(ctx, assess).await;
        let deletes =
            foreseen.deletes.into_iter().zip(assessments).map(|(step, assessment)| Step { assessment, ..step });
        self.counted_twice(Forecast { opening: None, deletes: deletes.collect(), ..foreseen }, ctx).await
    }

    /// One request by itself, as a step of a forecast.
    pub async fn step(&self, request: Request, ctx: RequestContext<'_>) -> Step {
        let assessment = self.assess(&request, ctx).await;
        Step { request, decision: assessment.decision(), impact: Impact::default(), assessment }
    }

    async fn counted_twice(&self, mut forecast: Forecast, ctx: RequestContext<'_>) -> Forecast {
        // The holds know a plan only once all of it has been tried, so it is the second try that tells.
        let engine = self.clone().with_holds(self.holds.scratch_copy());
        let later = RequestContext { now: ctx.now.saturating_add(BETWEEN_TRIES).unwrap_or(ctx.now), ..ctx };
        let mut steps: Vec<&mut Step> = forecast.opening.iter_mut().chain(&mut forecast.deletes).collect();
        for step in &steps {
            engine.count(&step.request, &mut step.assessment.clone(), ctx).await;
        }
        for step in &mut steps {
            engine.count(&step.request, &mut step.assessment, later).await;
        }
        let decisions = steps.into_iter().map(async |step| {
            self.review_rights(&step.request, &mut step.assessment, ctx).await;
            step.decision = step.assessment.decision();
        });
        join_all(decisions).await;
        forecast
    }
}

fn foresee(
    change: &Arc<Change>,
    user: &User,
    sender: Option<&User>,
    facts: &dyn Facts,
    ctx: RequestContext,
) -> Known<Forecast> {
    let gone = || Gap::Unreadable(format!("{} has nothing deployed", change.owner));
    let owner = facts.owners(&change.owner)?.pop().ok_or_else(gone)?;
    let tool = adapter(owner.id.tool);
    if let Some(fault) = tool.reader.fault(&owner).map(Record::describe_fault) {
        return Err(Gap::Unreadable(fault));
    }
    let rehearsal = Rehearsal::of(change, &owner, facts, ctx.now).ok_or_else(gone)?;
    let controller = || tool.planner.controller(&owner, &facts.index().settings());
    let sender = sender.cloned().or_else(controller).unwrap_or_else(|| user.clone());
    let step = |request: Request, facts: &dyn Facts, goal: Option<Goal>| Step {
        decision: Decision::default(),
        assessment: judge(&request, facts, ctx.policy, ctx.now).assessment,
        impact: goal.map(|goal| Impact::of(&request, facts, ctx.policy, goal)).unwrap_or_default(),
        request,
    };
    let opening = opening(change, &owner, &rehearsal, user, &sender, facts)?;
    let mut forecast = Forecast { opening: opening.map(|request| step(request, facts, None)), ..Forecast::default() };
    let mut seen = HashSet::new();
    for key in &rehearsal.dropped {
        match rehearsal.fate(key, &sender) {
            Ok(Fate::Deleted(delete)) if seen.insert(delete.object.key.clone()) => {
                if let Some(why) = rehearsal.doubt(&delete.object) {
                    forecast.in_doubt.entry(why).or_default().push(delete.object.key.clone());
                }
                forecast.deletes.push(step(*delete, &rehearsal, Some(Goal::Everything)));
            }
            Ok(Fate::Missing) => forecast.missing.push(key.clone()),
            Ok(Fate::Spared) => forecast.spared += 1,
            Err(Gap::Unreadable(why)) => forecast.gaps.push(why),
            Ok(_) | Err(Gap::Pending) => {}
        }
    }
    match rehearsal.scalings(&sender) {
        Ok(updates) => {
            for update in updates {
                let impact = given_up(&update, &rehearsal, ctx, &mut forecast);
                if !impact.taken.is_empty() {
                    forecast.deletes.push(Step { impact, ..step(update, &rehearsal, None) });
                }
            }
        }
        Err(Gap::Unreadable(why)) => forecast.gaps.push(why),
        Err(Gap::Pending) => {}
    }
    Ok(forecast)
}

/// The claims that a StatefulSet gives up by this update, and the volumes that are wiped with them.
fn given_up(update: &Request, facts: &dyn Facts, ctx: RequestContext, forecast: &mut Forecast) -> Impact {
    let mut impact = Impact::default();
    let Ok(Some(scale_down)) = ScaleDown::of(&Case::new(update, facts, ctx.policy, ctx.now, None)) else {
        return impact;
    };
    for key in scale_down.claims {
        match facts.object(&key) {
            Ok(Some(claim)) => {
                let delete = Request::delete(Object::clone(&claim), None, User::garbage_collector());
                let mut along = Impact::of(&delete, facts, ctx.policy, Goal::Volumes);
                impact.taken.append(&mut along.taken);
                impact.gaps.append(&mut along.gaps);
                let with = update.object.key.clone();
                impact.taken.insert(key, Taken { object: claim, with, edge: Edge::OwnerReference });
            }
            Ok(None) => forecast.missing.push(key),
            Err(Gap::Unreadable(why)) => forecast.gaps.push(why),
            Err(Gap::Pending) => {}
        }
    }
    impact
}

fn opening(
    change: &Arc<Change>,
    owner: &Owner,
    rehearsal: &Rehearsal,
    user: &User,
    sender: &User,
    facts: &dyn Facts,
) -> Known<Option<Request>> {
    if change.is_uninstall()
        && let Some(anchor) = owner.anchor()
    {
        let record = facts.index().record_at(&anchor.key);
        return Ok(facts
            .object(&anchor.key)?
            .map(|anchor| Request::delete(Object::clone(&anchor), record, user.clone())));
    }
    Ok(rehearsal.announcement.as_ref().map(|announcement| Request {
        operation: Operation::Create,
        change: Some(change.clone()),
        ..Request::delete(Object::bare(announcement.record.clone()), None, sender.clone())
    }))
}
