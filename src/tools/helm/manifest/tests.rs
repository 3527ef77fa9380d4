use super::*;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\n";

fn entries(manifest: &str, namespace: &str) -> Result<Vec<Entry>, Error> {
    let mut reader = Reader::new(namespace);
    reader.add(manifest).map(|()| reader.finish())
}

fn listed(manifest: &str) -> Vec<String> {
    entries(manifest, "shop").unwrap().iter().map(|entry| entry.key.to_string()).collect()
}

#[test]
fn manifests_are_read_as_charts_render_them() {
    let cases = [
        ("no namespace", format!("---\n# Source: a.yaml\n{MAP}metadata:\n  name: a\n")),
        ("empty documents", format!("---\n# Source: off.yaml\n---\n\n---\n{MAP}metadata: {{name: a}}\n---\nnull\n---")),
        ("blank fields", format!("{MAP}metadata:\n  name: a\n  namespace:\n  labels:\n  annotations:\n")),
        ("empty namespace", format!("{MAP}metadata:\n  name: a\n  namespace: \"\"\n")),
        ("repeated label", format!("{MAP}metadata:\n  name: a\n  labels:\n    x: y\n    x: z\n")),
        ("repeated name", format!("{MAP}metadata:\n  name: b\n  name: a\n")),
        ("repeated block", format!("{MAP}metadata:\n  name: b\nmetadata:\n  name: a\n")),
        ("YAML 1.1", format!("{MAP}\"metadata\": {{name: a}}\nspec: {{on: yes, mode: 0644, t: 1:30, n: .inf, ~: 1}}\n")),
        ("CRLF", format!("---\r\n{}metadata:\r\n  name: a\r\n", MAP.replace('\n', "\r\n"))),
        ("JSON", r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}"#.into()),
        ("anchor from the body", format!("{MAP}data: &d {{name: a}}\nmetadata:\n  <<: *d\n")),
        ("indented", "  apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: a\n".into()),
        ("embedded manifest", format!("{MAP}metadata:\n  name: a\ndata:\n  x: |\n    ---\n    kind: Pod\n")),
        ("List", "apiVersion: v1\nkind: List\nmetadata: {}\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\n".into()),
    ];
    for (case, manifest) in cases {
        assert_eq!(entries(&manifest, "shop").map(|found| found.len()), Ok(1), "{case}");
        assert_eq!(listed(&manifest), ["ConfigMap shop/a"], "{case}");
    }
}

#[test]
fn the_keep_mark_is_trimmed_and_of_any_case() {
    let manifest = format!("{MAP}metadata:\n  name: a\n  annotations:\n    helm.sh/resource-policy: ' Keep'\n");
    assert_eq!(entries(&manifest, "shop").unwrap()[0].state, EntryState::Kept);
}

#[test]
fn an_error_names_the_document_and_quotes_nothing() {
    let manifest = format!("{MAP}metadata: {{name: a}}\n---\nkind: [hunter2\n");
    assert_eq!(entries(&manifest, "shop").unwrap_err().to_string(), "document 2 of its manifest is not readable YAML");
}

#[test]
fn an_alias_bomb_is_an_error() {
    let levels = (1..12).map(|n| format!("l{n}: &l{n} {{items: [{}]}}\n", vec![format!("*l{}", n - 1); 9].join(",")));
    let manifest = format!("l0: &l0 {{kind: x}}\n{}items: [*l11]\n", levels.collect::<Vec<_>>().concat());
    assert_eq!(entries(&manifest, "shop").unwrap_err().to_string(), "document 1 of its manifest is not readable YAML");
}

#[test]
fn a_usual_head_needs_no_parser_and_a_doubtful_one_gets_it() {
    let is_plain = |metadata: &str| plain::read(&head(&format!("{MAP}metadata:\n{metadata}data: {{}}\n")).unwrap());
    let usual = "  name: a-1.b\n  namespace: \"shop\"\n\n  # why\n  labels:\n    app.kubernetes.io/version: 1.2.3+4\n    \
                 empty:\n  annotations:\n    \"helm.sh/hook\": pre-install,pre-upgrade\n    note: 'a: #b'  \n";
    assert!(is_plain(usual).is_some());
    let doubtful = [
        "  name: a\n    b\n",
        "  name:\n    a\n",
        "  name: a # why\n",
        "  name: a: b\n",
        "  name: a:\n",
        "  name: null\n",
        "  name: 007\n",
        "  name: 'it''s'\n",
        "  name: \"\\x61\"\n",
        "  name: \"a\n  b\"\n",
        "  name:a\n",
        "    name: a\n  namespace: b\n",
        "  name: a\n    namespace: b\n",
        "  labels:\n    a:\n      b: c\n",
        "  annotations: none\n",
        "  annotations:\n    helm.sh/resource-policy:\n",
        "  annotations:\n    a: |\n      b\n",
        "  name: a\n\tnamespace: b\n",
        "  name: a\rb\n",
        "  labels:\n    a: b: c\n",
    ];
    for metadata in doubtful {
        assert_eq!(is_plain(metadata), None, "{metadata}");
    }
}

#[test]
fn a_head_is_plain_up_to_256_lines_of_512_bytes() {
    let is_plain = |rest: String| plain::read(&format!("{MAP}metadata:\n  name: a\n{rest}")).is_some();
    assert_eq!([252, 253].map(|lines| is_plain("\n".repeat(lines))), [true, false]);
    assert_eq!([512, 513].map(|bytes| is_plain("#".repeat(bytes))), [true, false]);
}

#[test]
fn an_empty_key_holds_nothing_and_a_repeated_one_starts_afresh() {
    let kept = "  annotations:\n    helm.sh/resource-policy: keep\n";
    let found = entries(&format!("{MAP}metadata:\n{kept}  annotations:\n  name: a\n"), "shop").unwrap();
    assert_eq!(found, [Entry { key: ObjectKey::new("", "ConfigMap", "shop", "a"), state: EntryState::Live }]);
    assert_eq!(plain::read(&format!("{MAP}metadata: none\n")), None);
}

#[test]
fn only_the_object_s_own_metadata_names_it() {
    let decoys =
        "  labels:\n    name: b\n    namespace: b\n    helm.sh/resource-policy: keep\n  annotations:\n    name: c\n";
    let found = entries(&format!("{MAP}metadata:\n  name: a\n{decoys}"), "shop").unwrap();
    assert_eq!(found, [Entry { key: ObjectKey::new("", "ConfigMap", "shop", "a"), state: EntryState::Live }]);
}

#[test]
fn a_body_that_is_not_even_yaml_does_not_hide_the_head() {
    for metadata in ["metadata: {name: a}", "metadata:\n  name: a"] {
        assert_eq!(listed(&format!("{MAP}{metadata}\ndata:\n  a: [\n")), ["ConfigMap shop/a"]);
    }
}

#[test]
fn lists_are_followed_eight_deep() {
    let nested = |depth| {
        "{items: [".repeat(depth) + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}" + &"]}".repeat(depth)
    };
    assert_eq!((listed(&nested(8)).len(), listed(&nested(9)).len()), (1, 0));
}

#[test]
fn a_broken_hook_lists_nothing_and_spoils_nothing() {
    let object = |name| format!("{MAP}metadata:\n  name: {name}\n");
    let mut reader = Reader::new("shop");
    reader.add(&object("a")).unwrap();
    reader.add_hook(&format!("{}---\nkind: [\n", object("b"))).unwrap();
    reader.add_hook(&object("c")).unwrap();
    let states: Vec<_> = reader.finish().iter().map(|entry| (entry.key.name().to_owned(), entry.state)).collect();
    assert_eq!(states, [("a".into(), EntryState::Live), ("c".into(), EntryState::Hook)]);
}

#[test]
fn each_way_of_taking_room_is_charged() {
    let used = |manifest: &str| {
        let mut reader = Reader::new("shop");
        reader.add_hook(manifest).map(|()| reader.used)
    };
    assert_eq!(used(&format!("{MAP}metadata:\n  name: a\n")), Ok(128 + "/ConfigMap/a/shop".len()));
    // A map, two keys and two values, and the anchor's copy of one, which is text of its own because of the escape.
    assert_eq!(used(r#"{a: &x "fou\x72", b: *x}"#), Ok(128 + 6 * 16 + 10 + 4));
    assert!(used("a: b\nc: [").unwrap() > 128, "a parse that fails is not free");
}

#[test]
fn a_release_may_reach_its_limits_but_not_pass_them() {
    let object = format!("{MAP}metadata:\n  name: a\n");
    let entry = entries(&object, "shop").unwrap().remove(0);
    let one_more =
        |used, listed| Reader { namespace: "shop", entries: vec![entry.clone(); listed], used }.add_hook(&object);
    let last = (32 << 20) - 128 - entry.key.as_str().len();
    assert_eq!(one_more(last, 99_999), Ok(()));
    assert_eq!(one_more(last + 1, 0).unwrap_err().to_string(), "its manifest expands to more than 32 MiB");
    assert_eq!(one_more(0, 100_000).unwrap_err().to_string(), "its manifest has more than 100,000 objects");
}
