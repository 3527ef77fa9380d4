//! The deletes that any upgrade or rollout sends, and that take nothing of the app's. Guardrails let them pass.

use super::Case;
use crate::model::{EntryState, Known};
use crate::policy::Guardrail;
use crate::tools::record_status;

/// A tenant can make an object look like a hook, so a lasting guardrail that names its kind goes on covering it.
pub fn is_spared_by(guardrail: &Guardrail, case: &Case) -> Known<bool> {
    if guardrail.is_about_access() {
        return Ok(case.request.user.is_platform());
    }
    let is_broad = guardrail.is_freeze() || !guardrail.names_kinds();
    let is_declared = guardrail.is_built_in && case.kinds().is_due_to_go(case.object, &case.request.user, case.now);
    Ok(is_declared || record_status(case.object).may_be_trimmed || (is_broad && (is_churn(case) || is_hook(case)?)))
}

fn is_churn(case @ Case { object, request, .. }: &Case) -> bool {
    let user = &request.user;
    case.kinds().churns(&object.key)
        && (user.is_control_plane() || (object.has_controller() && user.service_account().is_some()))
}

fn is_hook(case @ Case { object, facts, .. }: &Case) -> Known<bool> {
    let key = &object.key;
    if !object.is_marked_as_hook() || key.is_pvc() || key.is_namespace() || key.is_crd() {
        return Ok(false);
    }
    // Argo CD lists a hook only while its sync runs, and a spoke has no list.
    if key.is("batch", "Job") || case.is_by_hub() {
        return Ok(true);
    }
    for id in facts.index().listers(key) {
        if facts.owners(&id)?.iter().flat_map(|it| it.records()).any(|it| it.lists(key) == Some(EntryState::Hook)) {
            return Ok(true);
        }
    }
    Ok(false)
}
