//! At debug level a review says why it was allowed, and nothing of what an object holds.

use serde_json::{Value, json};
use testkit::{Guard, Scratch, delete_review};

use crate::support::GCGUARD;
use crate::support::objects::{annotated, object, outcome, with};
use crate::support::records::{flux_marked, kustomization, reconciling};

const FLUX: &str = "flux-system/kustomize-controller";

/// A Secret that a Kustomization may be pruning, and a guard that has both in its files.
fn guard_with_a_secret(level: &str) -> (Guard, Value, Scratch) {
    let secret = with(object("v1", "Secret", "shop", "db"), "stringData", json!({"password": "hunter2"}));
    let secret = flux_marked(annotated(secret, "example.com/note", "hunter2"), "flux-system", "apps");
    let owner = reconciling(kustomization("flux-system", "apps", std::slice::from_ref(&secret)));
    let folder = Scratch::default();
    let state = folder.write("state.json", json!([secret, owner]).to_string());
    (Guard::builder(GCGUARD).flag("--state", state).log_level(level).spawn(), secret, folder)
}

/// The lines in the span of this user's review.
fn lines_of(guard: &Guard, user: &str) -> String {
    let logs = guard.logs();
    logs.lines().filter(|line| line.contains("review{") && line.contains(user)).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_review_names_the_owners_facts_and_rules_that_it_met() {
    let (guard, secret, _folder) = guard_with_a_secret("debug");
    assert_eq!(outcome(&guard.review(&delete_review(&secret, FLUX))), "allow");
    assert_eq!(outcome(&guard.review(&delete_review(&secret, "alice\nDEBUG forged"))), "deny tracked-object");
    assert_eq!(outcome(&guard.review(&delete_review(&secret, "kube-system/generic-garbage-collector"))), "allow");

    let expected = [
        ("kustomize-controller", "object=Secret shop/db"),
        ("kustomize-controller", "owner=Flux Kustomization flux-system/apps claim=Unsure"),
        ("kustomize-controller", "found nothing rules=protected,"),
        ("kustomize-controller", ": allowed"),
        ("alice", "read: 1 owner need=the records of Flux Kustomization flux-system/apps"),
        ("alice", "ruling rule=tracked-object verdict=deny"),
        ("generic-garbage-collector", "only protected applies: the control plane asks"),
    ];
    for (user, words) in expected {
        assert!(lines_of(&guard, user).contains(words), "no {words:?} in:\n{}", guard.logs());
    }
    assert!(!guard.logs().contains("hunter2") && !guard.logs().contains("\nDEBUG forged"), "{}", guard.logs());
}

#[test]
fn at_the_default_level_a_review_logs_nothing() {
    let (guard, secret, _folder) = guard_with_a_secret("info");
    assert_eq!(outcome(&guard.review(&delete_review(&secret, "alice"))), "deny tracked-object");
    assert!(!guard.logs().contains("shop/db"), "{}", guard.logs());
}
