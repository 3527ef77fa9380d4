//! A running Argo CD: redis, the repo server, both controllers and the API server, over one git repository.

use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use testkit::{Api, Process, Shell, free_port, wait_until, yaml};

use crate::path_from;
use crate::shapes::{Edit, In};
use crate::stage::Stage;

pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";
pub const OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const WAVE: &str = "argocd.argoproj.io/sync-wave";

pub fn automatic(app: &Value) -> Value {
    app.set("/spec/syncPolicy/automated", json!({"prune": true, "selfHeal": true}))
}

pub struct Argo {
    processes: Vec<Process>,
    /// Has `argocd`, `gcguard` and `kubectl`. Its folder `git` is the repository.
    pub shell: Shell,
    pub stage: Arc<Stage>,
}

impl Argo {
    /// `settings` is the data of `argocd-cm`.
    pub fn start(settings: &Value) -> Self {
        Self::on(Stage::start, settings)
    }

    /// The same, and Pods run.
    pub fn with_pods(settings: &Value) -> Self {
        Self::on(Stage::with_pods, settings)
    }

    pub fn on(stage: fn(&'static str) -> Stage, settings: &Value) -> Self {
        Self::sharing(Arc::new(stage("argocd")), settings)
    }

    /// On a stage that another tool may share.
    pub fn sharing(stage: Arc<Stage>, settings: &Value) -> Self {
        let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "Argo CD's controller serves metrics on every interface: run this in a network namespace with only loopback"
        );
        let binary = path_from("GCGUARD_ARGOCD");
        let [redis, repo, server] = [(); 3].map(|()| free_port());
        let options = format!("--server 127.0.0.1:{server} --plaintext");
        let shell = stage.plane.shell().with_program("argocd", &binary).with_env("ARGOCD_OPTS", options);
        let shell =
            shell.with_env("ARGOCD_AUTH_TOKEN", "unchecked").with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
        // The repo server renders charts with it.
        let shell = shell.with_program("helm", path_from("GCGUARD_HELM3"));
        configure(stage.api(), settings);
        shell
            .run("git init -qb main git; cd git; git config user.name test; git config user.email test@example.com")
            .ok();

        let mut command = shell.command(path_from("GCGUARD_REDIS"));
        let mut processes =
            vec![Process::spawn(command.args(["--bind", "127.0.0.1", "--save", "", "--port", &redis.to_string()]))];
        let client = format!(
            "--namespace argocd --repo-server 127.0.0.1:{repo} --repo-server-plaintext --application-namespaces team"
        );
        let loopback = "--address 127.0.0.1 --metrics-address 127.0.0.1";
        for (name, flags) in [
            ("argocd-repo-server", format!("{loopback} --port {repo} --disable-tls")),
            ("argocd-application-controller", client.clone()),
            (
                "argocd-server",
                format!("{client} {loopback} --port {server} --insecure --disable-auth --dex-server 127.0.0.1:1"),
            ),
        ] {
            let flags = format!("{flags} --redis 127.0.0.1:{redis} --metrics-port {} --loglevel warn", free_port());
            processes.push(component(&stage, &shell, &binary, name, &flags));
        }
        let addresses = ["metrics", "probe", "webhook"].map(|name| format!("--{name}-addr 127.0.0.1:{}", free_port()));
        let flags = format!(
            "--namespace argocd --argocd-repo-server 127.0.0.1:{repo} --repo-server-plaintext --loglevel warn {}",
            addresses.join(" ")
        );
        processes.push(component(&stage, &shell, &binary, "argocd-applicationset-controller", &flags));
        for port in [redis, repo, server] {
            wait_until("Argo CD listens", || {
                processes.iter().for_each(Process::assert_running);
                TcpStream::connect(("127.0.0.1", port)).is_ok()
            });
        }
        stage.new_scenario();
        Self { processes, shell, stage }
    }

    pub fn api(&self) -> &Api {
        self.stage.api()
    }

    /// Runs each scenario as if the last had been ten minutes ago.
    pub fn play(&self, scenarios: &[fn(&Self)]) {
        for scenario in scenarios {
            self.stage.new_scenario();
            self.later();
            scenario(self);
        }
    }

    /// As if ten minutes had passed: every delete here comes from one of three accounts, and each has a budget.
    pub fn later(&self) {
        let status = self.api().delete(&In("default").config("gcguard-holds")).status;
        assert!([200, 404].contains(&status), "the holds were not deleted: {status}");
    }

    /// The manifest of an Application that deploys the repository's folder `name` into `destination`.
    pub fn manifest(&self, name: &str, destination: In) -> Value {
        let repository = format!("file://{}/git", self.shell.folder().display());
        json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"namespace": "argocd", "name": name, "finalizers": [CASCADE]},
            "spec": {
                "project": "default",
                "source": {"repoURL": repository, "path": name, "targetRevision": "main"},
                "destination": {"server": "https://kubernetes.default.svc", "namespace": destination.0},
            },
        })
    }

    /// Creates an Application and its destination, and syncs these objects.
    pub fn install(&self, name: &str, destination: In, objects: &[&Value]) -> Value {
        self.api().namespace(destination.0);
        let app = self.declare(&self.manifest(name, destination), objects);
        self.sync(&app).unwrap();
        for object in objects {
            assert!(self.api().is_intact(object), "{name} did not deploy {object}");
        }
        app
    }

    /// Creates an Application, and lets it look at these objects without syncing them.
    pub fn declare(&self, app: &Value, objects: &[&Value]) -> Value {
        self.commit(app, objects);
        self.api().put(app);
        self.refresh(app);
        app.clone()
    }

    /// Makes these objects the whole source of an Application, and gives the commit. Argo CD is not told.
    pub fn commit(&self, app: &Value, objects: &[&Value]) -> String {
        let documents: Vec<_> = objects.iter().map(|object| format!("---\n{object}\n")).collect();
        let file = format!("git/{}/objects.yaml", app["spec"]["source"]["path"].as_str().unwrap());
        self.shell.write(&file, documents.concat());
        self.shell.run("cd git; git add .; git commit -q --allow-empty -m change").ok();
        self.head()
    }

    pub fn head(&self) -> String {
        self.shell.run("git -C git rev-parse HEAD").ok().trim().to_owned()
    }

    pub fn status(&self, app: &Value) -> Value {
        self.api().get(app).ok()["status"].take()
    }

    /// Has Argo CD compare the newest commit with the cluster, and write `status.resources`.
    pub fn refresh(&self, app: &Value) {
        let (head, key) = (self.head(), "argocd.argoproj.io/refresh");
        self.stage.until("the Application is refreshed", || {
            let live = self.api().get(app).ok();
            let idle = live["metadata"]["annotations"][key].is_null();
            let done = idle && live["status"]["sync"]["revision"] == head;
            if idle && !done {
                self.api().patch(app, &json!({"metadata": {"annotations": {key: "normal"}}})).ok();
            }
            done
        });
    }

    /// Syncs the newest commit, with pruning. A failure gives Argo CD's message.
    pub fn sync(&self, app: &Value) -> Result<(), String> {
        self.sync_with(app, &json!({}))
    }

    /// `fields` go into `operation.sync`. No refresh comes first, so `status.resources` is as stale as it can be.
    pub fn sync_with(&self, app: &Value, fields: &Value) -> Result<(), String> {
        let mut sync = json!({"prune": true, "revision": self.head()});
        sync.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        // Argo CD's own server clears the last operation's state in the same write.
        self.api().patch(app, &json!({"operation": {"sync": sync}, "status": {"operationState": null}})).ok();
        self.stage.until("the sync ends", || self.api().get(app).ok()["operation"].is_null());
        let state = &self.status(app)["operationState"];
        if state["phase"] != "Succeeded" {
            return Err(format!("{}\n{}", state["syncResult"]["resources"], state["message"].as_str().unwrap()));
        }
        Ok(())
    }

    /// Commits these objects and syncs them.
    pub fn deploy(&self, app: &Value, objects: &[&Value]) -> Result<(), String> {
        self.commit(app, objects);
        self.sync(app)
    }

    pub fn wait_until_synced(&self, app: &Value) {
        self.refresh(app);
        self.stage.until("the Application is in sync", || {
            let live = self.api().get(app).ok();
            live["status"]["sync"]["status"] == "Synced" && live["operation"].is_null()
        });
    }

    /// Deletes an Application, and waits until it has gone with these objects.
    pub fn remove(&self, app: &Value, objects: &[&Value]) {
        self.api().delete(app).ok();
        self.stage.until_gone(&[objects, &[app]].concat());
    }
}

impl Drop for Argo {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for process in &self.processes {
                eprintln!("{}\n", process.last_words());
            }
        }
    }
}

fn configure(api: &Api, settings: &Value) {
    let crds = path_from("GCGUARD_ARGOCD_SOURCE").join("manifests/crds");
    for name in ["application", "applicationset", "appproject"] {
        api.install_crd(&yaml(&std::fs::read_to_string(crds.join(format!("{name}-crd.yaml"))).unwrap()));
    }
    let home = In("argocd");
    api.put(&home.namespace());
    let config = |name| home.config(name).set("/data", settings.clone());
    for object in [config("argocd-cm"), home.secret("argocd-secret").set("/stringData/server.secretkey", "test")] {
        api.put(&object.labelled("app.kubernetes.io/part-of", "argocd"));
    }
    api.put(&json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject",
        "metadata": {"namespace": "argocd", "name": "default"},
        "spec": {
            "sourceRepos": ["*"], "sourceNamespaces": ["team"], "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    }));
}

/// Argo CD is one binary, which a variable turns into each component.
fn component(stage: &Stage, shell: &Shell, binary: &Path, name: &str, flags: &str) -> Process {
    stage.api().grant("cluster-admin", &format!("system:serviceaccount:argocd:{name}"));
    let mut command = shell.command(binary);
    command.env("ARGOCD_BINARY_NAME", name).env("KUBECONFIG", stage.plane.kubeconfig_for("argocd", name));
    command.env("ARGOCD_FAKE_IN_CLUSTER", "true").env("ARGOCD_GPG_ENABLED", "false").env("TMPDIR", shell.folder());
    command.env("ARGOCD_ASK_PASS_SOCK", shell.folder().join("ask-pass.sock"));
    command.env("ARGOCD_PLUGINSOCKFILEPATH", shell.folder().join("plugins"));
    std::fs::create_dir_all(shell.folder().join("plugins")).unwrap();
    Process::spawn(command.args(flags.split(' ')))
}
