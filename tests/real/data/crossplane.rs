//! Crossplane itself, with function-patch-and-transform. Each composite composes one Database.

use std::path::Path;

use serde_json::{Value, json};
use testkit::{Identity, Process, Scratch, free_port};

use super::Daemon;
use super::provider::{CLUSTER_SCOPED, NAMESPACED, SYSTEM, Site};
use crate::controller::install_crds;
use crate::objects::{annotated, condition, object, with};
use crate::path_from;

pub const GROUP: &str = "platform.example.com";
const FUNCTION: &str = "patch-and-transform";

pub struct Crossplane {
    core: Daemon,
    _function: Process,
    _folder: Scratch,
}

impl Crossplane {
    /// Defines the namespaced composite `Store`, and the claim `Ledger` with its composite `XLedger`.
    pub fn start(site: &Site) -> Self {
        // Its health probe has no flag for its address.
        crate::assert_only_loopback();
        install_crds(&site.stage, &path_from("GCGUARD_CROSSPLANE_SOURCE").join("cluster/crds"));
        let folder = Scratch::default();
        let identity = Identity::new(&folder, "tls");
        folder.write("ca.crt", &identity.cert_pem);
        let function = start_function(site, folder.path());
        let flags = [
            format!("--tls-client-certs-dir={}", folder.path().display()),
            format!("--xpkg-cache-dir={}", folder.path().display()),
            format!("--health-probe-port={}", free_port()),
            format!("--metrics-port={}", free_port()),
        ];
        let mut arguments = vec!["core", "start", "--enable-webhooks=false", "--enable-usages=false"];
        arguments.extend(flags.iter().map(String::as_str));
        let core =
            Daemon::start(&site.stage, path_from("GCGUARD_CROSSPLANE"), &format!("{SYSTEM}/crossplane"), &arguments);
        let crossplane = Self { core, _function: function, _folder: folder };

        let namespaced = with(definition("v2", "Store"), "/spec/scope", "Namespaced");
        crossplane.define(site, &namespaced, "Established", NAMESPACED);
        let claimed =
            with(definition("v1", "XLedger"), "/spec/claimNames", json!({"kind": "Ledger", "plural": "ledgers"}));
        crossplane.define(site, &claimed, "Offered", CLUSTER_SCOPED);
        crossplane
    }

    fn define(&self, site: &Site, definition: &Value, awaited: &str, database_version: &str) {
        site.api().put(definition);
        let kind = definition["spec"]["names"]["kind"].as_str().unwrap();
        let database = json!({"apiVersion": database_version, "kind": "Database", "spec": {"forProvider": {}}});
        let input = json!({
            "apiVersion": "pt.fn.crossplane.io/v1beta1", "kind": "Resources",
            "resources": [{"name": "database", "base": database}],
        });
        let spec = json!({
            "compositeTypeRef": {"apiVersion": format!("{GROUP}/v1"), "kind": kind},
            "pipeline": [{"step": "render", "functionRef": {"name": FUNCTION}, "input": input}],
        });
        site.api().put(&with(
            object("apiextensions.crossplane.io/v1", "Composition", "", &kind.to_lowercase()),
            "/spec",
            spec,
        ));
        site.stage.until(&format!("{kind} is {awaited}"), || {
            self.core.process.assert_running();
            condition(&site.api().get(definition).json(), awaited)["status"] == "True"
        });
    }
}

/// No package manager can run it here. Crossplane only needs an active revision that gives its address.
fn start_function(site: &Site, certificates: &Path) -> Process {
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = site.shell.command(path_from("GCGUARD_CROSSPLANE_FUNCTION"));
    command.arg(format!("--address={address}")).env("TLS_SERVER_CERTS_DIR", certificates);
    let spec = json!({"desiredState": "Active", "image": "example.invalid/function:v1", "revision": 1});
    let revision = with(object("pkg.crossplane.io/v1", "FunctionRevision", "", FUNCTION), "/spec", spec);
    let revision = with(revision, "/metadata/labels/pkg.crossplane.io~1package", FUNCTION);
    let revision = site.api().put(&annotated(revision, "crossplane.io/paused", "true"));
    site.api().set_status(&revision, &json!({"endpoint": address, "capabilities": ["composition"]}));
    Process::spawn(&mut command)
}

fn definition(version: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": {"type": "object"}}}});
    let spec = json!({
        "group": GROUP, "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "referenceable": true, "schema": schema}],
    });
    let api_version = format!("apiextensions.crossplane.io/{version}");
    with(object(&api_version, "CompositeResourceDefinition", "", &format!("{plural}.{GROUP}")), "/spec", spec)
}
