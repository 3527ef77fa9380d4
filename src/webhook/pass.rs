//! An ApplicationSet ends each pass by writing its status. Up to Argo CD 3.4 it takes no notice of a refused delete, and
//! tries again only if that write fails. So the write is refused while a plan needs another pass, and one that follows a
//! pass with no refusal ends the plan. It is no verdict on anything, so it has no audit line.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::Guard;
use crate::model::{Leads, ObjectKey, RuleId};
use crate::policy::Mode;
use crate::tools::argocd;

/// How long another replica's count of the pass's last delete gets to come through the watch.
const WATCH_LAG: Duration = Duration::from_millis(250);

/// Gives the refusal.
pub async fn end_of_pass(guard: &Guard, key: &ObjectKey) -> Option<String> {
    let (shared, index, now) = (guard.engine.holds().shared()?, guard.engine.source().index(), Timestamp::now());
    let parent = argocd::set_at(key)?;
    if guard.pause.cap(guard.policy.borrow().clone(), now).mode != Mode::Enforce {
        return None;
    }
    sleep(WATCH_LAG).await;
    if shared.is_fresh() && !shared.last_seen().book.parents().iter().any(|it| it.id() == parent) {
        return None;
    }
    let book = timeout(guard.deadline, shared.read()).await.ok()?.ok()?.book;
    let children: Vec<_> = index.dependents(key).iter().filter_map(|child| index.record_at(child)).collect();
    let intact = children.iter().filter_map(|child| child.anchor.as_ref()).filter(|child| !child.is_terminating());
    let intact: HashSet<&str> = intact.map(|child| &*child.meta.uid).collect();
    if book.awaits_a_pass(&parent, now, |uid| intact.contains(uid)) {
        let rule = RuleId::MassTeardown;
        return Some(format!("[{rule}] A delete by {key} was refused. So is this write, to make it try again."));
    }
    book.parents().into_iter().filter(|it| it.id() == parent).for_each(|parent| shared.forget(parent, now));
    None
}
