//! Flux Operator's records, under the chart's RBAC.

use testkit::{PooledPlane, crds};

use crate::support::objects::{config_map, labelled, with};
use crate::support::records::{kustomization, reconciling};
use crate::support::shipped_guard;

#[test]
fn what_a_resource_set_or_a_flux_instance_wants_is_refused_until_it_may_be_pruning() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    let owners = [("ResourceSet", "web", "resourceset."), ("FluxInstance", "flux", "")].map(|(kind, name, prefix)| {
        api.install_crd(&crds::schemaless("fluxcd.controlplane.io", kind, "Namespaced", &["v1"]));
        let object = labelled(config_map("default", name), &format!("{prefix}fluxcd.controlplane.io/name"), name);
        let object = api.put(&labelled(object, &format!("{prefix}fluxcd.controlplane.io/namespace"), "default"));
        // Its status is that of a Kustomization.
        let owner = with(kustomization("default", name, std::slice::from_ref(&object)), "kind", kind.into());
        let owner = with(owner, "apiVersion", "fluxcd.controlplane.io/v1".into());
        api.put(&owner);
        (owner, object)
    });

    let guard = shipped_guard().start(&plane);
    guard.register(&plane);
    let operator = api.as_service_account("flux-system", "flux-operator");
    for (owner, object) in owners {
        operator.delete(&object).denied("tracked-object").names(&[owner["kind"].as_str().unwrap()]);
        api.put(&reconciling(owner));
        operator.delete(&object).ok();
    }
}
