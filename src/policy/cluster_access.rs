//! The objects that a cluster's own access rests on, which the built-in guardrail `cluster-access` names.
//!
//! What administrators drop on purpose is left out, such as `system:basic-user`, `kubeadm:node-autoapprove-bootstrap` and
//! kube-proxy's bindings.

use crate::formats::text::fits;
use crate::model::{Object, ObjectKey, RBAC};

/// Objects of one kind, by their names. A name may end in a star.
#[derive(Debug)]
pub struct Named {
    group: &'static str,
    kind: &'static str,
    /// Empty for a kind that has none.
    namespace: &'static str,
    names: &'static [&'static str],
    /// Only those that the API server has made. Add-ons such as OLM use the same prefixes.
    is_stock: bool,
}

/// <https://kubernetes.io/docs/reference/access-authn-authz/rbac/#core-component-roles>
const CONTROL_PLANE: &[&str] =
    &["system:kube-controller-manager", "system:kube-scheduler", "system:volume-scheduler", "system:controller:*"];

const ADMINISTRATORS_AND_NODES: &[&str] = &[
    "cluster-admin",
    // kubeadm.
    "kubeadm:cluster-admins",
    "kubeadm:kubelet-bootstrap",
    "kubeadm:node-autoapprove-certificate-rotation",
    // EKS.
    "eks:node-bootstrapper",
    "eks:node-manager",
    // GKE.
    "kube-apiserver-kubelet-api-admin",
    "kubelet-bootstrap-certificate-bootstrap",
    "kubelet-bootstrap-node-bootstrapper",
    // AKS.
    "aks-cluster-admin-binding",
    "aks-cluster-admin-binding-aad",
    "system:aks-client-nodes",
];

pub const OBJECTS: &[Named] = &[
    Named { group: "", kind: "ConfigMap", namespace: "kube-system", names: &["aws-auth"], is_stock: false },
    Named { group: RBAC, kind: "ClusterRoleBinding", namespace: "", names: ADMINISTRATORS_AND_NODES, is_stock: false },
    Named { group: RBAC, kind: "ClusterRoleBinding", namespace: "", names: CONTROL_PLANE, is_stock: true },
    Named { group: RBAC, kind: "ClusterRole", namespace: "", names: &["cluster-admin"], is_stock: false },
    Named { group: RBAC, kind: "ClusterRole", namespace: "", names: CONTROL_PLANE, is_stock: true },
    Named { group: RBAC, kind: "RoleBinding", namespace: "kube-system", names: &["system:*"], is_stock: true },
];

impl Named {
    pub fn is_of_kind(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    /// A tool's record may give a cluster-scoped object a namespace.
    pub fn has_key(&self, key: &ObjectKey) -> bool {
        self.is_of_kind(key.group(), key.kind())
            && (self.namespace.is_empty() || self.namespace == key.namespace())
            && self.names.iter().any(|name| fits(name, key.name()))
    }

    pub fn has(&self, object: &Object) -> bool {
        self.has_key(&object.key)
            && (!self.is_stock || object.label("kubernetes.io/bootstrapping") == Some("rbac-defaults"))
    }
}
