use std::os::unix::fs::symlink;
use std::path::Path;

use super::Dump;
use crate::model::kinds::Kinds;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: shop\n";

fn keys(folder: &Path) -> Result<Vec<String>, String> {
    let files = Dump::load(&[folder.into()], Kinds::default());
    let files = files.map_err(|error| error.to_string().replace(&format!("{}/", folder.display()), ""))?;
    Ok(files.objects().map(|object| object.key.to_string()).collect())
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn load(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
    keys(folder(files).path())
}

#[test]
fn every_way_of_saving_a_list_gives_its_objects() {
    let item = r#"{"metadata": {"name": "a", "namespace": "shop"}}"#;
    let whole = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "shop"}}"#;
    let forms = [
        format!("# saved on Friday\n---\n{MAP}---\n---\n# nothing\n...\n"),
        format!(r#"{{"kind": "ConfigMapList", "apiVersion": "v1", "metadata": {{}}, "items": [{item}]}}"#),
        format!("apiVersion: v1\nitems:\n- {whole}\nkind: List\n"),
        format!("kind: List\nitems:\n- kind: ConfigMapList\n  apiVersion: v1\n  items: [{item}]\n"),
        format!("[{whole}]"),
        format!("{whole}\n{whole}\n{{\"kind\": \"List\", \"items\": null}}"),
        format!("{MAP}  creationTimestamp: 2026-01-02 03:04:05+00:00\n  resourceVersion: 12\n"),
    ];
    for form in forms {
        assert_eq!(load(&[("dump.YAML", &form)]), Ok(vec!["ConfigMap shop/a".into()]), "{form}");
    }
}

#[test]
fn an_object_whose_kind_ends_in_list_is_not_a_list() {
    let object = "apiVersion: example.com/v1\nkind: AllowList\nmetadata: {name: office}\nitems: [10.0.0.0/8]\n";
    assert_eq!(load(&[("a.yaml", object)]), Ok(vec!["AllowList office".into()]));
}

#[test]
fn reviews_policies_and_other_files_are_passed_over() {
    let review = r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {}}"#;
    let policy = "apiVersion: gcguard.dev/v1\nkind: Policy\nmode: warn\n";
    let files = [("a.yml", MAP), ("request.json", review), ("policy.yaml", policy), ("README.md", "# {")];
    assert_eq!(load(&files), Ok(vec!["ConfigMap shop/a".into()]));
}

#[test]
fn a_mounted_folder_and_a_loop_of_links_are_read_once() {
    let stale = format!("{MAP}data: {{old: x}}\n");
    let folder = folder(&[("..2026_02/a.yaml", MAP), ("..2026_01/a.yaml", &stale)]);
    for (target, link) in [("..2026_02", "..data"), ("..data/a.yaml", "a.yaml"), (".", "again")] {
        symlink(target, folder.path().join(link)).unwrap();
    }
    assert_eq!(keys(folder.path()), Ok(vec!["ConfigMap shop/a".into()]));
}

#[test]
fn copies_that_agree_are_one_object_with_its_managed_fields() {
    let full = format!("{MAP}  managedFields: [{{manager: helm}}]\n");
    for files in [[("1.yaml", MAP), ("2.yaml", &full)], [("1.yaml", &full), ("2.yaml", MAP)]] {
        let files = Dump::load(&[folder(&files).path().into()], Kinds::default()).unwrap();
        let managers: Vec<_> = files.objects().map(|object| object.meta.managed_fields.len()).collect();
        assert_eq!(managers, [1]);
    }
}

#[test]
fn copies_that_disagree_are_refused_with_both_places() {
    let later = format!("# later\n{MAP}  labels: {{gcguard.dev/protect: 'true'}}\n");
    assert_eq!(
        load(&[("1.yaml", MAP), ("2.yaml", &later)]).unwrap_err(),
        "state 2.yaml: line 2: ConfigMap shop/a differs from its copy in 1.yaml, line 1: keep only one of the two"
    );
}

#[test]
fn an_error_names_the_file_the_line_and_the_cause_and_quotes_no_value() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n";
    let cases = [
        (format!("{secret}  labels: hunter2\n"), "line 5: this Secret cannot be read: a value of the wrong type"),
        (format!("{secret}data:\n  a: hunter2\n b: hunter2\n"), "line 7: "),
        (format!("{secret}data:\n  a: *hunter2\n"), "line 6: "),
        (format!("{secret}  managedFields: [{{operation: apply}}]\n"), "line 1: an operation in the managedFields"),
        (format!("{secret}{secret}"), "line 5: this key repeats the one on line 1: if two files were joined"),
        (format!("{MAP}---\nkind: Secret\ndata: {{a: hunter2}}\n"), "line 7: this object has no apiVersion"),
        (
            format!("{MAP}---\napiVersion: v1\nkind: Secret\n"),
            "line 7: this Secret cannot be read: it has no metadata.name",
        ),
        (
            "apiVersion: v1\nitems:\n- data: {a: hunter2}\n".into(),
            "line 1: this list has no kind, so the file may be cut",
        ),
        ("NAME   DATA\nhunter2   1\n".into(), "line 1: this is not a Kubernetes object"),
        ("{\"kind\": \"Status\", \"apiVersion\": \"v1\"}".into(), "line 1: this is an error from the API server"),
    ];
    for (text, expected) in cases {
        let error = load(&[("a.yaml", &text)]).unwrap_err();
        assert!(error.starts_with(&format!("state a.yaml: {expected}")) && !error.contains("hunter2"), "{error}");
    }
}
