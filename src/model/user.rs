//! Who is asking.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::formats::json::or_default;
use crate::formats::text::fits;

/// The controller manager's accounts that delete or update objects as a consequence of another change. They are named
/// one by one because add-ons run in kube-system too.
pub const CONTROL_PLANE_ACCOUNTS: &[&str] = &[
    "attachdetach-controller",
    "certificate-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "endpointslicemirroring-controller",
    "ephemeral-volume-controller",
    "generic-garbage-collector",
    "job-controller",
    "legacy-service-account-token-cleaner",
    "namespace-controller",
    "node-controller",
    "persistent-volume-binder",
    "pod-garbage-collector",
    "pv-protection-controller",
    "pvc-protection-controller",
    "replicaset-controller",
    "replication-controller",
    "resource-claim-controller",
    "statefulset-controller",
    "token-cleaner",
    "ttl-after-finished-controller",
];

/// The control plane's own user names. The controller manager uses its own without per-controller credentials.
pub const CONTROL_PLANE_USERS: &[&str] =
    &["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct User {
    #[serde(rename = "username")]
    pub name: String,
    pub uid: String,
    #[serde(deserialize_with = "or_default")]
    pub groups: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    pub extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// With the groups that the API server would add.
    pub fn named(name: &str, groups: &[String]) -> Self {
        let mut user = Self { name: name.into(), groups: groups.into(), ..Self::default() };
        if let Some(own) = user.service_account().map(|(namespace, _)| format!("system:serviceaccounts:{namespace}")) {
            user.groups.extend(["system:serviceaccounts".into(), own]);
        }
        user.groups.push("system:authenticated".into());
        user
    }

    pub fn of_account(namespace: &str, name: &str) -> Self {
        Self::named(&format!("system:serviceaccount:{namespace}:{name}"), &[])
    }

    pub fn garbage_collector() -> Self {
        Self::of_account("kube-system", "generic-garbage-collector")
    }

    /// Namespace and name, if a ServiceAccount is asking.
    pub fn service_account(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix("system:serviceaccount:")?.split_once(':')
    }

    /// Whether `pattern` fits the user name `name`, or for a ServiceAccount its `namespace/name`. It may end in a star.
    pub fn is_named_by(name: &str, pattern: &str) -> bool {
        let account = name.strip_prefix("system:serviceaccount:").map(|account| account.replacen(':', "/", 1));
        fits(pattern, name) || account.is_some_and(|account| fits(pattern, &account))
    }

    /// The API server allows this group everything, without asking RBAC.
    pub fn is_superuser(&self) -> bool {
        self.groups.iter().any(|group| group == "system:masters")
    }

    pub fn is_person(&self) -> bool {
        Self::names_a_person(&self.name)
    }

    /// Kubernetes keeps this prefix for ServiceAccounts, nodes and its own parts.
    pub fn names_a_person(name: &str) -> bool {
        // The administrator of k3s and RKE2.
        !name.starts_with("system:") || name == "system:admin"
    }

    pub fn is_control_plane(&self) -> bool {
        match self.service_account() {
            Some((namespace, name)) => namespace == "kube-system" && CONTROL_PLANE_ACCOUNTS.contains(&name),
            None => CONTROL_PLANE_USERS.contains(&self.name.as_str()),
        }
    }

    /// The control plane, or a part of a distribution or of a cloud's service, such as its add-on manager.
    pub fn is_platform(&self) -> bool {
        let is_component = !self.is_person() && self.service_account().is_none();
        is_component || self.is_control_plane() || self.name.starts_with("eks:") || self.name == "aksService"
    }

    /// It deletes only inside namespaces that are terminating.
    pub fn is_namespace_controller(&self) -> bool {
        self.service_account() == Some(("kube-system", "namespace-controller"))
    }
}
