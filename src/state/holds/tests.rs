use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::config_map::HoldsConfigMap;
use super::hold::Release;
use super::*;
use crate::cluster::index::{Index, Watch};
use crate::model::{Count, Object, Plan, Retrying, Target, UsingKind};

const STORED: &str = include_str!("../../../tests/formats/holds-v1.json");

/// A table and a clock.
#[derive(Default)]
struct Desk {
    table: HoldTable,
    now: Timestamp,
    index: Index,
}

fn app(n: usize) -> Target {
    Target { name: format!("app-{n}"), uid: format!("uid-{n}"), weight: 1, ..Target::default() }
}

impl Desk {
    fn wait(&mut self, milliseconds: i64) {
        self.now += SignedDuration::from_millis(milliseconds);
        self.table.expire(self.now);
    }

    fn ask(
        &mut self,
        rule: RuleId,
        subject: &str,
        limit: usize,
        count: Count,
        enforcement: Enforcement,
    ) -> Result<Answer, String> {
        let question = Question { subject: subject.into(), limit, count };
        self.table.ask(&Ask { rule, question, enforcement, time: self.now }, &self.index)
    }

    fn delete(&mut self, n: usize, plan: Plan) -> Answer {
        self.ask(RuleId::MassTeardown, "root", 4, Count::Plan { own: Some(app(n)), plan }, Enforcement::Enforce)
            .unwrap()
    }

    /// Gives those that went through.
    fn pass(&mut self, children: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let goes = |n: &usize| matches!(self.delete(*n, Plan::InPasses), Answer::Passes | Answer::Released { .. });
        children.into_iter().filter(goes).collect()
    }

    fn spend(&mut self, user: &str, n: usize, enforcement: Enforcement) -> Result<Answer, String> {
        let count = Count::Budget { apps: vec![app(n)], window: SignedDuration::from_mins(10), is_partial: false };
        self.ask(RuleId::DeleteBudget, user, 5, count, enforcement)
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
        let (mut desk, mut random) = (Desk::default(), fastrand::Rng::with_seed(seed));
        let mut children: Vec<usize> = (0..size).collect();
        for _ in 0..12 {
            random.shuffle(&mut children);
            for child in &children {
                desk.wait(random.choice([0, 5, 5, 5, 4_000, 16_000]).unwrap());
                prop_assert_eq!(desk.pass([*child]), NONE);
            }
            prop_assert_eq!(desk.held(), 1);
            desk.wait(random.choice([5, 20_000, A_WEEK]).unwrap());
        }
    }
}

#[test]
fn a_small_plan_passes_on_its_second_try() {
    let mut desk = Desk::default();
    assert_eq!(desk.pass(0..3), NONE);
    assert_eq!((desk.held(), desk.pass(0..3)), (0, vec![0, 1, 2]));
}

#[test]
fn a_plan_that_shrinks_unannounced_passes_after_a_recount() {
    let mut desk = Desk::default();
    desk.pass(0..12);
    assert_eq!(desk.pass([7, 7, 7, 7]), NONE);
    desk.wait(16_000);
    assert_eq!((desk.pass([7, 7, 7]), desk.held()), (vec![7], 0));
}

#[test]
fn a_release_covers_its_plan_and_neither_other_children_nor_a_namesake() {
    let mut desk = Desk::default();
    desk.pass(0..6);
    desk.release();
    for _ in 0..3 {
        assert_eq!(desk.pass(3..12), [3, 4, 5]);
    }
    let namesake = Count::Plan { own: Some(Target { uid: "new".into(), ..app(0) }), plan: Plan::InPasses };
    assert!(matches!(
        desk.ask(RuleId::MassTeardown, "root", 4, namesake, Enforcement::Enforce),
        Ok(Answer::TooMany { .. })
    ));
}

#[test]
fn a_release_that_is_not_used_ends_after_a_day() {
    let mut desk = Desk::default();
    desk.pass(0..6);
    desk.release();
    desk.wait(25 * 3_600_000);
    assert_eq!((desk.pass(0..6), desk.pass(0..6)), (vec![], vec![]));
}

#[test]
fn deletes_that_come_side_by_side_pass_once_no_more_come() {
    let mut desk = Desk::default();
    assert_eq!([0, 1].map(|n| desk.delete(n, Plan::AllAtOnce)), [Answer::NotYet, Answer::NotYet]);
    desk.wait(1_000);
    assert_eq!(desk.delete(0, Plan::AllAtOnce), Answer::Passes);
    assert_eq!(desk.delete(2, Plan::AllAtOnce), Answer::NotYet);
    assert!(matches!(desk.delete(3, Plan::AllAtOnce), Answer::TooMany { counted: 4, .. }));
}

#[test]
fn a_budget_counts_apps_and_not_requests_and_reopens_with_time_only_if_it_has_not_tripped() {
    let mut desk = Desk::default();
    assert_eq!(desk.uninstall([0, 0, 1, 1, 2, 3, 0]).len(), 7);
    desk.wait(601_000);
    assert_eq!(desk.uninstall(4..20), [4, 5, 6, 7]);
    assert_eq!(desk.spend("someone else", 8, Enforcement::Enforce), Ok(Answer::Passes));
    desk.wait(A_WEEK);
    assert_eq!(desk.uninstall([8, 30]), NONE);
    desk.release();
    assert_eq!(desk.uninstall(8..26), (8..24).collect::<Vec<_>>());
}

#[test]
fn an_app_that_still_runs_a_minute_later_is_not_counted() {
    let mut desk = Desk::default();
    let json =
        json!({"metadata": {"name": "web", "namespace": "shop", "uid": "uid-0"}, "status": {"readyReplicas": 1}});
    let web = Object::parse("apps", "Deployment", &json.to_string()).unwrap();
    let watch = Watch::Users(UsingKind::of(&web.key).unwrap());
    desk.index.put(watch, &web.key, watch.boil_down(&web, ""));
    let apps = vec![Target { witness: web.key.as_str().into(), ..app(0) }];
    let count = Count::Budget { apps, window: SignedDuration::from_mins(10), is_partial: false };
    desk.ask(RuleId::DeleteBudget, "ci", 5, count, Enforcement::Enforce).unwrap();
    let at_first = desk.table.clone();
    assert_eq!(desk.uninstall(1..9), [1, 2, 3]);
    desk.table = at_first;
    desk.wait(61_000);
    assert_eq!(desk.uninstall(1..9), [1, 2, 3, 4]);
}

#[test]
fn what_only_warns_is_counted_and_never_held() {
    let mut desk = Desk::default();
    let answers: Vec<_> = (0..6).map(|n| desk.spend("ci", n, Enforcement::Observe).unwrap()).collect();
    assert_eq!(
        answers[3..],
        [Answer::Passes, Answer::TooMany { counted: 5, id: None }, Answer::TooMany { counted: 6, id: None }]
    );
    for plan in [Plan::InPasses, Plan::AllAtOnce, Plan::Large((0..6).map(app).collect())] {
        for n in 0..6 {
            let count = Count::Plan { own: Some(app(n)), plan: plan.clone() };
            desk.ask(RuleId::MassTeardown, "root", 4, count, Enforcement::Observe).unwrap();
        }
    }
    assert_eq!(desk.held(), 0);
}

#[test]
fn a_full_book_fits_in_a_config_map_and_keeps_what_it_holds() {
    let mut desk = Desk::default();
    let long =
        |n: usize| Target { name: format!("{n}{}", "\"".repeat(500)), takes: vec!["é".repeat(500); 5], ..app(n) };
    let mut refused = |subject: &str, n| {
        let count = Count::Plan { own: Some(long(n)), plan: Plan::InPasses };
        desk.ask(RuleId::MassTeardown, subject, 4, count, Enforcement::Enforce).is_ok_and(|it| it != Answer::Passes)
    };
    assert!((0..200).all(|n| refused("first", n)) && (0..200).all(|n| refused("second", n)));
    assert!(!(0..200).all(|n| refused(&format!("parent-{n}"), n)), "a full table has to say so");
    assert!(refused("first", 999));
    let bytes: usize = desk.table.0.values().map(|hold| serde_json::to_string_pretty(hold).unwrap().len()).sum();
    assert!((500_000..800_000).contains(&bytes), "{bytes}");
}

#[test]
fn the_first_format_opens_whole_and_a_later_one_is_left_alone() {
    let mut config_map: Value = serde_json::from_str(STORED).unwrap();
    config_map["data"]["later"] = json!({"version": 2}).to_string().into();
    let stored = HoldsConfigMap::parse(&config_map.to_string()).unwrap();
    assert_eq!((stored.table.0.len(), stored.unreadable.keys().map(String::as_str).collect()), (2, vec!["later"]));
    for (id, hold) in &stored.table.0 {
        assert_eq!(json!(hold), serde_json::from_str::<Value>(config_map["data"][id].as_str().unwrap()).unwrap());
        assert!(hold.is_held());
    }
    let released = stored.with_releases(Timestamp::now());
    assert_eq!(released.0.values().map(Hold::state).collect::<Vec<_>>(), ["held", "released"]);
}

fn set() -> Retrying {
    serde_json::from_value(json!({"tool": "argocd", "namespace": "a", "name": "set", "isGenerator": true})).unwrap()
}

impl Desk {
    /// A generator's deletes. Gives those that went through.
    fn generate(&mut self, rule: RuleId, children: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let goes = |n: &usize| {
            let child = Target { parent: Some(set()), ..app(*n) };
            let count = match rule {
                RuleId::MassTeardown => Count::Plan { own: Some(child), plan: Plan::InPasses },
                _ => Count::Budget { apps: vec![child], window: SignedDuration::from_mins(10), is_partial: false },
            };
            self.ask(rule, "set", 4, count, Enforcement::Enforce) == Ok(Answer::Passes)
        };
        children.into_iter().filter(goes).collect()
    }
}

#[test]
fn each_pass_with_a_refusal_is_made_again_and_the_first_without_one_ends_the_hold() {
    for rule in [RuleId::MassTeardown, RuleId::DeleteBudget] {
        let mut desk = Desk::default();
        for _ in 0..20 {
            desk.wait(7_000);
            desk.generate(rule, 0..6);
            assert!(desk.table.end_pass(&set().id()) && desk.held() == 1, "{rule}");
        }
        assert!(!desk.table.end_pass(&set().id()) && desk.held() == 0, "{rule}");
    }
}

#[test]
fn a_status_from_before_a_pass_does_not_make_it_forget_its_refusal() {
    let mut desk = Desk::default();
    desk.generate(RuleId::MassTeardown, [7]);
    desk.wait(100);
    desk.table.forget(&set(), desk.now);
    assert!(desk.table.end_pass(&set().id()));
    // From Argo CD 3.5 a pass breaks off at a refusal, and only the status tells that the next has gone well.
    desk.generate(RuleId::MassTeardown, [7]);
    desk.wait(31_000);
    desk.table.forget(&set(), desk.now);
    assert!(desk.table.0.is_empty());
}

#[test]
fn a_generator_that_empties_a_little_at_a_time_loses_nothing_and_a_small_plan_passes_once_it_has_settled() {
    for (size, lost) in [(12, vec![]), (2, vec![0, 1])] {
        let mut desk = Desk::default();
        for known in 1..=size {
            for _ in 0..3 {
                assert_eq!(desk.generate(RuleId::MassTeardown, 0..known), NONE);
                desk.wait(600);
            }
        }
        desk.wait(4_000);
        assert_eq!(desk.generate(RuleId::MassTeardown, 0..size), lost);
    }
}

#[test]
fn a_delete_that_leaves_its_app_running_spends_nothing_and_is_refused_only_while_the_budget_is_held() {
    let mut desk = Desk::default();
    let in_part = |desk: &mut Desk, n| {
        let count = Count::Budget { apps: vec![app(n)], window: SignedDuration::from_mins(10), is_partial: true };
        desk.ask(RuleId::DeleteBudget, "ci", 5, count, Enforcement::Enforce) == Ok(Answer::Passes)
    };
    assert!((10..30).all(|n| in_part(&mut desk, n)) && desk.table.0.is_empty());
    assert_eq!(desk.uninstall(0..4).len(), 4);
    assert!(in_part(&mut desk, 10));
    assert_eq!(desk.uninstall([4]), NONE);
    assert!(!in_part(&mut desk, 10));
}

#[test]
fn a_run_that_would_have_wiped_data_is_refused_the_rest_and_the_next_run_is_not() {
    let mut desk = Desk::default();
    let mut passes = |run: &str, n, would_wipe_data| {
        let count = Count::Run { own: app(n), would_wipe_data };
        desk.ask(RuleId::MassPrune, run, 1, count, Enforcement::Enforce) == Ok(Answer::Passes)
    };
    assert!(passes("first", 0, false) && passes("first", 1, true));
    assert!(!passes("first", 2, false) && passes("second", 2, false));
}
