use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::config_map::HoldsConfigMap;
use super::hold::Release;
use super::*;
use crate::cluster::index::{Index, Watch};
use crate::model::{Charge, Count, HoldKind, Object, Plan, Retrying, Target, UsingKind};

const STORED: &str = include_str!("../../../tests/formats/holds-v1.json");

/// A table and a clock.
#[derive(Default)]
struct Fixture {
    table: HoldTable,
    now: Timestamp,
    index: Index,
}

fn app(n: usize) -> Target {
    Target { name: format!("app-{n}"), uid: format!("uid-{n}"), weight: 1, ..Target::default() }
}

impl Fixture {
    fn wait(&mut self, milliseconds: i64) {
        self.now += SignedDuration::from_millis(milliseconds);
        self.table.expire(self.now);
    }

    fn ask(
        &mut self,
        kind: HoldKind,
        subject: &str,
        limit: usize,
        count: Count,
        enforcement: Enforcement,
    ) -> Result<Answer, Error> {
        let question = Question { kind, subject: subject.into(), limit, count, report_excess: |_, _, _| {} };
        self.table.ask(&Ask { question, enforcement, time: self.now }, &self.index)
    }

    fn delete(&mut self, n: usize, plan: Plan) -> Answer {
        self.ask(HoldKind::Teardown, "root", 4, Count::Plan { own: Some(app(n)), plan }, Enforcement::Enforce).unwrap()
    }

    /// Gives those that went through.
    fn pass(&mut self, children: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let goes = |n: &usize| matches!(self.delete(*n, Plan::InPasses), Answer::Passes | Answer::Released { .. });
        children.into_iter().filter(goes).collect()
    }

    fn spend(&mut self, user: &str, n: usize, enforcement: Enforcement) -> Result<Answer, Error> {
        let count = Count::Budget { apps: vec![app(n)], window: SignedDuration::from_mins(10), charge: Charge::Spends };
        self.ask(HoldKind::Budget, user, 5, count, enforcement)
    }

    fn uninstall(&mut self, apps: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let goes = |n: &usize| !matches!(self.spend("ci", *n, Enforcement::Enforce).unwrap(), Answer::TooMany { .. });
        apps.into_iter().filter(goes).collect()
    }

    fn release(&mut self) {
        let release = Release { reason: "meant".into(), by: "alice".into(), time: self.now };
        self.table.0.values_mut().for_each(|hold| hold.release(release.clone()));
    }

    fn held(&self) -> usize {
        self.table.0.values().filter(|hold| hold.is_held()).count()
    }
}

const NONE: [usize; 0] = [];
const A_WEEK: i64 = 7 * 24 * 3_600_000;

proptest! {
    /// An ApplicationSet's order differs from pass to pass, and a recount can fall anywhere in one.
    #[test]
    fn a_large_plan_loses_nothing_in_any_order_and_at_any_pace(size in 4..14_usize, seed: u64) {
        let (mut holds, mut random) = (Fixture::default(), fastrand::Rng::with_seed(seed));
        let mut children: Vec<usize> = (0..size).collect();
        for _ in 0..12 {
            random.shuffle(&mut children);
            for child in &children {
                holds.wait(random.choice([0, 5, 5, 5, 4_000, 16_000]).unwrap());
                prop_assert_eq!(holds.pass([*child]), NONE);
            }
            prop_assert_eq!(holds.held(), 1);
            holds.wait(random.choice([5, 20_000, A_WEEK]).unwrap());
        }
    }
}

#[test]
fn a_small_plan_passes_on_its_second_try() {
    let mut holds = Fixture::default();
    assert_eq!(holds.pass(0..3), NONE);
    assert_eq!((holds.held(), holds.pass(0..3)), (0, vec![0, 1, 2]));
}

#[test]
fn a_plan_that_shrinks_unannounced_passes_after_a_recount() {
    let mut holds = Fixture::default();
    holds.pass(0..12);
    assert_eq!(holds.pass([7, 7, 7, 7]), NONE);
    holds.wait(16_000);
    assert_eq!((holds.pass([7, 7, 7]), holds.held()), (vec![7], 0));
}

#[test]
fn a_release_covers_its_plan_and_neither_other_children_nor_a_namesake() {
    let mut holds = Fixture::default();
    holds.pass(0..6);
    holds.release();
    for _ in 0..3 {
        assert_eq!(holds.pass(3..12), [3, 4, 5]);
    }
    let namesake = Count::Plan { own: Some(Target { uid: "new".into(), ..app(0) }), plan: Plan::InPasses };
    assert!(matches!(
        holds.ask(HoldKind::Teardown, "root", 4, namesake, Enforcement::Enforce),
        Ok(Answer::TooMany { .. })
    ));
}

#[test]
fn a_release_that_is_not_used_ends_after_a_day() {
    let mut holds = Fixture::default();
    holds.pass(0..6);
    holds.release();
    holds.wait(25 * 3_600_000);
    assert_eq!((holds.pass(0..6), holds.pass(0..6)), (vec![], vec![]));
}

#[test]
fn deletes_that_come_side_by_side_pass_once_no_more_come() {
    let mut holds = Fixture::default();
    assert_eq!([0, 1].map(|n| holds.delete(n, Plan::AllAtOnce)), [Answer::NotYet, Answer::NotYet]);
    holds.wait(1_000);
    assert_eq!(holds.delete(0, Plan::AllAtOnce), Answer::Passes);
    assert_eq!(holds.delete(2, Plan::AllAtOnce), Answer::NotYet);
    assert!(matches!(holds.delete(3, Plan::AllAtOnce), Answer::TooMany { counted: 4, .. }));
}

#[test]
fn a_budget_counts_apps_and_not_requests_and_reopens_with_time_only_if_it_has_not_tripped() {
    let mut holds = Fixture::default();
    assert_eq!(holds.uninstall([0, 0, 1, 1, 2, 3, 0]).len(), 7);
    holds.wait(601_000);
    assert_eq!(holds.uninstall(4..20), [4, 5, 6, 7]);
    assert_eq!(holds.spend("someone else", 8, Enforcement::Enforce), Ok(Answer::Passes));
    holds.wait(A_WEEK);
    assert_eq!(holds.uninstall([8, 30]), NONE);
    holds.release();
    assert_eq!(holds.uninstall(8..26), (8..24).collect::<Vec<_>>());
}

#[test]
fn an_app_that_still_runs_a_minute_later_is_not_counted() {
    let mut holds = Fixture::default();
    let json =
        json!({"metadata": {"name": "web", "namespace": "shop", "uid": "uid-0"}, "status": {"readyReplicas": 1}});
    let web = Object::parse("apps", "Deployment", &json.to_string()).unwrap();
    let watch = Watch::Users(UsingKind::of(&web.key).unwrap());
    holds.index.put(watch, &web.key, watch.boil_down(&web, ""));
    let apps = vec![Target { sample_workload: web.key.as_str().into(), ..app(0) }];
    let count = Count::Budget { apps, window: SignedDuration::from_mins(10), charge: Charge::Spends };
    holds.ask(HoldKind::Budget, "ci", 5, count, Enforcement::Enforce).unwrap();
    let at_first = holds.table.clone();
    assert_eq!(holds.uninstall(1..9), [1, 2, 3]);
    holds.table = at_first;
    holds.wait(61_000);
    assert_eq!(holds.uninstall(1..9), [1, 2, 3, 4]);
}

#[test]
fn what_only_warns_is_counted_and_never_held() {
    let mut holds = Fixture::default();
    let answers: Vec<_> = (0..6).map(|n| holds.spend("ci", n, Enforcement::Observe).unwrap()).collect();
    assert_eq!(
        answers[3..],
        [Answer::Passes, Answer::TooMany { counted: 5, id: None }, Answer::TooMany { counted: 6, id: None }]
    );
    for plan in [Plan::InPasses, Plan::AllAtOnce, Plan::Large((0..6).map(app).collect())] {
        for n in 0..6 {
            let count = Count::Plan { own: Some(app(n)), plan: plan.clone() };
            holds.ask(HoldKind::Teardown, "root", 4, count, Enforcement::Observe).unwrap();
        }
    }
    assert_eq!(holds.held(), 0);
}

#[test]
fn a_full_table_fits_in_a_config_map_and_keeps_what_it_holds() {
    let mut holds = Fixture::default();
    let long = |n: usize| Target {
        name: format!("{n}{}", "\"".repeat(500)),
        takes: vec![ObjectKey::new("apps", "Deployment", "a", &"é".repeat(490)); 5],
        ..app(n)
    };
    let mut refused = |subject: &str, n| {
        let count = Count::Plan { own: Some(long(n)), plan: Plan::InPasses };
        holds.ask(HoldKind::Teardown, subject, 4, count, Enforcement::Enforce).is_ok_and(|it| it != Answer::Passes)
    };
    assert!((0..200).all(|n| refused("first", n)) && (0..200).all(|n| refused("second", n)));
    assert!(!(0..200).all(|n| refused(&format!("parent-{n}"), n)), "a full table has to say so");
    assert!(refused("first", 999));
    let bytes: usize = holds.table.0.values().map(|hold| serde_json::to_string_pretty(hold).unwrap().len()).sum();
    assert!((500_000..800_000).contains(&bytes), "{bytes}");
}

#[test]
fn the_first_format_opens_whole_and_a_later_one_is_left_alone() {
    let mut config_map: Value = serde_json::from_str(STORED).unwrap();
    config_map["data"]["later"] = json!({"version": 2}).to_string().into();
    let stored = HoldsConfigMap::parse(&config_map.to_string()).unwrap();
    assert_eq!((stored.table.0.len(), stored.unreadable.keys().map(String::as_str).collect()), (2, vec!["later"]));
    for (id, hold) in &stored.table.0 {
        let mut migrated: Value = serde_json::from_str(config_map["data"][id].as_str().unwrap()).unwrap();
        for item in migrated["items"].as_array_mut().unwrap() {
            item["namespace"] = if hold.is(HoldKind::Budget) { "shop" } else { "argocd" }.into();
        }
        assert_eq!(json!(hold), migrated);
        assert!(hold.is_held());
    }
    let released = stored.with_releases(Timestamp::now());
    assert_eq!(released.0.values().map(Hold::state).collect::<Vec<_>>(), [HoldState::Held, HoldState::Released]);
}

#[test]
fn a_team_is_shown_what_is_in_its_namespace_whatever_the_titles_say() {
    let stored = HoldsConfigMap::parse(STORED).unwrap();
    let mut hold = stored.table.0["teardown-3f9a1c2e"].clone();
    hold.items[0].target.name = "Application bank/app-0".into();
    hold.items[1].target.takes.push(ObjectKey::new("apps", "StatefulSet", "blog", "db"));
    let shown = |namespace| Shown::of(&hold).narrowed_to(namespace).map(|shown| json!(shown.hold.items));
    assert_eq!(shown("bank"), None);
    assert_eq!(shown("argocd").unwrap().as_array().unwrap().len(), 3);
    let of_blog = shown("blog").unwrap();
    assert_eq!((&of_blog[0]["takes"], &of_blog[1]), (&json!(["StatefulSet blog/db"]), &Value::Null));
}

#[test]
fn a_team_is_told_whether_a_budget_counts_apps_though_none_of_their_workloads_is_its_own() {
    let mut hold = HoldsConfigMap::parse(STORED).unwrap().table.0["budget-7b20d4aa"].clone();
    hold.items[0].target.namespace = Some("argocd".into());
    let unit = |hold: &Hold| json!(Shown::of(hold).narrowed_to("argocd"))["unit"].take();
    assert_eq!(unit(&hold), "app");
    for item in &mut hold.items {
        item.target = Target::object(&ObjectKey::new("", "Secret", "argocd", "key"), "uid");
    }
    assert_eq!(unit(&hold), "item");
}

#[test]
fn a_stored_budget_of_bindings_knows_a_target_by_its_name_or_by_a_namespace_that_both_cover() {
    let stored = HoldsConfigMap::parse(include_str!("../../../tests/formats/holds-v1-bindings.json")).unwrap();
    let place = |name: &str, namespace: &str, covers_namespace| {
        let target = Target { name: name.into(), namespace: Some(namespace.into()), covers_namespace, ..app(0) };
        update::place_of(&stored.table.0["budget-5c1e90b7"], &target)
    };
    assert_eq!([place("User bob", "blog", true), place("User carol", "shop", true)], [Some(0); 2]);
    assert_eq!([place("User carol", "blog", true), place("User carol", "shop", false)], [None; 2]);
}

fn set() -> Retrying {
    serde_json::from_value(json!({"tool": "argocd", "namespace": "a", "name": "set", "isGenerator": true})).unwrap()
}

impl Fixture {
    /// A generator's deletes. Gives those that went through.
    fn generate(&mut self, kind: HoldKind, children: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let goes = |n: &usize| {
            let child = Target { parent: Some(set()), ..app(*n) };
            let count = match kind {
                HoldKind::Teardown => Count::Plan { own: Some(child), plan: Plan::InPasses },
                _ => Count::Budget { apps: vec![child], window: SignedDuration::from_mins(10), charge: Charge::Spends },
            };
            self.ask(kind, "set", 4, count, Enforcement::Enforce) == Ok(Answer::Passes)
        };
        children.into_iter().filter(goes).collect()
    }
}

#[test]
fn each_pass_with_a_refusal_is_made_again_and_the_first_without_one_ends_the_hold() {
    for rule in [HoldKind::Teardown, HoldKind::Budget] {
        let mut holds = Fixture::default();
        for _ in 0..20 {
            holds.wait(7_000);
            holds.generate(rule, 0..6);
            assert!(holds.table.end_pass(&set().id()) && holds.held() == 1, "{rule:?}");
        }
        assert!(!holds.table.end_pass(&set().id()) && holds.held() == 0, "{rule:?}");
    }
}

#[test]
fn a_status_from_before_a_pass_does_not_make_it_forget_its_refusal() {
    let mut holds = Fixture::default();
    holds.generate(HoldKind::Teardown, [7]);
    holds.wait(100);
    holds.table.forget(&set(), holds.now);
    assert!(holds.table.end_pass(&set().id()));
    // From Argo CD 3.5 a pass breaks off at a refusal, and only the status tells that the next has gone well.
    holds.generate(HoldKind::Teardown, [7]);
    holds.wait(31_000);
    holds.table.forget(&set(), holds.now);
    assert!(holds.table.0.is_empty());
}

#[test]
fn a_generator_that_empties_a_little_at_a_time_loses_nothing_and_a_small_plan_passes_once_it_has_settled() {
    for (size, lost) in [(12, vec![]), (2, vec![0, 1])] {
        let mut holds = Fixture::default();
        for known in 1..=size {
            for _ in 0..3 {
                assert_eq!(holds.generate(HoldKind::Teardown, 0..known), NONE);
                holds.wait(600);
            }
        }
        holds.wait(4_000);
        assert_eq!(holds.generate(HoldKind::Teardown, 0..size), lost);
    }
}

#[test]
fn a_delete_that_leaves_its_app_running_spends_nothing_and_is_refused_only_while_the_budget_is_held() {
    let mut holds = Fixture::default();
    let in_part = |holds: &mut Fixture, n| {
        let count = Count::Budget {
            apps: vec![app(n)],
            window: SignedDuration::from_mins(10),
            charge: Charge::WaitsWithTheBudget,
        };
        holds.ask(HoldKind::Budget, "ci", 5, count, Enforcement::Enforce) == Ok(Answer::Passes)
    };
    assert!((10..30).all(|n| in_part(&mut holds, n)) && holds.table.0.is_empty());
    assert_eq!(holds.uninstall(0..4).len(), 4);
    assert!(in_part(&mut holds, 10));
    assert_eq!(holds.uninstall([4]), NONE);
    assert!(!in_part(&mut holds, 10));
}

#[test]
fn a_run_that_would_have_wiped_data_is_refused_the_rest_and_the_next_run_is_not() {
    let mut holds = Fixture::default();
    let mut passes = |run: &str, n, would_wipe_data| {
        let count = Count::Run { own: app(n), would_wipe_data };
        holds.ask(HoldKind::Prune, run, 1, count, Enforcement::Enforce) == Ok(Answer::Passes)
    };
    assert!(passes("first", 0, false) && passes("first", 1, true));
    assert!(!passes("first", 2, false) && passes("second", 2, false));
    holds.release();
    let rest = Count::Run { own: app(2), would_wipe_data: false };
    assert!(matches!(holds.ask(HoldKind::Prune, "first", 1, rest, Enforcement::Enforce), Ok(Answer::Released { .. })));
}
