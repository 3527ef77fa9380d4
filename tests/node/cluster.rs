//! A cluster of one node, inside the namespaces that sandbox.sh makes.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use testkit::{Api, Client, Helm, Process, Shell, program, wait_until};

const API_SERVER: &str = "10.96.0.1";
const CONTROLLERS: &str = "deployment-controller,replicaset-controller,endpoints-controller,endpointslice-controller,\
    serviceaccount-controller,root-ca-certificate-publisher-controller,namespace-controller,\
    garbage-collector-controller,disruption-controller,persistentvolume-binder-controller,\
    persistentvolumeclaim-protection-controller,persistentvolume-protection-controller";

pub struct Cluster {
    pub api: Api,
    work: PathBuf,
    processes: Vec<Process>,
}

impl Cluster {
    pub fn start(work: &Path) -> Self {
        let made = rcgen::generate_simple_self_signed([API_SERVER.to_owned()]).unwrap();
        // The sandbox's network has no other user, so fixed tokens do.
        let api = Api::new(Client::tls(format!("{API_SERVER}:443").parse().unwrap(), &made.cert.pem()), "admin");
        let mut cluster = Self { api, work: work.to_owned(), processes: Vec::new() };
        cluster.write("server.crt", &made.cert.pem());
        cluster.write("server.key", &made.signing_key.serialize_pem());
        cluster.start_runtime();
        cluster.start_control_plane();
        cluster.start_kubelet();
        cluster
    }

    /// A shell with kubectl, this version of Helm, and the chart's folder in `$CHART`.
    pub fn shell(&self, helm: Helm) -> Shell {
        let shell =
            Shell::new(&self.work.join("admin.kubeconfig")).with_program("kubectl", program("kubectl").unwrap());
        shell.with_helm(helm).unwrap().with_env("CHART", concat!(env!("CARGO_MANIFEST_DIR"), "/charts/gcguard"))
    }

    fn write(&self, name: &str, content: &str) {
        std::fs::write(self.work.join(name), content).unwrap();
    }

    /// Starts a program in the work folder.
    fn spawn(&mut self, name: &str, arguments: &str) {
        let mut command = Command::new(program(name).unwrap());
        command.current_dir(&self.work).env("GOGC", "300").args(arguments.split_whitespace());
        self.processes.push(Process::spawn(&mut command));
    }

    fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        wait_until(what, || {
            self.processes.iter().for_each(Process::assert_running);
            holds()
        });
    }

    fn start_runtime(&mut self) {
        let work = self.work.display().to_string();
        let ipam = json!({"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]});
        let bridge = json!({"type": "bridge", "bridge": "pods", "ipam": ipam});
        std::fs::create_dir(self.work.join("cni")).unwrap();
        self.write(
            "cni/pods.conflist",
            &json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}).to_string(),
        );
        let plugins = if Path::new("/usr/lib/cni").exists() { "/usr/lib/cni" } else { "/opt/cni/bin" };
        let config = format!(
            r#"version = 2
            root = "{work}/containerd"
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "localhost/pause:1"
            restrict_oom_score_adj = true
            disable_apparmor = true
            # Containers then stay below the control group of the test, and within its limits.
            disable_cgroup = true
            containerd.snapshotter = "native"
            cni.bin_dir = "{plugins}"
            cni.conf_dir = "{work}/cni""#
        );
        self.write("containerd.toml", &config);
        self.spawn("containerd", "--config containerd.toml");
        self.wait_until("containerd listens", || Path::new("/run/containerd/containerd.sock").exists());
        for image in ["pause", "gcguard"] {
            self.ctr(&format!("images import --snapshotter native {work}/{image}.tar"));
        }
    }

    pub fn ctr(&self, arguments: &str) {
        self.shell(Helm::V4).run(&format!("ctr -n k8s.io {arguments}")).ok();
    }

    fn start_control_plane(&mut self) {
        let users = [
            ("admin", "admin,admin,system:masters"),
            ("controllers", "system:kube-controller-manager,controllers"),
            ("scheduler", "system:kube-scheduler,scheduler"),
            ("kubelet", "system:node:node,kubelet,system:nodes"),
        ];
        self.write("tokens.csv", &users.map(|(token, user)| format!("{token},{user}")).join("\n"));
        for (token, _) in users {
            let cluster = json!({"server": format!("https://{API_SERVER}"), "certificate-authority": "server.crt"});
            let config = json!({
                "apiVersion": "v1", "kind": "Config", "current-context": "node",
                "clusters": [{"name": "node", "cluster": cluster}],
                "users": [{"name": "node", "user": {"token": token}}],
                "contexts": [{"name": "node", "context": {"cluster": "node", "user": "node"}}],
            });
            self.write(&format!("{token}.kubeconfig"), &config.to_string());
        }
        self.spawn("etcd", "--data-dir=/run/etcd --unsafe-no-fsync --log-level=error");
        // Aggregator routing sends webhook calls straight to the ready pods of the Service.
        self.spawn(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379 --secure-port=443 --advertise-address=10.96.0.1
             --service-cluster-ip-range=10.96.0.0/16 --enable-aggregator-routing --endpoint-reconciler-type=none
             --tls-cert-file=server.crt --tls-private-key-file=server.key --token-auth-file=tokens.csv
             --authorization-mode=Node,RBAC --service-account-issuer=https://kubernetes.default.svc
             --service-account-key-file=server.crt --service-account-signing-key-file=server.key
             --kubelet-preferred-address-types=InternalIP --enable-priority-and-fairness=false",
        );
        self.wait_until("the API server is ready", || {
            self.api.try_send("GET", "/readyz", "application/json", b"").is_ok_and(|answer| answer.is_ok())
        });
        let alone = "--leader-elect=false --secure-port=0";
        self.spawn("kube-scheduler", &format!("--kubeconfig=scheduler.kubeconfig {alone}"));
        self.spawn(
            "kube-controller-manager",
            &format!(
                "--kubeconfig=controllers.kubeconfig {alone} --controllers={CONTROLLERS} --root-ca-file=server.crt
                 --use-service-account-credentials --kube-api-qps=200 --kube-api-burst=400"
            ),
        );
    }

    fn start_kubelet(&mut self) {
        let config = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs", "cgroupsPerQOS": false, "enforceNodeAllocatable": [], "failCgroupV1": false,
            "makeIPTablesUtilChains": false, "oomScoreAdj": 0, "resolvConf": "", "failSwapOn": false,
            "volumePluginDir": "/run/volume-plugins", "localStorageCapacityIsolation": false,
            "imageGCHighThresholdPercent": 100, "evictionHard": {"memory.available": "1Mi"},
            "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
            "authorization": {"mode": "AlwaysAllow"},
            // A changed ConfigMap reaches a pod in seconds, and not in a minute.
            "syncFrequency": "2s",
        });
        self.write("kubelet.json", &config.to_string());
        self.spawn(
            "kubelet",
            "--config=kubelet.json --kubeconfig=kubelet.kubeconfig --hostname-override=node --node-ip=10.244.0.1",
        );
        let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
        self.wait_until("the node is ready", || {
            let node = self.api.get_path("/api/v1/nodes/node").json();
            node["status"]["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(is_ready))
        });
        // The node lifecycle controller would lift the not-ready taint, and put it back whenever the machine is busy.
        self.shell(Helm::V4).run(r#"kubectl patch node node -p '{"spec": {"taints": null}}'"#).ok();
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let report =
                "kubectl get pods -A -o wide; kubectl get events -A | tail -30; tail -n 30 /var/log/pods/*/*/*.log";
            eprintln!("{}", self.shell(Helm::V4).run(report).text());
            self.processes.last().inspect(|newest| eprintln!("{:.3000}", newest.last_words()));
        }
    }
}
