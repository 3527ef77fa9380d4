//! `gcguard unmark`: takes a hub's marks off the objects of one app, so that they are nobody's again.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::allow::list_everything;
use super::ask::{Basis, served_types};
use super::flags::{Connection, Format};
use super::output::{key_json, owner_json, print, print_json, remark};
use super::target::{Found, Target};
use crate::cluster::api::{Api, Collection, Types, View, Write};
use crate::formats::text::{count, plain, prose};
use crate::model::{IndexView, Object, OwnerId, Settings};
use crate::tools::{adapter, applier};

const CONCURRENT_WRITES: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Any one object of the app: TYPE/NAME, or TYPE NAME
    #[arg(value_name = "TYPE/NAME", required = true, num_args = 1..=2)]
    target: Vec<String>,
    /// That object's namespace. The app's others are looked for in all that you may list
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,
    /// Only name the objects
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let [target] = &Target::all(&args.target)?[..] else { bail!("name one object of the app") };
    let api = args.connection.connect().await?;
    let basis = Basis::installed(api.clone()).await?;
    basis.stop_if_supervised("take a hub's marks off").await?;
    let types = served_types(&api).await?;
    let named = target.in_cluster(&api, &types, args.namespace.as_deref()).await?;
    let opened = basis.open(&[], Some(named.object.key.home())).await?;
    let index = opened.engine.source().index();
    let settings = index.settings();
    let key = named.object.key.clone();
    let marked = applier(&named.object, &settings).and_then(|it| Some((adapter(it.owner.tool).hub?, it.owner)));
    let Some((hub, owner)) = marked else { bail!("{key} has no marks that a hub has written") };
    if index.last_seen_owner(&owner).is_some() {
        bail!("{owner} is in this cluster, and would put its marks back");
    }

    let marks = hub.on_a_spoke(&settings);
    let removed = |keys: &[&str]| keys.iter().map(|key| ((*key).to_owned(), Value::Null)).collect::<Value>();
    let metadata = json!({"labels": removed(marks.labels), "annotations": removed(marks.annotations)});
    let (objects, has_found_all) = objects_of(&owner, named, &api, &types, &settings).await;
    let unmark = async |found: &Found| if args.dry_run { Ok(()) } else { patch(&api, found, &metadata).await };
    let outcomes: Vec<Result<()>> = stream::iter(&objects).map(unmark).buffered(CONCURRENT_WRITES).collect().await;

    let mut done = Vec::new();
    for (found, outcome) in objects.iter().zip(outcomes) {
        match outcome {
            Ok(()) => done.push(&found.object.key),
            Err(error) => remark(&format!("gcguard: {error}")),
        }
    }
    if args.format.is_json() {
        let objects: Vec<Value> = done.iter().map(|key| key_json(key)).collect();
        print_json(&json!({"owner": owner_json(&owner), "dryRun": args.dry_run, "objects": objects}))?;
    } else {
        let mut text = String::new();
        done.iter().try_for_each(|key| writeln!(text, "{key}"))?;
        let verb = if args.dry_run { "Would take" } else { "Took" };
        writeln!(text, "{verb} the marks of {owner} off {}.", count(done.len(), "object"))?;
        print(&text)?;
    }
    Ok(if has_found_all && done.len() == objects.len() { ExitCode::SUCCESS } else { ExitCode::from(2) })
}

/// A team may not list the whole cluster, and then gets what is in the named object's namespace. The flag is false if
/// a list has failed even there.
async fn objects_of(
    owner: &OwnerId,
    named: Found,
    api: &Api,
    types: &Types,
    settings: &Settings,
) -> (Vec<Found>, bool) {
    let is_meant = |object: &Object| applier(object, settings).is_some_and(|it| it.owner == *owner);
    let (mut found, problems) = list_everything(api, types, "", is_meant).await;
    let home = named.object.key.home();
    let mut has_found_all = problems.is_empty();
    if !has_found_all && !home.is_empty() {
        let (at_home, problems_at_home) = list_everything(api, types, home, is_meant).await;
        found.extend(at_home);
        has_found_all = problems_at_home.is_empty();
    }
    for problem in problems {
        remark(&format!("Some may keep their marks, above all outside the namespace {}: {problem}", prose(home)));
    }
    found.push(named);
    let by_key: BTreeMap<_, _> = found.into_iter().map(|one| (one.object.key.clone(), one)).collect();
    (by_key.into_values().collect(), has_found_all)
}

/// The uid keeps it off an object that has been made again since.
async fn patch(api: &Api, Found { resource, object, .. }: &Found, metadata: &Value) -> Result<()> {
    let key = &object.key;
    let mut body = json!({"metadata": metadata});
    body["metadata"]["uid"] = object.meta.uid.as_str().into();
    let collection = Collection::new(resource.clone(), key.namespace(), View::Metadata);
    let failed = |cause: &dyn std::fmt::Display| anyhow!("cannot change {key}: {}", plain(&cause.to_string()));
    let reply = api.write(&collection, Write::MergePatch(key.name()), &body).await.map_err(|error| failed(&error))?;
    reply.success().map(drop).map_err(|error| failed(&error))
}
