//! The owner annotation, set by the stack transform of docs/tools/pulumi.md and bound by its policy.

use serde_json::{Value, json};

use super::stack::{Provider, Stack, aliased, documented, resource};
use crate::objects::widget_crd;
use crate::shapes::{Edit, In, uid};
use crate::stage::Stage;

fn guarded() -> Stage {
    let stage = Stage::start("pulumi");
    stage.guard_on(documented("owners:").split_once("kind: Policy\n").unwrap().1);
    stage
}

fn owner(stage: &Stage, object: &Value) -> Value {
    stage.api().get(object).ok()["metadata"]["annotations"]["gcguard.dev/owner"].take()
}

#[test]
fn without_the_guard_the_annotation_stops_only_a_rename_that_is_not_forced() {
    let (stage, account) = (&Stage::start("pulumi"), In("default").account("web"));
    let stack = Stack::new(stage, "prod", Provider::Upsert);
    stack.declare_owners();
    stack.up_without_preview(&[&resource("old", &account)]).ok();
    stack.run("preview", &[&resource("new", &account)]).ok();
    assert!(stack.up_without_preview(&[&resource("new", &account)]).text().contains("conflict"));
    assert!(stage.api().is_intact(&account));
    stack.up_without_preview(&[&resource("new", &account.annotated("pulumi.com/patchForce", "true"))]).ok();
    assert!(stage.api().is_gone(&account));
}

#[test]
fn with_the_guard_a_rename_fails_in_preview_and_when_forced() {
    let stage = &guarded();
    let cases = [
        ("old", Provider::Old, Provider::Old),
        ("upsert", Provider::Upsert, Provider::Upsert),
        ("post-then-upsert", Provider::Post, Provider::Upsert),
    ];
    for (tag, creator, renamer) in cases {
        stage.new_scenario();
        let (stack, namespace) = (Stack::new(stage, "prod", creator), In(tag).namespace());
        stack.declare_owners();
        stack.up_without_preview(&[&resource("old", &namespace)]).ok();
        stack.use_provider(renamer);
        let (before, object) = (uid(stage, &namespace), format!("Namespace/{tag}"));
        if creator != Provider::Post {
            let traffic = stage.watch(|| {
                let denial = stack.run("preview", &[&resource("new", &namespace)]).denied("takeover");
                denial.names(&["shop/prod/old", "shop/prod/new", "alias"]);
            });
            let about = "The preview of a rename changes the owner annotation as a new field manager.";
            traffic.keep(&object, "deny takeover", &format!("{tag}-owner-rename-preview"), about);
        }
        let forced = resource("new", &namespace.annotated("pulumi.com/patchForce", "true"));
        let traffic = stage.watch(|| drop(stack.up_without_preview(&[&forced]).denied("takeover")));
        let about = "A forced rename takes the owner annotation from the old resource.";
        traffic.keep(&object, "deny takeover", &format!("{tag}-owner-rename-forced"), about);
        stage.legitimate("add the alias that a denial asked for", || {
            stack.up(&[&aliased("new", "old", &namespace)]).ok();
        });
        assert_eq!((uid(stage, &namespace), owner(stage, &namespace)), (before, json!("shop/prod/new")));
    }
}

#[test]
fn only_the_bound_stack_deletes_what_it_owns() {
    let (stage, settings) = (&guarded(), In("default").config("settings"));
    let [prod, staging] = ["prod", "staging"].map(|name| Stack::new(stage, name, Provider::Upsert));
    prod.declare_owners();
    prod.up_without_preview(&[&resource("settings", &settings)]).ok();
    staging.up_without_preview(&[&resource("settings", &settings)]).ok();
    let traffic = stage.watch(|| drop(staging.destroy().denied("owner-mismatch")));
    let about = "A stack that was pointed at the wrong cluster destroys an object that another stack owns.";
    traffic.keep("ConfigMap/settings", "deny owner-mismatch", "owner-other-stack", about);

    let (admin, delete) = (stage.plane.shell(), "kubectl delete configmap by-hand");
    let by_hand = In("default").config("by-hand");
    prod.up_without_preview(&[&resource("settings", &settings), &resource("by-hand", &by_hand)]).ok();
    admin.run(delete).denied("owner-mismatch").run(&admin, "deleting-as");
    admin.run(delete).ok();
}

#[test]
fn a_deliberate_handover_works_as_the_denial_says() {
    let (stage, settings) = (&guarded(), In("default").config("settings"));
    let [prod, next] = ["prod", "next"].map(|name| Stack::new(stage, name, Provider::Upsert));
    prod.declare_owners();
    next.declare_owners();
    prod.up_without_preview(&[&resource("settings", &settings)]).ok();
    let before = uid(stage, &settings);
    let forced = resource("settings", &settings.annotated("pulumi.com/patchForce", "true"));
    let denial = next.up_without_preview(&[&forced]).denied("takeover");
    prod.shell.run(&format!("pulumi state delete {}", prod.state_of("settings")["urn"])).ok();
    denial.run(&next.shell, "allow-update");
    next.up(&[&forced]).ok();
    prod.destroy().ok();
    assert_eq!((uid(stage, &settings), owner(stage, &settings)), (before, json!("shop/next/settings")));
}

#[test]
fn ordinary_work_with_the_annotation_is_never_denied() {
    for provider in [Provider::Old, Provider::Upsert, Provider::Post] {
        life_of_an_annotated_stack(provider);
    }
}

fn life_of_an_annotated_stack(provider: Provider) {
    let (stage, ns, tag) = (&guarded(), In("default"), provider.name());
    let stack = Stack::new(stage, "prod", provider);
    let (web, service, crd, earlier) = (ns.deployment("web"), ns.service("web"), widget_crd(), ns.config("earlier"));
    let (settings, grouped, computed) = (ns.config("settings"), ns.config("grouped"), ns.account("computed"));
    let patch =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": service["metadata"]}).labelled("team", "shop");
    let fixed = [
        resource("earlier", &earlier),
        resource("service", &service),
        resource("patch", &patch).set("/patch", true).set("/after", json!(["service"])),
        resource("group", &grouped).set("/group", true),
        resource("computed", &computed).set("/computed", true),
    ];
    let up = |changing: &[Value]| drop(stack.up(&fixed.iter().chain(changing).collect::<Vec<_>>()).ok());
    stack.up_without_preview(&[&fixed[0]]).ok();
    let before = uid(stage, &earlier);
    stage.legitimate("add the transform to a stack", || {
        stack.declare_owners();
        up(&[resource("web", &web), resource("crd", &crd), resource("settings", &settings)]);
    });
    assert_eq!(uid(stage, &earlier), before);
    for (object, name) in [(&earlier, "earlier"), (&service, "service"), (&computed, "computed"), (&web, "web")] {
        assert_eq!(owner(stage, object), format!("shop/prod/{name}"));
    }
    assert!(owner(stage, &grouped).as_str().unwrap().starts_with("shop/prod/group"));

    let before = [&web, &crd].map(|object| uid(stage, object));
    let traffic = stage.legitimate("rename annotated objects with aliases", || {
        up(&[aliased("front", "web", &web), aliased("widgets", "crd", &crd), resource("settings", &settings)]);
    });
    assert_eq!([&web, &crd].map(|object| uid(stage, object)), before);
    assert_eq!([&web, &crd].map(|object| owner(stage, object)), ["shop/prod/front", "shop/prod/widgets"]);
    for (kind, dry_run, name) in [
        ("Deployment", true, "alias-preview"),
        ("Deployment", false, "alias"),
        ("CustomResourceDefinition", false, "alias-crd"),
    ] {
        let chosen = |seen: &crate::record::Capture| {
            let owners =
                ["object", "oldObject"].map(|side| &seen.request[side]["metadata"]["annotations"]["gcguard.dev/owner"]);
            seen.request["kind"]["kind"] == kind && seen.request["dryRun"] == dry_run && owners[0] != owners[1]
        };
        let about = format!("A {kind} is renamed with an alias, so its own resource changes the owner annotation.");
        traffic.keep_where(chosen, "allow", &format!("{tag}-owner-{name}"), &about);
    }

    let (web, settings) = (web.selecting("new"), settings.set("/data/colour", "green"));
    stage.legitimate("replace annotated objects", || {
        up(&[resource("front", &web), resource("widgets", &crd), resource("settings", &settings)]);
    });
    assert_ne!(uid(stage, &web), before[0]);
    let traffic = stage.legitimate("rename with an alias and replace at once", || {
        let settings = aliased("config", "settings", &settings.set("/data/colour", "red"));
        up(&[resource("front", &web), resource("widgets", &crd), settings]);
    });
    assert_eq!(owner(stage, &settings), "shop/prod/config");
    if provider == Provider::Upsert {
        let about = "The preview of a replacement under a new name with an alias comes from a new field manager.";
        traffic.keep("ConfigMap/settings", "allow", "upsert-owner-alias-replace-preview", about);
    }
    let traffic = stage.legitimate("destroy an annotated stack", || drop(stack.destroy().ok()));
    let about = "The account that the policy binds to an owner deletes its object.";
    traffic.keep("Deployment/web", "allow", &format!("{tag}-owner-destroy"), about);
    assert!([&web, &service, &crd, &grouped].iter().all(|object| stage.api().is_gone(object)));
}
