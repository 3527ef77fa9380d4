//! A running `gcguard serve`.

use std::ffi::{OsStr, OsString};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{Client, ControlPlane, Identity, Process, Response, Scratch, capped, wait_for, wait_until};

#[must_use]
pub struct GuardBuilder {
    binary: PathBuf,
    arguments: Vec<OsString>,
    kubeconfig: Option<PathBuf>,
    chart_account: bool,
    has_flow_schema: bool,
    is_capped: bool,
    log_level: Option<OsString>,
    policy: String,
    folder: Scratch,
}

impl GuardBuilder {
    /// A policy, without its `apiVersion` and `kind`.
    pub fn policy(mut self, body: &str) -> Self {
        body.clone_into(&mut self.policy);
        let file = self.folder.write("policy.yaml", format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{body}\n"));
        self.flag("--policy", file)
    }

    pub fn flag(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.arguments.extend([name.into(), value.as_ref().to_owned()]);
        self
    }

    /// Reads the cluster through this kubeconfig, and not as `admin`.
    pub fn kubeconfig(mut self, file: &Path) -> Self {
        self.kubeconfig = Some(file.to_owned());
        self
    }

    /// Reads the cluster with the chart's RBAC and priority level, and not as `admin`, unless a kubeconfig is given.
    pub fn chart_account(mut self) -> Self {
        self.chart_account = true;
        self
    }

    /// Leaves the chart's account in the priority level of all other ServiceAccounts.
    pub fn without_flow_schema(mut self) -> Self {
        self.has_flow_schema = false;
        self
    }

    pub fn log_level(mut self, level: &str) -> Self {
        self.log_level = Some(level.into());
        self
    }

    /// Under the limits of [`capped`].
    pub fn capped(mut self) -> Self {
        self.is_capped = true;
        self
    }

    /// Starts it on a cluster, and waits until it is ready. It is not registered yet.
    pub fn start(mut self, plane: &ControlPlane) -> Guard {
        self.kubeconfig.get_or_insert_with(|| {
            if self.chart_account {
                plane.chart_kubeconfig(&self.policy, self.has_flow_schema)
            } else {
                plane.kubeconfig().to_owned()
            }
        });
        let guard = self.spawn();
        guard.wait_until_ready();
        guard
    }

    /// Starts it, and waits only until it listens. With no kubeconfig it needs `--state`.
    pub fn spawn(self) -> Guard {
        let Self { binary, arguments, kubeconfig, policy, folder, log_level, .. } = self;
        let identity = Identity::new(&folder, "webhook");
        let mut command = if self.is_capped { capped(binary) } else { Command::new(binary) };
        command.env_clear().env("HOME", folder.path()).envs(kubeconfig.map(|file| ("KUBECONFIG", file)));
        command.envs(log_level.map(|level| ("GCGUARD_LOG", level)));
        command.args(["serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]);
        command.arg("--tls-cert").arg(&identity.cert_file).arg("--tls-key").arg(&identity.key_file).args(arguments);
        let process = Process::spawn(&mut command);
        let webhook = Client::tls(announced(&process, "webhook listening on "), &identity.cert_pem);
        let health = Client::plain(announced(&process, "health and metrics listening on "));
        Guard { process, webhook, health, identity, folder, policy }
    }
}

fn announced(process: &Process, prefix: &str) -> SocketAddr {
    wait_for(&format!("gcguard logs {prefix:?}"), || {
        process.assert_running();
        let logs = process.stderr();
        let (line, _) = logs.split_once(prefix)?.1.split_once('\n')?;
        line.split([' ', '"', ',']).next()?.parse().ok()
    })
}

pub struct Guard {
    pub process: Process,
    /// A client for the TLS address.
    pub webhook: Client,
    /// A client for the health and metrics address.
    pub health: Client,
    pub identity: Identity,
    /// Holds `policy.yaml`, `webhook.crt` and `webhook.key`.
    pub folder: Scratch,
    /// The body of the policy that it started with.
    pub policy: String,
}

impl Guard {
    /// In a test of the gcguard package, the binary is `env!("CARGO_BIN_EXE_gcguard")`.
    pub fn builder(binary: impl AsRef<Path>) -> GuardBuilder {
        let binary = binary.as_ref().to_owned();
        GuardBuilder {
            binary,
            arguments: Vec::new(),
            kubeconfig: None,
            chart_account: false,
            has_flow_schema: true,
            is_capped: false,
            log_level: std::env::var_os("GCGUARD_LOG"),
            policy: String::new(),
            folder: Scratch::default(),
        }
    }

    pub fn url(&self) -> String {
        format!("https://{}/validate", self.webhook.address())
    }

    pub fn is_ready(&self) -> bool {
        self.health.get("/readyz").is_ok_and(|response| response.is_ok())
    }

    pub fn wait_until_ready(&self) {
        wait_until("gcguard is ready", || {
            self.process.assert_running();
            self.is_ready()
        });
    }

    pub fn logs(&self) -> String {
        self.process.stderr()
    }

    pub fn metrics(&self) -> String {
        self.health.get("/metrics").expect("gcguard serves metrics").body
    }

    /// Every audit line so far, but for the trail. A line is written before its answer is sent, so there is nothing to wait for.
    pub fn audit(&self) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["verdict"] != "allow").collect()
    }

    pub fn trail(&self) -> Vec<Value> {
        self.lines().into_iter().filter(|line| line["verdict"] == "allow").collect()
    }

    fn lines(&self) -> Vec<Value> {
        let stdout = self.process.stdout();
        let lines = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line}"))).collect()
    }

    /// The audit lines whose verdict is `deny`.
    pub fn denials(&self) -> Vec<Value> {
        self.audit().into_iter().filter(|line| line["verdict"] == "deny").collect()
    }

    /// Posts any bytes to `/validate`.
    pub fn post(&self, body: &[u8]) -> std::io::Result<Response> {
        self.webhook.send("POST", "/validate", &[("Content-Type", "application/json")], body)
    }

    /// Posts an AdmissionReview, and gives the answer's `response`.
    #[track_caller]
    pub fn review(&self, review: &Value) -> Value {
        let mut answer = self.post(review.to_string().as_bytes()).expect("gcguard answers").ok();
        assert_eq!(answer["response"]["uid"], review["request"]["uid"], "the API server would discard this answer");
        answer["response"].take()
    }

    /// Sends SIGTERM. `guard.process.wait()` gives the exit status.
    pub fn terminate(&self) {
        self.process.signal("TERM");
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("gcguard's last log lines:\n{}", self.process.last_words());
        }
    }
}
