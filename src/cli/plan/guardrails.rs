//! The guardrails, for a caller who may not read the policy: the webhook is sent each delete as a dry run.

use futures::{StreamExt, stream};

use crate::cli::explain::dry_run;
use crate::cluster::api::{Api, Types};
use crate::engine::{Forecast, Step};
use crate::model::{Action, Finding, RuleId, Ruling, Verdict};

const CONCURRENT_QUESTIONS: usize = 8;

/// Refuses each delete that the webhook refuses as protected, and that the default policy has not.
pub async fn add_refusals(forecast: &mut Forecast, api: &Api, types: &Types) {
    let is_open = |step: &&mut Step| {
        step.request.is_delete() && step.decision.denial().is_none_or(|denial| denial.rule != RuleId::Protected)
    };
    let ask = async |step: &mut Step| {
        let key = &step.request.object.key;
        let Some((resource, _)) = types.place(key) else { return };
        let Some(heard) = dry_run::protection(api, resource, &step.request).await else { return };
        let finding =
            Finding::new(RuleId::Protected, format!("The webhook refuses the delete of {key}."), heard.message);
        step.decision.rulings.insert(0, Ruling { finding, verdict: Verdict::Deny, enforced: Action::Deny });
    };
    stream::iter(forecast.deletes.iter_mut().filter(is_open)).for_each_concurrent(CONCURRENT_QUESTIONS, ask).await;
}
