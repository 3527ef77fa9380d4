//! Crossplane's claims. A claim's finalizer deletes its composite, which has no owner reference to it, being cluster-scoped.
//! Their kinds are the user's own, so they are known by their finalizers:
//! <https://github.com/crossplane/crossplane/blob/v2.0.2/internal/controller/apiextensions/claim/reconciler.go>

use crate::model::{Object, ObjectKey};

pub const CLAIM_FINALIZER: &str = "finalizer.apiextensions.crossplane.io";
pub const COMPOSITE_FINALIZER: &str = "composite.apiextensions.crossplane.io";

/// What the keys of the definitions of composites start with.
pub const DEFINITIONS: &str = "apiextensions.crossplane.io/CompositeResourceDefinition/";

/// Where a claim names its composite, and a composite its claim.
const TO_COMPOSITE: &str = "spec.resourceRef";
const TO_CLAIM: &str = "spec.claimRef";
const PARTS: [&str; 4] = ["apiVersion", "kind", "namespace", "name"];

/// The claim and the topmost composite that a composed resource is a part of. It has these labels at any depth:
/// <https://github.com/crossplane/crossplane/blob/v2.0.2/internal/controller/apiextensions/composite/composition_render.go>
#[derive(Clone, PartialEq, Eq)]
pub struct Origin {
    pub namespace: Box<str>,
    pub claim: Box<str>,
    pub composite: Box<str>,
}

impl Origin {
    /// One that has been taken out of its composite keeps the labels, and has no controller.
    pub fn of(object: &Object) -> Option<Self> {
        if !object.has_controller() {
            return None;
        }
        Some(Self {
            namespace: object.label("crossplane.io/claim-namespace")?.into(),
            claim: object.label("crossplane.io/claim-name")?.into(),
            composite: object.label("crossplane.io/composite")?.into(),
        })
    }
}

fn has_finalizer(object: &Object, name: &str) -> bool {
    object.meta.finalizers.iter().any(|present| present == name)
}

pub fn is_claim(object: &Object) -> bool {
    has_finalizer(object, CLAIM_FINALIZER)
}

pub fn is_composite(object: &Object) -> bool {
    has_finalizer(object, COMPOSITE_FINALIZER)
}

pub(super) fn fields_of(object: &Object) -> Vec<String> {
    let reference = if is_claim(object) {
        TO_COMPOSITE
    } else if is_composite(object) {
        TO_CLAIM
    } else {
        return Vec::new();
    };
    PARTS.map(|part| format!("{reference}.{part}")).into()
}

pub fn composite_of(claim: &Object) -> Option<ObjectKey> {
    referred_to(claim, TO_COMPOSITE)
}

pub fn claim_of(composite: &Object) -> Option<ObjectKey> {
    referred_to(composite, TO_CLAIM)
}

fn referred_to(object: &Object, reference: &str) -> Option<ObjectKey> {
    let [api_version, kind, namespace, name] = PARTS.map(|part| object.field(&format!("{reference}.{part}")).first());
    Some(ObjectKey::from_api_version(api_version?, kind?, namespace.map_or("", String::as_str), name?))
}
