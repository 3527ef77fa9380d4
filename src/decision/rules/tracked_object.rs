//! `tracked-object`: any other delete of an object that an owner wants.

use super::{Case, Rule, if_marks_are_stale, owner_names};
use crate::decision::claims::Claim;
use crate::model::shell::{allow, to_delete_anyway};
use crate::model::{Finding, Known, Message, ObjectKey, Owner, OwnerReference, RuleId, message, names};
use crate::tools::{Advice, Backing, adapter, advice, applier, record_kinds, record_status};

pub const RULE: Rule = Rule { on_delete: &[check], ..Rule::named(RuleId::TrackedObject) };

pub fn check(case: &Case) -> Known<Option<Finding>> {
    if is_harmless(case) || is_by_its_controller(case) {
        return Ok(None);
    }
    let claims = case.claims()?;
    // Those cases belong to `shared-object` and `current-tracker`.
    if claims.is_pruned() || claims.wanting(|_| true)?.iter().any(|claim| claim.doomed_tracker().is_some()) {
        return Ok(None);
    }
    let wanting = claims.wanting(|it| !acts_for(case, &it.owner) && !is_wholly_inside(case, &it.owner))?;
    let Some(first) = wanting.first() else { return Ok(None) };
    let finding = if first.backing == Backing::Marks {
        if has_marks_of_account(case, &first.owner)? {
            return Ok(None);
        }
        by_marks(case, &first.owner)
    } else {
        let summary = format!("{} is still wanted by {}.", case.object.key, owner_names(wanting.iter().copied()));
        Finding::new(RuleId::TrackedObject, summary, remedy(case, first))
    };
    Ok(Some(Finding { owners: claims.summaries(), ..finding }))
}

/// The marks may have outlived their owner, or the requester may be a hub that the policy does not name.
fn by_marks(case: &Case, owner: &Owner) -> Finding {
    let key = &case.object.key;
    let summary =
        format!("{key} has the marks of {}, taken to be a hub's. You are not among the policy's hubs.", owner.id);
    let is_kept = adapter(owner.id.tool).advisor.keep_mark(case.object).is_some()
        && !case.object_status(owner.id.tool).is_prunable;
    let proper_delete =
        if is_kept { Message::default() } else { message!["To delete it, ", advice(owner).proper_delete, ". "] };
    let remedy = message![proper_delete, if_marks_are_stale(key), to_delete_anyway(case.object)];
    Finding::new(RuleId::TrackedObject, summary, remedy)
}

/// A person mostly wants the object made again, to change a selector or to rotate a Secret. Not so if more would go with it.
fn remedy(case: &Case, wanting: &Claim) -> Message {
    let Advice { proper_delete, remake, .. } = advice(&wanting.owner);
    let key = &case.object.key;
    let takes_more = key.is_namespace() || key.is_crd() || key.is_pvc() || case.request.record.is_some();
    if takes_more || !case.request.user.is_person() {
        return message!["To delete it, ", proper_delete, ". ", to_delete_anyway(case.object)];
    }
    let allow = allow(case.object, names::ALLOW_DELETE);
    message![
        "To have it made again, run ",
        allow,
        ", delete it, and ",
        remake,
        ". To remove it for good, ",
        proper_delete,
        "."
    ]
}

/// Deleting a Job is how it is run again, and orphaning a StatefulSet's pods is how its immutable fields are changed.
/// From KubeVela 1.11 a tracker lists a chart's revisions, which Helm goes on trimming.
fn is_harmless(case: &Case) -> bool {
    case.object.key.is("batch", "Job")
        || record_status(case.object).may_be_trimmed
        || (case.request.orphans_dependents() && case.object.key.is("apps", "StatefulSet"))
}

/// An operator can adopt what a chart made, as KEDA does an autoscaler, and it then deletes and remakes that as it sees
/// fit. Nothing says which account is the operator's, so any but a deploy controller's is taken for it.
fn is_by_its_controller(case: &Case) -> bool {
    let is_operator = |reference: &OwnerReference| {
        reference.controller == Some(true) && !record_kinds().any(|kind| kind.holds(&reference.key("")))
    };
    case.object.meta.owner_references.iter().any(is_operator) && case.ordinary_account().is_some()
}

/// A ServiceAccount that the owner deploys, such as a hook's or an operator's, acts for it.
fn acts_for(case: &Case, owner: &Owner) -> bool {
    case.ordinary_account()
        .is_some_and(|(namespace, name)| owner.lists(&ObjectKey::new("", "ServiceAccount", namespace, name)))
}

/// The same for an owner that is known by its marks.
fn has_marks_of_account(case: &Case, owner: &Owner) -> Known<bool> {
    let Some((namespace, name)) = case.ordinary_account() else { return Ok(false) };
    let account = case.facts.object(&ObjectKey::new("", "ServiceAccount", namespace, name))?;
    Ok(account.and_then(|account| applier(&account, case.finder.settings())).is_some_and(|it| it.owner == owner.id))
}

/// A preview namespace that its own release lists: the owner and all that it has go with the Namespace.
fn is_wholly_inside(case: &Case, owner: &Owner) -> bool {
    let key = &case.object.key;
    key.is_namespace()
        && owner.home() == key.name()
        && owner.lists(key)
        && owner.entries().all(|entry| key.is_meant_by(&entry.key) || entry.key.namespace() == key.name())
}
