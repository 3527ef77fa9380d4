//! Holds and budgets, with two replicas on one API server.

mod bindings;
mod budget;
mod flux;
mod groups;
mod teardown;

use serde_json::{Value, json};
use testkit::{Api, Guard, PooledPlane, Shell, crds, delete_review, wait_until};

use crate::support::objects::{deployment, object, outcome, with};
use crate::support::{GCGUARD, shipped_guard};

struct Pair {
    replicas: [Guard; 2],
    shell: Shell,
    plane: PooledPlane,
}

impl Pair {
    fn start(policy: &str) -> Option<Self> {
        let plane = PooledPlane::take()?;
        crds::install_all(plane.api());
        plane.api().install_crd(&crds::schemaless("argoproj.io", "ApplicationSet", "Namespaced", &["v1alpha1"]));
        plane.api().namespace("shop");
        let replicas = [(); 2].map(|()| shipped_guard().policy(policy).start(&plane));
        replicas[0].register(&plane);
        Some(Self { replicas, shell: plane.shell().with_program("gcguard", GCGUARD), plane })
    }

    fn api(&self) -> &Api {
        self.plane.api()
    }

    /// Has the API server call the other replica each time.
    fn take_turns(&self, turn: usize) {
        self.replicas[turn % 2].register(&self.plane);
    }

    fn restart(&mut self) {
        self.replicas = self.replicas.each_ref().map(|old| shipped_guard().policy(&old.policy).start(&self.plane));
        self.take_turns(0);
    }

    /// Waits until both replicas have seen all that was written of these kinds, by a count of their own.
    fn wait_until_indexed(&self, paths: &[(&str, &str, &str)]) {
        for (tool, kind, path) in paths {
            let count = self.api().get_path(path).ok()["items"].as_array().unwrap().len();
            self.wait_for_metric(&format!(r#"gcguard_index_records{{tool="{tool}",kind="{kind}"}} {count}"#));
        }
    }

    /// A watch keeps its order, so a Deployment that is made last shows that the statuses before it have come.
    fn wait_until_workloads_are_seen(&self) {
        self.api().put(&deployment("default", &format!("last-{}", fastrand::u32(..)), "shop:1"));
        self.wait_until_indexed(&[("kubernetes", "Deployment", "/apis/apps/v1/deployments")]);
    }

    fn wait_for_metric(&self, sample: &str) {
        wait_until(sample, || self.replicas.iter().all(|replica| replica.metrics().lines().any(|line| line == sample)));
    }

    /// Sends each object's review to one of the replicas, all at once, and gives the outcomes.
    fn review_at_once(&self, objects: &[Value], user: &str) -> Vec<String> {
        std::thread::scope(|scope| {
            let send = |(object, replica): (_, _)| {
                scope.spawn(move || outcome(&Guard::review(replica, &delete_review(object, user))))
            };
            let reviews: Vec<_> = objects.iter().zip(self.replicas.iter().cycle()).map(send).collect();
            reviews.into_iter().map(|review| review.join().unwrap()).collect()
        })
    }

    fn holds(&self) -> Vec<Value> {
        let mut listed: Value = serde_json::from_str(&self.shell.run("gcguard holds -n default -o json").ok()).unwrap();
        serde_json::from_value(listed["holds"].take()).unwrap()
    }

    /// Both replicas' lines with this operation.
    fn audited(&self, operation: &str) -> Vec<Value> {
        self.replicas.iter().flat_map(Guard::audit).filter(|line| line["operation"] == operation).collect()
    }

    fn summary(&self) -> String {
        self.shell.write("audit.jsonl", self.replicas.each_ref().map(|replica| replica.process.stdout()).concat());
        self.shell.run("gcguard audit --summary audit.jsonl").ok()
    }
}

fn running(workload: Value) -> Value {
    with(workload, "status", json!({"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}))
}

fn holds_map() -> Value {
    object("v1", "ConfigMap", "default", "gcguard-holds")
}
