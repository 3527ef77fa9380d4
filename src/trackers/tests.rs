//! What adapters say that a scenario cannot show, since files answer every read and `explain` prints only denials.

use serde_json::{Value, json};

use super::*;

fn object(metadata: &Value) -> Object {
    let mut json = json!({"metadata": metadata});
    (json["metadata"]["name"], json["metadata"]["namespace"]) = ("data".into(), "shop".into());
    Object::parse("", "ConfigMap", &json.to_string()).unwrap()
}

fn record(group: &str, kind: &str, json: &Value) -> Arc<Record> {
    let (json, shelved) = (json.to_string(), record_kinds().find(|it| (it.group, it.kind) == (group, kind)));
    Arc::new(shelved.unwrap().read(&Object::parse(group, kind, &json).unwrap(), &json).unwrap())
}

fn web(tool: Tool) -> OwnerId {
    OwnerId::new(tool, "shop", "web")
}

/// Each tool's annotation that names an owner.
fn marks(tool: Tool, namespace: &str, name: &str) -> Value {
    match tool {
        Tool::KubeVela => json!({"annotations": {"app.oam.dev/shared-by": format!("{namespace}/{name}")}}),
        Tool::Helm => {
            json!({"annotations": {"meta.helm.sh/release-namespace": namespace, "meta.helm.sh/release-name": name}})
        }
        Tool::Flux => {
            json!({"labels": {"kustomize.toolkit.fluxcd.io/namespace": namespace, "kustomize.toolkit.fluxcd.io/name": name}})
        }
        Tool::ArgoCd => {
            json!({"annotations": {"argocd.argoproj.io/tracking-id": format!("{namespace}_{name}:/ConfigMap:shop/data")}})
        }
        Tool::Kpt => json!({"annotations": {"config.k8s.io/owning-inventory": name}}),
    }
}

fn leads(tool: Tool, object: &Object, listers: &[OwnerId]) -> Vec<OwnerId> {
    adapter(tool).leads(object, listers, &Policy::default())
}

#[test]
fn marks_lead_to_their_owner_even_from_the_trimmed_copy_in_the_index() {
    for tool in Tool::ALL {
        let trimmed =
            object(&marks(tool, "shop", "web")).trimmed(|key| adapter(tool).mark_annotations().contains(&key));
        let owner = if tool == Tool::Kpt { OwnerId::new(tool, "", "web") } else { web(tool) };
        assert_eq!(leads(tool, &trimmed, &[]), [owner]);
    }
}

#[test]
fn a_mark_that_takes_a_guess_or_a_search_is_not_followed_once_its_owner_is_known() {
    for tool in [Tool::ArgoCd, Tool::Kpt] {
        assert_eq!(leads(tool, &object(&marks(tool, "shop", "web")), &[web(tool)]), []);
    }
}

#[test]
fn a_mark_that_could_bend_a_selector_or_a_path_leads_nowhere() {
    let count = |tool, namespace: &str, name: &str| leads(tool, &object(&marks(tool, namespace, name)), &[]).len();
    for tool in Tool::ALL {
        for name in ["-web", "web-", "..", "a=b", "a b", &"a".repeat(254)] {
            assert_eq!(count(tool, "shop", name), 0, "{tool:?} {name}");
        }
    }
    assert_eq!([63, 64].map(|length| count(Tool::Flux, &"a".repeat(length), &"a".repeat(253))), [1, 0]);
}

#[test]
fn an_owner_is_read_again_by_name_or_by_its_labels() {
    let queries = |id: &OwnerId, known: Option<&Owner>| {
        let describe = |Query { kind, namespace, pick }: &Query| match pick {
            Pick::Name(name) => format!("{} {namespace}/{name}", kind.plural),
            Pick::Labels(selector) => format!("{} {namespace}?{selector}", kind.plural),
        };
        adapter(id.tool).queries(id, known).iter().map(describe).collect::<Vec<_>>()
    };
    let trackers = "resourcetrackers ?app.oam.dev/name=web,app.oam.dev/namespace=shop";
    assert_eq!(queries(&web(Tool::KubeVela), None), [trackers, "applications shop/web"]);
    assert_eq!(queries(&web(Tool::Flux), None), ["kustomizations shop/web"]);
    assert_eq!(queries(&web(Tool::ArgoCd), None), ["applications shop/web"]);
    assert_eq!(queries(&web(Tool::Kpt), None), ["resourcegroups shop/web", "configmaps shop/web"]);
    let search = |plural| format!("{plural} ?cli-utils.sigs.k8s.io/inventory-id=id");
    assert_eq!(queries(&OwnerId::new(Tool::Kpt, "", "id"), None), ["resourcegroups", "configmaps"].map(search));

    let revisions = |plural| format!("{plural} shop?owner=helm,status!=superseded,name=web");
    assert_eq!(queries(&web(Tool::Helm), None), ["secrets", "configmaps"].map(revisions));
    let (mut known, labels) =
        (Owner::new(web(Tool::Helm)), json!({"owner": "helm", "name": "web", "version": "1", "status": "uninstalled"}));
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
        (Tool::KubeVela, None, "by itself"),
        (Tool::Helm, Some("helm.sh/resource-policy=keep"), "the helm command again"),
        (Tool::Flux, Some("kustomize.toolkit.fluxcd.io/prune=disabled"), "`flux reconcile kustomization web -n shop`"),
        (Tool::ArgoCd, Some("argocd.argoproj.io/sync-options=Prune=false"), "`argocd app sync shop/web --prune`"),
        (Tool::Kpt, Some("cli-utils.sigs.k8s.io/on-remove=keep"), "kpt live apply"),
    ];
    for (tool, keep_mark, retry) in expected {
        assert_eq!(adapter(tool).keep_mark(&object(&json!({}))).as_deref(), keep_mark);
        assert!(adapter(tool).retry(&web(tool)).contains(retry), "{tool:?}");
    }
}

#[test]
fn each_tool_s_keep_mark_is_one_that_it_heeds() {
    let app = json!({"metadata": {"name": "web", "namespace": "shop"}, "spec": {"prune": true}});
    for tool in Tool::ALL {
        let Some(mark) = adapter(tool).keep_mark(&object(&json!({}))) else { continue };
        let (mut owner, (key, value)) = (Owner::new(web(tool)), mark.split_once('=').unwrap());
        let anchors = adapter(tool).record_kinds().iter().filter(|kind| kind.role == Role::Anchor);
        anchors.for_each(|kind| owner.put(record(kind.group, kind.kind, &app)));
        let spares = |metadata| adapter(tool).spares(&owner, &object(&metadata));
        assert_eq!((spares(json!({})), spares(json!({"annotations": {key: value}}))), (false, true), "{tool:?}");
    }
}

#[test]
fn the_controllers_own_accounts_are_known_as_their_charts_name_them() {
    let tools =
        |name| Tool::ALL.into_iter().filter(|tool| adapter(*tool).is_controller_account(name)).collect::<Vec<_>>();
    assert_eq!(tools("kubevela-vela-core"), [Tool::KubeVela]);
    assert_eq!(tools("helm-controller"), [Tool::Helm]);
    assert_eq!(tools("default"), []);
}

#[test]
fn only_kubevela_has_trackers_and_it_collects_only_history() {
    assert_eq!(Tool::ALL.map(has_trackers), Tool::ALL.map(|tool| tool == Tool::KubeVela));
    let tracker = |generation: u8| {
        let labels = json!({"app.oam.dev/name": "web", "app.oam.dev/namespace": "shop"});
        let spec = json!({"type": "versioned", "applicationGeneration": generation});
        let json = json!({"metadata": {"name": format!("v{generation}"), "labels": labels}, "spec": spec});
        record("core.oam.dev", "ResourceTracker", &json)
    };
    let app = json!({"metadata": {"name": "web", "namespace": "shop", "generation": 2}});
    let mut owner = Owner::new(web(Tool::KubeVela));
    for record in [tracker(1), tracker(2), record("core.oam.dev", "Application", &app)] {
        owner.put(record);
    }
    assert_eq!([1, 2].map(|it| adapter(Tool::KubeVela).collects(&owner, &tracker(it).key)), [true, false]);
}

#[test]
fn deleting_a_kpt_inventory_takes_nothing_along() {
    assert!(!adapter(Tool::Kpt).takes_along(&Owner::new(web(Tool::Kpt)), &object(&marks(Tool::Kpt, "shop", "web"))));
}
