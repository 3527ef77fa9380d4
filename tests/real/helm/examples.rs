//! The examples of a move and of the two cascades.

use serde_json::{Value, json};
use testkit::{Helm, crds};

use super::deploy;
use crate::stage::Stage;

fn config_map(namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}, "data": {"a": "b"}})
}

#[test]
fn a_move_and_both_cascades_are_stopped_and_their_twins_pass() {
    let stage = Stage::start("helm");
    stage.guard_on("");
    let shell = stage.plane.shell().with_helm(Helm::V3).expect("GCGUARD_HELM3 is set");

    let [prices, banner] = ["prices", "banner"].map(|name| config_map("shop", name));
    deploy(&shell, "monolith", &[&prices, &banner], "-n shop").ok();
    deploy(&shell, "catalog", &[&prices], "-n shop --take-ownership").ok();
    stage
        .watch(|| drop(deploy(&shell, "monolith", &[], "-n shop").ok()))
        .keep("ConfigMap/prices", "deny shared-object", "move", "An upgrade drops what a second release adopted.")
        .keep("ConfigMap/banner", "allow", "move-twin", "The same upgrade drops what is its own.");

    stage.new_scenario();
    stage.api().namespace("billing");
    deploy(&shell, "invoices", &[&config_map("billing", "rates")], "-n platform").ok();
    deploy(&shell, "invoices", &[&config_map("preview", "rates")], "-n preview").ok();
    stage
        .watch(|| drop(shell.run("kubectl delete namespace billing preview --wait=false").denied("namespace-in-use")))
        .keep("Namespace/billing", "deny namespace-in-use", "namespace", "A release elsewhere wants what it holds.")
        .keep("Namespace/preview", "allow", "namespace-twin", "A preview namespace with its own release inside.");

    stage.new_scenario();
    for kind in ["Widget", "Gadget"] {
        stage.api().install_crd(&crds::schemaless("example.com", kind, "Namespaced", &["v1"]));
    }
    let widget = json!({"namespace": "default", "name": "blue"});
    stage.api().put(&json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": widget}));
    stage
        .watch(|| drop(shell.run("kubectl delete crd widgets.example.com gadgets.example.com").denied("crd-in-use")))
        .keep("CustomResourceDefinition/widgets.example.com", "deny crd-in-use", "crd", "A CRD with an instance.")
        .keep("CustomResourceDefinition/gadgets.example.com", "allow", "crd-twin", "A CRD with none.");
}
