//! The life of one installation, from `helm install` to `helm uninstall`, and then of two more with other values.

use std::net::SocketAddr;

use rustls::pki_types::CertificateDer;
use serde_json::Value;
use testkit::{Api, Helm, Scratch, Shell, wait_for, wait_until, yaml};

use crate::cluster::Cluster;
use crate::handshake::{served, trusted};
use crate::shop::{Shop, config_map};
use crate::{callers, step, traffic, undo};

const PODS: &str = "/api/v1/namespaces/gcguard/pods?labelSelector=app.kubernetes.io/component=webhook";
const UPGRADE: &str = r#"helm upgrade gcguard "$CHART" -n gcguard --reuse-values"#;

struct Site<'a> {
    cluster: &'a Cluster,
    api: &'a Api,
    shell: Shell,
    shop: Shop,
}

pub fn run(cluster: &Cluster) {
    let (api, shell) = (&cluster.api, cluster.shell(Helm::V4));
    let mut site = Site { cluster, api, shop: Shop::create(api, &shell), shell };

    step("default values install, under the restricted Pod Security level", || site.install());
    step("replicas that start together serve one certificate from one CA", || site.one_ca());
    step("the installed pods refuse the incidents, and let their twins pass", || site.incidents());
    step("a tenant's Pod gets no answer, and whatever the API server may call from does", || {
        callers::only_what_may_be_the_api_server_is_answered(api, &site.shell, &site.pods()[0]);
    });
    step("helm test sees a real denial", || site.helm_test());
    step("a rolling restart fails no call", || site.roll("kubectl -n gcguard rollout restart deployment/gcguard"));
    step("a helm upgrade fails no call", || site.roll(&format!("{UPGRADE} --set tls.managed.caOverlap=5s")));
    step("a leaf rotation fails no call", || site.rotate("leaf"));
    step("a CA rotation fails no call", || site.rotate("ca"));
    step("under the new CA an override is signed, and a team can ask", || site.other_routes());
    step("a killed replica loses no fail-closed object", || site.kill());
    step("a new policy applies with no restart", || site.reload_policy());
    step("a Pod finds its file again after its Namespace was deleted and restored", || site.undo());
    step("with no replica, only what is critical is refused", || site.outage());
    step("with no replica, helm uninstall leaves nothing that blocks", || site.uninstall());

    site.shell = cluster.shell(Helm::V3);
    step("Helm 3 installs on the host's network, with its own certificate and no Secrets", || site.install_otherwise());
    step("with a replica running, helm uninstall leaves nothing that blocks", || site.uninstall());
    step("with undo, it does not refuse its own uninstall", || {
        let values = "replicas=1,policy.undo.enabled=true";
        site.shell.run(&format!(r#"helm install gcguard "$CHART" -n gcguard --set {values} --wait --timeout=3m"#)).ok();
        site.wait_until_guarded();
        site.uninstall();
    });
}

impl Site<'_> {
    fn pods(&self) -> Vec<Value> {
        self.api.get_path(PODS).ok()["items"].as_array().unwrap().clone()
    }

    /// Waits until the rollout is over and the old pods are gone.
    fn settled(&self, replicas: usize) -> Vec<Value> {
        self.shell.run("kubectl -n gcguard rollout status deployment/gcguard --timeout=3m").ok();
        wait_for("only ready pods remain", || {
            let ready = |pod: &Value| pod["status"]["containerStatuses"][0]["ready"] == true;
            Some(self.pods()).filter(|pods| pods.len() == replicas && pods.iter().all(ready))
        })
    }

    /// A handshake with each replica, under the CAs that the registration holds at this moment.
    fn leaves(&self) -> Vec<CertificateDer<'static>> {
        let address = |pod: &Value| SocketAddr::new(pod["status"]["podIP"].as_str().unwrap().parse().unwrap(), 10250);
        self.pods().iter().map(|pod| served(address(pod), &trusted(self.api)).expect("a good handshake")).collect()
    }

    fn wait_until_guarded(&self) {
        wait_until("the guard answers", || self.api.dry_delete(&self.shop.protected).body.contains("[protected] "));
    }

    fn install(&self) {
        self.shell.run("kubectl create namespace gcguard").ok();
        self.shell.run("kubectl label namespace gcguard pod-security.kubernetes.io/enforce=restricted").ok();
        self.shell.run(r#"helm install gcguard "$CHART" -n gcguard --wait --timeout=3m"#).ok();
        self.settled(2);
        self.wait_until_guarded();
    }

    fn one_ca(&self) {
        assert_eq!(trusted(self.api).len(), 1);
        let leaves = self.leaves();
        assert_eq!(leaves[0], leaves[1]);
    }

    fn incidents(&self) {
        let Self { api, shop, .. } = self;
        api.delete(&shop.tracker).denied("current-tracker");
        let mut leftover = yaml("{apiVersion: core.oam.dev/v1beta1, kind: ResourceTracker, spec: {type: versioned}}");
        leftover["metadata"] =
            yaml("{name: gone-v1-shop, labels: {app.oam.dev/name: gone, app.oam.dev/namespace: shop}}");
        leftover["spec"]["applicationGeneration"] = 1.into();
        api.delete(&api.put(&leftover)).ok();

        api.delete(&shop.renamed).denied("contested-owner");
        api.delete(&api.apply(&config_map("sole", ""), "fieldManager=pulumi-kubernetes-0000000a").ok()).ok();

        let strip = |label: &str| {
            api.patch_with(
                &shop.labelled,
                &yaml(&format!("metadata: {{labels: {{{label}: null}}}}")),
                "fieldManager=kusion",
            )
        };
        strip("injected").denied("foreign-metadata");
        strip("own").ok();

        api.delete(&shop.crd).denied("crd-in-use");
        api.delete(&api.put(&testkit::crds::schemaless("example.com", "Unused", "Cluster", &["v1"]))).ok();

        self.shell.run("kubectl -n shop delete configmap released").denied("tracked-object");
        self.shell.run("kubectl delete namespace shop").denied("namespace-in-use");
        self.shell.run("kubectl delete namespace gcguard").denied("namespace-in-use");
        api.delete(&api.namespace("empty")).ok();

        let logs = self.shell.run("kubectl -n gcguard logs -l app.kubernetes.io/component=webhook --tail=-1").ok();
        assert!(logs.contains(r#""rule":"current-tracker""#), "no audit line in: {logs}");
        wait_until("the denials are recorded under the chart's RBAC", || {
            self.shell.run("kubectl get auditrecords").ok().contains("current-tracker")
        });
        assert!(!logs.to_lowercase().contains("forbidden"), "the chart's RBAC falls short: {logs}");
    }

    fn helm_test(&self) {
        let logs = self.shell.run("helm test gcguard -n gcguard --logs").ok();
        assert!(logs.contains("[protected] "), "{logs}");
    }

    fn roll(&self, command: &str) {
        let names =
            |pods: Vec<Value>| pods.into_iter().map(|mut pod| pod["metadata"]["name"].take()).collect::<Vec<_>>();
        let (old, cas) = (names(self.pods()), trusted(self.api));
        let tally = traffic::during(self.api, &self.shop, || {
            self.shell.run(command).ok();
            assert!(names(self.settled(2)).iter().all(|name| !old.contains(name)), "a pod was not replaced");
        });
        tally.assert_flawless();
        assert_eq!(trusted(self.api), cas);
    }

    /// The API server keeps its connections, so the traffic alone would miss a bad handshake. `leaves` makes new ones.
    fn rotate(&self, what: &str) {
        let (old_leaves, old_cas) = (self.leaves(), trusted(self.api));
        let tally = traffic::during(self.api, &self.shop, || {
            self.shell.run(&format!("kubectl -n gcguard annotate secret gcguard-tls gcguard.dev/rotate={what}")).ok();
            wait_until("the rotation is over", || {
                self.leaves().iter().all(|leaf| !old_leaves.contains(leaf)) && trusted(self.api).len() == 1
            });
        });
        tally.assert_flawless();
        assert_eq!(trusted(self.api) == old_cas, what == "leaf");
    }

    fn other_routes(&self) {
        let marked = self.api.put(&config_map("signed", ""));
        self.shell.run("kubectl -n shop annotate configmap signed gcguard.dev/allow-delete=why").ok();
        let signer = self.shell.run(r"kubectl -n shop get configmap signed -o jsonpath='{..gcguard\.dev/allowed-by}'");
        assert_eq!(signer.ok(), "admin");
        self.api.delete(&marked).ok();

        let question = self.api.send(
            "POST",
            "/api/v1/namespaces/shop/configmaps?dryRun=All",
            "application/json",
            &config_map("question", "labels: {gcguard.dev/inquiry: 'true'}"),
        );
        assert!(question.body.contains("[inquiry] "), "{question:?}");
        assert!(self.shell.run("kubectl -n shop get localauditrecords").ok().contains("tracked-object"));
    }

    fn kill(&self) {
        let container = |pod: &Value| pod["status"]["containerStatuses"][0].clone();
        let victim = container(&self.pods()[0]);
        let id = victim["containerID"].as_str().unwrap().trim_start_matches("containerd://");
        traffic::during(self.api, &self.shop, || {
            self.cluster.ctr(&format!("tasks kill --signal SIGKILL {id}"));
            wait_until("the replica restarts", || self.pods().iter().any(|pod| container(pod)["restartCount"] == 1));
            self.settled(2);
        });
    }

    fn reload_policy(&self) {
        let containers =
            || self.pods().iter().map(|pod| pod["status"]["containerStatuses"].clone()).collect::<Vec<_>>();
        let (before, guarded) = (containers(), self.api.put(&config_map("guarded", "labels: {tier: gold}")));
        let guardrails = r#"[{"name": "gold", "selector": {"matchLabels": {"tier": "gold"}}, "namespaceSelector":
            {"matchLabels": {"kubernetes.io/metadata.name": "shop"}}}]"#;
        self.shell.run(&format!("{UPGRADE} --set-json 'policy.guardrails={guardrails}'")).ok();
        wait_until("the guardrail holds", || self.api.dry_delete(&guarded).body.contains("[protected] "));
        // This takes away an entry whose caBundle has another field manager.
        self.shell.run(&format!("{UPGRADE} --set-json 'policy.guardrails=[]'")).ok();
        wait_until("the guardrail is gone", || (0..10).all(|_| self.api.dry_delete(&guarded).is_ok()));
        let id =
            |containers: Vec<Value>| containers.iter().map(|all| all[0]["containerID"].clone()).collect::<Vec<_>>();
        assert_eq!(id(containers()), id(before));
    }

    fn undo(&self) {
        let switch = |is_on: bool| {
            self.shell.run(&format!("{UPGRADE} --set policy.undo.enabled={is_on}")).ok();
            self.shell.run("kubectl -n gcguard rollout restart deployment/gcguard").ok();
            self.settled(2);
        };
        switch(true);
        undo::restore_a_namespace(
            self.api,
            &self.cluster.shell(Helm::V4).with_program("gcguard", env!("CARGO_BIN_EXE_gcguard")),
        );
        switch(false);
    }

    fn outage(&self) {
        let Self { api, shop, shell, .. } = self;
        shell.run("kubectl -n gcguard scale deployment/gcguard --replicas=0").ok();
        wait_until("no replica is left", || self.pods().is_empty());

        // The same traffic now shows both kinds of failure, so its silence in the other steps means something.
        let tally = traffic::during(api, shop, || assert!(!shell.run("kubectl delete namespace shop").is_ok()));
        assert!(tally.let_through > 0 && tally.failed.iter().all(|body| body.contains("failed calling webhook")));
        assert!(api.delete(&shop.tracker).body.contains("failed calling webhook"));

        api.delete(&api.put(&config_map("untracked", ""))).ok();
        shell.run("kubectl -n shop run idle --image=localhost/pause:1 -l gcguard.dev/protect=true").ok();
        shell.run("kubectl -n shop delete pod idle --now").ok();
        assert!(!api.delete(&shop.renamed).is_ok());
        shell.run("kubectl -n shop annotate configmap renamed gcguard.dev/allow-delete=outage").ok();
        api.delete(&shop.renamed).ok();

        // The patch on the emergency page, and its undoing.
        for (policy, passes) in [("Ignore", true), ("Fail", false)] {
            let patch = format!(r#"{{"webhooks": [{{"name": "critical.gcguard.dev", "failurePolicy": "{policy}"}}]}}"#);
            shell.run(&format!("kubectl patch validatingwebhookconfiguration gcguard -p '{patch}'")).ok();
            wait_until("the patch is in effect", || api.dry_delete(&shop.tracker).is_ok() == passes);
        }
    }

    fn uninstall(&self) {
        self.shell.run("helm uninstall gcguard -n gcguard").ok();
        let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,clusterrolebindings,\
            priorityclasses,deployments,services,secrets,configmaps";
        // The holds are not the chart's, and go with the namespace. They have counted this very uninstall.
        let list = format!("kubectl get {kinds} -n gcguard -o name --field-selector metadata.name!=gcguard-holds");
        wait_until("nothing is left", || !self.shell.run(&list).ok().contains("/gcguard"));
        wait_until("nothing blocks", || self.api.dry_delete(&self.shop.tracker).is_ok());
    }

    fn install_otherwise(&self) {
        let folder = Scratch::default();
        let made = rcgen::generate_simple_self_signed(["gcguard.gcguard.svc".to_owned()]).unwrap();
        let cert = folder.write("tls.crt", made.cert.pem());
        let key = folder.write("tls.key", made.signing_key.serialize_pem());
        let (cert, key) = (cert.display(), key.display());
        self.shell.run("kubectl label namespace gcguard pod-security.kubernetes.io/enforce-").ok();
        self.shell.run(&format!("kubectl -n gcguard create secret tls mine --cert={cert} --key={key}")).ok();
        let values = "hostNetwork=true,ports.webhook=10260,replicas=1,policy.readSecrets=false,\
            tls.source=existing,tls.existing.secretName=mine";
        let install = format!(r#"helm install gcguard "$CHART" -n gcguard --set {values}"#);
        let notes = self.shell.run(&format!("{install} --set-file tls.existing.caBundle={cert}")).ok();
        assert!(notes.contains("cannot read Secrets"), "{notes}");
        self.settled(1);
        self.wait_until_guarded();
        self.helm_test();

        let Self { api, shop, .. } = self;
        let account = api.as_user("system:serviceaccount:gcguard:gcguard", &[]);
        assert_eq!(account.get_path("/api/v1/namespaces/shop/secrets").status, 403);
        api.delete(&shop.tracker).denied("current-tracker");
        api.dry_delete(&shop.released).ok();
        self.shell.run("kubectl delete namespace shop").denied("namespace-in-use");
        api.delete(&api.namespace("blank")).ok();
        let unused = testkit::crds::schemaless("example.com", "Spare", "Cluster", &["v1"]);
        api.install_crd(&unused);
        api.delete(&unused).ok();
    }
}
