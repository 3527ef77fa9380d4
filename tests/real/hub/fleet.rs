//! A hub that runs Argo CD and Flux, and the spoke that both deploy to.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use testkit::{Denial, Scratch, Shell};

use super::app::Tool;
use crate::argocd::install::Argo;
use crate::flux::Flux;
use crate::objects::uids;
use crate::shapes::{Edit, In};
use crate::stage::{Stage, Traffic};
use crate::workloads::{binding, forget_holds, role};

/// Who Argo CD is on the spoke.
pub const ARGO_USER: &str = "system:serviceaccount:kube-system:argocd-manager";
/// Who Flux is on the spoke: the name in its client certificate.
pub const FLUX_USER: &str = "arn:aws:iam::111122223333:role/fleet-hub";
/// The name of the spoke in Argo CD, and of the Secret with Flux's kubeconfig.
pub const SPOKE: &str = "spoke";

pub struct Fleet {
    pub argo: Argo,
    pub flux: Flux,
    /// A person's, with `kubectl` and `gcguard` on the spoke. The same for the hub is `argo.shell`.
    pub shell: Shell,
    pub hub: Arc<Stage>,
    pub spoke: Arc<Stage>,
    operations: Cell<usize>,
    failures: Cell<usize>,
}

/// What each cluster saw of one operation.
pub struct Seen {
    pub hub: Traffic,
    pub spoke: Traffic,
}

impl Fleet {
    /// Both guards are off.
    pub fn start() -> Self {
        let certificate = client_certificate(FLUX_USER);
        let folder = Scratch::default();
        let spoke = Arc::new(Stage::spoke(&folder.write("clients.crt", certificate.cert.pem())));
        let hub = Arc::new(Stage::hub_of(spoke.clone()));
        let fleet = Self {
            flux: Flux::sharing(hub.clone()),
            argo: Argo::sharing(hub.clone(), &json!({})),
            shell: spoke.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")),
            hub,
            spoke,
            operations: Cell::default(),
            failures: Cell::default(),
        };
        fleet.connect_argo();
        fleet.connect_flux(&certificate);
        fleet
    }

    /// Does what `argocd cluster add` does.
    fn connect_argo(&self) {
        let token = self.spoke.api().service_account_token("kube-system", "argocd-manager");
        self.spoke.api().grant("cluster-admin", ARGO_USER);
        let ca = BASE64_STANDARD.encode(self.spoke.plane.ca_pem());
        let config = json!({"bearerToken": token, "tlsClientConfig": {"caData": ca}});
        let server = format!("https://{}", self.spoke.plane.address());
        let data = json!({"name": SPOKE, "server": server, "config": config.to_string()});
        let secret = In("argocd").secret(SPOKE).set("/stringData", data);
        self.hub.api().put(&secret.labelled("argocd.argoproj.io/secret-type", "cluster"));
    }

    fn connect_flux(&self, certificate: &rcgen::CertifiedKey<rcgen::KeyPair>) {
        let subjects = json!([{"kind": "User", "name": FLUX_USER}]);
        self.spoke.api().put(&binding("", "fleet-hub", &role("", "cluster-admin")).set("/subjects", subjects));
        let user = json!({
            "client-certificate-data": BASE64_STANDARD.encode(certificate.cert.pem()),
            "client-key-data": BASE64_STANDARD.encode(certificate.signing_key.serialize_pem()),
        });
        let kubeconfig = kubeconfig(&self.spoke).set("/users/0/user", user);
        self.hub
            .api()
            .put(&In("flux-system").secret(SPOKE).set("/stringData", json!({"value": kubeconfig.to_string()})));
    }

    /// Guards both clusters. The spoke's policy has [`Self::hubs`], and these lines.
    pub fn guards_on(&self, spoke_policy: &str) {
        self.hub.guard_on("");
        self.spoke.guard_on(&(Self::hubs() + spoke_policy));
    }

    /// The line of the spoke's policy that names Flux's users. Argo CD's needs no naming.
    pub fn hubs() -> String {
        format!("hubs: {{users: ['{FLUX_USER}'], serviceAccounts: [flux-system/tenant]}}\n")
    }

    /// Runs each scenario as if the last had been ten minutes ago.
    pub fn play(&self, scenarios: &[fn(&Self)]) {
        for scenario in scenarios {
            self.attempt(|| scenario(self));
        }
    }

    pub fn play_with_each_tool(&self, scenarios: &[fn(&Self, Tool)]) {
        for scenario in scenarios {
            for tool in [Tool::Argo, Tool::Flux] {
                self.attempt(|| scenario(self, tool));
            }
        }
    }

    /// A failure does not cost the other scenarios their turn. It fails the test when the fleet is dropped.
    fn attempt(&self, scenario: impl FnOnce()) {
        self.later();
        if catch_unwind(AssertUnwindSafe(scenario)).is_err() {
            self.failures.set(self.failures.get() + 1);
        }
    }

    /// Empties the budgets, and leaves what exists now out of the recordings.
    pub fn later(&self) {
        for stage in [&self.hub, &self.spoke] {
            stage.new_scenario();
            forget_holds(stage.api());
        }
    }

    /// Counts one operation, and fails if either guard denies a part of it.
    #[track_caller]
    pub fn legitimate(&self, what: &str, action: impl FnOnce()) -> Seen {
        let mut spoke = None;
        let hub = self.hub.legitimate(what, || spoke = Some(self.spoke.legitimate(what, action)));
        self.operations.set(self.operations.get() + 1);
        Seen { hub, spoke: spoke.unwrap() }
    }

    /// A person's command on the spoke, which must pass and delete these objects. A controller may make them again.
    #[track_caller]
    pub fn by_hand(&self, what: &str, line: &str, deleted: &[Value]) -> Traffic {
        let api = self.spoke.api();
        let before = uids(api, deleted);
        let seen = self.legitimate(what, || {
            self.shell.run(line).ok();
            for (object, uid) in deleted.iter().zip(&before) {
                self.hub.until(&format!("{} has gone", api.path(object)), || {
                    api.get(object).json()["metadata"]["uid"] != *uid
                });
            }
        });
        seen.spoke
    }

    pub fn operations(&self) -> usize {
        self.operations.get()
    }

    /// Waits until these are gone from the spoke.
    #[track_caller]
    pub fn until_gone(&self, objects: &[Value]) {
        for object in objects {
            let api = self.spoke.api();
            self.hub.until(&format!("{} is gone from the spoke", api.path(object)), || api.is_gone(object));
        }
    }

    /// Makes a namespace on the spoke, as its administrator.
    pub fn namespace<'a>(&self, name: &'a str) -> In<'a> {
        self.spoke.api().namespace(name);
        In(name)
    }

    /// Runs a person's command on the spoke, which `rule` must refuse.
    #[track_caller]
    pub fn refused(&self, line: &str, rule: &str) -> (Traffic, Denial) {
        refused(&self.spoke, &self.shell, line, rule)
    }

    #[track_caller]
    pub fn refused_on_hub(&self, line: &str, rule: &str) -> (Traffic, Denial) {
        refused(&self.hub, &self.argo.shell, line, rule)
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        assert!(self.failures.get() == 0 || std::thread::panicking(), "{} scenarios failed", self.failures.get());
    }
}

#[track_caller]
fn refused(stage: &Stage, shell: &Shell, line: &str, rule: &str) -> (Traffic, Denial) {
    let mut output = None;
    let traffic = stage.watch(|| output = Some(shell.run(line)));
    (traffic, output.unwrap().denied(rule))
}

/// The administrator's.
pub fn kubeconfig(stage: &Stage) -> Value {
    serde_json::from_slice(&std::fs::read(stage.plane.kubeconfig()).unwrap()).unwrap()
}

/// It is its own CA.
fn client_certificate(user: &str) -> rcgen::CertifiedKey<rcgen::KeyPair> {
    let signing_key = rcgen::KeyPair::generate().unwrap();
    let mut parameters = rcgen::CertificateParams::default();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, user);
    rcgen::CertifiedKey { cert: parameters.self_signed(&signing_key).unwrap(), signing_key }
}
