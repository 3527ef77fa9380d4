//! Whether a live Namespace is the one that an object was deleted from. Another team may have taken the name since, and must
//! not get the first team's Secrets and volumes.

use super::compare;
use super::manifest::trace_name;
use super::outcome::NotBack;
use super::plan::Planner;
use crate::formats::text::{first_few, prose};
use crate::model::{ObjectKey, message};
use crate::tools::marked_owners;
use crate::undo::FullObject;
use crate::undo::contents::Item;

pub const RBAC: &str = "rbac.authorization.k8s.io";

/// Whether the Namespace was created after the item, and so cannot be the one that held it.
pub fn is_newer(namespace: &FullObject, item: &Item) -> bool {
    namespace.created() > Some(item.existed_at())
}

/// Whether a restore has made the one from the other, or one deploy tool's owner has made both.
pub fn continues(new: &FullObject, old: &FullObject) -> bool {
    let owners = marked_owners(&old.object);
    new.object.meta.managed_fields.iter().any(|manager| manager.name == trace_name(old))
        || (!owners.is_empty() && owners == marked_owners(&new.object))
}

impl Planner<'_> {
    /// Fails unless the item has its own Namespace to go to.
    pub(super) fn check_namespace(&self, item: &Item) -> Result<(), NotBack> {
        let is_namespace = item.key().is_namespace();
        let key = if is_namespace { item.key().clone() } else { ObjectKey::of_namespace(item.key().namespace()) };
        if key.name().is_empty() || self.coming.contains(&key) {
            return Ok(());
        }
        let into = || self.options.command(&["--into", key.name()]);
        let Some(live) = self.live.standing(&key)? else {
            return match self.outcomes.get(&key) {
                _ if is_namespace => Ok(()),
                Some(_) => Err(NotBack::Failed(format!("it waits for {key}").into())),
                None => Err(NotBack::LeftOut(message![format!("{key} is gone. Make it again, and run "), into()])),
            };
        };
        if !is_newer(live, item) || self.options.into.iter().any(|name| name == key.name()) {
            return Ok(());
        }
        let old = if is_namespace { Some(item) } else { self.incident.namespace_of(item) };
        let doubt = match old {
            Some(old) => self.doubt_about(live, old)?,
            None => Some("nothing shows who had the old one".into()),
        };
        let Some(doubt) = doubt else { return Ok(()) };
        Err(NotBack::LeftOut(message![
            format!("{key} has been made again, and may be someone else's: {doubt}. If it is the same team's, run "),
            into()
        ]))
    }

    fn doubt_about(&self, live: &FullObject, old: &Item) -> Result<Option<String>, NotBack> {
        if continues(live, &old.saved) {
            return Ok(None);
        }
        let differences = compare::in_metadata(&old.saved, live);
        if !differences.is_empty() {
            return Ok(Some(format!("it differs in the {}", first_few(&differences, differences.len()))));
        }
        let is_old = |binding: &FullObject| {
            let mut saved = self.incident.everything().filter(|item| item.id == old.id && item.key() == binding.key());
            saved.any(|item| compare::in_body(&item.saved, binding).is_empty())
        };
        let bindings = self.live.all(RBAC, "RoleBinding", live.key().name())?;
        let new = bindings.into_iter().find(|binding| !is_old(binding));
        Ok(new.map(|binding| format!("the RoleBinding {} lets others in", prose(binding.key().name()))))
    }
}
