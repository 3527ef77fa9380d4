//! What a scenario cannot show, such as a list that was cut short or a Namespace that cannot be read.

use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};

use super::*;
use crate::cluster::dump::Dump;
use crate::cluster::live::Reading;
use crate::cluster::source::Source;
use crate::model::{Contents, ContentsOf, Fact, Gap, IndexView, Instances, Need, ObjectKey, Proof, User};

const GONE: &str = "2026-03-01T12:00:00Z";

/// A cluster that lists only a CRD's first instance, and shows no Namespace.
struct Strained {
    source: Source,
    policy: Policy,
}

impl Facts for Strained {
    fn index(&self) -> &dyn IndexView {
        self.source.index()
    }

    fn get(&self, need: Need) -> Known<Fact> {
        let now = tokio::time::Instant::now();
        let read = self.source.read(&need, Reading { policy: &self.policy, asked: now, deadline: now });
        match (&need, read.now_or_never().unwrap().unwrap()) {
            (Need::Object(key), _) if key.is_namespace() => Err(Gap::Unreadable("no Namespace".into())),
            (Need::Contents(ContentsOf::Instances(_, Instances::WithoutOwnerReference)), Fact::Contents(all)) => {
                let (first, rest) = all.objects.split_at(1);
                Ok(Fact::Contents(Arc::new(Contents { objects: first.into(), unread: rest.len() })))
            }
            (_, fact) => Ok(fact),
        }
    }

    fn require_live(&self) -> Known<()> {
        Ok(())
    }
}

/// A rule's answer to the delete of the first object.
fn ask(rule: Check, state: &[Value], policy: &str) -> Known<Option<Finding>> {
    let policy = crate::policy::parse(&format!("apiVersion: gcguard.dev/v1\nkind: Policy\n{policy}")).unwrap();
    let (files, text) =
        (Dump::of(&json!(state)), |pointer| state[0].pointer(pointer).and_then(Value::as_str).unwrap_or_default());
    let key = ObjectKey::from_api_version(
        text("/apiVersion"),
        text("/kind"),
        text("/metadata/namespace"),
        text("/metadata/name"),
    );
    let request = Request::delete(Object::clone(files.get(&key).unwrap()), files.doomed_record(&key), User::default());
    let facts = Strained { source: Source::files(files, &policy), policy };
    rule(&Case::new(&request, &facts, &facts.policy, Timestamp::UNIX_EPOCH, None))
}

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}})
}

fn kustomization(name: &str, ids: &[String], is_deleting: bool) -> Value {
    let mut it = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name);
    it["metadata"]["deletionTimestamp"] = is_deleting.then_some(GONE).into();
    it["status"] = json!({"inventory": {"entries": ids.iter().map(|id| json!({"id": id})).collect::<Value>()}});
    it
}

fn id(widget: &str) -> String {
    format!("shop_{widget}_example.com_Widget")
}

/// A CRD, and its instances `a` to `c`.
fn widgets(more: &[Value]) -> Vec<Value> {
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets"},
        "spec": {"group": "example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "served": true}]},
    });
    [&[crd], &["a", "b", "c"].map(|name| object("example.com/v1", "Widget", name))[..], more].concat()
}

/// The owner of the CRD and of these instances, being uninstalled.
fn operator(instances: impl Iterator<Item = String>) -> Value {
    let crd = "_widgets_apiextensions.k8s.io_CustomResourceDefinition".into();
    kustomization("operator", &instances.map(|name| id(&name)).chain([crd]).collect::<Vec<_>>(), true)
}

fn names(finding: &Finding) -> Vec<&str> {
    finding.at_stake.iter().map(ObjectKey::name).collect()
}

#[test]
fn instances_beyond_a_short_list_are_counted() {
    let finding = ask(crd_in_use::check, &widgets(&[]), "").unwrap().unwrap();
    assert_eq!((finding.rule, names(&finding)), (RuleId::CrdInUse, vec!["a"]));
    assert!(
        finding.summary.to_string().contains("up to 3 objects with it: Widget shop/a and 2 more"),
        "{}",
        finding.summary
    );
}

#[test]
fn a_short_list_with_nothing_in_it_proves_nothing_unless_the_crd_is_being_uninstalled() {
    let leaving = ask(crd_in_use::check, &widgets(&[kustomization("web", &[id("a")], true)]), "");
    assert_eq!(leaving.err(), Some(Gap::Unreadable("its instances are too many to read in time".into())));
    assert!(ask(crd_in_use::check, &widgets(&[operator(["a".into()].into_iter())]), "").unwrap().is_none());
}

#[test]
fn an_uninstall_is_refused_for_a_wanted_instance_beyond_a_short_list() {
    // The operator's own come first, and are more than are fetched.
    let own = (0..100).map(|n| format!("a{n}")).chain(["a".into()]);
    let mut state = widgets(&[operator(own), kustomization("web", &[id("c")], false)]);
    let finding = ask(crd_in_use::check, &state, "").unwrap().unwrap();
    assert_eq!((finding.rule, finding.proof, names(&finding)), (RuleId::CrdInUse, Proof::Strong, vec!["c"]));

    state[3]["metadata"]["deletionTimestamp"] = GONE.into();
    assert!(ask(crd_in_use::check, &state, "").unwrap().is_none());
}

#[test]
fn an_unreadable_namespace_matters_only_to_a_guardrail_that_selects_by_its_labels() {
    let by_label = "guardrails: [{name: prod, namespaceSelector: {matchLabels: {tier: prod}}}]";
    let rule = |object: &Value, policy| {
        ask(protected::check, std::slice::from_ref(object), policy).map(|it| it.map(|it| it.rule))
    };
    let mut map = object("v1", "ConfigMap", "data");
    assert_eq!(rule(&map, "guardrails: [{name: maps, kinds: [ConfigMap]}]"), Ok(Some(RuleId::Protected)));
    assert_eq!(rule(&map, by_label), Err(Gap::Unreadable("no Namespace".into())));
    map["metadata"]["labels"] = json!({"gcguard.dev/protect": "true"});
    assert_eq!(rule(&map, by_label), Ok(Some(RuleId::Protected)));
}

#[test]
fn a_claim_is_at_stake_in_its_namespace_s_delete_and_not_in_its_own() {
    let mut claim = object("v1", "PersistentVolumeClaim", "db");
    (claim["spec"], claim["status"]) = (json!({"volumeName": "disk"}), json!({"phase": "Bound"}));
    let spec = json!({"persistentVolumeReclaimPolicy": "Delete"});
    let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec});
    let state = [json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}), claim, volume];
    assert_eq!(names(&ask(data_loss::check, &state, "").unwrap().unwrap()), ["db"]);
    assert_eq!(names(&ask(data_loss::check, &state[1..], "").unwrap().unwrap()), [""; 0]);
}
