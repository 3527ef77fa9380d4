//! Reading policies as people write them.

use serde_json::{Value, json};

use super::load::parse;

const HEAD: &str = "apiVersion: gcguard.dev/v1\nkind: Policy\n";
const FIRST_RELEASE: &str = include_str!("../../tests/formats/policy-v1.yaml");

/// What was read, or what is wrong.
fn read(text: &str) -> Result<Value, String> {
    let lines = |problems: Vec<_>| problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    parse(text).map(|policy| json!(policy)).map_err(lines)
}

/// Whether `read` has all that `written` has.
fn holds(read: &Value, written: &Value) -> bool {
    match written {
        Value::Object(fields) => fields.iter().all(|(key, value)| holds(&read[key], value)),
        Value::Array(items) => items.iter().enumerate().all(|(n, item)| holds(&read[n], item)),
        _ => read == written,
    }
}

#[test]
fn a_policy_of_an_earlier_release_opens_with_every_key_as_it_was_written() {
    for text in [FIRST_RELEASE, include_str!("../../tests/formats/policy-v1-guardrails.yaml")] {
        let read = read(text).unwrap();
        let written = serde_saphyr::from_str(text).unwrap();
        assert!(holds(&read, &written), "{read:#}");
    }
}

#[test]
fn json_a_list_other_documents_and_the_chart_s_config_map_hold_the_same_policy() {
    let clean = read(FIRST_RELEASE).unwrap();
    let object: Value = serde_saphyr::from_str(FIRST_RELEASE).unwrap();
    let other = json!({"apiVersion": "kyverno.io/v1", "kind": "Policy", "spec": {"a": null}});
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"policy.yaml": FIRST_RELEASE}});
    for text in [
        object.to_string(),
        format!("{object:#}").replace("  ", "\t"),
        format!("# a comment\n---\n---\n{FIRST_RELEASE}\n...\n---\n# nothing\n"),
        format!("{other}\n---\n{FIRST_RELEASE}"),
        json!({"apiVersion": "v1", "kind": "List", "items": [other, object]}).to_string(),
        format!("{other}\n---\n{map}"),
    ] {
        assert_eq!(read(&text).as_ref(), Ok(&clean), "{text}");
    }
}

#[test]
fn anchors_are_followed_and_a_section_that_is_commented_out_is_empty() {
    let policy = read(&format!("{HEAD}scopes:\n- &a {{rules: {{takeover: warn}}}}\n- {{<<: *a, kinds: [Secret]}}"));
    assert_eq!(policy.unwrap()["scopes"][1]["rules"], json!({"takeover": "warn"}));
    assert_eq!(
        read(&format!("{HEAD}exemptions:\n# - users: [a]\nrules: ~\nmassPrune:\n")).unwrap(),
        read(HEAD).unwrap()
    );
}

/// A section is whatever may be written as `{}` or `[]`.
#[test]
fn every_section_in_the_schema_may_be_left_empty_and_no_other_key_may() {
    let schema = super::schema();
    let mut sections = Vec::new();
    for key in schema["properties"].as_object().unwrap().keys() {
        let with_value = |value: &str| read(&format!("{HEAD}{key}: {value}\n"));
        if with_value("{}").is_ok() || with_value("[]").is_ok() {
            assert_eq!(with_value(""), read(HEAD), "{key}");
            sections.push(key.as_str());
        } else {
            assert!(with_value("").is_err(), "{key}");
        }
    }
    assert!(["undo", "handover", "rules", "guardrails"].iter().all(|key| sections.contains(key)), "{sections:?}");
    assert!(read(&format!("{HEAD}undoo:\n")).unwrap_err().contains("Did you mean \"undo\"?"));
}

#[test]
fn each_mistake_is_refused_with_its_line_and_the_nearest_valid_word() {
    let mistakes = [
        "mod: audit",
        "mode: enforcing",
        "mode: Audit",
        "mode: dry-run",
        "mode:\npreset: relaxed",
        "mode: audit\nmode: warn",
        "readSecrets: no",
        "undo: true",
        "undo: {keep: 7d}",
        "undo: {keep: 24}",
        "undo: {maxMib: 0}",
        "undo: {enabled: true}\nreadSecrets: false",
        "rules:\n  takeover: warn\n  tracked_object: warn",
        "rules:\n  takeover: false",
        "rules:\n  override: deny",
        "rules:\n\ttakeover: warn",
        "tools: {argo: false}",
        "providers: eks",
        "massPrune:\n  minObjects: 0\n  percent: 101",
        "massPrune: {percent: 300}",
        "massPrune: {percent: 0.8}",
        "massPrune: {percent: 80%}",
        "massPrune: {minObjects: -1}",
        "argocd: {namespace: ''}",
        "foreignMetadata: {managers: [kusion*]}",
        "deployAccounts:\n- a/b\n- a/*\n- system:serviceaccount:ci:deployer\n- deployer",
        "owners:\n- owns: [a]\n- users: [a]\n- {users: [a], owns: ['*/prod']}",
        "scopes:\n- namespaces: [dev]",
        "scopes:\n- rules: {takeover: warn}\n  namespaces: ['*-dev', Dev, 'a, b', dev-*]",
        "scopes:\n- rules: {takeover: warn}\n  namespaces: [2024]",
        "exemptions:\n- rules: [takeover]",
        "exemptions:\n- users: [a]\n  namespaces:\n  # - dev\n  rules: [takeover]",
        "exemptions:\n- users: [a]\n  namespace: [dev]",
        "exemptions:\n- users: [a]\n  kinds:\n  - secrets\n  - Configmap\n  - Deployment.v1.apps\n  - apps/v1\n  - Secret.core",
        "guardrails:\n- name: all",
        "guardrails:\n- kinds: [Secret]",
        "guardrails:\n- {name: a, kinds: [Secret]}\n- {name: a, kinds: [Pod]}\n- {name: My Rail, kinds: [Secret]}",
        "guardrails:\n- name: a\n  selector: {tier: data}",
        "guardrails:\n- name: a\n  selector:\n    matchLabels: {version: 1.10}",
        "guardrails:\n- name: a\n  selector:\n    matchLabels: {tier: 'd*'}",
        "guardrails:\n- name: a\n  selector:\n    matchExpressions:\n    - {key: a, operator: notin, values: [b]}",
        "guardrails:\n- name: a\n  namespaceSelector:\n    matchExpressions:\n    - {key: a, operator: In}\n    - {key: a, operator: Exists, values: [b]}",
        "kinds:\n- kind: Db.example.com\n- {kind: dbs.example.com, role: task}\n- {kind: Pod, saved: false}\n- {role: task}",
        "kinds:\n- kind: Db.example.com\n- {kind: dbs.example.com, role: task}\n- {kind: Pod, saved: false}",
        "kinds:\n- {kind: Db.example.com, role: task}\n- {kind: Db.example.com, saved: false}",
        "kinds:\n- {kind: '*', saved: false}\n- {kind: '*.example.com', role: task}\n- {kind: '*.Example', churns: true}",
        "kinds:\n- kind: Db.example.com\n  role: tasks",
        "kinds:\n- kind: Db.example.com\n  fixed: {runs: true}",
        "kinds:\n- kind: Db.example.com\n  claims:\n  - nameLabel: db\n    wipe: {}",
        "kinds:\n- kind: Db.example.com\n  claims:\n  - nameLabel: db\n    wiped: true",
        "kinds:\n- kind: Db.example.com\n  claims:\n  - nameLabel: db\n    wiped:",
        "kinds:\n- kind: Db.example.com\n  claims:\n  - {nameLabel: 'a b'}\n  - {nameLabel: db, labels: {'example.com/*': x}}",
        "kinds:\n- kind: Secret\n  marks:\n  - {declares: scratch}\n  - {declares: scratch, name: '*'}\n  - {declares: expiry, name: a}\n  - {declares: retirement, name: a}",
        "kinds:\n- kind: Secret\n  marks:\n  - {declares: scratch, labels: {temporary: true}}",
        "kinds:\n- {kind: Db, role: task}\n- {kind: Deployment, saved: false}\n- {kind: PVC, churns: true}\n- {kind: '*.', saved: false}",
        "kinds:\n- {kind: Postgresql.acid.zalan.do, replace: true}\n- {kind: Db.example.com, replace: true}",
        "kinds:\n- {kind: PersistentVolumeClaim, saved: false}",
        "kinds:\n- kind: Secret\n  marks:\n  - {declares: scratch, name: '?*'}\n  - {declares: scratch, account: shop/op}\n  - {declares: scratch, name: ^a.*$}",
        "kinds:\n- kind: Db.example.com\n  claims:\n  - {nameLabel: app.kubernetes.io/instance}\n  - {nameLabel: db, wiped: {finalizer: ''}}",
        "---\nmode: audit",
        "---\napiVersion: gcguard.dev/v1\nkind: Policy",
        "kinds:\n- {kind: Db.example.com, data: {like: crosplane}}\n- {kind: Secret, data: {holds: a key}}\n- {kind: Service, data: {holds: an address}}",
        "kinds:\n- kind: Db.example.com\n  data:\n    holds: a database\n    when:\n    - {if: [], then: kept}\n    - {if: [{is: a}], then: kept}\n    - {if: [{field: 'spec.a[0]'}], then: kept}\n    - {if: [{label: a, is: b, absent: true}], then: kept}",
        "kinds: [{kind: Secret, data: {holds: a key, label: key, identity: [{field: data.key}]}}]",
        "kinds:\n- {kind: A.example.com, data: {holds: a, finalizer: ''}}\n- {kind: B.example.com, data: {holds: b, keep: {spec: {keep: true}}}}\n- {kind: '*.services.k8s.aws', data: {otherwise: kept}}\n- {kind: C.example.com, data: {holds: c, when: [{if: [{label: a, is: 'b*'}], then: kept}]}}",
        "kinds: [{kind: Db.example.com, data: {holds: a database, otherwise: retained}}]",
    ];
    let whole_files = ["", "mode: audit", "apiVersion: gcguard.dev/v2\nkind: Policy", "text"];
    let files = mistakes.map(|body| format!("{HEAD}{body}\n")).into_iter().chain(whole_files.map(String::from));
    let report = files.map(|text| {
        format!("{}\n=> {}\n", text.strip_prefix(HEAD).unwrap_or(&text).trim_end(), read(&text).unwrap_err())
    });
    insta::assert_snapshot!(report.collect::<Vec<_>>().join("\n"));
}

#[test]
fn each_built_in_row_passes_the_checks_of_a_user_s_but_for_what_is_fixed() {
    for row in crate::model::kinds::built_in().iter().filter(|row| !row.fixed.never_intercepted) {
        let flaws = super::rows::flaws(row);
        assert!(flaws.iter().all(|(field, _)| field == "fixed"), "{}: {flaws:?}", row.kind);
    }
}

#[test]
fn each_built_in_family_passes_the_checks_of_a_user_s_row_but_for_its_marks() {
    for family in crate::model::kinds::families() {
        for name in family.kinds.values().flatten() {
            let row = serde_json::json!({"kind": name, "data": family.data, "marks": family.data.routine});
            let row = serde_json::from_value(row).unwrap();
            assert_eq!(super::rows::flaws(&row), [], "{name}");
        }
    }
}

#[test]
fn custom_kinds_that_look_like_common_ones_are_taken() {
    let kinds = "[Service.serving.knative.dev, Secrets.example.com, Node.longhorn.io, Cluster.v2ray.io, Widget]";
    let policy = read(&format!("{HEAD}guardrails: [{{name: a, kinds: {kinds}}}]")).unwrap();
    assert_eq!(policy["guardrails"][0]["kinds"].as_array().unwrap().len(), 5);
}

#[test]
fn a_file_that_is_nested_or_aliased_without_end_is_refused() {
    let aliases = (0..40).map(|n| format!("a{}: &a{} [*a{n}, *a{n}]", n + 1, n + 1)).collect::<Vec<_>>().join("\n");
    let chain = (0..2_000).map(|n| format!("a{}: &a{} [*a{n}]", n + 1, n + 1)).collect::<Vec<_>>().join("\n");
    for text in
        [format!("a0: &a0 x\n{chain}"), "[".repeat(100_000), "- ".repeat(100_000), format!("a0: &a0 x\n{aliases}")]
    {
        assert!(read(&text).unwrap_err().contains("not valid YAML"));
    }
}

#[test]
fn what_a_paste_brings_along_is_named() {
    let problem = |text| super::parse(text).unwrap_err()[0].to_string();
    assert_eq!(problem("```yaml\nkind: Policy\n```"), "line 1: this line is Markdown: remove it");
    let spaced = problem("apiVersion:\u{a0}gcguard.dev/v1\nkind: Policy\n");
    assert_eq!(spaced, "line 1: this line has a no-break space: put a plain one there");
}

#[test]
fn a_shape_that_serde_would_take_and_nobody_means_is_refused() {
    let cases = [
        ("argocd: [gitops]", "line 3: expected keys with values, found a list"),
        ("exemptions:\n- users: [a]\n- [[b]]", "line 5: expected keys with values, found a list"),
        ("guardrails:\n- []", "line 4: expected keys with values, found a list"),
        ("mode:\n  audit:", "line 3: expected one of enforce, warn, audit, found keys with values"),
        ("readSecrets:", "line 3: there is no value: write one, or remove it"),
    ];
    for (body, problem) in cases {
        assert_eq!(read(&format!("{HEAD}{body}\n")).unwrap_err(), problem);
    }
}

#[test]
fn a_mistake_has_its_line_in_a_later_document_in_a_list_and_behind_an_alias() {
    let other = "# one\n---\n---\napiVersion: v1\nkind: Secret\ndata: {a: 1e999}\n---\n";
    let item = "items:\n- {apiVersion: v1, kind: Secret}\n- kind: Policy\n  apiVersion: gcguard.dev/v1\n";
    let cases = [
        (format!("{other}{HEAD}# why\nmod: audit\n"), "line 11: "),
        (format!("kind: List\n{item}  massPrune: {{percent: 0}}\n"), "line 6: "),
        (format!("{HEAD}deployAccounts: &a [a/b]\nexemptions:\n- users: [a]\n  namespaces: *a\n"), "line 6: "),
        (format!("{HEAD}guardrails:\n- selector:\n    matchLabels:\n      a.b/c: 1\n"), "line 6: expected text (put"),
    ];
    for (text, start) in cases {
        assert!(read(&text).unwrap_err().starts_with(start), "{text}{:?}", read(&text));
    }
}

#[test]
fn a_hub_is_one_requester_in_all_its_sessions_and_cannot_be_everyone() {
    let with_hubs = |hubs: &str| super::parse(&format!("apiVersion: gcguard.dev/v1\nkind: Policy\nhubs: {hubs}\n"));
    let policy = with_hubs("{users: [role/hub/*]}").unwrap();
    for (user, name) in [("role/hub/1", "role/hub/*"), ("role/hub/2", "role/hub/*"), ("role/team/ann", "role/team/ann")]
    {
        assert_eq!(policy.lasting_name(&crate::model::User::named(user, &[])), name);
    }
    assert!(policy.is_person("role/team/ann") && !policy.is_person("role/hub/1"));
    for everyone in ["{users: ['*']}", "{groups: [system:authenticated]}"] {
        assert!(format!("{:?}", with_hubs(everyone).unwrap_err()).contains("everyone"), "{everyone}");
    }
}

#[test]
fn a_merge_patch_may_remove_a_key_but_may_not_be_left_without_a_value() {
    let with_adopt = |patch: &str| {
        read(&format!("{HEAD}kinds: [{{kind: Db.example.com, data: {{holds: a database, adopt: {patch}}}}}]"))
    };
    let policy = with_adopt("{spec: {create: null}}").unwrap();
    assert_eq!(policy["kinds"][0]["data"]["adopt"], json!({"spec": {"create": null}}));
    assert_eq!(with_adopt("null").unwrap_err(), "line 3: there is no value: write one, or remove it");
}

#[test]
fn not_everyone_can_be_supervised() {
    let with_supervised = |who: &str| read(&format!("{HEAD}supervised: {who}\n"));
    for everyone in ["{users: ['*']}", "{groups: ['*']}", "{groups: [system:authenticated]}"] {
        let problem = with_supervised(everyone).unwrap_err();
        assert_eq!(problem, "line 3: with everyone supervised, nobody could set an override or pause");
    }
    assert!(with_supervised("{users: [agent-*], serviceAccounts: ['*']}").is_ok());
}

#[test]
fn a_row_with_a_label_that_would_do_nothing_is_refused() {
    let with_row = |row: &str| read(&format!("{HEAD}kinds: [{{{row}}}]"));
    assert_eq!(
        with_row("kind: Secret, data: {label: example.com/key}").unwrap_err(),
        "line 3: say what this kind holds, as in holds: a database"
    );
    assert!(with_row("kind: Secret, data: {label: example.com/key, holds: a key}").is_ok());
    let buckets = "kind: Bucket.s3.services.k8s.aws, data: {label: precious, holds: a bucket}";
    assert_eq!(
        with_row(buckets).unwrap_err(),
        "line 3: the built-in row covers this kind whatever its labels: to narrow it, add replace: true"
    );
    assert!(with_row(&format!("{buckets}, replace: true")).is_ok());
}

#[test]
fn a_guardrail_names_a_kind_in_lower_case_as_it_is_spelled() {
    let with_kind = |kind: &str| read(&format!("{HEAD}guardrails: [{{name: databases, kinds: [{kind}]}}]"));
    assert!(with_kind("postgresql.acid.zalan.do").is_ok());
    let problem = with_kind("Postgresql.acid.zalan.do").unwrap_err();
    assert!(problem.ends_with(r#"Did you mean "postgresql.acid.zalan.do"?"#), "{problem}");
    assert!(with_kind("widgets.example.com").unwrap_err().contains("is not a kind"));
}
