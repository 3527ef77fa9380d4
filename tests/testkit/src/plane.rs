//! etcd, kube-apiserver and kube-controller-manager.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::etcd::Etcd;
use crate::{Api, Client, Helm, Identity, Process, Scratch, Shell, free_port, program, wait_until};

#[derive(Default)]
#[must_use]
pub struct PlaneBuilder {
    api_server_flags: Vec<String>,
    controllers: Option<String>,
    audited_user: Option<String>,
}

impl PlaneBuilder {
    /// One more flag for kube-apiserver, as `--name=value`.
    pub fn api_server_flag(mut self, flag: &str) -> Self {
        self.api_server_flags.push(flag.to_owned());
        self
    }

    /// Runs kube-controller-manager with this `--controllers` value, each controller under its own ServiceAccount.
    pub fn controllers(mut self, controllers: &str) -> Self {
        self.controllers = Some(controllers.to_owned());
        self
    }

    /// Records every request of this user, for [`ControlPlane::audited_requests`].
    pub fn audit_user(mut self, user: &str) -> Self {
        self.audited_user = Some(user.to_owned());
        self
    }

    /// Starts it and waits until it is ready. `None` means that a program is missing and the test is skipped.
    pub fn start(self) -> Option<ControlPlane> {
        let (etcd, api_server, kubectl) = (program("etcd")?, program("kube-apiserver")?, program("kubectl")?);
        let helm = if std::env::var_os("GCGUARD_HELM4").is_some() { Helm::V4.binary() } else { program("helm") }?;
        let controller_manager = match &self.controllers {
            Some(controllers) => Some((program("kube-controller-manager")?, controllers)),
            None => None,
        };
        let folder = Scratch::default();
        let identity = Identity::new(&folder, "apiserver");
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let etcd = Etcd::start(&etcd, &folder);
        // Random, so that another user of this machine cannot take it from the source code.
        let token =
            rcgen::KeyPair::generate().expect("a key").serialize_pem().replace(|c| !char::is_alphanumeric(c), "");
        let mut flags = self.flags(&folder, &identity, &token);
        flags.extend([format!("--etcd-servers={}", etcd.url()), format!("--secure-port={}", address.port())]);
        let client = Client::tls(address, &identity.cert_pem);
        let mut plane = ControlPlane {
            controller_manager: None,
            api_server: Mutex::new(None),
            etcd,
            api_server_command: (api_server, flags),
            api: Api::new(client.clone(), &token),
            kubeconfig: PathBuf::new(),
            client,
            token,
            kubectl,
            helm,
            identity,
            folder,
        };
        plane.kubeconfig = plane.write_kubeconfig(address, &plane.token);
        plane.start_api_server();
        if let Some((binary, controllers)) = controller_manager {
            plane.start_controllers(&binary, controllers);
        }
        Some(plane)
    }

    fn flags(&self, folder: &Scratch, identity: &Identity, token: &str) -> Vec<String> {
        let signer = Identity::new(folder, "service-accounts");
        let tokens = format!("{token},admin,admin,system:masters\n{token}kcm,system:kube-controller-manager,kcm\n");
        let mut flags = vec![
            format!("--tls-cert-file={}", identity.cert_file.display()),
            format!("--tls-private-key-file={}", identity.key_file.display()),
            format!("--service-account-key-file={}", signer.cert_file.display()),
            format!("--service-account-signing-key-file={}", signer.key_file.display()),
            format!("--token-auth-file={}", folder.write("tokens.csv", tokens).display()),
        ];
        let fixed = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged=true",
            "--profiling=false",
        ];
        flags.extend(fixed.map(str::to_owned));
        if let Some(user) = &self.audited_user {
            let policy = json!({
                "apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["ResponseStarted", "ResponseComplete"],
                "rules": [{"level": "Metadata", "users": [user]}],
            });
            flags.push(format!("--audit-policy-file={}", folder.write("audit.json", policy.to_string()).display()));
            flags.push(format!("--audit-log-path={}", folder.path().join("audit.log").display()));
        }
        flags.extend(self.api_server_flags.iter().cloned());
        flags
    }
}

/// A cluster with no nodes. The fields drop in order: processes first, their folder last.
pub struct ControlPlane {
    controller_manager: Option<Process>,
    api_server: Mutex<Option<Process>>,
    pub(crate) etcd: Etcd,
    api_server_command: (PathBuf, Vec<String>),
    api: Api,
    client: Client,
    token: String,
    kubeconfig: PathBuf,
    kubectl: PathBuf,
    pub(crate) helm: PathBuf,
    identity: Identity,
    folder: Scratch,
}

impl ControlPlane {
    pub fn builder() -> PlaneBuilder {
        PlaneBuilder::default()
    }

    /// etcd and an API server, with no controllers.
    pub fn start() -> Option<Self> {
        Self::builder().start()
    }

    /// The API as `admin`, of the group `system:masters`.
    pub fn api(&self) -> &Api {
        &self.api
    }

    pub fn address(&self) -> SocketAddr {
        self.client.address()
    }

    pub fn ca_pem(&self) -> &str {
        &self.identity.cert_pem
    }

    pub fn admin_token(&self) -> &str {
        &self.token
    }

    /// A folder that lasts as long as the control plane.
    pub fn folder(&self) -> &Scratch {
        &self.folder
    }

    /// The kubeconfig of `admin`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A kubeconfig for a ServiceAccount, which is created if need be. See [`Api::grant`] for its rights.
    pub fn kubeconfig_for(&self, namespace: &str, name: &str) -> PathBuf {
        self.write_kubeconfig(self.address(), &self.api.service_account_token(namespace, name))
    }

    /// A kubeconfig for any token, and any address that leads to the API server, such as a [`crate::Proxy`].
    pub fn write_kubeconfig(&self, address: SocketAddr, token: &str) -> PathBuf {
        let cluster =
            json!({"server": format!("https://{address}"), "certificate-authority-data": self.identity.ca_bundle()});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let file = tempfile::Builder::new().prefix("kubeconfig-").tempfile_in(self.folder.path());
        let (_, path) = file.expect("a temporary file").keep().expect("a temporary file");
        std::fs::write(&path, config.to_string()).expect("the scratch folder is writable");
        path
    }

    /// A shell in a folder of its own, where `kubectl` acts on this cluster as `admin`.
    pub fn shell(&self) -> Shell {
        Shell::new(&self.kubeconfig).with_program("kubectl", &self.kubectl)
    }

    /// The API server's audit events for the user given to [`PlaneBuilder::audit_user`], one a request.
    pub fn audited_requests(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.path().join("audit.log")).expect("audit_user was called");
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Writes objects straight into etcd, many times faster than the API would create them.
    /// `resource` is `configmaps`, or `GROUP/PLURAL` for a custom resource.
    pub fn store(&self, resource: &str, objects: &[Value]) {
        let entry = |object: &Value| {
            let place = ["namespace", "name"].into_iter().filter_map(|field| object["metadata"][field].as_str());
            let key = format!("/registry/{resource}/{}", place.collect::<Vec<_>>().join("/"));
            let mut object = object.clone();
            object["metadata"]["uid"] = key.clone().into();
            object["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z".into();
            (key, object.to_string())
        };
        self.etcd.put_all(objects.iter().map(entry));
    }

    /// Makes etcd forget every revision but the newest.
    pub fn compact(&self) {
        self.etcd.compact();
    }

    /// Kills the API server. etcd keeps the data.
    pub fn stop_api_server(&self) {
        self.api_server.lock().take();
        self.client.disconnect();
    }

    /// Starts the API server on its old address, and waits until it is ready.
    pub fn start_api_server(&self) {
        self.stop_api_server();
        let (binary, flags) = &self.api_server_command;
        let process = Process::spawn(go_program(binary).args(flags));
        let answers = |path| self.api.try_send("GET", path, "application/json", b"").is_ok_and(|reply| reply.is_ok());
        wait_until("the API server is ready", || {
            self.etcd.process.assert_running();
            process.assert_running();
            answers("/readyz") && answers("/api/v1/namespaces/default") && answers("/api/v1/namespaces/kube-system")
        });
        *self.api_server.lock() = Some(process);
    }

    pub fn api_server_cpu_seconds(&self) -> f64 {
        self.api_server.lock().as_ref().map_or(f64::NAN, Process::cpu_seconds)
    }

    /// The end of each component's log, for a failing test.
    pub fn last_words(&self) -> String {
        let api_server = self.api_server.lock();
        let processes = api_server.iter().chain(&self.controller_manager);
        processes.map(Process::last_words).collect::<Vec<_>>().join("\n---\n")
    }

    pub(crate) fn start_controllers(&mut self, binary: &Path, controllers: &str) {
        let mut command = go_program(binary);
        command.arg("--kubeconfig").arg(self.write_kubeconfig(self.address(), &format!("{}kcm", self.token)));
        command.arg("--root-ca-file").arg(&self.identity.cert_file);
        command.arg("--service-account-private-key-file").arg(self.folder.path().join("service-accounts.key"));
        command.arg(format!("--controllers={controllers},serviceaccount-controller"));
        command.args(["--use-service-account-credentials", "--leader-elect=false", "--secure-port=0"]);
        command.args(["--kube-api-qps=500", "--kube-api-burst=1000"]);
        let process = Process::spawn(&mut command);
        wait_until("the controller manager is at work", || {
            process.assert_running();
            self.api.get_path("/api/v1/namespaces/default/serviceaccounts/default").is_ok()
        });
        self.controller_manager = Some(process);
    }

    pub(crate) fn stop_controllers(&mut self) {
        self.controller_manager = None;
    }
}

/// A clean environment, with less garbage collection: tests are shorter of processor time than of memory.
fn go_program(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().env("GOGC", "300");
    command
}
