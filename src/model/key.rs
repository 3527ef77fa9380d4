//! What identifies an object, and a type of object.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::sync::Arc;

use crate::formats::text::prose;

/// Group, kind, namespace and name. Never the API version.
///
/// It is one shared string, `group/kind/name/namespace`, because the index holds a million of them. That order keeps
/// together the instances of a kind, and the entries that differ only by namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey(Arc<str>);

impl ObjectKey {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        // No real part holds a slash, but a tenant can write anything into a record.
        let part =
            |text| -> Cow<str> { if str::contains(text, '/') { text.replace('/', "%2F").into() } else { text.into() } };
        Self([part(current_group(group, kind)), part(kind), part(name), part(namespace)].join("/").into())
    }

    pub fn from_api_version(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self::new(api_version.split_once('/').map_or("", |(group, _)| group), kind, namespace, name)
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new("", "Namespace", "", name)
    }

    fn part(&self, index: usize) -> &str {
        self.0.split('/').nth(index).unwrap_or_default()
    }

    pub fn group(&self) -> &str {
        self.part(0)
    }

    pub fn kind(&self) -> &str {
        self.part(1)
    }

    pub fn name(&self) -> &str {
        self.part(2)
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.part(3)
    }

    /// Its namespace, or its name if it is a Namespace.
    pub fn home(&self) -> &str {
        if self.is_namespace() { self.name() } else { self.namespace() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn of_volume(name: &str) -> Self {
        Resource::volumes().key("", name)
    }

    pub fn is_volume(&self) -> bool {
        self.is("", "PersistentVolume")
    }

    pub fn is_pvc(&self) -> bool {
        self.is("", "PersistentVolumeClaim")
    }

    pub fn is_service(&self) -> bool {
        self.is("", "Service")
    }

    pub fn is_pod(&self) -> bool {
        self.is("", "Pod")
    }

    /// Whether its kind comes with Kubernetes, as far as its group tells. A CRD's group must have a dot.
    pub fn is_built_in(&self) -> bool {
        !self.group().contains('.')
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What every key of this kind starts with.
    pub fn kind_prefix(group: &str, kind: &str) -> String {
        format!("{group}/{kind}/")
    }

    /// The namespace in a key's own text.
    pub fn namespace_in(text: &str) -> &str {
        text.split('/').nth(3).unwrap_or_default()
    }

    pub fn without_namespace(&self) -> Self {
        self.in_namespace("")
    }

    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self::new(self.group(), self.kind(), namespace, self.name())
    }

    /// In this namespace, unless it has one.
    pub fn or_in(&self, namespace: &str) -> Self {
        if self.namespace().is_empty() { self.in_namespace(namespace) } else { self.clone() }
    }

    /// Whether a record's `entry` means this object. Records give cluster-scoped objects a namespace (Helm the
    /// release's, old KubeVela the app's), so for those it is not compared. Such entries sort right after this key.
    pub fn is_meant_by(&self, entry: &Self) -> bool {
        if self.0.ends_with('/') { entry.0.starts_with(&*self.0) } else { self == entry }
    }
}

/// A kind that moved out of `extensions` is one kind.
fn current_group<'a>(group: &'a str, kind: &str) -> &'a str {
    match (group, kind) {
        ("extensions", "Deployment" | "DaemonSet" | "ReplicaSet") => "apps",
        ("extensions", "Ingress" | "NetworkPolicy") => "networking.k8s.io",
        ("extensions", "PodSecurityPolicy") => "policy",
        _ => group,
    }
}

impl Borrow<str> for ObjectKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// `Deployment shop/web`, safe to print.
impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = prose(self.kind());
        let name = prose(self.name());
        match self.namespace() {
            "" => write!(f, "{kind} {name}"),
            namespace => write!(f, "{kind} {}/{name}", prose(namespace)),
        }
    }
}

/// A type of object, as the API serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
}

impl Resource {
    /// Why the instances of one that is not served cannot be read.
    pub const UNSERVED: &'static str =
        "a CRD that serves no version hides what is stored under it, until one is served again";

    pub fn new(group: &str, version: &str, kind: &str, plural: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into(), plural: plural.into() }
    }

    pub fn namespaces() -> Self {
        Self::new("", "v1", "Namespace", "namespaces")
    }

    pub fn volumes() -> Self {
        Self::new("", "v1", "PersistentVolume", "persistentvolumes")
    }

    pub fn pvcs() -> Self {
        Self::new("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims")
    }

    pub fn pods() -> Self {
        Self::new("", "v1", "Pod", "pods")
    }

    pub fn nodes() -> Self {
        Self::new("", "v1", "Node", "nodes")
    }

    pub fn crds() -> Self {
        Self::new("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions")
    }

    /// A CRD can serve no version. What is stored under it then cannot be listed, and goes with it all the same.
    pub fn is_served(&self) -> bool {
        !self.version.is_empty()
    }

    pub fn key(&self, namespace: &str, name: &str) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, namespace, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_that_left_extensions_is_one_kind() {
        let old = ObjectKey::from_api_version("extensions/v1beta1", "Ingress", "shop", "web");
        assert_eq!(old, ObjectKey::from_api_version("networking.k8s.io/v1", "Ingress", "shop", "web"));
    }

    #[test]
    fn only_a_cluster_scoped_object_ignores_the_namespace_of_an_entry() {
        let key = |namespace, name| ObjectKey::new("", "Thing", namespace, name);
        assert!(key("", "a").is_meant_by(&key("shop", "a")));
        assert!(!key("", "a").is_meant_by(&key("shop", "ab")));
        assert!(!key("shop", "a").is_meant_by(&key("shop2", "a")));
    }

    #[test]
    fn a_slash_in_a_name_cannot_reach_into_another_namespace() {
        let forged = ObjectKey::new("", "Secret", "", "db/prod");
        assert_eq!(forged.namespace(), "");
        assert!(!ObjectKey::new("", "Secret", "prod", "db").is_meant_by(&forged));
    }
}
