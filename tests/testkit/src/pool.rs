//! Control planes that tests use in turn, since emptying one costs far less than starting one.

use std::collections::BTreeSet;
use std::ops::Deref;

use parking_lot::Mutex;

use crate::etcd::Snapshot;
use crate::{Api, ControlPlane, program, wait_until};

/// What the API server makes for itself, some of it only after it has said that it is ready.
const BOOTSTRAPPED: [&str; 4] = [
    "/api/v1/namespaces/kube-public",
    "/api/v1/namespaces/kube-node-lease",
    "/api/v1/namespaces/default/services/kubernetes",
    "/api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking",
];

static IDLE: Mutex<Vec<Member>> = Mutex::new(Vec::new());

/// A control plane that is one test's alone until it is dropped, and holds only what a new one would.
///
/// Its API server may have served other tests. So one that restarts it, reads its metrics or needs a flag starts a
/// [`ControlPlane`].
pub struct PooledPlane(Option<Member>);

/// A control plane, and what it was like when it was new.
struct Member {
    plane: ControlPlane,
    contents: Snapshot,
    group_versions: BTreeSet<String>,
}

impl PooledPlane {
    /// One with no controllers. `None` means that a program is missing and the test is skipped.
    pub fn take() -> Option<Self> {
        let idle = IDLE.lock().pop();
        let member = idle.map(Member::emptied).or_else(Member::start)?;
        Some(Self(Some(member)))
    }

    /// One with a new controller manager, as [`crate::PlaneBuilder::controllers`] has it.
    pub fn with_controllers(controllers: &str) -> Option<Self> {
        let binary = program("kube-controller-manager")?;
        let mut pooled = Self::take()?;
        pooled.0.as_mut()?.plane.start_controllers(&binary, controllers);
        Some(pooled)
    }
}

impl Deref for PooledPlane {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0.as_ref().expect("it is there until the drop").plane
    }
}

impl Drop for PooledPlane {
    fn drop(&mut self) {
        // A test that has failed may have broken it.
        if std::thread::panicking() {
            return;
        }
        if let Some(mut member) = self.0.take() {
            member.plane.stop_controllers();
            IDLE.lock().push(member);
        }
    }
}

impl Member {
    fn start() -> Option<Self> {
        let plane = ControlPlane::start()?;
        for path in BOOTSTRAPPED {
            wait_until(&format!("{path} is there"), || plane.api().get_path(path).is_ok());
        }
        Some(Self { contents: plane.etcd.snapshot(), group_versions: group_versions(plane.api()), plane })
    }

    /// It goes straight to etcd, where no webhook or finalizer can hold anything back.
    fn emptied(self) -> Self {
        let api = self.plane.api();
        self.plane.etcd.restore(&self.contents);
        api.forget_types();
        // With the registrations gone from etcd, this only waits until the API server has noticed.
        self.plane.unregister();
        wait_until("the last test's types are no longer served", || group_versions(api) == self.group_versions);
        self
    }
}

fn group_versions(api: &Api) -> BTreeSet<String> {
    let list = api.get_path("/apis").ok();
    let groups = list["groups"].as_array().expect("a list of groups");
    let versions = groups.iter().flat_map(|group| group["versions"].as_array().into_iter().flatten());
    versions.map(|version| version["groupVersion"].to_string()).collect()
}

#[test]
fn the_next_test_gets_the_same_api_server_with_nothing_left_of_the_last() {
    use serde_json::json;

    let Some(first) = PooledPlane::take() else { return };
    let address = first.address();
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "view"}});
    let shop = first.api().namespace("shop");
    first.api().install_crd(&crate::crds::kustomization());
    first.api().delete(&role).ok();
    let nowhere = format!("https://127.0.0.1:{}/validate", crate::free_port());
    first.register_webhooks(&first.default_webhooks(), &nowhere, "");
    assert!(!first.api().dry_delete(&shop).is_ok());
    drop(first);

    let Some(second) = PooledPlane::take() else { return };
    let api = second.api();
    assert_eq!(second.address(), address);
    assert!(api.is_gone(&shop) && api.is_intact(&role));
    assert_eq!(api.get_path("/apis/kustomize.toolkit.fluxcd.io/v1/kustomizations").status, 404);
    api.delete(&role).ok();
}
