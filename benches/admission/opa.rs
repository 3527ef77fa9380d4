//! OPA as a peer, on the one rule that both can express: refuse to delete what a record lists.
//!
//! It gets the kindest inventory that there is: not the records, as a sync would give it, but one ready-made map from
//! each key to its owner.

use std::process::Command;

use serde_json::{Map, Value, json};

use crate::load;
use crate::webhook::Webhook;

const POLICY: &str = r#"package admission

object := input.request.oldObject

key := concat("/", [input.request.kind.group, input.request.kind.kind, object.metadata.namespace, object.metadata.name])

default verdict := {"allowed": true}

verdict := {"allowed": false, "status": {"code": 403, "message": sprintf("[tracked-object] wanted by %s", [owner])}} if {
	owner := data.tracked[key]
}

review := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": verdict.allowed, "status": status},
}

default status := {}

status := verdict.status
"#;

pub fn start(owners: usize) -> Option<Webhook> {
    let Some(opa) = std::env::var_os("GCGUARD_OPA") else {
        println!("\nSKIPPED: the comparison with OPA. Set GCGUARD_OPA to its binary.");
        return None;
    };
    let keys = (0..owners).flat_map(|owner| {
        load::references(owner)
            .map(move |it| (format!("{}/{}/{}/{}", it.group, it.kind, it.namespace, it.name), load::name(owner).into()))
    });
    let tracked: Map<String, Value> = keys.collect();
    Some(Webhook::start("OPA", "/v0/data/admission/review", |folder, address, identity| {
        let files = [
            folder.write("admission.rego", POLICY),
            folder.write("data.json", json!({"tracked": tracked}).to_string()),
        ];
        let checked = Command::new(&opa).args(["check", "--strict"]).arg(&files[0]).status();
        assert!(checked.unwrap().success(), "the peer's policy does not check");
        let mut command = Command::new(&opa);
        command.args(["run", "--server", "--skip-version-check", "--log-level=error", "--addr", address]);
        command.arg("--tls-cert-file").arg(&identity.cert_file).arg("--tls-private-key-file").arg(&identity.key_file);
        command.args(files);
        command
    }))
}
