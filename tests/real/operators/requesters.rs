//! Who sends a delete. Each has real RBAC, since gcguard asks the API server what a requester may do.

use serde_json::json;
use testkit::{Api, wait_until};

use crate::objects::with;
use crate::workloads::role;

/// An admin, who has every right that an operator has.
pub fn person(admin: &Api) -> Api {
    admin.grant("cluster-admin", "alice");
    once_granted(admin.as_user("alice", &[]))
}

/// A ServiceAccount that has every right that an operator has.
pub fn pipeline(admin: &Api) -> Api {
    account(admin, "ci", "deployer", "cluster-admin")
}

/// A ServiceAccount that may only list and delete claims.
pub fn clean_up_job(admin: &Api) -> Api {
    let rules = json!([{"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["list", "delete"]}]);
    admin.put(&with(role("", "claim-sweeper"), "/rules", rules));
    account(admin, "chores", "sweeper", "claim-sweeper")
}

/// A ServiceAccount with a cluster role, which must let it list claims.
pub fn account(admin: &Api, namespace: &str, name: &str, cluster_role: &str) -> Api {
    admin.namespace(namespace);
    admin.grant(cluster_role, &format!("system:serviceaccount:{namespace}:{name}"));
    once_granted(admin.with_token(&admin.service_account_token(namespace, name)))
}

fn once_granted(api: Api) -> Api {
    wait_until("the role is in effect", || api.get_path("/api/v1/persistentvolumeclaims").is_ok());
    api
}
