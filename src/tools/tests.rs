//! What adapters say that a scenario cannot show, since files answer every read and `explain` prints only denials.

use serde_json::{Value, json};

use super::*;
use crate::model::Record;

fn tool(id: &str) -> Tool {
    all_tools().find(|tool| tool.id() == id).unwrap()
}

fn object(metadata: &Value) -> Object {
    let mut json = json!({"metadata": metadata});
    (json["metadata"]["name"], json["metadata"]["namespace"]) = ("data".into(), "shop".into());
    Object::parse("", "ConfigMap", &json.to_string()).unwrap()
}

fn record(group: &str, kind: &str, json: &Value) -> Arc<Record> {
    let (json, known) = (json.to_string(), record_kinds().find(|it| (it.group, it.kind) == (group, kind)));
    Arc::new(known.unwrap().read(&Object::parse(group, kind, &json).unwrap(), &json).unwrap())
}

fn web(tool: Tool) -> OwnerId {
    OwnerId::new(tool, "shop", "web")
}

/// Each tool's annotation that names an owner.
fn marks(tool: Tool, namespace: &str, name: &str) -> Value {
    match tool.id() {
        "kubevela" => json!({"annotations": {"app.oam.dev/shared-by": format!("{namespace}/{name}")}}),
        "helm" => {
            json!({"annotations": {"meta.helm.sh/release-namespace": namespace, "meta.helm.sh/release-name": name}})
        }
        "flux" => {
            json!({"labels": {"kustomize.toolkit.fluxcd.io/namespace": namespace, "kustomize.toolkit.fluxcd.io/name": name}})
        }
        "argocd" => {
            json!({"annotations": {"argocd.argoproj.io/tracking-id": format!("{namespace}_{name}:/ConfigMap:shop/data")}})
        }
        "kpt" => json!({"annotations": {"config.k8s.io/owning-inventory": name}}),
        "fluxoperator" => {
            let group = "resourceset.fluxcd.controlplane.io";
            json!({"labels": {format!("{group}/namespace"): namespace, format!("{group}/name"): name}})
        }
        other => panic!("{other} has no marks here"),
    }
}

fn leads(tool: Tool, object: &Object, listers: &[OwnerId]) -> Vec<OwnerId> {
    adapter(tool).reader.marked_owners(object, listers, &Settings::default())
}

#[test]
fn each_adapter_stands_at_its_place_and_its_kinds_are_its_own() {
    for (place, adapter) in ADAPTERS.iter().enumerate() {
        assert_eq!(adapter.tool.0.place, place, "{:?}", adapter.tool);
        assert!(adapter.kinds.iter().all(|kind| kind.tool == adapter.tool), "{:?}", adapter.tool);
    }
}

#[test]
fn marks_lead_to_their_owner_even_from_the_trimmed_copy_in_the_index() {
    for tool in all_tools().filter(|tool| keeps_a_list(*tool)) {
        let trimmed = object(&marks(tool, "shop", "web")).trimmed(|key| adapter(tool).mark_annotations.contains(&key));
        let owner = if tool.id() == "kpt" { OwnerId::new(tool, "", "web") } else { web(tool) };
        assert_eq!(leads(tool, &trimmed, &[]), [owner]);
    }
}

#[test]
fn a_mark_that_takes_a_guess_or_a_search_is_not_followed_once_its_owner_is_known() {
    for tool in [tool("argocd"), tool("kpt")] {
        assert_eq!(leads(tool, &object(&marks(tool, "shop", "web")), &[web(tool)]), []);
    }
}

#[test]
fn a_mark_that_could_bend_a_selector_or_a_path_leads_nowhere() {
    let count = |tool, namespace: &str, name: &str| leads(tool, &object(&marks(tool, namespace, name)), &[]).len();
    for tool in all_tools().filter(|tool| keeps_a_list(*tool)) {
        for name in ["-web", "web-", "..", "a=b", "a b", &"a".repeat(254)] {
            assert_eq!(count(tool, "shop", name), 0, "{tool:?} {name}");
        }
    }
    assert_eq!([63, 64].map(|length| count(tool("flux"), &"a".repeat(length), &"a".repeat(253))), [1, 0]);
}

#[test]
fn an_owner_is_read_again_by_name_or_by_its_labels() {
    let queries = |id: &OwnerId, known: Option<&Owner>| {
        let describe = |Query { kind, namespace, pick }: &Query| match pick {
            Pick::Name(name) => format!("{} {namespace}/{name}", kind.plural),
            Pick::Labels(selector) => format!("{} {namespace}?{selector}", kind.plural),
        };
        adapter(id.tool).reader.queries(id, known).iter().map(describe).collect::<Vec<_>>()
    };
    let trackers = "resourcetrackers ?app.oam.dev/name=web,app.oam.dev/namespace=shop";
    assert_eq!(queries(&web(tool("kubevela")), None), [trackers, "applications shop/web"]);
    assert_eq!(queries(&web(tool("flux")), None), ["kustomizations shop/web"]);
    assert_eq!(queries(&web(tool("argocd")), None), ["applications shop/web"]);
    assert_eq!(queries(&web(tool("kpt")), None), ["resourcegroups shop/web", "configmaps shop/web"]);
    let search = |plural| format!("{plural} ?cli-utils.sigs.k8s.io/inventory-id=id");
    assert_eq!(queries(&OwnerId::new(tool("kpt"), "", "id"), None), ["resourcegroups", "configmaps"].map(search));

    let revisions = |plural| format!("{plural} shop?owner=helm,status!=superseded,name=web");
    assert_eq!(queries(&web(tool("helm")), None), ["secrets", "configmaps"].map(revisions));
    let (mut known, labels) = (
        Owner::new(web(tool("helm"))),
        json!({"owner": "helm", "name": "web", "version": "1", "status": "uninstalled"}),
    );
    known.put(record("", "Secret", &json!({"metadata": {"name": "v1", "namespace": "shop", "labels": labels}})));
    known.put(record(
        "helm.toolkit.fluxcd.io",
        "HelmRelease",
        &json!({"metadata": {"name": "hr", "namespace": "ops"}}),
    ));
    assert_eq!(queries(&known.id, Some(&known)), [revisions("secrets"), "helmreleases ops/hr".into()]);
}

#[test]
fn each_tool_has_its_own_way_to_keep_an_object_and_to_try_again() {
    let expected = [
        (tool("kubevela"), None, "by itself"),
        (tool("helm"), Some("helm.sh/resource-policy=keep"), "the helm command again"),
        (
            tool("flux"),
            Some("kustomize.toolkit.fluxcd.io/prune=disabled"),
            "`flux reconcile kustomization web -n shop`",
        ),
        (tool("argocd"), Some("argocd.argoproj.io/sync-options=Prune=false"), "`argocd app sync shop/web --prune`"),
        (tool("kpt"), Some("cli-utils.sigs.k8s.io/on-remove=keep"), "kpt live apply"),
    ];
    for (tool, keep_mark, retry) in expected {
        assert_eq!(adapter(tool).advisor.keep_mark(&object(&json!({}))).as_deref(), keep_mark);
        assert!(adapter(tool).advisor.retry(&web(tool)).advice.to_string().contains(retry), "{tool:?}");
    }
}

#[test]
fn each_tool_s_keep_mark_is_one_that_it_heeds() {
    let app = json!({"metadata": {"name": "web", "namespace": "shop"}, "spec": {"prune": true}});
    for tool in all_tools() {
        let Some(mark) = adapter(tool).advisor.keep_mark(&object(&json!({}))) else { continue };
        let (mut owner, (key, value)) = (Owner::new(web(tool)), mark.split_once('=').unwrap());
        let anchors = adapter(tool).kinds.iter().filter(|kind| kind.role == Role::Anchor);
        anchors.for_each(|kind| owner.put(record(kind.group, kind.kind, &app)));
        let spares = |metadata| adapter(tool).judge.spares(&owner, &object(&metadata));
        assert_eq!((spares(json!({})), spares(json!({"annotations": {key: value}}))), (false, true), "{tool:?}");
    }
}

#[test]
fn the_controllers_own_accounts_are_known_as_their_charts_name_them() {
    let users = |name| all_tools().filter(|tool| (adapter(*tool).is_controller_account)(name)).collect::<Vec<_>>();
    assert_eq!(users("kubevela-vela-core"), [tool("kubevela")]);
    assert_eq!(users("helm-controller"), [tool("helm")]);
    assert_eq!(users("default"), []);
}

#[test]
fn only_kubevela_has_trackers_and_it_collects_only_history() {
    assert_eq!(all_tools().filter(|tool| has_trackers(*tool)).collect::<Vec<_>>(), [tool("kubevela")]);
    let tracker = |generation: u8| {
        let labels = json!({"app.oam.dev/name": "web", "app.oam.dev/namespace": "shop"});
        let spec = json!({"type": "versioned", "applicationGeneration": generation});
        let json = json!({"metadata": {"name": format!("v{generation}"), "labels": labels}, "spec": spec});
        record("core.oam.dev", "ResourceTracker", &json)
    };
    let app = json!({"metadata": {"name": "web", "namespace": "shop", "generation": 2}});
    let mut owner = Owner::new(web(tool("kubevela")));
    for record in [tracker(1), tracker(2), record("core.oam.dev", "Application", &app)] {
        owner.put(record);
    }
    assert_eq!(
        [1, 2].map(|it| adapter(tool("kubevela")).trackers.unwrap().is_garbage(&owner, &tracker(it).key)),
        [true, false]
    );
}

#[test]
fn deleting_a_kpt_inventory_takes_nothing_along() {
    assert!(
        !adapter(tool("kpt"))
            .judge
            .takes_along(&Owner::new(web(tool("kpt"))), &object(&marks(tool("kpt"), "shop", "web")))
    );
}

#[test]
fn a_folder_whose_name_starts_with_a_dot_is_another_folder() {
    let paths = ["./apps/web/", "/apps/web", "./.staging", ".", "./", ""];
    assert_eq!(paths.map(super::bare_path), ["apps/web", "apps/web", ".staging", "", "", ""]);
}
