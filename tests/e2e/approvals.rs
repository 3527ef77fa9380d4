//! Who set an override, and guardrails that take two people.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Guard, Helm, PooledPlane, Shell, wait_until};

use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{annotated, config_map, labelled, protected};
use crate::support::{GCGUARD, Site, shipped_guard};

const POLICY: &str = "guardrails: [{name: ledgers, namespaces: [books], twoPeople: true}]";
const BY: &str = "gcguard.dev/allowed-by";
const SEAL: &str = "gcguard.dev/allow-seal";

fn start() -> Option<(PooledPlane, Guard)> {
    let plane = PooledPlane::take()?;
    plane.api().namespace("books");
    let guard = shipped_guard().policy(POLICY).start(&plane);
    guard.register(&plane);
    Some((plane, guard))
}

fn person(api: &Api, name: &str) -> Api {
    api.as_user(name, &["system:masters"])
}

/// Whoever uses it is `admin`.
fn shell(plane: &ControlPlane) -> Shell {
    plane.shell().with_program("gcguard", GCGUARD)
}

fn allow(reason: &str) -> Value {
    annotated(json!({}), "gcguard.dev/allow-delete", reason)
}

fn signature(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!({"metadata": {"annotations": {BY: metadata["annotations"][BY]}, "labels": {SEAL: metadata["labels"][SEAL]}}})
}

#[test]
fn a_guardrail_that_takes_two_people_passes_only_on_another_person_s_override() {
    let Some((plane, guard)) = start() else { return };
    let (api, deleter) = (plane.api(), person(plane.api(), "deleter"));
    let ledger = api.put(&config_map("books", "ledger"));
    let denial = deleter.delete(&ledger).denied("protected");
    denial.names(&["another person"]);

    deleter.patch(&ledger, &allow("mine")).ok();
    deleter.delete(&ledger).denied("protected").names(&["takes two people, and you set it"]);
    api.as_service_account("books", "robot").patch(&ledger, &allow("by a token")).ok();
    deleter
        .delete(&ledger)
        .denied("protected")
        .names(&["system:serviceaccount:books:robot set it"])
        .run(&shell(&plane), "kubectl");
    deleter.dry_delete(&ledger).ok();
    api.dry_delete(&ledger).denied("protected").names(&["you set it"]);

    // A longer time is another override. An unrelated edit is not.
    deleter.patch(&ledger, &annotated(json!({}), "gcguard.dev/allow-until", "2999-01-01T00:00:00Z")).ok();
    deleter.dry_delete(&ledger).denied("protected");
    shell(&plane).run("gcguard allow cm/ledger -n books --reason INC-7").text();
    deleter.patch(&ledger, &labelled(json!({}), "year", "closed")).ok();
    assert!(shell(&plane).run("gcguard allow list -n books").ok().contains("admin    INC-7"));
    deleter.delete(&ledger).ok();
    let line = guard.audit().pop().unwrap();
    assert_eq!([&line["verdict"], &line["user"]["name"], &line["overrideBy"]], ["override", "deleter", "admin"]);
}

#[test]
fn nobody_can_put_another_s_name_on_an_override() {
    let Some((plane, guard)) = start() else { return };
    let (api, forger) = (plane.api(), person(plane.api(), "forger"));
    let [ledger, other] = ["ledger", "other"].map(|name| api.put(&config_map("books", name)));

    // What the approver's own write would store, which anyone can work out.
    let approved = |object| person(api, "approver").patch_with(object, &allow("why"), "dryRun=All").ok();
    let forgery = |object| annotated(signature(&approved(object)), "gcguard.dev/allow-delete", "why");
    let (on_ledger, on_other) = (forgery(&ledger), forgery(&other));
    assert_eq!(forger.patch(&ledger, &on_ledger).ok()["metadata"]["annotations"][BY], "forger");
    forger.delete(&ledger).denied("protected").names(&["you set it"]);

    let mut born_with_it = approved(&other);
    (born_with_it["metadata"]["name"], born_with_it["metadata"]["resourceVersion"]) = ("born".into(), Value::Null);
    forger.delete(&forger.create(&born_with_it).ok()).denied("protected").names(&["it is not known who set it"]);

    // The signer is not called for a subresource, and a Namespace's status write can change its metadata.
    let home = api.namespace("books");
    forger
        .send("PATCH", "/api/v1/namespaces/books/status", "application/merge-patch+json", &forgery(&home))
        .denied("override");

    shell(&plane).run("kubectl delete mutatingwebhookconfiguration gcguard").ok();
    wait_until("nothing signs", || forger.patch_with(&other, &on_other, "dryRun=All").status == 403);
    forger.patch(&other, &on_other).denied("override");
    forger.patch(&other, &annotated(allow("why"), BY, "approver")).ok();
    forger.patch(&other, &on_other).denied("override");

    // With no replica, a forgery is refused, an honest signature is not, and no override lifts this guardrail.
    drop(guard);
    assert!(forger.patch(&other, &on_other).body.contains(r#"failed calling webhook \"signature.gcguard.dev"#));
    shell(&plane).run("gcguard allow cm/other -n books --reason INC-7").ok();
    assert!(forger.delete(&other).body.contains(r#"failed calling webhook \"critical.gcguard.dev"#));
    let guard = shipped_guard().policy(POLICY).start(&plane);
    guard.register(&plane);
    forger.delete(&other).ok();
    assert_eq!(guard.audit()[0]["overrideBy"], "admin");
}

#[test]
fn the_printed_override_ends_after_an_hour_and_a_revoked_one_leaves_no_mark() {
    let Some(site) = Site::guarded("hour") else { return };
    let kept = site.api.put(&protected(site.config_map("kept")));
    let marks = |object: &Value| ["labels", "annotations"].map(|part| object["metadata"][part].clone());
    site.api.patch(&kept, &annotated(allow("why"), "gcguard.dev/allow-for", "1h")).ok();
    let stored = site.api.get(&kept).ok();
    let end: Timestamp =
        stored["metadata"]["annotations"]["gcguard.dev/allow-until"].as_str().unwrap().parse().unwrap();
    assert!(end.duration_since(Timestamp::now() + SignedDuration::from_hours(1)).abs() < SignedDuration::from_mins(5));
    site.api.dry_delete(&kept).ok();
    let later = site.shell.run(&format!("gcguard explain cm/kept -n {} --at {end}", site.namespace));
    later.denied("protected").names(&["Its override has expired"]);

    site.shell.run(&format!("gcguard allow revoke cm/kept -n {}", site.namespace)).ok();
    assert_eq!(marks(&site.api.get(&kept).ok()), marks(&kept));
}

#[test]
fn the_override_of_a_whole_helm_change_keeps_its_name_through_helm_s_own_writes() {
    let Some(site) = Site::guarded("consent") else { return };
    let Some(releases) = Releases::new(&site, Flavour(Helm::V4, "secret")) else { return };
    let kept = site.config_map("kept");
    let claim = crate::support::volumes::claim(&site.namespace, "data");
    releases.deploy("db", &[&kept, &claim], "").ok();
    crate::support::volumes::provision(site.api, &claim);
    releases.helm("uninstall db").denied("unsafe-release").run(&site.shell, "allow-release");
    let plan = |at: SignedDuration| {
        let (namespace, policy) = (&site.namespace, site.policy_flag());
        site.shell.run(&format!(
            "gcguard plan --owner helm/db -n {namespace} --uninstall {policy} --at {}",
            Timestamp::now() + at
        ))
    };
    plan(SignedDuration::from_mins(50)).ok();
    assert!(plan(SignedDuration::from_mins(61)).denied("unsafe-release").message.contains("data-loss"));
    releases.helm("uninstall db --kube-as-user deleter --kube-as-group system:masters").ok();
    let line = site.audited("override", "data-loss");
    assert_eq!([&line["user"]["name"], &line["overrideBy"]], ["deleter", "admin"]);
}
