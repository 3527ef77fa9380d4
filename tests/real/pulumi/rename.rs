//! A resource with a fixed `metadata.name` gets a new logical name, and has no owner annotation.

use serde_json::Value;
use testkit::Denial;

use super::stack::{Provider, Stack, aliased, documented, resource};
use crate::record::Capture;
use crate::shapes::{Edit, In, uid};
use crate::stage::Stage;

/// A stack that has deployed `web` under the logical name `old`.
fn deployed(stage: &Stage, ns: In, provider: Provider) -> (Stack, Value) {
    stage.new_scenario();
    stage.api().put(&ns.namespace());
    let (stack, web) = (Stack::new(stage, "prod", provider), ns.deployment("web"));
    stack.up_without_preview(&[&resource("old", &web)]).ok();
    (stack, web)
}

fn is_delete(seen: &Capture) -> bool {
    seen.request["operation"] == "DELETE"
}

#[test]
fn without_the_guard_a_rename_deletes_the_object_and_reports_success() {
    let stage = &Stage::start("pulumi");
    for provider in [Provider::Old, Provider::Upsert] {
        let (stack, web) = deployed(stage, In(provider.name()), provider);
        stack.up(&[&resource("new", &web)]).ok();
        assert!(stage.api().is_gone(&web));
        assert_eq!(stack.state_of("new")["id"], format!("{}/web", provider.name()));
    }
    let (stack, web) = deployed(stage, In("post"), Provider::Post);
    assert!(stack.up(&[&resource("new", &web)]).text().contains("already exists"));
    assert!(stage.api().is_intact(&web));
}

#[test]
fn with_the_guard_a_rename_loses_nothing_and_the_printed_steps_recover() {
    let stage = &Stage::start("pulumi");
    stage.guard_on("");
    let cases = [
        ("old", In("storefront"), Provider::Old, Provider::Old),
        ("upsert", In("catalogue"), Provider::Upsert, Provider::Upsert),
        ("post-then-upsert", In("search"), Provider::Post, Provider::Upsert),
    ];
    for (tag, ns, creator, renamer) in cases {
        let (stack, web) = deployed(stage, ns, creator);
        let (before, renamed) = (uid(stage, &web), resource("new", &web));
        stack.use_provider(renamer);
        let preview = stack.run("preview", &[&renamed]).ok();
        assert!(!preview.contains("[takeover]"), "Pulumi has begun to show warnings: {preview}");

        let mut output = None;
        let traffic = stage.watch(|| output = Some(stack.up_without_preview(&[&renamed])));
        let denial = output.unwrap().denied("contested-owner");

        let about = "A renamed resource has upserted the object, and the old name now deletes it.";
        traffic.keep_where(is_delete, "deny contested-owner", &format!("{tag}-rename"), about);
        let about = "A renamed resource upserts the object as a second field manager.";
        if creator != Provider::Post {
            traffic.keep("Deployment/web", "warn takeover", &format!("{tag}-rename-upsert"), about);
        }
        stack.up_without_preview(&[&renamed]).denied("contested-owner");

        recover(&stack, "state delete", &denial);
        let web = web.set("/spec/template/spec/containers/0/image", "shop:2");
        stage.legitimate("update after a recovery", || drop(stack.up_without_preview(&[&resource("new", &web)]).ok()));
        assert_eq!(uid(stage, &web), before);
        let traffic = stage.legitimate("destroy after a recovery", || drop(stack.destroy().ok()));
        let about = "After the recovery, the renamed resource deletes its object.";
        traffic.keep_where(is_delete, "allow", &format!("{tag}-delete-after-recovery"), about);
        assert!(stage.api().is_gone(&web));
    }
}

/// Takes the steps of docs/tools/pulumi.md.
fn recover(stack: &Stack, first_step: &str, denial: &Denial) {
    let shown = stack.shell.run(documented(first_step)).ok();
    assert_eq!(shown.matches("__fieldManager").count(), 1, "{shown}");
    remove_stale_manager(stack, denial);
}

/// Of the two commands that `explain` prints, runs the one for the manager that the resource `new` does not use.
fn remove_stale_manager(stack: &Stack, denial: &Denial) {
    let kept = stack.state_of("new")["outputs"]["__fieldManager"].as_str().unwrap().to_owned();
    let denial = denial.leads_to(&stack.shell, "gcguard explain");
    let stale: Vec<_> =
        denial.commands().into_iter().filter(|it| it.contains("managedFields") && !it.contains(&kept)).collect();
    assert_eq!(stale.len(), 1, "{denial:?}");
    stack.shell.run(stale[0]).ok();
}

#[test]
fn the_policy_can_stop_a_rename_in_preview() {
    let stage = &Stage::start("pulumi");
    stage.guard_on("secondPulumiManager: deny");
    for provider in [Provider::Old, Provider::Upsert] {
        let (stack, web) = deployed(stage, In(provider.name()), provider);
        let renamed = resource("new", &web);
        let traffic = stage.watch(|| drop(stack.run("preview", &[&renamed]).denied("takeover")));
        let about = "The preview of a rename is a dry-run apply by a second field manager.";
        traffic.keep("Deployment/web", "deny takeover", &format!("{}-rename-preview", provider.name()), about);
        stack.up_without_preview(&[&renamed]).denied("takeover");
        let before = uid(stage, &web);
        stage.legitimate("add the alias that a denial asked for", || {
            stack.up(&[&aliased("new", "old", &web)]).ok();
        });
        assert_eq!(uid(stage, &web), before);
    }
}

#[test]
fn a_forced_replacement_deletes_the_object_only_without_the_guard() {
    let stage = &Stage::start("pulumi");
    let urn = |name: &str| format!("urn:pulumi:prod::shop::kubernetes:apps/v1:Deployment::{name}");
    let (stack, web) = deployed(stage, In("unguarded"), Provider::Upsert);
    stack.run(&format!("up --skip-preview --replace {}", urn("old")), &[&resource("old", &web)]).ok();
    assert!(stage.api().is_gone(&web));

    stage.guard_on("");
    let (stack, web) = (Stack::new(stage, "prod", Provider::Upsert), In("default").deployment("web"));
    let (replace, declared) = (format!("up --replace {}", urn("new")), resource("new", &web));
    stack.up_without_preview(&[&declared]).ok();
    let before = uid(stage, &web);
    let traffic = stage.watch(|| drop(stack.run(&replace, &[&declared]).denied("contested-owner")));
    let about = "A forced replacement upserts the object as a new field manager, and then deletes the original.";
    traffic.keep_where(is_delete, "deny contested-owner", "upsert-forced-replacement", about);
    recover(&stack, "stack import", &traffic.denial("contested-owner"));
    stack.up_without_preview(&[&declared]).ok();
    assert_eq!(uid(stage, &web), before);

    stage.guard_on("secondPulumiManager: deny");
    let safe = declared.set("/deleteFirst", true);
    stack.run(&replace, &[&safe]).denied("takeover");
    let traffic = stage.legitimate("force a replacement with deleteBeforeReplace", || {
        stack.run(&format!("{replace} --skip-preview"), &[&safe]).ok();
    });
    let about = "A forced replacement with deleteBeforeReplace deletes the object first.";
    traffic.keep_where(is_delete, "allow", "upsert-forced-replacement-delete-first", about);
    assert_ne!(uid(stage, &web), before);
}

/// The one right delete that is refused: the first manager's resource is long gone, and nothing on the object says so.
#[test]
fn an_object_that_was_retained_and_adopted_again_needs_the_printed_command_once() {
    let (stage, web) = (&Stage::start("pulumi"), In("default").deployment("web"));
    stage.guard_on("");
    let stack = Stack::new(stage, "prod", Provider::Upsert);
    stack.up_without_preview(&[&resource("old", &web).set("/retain", true)]).ok();
    stack.up_without_preview(&[&resource("new", &web)]).ok();
    remove_stale_manager(&stack, &stack.destroy().denied("contested-owner"));
    stack.destroy().ok();
    assert!(stage.api().is_gone(&web));
}

/// This is the limit that the owner annotation lifts.
#[test]
fn the_rename_of_an_object_that_is_only_a_name_leaves_no_trace() {
    let (stage, account) = (&Stage::start("pulumi"), In("default").account("web"));
    stage.guard_on("secondPulumiManager: deny");
    let stack = Stack::new(stage, "prod", Provider::Upsert);
    stack.up_without_preview(&[&resource("old", &account)]).ok();
    stack.up_without_preview(&[&resource("new", &account)]).ok();
    assert!(stage.api().is_gone(&account));
}
