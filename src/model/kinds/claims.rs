//! Claims that belong to an operator's resource by their labels alone, and that the operator may wipe when that is deleted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Kinds;
use super::pattern::{Pattern, Patterns};
use crate::model::{Object, ObjectKey};

/// The claims in the resource's namespace that have these labels.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "KindClaims")]
pub struct ClaimSelector {
    /// The label whose value is the resource's name.
    pub name_label: String,
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub labels: Patterns,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Wiped")]
    pub wiped: Option<Wiped>,
}

/// The operator deletes the claims when the resource is deleted. Write `{}` if it always does.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "KindWiped")]
pub struct Wiped {
    /// Only if the resource has this finalizer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Pattern")]
    pub finalizer: Option<Pattern>,
    /// Not if the resource has these annotations.
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub unless_annotated: Patterns,
    /// Not if the claim has these labels.
    #[serde(default, skip_serializing_if = "Patterns::is_empty")]
    pub unless_labelled: Patterns,
}

impl ClaimSelector {
    fn resource_name<'a>(&self, claim: &'a Object) -> Option<&'a str> {
        if self.labels.fit(&claim.meta.labels) { claim.label(&self.name_label) } else { None }
    }
}

impl Wiped {
    fn applies(&self, resource: &Object, claim: &Object) -> bool {
        let has_finalizer = |pattern: &Pattern| resource.meta.finalizers.iter().any(|name| pattern.matches(name));
        let resource_opts_out =
            !self.unless_annotated.is_empty() && self.unless_annotated.fit(&resource.meta.annotations);
        let claim_opts_out = !self.unless_labelled.is_empty() && self.unless_labelled.fit(&claim.meta.labels);
        self.finalizer.as_ref().is_none_or(has_finalizer) && !resource_opts_out && !claim_opts_out
    }
}

/// The resource that a claim's labels name. It may not exist.
pub struct Link {
    pub resource: ObjectKey,
    /// Its operator wipes the claim even when no finalizer has kept the resource there until then.
    pub is_wiped_afterwards: bool,
}

impl Kinds<'_> {
    pub fn links_of(self, claim: &Object) -> Vec<Link> {
        let mut links = Vec::new();
        for row in self.rows() {
            for claims in &row.claims {
                let Some(name) = claims.resource_name(claim) else { continue };
                links.push(Link {
                    resource: ObjectKey::new(&row.kind.group, &row.kind.kind, claim.key.namespace(), name),
                    is_wiped_afterwards: claims.wiped.as_ref().is_some_and(|wiped| wiped.finalizer.is_none()),
                });
            }
        }
        links
    }

    pub fn may_wipe_claims(self, key: &ObjectKey) -> bool {
        self.rows_for(key).flat_map(|row| &row.claims).any(|claims| claims.wiped.is_some())
    }

    /// Whether the operator deletes this claim, of the same namespace, when the resource is deleted.
    pub fn wipes(self, resource: &Object, claim: &Object) -> bool {
        let all = self.rows_for(&resource.key).flat_map(|row| &row.claims);
        let own = all.filter(|claims| claims.resource_name(claim) == Some(resource.key.name()));
        own.filter_map(|claims| claims.wiped.as_ref()).any(|wiped| wiped.applies(resource, claim))
    }
}
