//! Whose object a delete is about, by the index alone. The trail and undo both ask it, of deletes that have passed.

use jiff::Timestamp;

use crate::cluster::index::Index;
use crate::decision::claims::{Claim, ClaimFinder, Senders, Standing};
use crate::model::{IndexView, Intent, OwnerClaim, OwnerId, Request};
use crate::policy::Policy;
use crate::tools::{Backing, Marks, owner_of_record};

pub struct Attribution {
    /// The owner of which the object is a record.
    pub record_of: Option<OwnerId>,
    /// The owners that list the object.
    pub listers: Vec<OwnerClaim>,
    /// The claim of the one that has most likely deployed it.
    pub deployer: Option<Claim>,
    /// That one is a hub's, and the hub's user is not known.
    pub lacks_hub: bool,
}

impl Attribution {
    pub fn of(request: &Request, index: &Index, policy: &Policy, now: Timestamp) -> Self {
        let object = &request.object;
        let record_of = owner_of_record(object, request.record.as_deref());
        let Ok(found) = ClaimFinder::new(index, policy, now).find(object, Senders::Anyone(request)) else {
            // The index is stale, and knows no more than who has listed the object.
            let unsure = |owner| OwnerClaim { owner, intent: Intent::Unsure };
            let listers = index.listers(&object.key).into_iter().map(unsure).collect();
            return Self { record_of, listers, deployer: None, lacks_hub: false };
        };
        let listers = found.with_marks().map(Claim::summary).collect();
        // A tenant can write a record that lists anything, so a leftover entry counts only with the object's own marks.
        let is_credible = |claim: &&Claim| claim.marks == Marks::This || claim.backing != Backing::Leftover;
        let credible = found.with_marks().filter(is_credible);
        let deployer = credible.min_by_key(|claim| (claim.wants(), claim.marks != Marks::This)).cloned();
        let lacks_hub = found.by_marks.is_some_and(|marked| marked.standing == Standing::LacksHub);
        Self { record_of, listers, deployer, lacks_hub }
    }
}
