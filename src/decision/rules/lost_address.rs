//! A check of `data-loss`: the delete gives up a LoadBalancer's address that is not reserved. Most such deletes are meant, so it
//! only warns, and is worth no read of its own.

use super::Case;
use crate::decision::impact::{Edge, Goal};
use crate::formats::text::{first_few, prose};
use crate::model::{Detail, Finding, Known, Message, Object, ObjectKey, Recheck, RuleId, Summary};

pub fn check(case: &Case) -> Known<Option<Finding>> {
    let key = &case.object.key;
    let finding = if let Some(address) = address_of(case.object) {
        let effect = format!("give up its address {}, which is not reserved.", prose(address));
        Finding::new(RuleId::DataLoss, Summary::of_deleting(key, effect), "")
    } else if key.is_namespace() {
        // `namespace-in-use` has the same list read, and reports it if that fails.
        let impact = case.impact(Goal::Contents)?;
        let (services, addresses) = lost_with(impact.by(Edge::Contents).map(|taken| &*taken.object));
        if services.is_empty() {
            return Ok(None);
        }
        let start = Summary::of_deleting(key, "give up each address in it that is not reserved:");
        let finding = Finding::listing(RuleId::DataLoss, start, &addresses, addresses.len(), Message::default());
        Finding { at_stake: services, ..finding }
    } else {
        return Ok(None);
    };
    Ok(Some(Finding { recheck: Recheck::IfItRefuses, ..finding.weak_if(true) }))
}

/// For a report, which has read all that goes.
pub fn note_on_lost_addresses<'a>(going: impl Iterator<Item = &'a Object>) -> Option<String> {
    let (_, addresses) = lost_with(going);
    let named = first_few(&addresses, addresses.len());
    (!addresses.is_empty()).then(|| format!("An address that is not reserved is lost with its Service: {named}."))
}

/// The Services that have such an address, and the words for each address.
fn lost_with<'a>(objects: impl Iterator<Item = &'a Object>) -> (Vec<ObjectKey>, Vec<String>) {
    let lost = |object: &Object| Some((object.key.clone(), format!("{} ({})", prose(address_of(object)?), object.key)));
    objects.filter_map(lost).unzip()
}

fn address_of(object: &Object) -> Option<&str> {
    if let Detail::UnreservedAddress(address) = &object.detail { Some(address) } else { None }
}
