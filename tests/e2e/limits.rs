//! The costliest input on each side of each stated limit, under the chart's memory limit and a cap on processor time.
//! With `--release` and `--nocapture`, it prints what each one took.

use std::fs::File;

use serde_json::{Value, json};
use testkit::{Guard, Scratch, capped, gzip, zstd};

use crate::support::objects::{config_map, delete_review, labelled, object, outcome, protected, with};
use crate::support::records::{helm_marked, helm_secret};
use crate::support::vela::packed;
use crate::support::{GCGUARD, shipped_guard};

const MIB: usize = 1 << 20;

fn guard_of(state: &[Value]) -> Guard {
    let folder = Scratch::default();
    shipped_guard().capped().flag("--state", folder.write("state.json", json!(state).to_string())).spawn()
}

fn report(case: &str, guard: &Guard) {
    println!("{case}: {:.0} MiB, {:.2} s", guard.process.peak_resident(), guard.process.cpu_seconds());
}

/// `count` items with commas between them.
fn many(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}

/// A list of empty maps, in about this many bytes.
fn empty_maps(bytes: usize) -> String {
    format!("[{}{{}}]", "{},".repeat(bytes / 3))
}

/// Anchors that expand to `9^levels` nodes.
fn aliases(levels: usize) -> String {
    let level = |n| format!("l{n}: &l{n} [{}]\n", many(9, |_| format!("*l{}", n - 1)));
    format!("l0: &l0 x\n{}", (1..=levels).map(level).collect::<Vec<_>>().concat())
}

fn config_maps(count: usize) -> String {
    let document = |n| format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c{n}\n");
    (0..count).map(document).collect::<Vec<_>>().concat()
}

/// A stream of half a gibibyte of blanks.
fn bomb(pack: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    pack(&vec![b' '; MIB]).repeat(512)
}

/// The verdict on an object of a release that is stored as these bytes, and the guard's log.
fn judge_release(case: &str, packed: &[u8]) -> (String, String) {
    assert!(packed.len() * 4 / 3 < MIB, "{case}: no Secret could hold it");
    let guard = guard_of(&[helm_secret("shop", "web", 1, "deployed", packed)]);
    let verdict =
        outcome(&guard.review(&delete_review(&helm_marked(config_map("shop", "c0"), "shop", "web"), "alice")));
    report(case, &guard);
    (verdict, guard.logs())
}

fn release(fields: &Value) -> Vec<u8> {
    gzip(fields.to_string().as_bytes())
}

#[track_caller]
fn assert_unreadable(cases: &[(&str, Vec<u8>, &str)]) {
    for (case, packed, cause) in cases {
        let (verdict, logs) = judge_release(case, packed);
        assert_eq!(verdict, "warn partial-evidence", "{case}");
        assert!(logs.contains(cause), "{case}: {logs}");
    }
}

#[test]
fn the_largest_release_is_read_and_a_larger_one_is_unreadable() {
    let manifest = config_maps(100_000) + "data:\n  a: " + &"x".repeat(25 * MIB);
    assert_eq!(judge_release("the largest release", &release(&json!({"manifest": manifest}))).0, "deny tracked-object");
    let long_namespace = json!({"namespace": "n".repeat(16 * MIB), "manifest": config_maps(1_000)});
    assert_unreadable(&[
        ("a gzip bomb", bomb(gzip), "unpacks to more than 32 MiB"),
        ("one object too many", release(&json!({"manifest": config_maps(100_001)})), "more than 100,000 objects"),
        ("ten million hooks", gzip(format!(r#"{{"hooks":{}}}"#, empty_maps(31 * MIB)).as_bytes()), "100,000 items"),
        ("a long namespace for each object", release(&long_namespace), "expands to more than 32 MiB"),
    ]);
}

#[test]
fn no_yaml_in_a_release_runs_away() {
    let manifest = |text: String| release(&json!({"manifest": text}));
    let named = format!("a: &a {{apiVersion: v1, kind: X, metadata: {{name: {}}}}}\n", "n".repeat(MIB));
    let (unreadable, too_much) = ("document 1 of its manifest is not readable YAML", "expands to more than 32 MiB");
    assert_unreadable(&[
        ("an alias bomb", manifest(aliases(12)), unreadable),
        (
            "a long name for each alias",
            manifest(format!("{named}items: [{}]", many(10_000, |_| "*a".into()))),
            unreadable,
        ),
        ("a million levels", manifest("[".repeat(MIB)), unreadable),
        ("a million levels of blocks", manifest(format!("a:\n{}", "- ".repeat(MIB))), unreadable),
        ("a small alias bomb in each document", manifest(format!("---\n{}", aliases(5)).repeat(50_000)), too_much),
        (
            "an alias bomb in each hook",
            release(&json!({"hooks": vec![json!({"manifest": aliases(12)}); 10_000]})),
            too_much,
        ),
        ("three million documents", manifest("---\n{}\n".repeat(3 * MIB)), too_much),
    ]);
}

#[test]
fn the_largest_tracker_is_read_and_a_larger_one_is_unreadable() {
    let entries = |count| {
        let list = many(count, |n| format!(r#"{{"apiVersion":"v1","kind":"ConfigMap","name":"c{n:0>270}"}}"#));
        zstd(format!("[{list}]").as_bytes())
    };
    // An empty frame that asks for a window of 2 GiB.
    let wide_window = b"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00".to_vec();
    let cases = [
        ("the largest tracker", entries(100_000), "current-tracker", "100000 objects"),
        ("one entry too many", entries(100_001), "no-evidence", "more than 100,000 items"),
        ("ten million entries", zstd(empty_maps(31 * MIB).as_bytes()), "no-evidence", "more than 100,000 items"),
        ("a zstd bomb", bomb(zstd), "no-evidence", "unpacks to more than 32 MiB"),
        ("a wide zstd window", wide_window, "no-evidence", "too much memory"),
    ];
    for (case, bytes, rule, words) in cases {
        let tracker = object("core.oam.dev/v1beta1", "ResourceTracker", "", "web-shop");
        let tracker = labelled(labelled(tracker, "app.oam.dev/name", "web"), "app.oam.dev/namespace", "shop");
        let tracker = packed(with(tracker, "spec", json!({"type": "root"})), "zstd", &bytes);
        let guard = guard_of(&[object("core.oam.dev/v1beta1", "Application", "shop", "web"), tracker.clone()]);
        let answer = guard.review(&delete_review(&tracker, "alice"));
        assert_eq!(outcome(&answer), format!("deny {rule}"), "{case}");
        assert!(answer["status"]["message"].as_str().unwrap().contains(words), "{case}: {answer}");
        report(case, &guard);
    }
}

/// The delete of a protected object, with this JSON at a place in the request.
fn review_with(place: &[&str], json: &str) -> String {
    let mut review = delete_review(&protected(config_map("shop", "kept")), "alice");
    *place.iter().fold(&mut review["request"], |node, step| &mut node[*step]) = "placeholder".into();
    review.to_string().replace(r#""placeholder""#, json)
}

#[test]
fn the_costliest_reviews_are_judged_and_larger_ones_are_refused() {
    let metadata = |field, json: &str| review_with(&["oldObject", "metadata", field], json);
    let keys = |count| format!("{{{}}}", many(count, |n| format!(r#""{n}":"""#)));
    let appliers = |count, fields: &str| {
        let entry = |n| format!(r#"{{"manager":"pulumi-kubernetes-{n:08x}","operation":"Apply","fieldsV1":{fields}}}"#);
        metadata("managedFields", &format!("[{}]", many(count, entry)))
    };
    let long_path = format!(r#"{{"f:{}":{}}}"#, "k".repeat(MIB / 4), keys(20_000));
    let groups = |count| review_with(&["userInfo", "groups"], &format!("[{}]", many(count, |_| r#""""#.into())));
    let cases = [
        ("8 MiB of annotations", metadata("annotations", &keys(700_000)), 200, "[protected]"),
        ("more metadata", metadata("annotations", &keys(710_000)), 400, "its metadata is larger than 8 MiB"),
        ("many fields below a long key", appliers(2, &long_path), 200, "[protected]"),
        ("many managers", appliers(90_000, "{}"), 200, "[protected]"),
        ("too many managers", metadata("managedFields", &empty_maps(7 * MIB)), 400, "more than 100,000 items"),
        ("too many owners", metadata("ownerReferences", &empty_maps(7 * MIB)), 400, "more than 100,000 items"),
        ("1 MiB of groups", groups(340_000), 200, "[protected]"),
        ("more groups", groups(13_000_000), 400, "more than 1 MiB beside its objects"),
    ];
    for (case, review, status, words) in cases {
        let guard = guard_of(&[]);
        let answer = guard.post(review.as_bytes()).unwrap();
        assert!(answer.status == status && answer.body.contains(words), "{case}: {:.300}", answer.body);
        report(case, &guard);
    }
}

/// Together they are larger than the cap. A machine that is too slow to take them all in time may turn some away.
#[test]
fn many_of_the_largest_reviews_at_once_take_turns() {
    let review = review_with(&["oldObject", "spec"], &format!("\"{}\"", "x".repeat(39 * MIB)));
    let request = format!("POST /validate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n{review}", review.len());
    let guard = guard_of(&[]);
    let answers = std::thread::scope(|scope| {
        let senders = [(); 24].map(|()| scope.spawn(|| guard.webhook.send_raw(request.as_bytes())));
        assert_eq!(outcome(&guard.review(&delete_review(&config_map("shop", "plain"), "alice"))), "allow");
        senders.map(|sender| sender.join().unwrap())
    });
    let judged: Vec<_> = answers.iter().flatten().filter(|answer| answer.is_ok()).collect();
    assert!(!judged.is_empty() && judged.iter().all(|answer| outcome(&answer.json()["response"]) == "deny protected"));
    assert_eq!(guard.logs().matches(" 10 s\n").count(), 24 - judged.len());
    guard.process.assert_running();
    report(&format!("24 reviews of 39 MiB, {} judged", judged.len()), &guard);
}

#[test]
fn a_file_beyond_its_limits_is_refused_with_the_cause() {
    let folder = Scratch::default();
    let sparse = |size: usize| {
        let path = folder.path().join(format!("sparse-{size}.yaml"));
        File::create(&path).unwrap().set_len(size as u64).unwrap();
        path
    };
    let bomb = folder.write("bomb.yaml", aliases(12));
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(MIB / 2), many(40_000, |_| "*a".into()));
    let long = folder.write("long.yaml", long);
    let deep = folder.write("deep.yaml", "- ".repeat(400_000));
    let (state, policy, review) = ("scan --state", "policy check", "explain --state /dev/null --review");
    let cases = [
        (state, &bomb, "repeat more than the limit of 32 MiB"),
        (state, &long, "repeat more than the limit of 32 MiB"),
        (state, &deep, "line 1"),
        (state, &folder.write("deep.json", "[".repeat(MIB) + &"]".repeat(MIB)), "nested too deeply"),
        (state, &sparse(1024 * MIB + 1), "larger than the limit of 1024 MiB"),
        (policy, &bomb, "line 6: not valid YAML: alias replay limit exceeded: total_replayed_events=50001 > 50000\n"),
        (policy, &long, "not valid YAML"),
        (policy, &deep, "not valid YAML"),
        (policy, &"/dev/zero".into(), "larger than the limit of 1 MiB"),
        (review, &bomb, "repeat more than the limit of 32 MiB"),
        (review, &"/dev/zero".into(), "larger than the limit of 64 MiB"),
        ("audit", &folder.write("line.log", "x".repeat(4 * MIB + 1)), "longer than the limit of 4 MiB"),
        ("audit", &"/dev/zero".into(), "longer than the limit of 4 MiB"),
    ];
    for (command, file, cause) in cases {
        let output = capped(GCGUARD).args(command.split(' ')).arg(file).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(matches!(output.status.code(), Some(1 | 2)) && said.contains(cause), "{command} {file:?}: {said:.300}");
    }
}
