//! What `plan` reads, and what it prints.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{Offline, expect, outcome};
use crate::support::objects::{config_map, object, protected, with};
use crate::support::records::{helm_marked, helm_revision};
use crate::support::volumes::claim;

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name:";

fn release(live: &[Value], more: &[Value]) -> Offline {
    let marked: Vec<Value> = live.iter().map(|it| helm_marked(it.clone(), "shop", "web")).collect();
    Offline::of(&[&marked, more, &[helm_revision("shop", "web", 1, "deployed", live)]].concat())
}

fn three() -> Offline {
    release(&["a", "b", "c"].map(|name| config_map("shop", name)), &[])
}

#[test]
fn manifests_are_read_as_templates_render_them_and_as_people_save_them() {
    let cluster = three();
    let untidy = format!(
        "---\n# Source: off.yaml\n---\n{MAP} a\n  namespace:\n  labels: {{x: y}}\n  labels:\n  annotations: {{blank: }}\n---\n\
         apiVersion: v1\nkind: List\nitems:\n- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: b}}}}\n---\n\
         apiVersion: batch/v1\nkind: Job\nmetadata: {{generateName: hook-}}\n"
    );
    cluster.0.write("plain.yaml", untidy.trim_end());
    let windows = format!("\u{feff}{}", untidy.replace('\n', "\r\n"));
    cluster.0.write("windows.yaml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    cluster.0.write("folder/a.yml", format!("{MAP} a"));
    cluster.0.write("folder/deeper/b.json", config_map("shop", "b").to_string());
    for files in ["plain.yaml", "windows.yaml", "- < plain.yaml", "folder", "folder/deeper -f plain.yaml"] {
        let plan = cluster.run(&format!("--owner helm/web -o json -f {files}"), "");
        assert_eq!(outcome(&plan), expect(0, &["ConfigMap shop/c"]), "{files}");
    }
}

#[test]
fn input_that_is_empty_or_cut_off_and_an_unknown_owner_are_never_a_pass() {
    let cluster = three();
    let whole = format!("{MAP} a\ndata:\n  password: hunter2\n");
    let json = config_map("shop", "a").to_string();
    cluster.0.write("base/kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n");
    for (arguments, input, cause) in [
        ("helm/web -f -", "", "hold no object"),
        ("helm/web -f -", "---\n# Source: a.yaml\n", "hold no object"),
        ("helm/web -f -", &whole[..whole.len() - 2], "may be cut short"),
        ("helm/web -f -", &json[..json.len() - 2], "cut short"),
        ("helm/web -f -", &format!("{whole}---\napiVersion: v1\n"), "line 8: this object has no kind"),
        ("helm/web -f -", &format!("{whole}---\napiVersion: v1\nkind: Secret\n"), "no metadata.name"),
        ("helm/web -f -", &format!("{whole}{whole}"), "line 7: this key repeats the one on line 1"),
        ("helm/web -f -", "Error: template: chart/a.yaml: nil pointer\n", "line 1"),
        ("helm/web -f base", "", "kustomize build"),
        ("helm/web -f absent.yaml", "", "no such file"),
        ("helm/wbe -f -", &whole, "no owner helm/wbe"),
        ("helm/web -n prod -f -", &whole, "there is one with -n shop"),
        ("flux/web --uninstall", "", "no owner flux/web"),
        ("web -f -", &whole, "TOOL/NAME"),
        ("helm/web", "", "--filename"),
    ] {
        let output = cluster.run(&format!("--owner {arguments}"), input);
        let is_right = output.code == Some(2) && output.stderr.contains(cause) && !output.text().contains("hunter");
        assert!(is_right && output.stdout.is_empty(), "{arguments} on {input:?}: {}", output.text());
    }
    let thin = Offline::of(&[helm_revision("shop", "web", 1, "deployed", &[config_map("shop", "gone")])]);
    let output = thin.run("--owner helm/web -f -", &whole);
    assert!(
        output.code == Some(2) && output.stdout.contains("the state lacks ConfigMap shop/gone"),
        "{}",
        output.text()
    );
}

#[test]
fn the_worst_comes_first_and_the_clusters_text_stays_text() {
    let mut data = with(claim("shop", "data"), "status", json!({"phase": "Bound"}));
    data["spec"]["volumeName"] = "disk".into();
    let volume =
        with(object("v1", "PersistentVolume", "", "disk"), "spec", json!({"persistentVolumeReclaimPolicy": "Delete"}));
    let hostile = object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "a|`b` @all <img src=x>\u{1b}[2J");
    let kept = ["a", "b", "c"].map(|name| config_map("shop", name));
    let cluster = release(&[&kept[..], &[config_map("shop", "old"), data, protected(hostile)]].concat(), &[volume]);
    for format in ["text", "markdown", "json"] {
        let output = cluster.run(&format!("--owner helm/web -f - -o {format}"), &json!(kept).to_string());
        assert_eq!(output.code, Some(1));
        assert_snapshot!(format, output.stdout);
    }
}
