//! A plan for an app that a hub deploys to this cluster.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::{Outlook, Question, aim_remedies, unreadable};
use crate::cli::ask::{Basis, Opened};
use crate::cli::hub::{Hub, Spoke, warn_of_unseen};
use crate::cluster::hub::{self, HubApp};
use crate::engine::Step;
use crate::formats::text::{first_few, prose};
use crate::model::{Change, IndexView, ObjectKey, OwnerId, Request, User};

pub async fn foresee(question: Question<'_>, hub: &Hub<'_>, basis: &Basis, opened: &Opened) -> Result<Outlook> {
    let Question { owner: (tool, name), namespace, rendered, asker, .. } = question;
    let named = OwnerId::new(*tool, namespace.unwrap_or(hub.api.default_namespace()), name);
    let (app, spoke) = find_app(&named, hub, basis, opened).await?;
    let id = app.record.owner.clone();
    let informed = hub.open_informed(&spoke, basis, namespace).await?;
    let owner = informed.owner(&id)?;
    let manifest = rendered.map(|rendered| rendered.placed_by(&owner)).transpose()?;
    let change = Arc::new(Change { owner: id, manifest, record: None });
    let sender = basis.policy.hub_user();
    let forecast_of = async |opened: &Opened| {
        opened.engine.forecast_by(&change, &sender, Some(&sender), basis.ctx()).await.map_err(|why| unreadable(&why))
    };
    let foreseen = forecast_of(&informed).await?;
    let decisions = foreseen.deletes.iter().map(|step| (step.request.object.key.clone(), step.decision.clone()));
    let informed_decisions: HashMap<_, _> = decisions.collect();
    // helm-controller stores its release on the spoke, whose gcguard so sees the change coming.
    let is_announced = owner.records().any(|record| record.key != app.record.key) && !foreseen.deletes.is_empty();
    let mut forecast = if is_announced {
        forecast_of(opened).await?
    } else {
        opened.engine.judge_unannounced(foreseen, basis.ctx()).await
    };
    for Step { request, decision, .. } in &mut forecast.deletes {
        if let Some(informed) = informed_decisions.get(&request.object.key) {
            warn_of_unseen(decision, informed);
        }
    }
    aim_remedies(forecast.opening.iter_mut().chain(&mut forecast.deletes), |remedy| hub.aim(&spoke, remedy));

    let mut notes = vec![format!("The deletes are judged as those of {}.", prose(&sender.name))];
    if !hub.names_spoke_by_url(app) {
        notes.push(format!("{} is taken to be for this cluster, because objects here carry its marks.", change.owner));
    }
    let mut opens_on_hub = false;
    if change.is_uninstall() {
        let user = asker.user_at(Some(&hub.api)).await?;
        let (hub_basis, own) = hub.open_own(app.record.key.namespace()).await?;
        let mut opening = delete_on_hub(&app.record.key, user, &hub_basis, &own).await?;
        aim_remedies([&mut opening], |remedy| hub.connection.aim(remedy));
        opens_on_hub = opening.decision.denial().is_some()
            || forecast.opening.as_ref().is_none_or(|it| it.decision.rulings.is_empty());
        if opens_on_hub {
            forecast.opening = Some(opening);
        }
        forecast.gaps.extend(own.unread.iter().map(|why| format!("an owner on the hub may have been missed: {why}")));
        notes.push(format!(
            "The delete of {} is judged on the hub, by the policy there: {}.",
            app.record.key, hub_basis.origin
        ));
    }
    Ok(Outlook { change, forecast, notes, opens_on_hub })
}

/// `named` may also be a `HelmRelease`, whose release has another name.
async fn find_app<'a>(
    named: &OwnerId,
    hub: &'a Hub<'_>,
    basis: &Basis,
    opened: &Opened,
) -> Result<(&'a HubApp, Spoke)> {
    if !hub::reads(named.tool) {
        bail!("--hub-context does not read the apps of {}", named.tool.id());
    }
    let is_named = |app: &&HubApp| {
        let record = &app.record;
        record.owner == *named || OwnerId::named_after(record.owner.tool, &record.key) == *named
    };
    let candidates: Vec<&HubApp> = hub.remote_apps().filter(is_named).collect();
    if candidates.is_empty() {
        if hub.listed.apps.iter().any(|app| is_named(&app)) {
            bail!("{named} deploys to the hub itself: give the hub as --context, and no --hub-context");
        }
        bail!(not_on_hub(named, hub));
    }
    let spoke = hub.find_spoke(&candidates, None, basis, opened).await;
    let Some(app) = candidates.into_iter().find(|app| spoke.has(app)) else {
        bail!(
            "{named} is not known to be for this spoke: its destination is not the spoke's URL, and no marks here show \
             otherwise. Name its cluster with --context"
        );
    };
    Ok((app, spoke))
}

fn not_on_hub(named: &OwnerId, hub: &Hub) -> String {
    let keys = hub.remote_apps().filter(|app| app.record.owner.tool == named.tool).map(|app| &app.record.key);
    let elsewhere: Vec<_> = keys.filter(|key| key.name() == &*named.name).map(|key| prose(key.namespace())).collect();
    let mut parts = vec![format!("the hub has no {named}")];
    if !elsewhere.is_empty() {
        parts.push(format!("there is one with -n {}", first_few(&elsewhere, elsewhere.len())));
    }
    parts.extend(hub.listed.unread.iter().filter(|(tool, _)| *tool == named.tool).map(|(_, why)| why.clone()));
    parts.join("; ")
}

/// The request that begins an uninstall, as the hub's gcguard would answer it.
async fn delete_on_hub(key: &ObjectKey, user: User, basis: &Basis, own: &Opened) -> Result<Step> {
    let found = own.engine.gather(basis.ctx(), |facts| facts.object(key)).await.map_err(|why| unreadable(&why))?;
    let object = Arc::unwrap_or_clone(found.ok_or_else(|| anyhow!("{key} has gone from the hub"))?);
    let record = own.engine.source().index().record_at(key);
    Ok(own.engine.step(Request::delete(object, record, user), basis.ctx()).await)
}
