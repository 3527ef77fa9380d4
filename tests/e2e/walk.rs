//! A seeded random walk of legitimate Helm and kubectl operations, in which there must be not one denial.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::Helm;

use crate::support::helm::{Flavour, Releases, hook};
use crate::support::objects::{
    self, config_map, deployment, invalid_service, job, labelled, object, service, widget, widget_crd,
};
use crate::support::{Site, setting};

const FLAVOURS: [Flavour; 4] = [
    Flavour(Helm::V3, "secret"),
    Flavour(Helm::V4, "secret"),
    Flavour(Helm::V3, "configmap"),
    Flavour(Helm::V4, "configmap"),
];
const HISTORY: &str = "--history-max 4";

/// Which of a release's possible objects it holds.
type Selection = BTreeSet<usize>;

struct Release {
    helm: Releases,
    name: String,
    possible: Vec<Value>,
    /// What it always holds. With these no upgrade is a mass prune, which is meant to be refused.
    constant: Vec<Value>,
    /// One entry a revision; `None` for a failed one. Empty while it is not installed.
    history: Vec<Option<Selection>>,
}

impl Release {
    fn new(site: &Site, flavour: Flavour, number: usize) -> Option<Self> {
        let (namespace, name) = (site.namespace.as_str(), site.name(&number.to_string()));
        let possible = vec![
            config_map(namespace, &name),
            config_map(namespace, &format!("{name}-extra")),
            object("v1", "Secret", namespace, &name),
            object("v1", "ServiceAccount", namespace, &name),
            object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &name),
            service(namespace, &name),
            // With no replicas it is ready at once, which an automatic rollback waits for.
            scaled_to_zero(deployment(namespace, &name, "shop:1")),
        ];
        let constant =
            (0..3).filter(|_| !site.guard().policy.is_empty()).map(|n| config_map(namespace, &format!("{name}-{n}")));
        Some(Self {
            helm: Releases::new(site, flavour)?,
            constant: constant.collect(),
            name,
            possible,
            history: Vec::new(),
        })
    }

    fn current(&self) -> Selection {
        self.history.iter().flatten().next_back().cloned().unwrap_or_default()
    }

    fn deploy(&self, selection: &Selection, extra: Option<&Value>, flags: &str) -> testkit::Output {
        let hook = config_map(&self.helm.namespace, &format!("{}-hook", self.name));
        let hook = self::hook(hook, "pre-install,pre-upgrade,pre-rollback,pre-delete,test", "before-hook-creation");
        let mut chosen: Vec<Value> = selection.iter().map(|slot| self.possible[*slot].clone()).collect();
        name_in_template(&mut chosen);
        let objects: Vec<&Value> = chosen.iter().chain(&self.constant).chain(extra).chain([&hook]).collect();
        self.helm.deploy(&self.name, &objects, &format!("{HISTORY} {flags}"))
    }

    fn step(&mut self, site: &Site, random: &mut Rng) -> &'static str {
        let selection: Selection = (0..self.possible.len()).filter(|_| random.bool()).collect();
        let operation = match (self.history.len(), random.u8(..10)) {
            (0, _) | (_, 0..=3) => {
                self.deploy(&selection, None, "").ok();
                self.history.push(Some(selection));
                if self.history.len() == 1 { "install" } else { "upgrade" }
            }
            (_, 4) => self.fail(&selection, false),
            (_, 5) => self.fail(&selection, true),
            (_, 6 | 7) => self.roll_back(random),
            (_, 8) => {
                self.helm.helm(&format!("test {}", self.name)).ok();
                "helm test"
            }
            _ => {
                self.helm.helm(&format!("uninstall {}", self.name)).ok();
                self.history.clear();
                "uninstall"
            }
        };
        let present = (0..self.possible.len()).filter(|slot| site.api.is_intact(&self.possible[*slot]));
        assert_eq!(present.collect::<Selection>(), self.current(), "after {operation} of {}", self.name);
        operation
    }

    /// An upgrade that only adds, since Helm 3 cannot roll back from a failed one that also removes.
    fn fail(&mut self, added: &Selection, roll_back: bool) -> &'static str {
        let (current, invalid) = (self.current(), invalid_service(&self.helm.namespace));
        let flags = if roll_back { self.helm.rollback_flag() } else { "--cleanup-on-fail" };
        let output = self.deploy(&(&current | added), Some(&invalid), flags);
        assert!(!output.is_ok() && output.stderr.contains("99999"), "{output:?}");
        self.history.push(None);
        self.history.extend(roll_back.then_some(Some(current)));
        if roll_back { "failed upgrade with rollback" } else { "failed upgrade with clean-up" }
    }

    fn roll_back(&mut self, random: &mut Rng) -> &'static str {
        let recent = self.history.iter().enumerate().rev().take(3);
        let targets: Vec<_> = recent.filter_map(|(index, selection)| Some((index + 1, selection.clone()?))).collect();
        let Some((revision, selection)) = random.choice(targets) else {
            self.deploy(&self.current(), None, "").ok();
            self.history.push(Some(self.current()));
            return "upgrade";
        };
        self.helm.helm(&format!("rollback {} {revision} {HISTORY}", self.name)).ok();
        self.history.push(Some(selection));
        "rollback"
    }
}

/// Has the Deployment, which comes last, name the ConfigMaps, the Secret and the ServiceAccount beside it.
fn name_in_template(objects: &mut [Value]) {
    let Some((web, others)) = objects.split_last_mut().filter(|(last, _)| last["kind"] == "Deployment") else { return };
    let (pod, mut sources) = (&mut web["spec"]["template"]["spec"], Vec::new());
    // Leaving the field out would not clear it: the API server fills it in again from `serviceAccount`.
    pod["serviceAccountName"] = "default".into();
    for other in others {
        let name = &other["metadata"]["name"];
        match objects::kind_of(other) {
            "ConfigMap" => sources.push(json!({"configMapRef": {"name": name}})),
            "Secret" => sources.push(json!({"secretRef": {"name": name}})),
            "ServiceAccount" => pod["serviceAccountName"] = name.clone(),
            _ => {}
        }
    }
    pod["containers"][0]["envFrom"] = sources.into();
}

fn scaled_to_zero(mut deployment: Value) -> Value {
    deployment["spec"]["replicas"] = 0.into();
    deployment
}

fn prune(site: &Site, random: &mut Rng, set: &'static str, flags: &str) -> &'static str {
    let all = [0, 1, 2, 3].map(|number| labelled(site.config_map(&format!("{set}-{number}")), "set", set));
    let kept = random.usize(1..=all.len());
    site.shell.write("list.json", json!({"apiVersion": "v1", "kind": "List", "items": all[..kept]}).to_string());
    let apply = format!("KUBECTL_APPLYSET=true kubectl -n {} apply --validate=false -f list.json", site.namespace);
    site.shell.run(&format!("{apply} --prune {flags}")).ok();
    assert!(all[kept..].iter().all(|object| site.api.is_gone(object)));
    set
}

fn create_and_delete(site: &Site, random: &mut Rng, name: &str) -> &'static str {
    let namespace = site.namespace.as_str();
    let object = [deployment(namespace, name, "shop:1"), job(namespace, name), service(namespace, name)];
    let object = site.api.put(&object[random.usize(..3)]);
    let mode = ["background", "foreground", "orphan"][random.usize(..3)];
    site.kubectl(&format!("delete {} {name} --cascade={mode} --timeout=3m", objects::kind_of(&object))).ok();
    "kubectl delete"
}

fn preview(site: &Site, flavour: Flavour, name: &str) -> &'static str {
    let mut helm = Releases::new(site, flavour).unwrap();
    name.clone_into(&mut helm.namespace);
    helm.deploy("preview", &[&config_map(name, "settings"), &service(name, "web")], "--create-namespace").ok();
    site.kubectl(&format!("delete namespace {name} --wait=false")).ok();
    "preview namespace"
}

fn operator(site: &Site, helm: &Releases, name: &str) -> &'static str {
    helm.deploy(name, &[&widget_crd(name), &object("v1", "ServiceAccount", &site.namespace, name)], "").ok();
    site.api.apply(&widget(name, &site.namespace, "instance"), &format!("fieldManager={name}")).ok();
    helm.helm(&format!("uninstall {name}")).ok();
    site.api.wait_until_gone(&widget_crd(name));
    "operator chart"
}

/// One walker, in a namespace of its own, with one Helm. Gives the operations that it made.
fn walk(site: &Site, mut releases: [Release; 2], flavour: Flavour, mut random: Rng, steps: u64) -> Vec<&'static str> {
    let random = &mut random;
    let (mut operations, mut previews) = (Vec::new(), Vec::new());
    for step in 0..steps {
        let (name, release) = (site.name(&format!("step-{step}")), &mut releases[random.usize(..2)]);
        let operation = match random.u8(..40) {
            0..30 => release.step(site, random),
            30..33 => prune(site, random, "prune", "--selector set=prune --prune-allowlist core/v1/ConfigMap"),
            33..35 => prune(site, random, "applyset", "--applyset applyset"),
            35..38 => create_and_delete(site, random, &name),
            38 => {
                previews.push(objects::namespace(&name));
                preview(site, flavour, &name)
            }
            _ => operator(site, &release.helm, &name),
        };
        println!("{flavour:?}, step {step}: {operation}");
        operations.push(operation);
        site.assert_no_denial();
    }
    for namespace in &previews {
        site.api.wait_until_gone(namespace);
    }
    site.assert_no_denial();
    operations
}

#[test]
fn a_random_walk_of_legitimate_operations_meets_no_denial() {
    let prepare = |flavour| {
        let site = Site::guarded("walk")?;
        let releases = [Release::new(&site, flavour, 0)?, Release::new(&site, flavour, 1)?];
        Some((site, releases, flavour))
    };
    let Some(walkers) = FLAVOURS.into_iter().map(prepare).collect::<Option<Vec<_>>>() else { return };
    let seed = setting("GCGUARD_TEST_SEED", 1);
    let steps = setting("GCGUARD_TEST_WALK", 24).div_ceil(walkers.len() as u64);
    let mut random = Rng::with_seed(seed);
    println!("seed {seed}");

    let mut tally = BTreeMap::<&str, u32>::new();
    std::thread::scope(|scope| {
        let start = |(site, releases, flavour)| {
            let random = random.fork();
            scope.spawn(move || walk(&site, releases, flavour, random, steps))
        };
        let running: Vec<_> = walkers.into_iter().map(start).collect();
        for operation in running.into_iter().flat_map(|walker| walker.join().unwrap()) {
            *tally.entry(operation).or_default() += 1;
        }
    });
    println!("no denial in {tally:?}");
}
