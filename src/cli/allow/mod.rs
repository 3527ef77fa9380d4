//! `gcguard allow`: overrides that end by themselves.

mod retry;
mod selection;

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};

pub(super) use self::selection::list_everything;
use self::selection::{Picked, Selection};
use super::ask::{Basis, served_types};
use super::flags::{Connection, Format, Namespaces, duration, end_after, reason};
use super::holds;
use super::install::TeamFlags;
use super::output::{age, key_json, print, print_json, remark, table};
use super::target::Found;
use crate::cluster::api::{Api, CallError, Collection, Reply, View, Write};
use crate::formats::text::count;
use crate::model::shell::target;
use crate::model::{End, Grant, Message, Object, Override, names, signature};
use crate::tools::record_status;

const CONCURRENT_EDITS: usize = 8;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(mut_arg("targets", |targets| targets.required_unless_present("hold")))]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", required = true, value_parser = reason)]
    reason: Option<String>,
    /// How long, up to 168h
    #[arg(long = "for", value_name = "DURATION", default_value = "1h", value_parser = duration)]
    length: Duration,
    /// Allow a refused update, and not a delete
    #[arg(long)]
    update: bool,
    /// Release this hold, as `gcguard holds release` does. -n is then as for that command
    #[arg(long, value_name = "ID", conflicts_with_all = ["targets", "selector", "owner", "all_namespaces", "length", "update", "dry_run"])]
    hold: Option<String>,
    #[command(flatten)]
    edit: Edit,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the overrides that objects carry, in every namespace unless -n names one
    List(List),
    /// Remove overrides
    Revoke(Edit),
}

#[derive(clap::Args)]
struct Edit {
    #[command(flatten)]
    selection: Selection,
    /// Only show which objects would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
struct List {
    #[command(flatten)]
    namespaces: Namespaces,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    if let Args { hold: Some(id), reason: Some(reason), edit: Edit { selection, format, connection, .. }, .. } = args {
        let namespace = selection.namespace().map(Into::into);
        return holds::release(id, reason, TeamFlags { namespace, format, connection }).await;
    }
    match &args.action {
        Some(Action::List(args)) => list(args).await,
        Some(Action::Revoke(args)) => revoke(args).await,
        None => grant(&args).await,
    }
}

/// Prints what could not be done. Any such problem makes the exit code 2, although the rest was done.
fn conclude(problems: &[String]) -> ExitCode {
    for problem in problems {
        remark(&format!("gcguard: {problem}"));
    }
    ExitCode::from(if problems.is_empty() { 0 } else { 2 })
}

impl Edit {
    /// Applies `change` to each object's metadata, and signs the result as the webhook would, so that this also
    /// works during an outage. Returns the objects that were changed, as they are now.
    async fn apply(
        &self,
        api: &Api,
        picked: Vec<Picked>,
        problems: &mut Vec<String>,
        change: impl Fn(&mut Picked),
    ) -> Vec<Picked> {
        if self.dry_run {
            return picked;
        }
        let user = api.own_user().await.unwrap_or_default();
        let edit = async |mut picked: Picked| {
            let old = picked.found.object.clone();
            change(&mut picked);
            let found = &mut picked.found;
            let Object { key, meta, .. } = signature::signed(&old, &found.object, &user.name, Timestamp::now());
            // With the uid, an object that was recreated in the meantime is left alone.
            let patch = json!({"metadata": {
                "uid": meta.uid,
                "labels": signature::changes(&old.meta.labels, &meta.labels),
                "annotations": signature::changes(&old.meta.annotations, &meta.annotations),
            }});
            let collection = Collection::new(found.resource.clone(), key.namespace(), View::Metadata);
            let reply = api.write(&collection, Write::MergePatch(key.name()), &patch).await.map_err(CallError::from);
            let json = reply.and_then(Reply::success).map_err(|why| anyhow!("cannot annotate {key}: {why}"))?;
            found.object.meta = Object::parse(key.group(), key.kind(), &json)?.meta;
            anyhow::Ok(picked)
        };
        let outcomes: Vec<_> = stream::iter(picked).map(edit).buffered(CONCURRENT_EDITS).collect().await;
        let mut changed = Vec::new();
        for outcome in outcomes {
            match outcome {
                Ok(picked) => changed.push(picked),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        changed
    }

    fn headline(&self, done: &str, changed: &[Picked]) -> String {
        let dry_run = if self.dry_run { " (dry run: nothing was changed)" } else { "" };
        let names: Vec<String> = changed.iter().map(|picked| format!("  {}\n", picked.title())).collect();
        format!("{done}{dry_run}:\n{}", names.concat())
    }
}

async fn grant(Args { reason, length, update, edit, .. }: &Args) -> Result<ExitCode> {
    let end = end_after(*length, Override::LONGEST, "an override", "For longer, write an exemption in the policy")?;
    let annotation = if *update { names::ALLOW_UPDATE } else { names::ALLOW_DELETE };
    let other = if *update { names::ALLOW_DELETE } else { names::ALLOW_UPDATE };
    let api = edit.connection.connect().await?;
    let basis = Basis::installed(api.clone()).await?;
    basis.stop_if_supervised("set an override").await?;
    let opened = basis.open(&[], edit.selection.namespace()).await?;
    let (mut found, mut problems) = edit.selection.find(&api, &opened.types, Some(&opened)).await?;
    if edit.selection.is_bulk() {
        for spared in found.extract_if(.., |picked| picked.found.object.has_protect_label()) {
            remark(&format!("gcguard: {} is protected, so it gets an override only by name", spared.title()));
        }
    }
    if found.is_empty() {
        problems.push("no object was selected".into());
    }
    let reason = reason.as_deref().unwrap_or_default();
    let changed = edit.apply(&api, found, &mut problems, |Picked { found: Found { object, .. }, change_of }| {
        if change_of.is_some() {
            return Override::put_on_revision(object, reason, *length);
        }
        // Both overrides share one end time and one signature, so the new ones would revive an expired one.
        if Override::on(object, other).is_some_and(|written| !written.is_valid(basis.now)) {
            object.meta.annotations.remove(other);
        }
        object.meta.annotations.remove(names::ALLOW_FOR);
        object.meta.annotations.insert(annotation.into(), reason.into());
        object.meta.annotations.insert(names::ALLOW_UNTIL.into(), end.to_string());
    });
    let changed = changed.await;
    if changed.is_empty() {
        return Ok(conclude(&problems));
    }
    let next =
        if edit.dry_run { retry::Next::default() } else { retry::next(&changed, *update, &basis, &opened).await };
    let retry::Next { steps, refusals } = next;
    if edit.format.is_json() {
        let aimed = |message: &Message| edit.connection.aim(message).to_string();
        let steps: Vec<String> = steps.iter().map(aimed).collect();
        let refusals: Vec<String> = refusals.iter().map(aimed).collect();
        let objects: Vec<Value> = changed.iter().map(|picked| key_json(&picked.found.object.key)).collect();
        print_json(
            &json!({ "objects": objects, "until": end, "dryRun": edit.dry_run, "retry": steps, "stillRefused": refusals }),
        )?;
    } else {
        let what = format!("Allowed {} until {end}", what_is_allowed(&changed, *update));
        let mut text = edit.headline(&what, &changed);
        refusals
            .iter()
            .try_for_each(|refusal| writeln!(text, "Still refused for you: {}", edit.connection.line(refusal)))?;
        steps.iter().try_for_each(|step| writeln!(text, "{}", edit.connection.line(step)))?;
        print(&text)?;
    }
    Ok(if problems.is_empty() && !refusals.is_empty() { ExitCode::from(1) } else { conclude(&problems) })
}

/// As in "the delete of 2 objects and 1 whole change".
fn what_is_allowed(changed: &[Picked], is_update: bool) -> String {
    let owners: BTreeSet<_> = changed.iter().filter_map(|picked| picked.change_of.as_ref()).collect();
    let objects = changed.iter().filter(|picked| picked.change_of.is_none()).count();
    let mut parts = Vec::new();
    if objects > 0 {
        parts.push(format!("the {} of {}", if is_update { "update" } else { "delete" }, count(objects, "object")));
    }
    if !owners.is_empty() {
        parts.push(count(owners.len(), "whole change"));
    }
    parts.join(" and ")
}

/// The object's overrides, each with a word for what it allows. One on a revision that has been replaced is used up, and is
/// left out.
fn overrides_on(object: &Object) -> impl Iterator<Item = (&'static str, Override)> {
    let of_change = if record_status(object).is_history { None } else { Override::on_revision(object) };
    let written = [Override::on(object, names::ALLOW_DELETE), Override::on(object, names::ALLOW_UPDATE), of_change];
    ["delete", "update", "change"].into_iter().zip(written).filter_map(|(allows, written)| Some((allows, written?)))
}

async fn revoke(edit: &Edit) -> Result<ExitCode> {
    let api = edit.connection.connect().await?;
    let opened = if edit.selection.needs_records() {
        Some(Basis::installed(api.clone()).await?.open(&[], edit.selection.namespace()).await?)
    } else {
        None
    };
    let (mut found, mut problems) = edit.selection.find(&api, &served_types(&api).await?, opened.as_ref()).await?;
    let is_override = |name: &String| {
        let terms = [names::ALLOW_UNTIL, names::ALLOW_FOR, names::RELEASE_REASON];
        [names::ALLOW_DELETE, names::ALLOW_UPDATE, names::ALLOW_RELEASE].iter().chain(&terms).any(|it| it == name)
    };
    found.retain(|picked| {
        let meta = &picked.found.object.meta;
        meta.annotations.keys().chain(meta.labels.keys()).any(is_override)
    });
    let removal = |picked: &mut Picked| {
        let meta = &mut picked.found.object.meta;
        meta.annotations.retain(|name, _| !is_override(name));
        meta.labels.retain(|name, _| !is_override(name));
    };
    let changed = edit.apply(&api, found, &mut problems, removal).await;
    if edit.format.is_json() {
        let objects: Vec<Value> = changed.iter().map(|picked| key_json(&picked.found.object.key)).collect();
        print_json(&json!({ "objects": objects, "dryRun": edit.dry_run }))?;
    } else if !changed.is_empty() {
        print(&edit.headline(&format!("Revoked the overrides of {}", count(changed.len(), "object")), &changed))?;
    } else if problems.is_empty() && edit.selection.names_a_whole_change() {
        print("There is no override of a whole change to revoke. For those on an owner's objects, use --owner.\n")?;
    } else if problems.is_empty() {
        print("There is no override to revoke.\n")?;
    }
    Ok(conclude(&problems))
}

async fn list(args: &List) -> Result<ExitCode> {
    let api = args.connection.connect().await?;
    let now = Timestamp::now();
    let types = served_types(&api).await?;
    let namespace = args.namespaces.namespace.as_deref().unwrap_or_default();
    let has_override = |object: &Object| overrides_on(object).next().is_some();
    let (found, problems) = list_everything(&api, &types, namespace, has_override).await;
    let mut rows = Vec::new();
    let mut items = Vec::new();
    for Found { object, .. } in &found {
        for (allows, written) in overrides_on(object) {
            let (until, ends) = match written.end {
                End::Never => (None, "never".into()),
                End::Malformed => (None, "void".into()),
                End::At(end) if end <= now => (Some(end), "expired".into()),
                End::At(end) => (Some(end), format!("in {}", age(end.duration_since(now)))),
            };
            let key = &object.key;
            let valid = written.is_valid(now);
            let Grant { reason, by } = written.grant;
            let object = key_json(key);
            items.push(
                json!({"object": object, "allows": allows, "until": until, "valid": valid, "reason": reason, "by": by}),
            );
            rows.push([
                key.namespace().into(),
                target(key),
                allows.into(),
                ends,
                by.unwrap_or("<unknown>".into()),
                reason,
            ]);
        }
    }
    if args.format.is_json() {
        print_json(&json!({ "overrides": items }))?;
    } else if rows.is_empty() {
        print("No overrides found.\n")?;
    } else {
        print(&table(["NAMESPACE", "OBJECT", "ALLOWS", "ENDS", "SET BY", "REASON"], rows))?;
    }
    Ok(conclude(&problems))
}
