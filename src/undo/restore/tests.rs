//! The planner, with no cluster. Objects are written as YAML, and their times as hours of one day.

use jiff::Timestamp;
use serde_json::{Value, json};
use testkit::yaml;

use super::incident::Incident;
use super::live::Live;
use super::outcome::Outcome;
use super::plan::{Options, Plan, Progress, plan};
use super::step::{Action, Stage};
use crate::cluster::api;
use crate::model::{ObjectKey, Resource};
use crate::undo::FullObject;
use crate::undo::contents::Item;

/// When the things were deleted.
const NOON: u8 = 12;
const CLAIM: &str = "{spec: {volumeName: old}, status: {phase: Bound}}";
const SET: &str = "{spec: {replicas: 1, volumeClaimTemplates: [{metadata: {name: data}}]}, status: {replicas: 1}}";
const SUSPENDED: &str = include_str!("../../../tests/formats/suspended-v2.json");

fn at(hour: u8) -> Timestamp {
    format!("2026-03-01T{hour:02}:00:00Z").parse().unwrap()
}

/// `title` is as `StatefulSet.apps/db`. It is in the namespace `shop`, and was made at this hour.
fn object(title: &str, hour: u8, body: &str) -> FullObject {
    let (kind, name) = title.split_once('/').unwrap();
    let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
    let mut value = yaml(body);
    let metadata = &mut value["metadata"];
    metadata["name"] = name.into();
    metadata["uid"] = format!("{name}-{hour}").into();
    metadata["creationTimestamp"] = json!(at(hour));
    if !["Namespace", "PersistentVolume"].contains(&kind) {
        metadata["namespace"] = "shop".into();
    }
    FullObject::parse(&Resource::new(group, "v1", kind, &format!("{}s", kind.to_lowercase())), &value.to_string())
        .unwrap()
}

fn claim(hour: u8, volume: &str) -> FullObject {
    object("PersistentVolumeClaim/data-db-0", hour, &CLAIM.replace("old", volume))
}

fn volume(name: &str, hour: u8, policy: &str, phase: &str) -> FullObject {
    let claim = format!("{{namespace: shop, name: data-db-0, uid: data-db-0-{hour}}}");
    let body =
        format!("{{spec: {{persistentVolumeReclaimPolicy: {policy}, claimRef: {claim}}}, status: {{phase: {phase}}}}}");
    object(&format!("PersistentVolume/{name}"), hour, &body)
}

fn retained() -> FullObject {
    volume("old", 2, "Retain", "Released")
}

struct World {
    incident: Incident,
    live: Live,
    options: Options,
    progress: Progress,
}

impl World {
    /// The Namespace is there unless `live` has another.
    fn of(saved: impl IntoIterator<Item = FullObject>, live: impl IntoIterator<Item = FullObject>) -> Self {
        let mut world = Self {
            incident: Incident { mistakes: vec![("first".into(), String::new())], ..Incident::default() },
            live: Live::default(),
            options: Options { words: vec!["restore".into()], ..Options::default() },
            progress: Progress::default(),
        };
        world.incident.add(saved.into_iter().map(|it| Item::new(it, "first", at(NOON))).collect());
        world.live.add([object("Namespace/shop", 1, "{}")].into_iter().chain(live));
        world
    }

    fn with_other(mut self, saved: FullObject, deleted: u8) -> Self {
        self.incident.others.push(Item::new(saved, "other", at(deleted)));
        self
    }

    fn replacing(mut self) -> Self {
        self.options.replace = true;
        self
    }

    fn plan(&self) -> Plan {
        plan(&self.incident, &self.live, &self.options, &self.progress)
    }

    fn steps(&self) -> Vec<String> {
        let short =
            |step: String| step.replace("PersistentVolumeClaim shop/data-db-0", "the claim").replace("shop/", "");
        self.plan().steps.iter().map(|step| short(step.to_string())).collect()
    }

    /// As its word and its message.
    fn outcome(&self, name: &str) -> String {
        let plan = self.plan();
        let (_, outcome) = plan.outcomes.iter().find(|(key, _)| key.name() == name).unwrap();
        format!("{}: {}", outcome.word(), outcome.message())
    }

    #[track_caller]
    fn assert(&self, name: &str, start: &str) {
        let outcome = self.outcome(name);
        assert!(outcome.starts_with(start), "{name} is {outcome}");
        assert!(["restored", "there"].contains(&start) || !self.plan().is_complete());
    }
}

#[test]
fn a_workload_brings_its_claim_from_another_id_and_starts_only_when_that_is_bound() {
    let world = World::of([object("StatefulSet.apps/db", 2, SET)], [retained()]).with_other(claim(2, "old"), 13);
    assert_eq!(
        world.steps(),
        [
            "free PersistentVolume old for the claim",
            "create the claim",
            "wait until the claim is bound",
            "create StatefulSet db"
        ]
    );
    assert!(world.plan().is_complete() && world.plan().notes[0].ends_with("from the ID other."));
}

#[test]
fn a_claim_that_a_workload_had_replaced_before_the_mistake_is_not_brought_back() {
    let live = [retained(), claim(8, "new"), volume("new", 8, "Delete", "Bound")];
    let world = World::of([object("StatefulSet.apps/db", 2, SET)], live).with_other(claim(2, "old"), 7);
    assert_eq!(world.steps(), ["create StatefulSet db"]);
}

#[test]
fn nothing_starts_on_an_empty_disk_unless_that_is_asked_for() {
    let set = || object("StatefulSet.apps/db", 2, SET);
    let owner = || object("Kustomization.kustomize.toolkit.fluxcd.io/app", 2, "{}");
    let web = || object("Deployment.apps/web", 2, "{}");
    let wiped = World::of([set(), owner(), web(), claim(2, "old")], []);
    let unsaved = World::of([set(), owner(), web()], []);
    let remade = World::of([set(), owner(), web()], [claim(13, "new"), volume("new", 13, "Delete", "Bound")]);
    for mut world in [wiped, unsaved, remade] {
        assert_eq!(world.steps(), ["create Deployment web"]);
        assert!(!world.plan().is_complete());
        world.options.allow_empty = true;
        assert!(world.steps().ends_with(&["create StatefulSet db".into(), "create Kustomization app".into()]));
    }
    let never_made =
        World::of([object("StatefulSet.apps/db", 2, &SET.replace("status: {replicas: 1}", "status: {}"))], []);
    never_made.assert("db", "restored");
}

#[test]
fn a_dry_run_does_not_call_a_workload_on_an_empty_disk_restored() {
    let mut world = World::of([object("StatefulSet.apps/db", 2, SET)], []);
    world.options.allow_empty = true;
    assert_eq!(world.steps(), ["create StatefulSet db"]);
    world.assert("db", "differs: the data of PersistentVolumeClaim shop/data-db-0 is gone");
}

#[test]
fn an_operator_s_resource_waits_for_the_claims_that_are_named_after_it() {
    let saved = [object("Database.example.com/db", 2, "{}"), object("Database.example.com/cache", 2, "{}")];
    let world = World::of(saved, []).with_other(claim(2, "old"), 13);
    world.assert("db", "failed: it waits for PersistentVolumeClaim");
    assert_eq!(world.steps(), ["create Database cache"]);
}

#[test]
fn a_volume_whose_disk_was_wiped_is_not_made_again() {
    for phase in ["Released", "Bound"] {
        let world = World::of([claim(2, "old"), volume("old", 2, "Delete", phase)], []);
        world.assert("old", "left out: its claim went while it was not retained");
        world.assert("data-db-0", "left out: its volume old is gone");
    }
    let twin =
        World::of([claim(2, "old")], []).with_other(volume("old", 2, "Delete", "Bound"), 11).with_other(retained(), 13);
    assert_eq!(
        twin.steps()[..3],
        ["create PersistentVolume old", "free PersistentVolume old for the claim", "create the claim"]
    );
}

#[test]
fn a_volume_whose_wipe_had_begun_is_not_passed_off_as_whole() {
    let receipt = json!({"time": at(NOON), "until": at(13), "user": "ann", "object": crate::audit::Subject::from(&claim(2, "old").object)});
    for (wipe_began, expected) in
        [(json!(at(13)), "left out: the wipe of its volume had begun"), (Value::Null, "restored")]
    {
        let mark = json!({"receipt": receipt, "policy": "Delete", "claim": "data-db-0-2", "reviewed": at(NOON), "wipeBegan": wipe_began});
        let mut kept = retained().value;
        kept["metadata"]["labels"] = json!({"gcguard.dev/kept": "true"});
        kept["metadata"]["annotations"] = json!({"gcguard.dev/kept": mark.to_string()});
        let kept = FullObject::parse(&Resource::volumes(), &kept.to_string()).unwrap();
        World::of([claim(2, "old")], [kept]).assert("data-db-0", expected);
    }
}

#[test]
fn a_volume_whose_claim_lives_comes_back_bound_to_that() {
    let lost = object("PersistentVolumeClaim/data-db-0", 2, &CLAIM.replace("Bound", "Lost"));
    let plan = World::of([volume("old", 2, "Delete", "Bound")], [lost]).plan();
    let Action::Create { manifest, .. } = &plan.steps[0].action else { unreachable!() };
    assert_eq!(manifest.text("/spec/claimRef/uid"), "data-db-0-2");
}

/// The commit has been reverted, and Flux has made the claim again.
fn reverted(set: &str) -> World {
    let listing = |name: &str, id: &str| {
        let body = format!("{{status: {{inventory: {{entries: [{{id: {id}}}]}}}}}}");
        object(&format!("Kustomization.kustomize.toolkit.fluxcd.io/{name}"), 1, &body)
    };
    let pod = "{metadata: {ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db-13, controller: true}]},
        spec: {volumes: [{persistentVolumeClaim: {claimName: data-db-0}}]}}";
    let live = [
        retained(),
        claim(13, "new"),
        volume("new", 13, "Delete", "Bound"),
        object("StatefulSet.apps/db", 13, set),
        object("Pod/db-0", 13, pod),
        listing("app", "shop_db_apps_StatefulSet"),
        listing("root", "shop_app_kustomize.toolkit.fluxcd.io_Kustomization"),
        listing("other", "shop_web_apps_Deployment"),
    ];
    World::of([claim(2, "old")], live)
}

#[test]
fn replace_suspends_from_the_top_and_resumes_from_the_bottom() {
    let world = reverted(SET);
    world.assert("data-db-0", "left out: a newer claim without this data is in its place");
    assert!(world.steps().is_empty() && world.outcome("data-db-0").ends_with("run `restore --replace`"));
    assert_eq!(
        world.replacing().steps(),
        [
            "allow the delete of the claim",
            "suspend Kustomization root",
            "suspend Kustomization app",
            "suspend StatefulSet db",
            "wait until no Pod uses the claim",
            "swap out the claim, and keep its volume",
            "wait until the claim has gone",
            "free PersistentVolume old for the claim",
            "create the claim",
            "wait until the claim is bound",
            "resume StatefulSet db",
            "resume Kustomization app",
            "resume Kustomization root",
        ]
    );
}

#[test]
fn the_claim_with_the_real_data_is_never_called_a_new_one() {
    let live = [claim(14, "old"), volume("old", 2, "Delete", "Bound"), volume("new", 13, "Retain", "Released")];
    World::of([claim(13, "new")], live)
        .assert("data-db-0", "left out: the claim in its place has an older volume, old,");
}

#[test]
fn a_swap_that_fails_resumes_only_what_would_not_make_an_empty_claim() {
    let key = Resource::pvcs().key("shop", "data-db-0");
    let mut world = reverted(SUSPENDED).replacing();
    world.progress.waited_out.insert((key.clone(), Stage::Drain));
    world.assert("data-db-0", "failed: Pod shop/db-0 still uses it");
    let plan = world.plan();
    let [step] = &plan.steps[..] else { unreachable!() };
    let Action::Patch { patches, .. } = &step.action else { unreachable!() };
    assert_eq!(patches[0], yaml("{spec: {replicas: 3, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}"));

    let saved = [claim(2, "old"), object("StatefulSet.apps/db", 2, SET)];
    let mut displaced = World::of(saved, [retained(), object("StatefulSet.apps/db", 13, SUSPENDED)]);
    assert_eq!(displaced.steps().last().unwrap(), "resume StatefulSet db", "with no flag too");
    displaced.progress.failed.insert(key, "no".into());
    displaced.assert("db", "failed: it stays suspended");
    assert!(displaced.steps().is_empty() && displaced.plan().outcomes.len() == 2);
}

#[test]
fn a_namespace_that_was_made_again_gets_nothing_unless_it_is_the_same_team_s() {
    let labelled =
        |hour, labels: &str| object("Namespace/shop", hour, &format!("{{metadata: {{labels: {{{labels}}}}}}}"));
    let world = |old, live: Vec<FullObject>| World::of([labelled(1, old), object("Secret/word", 2, "{}")], live);
    let binding = object("RoleBinding.rbac.authorization.k8s.io/them", 13, "{}");
    for mut taken in
        [world("team: a", vec![labelled(13, "team: b")]), world("", vec![labelled(13, ""), binding.clone()])]
    {
        taken.assert("word", "left out: Namespace shop has been made again");
        taken.options.into = vec!["shop".into()];
        taken.assert("word", "restored");
    }
    World::of([object("Secret/word", 2, "{}")], [labelled(13, "")]).assert("word", "left out");

    let flux = "kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: flux-system";
    let restored = object("Namespace/shop", 13, "{metadata: {managedFields: [{manager: gcguard-restored-shop-1}]}}");
    world("team: a", vec![labelled(13, "team: a")]).assert("word", "restored");
    world(flux, vec![labelled(13, flux), binding.clone()]).assert("word", "restored");
    world("", vec![restored, binding]).assert("word", "restored");
}

#[test]
fn whatever_differs_is_named_and_nothing_else() {
    let balanced = |ip: &str| format!("{{status: {{loadBalancer: {{ingress: [{{ip: {ip}}}]}}}}}}");
    for (title, saved, live, expected) in [
        (
            "Secret/a",
            "{data: {a: YQ==}}",
            "{data: {a: Yg==}}",
            "left out: another is in its place, which differs in data.",
        ),
        (
            "Rules.example.com/a",
            "{spec: [one]}",
            "{spec: [two]}",
            "left out: another is in its place, which differs in spec.",
        ),
        ("Rules.example.com/a", "{spec: [one]}", "{spec: [one]}", "there"),
        ("Secret/a", "{metadata: {labels: {team: a}}}", "{}", "differs: it has another label team"),
        ("Secret/a", "{}", "{metadata: {annotations: {role: b}}}", "differs: it has another annotation role"),
        ("Deployment.apps/a", "{}", "{metadata: {annotations: {deployment.kubernetes.io/revision: '1'}}}", "there"),
        (
            "Service/a",
            &balanced("192.0.2.1"),
            &balanced("192.0.2.2"),
            "readdressed: it had 192.0.2.1, and has 192.0.2.2",
        ),
        ("Service/a", &balanced("192.0.2.1"), &balanced("192.0.2.1"), "there"),
        ("Service/a", "{spec: {clusterIPs: [10.0.0.1]}}", "{spec: {clusterIPs: [10.0.0.2]}}", "readdressed"),
        (
            "Bucket.example.com/a",
            "{metadata: {finalizers: [example.com/empty]}}",
            "{}",
            "differs: its finalizer example.com/empty",
        ),
        ("Service/a", "{metadata: {finalizers: [service.kubernetes.io/load-balancer-cleanup]}}", "{}", "there"),
    ] {
        World::of([object(title, 2, saved)], [object(title, 13, live)]).assert("a", expected);
    }
}

#[test]
fn what_would_do_its_work_again_is_named_and_not_made() {
    for (title, body, expected) in [
        ("VolumeSnapshot.snapshot.storage.k8s.io/a", "{}", "left out: making it again would take a new snapshot"),
        ("VolumeSnapshotClass.snapshot.storage.k8s.io/a", "{}", "restored"),
        ("Job.batch/a", "{status: {conditions: [{type: Complete, status: 'True'}]}}", "left out: it has had its turn"),
        ("Job.batch/a", "{status: {active: 1}}", "restored"),
        (
            "Restore.velero.io/a",
            "{status: {completionTimestamp: '2026-03-01T03:00:00Z'}}",
            "left out: it has had its turn",
        ),
        ("Schedule.velero.io/a", "{status: {phase: Enabled}}", "restored"),
    ] {
        World::of([object(title, 2, body)], []).assert("a", expected);
    }
}

#[test]
fn a_read_that_failed_is_never_taken_for_an_absence() {
    let revision = object("Secret/sh.helm.release.v1.web.v1", 2, "{metadata: {labels: {owner: helm, name: web}}}");
    let owner = crate::tools::owner_of_record(&revision.object, None).unwrap();
    let mut world = World::of([revision], []);
    world.assert("sh.helm.release.v1.web.v1", "restored");
    world.live.records.insert(owner, Err(api::Error::late()));
    world.assert("sh.helm.release.v1.web.v1", "failed: the records of Helm release shop/web cannot be read");

    let mut world = World::of([claim(2, "old"), object("StatefulSet.apps/db", 2, SET)], []);
    world.options.allow_empty = true;
    world.live.add_failure(&Resource::volumes(), "", api::Error::late());
    assert!(world.steps().is_empty() && world.plan().outcomes.iter().all(|(_, it)| matches!(it, Outcome::Failed(_))));
}

#[test]
fn between_two_different_copies_of_one_name_a_restore_does_not_choose() {
    let secret = |hour, word: &str| object("Secret/word", hour, &format!("{{data: {{a: {word}}}}}"));
    let world = |second: Vec<FullObject>, live: Vec<FullObject>| {
        let first = [claim(2, "old"), secret(2, "YQ=="), object("StatefulSet.apps/db", 2, SET)];
        let mut world = World::of(first, [retained(), volume("new", 13, "Retain", "Released")].into_iter().chain(live));
        world.incident.mistakes.push(("second".into(), String::new()));
        world.incident.add(second.into_iter().map(|it| Item::new(it, "second", at(14))).collect());
        world
    };
    let different = || vec![claim(13, "new"), secret(13, "Yg==")];
    let undecided = world(different(), Vec::new());
    for name in ["data-db-0", "word"] {
        undecided.assert(name, "left out: it was deleted more than once");
    }
    assert!(undecided.steps().is_empty() && undecided.outcome("word").ends_with("see first and second"));

    let alike = world(vec![claim(13, "old"), secret(13, "YQ==")], Vec::new());
    assert!(alike.plan().is_complete() && alike.plan().notes.is_empty());
    let bound = object("PersistentVolume/old", 2, "{spec: {claimRef: {uid: data-db-0-15}}, status: {phase: Bound}}");
    let decided = world(different(), vec![claim(15, "old"), secret(15, "YQ=="), bound]);
    assert!(decided.plan().is_complete() && decided.plan().notes[0].starts_with("The ID second keeps another"));
}

#[test]
fn only_the_claims_means_those_of_its_workloads_too() {
    let mut world = World::of([object("StatefulSet.apps/db", 2, SET)], [retained()]).with_other(claim(2, "old"), 13);
    world.incident.only = Some([claim(2, "old").key().clone()].into());
    assert_eq!(world.steps()[1..], ["create the claim", "wait until the claim is bound"]);
    assert!(world.plan().has_all_that_was_asked_for() && !world.plan().is_complete());
}

#[test]
fn a_deployment_does_not_start_on_a_claim_that_was_made_since() {
    let web = |ready: u8| {
        let spec = "{template: {spec: {volumes: [{persistentVolumeClaim: {claimName: data-db-0}}]}}}";
        object("Deployment.apps/web", 2, &format!("{{spec: {spec}, status: {{readyReplicas: {ready}}}}}"))
    };
    World::of([web(0)], [claim(13, "new"), volume("new", 13, "Delete", "Bound")])
        .assert("web", "left out: the data of");
    World::of([web(1)], []).assert("web", "left out: the data of");
    World::of([web(0)], []).assert("web", "restored");
    World::of([web(1)], [claim(13, "old"), volume("old", 2, "Delete", "Bound")]).assert("web", "restored");
}

#[test]
fn what_is_deleted_again_as_soon_as_it_is_restored_is_not_back() {
    let mut world = World::of([object("ConfigMap/a", 2, "{}")], []);
    world.progress.made.insert(ObjectKey::new("", "ConfigMap", "shop", "a"));
    world.assert("a", "failed: it was restored, and something has deleted it again");
}

#[test]
fn no_override_outlives_the_delete_that_it_was_for() {
    let body = "{metadata: {annotations: {team: shop, gcguard.dev/allow-delete: why, gcguard.dev/allow-update: why,
        gcguard.dev/allow-until: '2026-03-01T12:00:00Z'}}}";
    let restored: Value = super::manifest::manifest(&object("ConfigMap/a", 2, body));
    assert_eq!(restored["metadata"]["annotations"], json!({"team": "shop"}));
}

#[test]
fn a_namespace_that_was_deleted_before_an_object_was_made_is_not_made_for_it() {
    let after = |namespace_deleted: u8| {
        let mut world = World::of([object("Secret/word", 5, "{}")], [])
            .with_other(object("Namespace/shop", 1, "{}"), namespace_deleted);
        world.live = Live::default();
        world
    };
    assert_eq!(after(13).steps(), ["create Namespace shop", "create Secret word"]);
    assert_eq!(after(3).steps(), [""; 0]);
    after(3).assert("word", "left out: Namespace shop is gone");
}

#[test]
fn only_takes_another_id_s_claim_if_it_is_needed_and_else_says_so() {
    let narrowed = |saved: FullObject| {
        let mut world = World::of([saved], [retained()]).with_other(claim(2, "old"), 13);
        world.incident.narrow(&["persistentvolumeclaim/data-db-0".into()], &api::Types(Vec::new())).map(|()| world)
    };
    let Ok(world) = narrowed(object("StatefulSet.apps/db", 2, SET)) else { panic!("the set needs the claim") };
    assert!(world.steps().contains(&"create the claim".to_owned()));
    assert!(matches!(narrowed(object("Secret/word", 2, "{}")), Err(super::Error::NoSuchObject { .. })));
}
