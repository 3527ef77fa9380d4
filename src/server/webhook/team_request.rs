//! A replica's side of a [team's request](crate::team). The review only says where to read it.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Guard;
use super::review::Write;
use crate::audit::AuditEvent;
use crate::cluster::api::{self, Api, Collection, View};
use crate::formats::text::prose;
use crate::model::{Object, Resource};
use crate::state::holds::{self, Item, Release, TeamRelease};
use crate::team::role::{self, Request, Stored};
use crate::team::seal::{self, Key, Sealed};
use crate::team::{self, Admin, Answer, Ask};
use crate::undo::handover::Handover;
use crate::undo::{self, Notice};

/// Why a request is turned down. Unlike an answer, this is not encrypted.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("this replica has no cluster")]
    NoCluster,
    #[error("that takes the right to create Roles in the namespace, as its admin has")]
    NotAdmin,
    #[error("a dry run changes nothing")]
    DryRun,
    #[error("undo is off. Whoever runs gcguard can switch it on")]
    UndoIsOff,
    #[error("there is no hold of that id. It may have ended by itself")]
    NoSuchHold,
    #[error("nothing is refused in it")]
    NotHeld,
    #[error(
        "a team can release only a budget whose apps are all in namespaces where it is admin. Ask whoever runs gcguard"
    )]
    NotTheirs,
    #[error("it has changed meanwhile. Try again")]
    HoldChanged,
    #[error("a release needs a reason")]
    NoReason,
    #[error("{}", crate::decision::supervision::ASK)]
    Supervised,
    #[error(transparent)]
    Role(#[from] role::Error),
    #[error(transparent)]
    Seal(#[from] seal::Error),
    #[error(transparent)]
    Holds(#[from] holds::Error),
    #[error("gcguard's own call has failed: {0}")]
    Api(#[from] api::Error),
    #[error("gcguard's own call has failed: {0}")]
    Undo(#[from] undo::Error),
}

/// The text of the inquiry's refusal.
pub async fn answer(guard: &Guard, inquiry: &Write, time: Duration) -> String {
    let outcome = tokio::time::timeout(time, Box::pin(carry_out(guard, inquiry))).await;
    let answer = match outcome.unwrap_or_else(|_| Err(api::Error::late().into())) {
        Ok(sealed) => Answer::Sealed(sealed),
        Err(refusal) => Answer::Refused(refusal.to_string()),
    };
    format!("{}{}", team::PREFIX, json!(answer))
}

async fn carry_out(guard: &Guard, inquiry: &Write) -> Result<Sealed, Refusal> {
    let api = guard.api.as_ref().ok_or(Refusal::NoCluster)?;
    let namespace = inquiry.new.key.namespace();
    // The Namespace's uid is read before the Role and again after it. So the Role is known to be of this very Namespace,
    // and not of an earlier or a later one of its name.
    let namespace_uid = uid_of(api, namespace).await?;
    let Stored { request, rules } = Stored::read(api, namespace, inquiry.new.key.name()).await?;
    if inquiry.dry_run && request.ask.has_side_effects() {
        return Err(Refusal::DryRun);
    }
    if !team::is_admin(api, &inquiry.user, namespace).await? || uid_of(api, namespace).await? != namespace_uid {
        return Err(Refusal::NotAdmin);
    }
    let admin = Admin { namespace: namespace.into(), namespace_uid, user: inquiry.user.clone(), rules };
    let answer = match &request.ask {
        Ask::Release { id, reason } => json!(release(guard, api, inquiry, &request, id, reason).await?),
        Ask::Receipts { after } => json!(handover(guard, &admin).await?.receipts(after).await?),
        Ask::Objects { deletes } => json!(handover(guard, &admin).await?.objects(deletes).await?),
        Ask::Volumes { names } => json!(handover(guard, &admin).await?.volumes(names).await?),
        Ask::ChangeVolume { name, step } => {
            let notice = handover(guard, &admin).await?.change_volume(name, *step).await?;
            if let Some(Notice { operation, object, summary }) = &notice {
                guard.audit(&AuditEvent::Undo { operation, object, summary }, Timestamp::now()).await;
            }
            Value::Null
        }
    };
    Ok(Key::new()?.seal(&answer, &request.key)?)
}

async fn uid_of(api: &Api, namespace: &str) -> Result<String, Refusal> {
    let found = api.get(&Collection::new(Resource::namespaces(), "", View::Metadata), namespace).await?;
    let object = Object::parse("", "Namespace", &found.ok_or(role::Error::NotStored)?).map_err(api::Error::from)?;
    Ok(object.meta.uid)
}

async fn handover<'a>(guard: &'a Guard, admin: &'a Admin) -> Result<Handover<'a>, Refusal> {
    if !guard.policy.borrow().undo.enabled {
        return Err(Refusal::UndoIsOff);
    }
    Ok(guard.undo.as_ref().ok_or(Refusal::NoCluster)?.handover(admin).await)
}

async fn release(
    guard: &Guard,
    api: &Api,
    inquiry: &Write,
    request: &Request,
    id: &str,
    reason: &str,
) -> Result<TeamRelease, Refusal> {
    if guard.policy.borrow().supervises(&inquiry.user) {
        return Err(Refusal::Supervised);
    }
    if reason.trim().is_empty() {
        return Err(Refusal::NoReason);
    }
    let shared = guard.engine.holds().shared().ok_or(Refusal::NoCluster)?;
    let mut hold = shared.read().await?.table.0.remove(id).ok_or(Refusal::NoSuchHold)?;
    let namespaces: BTreeSet<String> = hold.namespaces_of_apps().ok_or(Refusal::NotTheirs)?;
    let mut unproven = Vec::new();
    for namespace in &namespaces {
        if !team::is_admin(api, &inquiry.user, namespace).await? {
            return Err(Refusal::NotTheirs);
        }
        match Stored::read(api, namespace, inquiry.new.key.name()).await {
            Ok(stored) if stored.request == *request => {}
            Ok(_) | Err(role::Error::NotStored) => unproven.push(namespace.clone()),
            Err(error) => return Err(error.into()),
        }
    }
    if !hold.is_held() {
        return Err(Refusal::NotHeld);
    }
    if !unproven.is_empty() {
        return Ok(TeamRelease::AlsoIn(unproven));
    }
    let by = prose(&inquiry.user.name).into();
    let release = Release { reason: prose(reason.trim()).into(), by, time: Timestamp::now() };
    if !shared.release_within(id, namespaces, release.clone()).await? {
        return Err(Refusal::HoldChanged);
    }
    // What was released earlier may be another team's.
    hold.items.retain(Item::is_waiting);
    hold.release(release);
    Ok(TeamRelease::Done(Box::new(hold)))
}
