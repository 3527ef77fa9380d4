use std::sync::Arc;

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::parts::{Bundle, Part, unpack};
use super::room::excess;
use super::volumes::{State, Volume};
use super::{Mistake, Receipt};
use crate::model::{Object, Resource, names};
use crate::policy::UndoPolicy;

/// The Secret and the volume that the delete of one claim has left.
const STORED: &str = include_str!("../../tests/formats/undo-v1.json");

fn stored() -> [Value; 2] {
    serde_json::from_value(serde_json::from_str::<Value>(STORED).unwrap()["items"].take()).unwrap()
}

fn part_on(secret: &Value) -> Result<Part, String> {
    Part::on(&Object::parse("", "Secret", &secret.to_string()).unwrap())
}

#[test]
fn the_first_format_opens_whole() {
    let [secret, volume] = stored();
    let (part, volume) = (part_on(&secret).unwrap(), Volume::parse(&volume.to_string()).unwrap());
    let (released, until) = (part.receipt.time, volume.until().unwrap());
    assert_eq!([released, until].map(|now| volume.state(now)), [Some(State::Kept), Some(State::Due)]);
    let [mistake] = &Mistake::all([Arc::new(part)], [volume])[..] else { unreachable!() };
    assert_eq!(format!("gcguard-undo-{}-00", mistake.id()), secret["metadata"]["name"]);
    assert_eq!((mistake.title().as_str(), mistake.volumes().count()), ("Helm release shop/db", 1));
    let data = base64::prelude::BASE64_STANDARD.decode(secret["data"]["objects"].as_str().unwrap()).unwrap();
    let (objects, is_whole) = unpack(&data);
    assert!(is_whole && objects.len() == 1 && objects[0].value["spec"]["volumeName"] == "disk");
    assert!(!unpack(&data[..data.len() - 1]).1 && !unpack(&[]).1);
}

#[test]
fn a_later_format_or_a_damaged_one_is_named_and_not_acted_on() {
    let [mut secret, mut volume] = stored();
    secret["metadata"]["annotations"][names::SAVED] = r#"{"version": 2}"#.into();
    assert!(part_on(&secret).unwrap_err().ends_with("needs a later release of gcguard"));
    volume["metadata"]["annotations"][names::KEPT] = "{".into();
    assert_eq!(
        Volume::parse(&volume.to_string()).err().unwrap(),
        "the annotation gcguard.dev/kept of PersistentVolume disk is damaged"
    );
}

#[test]
fn a_size_is_read_in_each_form_that_the_api_server_writes() {
    let [_, mut volume] = stored();
    for (size, bytes) in [
        ("1536Mi", 1_536 << 20),
        ("5G", 5_000_000_000),
        ("2k", 2_000),
        ("12e6", 12_000_000),
        ("7", 7),
        ("1500m", 1),
        ("99Ei", u64::MAX),
    ] {
        volume["spec"]["capacity"]["storage"] = size.into();
        assert_eq!(Volume::parse(&volume.to_string()).unwrap().bytes(), bytes, "{size}");
    }
}

/// The delete of the ConfigMap `namespace/name` by `ann`, at this second, with these fields changed.
fn deleted(second: i64, place: &str, changes: &Value) -> Arc<Part> {
    let ((namespace, name), time) =
        (place.split_once('/').unwrap(), Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second));
    let object = json!({"group": "", "kind": "ConfigMap", "namespace": namespace, "name": name, "uid": format!("{name}-{second}")});
    let mut receipt = json!({"time": time, "until": time, "user": "ann", "object": object});
    changes.as_object().into_iter().flatten().for_each(|(key, value)| receipt[key] = value.clone());
    Arc::new(Part::of_failure(&serde_json::from_value::<Receipt>(receipt).unwrap()))
}

fn names<'a>(mistakes: impl IntoIterator<Item = &'a Mistake>) -> String {
    let of = |mistake: &Mistake| mistake.receipts().map(|receipt| receipt.object.name.as_str()).collect::<String>();
    mistakes.into_iter().map(of).collect::<Vec<_>>().join(" ")
}

#[test]
fn deletes_are_one_mistake_while_they_have_one_cause() {
    let owner = json!({"tool": "helm", "namespace": "shop", "name": "web"});
    let (hand, prune, uninstall) = (json!({}), json!({"owner": owner}), json!({"owner": owner, "isUninstall": true}));
    let (record, bob) = (json!({"owner": owner, "isUninstall": true, "isInventory": true}), json!({"user": "bob"}));
    let (child, grandchild) = (json!({"parents": ["a-0"]}), json!({"parents": ["unseen"]}));
    for (deletes, expected) in [
        (vec![(0, "shop/a", &hand), (60, "shop/b", &hand), (121, "shop/c", &hand)], "ab c"),
        (vec![(0, "shop/a", &hand), (1, "shop/b", &bob), (2, "bank/c", &hand), (3, "shop/a", &hand)], "a b c a"),
        (
            vec![
                (0, "shop/a", &prune),
                (1, "bank/b", &uninstall),
                (800, "shop/c", &record),
                (801, "shop/d", &uninstall),
            ],
            "abc d",
        ),
        (vec![(0, "shop/a", &prune), (30, "shop/b", &uninstall)], "a b"),
        (vec![(0, "shop/a", &hand), (5, "shop/b", &bob), (9, "shop/c", &grandchild), (900, "shop/d", &child)], "ad bc"),
        (vec![(0, "shop/a", &hand), (1, "bank/b", &child), (99, "shop/c", &grandchild)], "a b c"),
    ] {
        let parts = deletes.into_iter().rev().map(|(second, place, changes)| deleted(second, place, changes));
        assert_eq!(names(&Mistake::all(parts, [])), expected);
    }
    let trickle = (0..200).map(|n| deleted(n * 30, &format!("shop/{n}"), &hand));
    assert_eq!(Mistake::all(trickle, []).len(), 2);
}

#[test]
fn whoever_has_the_most_loses_their_oldest_first() {
    let mut policy = UndoPolicy::default();
    policy.max_count = 3;
    for (users, places) in [
        (["ann", "ann", "ann", "ann", "ann"], ["quiet/q", "loud/a", "loud/b", "loud/c", "loud/d"]),
        (["bob", "ann", "ann", "ann", "ann"], ["quiet/q", "one/a", "two/b", "three/c", "four/d"]),
        (["bob", "a", "b", "c", "d"], ["quiet/q", "loud/a", "loud/b", "loud/c", "loud/d"]),
    ] {
        let parts = (0..)
            .zip(users.iter().zip(places))
            .map(|(n, (user, place))| deleted(n * 100, place, &json!({"user": user})));
        let mistakes = Mistake::all(parts, []);
        assert_eq!(names(excess(mistakes.iter().map(|it| (it, 1)).collect(), &policy)), "a b");
    }
}

#[test]
fn a_bundle_stops_at_its_limit_and_says_so() {
    let (mut bundle, maps) = (Bundle::default(), Resource::new("", "v1", "ConfigMap", "configmaps"));
    let map = |size| format!(r#"{{"metadata":{{"name":"a"}},"data":{{"a":"{}"}}}}"#, "a".repeat(size));
    for size in [1, 16 << 20, 1] {
        bundle.add(&maps, &map(size));
    }
    let [(part, data)] = &bundle.into_parts(&deleted(0, "shop/a", &json!({})).receipt)[..] else { unreachable!() };
    assert_eq!((unpack(data).0.len(), &part.missing[..]), (1, &["all beyond 16 MiB, compressed".to_owned()][..]));
}
