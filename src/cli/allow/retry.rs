//! What to do once an override stands: how to have the refused request made again, and whether it would now pass.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::selection::{Picked, of_owner};
use crate::cli::ask::{Basis, Opened};
use crate::cli::explain::dry_run;
use crate::cli::target::Found;
use crate::formats::text::NAMED;
use crate::model::shell::kubectl;
use crate::model::{Heard, Message, OwnerId, Request, RuleId, User, Verdict, message};
use crate::tools::adapter;

const CONCURRENT_QUESTIONS: usize = 8;

#[derive(Default)]
pub struct Next {
    pub steps: Vec<Message>,
    /// The denials that the override does not lift, as under a guardrail.
    pub refusals: Vec<Message>,
}

pub async fn next(picked: &[Picked], is_update: bool, basis: &Basis, opened: &Opened) -> Next {
    let objects: Vec<&Found> = picked.iter().filter(|it| it.change_of.is_none()).map(|it| &it.found).collect();
    let mut next =
        if objects.is_empty() { Next::default() } else { of_objects(&objects, is_update, basis, opened).await };
    let owners: BTreeSet<&OwnerId> = picked.iter().filter_map(|it| it.change_of.as_ref()).collect();
    for owner in &owners {
        next.refusals.extend(if_all_is_protected(owner, basis, opened).await);
    }
    if !owners.is_empty() {
        next.steps.insert(0, "Now upgrade, roll back or uninstall. What is protected needs its own override.".into());
    }
    next
}

/// The first refusal, if the override of the owner's change can let no delete through, as in a freeze.
async fn if_all_is_protected(owner: &OwnerId, basis: &Basis, opened: &Opened) -> Option<Message> {
    let api = basis.api.as_ref()?;
    let user = api.own_user().await.ok()?;
    let (objects, _) = of_owner(api, owner, opened).await.ok()?;
    let mut first = None;
    for Found { resource, object, record } in objects {
        let request = Request::delete(object, record, user.clone());
        let refusal = if basis.is_policy_unread {
            denial_among(&[dry_run::protection(api, &resource, &request).await?])?
        } else {
            let (decision, _) = opened.engine.survey(&request, basis.ctx()).await;
            decision.denial().filter(|denial| denial.rule == RuleId::Protected)?.headline().into()
        };
        first.get_or_insert(refusal);
    }
    first
}

async fn of_objects(allowed: &[&Found], is_update: bool, basis: &Basis, Opened { engine, .. }: &Opened) -> Next {
    if is_update {
        return Next { steps: vec!["Now run the refused update again.".into()], refusals: Vec::new() };
    }
    let user = match &basis.api {
        Some(api) => api.own_user().await.unwrap_or_default(),
        None => User::default(),
    };
    let ask = async |found: &Found| {
        let request = Request::delete(found.object.clone(), found.record.clone(), user.clone());
        let (decision, claims) = engine.survey(&request, basis.ctx()).await;
        let refusal = match heard(found, &request, basis).await {
            Some(heard) => denial_among(&heard),
            None => decision.denial().map(|denial| Message::from(denial.headline())),
        };
        (refusal, claims)
    };
    let answers: Vec<_> = stream::iter(allowed.iter().copied()).map(ask).buffered(CONCURRENT_QUESTIONS).collect().await;
    let mut next = Next::default();
    let mut pruners = BTreeSet::new();
    let mut keepers = BTreeSet::new();
    let mut by_hand = Vec::new();
    for (found, (refusal, claims)) in allowed.iter().zip(answers) {
        let (wanting, pruning): (Vec<_>, Vec<_>) = claims.claims.iter().partition(|claim| claim.wants());
        if pruning.is_empty() && refusal.is_none() {
            by_hand.push(kubectl("delete", &found.object.key, &[]));
        }
        next.refusals.extend(refusal);
        pruners.extend(pruning.iter().map(|claim| claim.owner.id.clone()));
        keepers.extend(wanting.iter().map(|claim| claim.owner.id.clone()));
    }
    next.steps.extend(pruners.iter().map(|owner| message![format!("If {owner} was refused, "), retry(owner)]));
    match &by_hand[..] {
        [] => {}
        [first, others @ ..] if others.len() < NAMED => {
            let mut step = message!["Run the refused delete again, or delete by hand with ", first.clone()];
            for command in others {
                step = message![step, " and ", command.clone()];
            }
            next.steps.push(step);
        }
        _ => next.steps.push("Run the refused delete again.".into()),
    }
    next.steps.extend(keepers.difference(&pruners).map(keeps));
    next
}

/// The webhook's own verdict, for a caller who cannot read the policy and so knows of no guardrail.
async fn heard(found: &Found, request: &Request, basis: &Basis) -> Option<Vec<Heard>> {
    if !basis.is_policy_unread {
        return None;
    }
    dry_run::verdict(basis.api.as_ref()?, &found.resource, request).await
}

/// The webhook's denial has its remedy in it, so it stays a message whose commands can be aimed.
fn denial_among(heard: &[Heard]) -> Option<Message> {
    let denial = heard.iter().find(|it| it.verdict == Verdict::Deny)?;
    Some(message![format!("[{}] ", denial.rule), denial.message.clone()])
}

/// Flux and kpt still list what they prune, so an owner that seems to want an object may be the one that was refused.
fn keeps(owner: &OwnerId) -> Message {
    message![format!("{owner} may make again what it still wants. If it was refused a prune, "), retry(owner)]
}

fn retry(owner: &OwnerId) -> Message {
    adapter(owner.tool).advisor.retry(owner).advice
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::aim::Aim;

    #[test]
    fn the_commands_in_the_webhook_s_denial_can_be_aimed() {
        let heard = [Heard::parse("[protected] It is. Run `kubectl get ns`", Verdict::Deny).unwrap()];
        let aim = Aim { context: Some("prod"), ..Aim::default() };
        assert_eq!(
            aim.message(&denial_among(&heard).unwrap()).to_string(),
            "[protected] It is. Run `kubectl --context=prod get ns`"
        );
    }
}
