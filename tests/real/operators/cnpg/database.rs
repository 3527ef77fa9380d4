//! A Cluster, and the operator that runs it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testkit::{Identity, free_port};

use super::instance_manager;
use crate::objects::{object, with};
use crate::operators::operator::Operator;
use crate::operators::provisioner::CLASS;
use crate::operators::site::{NAMESPACE, Site};
use crate::path_from;
use crate::stage::{Stage, Traffic};

const OPERATOR_NAMESPACE: &str = "cnpg-system";

/// The claims of one member.
#[derive(Clone, Copy)]
pub enum Layout {
    OneClaim,
    SeparateWal,
}

pub struct Database {
    pub site: Site,
    claims_per_member: usize,
}

impl Database {
    /// Waits until a primary and two replicas run.
    pub fn of_three(policy: &str, layout: Layout) -> Self {
        // Its webhook server has no flag for its address.
        crate::assert_only_loopback();
        let storages: &[&str] = match layout {
            Layout::OneClaim => &["storage"],
            Layout::SeparateWal => &["storage", "walStorage"],
        };
        let mut spec = json!({"instances": 3});
        for storage in storages {
            spec[storage] = json!({"size": "1Gi", "storageClass": CLASS});
        }
        let site = Site::start(policy, operator, instance_manager::start);
        let database = Self { site, claims_per_member: storages.len() };
        database.site.stage.legitimate("CloudNativePG makes three instances", || {
            database.site.api().put(&with(cluster(), "/spec", spec));
            database.until_healthy_with(3);
        });
        database
    }

    /// Waits until the other members' claims are gone.
    #[track_caller]
    pub fn shrink_to(&self, instances: usize) -> Traffic {
        self.site.stage.legitimate(&format!("CloudNativePG shrinks to {instances}"), || {
            self.site.api().patch(&cluster(), &json!({"spec": {"instances": instances}})).ok();
            self.until_healthy_with(instances);
        })
    }

    #[track_caller]
    fn until_healthy_with(&self, instances: usize) {
        self.site.until(&format!("the database is healthy with {instances} instances"), || {
            let status = self.site.api().get(&cluster()).ok()["status"].take();
            status["phase"] == "Cluster in healthy state"
                && status["readyInstances"] == instances
                && self.site.claims().len() == instances * self.claims_per_member
        });
    }
}

pub fn cluster() -> Value {
    object("postgresql.cnpg.io/v1", "Cluster", NAMESPACE, "orders")
}

fn operator(stage: &Stage) -> Operator {
    // Given a certificate under this name, it does not look for its own Deployment and webhook configurations.
    let identity = Identity::new(stage.plane.folder(), "cnpg/apiserver");
    Operator::start(stage, &path_from("GCGUARD_CNPG_SOURCE"), OPERATOR_NAMESPACE, |shell| {
        let mut command = shell.command(laid_out_as_in_its_image(shell.folder()));
        command.args(["controller", "--metrics-bind-address=0", &format!("--webhook-port={}", free_port())]);
        command.env("OPERATOR_NAMESPACE", OPERATOR_NAMESPACE);
        command.env("WEBHOOK_CERT_DIR", identity.cert_file.parent().unwrap());
        // It would connect to each socket in the host's `/plugins`.
        command.env("PLUGIN_SOCKET_DIR", shell.folder().join("plugins"));
        command
    })
}

/// The operator hashes its own binary, which it looks for below its working folder.
fn laid_out_as_in_its_image(folder: &Path) -> PathBuf {
    let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    let binary = folder.join(format!("operator/manager_{architecture}"));
    std::fs::create_dir(binary.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(path_from("GCGUARD_CNPG"), &binary).unwrap();
    binary
}
