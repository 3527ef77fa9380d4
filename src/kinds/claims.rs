//! Claims that belong to an operator's resource by their labels alone, and that the operator may wipe when that is deleted.

use serde::Deserialize;

use super::{Pattern, Patterns, TABLE, rows_for};
use crate::model::{Object, ObjectKey};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Claims {
    /// The label whose value is the resource's name.
    name_label: String,
    #[serde(default)]
    labels: Patterns,
    /// Present if the operator deletes them with the resource.
    wiped: Option<Wiped>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Wiped {
    /// Only if the resource has this one.
    finalizer: Option<Pattern>,
    /// On the resource.
    unless_annotated: Option<Patterns>,
    /// On the claim.
    unless_labelled: Option<Patterns>,
}

impl Claims {
    fn resource_of<'a>(&self, claim: &'a Object) -> Option<&'a str> {
        claim.label(&self.name_label).filter(|_| self.labels.fit(&claim.meta.labels))
    }
}

/// The resource that a claim's labels name. It may not exist.
pub struct Link {
    pub resource: ObjectKey,
    /// Its operator wipes the claim even when no finalizer has kept the resource there until then.
    pub is_wiped_afterwards: bool,
}

pub fn links_of(claim: &Object) -> impl Iterator<Item = Link> {
    let all = TABLE.iter().flat_map(|row| row.claims.iter().map(move |claims| (row.group_and_kind(), claims)));
    all.filter_map(|((group, kind), claims)| {
        Some(Link {
            resource: ObjectKey::new(group, kind, claim.key.namespace(), claims.resource_of(claim)?),
            is_wiped_afterwards: claims.wiped.as_ref().is_some_and(|wiped| wiped.finalizer.is_none()),
        })
    })
}

pub fn may_wipe_claims(key: &ObjectKey) -> bool {
    rows_for(key).flat_map(|row| &row.claims).any(|claims| claims.wiped.is_some())
}

/// Whether the operator deletes this claim, of the same namespace, when the resource is deleted.
pub fn wipes(resource: &Object, claim: &Object) -> bool {
    let all = rows_for(&resource.key).flat_map(|row| &row.claims);
    let own = all.filter(|claims| claims.resource_of(claim) == Some(resource.key.name()));
    own.filter_map(|claims| claims.wiped.as_ref()).any(|Wiped { finalizer, unless_annotated, unless_labelled }| {
        let has = |Pattern(finalizer): &Pattern| resource.meta.finalizers.iter().any(|it| finalizer.matches(it));
        finalizer.as_ref().is_none_or(has)
            && !unless_annotated.as_ref().is_some_and(|it| it.fit(&resource.meta.annotations))
            && !unless_labelled.as_ref().is_some_and(|it| it.fit(&claim.meta.labels))
    })
}
