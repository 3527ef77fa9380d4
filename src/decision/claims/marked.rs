//! Owners that are known only by their marks: a hub's, and those of tools that keep no list.

use std::sync::Arc;

use super::{Claim, Senders};
use crate::model::{Facts, Gap, Intent, Known, Object, Owner, Settings, Tool, User};
use crate::policy::Policy;
use crate::tools::{Applier, Backing, Marks, adapter, applier};

#[derive(Clone)]
pub struct MarkedOwner {
    /// Its owner has no records.
    pub claim: Claim,
    pub standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It wants the object, unless its hub is the one that asks.
    Claims,
    /// It only says which app the object is a part of.
    Groups,
    /// The same, and only because its hub's own deletes could not be told from others'.
    LacksHub,
}

impl MarkedOwner {
    /// For an object that no record lists.
    pub(super) fn of(
        object: &Object,
        senders: Senders,
        facts: &dyn Facts,
        policy: &Policy,
        settings: &Settings,
    ) -> Known<Option<Self>> {
        let Some(Applier { owner, is_binding, .. }) = applier(object, settings) else { return Ok(None) };
        if !policy.reads(owner.tool) {
            return Ok(None);
        }
        let with = |intent, standing| {
            let owner = Arc::new(Owner::new(owner.clone()));
            let claim = Claim { owner, intent, marks: Marks::This, backing: Backing::Marks, is_leaving: false };
            Ok(Some(Self { claim, standing }))
        };
        let Some(hub) = adapter(owner.tool).hub else { return with(Intent::Unsure, Standing::Groups) };
        match facts.owners(&owner) {
            Ok(here) if here.is_empty() => {}
            Err(Gap::Pending) => return Err(Gap::Pending),
            // The owner is in this cluster, and has let go of the object.
            Ok(_) | Err(Gap::Unreadable(_)) => return Ok(None),
        }
        let is_own = |user: &User| may_be_its_controller(user, owner.tool, policy);
        match senders {
            Senders::Anyone(request) if is_own(&request.user) => with(Intent::Unsure, Standing::Claims),
            // Nothing here shows whether a hub that deletes a Namespace or a CRD is also deleting what that holds.
            Senders::Only(request, _) if is_own(&request.user) => with(Intent::Unsure, Standing::Groups),
            _ if !is_binding => with(Intent::Unsure, Standing::Groups),
            _ if policy.names_a_hub() || hub.on_a_spoke(settings).has_account => with(Intent::Wanted, Standing::Claims),
            _ => with(Intent::Unsure, Standing::LacksHub),
        }
    }
}

fn may_be_its_controller(user: &User, tool: Tool, policy: &Policy) -> bool {
    let is_deploying = |(namespace, name): (&str, &str)| {
        (adapter(tool).is_controller_account)(name) || policy.is_deploy_account(namespace, name)
    };
    policy.is_hub(user) || user.service_account().is_some_and(is_deploying)
}
