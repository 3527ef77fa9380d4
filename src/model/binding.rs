//! Whom a RoleBinding or a ClusterRoleBinding gives its role to.

use serde::Deserialize;

use super::{Detail, Object, ObjectKey, RBAC, User};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Grantee {
    pub kind: String,
    pub name: String,
    namespace: String,
}

impl Grantee {
    /// Its key, if it is a ServiceAccount. A RoleBinding may leave out its own namespace.
    pub fn account(&self, binding: &ObjectKey) -> Option<ObjectKey> {
        let namespace = if self.namespace.is_empty() { binding.namespace() } else { &self.namespace };
        (self.kind == "ServiceAccount").then(|| ObjectKey::new("", "ServiceAccount", namespace, &self.name))
    }

    /// The groups that hold every user, or every ServiceAccount, do not count.
    pub fn singles_out(&self, user: &User) -> bool {
        let is_everyone = self.name.starts_with("system:authenticated") || self.name == "system:serviceaccounts";
        match self.kind.as_str() {
            "User" => user.name == self.name,
            "Group" => !is_everyone && user.groups.contains(&self.name),
            _ => user.service_account() == Some((&self.namespace, &self.name)),
        }
    }
}

impl ObjectKey {
    pub fn is_binding(&self) -> bool {
        self.is(RBAC, "RoleBinding") || self.is_cluster_role_binding()
    }

    pub fn is_cluster_role_binding(&self) -> bool {
        self.is(RBAC, "ClusterRoleBinding")
    }
}

impl Object {
    /// Empty unless it is a binding.
    pub fn grantees(&self) -> &[Grantee] {
        if let Detail::Uses(usage) = &self.detail { &usage.grantees } else { &[] }
    }
}
