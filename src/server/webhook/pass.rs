//! Some controllers take no notice of a refused delete, and try again only if the status write that ends their pass fails.
//! So that write is refused too. It is no verdict on anything, so it has no audit line.

use jiff::Timestamp;
use tokio::time::timeout;

use super::Guard;
use super::review::StatusWrite;
use crate::model::RuleId;
use crate::policy::Mode;
use crate::tools::argocd;

/// The message with which to refuse this status write, or `None` to let it pass.
pub async fn end_of_pass(guard: &Guard, StatusWrite { key, forgotten }: &StatusWrite) -> Option<String> {
    if guard.pause.cap(guard.policy.borrow().clone(), Timestamp::now()).mode != Mode::Enforce {
        return None;
    }
    let rule = if let Some(rule) = forgotten {
        *rule
    } else {
        // Up to Argo CD 3.4, an ApplicationSet's status says nothing of a refusal, so the holds are asked.
        let was_refused = guard.engine.holds().shared()?.end_pass(argocd::set_at(key)?);
        if !timeout(guard.deadline, was_refused).await.ok()? {
            return None;
        }
        RuleId::MassTeardown
    };
    Some(format!("[{rule}] A delete by {key} was refused. So is this write, to make it try again."))
}
