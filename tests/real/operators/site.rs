//! A control plane with one operator, in which claims get volumes and Pods run. Each test has its own.

use serde_json::Value;
use testkit::{Api, Denial, Process, program};

use super::kubelet::{self, Containers};
use super::operator::Operator;
use super::provisioner;
use crate::objects::{name, object};
use crate::record::list;
use crate::routine::Routine;
use crate::stage::{Stage, Traffic};

pub const NAMESPACE: &str = "shop";
pub const NO_VALUES: &str = "";
pub const WITH_UNDO: &str = "undo: {enabled: true}";

/// The fields drop in order: the control plane last.
pub struct Site {
    operator: Operator,
    _stand_ins: [Routine; 2],
    _job_controller: Process,
    pub stage: Stage,
}

impl Site {
    pub fn start(policy: &str, operator: fn(&Stage) -> Operator, containers: Containers) -> Self {
        let stage = Stage::with_volumes("operators");
        stage.api().namespace(NAMESPACE);
        let site = Self {
            operator: operator(&stage),
            _stand_ins: [provisioner::start(stage.api()), kubelet::start(stage.api(), containers)],
            _job_controller: job_controller(&stage),
            stage,
        };
        site.stage.guard_on(policy);
        site
    }

    pub fn api(&self) -> &Api {
        self.stage.api()
    }

    /// Waits for the operator's work.
    #[track_caller]
    pub fn until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        self.stage.until(what, || {
            self.operator.assert_running();
            condition()
        });
    }

    /// The names of the claims, in order.
    pub fn claims(&self) -> Vec<String> {
        let claims = list(self.api(), &format!("/api/v1/namespaces/{NAMESPACE}/persistentvolumeclaims"));
        claims.iter().map(|claim| name(claim).to_owned()).collect()
    }

    /// Each volume's claim, phase and reclaim policy, as in `data Bound Delete`, in order.
    pub fn volumes(&self) -> Vec<String> {
        let fields = ["/spec/claimRef/name", "/status/phase", "/spec/persistentVolumeReclaimPolicy"];
        let describe = |volume: &Value| {
            fields.map(|field| volume.pointer(field).and_then(Value::as_str).unwrap_or_default()).join(" ")
        };
        let mut volumes: Vec<_> = list(self.api(), "/api/v1/persistentvolumes").iter().map(describe).collect();
        volumes.sort();
        volumes
    }

    /// Sends a delete that `data-loss` must refuse.
    #[track_caller]
    pub fn refuses(&self, requester: &Api, object: &Value) -> Traffic {
        let traffic = self.stage.watch(|| {
            Denial::expect(&requester.delete(object).body, "data-loss");
        });
        assert!(self.api().is_intact(object));
        traffic
    }

    /// Runs `gcguard undo` as an admin, and gives what it prints as JSON.
    #[track_caller]
    pub fn undo(&self, arguments: &str) -> Value {
        let shell = self.stage.plane.shell().with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
        serde_json::from_str(&shell.run(&format!("gcguard undo {arguments} -n default -o json")).ok()).unwrap()
    }
}

pub fn claim(name: &str) -> Value {
    object("v1", "PersistentVolumeClaim", NAMESPACE, name)
}

/// A stage has the Job controller only together with the testkit's kubelet, so it runs in a process of its own here.
fn job_controller(stage: &Stage) -> Process {
    let mut command = std::process::Command::new(program("kube-controller-manager").unwrap());
    command.env_clear().arg("--kubeconfig").arg(stage.plane.kubeconfig());
    command.args(["--controllers=job-controller", "--use-service-account-credentials"]);
    command.args(["--leader-elect=false", "--secure-port=0"]);
    Process::spawn(&mut command)
}
