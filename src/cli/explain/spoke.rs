//! What a hub's records add to the explanation of a spoke's object.

use anyhow::Result;

use super::explanation::Explanation;
use super::owners::owner_tree;
use crate::cli::ask::{Basis, Opened, served_types};
use crate::cli::hub::{Hub, Spoke, warn_of_unseen};
use crate::cli::target::Target;
use crate::cluster::hub::{self, HubApp};
use crate::cluster::index::Index;
use crate::formats::text::plain;
use crate::model::{IndexView, Object, ObjectKey, Request, Tool};
use crate::tools::{adapter, all_tools};

/// The tool and name of the hub's app for another cluster that `words` name, if they do.
pub async fn named_app(words: &[String], namespace: Option<&str>, hub: &Hub<'_>) -> Result<Option<(Tool, String)>> {
    let targets = Target::all(words).unwrap_or_default();
    let [target] = &targets[..] else { return Ok(None) };
    let types = served_types(&hub.api).await?;
    let namespace = namespace.unwrap_or(hub.api.default_namespace());
    let app = hub.remote_apps().find(|app| target.names(&app.record.key, &types, namespace));
    Ok(app.map(|app| (app.record.owner.tool, app.record.key.name().into())))
}

/// Adds the owners, warnings and notes that the hub's records show. Returns the destinations that turned out to be the spoke.
pub async fn add_records(
    explanation: &mut Explanation,
    request: &Request,
    namespace: Option<&str>,
    hub: &Hub<'_>,
    basis: &Basis,
    opened: &Opened,
) -> Result<Spoke> {
    let object = &request.object;
    let index = opened.engine.source().index();
    let settings = index.settings();
    let is_concerned = |app: &&HubApp| {
        hub.listed.has_marked(app, object, &settings)
            || app.record.entries().iter().any(|entry| goes_with(&entry.key, object))
    };
    let candidates: Vec<&HubApp> = hub.remote_apps().filter(is_concerned).collect();
    let spoke = hub.find_spoke(&candidates, Some(object), basis, opened).await;
    let Opened { engine, types, .. } = hub.open_informed(&spoke, basis, namespace).await?;
    let ctx = basis.ctx();
    let (informed, mut owners) =
        tokio::join!(engine.decide(request, ctx), engine.gather(ctx, |facts| owner_tree(request, facts, &types, ctx)));
    for owner in &mut owners {
        if hub.remote_apps().any(|app| spoke.has(app) && app.record.owner.to_string() == owner.title) {
            owner.evidence = format!("from the hub: {}", owner.evidence);
        }
    }
    explanation.owners = owners;
    warn_of_unseen(&mut explanation.decision, &informed);
    explanation.notes.extend(all_tools().filter_map(|tool| note_on_mark(tool, object, hub, &spoke, index)));
    explanation
        .notes
        .extend(hub.listed.unread.iter().map(|(_, why)| format!("An owner may have been missed: {}.", plain(why))));
    Ok(spoke)
}

/// Whether `listed` is the object, or lies inside it.
fn goes_with(listed: &ObjectKey, Object { key, .. }: &Object) -> bool {
    key.is_meant_by(listed)
        || (key.is_namespace() && listed.namespace() == key.name())
        || (key.is_crd() && key.name().split_once('.').is_some_and(|(_, group)| group == listed.group()))
}

/// Says so if no record stands behind the object's mark of this tool.
fn note_on_mark(tool: Tool, object: &Object, hub: &Hub, spoke: &Spoke, index: &Index) -> Option<String> {
    // Helm's marks name a release, which is stored on the spoke.
    if !hub::reads(tool) || adapter(tool).announces {
        return None;
    }
    let settings = index.settings();
    let marked = hub::marked_owners(tool, object, &settings).pop()?;
    let has_own_record = |id| index.last_seen_owner(id).is_some_and(|owner| owner.anchor().is_some());
    if has_own_record(&marked) || index.listers(&object.key).iter().any(|id| id.tool == tool && has_own_record(id)) {
        return None;
    }
    let app = hub
        .listed
        .apps
        .iter()
        .find(|app| app.record.owner.tool == tool && hub.listed.has_marked(app, object, &settings));
    let cause = match app {
        None if hub.listed.unread.iter().any(|(unread, _)| *unread == tool) => return None,
        None => format!("this hub has no {marked}"),
        Some(app) if !spoke.has(app) => format!("{} deploys to another cluster", app.record.owner),
        Some(app) if app.record.fault.is_some() || app.record.lists(&object.key).is_some() => return None,
        Some(app) => format!("{} does not list it", app.record.owner),
    };
    Some(format!("Its mark has outlived its app: {cause}."))
}
