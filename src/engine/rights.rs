//! Finds out which of a denial's commands its requester may not run.

use super::{Engine, RequestContext};
use crate::decision::reader::is_reader;
use crate::decision::verdict::Assessment;
use crate::model::{Facts, Request, Right};

impl Engine {
    /// It takes an access review for each right, and none for a request that passes. One that fails changes no word.
    pub async fn review_rights(&self, request: &Request, assessment: &mut Assessment, ctx: RequestContext<'_>) {
        let user = &request.user;
        if user.is_superuser() || !is_reader(user, ctx.policy) {
            return;
        }
        let rights = assessment.rights_in_remedies();
        if rights.is_empty() {
            return;
        }
        let lacked = |facts: &dyn Facts| {
            let is_lacked = |right: &&Right| facts.may(user, (*right).clone()) == Ok(false);
            rights.iter().filter(is_lacked).cloned().collect()
        };
        // The verdict stands already, so its wording must not use up the time in which it can be delivered.
        assessment.lacked_rights = self.gather(RequestContext { deadline: ctx.deadline / 2, ..ctx }, lacked).await;
    }
}
