use serde_json::{Value, json};

use super::*;
use crate::cluster::dump::Dump;
use crate::cluster::index::Watch;
use crate::model::{Object, ObjectKey, RuleId, User};

const FLUX: &str = "kustomize.toolkit.fluxcd.io";
const CONTROLLER: &str = "system:serviceaccount:flux-system:kustomize-controller";

fn kustomization(name: &str, id: &str, is_deleting: bool) -> Value {
    let deleted = is_deleting.then_some("2026-03-01T12:00:00Z");
    json!({
        "apiVersion": format!("{FLUX}/v1"), "kind": "Kustomization",
        "metadata": {"name": name, "namespace": "flux-system", "deletionTimestamp": deleted},
        "status": {"inventory": {"entries": [{"id": id}]}},
    })
}

/// The denial of a Namespace that one owner is dropping. Another wants its contents, and may begin to leave only once
/// the engine has had its first look.
async fn denial(user: &str, other_follows: bool) -> Option<RuleId> {
    let other = |is_deleting| kustomization("apps", "shop_data__ConfigMap", is_deleting);
    let state = json!([
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "data", "namespace": "shop"}},
        kustomization("namespaces", "_shop__Namespace", true),
        other(false),
    ]);
    let (files, policy) = (Dump::of(&state), Policy::default());
    let namespace = Object::clone(files.get(&ObjectKey::of_namespace("shop")).unwrap());
    let request = Request::delete(namespace, None, User { name: user.into(), ..User::default() });
    let engine = Engine::new(Source::files(files, &policy));

    // Files are read without waiting, so this runs when the engine pauses, or has decided.
    let parent = async {
        let json = other(other_follows).to_string();
        let object = Object::parse(FLUX, "Kustomization", &json).unwrap();
        let watch = Watch::all().find(|watch| watch.kind().0 == FLUX).unwrap();
        engine.source().index().put(watch, &object.key, watch.boil_down(&object, &json));
    };
    let ctx = RequestContext { policy: &policy, now: Timestamp::now(), deadline: Duration::from_mins(1) };
    let (decision, ()) = tokio::join!(biased; engine.decide(&request, ctx), parent);
    decision.denial().map(|finding| finding.rule)
}

#[tokio::test]
async fn a_controller_that_outran_a_teardown_passes_on_the_second_look() {
    assert_eq!(denial(CONTROLLER, true).await, None);
}

#[tokio::test]
async fn the_second_look_refuses_while_the_other_owner_stays() {
    assert_eq!(denial(CONTROLLER, false).await, Some(RuleId::NamespaceInUse));
}

#[test]
fn a_judgement_that_lacks_a_fact_is_no_allow() {
    let namespace = Object::parse("", "Namespace", r#"{"metadata": {"name": "shop"}}"#).unwrap();
    let (request, policy) = (Request::delete(namespace, None, User::default()), Policy::default());
    let judgement = judge(&request, Source::files(Dump::default(), &policy).index(), &policy, Timestamp::now());
    assert_eq!(
        (judgement.is_final, judgement.assessment.decision().denial().map(|it| it.rule)),
        (false, Some(RuleId::NoEvidence))
    );
}

#[tokio::test]
async fn a_person_gets_no_second_look() {
    assert_eq!(denial("alice", true).await, Some(RuleId::NamespaceInUse));
}
