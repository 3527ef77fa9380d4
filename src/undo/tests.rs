use std::sync::Arc;

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::bundle::{Bundle, unpack};
use super::parts::Part;
use super::room::{PartCache, Reservation, excess};
use super::volumes::{State, Volume};
use super::worth::Priority;
use super::{Error, Mistake, Receipt};
use crate::model::{Object, Resource, names};
use crate::policy::UndoPolicy;

/// Each has the Secret and the volume that the delete of one claim has left.
const FORMATS: [&str; 2] =
    [include_str!("../../tests/formats/undo-v1.json"), include_str!("../../tests/formats/undo-v2.json")];

fn items_of(format: &str) -> Vec<Value> {
    serde_json::from_value(serde_json::from_str::<Value>(format).unwrap()["items"].take()).unwrap()
}

fn stored() -> [Value; 2] {
    items_of(FORMATS[0]).try_into().unwrap()
}

fn part_on(secret: &Value) -> Result<Part, Error> {
    Part::on(&Object::parse("", "Secret", &secret.to_string()).unwrap())
}

fn data_of(secret: &Value) -> Vec<u8> {
    base64::prelude::BASE64_STANDARD.decode(secret["data"]["objects"].as_str().unwrap()).unwrap()
}

#[test]
fn the_first_format_opens_whole() {
    let [secret, volume] = stored();
    let part = part_on(&secret).unwrap();
    let volume = Volume::parse(&volume.to_string()).unwrap();
    let times = [part.receipt.time, volume.until().unwrap()];
    assert_eq!(times.map(|now| volume.state(now)), [Some(State::Kept), Some(State::Due)]);
    let [mistake] = &Mistake::all([Arc::new(part)], [volume])[..] else { unreachable!() };
    assert_eq!(format!("gcguard-undo-{}-00", mistake.id()), secret["metadata"]["name"]);
    assert_eq!((mistake.title().as_str(), mistake.volumes().count()), ("Helm release shop/db", 1));
    let data = data_of(&secret);
    let (objects, is_whole) = unpack(&data);
    assert!(is_whole && objects.len() == 1 && objects[0].value["spec"]["volumeName"] == "disk");
    assert!(!unpack(&data[..data.len() - 1]).1 && !unpack(&[]).1);
}

#[test]
fn the_second_format_opens_whole() {
    let (secrets, volumes): (Vec<Value>, Vec<Value>) =
        items_of(FORMATS[1]).into_iter().partition(|it| it["kind"] == "Secret");
    let parts = secrets.iter().map(|secret| Arc::new(part_on(secret).unwrap()));
    let volumes = volumes.iter().map(|volume| Volume::parse(&volume.to_string()).unwrap());
    let [mistake] = &Mistake::all(parts, volumes)[..] else { unreachable!() };
    assert_eq!(mistake.title(), "Namespace shop");
    assert!(mistake.parts().any(|part| part.is_wanted) && !mistake.has_expired(Timestamp::MAX));
    assert_eq!(mistake.volumes().map(|it| it.state(Timestamp::MAX)).collect::<Vec<_>>(), [Some(State::Wanted)]);
    let first =
        secrets.iter().find(|it| it["metadata"]["name"] == format!("gcguard-undo-{}-00", mistake.id())).unwrap();
    let (objects, is_whole) = unpack(&data_of(first));
    let kinds: Vec<&str> = objects.iter().map(|object| object.key().kind()).collect();
    assert_eq!(kinds, ["Namespace", "PersistentVolumeClaim", "Secret", "ConfigMap"]);
    assert!(is_whole && part_on(first).unwrap().objects == Some(4));
}

#[test]
fn a_later_format_or_a_damaged_one_is_named_and_not_acted_on() {
    let [mut secret, mut volume] = stored();
    secret["metadata"]["annotations"][names::SAVED] = r#"{"version": 4}"#.into();
    assert!(part_on(&secret).unwrap_err().to_string().ends_with("needs a later release of gcguard"));
    volume["metadata"]["annotations"][names::KEPT] = "{".into();
    assert_eq!(
        Volume::parse(&volume.to_string()).err().unwrap().to_string(),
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
    let (namespace, name) = place.split_once('/').unwrap();
    let time = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(second);
    let kind = changes["kind"].as_str().unwrap_or("ConfigMap");
    let object =
        json!({"group": "", "kind": kind, "namespace": namespace, "name": name, "uid": format!("{name}-{second}")});
    let mut receipt = json!({"time": time, "until": time, "user": "ann", "object": object, "takes": []});
    changes.as_object().into_iter().flatten().for_each(|(key, value)| receipt[key] = value.clone());
    let part = Part::of_failure(&Arc::new(serde_json::from_value::<Receipt>(receipt).unwrap()));
    Arc::new(Part { bytes: changes["kib"].as_u64().map_or(0, |kib| usize::try_from(kib).unwrap() << 10), ..part })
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
fn a_claim_joins_a_mistake_by_evidence_and_never_by_time() {
    let claim = |parent: &str| json!({"kind": "PersistentVolumeClaim", "parents": [parent], "references": [{"kind": "Db.example.com", "uid": parent}]});
    let sorted = |root: Value, root_second, parents: [&str; 2]| {
        let deletes =
            [(root_second, "shop/a", root), (5, "shop/b", claim(parents[0])), (6, "shop/c", claim(parents[1]))];
        Mistake::all(deletes.map(|(second, place, changes)| deleted(second, place, &changes)), [])
    };
    assert_eq!(names(&sorted(json!({}), 0, ["pod-1", "pod-2"])), "a b c");
    assert_eq!(names(&sorted(json!({}), 0, ["pod-1", "pod-1"])), "a bc");
    assert_eq!(names(&sorted(json!({}), 0, ["a-0", "pod"])), "ab c");
    assert_eq!(names(&sorted(json!({"takes": ["set"]}), 0, ["set", "pod"])), "ab c");
    assert_eq!(names(&sorted(json!({"defines": "Db.example.com"}), 0, ["one", "two"])), "abc");
    assert_eq!(names(&sorted(json!({"defines": "Other.example.com"}), 0, ["one", "two"])), "a b c");
    // The replica that saw the cause has a clock that is ahead.
    assert_eq!(names(&sorted(json!({}), 8, ["a-8", "a-8"])), "abc");
    // Version 1 has no evidence, so its IDs still hold what they did. But a drop is told that this is a guess.
    let old = sorted(json!({"takes": null}), 0, ["set", "a-0"]);
    assert_eq!(old[0].deletes.iter().map(|delete| delete.is_guessed).collect::<Vec<_>>(), [false, true, false]);
}

fn policy(max_count: usize, max_mib: u16) -> UndoPolicy {
    let mut policy = UndoPolicy::default();
    policy.max_count = max_count;
    policy.max_mib = max_mib;
    policy
}

/// Each is a mistake of its own, as a user, a place and a size in KiB.
fn evicted(deletes: &[(&str, &str, u64)], policy: &UndoPolicy) -> String {
    let part = |(n, (user, place, kib)): (i64, &(&str, &str, u64))| {
        deleted(n * 100, place, &json!({"user": user, "kib": kib}))
    };
    let mistakes = Mistake::all((0..).zip(deletes).map(part), []);
    names(excess(mistakes.iter().map(|it| (it, it.weight())).collect(), policy))
}

#[test]
fn whoever_has_the_most_loses_their_oldest_first() {
    for (users, places) in [
        (["ann", "ann", "ann", "ann", "ann"], ["quiet/q", "loud/a", "loud/b", "loud/c", "loud/d"]),
        (["bob", "ann", "ann", "ann", "ann"], ["quiet/q", "one/a", "two/b", "three/c", "four/d"]),
        (["bob", "a", "b", "c", "d"], ["quiet/q", "loud/a", "loud/b", "loud/c", "loud/d"]),
    ] {
        let deletes: Vec<_> = users.into_iter().zip(places).map(|(user, place)| (user, place, 0)).collect();
        assert_eq!(evicted(&deletes, &policy(3, 128)), "a b");
    }
}

#[test]
fn the_biggest_accident_is_not_evicted_and_pushes_out_no_quiet_tenant() {
    let mut deletes = vec![("ann", "shop/x", 1_000), ("bob", "quiet/q", 100)];
    assert_eq!(evicted(&deletes, &policy(1_000, 1)), "");
    deletes.extend([("ann", "shop/a", 300), ("ann", "shop/b", 300), ("ann", "shop/c", 300)]);
    assert_eq!(evicted(&deletes, &policy(1_000, 1)), "a");
    assert_eq!(evicted(&deletes, &policy(1, 1)), "a b q c");
}

#[test]
fn no_namespace_can_take_the_last_of_the_room() {
    let policy = policy(1_000, 1);
    let mut part_cache = PartCache::default();
    let mut second = 0;
    let mut flood = |part_cache: &mut PartCache, namespace: &str, user: &dyn Fn(i64) -> String| loop {
        second += 1;
        let part = deleted(second, &format!("{namespace}/a"), &json!({"kib": 12, "user": user(second)}));
        if part.weight() > part_cache.room_for(&part.receipt, &policy) {
            return part_cache.parts().map(|part| part.weight()).sum::<usize>() >> 10;
        }
        part_cache.insert(part);
    };
    assert_eq!(flood(&mut part_cache, "loud", &|_| "ann".into()), 1_024, "one mistake");
    assert_eq!(flood(&mut part_cache, "loud", &|n| n.to_string()), 1_536, "one namespace");
    assert_eq!(flood(&mut part_cache, "louder", &|n| n.to_string()), 1_920, "two");
    assert_eq!(part_cache.room_for(&deleted(0, "quiet/q", &json!({})).receipt, &policy) >> 10, 96);
}

#[test]
fn a_save_that_fails_halfway_leaves_what_it_has_written_to_the_sweep() {
    let cache = Mutex::new(PartCache::default());
    let written = deleted(0, "shop/a", &json!({}));
    let unwritten = deleted(0, "shop/b", &json!({}));
    let parts: [(Part, Vec<u8>); 2] = [(Part::clone(&written), Vec::new()), (Part::clone(&unwritten), Vec::new())];
    let reservation = Reservation::new(&cache, &parts, |_, _| Ok::<(), Error>(())).unwrap();
    assert_eq!(cache.lock().parts().count(), 2);
    // The watch reports the first, and the write of the second fails.
    cache.lock().insert(written.clone());
    drop(reservation);
    let cached: Vec<String> = cache.lock().parts().map(|part| part.name.clone()).collect();
    assert_eq!(cached, [written.name.as_str()]);
}

#[test]
fn a_full_bundle_keeps_what_cannot_be_made_again_and_names_the_rest() {
    let secrets = Resource::new("", "v1", "Secret", "secrets");
    let mut bundle = Bundle::new(300 << 10);
    for (name, kib, priority) in [
        ("old-1", 100, Priority::Dispensable),
        ("large", 150, Priority::Secret),
        ("old-2", 100, Priority::Dispensable),
        ("larger", 350, Priority::Secret),
        ("by-hand", 1, Priority::Secret),
        ("settings", 80, Priority::HandMade),
        ("rendered", 170, Priority::Deployed),
    ] {
        let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(kib << 10).collect();
        let json = json!({"metadata": {"name": name}, "data": {"a": noise}}).to_string();
        bundle.add(&secrets, &Object::parse("", "Secret", &json).unwrap(), &json, priority);
    }
    let packed = bundle.pack(&deleted(0, "shop/a", &json!({})).receipt);
    let [(part, data)] = &packed.parts[..] else { unreachable!() };
    let saved: Vec<String> = unpack(data).0.iter().map(|object| object.key().name().into()).collect();
    assert_eq!(saved, ["large", "by-hand", "settings"]);
    assert_eq!(part.missing.len(), 4);
    assert_eq!(
        packed.shortfall.unwrap(),
        "there was no room for Secret larger, Secret rendered, Secret old-1 and Secret old-2"
    );
}
