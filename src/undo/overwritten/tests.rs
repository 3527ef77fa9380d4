use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::room::{check, superseded, time_in_place};
use super::{Change, NotSaved, SecretUpdate, pack};
use crate::model::{Resource, names};
use crate::policy::UndoPolicy;
use crate::undo::bundle::unpack;
use crate::undo::parts::Part;
use crate::undo::receipt::to_annotation;
use crate::undo::room::PartCache;
use crate::undo::{Error, FullObject, Mistake, Receipt};

const STORED: &str = include_str!("../../../tests/formats/undo-v3.json");

fn at(second: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second)
}

/// `place` is `namespace/name`.
fn secret(place: &str) -> FullObject {
    let (namespace, name) = place.split_once('/').unwrap();
    let json =
        json!({"metadata": {"name": name, "namespace": namespace, "uid": place}, "data": {"a": "YQ==", "b": "Yg=="}});
    FullObject::parse(&Resource::new("", "v1", "Secret", "secrets"), &json.to_string()).unwrap()
}

/// One replica, with room for 256 KiB of changes.
struct Replica {
    cache: PartCache,
    policy: UndoPolicy,
}

impl Replica {
    fn new() -> Self {
        Self { cache: PartCache::default(), policy: serde_json::from_value(json!({"maxMiB": 1})).unwrap() }
    }

    fn save(&mut self, second: i64, place: &str, keys: &[&str]) -> Result<(), NotSaved> {
        let secret = secret(place);
        let keys: Vec<String> = keys.iter().map(ToString::to_string).collect();
        let mut change = Change::of(&secret, &keys);
        change.lasted = time_in_place(&self.cache, place, &change, at(second));
        let plain = Receipt::by_hand("ann", &secret.object, at(second), Timestamp::MAX);
        let receipt = Arc::new(Receipt { change: Some(change), ..plain });
        let (part, _) = pack(&receipt, &secret, &keys).remove(0);
        check(&self.cache, &receipt, part.weight(), &self.policy)?;
        self.cache.insert(Arc::new(part));
        Ok(())
    }

    /// Gives the seconds of the changes that stay.
    fn sweep(&mut self) -> Vec<i64> {
        let mistakes = Mistake::all(self.cache.parts().cloned(), []);
        for part in superseded(&Vec::from_iter(&mistakes)).into_iter().flat_map(Mistake::parts) {
            self.cache.remove(&part.name);
        }
        Mistake::all(self.cache.parts().cloned(), []).iter().map(|mistake| mistake.first.time.as_second()).collect()
    }
}

#[test]
fn the_third_format_opens_whole() {
    let stored: Value = serde_json::from_str(STORED).unwrap();
    let part = Part::parse(STORED).unwrap();
    let annotation = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let written = annotation(stored["metadata"]["annotations"][names::SAVED].as_str().unwrap());
    assert_eq!(written["version"], 3);
    assert_eq!(annotation(&to_annotation(&part)), written);
    let [mistake] = &Mistake::all([Arc::new(part)], [])[..] else { unreachable!() };
    assert_eq!(format!("gcguard-undo-{}-00", mistake.id()), stored["metadata"]["name"]);
    assert_eq!(mistake.title(), "a change to Secret shop/db (password)");
    let (objects, is_whole) = unpack(&BASE64_STANDARD.decode(stored["data"]["objects"].as_str().unwrap()).unwrap());
    assert!(is_whole);
    assert_eq!(objects[0].value["data"], json!({"password": "b2xk"}));
}

#[test]
fn a_delete_is_still_written_in_the_second_format() {
    let receipt = Arc::new(Receipt::by_hand("ann", &secret("shop/db").object, at(0), at(1)));
    assert!(to_annotation(&Part::of_keep(&receipt)).contains(r#""version":2"#));
}

#[test]
fn a_day_of_syncs_leaves_the_first_value_the_latest_and_those_that_lasted() {
    let mut replica = Replica::new();
    // Two deliberate changes, and after an hour a sync every three minutes.
    let syncs = (0..480).map(|number| 4_200 + number * 180);
    for second in [0, 600].into_iter().chain(syncs) {
        replica.save(second, "shop/db", &["a"]).unwrap();
        replica.sweep();
    }
    assert_eq!(replica.sweep(), [0, 600, 4_200, 4_200 + 479 * 180]);
}

#[test]
fn each_key_keeps_its_own_first_value() {
    let mut replica = Replica::new();
    for minute in 0..10 {
        let keys: &[&str] = if minute == 6 { &["a", "b"] } else { &["a"] };
        replica.save(minute * 60, "shop/db", keys).unwrap();
    }
    assert_eq!(replica.sweep(), [0, 60, 360, 540]);
}

#[test]
fn a_tight_loop_is_cut_short_and_another_key_is_still_saved() {
    let mut replica = Replica::new();
    let saved = (0..40).filter(|second| replica.save(*second, "shop/db", &["a"]).is_ok()).count();
    assert_eq!(saved, 5);
    replica.save(40, "shop/db", &["a", "b"]).unwrap();
    replica.save(100, "shop/db", &["a"]).unwrap();
}

#[test]
fn repeats_leave_room_for_first_values_a_namespace_for_others_and_all_of_them_for_deletes() {
    let mut replica = Replica::new();
    let delete = Receipt::by_hand("ann", &secret("shop/db").object, at(0), at(1));
    let room = replica.cache.room_for(&delete, &replica.policy);
    let repeats = (0..100).find_map(|minute| replica.save(minute * 60, "shop/db", &["a"]).err());
    assert!(matches!(repeats, Some(NotSaved::TooOften)));
    replica.save(7_000, "shop/other", &["a"]).unwrap();
    let firsts = (0..100).find_map(|number| replica.save(7_000, &format!("shop/s{number}"), &["a"]).err());
    assert!(matches!(firsts, Some(NotSaved::Failed(Error::NoRoom))));
    replica.save(7_000, "blog/db", &["a"]).unwrap();
    assert_eq!(replica.cache.room_for(&delete, &replica.policy), room);
}

#[test]
fn a_receipt_stays_small_and_tells_apart_the_keys_that_it_does_not_name() {
    let keys: Vec<String> = (0..5_000).map(|number| format!("{number:0253}")).collect();
    let [all, fewer] = [&keys[..], &keys[..4_999]].map(|keys| Change::of(&secret("shop/db"), keys));
    assert!(json!(all).to_string().len() < 32 << 10);
    assert!(!all.compared_keys().eq(fewer.compared_keys()));
}

#[test]
fn an_empty_value_is_the_same_however_it_is_written_and_an_error_quotes_no_value() {
    let old = r#"{"data": {"a": null, "b": "", "c": "YQ=="}}"#;
    assert_eq!(SecretUpdate::compare(old, r#"{"data": {"a": "", "c": "Yg==", "d": ""}}"#).unwrap().1, ["b", "c"]);
    let error = SecretUpdate::compare(old, r#"{"data": "hunter2"}"#).unwrap_err();
    assert!(!error.to_string().contains("hunter2"), "{error}");
}
