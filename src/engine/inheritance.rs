//! Hands an override down to the owners that go with its object. Flux's finalizer and the garbage collector do not wait
//! for those, so the object and its annotation are gone by the time that their own finalizers run.

use tokio::time::timeout;

use super::{Engine, RequestContext};
use crate::decision::supervision::objection;
use crate::decision::verdict::Assessment;
use crate::model::{Action, Finding, Request, RuleId, Target};
use crate::state::holds::{self, Inheritance};

impl Engine {
    pub(super) async fn inherit(&self, request: &Request, assessment: &mut Assessment, ctx: RequestContext<'_>) {
        if !assessment.deleted_owners().is_empty()
            && let Ok(Some(grant)) =
                timeout(ctx.deadline, self.holds.inherited_by(assessment.deleted_owners(), ctx.now)).await
            && objection(ctx.policy, &request.user, &grant).is_none()
        {
            assessment.inherit(grant);
        }
    }

    /// It is stored before the delete is answered, so that every replica finds it.
    pub(super) async fn hand_down(&self, request: &Request, assessment: &mut Assessment, ctx: RequestContext<'_>) {
        if request.dry_run {
            return;
        }
        let Some((grant, heirs)) = assessment.to_hand_down() else { return };
        let object = &request.object;
        let inheritance = Inheritance {
            from: Target::object(&object.key, &object.meta.uid),
            grant: grant.clone(),
            heirs: heirs.to_vec(),
            time: ctx.now,
        };
        let stored = timeout(ctx.deadline, self.holds.hand_down(inheritance)).await;
        if let Err(cause) = stored.unwrap_or(Err(holds::Error::Late)) {
            let summary = format!(
                "The override of {} ends when that has gone, because {cause}. An app below it may then need its own.",
                object.key
            );
            assessment.add(Finding::new(RuleId::PartialEvidence, summary, ""), Action::Warn);
        }
    }
}
