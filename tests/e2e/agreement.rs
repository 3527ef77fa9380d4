//! A seeded property: the watched index, live reads and a `kubectl get` dump give the same verdict.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{Api, PooledPlane, Shell, crds, wait_until};

use crate::support::objects::{
    config_map, delete_review, kind_of, labelled, name_of, namespace_of, outcome, protected, widget, widget_crd,
    with_finalizer,
};
use crate::support::vela::{App, compressed};
use crate::support::{GCGUARD, records, setting, shipped_guard};

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    KubeVela,
    Helm,
    Flux,
    ArgoCd,
    Kpt,
}
const TOOLS: [Tool; 5] = [Tool::KubeVela, Tool::Helm, Tool::Flux, Tool::ArgoCd, Tool::Kpt];

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Settled,
    /// In the middle of an operation that drops everything it lists.
    Pruning,
    Deleting,
}

struct Owner {
    tool: Tool,
    phase: Phase,
    namespace: String,
    name: String,
    objects: Vec<Value>,
}

impl Owner {
    fn mark(&self, object: Value) -> Value {
        let (namespace, name) = (self.namespace.as_str(), self.name.as_str());
        match self.tool {
            Tool::KubeVela => labelled(labelled(object, "app.oam.dev/name", name), "app.oam.dev/namespace", namespace),
            Tool::Helm => records::helm_marked(object, namespace, name),
            Tool::Flux => records::flux_marked(object, namespace, name),
            Tool::ArgoCd => records::argo_marked(object, namespace, name),
            Tool::Kpt => records::kpt_marked(object, namespace, name),
        }
    }

    /// Writes its records, and gives those whose own delete is judged.
    fn write(&self, api: &Api, random: &mut Rng) -> Vec<Value> {
        let Self { namespace, name, objects, .. } = self;
        let pruning = self.phase == Phase::Pruning;
        let mut trackers = Vec::new();
        let record = match self.tool {
            Tool::KubeVela => {
                let app = App::create(api, namespace, name);
                trackers.push(api.put(&compressed(app.tracker(1, 1, objects), ["gzip", "zstd"][random.usize(..2)])));
                if pruning {
                    app.edit("shop:b");
                    trackers.push(api.put(&app.tracker(2, 2, &[])));
                    app.finish_revision(2);
                } else if random.bool() {
                    app.edit_and_revert();
                }
                app.object
            }
            Tool::Helm => {
                let status = if self.phase == Phase::Deleting { "uninstalling" } else { "deployed" };
                api.put(&records::helm_revision(namespace, name, 1, status, objects));
                if pruning {
                    api.put(&records::helm_revision(namespace, name, 2, "pending-upgrade", &[]));
                }
                return trackers;
            }
            Tool::Flux => {
                let settled = records::kustomization(namespace, name, objects);
                api.put(&if pruning { records::reconciling(settled) } else { settled })
            }
            Tool::ArgoCd => {
                let mut application = records::argo_application(namespace, name, objects);
                for resource in application["status"]["resources"].as_array_mut().unwrap() {
                    resource["requiresPruning"] = pruning.into();
                }
                api.put(&application)
            }
            Tool::Kpt => {
                let mut group = records::resource_group(namespace, name, objects);
                group["status"]["resourceStatuses"] = group["spec"]["resources"].clone();
                for resource in group["status"]["resourceStatuses"].as_array_mut().unwrap() {
                    resource["strategy"] = if self.phase == Phase::Settled { "Apply" } else { "Delete" }.into();
                }
                api.put(&group)
            }
        };
        if self.phase == Phase::Deleting {
            api.patch(&record, &with_finalizer(json!({}), "example.com/uninstall")).ok();
            api.delete(&record).ok();
        }
        trackers
    }
}

/// A stored object, and whether its owners are all being deleted.
struct Case {
    object: Value,
    abandoned: bool,
}

/// A Namespace with a few objects, which a few owners list and mark at random.
fn world(api: &Api, random: &mut Rng, word: &str) -> Vec<Case> {
    let namespace = api.namespace(word);
    api.install_crd(&widget_crd(word));
    let mut objects =
        vec![config_map(word, "a"), config_map(word, "b"), config_map(word, "c"), widget(word, word, "d")];
    let owners: Vec<Owner> = (0..random.usize(1..=3))
        .map(|number| Owner {
            tool: TOOLS[random.usize(..TOOLS.len())],
            phase: [Phase::Settled, Phase::Settled, Phase::Pruning, Phase::Deleting][random.usize(..4)],
            namespace: if random.bool() { word } else { "default" }.to_owned(),
            name: format!("{word}-owner-{number}"),
            objects: objects.iter().filter(|_| random.u8(..3) > 0).cloned().collect(),
        })
        .collect();

    let mut cases = Vec::new();
    for object in objects.drain(..) {
        let listing = owners.iter().filter(|owner| owner.objects.contains(&object));
        let phases: Vec<Phase> = listing.map(|owner| owner.phase).collect();
        let object = if random.u8(..6) > 0 { owners[random.usize(..owners.len())].mark(object) } else { object };
        let protect = random.u8(..20) == 0;
        let abandoned = !protect && !phases.is_empty() && phases.iter().all(|phase| *phase == Phase::Deleting);
        cases.push(Case { object: api.put(&if protect { protected(object) } else { object }), abandoned });
    }
    let trackers: Vec<Value> = owners.iter().flat_map(|owner| owner.write(api, random)).collect();
    let containers = [namespace, api.get(&widget_crd(word)).ok()];
    cases.extend(trackers.into_iter().chain(containers).map(|object| Case { object, abandoned: false }));
    cases
}

/// The outcome, and a denial's message.
fn verdict(response: &Value) -> (String, Value) {
    (outcome(response), response["status"]["message"].clone())
}

/// The same from `gcguard explain`.
fn explain(shell: &Shell, flags: &str) -> (String, Value) {
    let output = shell.run(&format!("gcguard explain --review review.json -o json {flags}"));
    let answer: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(output.code, Some(i32::from(answer["allowed"] != true)), "{output:?}");
    let verdict = answer["verdict"].as_str().unwrap();
    let message = if verdict == "deny" { answer["findings"][0]["message"].clone() } else { Value::Null };
    (answer["rule"].as_str().map_or(verdict.to_owned(), |rule| format!("{verdict} {rule}")), message)
}

#[test]
fn the_index_live_reads_and_a_dump_agree_and_no_deleting_owner_blocks_itself() {
    let Some(plane) = PooledPlane::take() else { return };
    let (api, shell) = (plane.api(), plane.shell().with_program("gcguard", GCGUARD));
    crds::install_all(api);
    // Started first, so that its index is built from watch events. It is not registered: the worlds delete owners.
    let guard = shipped_guard().start(&plane);
    // A dump shows no one's rights, so its advice is the same only for those who may follow it.
    let users = ["alice", "system:serviceaccount:deploy:controller"];
    for user in users {
        api.grant("cluster-admin", user);
    }
    let seed = setting("GCGUARD_TEST_SEED", 1);
    let random = &mut Rng::with_seed(seed);
    let words: Vec<String> = (0..setting("GCGUARD_TEST_WORLDS", 16)).map(|number| format!("world-{number}")).collect();
    let cases: Vec<Case> = words.iter().flat_map(|word| world(api, random, word)).collect();

    // A watch delivers in order, so once the last record of each kind is in the index, all are.
    for (number, tool) in TOOLS.into_iter().enumerate() {
        let name = format!("last-{number}");
        let objects = vec![config_map("default", &name)];
        let last = Owner { tool, phase: Phase::Settled, namespace: "default".into(), name, objects };
        last.write(api, random);
        let review = delete_review(&api.put(&last.mark(last.objects[0].clone())), "alice");
        wait_until("the index has caught up", || guard.review(&review)["allowed"] == false);
    }
    let custom = crds::all().into_iter().chain(words.iter().map(|word| widget_crd(word)));
    let custom: Vec<String> = custom.map(|crd| name_of(&crd).to_owned()).collect();
    shell.run(&format!("mkdir state; kubectl get {} -A -o json > state/custom.json", custom.join(","))).ok();
    shell.run("kubectl get namespaces,crds,configmaps,secrets -A -o yaml > state/core.yaml").ok();
    // A server reads the dump once, where `explain` would read it again for each case.
    let on_the_dump = shipped_guard().flag("--state", shell.folder().join("state")).spawn();

    let mut reached = BTreeSet::new();
    for Case { object, abandoned } in &cases {
        let user = users[random.usize(..users.len())];
        let review = delete_review(object, user);
        let case =
            format!("seed {seed}: {user} deletes {} {}/{}", kind_of(object), namespace_of(object), name_of(object));
        shell.write("review.json", review.to_string());
        let response = guard.review(&review);
        let served = verdict(&response);
        assert_eq!(explain(&shell, ""), served, "live reads against the index; {case}");
        assert_eq!(verdict(&on_the_dump.review(&review)), served, "the dump against the index; {case}");
        if !reached.contains(&served.0) {
            assert_eq!(explain(&shell, "--state state"), served, "explain on the dump against the index; {case}");
        }
        assert!(!abandoned || response["allowed"] == true, "only deleting owners list it; {case}: {response}");
        reached.insert(served.0);
        reached.extend(abandoned.then(|| "abandoned".to_owned()));
    }
    let rules = ["tracked-object", "shared-object", "current-tracker", "namespace-in-use", "crd-in-use"];
    for expected in rules.map(|rule| format!("deny {rule}")).into_iter().chain(["allow".into(), "abandoned".into()]) {
        assert!(reached.contains(&expected), "these worlds are too few to reach `{expected}`: {reached:?}");
    }
}
