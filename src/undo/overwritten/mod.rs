//! The old values of a Secret's keys, saved when a person or a deploy tool changes or removes them.
//!
//! A change is stored as a delete is, and is an ID by itself. Its receipt has a [`Change`], and its one object is the Secret
//! with nothing but those keys.

mod room;
#[cfg(test)]
mod tests;
mod update;
mod writer;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

pub(super) use self::room::superseded;
pub use self::update::SecretUpdate;
use super::bundle::{self, Bundle};
use super::parts::Part;
use super::receipt::OwnerName;
use super::room::Reservation;
use super::worth::Priority;
use super::{Error, FullObject, Receipt, Undo};
use crate::cluster::api::{Collection, View};
use crate::engine::{Engine, RequestContext};
use crate::formats::text::{digest, first_few, prose};
use crate::model::{IndexView, ObjectKey, OwnerId, Resource};

/// The field manager of the patch that puts old values back. A restore has saved what that replaces already.
pub const RESTORER: &str = "gcguard-restore";
/// How many keys a receipt names. An annotation holds 256 KiB.
const MAX_NAMED: usize = 100;

/// What the receipt of a change has, and that of a delete does not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// The first of the keys that were changed or removed.
    pub keys: Vec<String>,
    /// How many there were in all.
    pub count: usize,
    /// A digest of the names that `keys` leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    other_keys: Option<String>,
    /// The Secret's, before the change. While it still has this one, the change has not happened.
    pub resource_version: String,
    /// How long the old values had been in place. `None` unless an earlier change of each key was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lasted: Option<SignedDuration>,
    /// It was `undo restore` that replaced them.
    #[serde(default)]
    pub is_restore: bool,
}

impl Change {
    pub(super) fn of(secret: &FullObject, keys: &[String]) -> Self {
        let (named, others) = keys.split_at(keys.len().min(MAX_NAMED));
        let others: Vec<&str> = others.iter().map(String::as_str).collect();
        Self {
            keys: named.iter().map(|key| prose(key).into()).collect(),
            count: keys.len(),
            other_keys: (!others.is_empty()).then(|| digest(&others)),
            resource_version: secret.object.meta.resource_version.clone(),
            lasted: None,
            is_restore: false,
        }
    }

    /// The keys by which it is compared with other changes of its Secret. Those that it does not name count as one.
    fn compared_keys(&self) -> impl Iterator<Item = &String> {
        self.keys.iter().chain(&self.other_keys)
    }

    pub(super) fn title(&self, secret: &ObjectKey) -> String {
        let cause = if self.is_restore { "a restore's change" } else { "a change" };
        format!("{cause} to {secret} ({})", first_few(&self.keys, self.count))
    }
}

/// Why the old values of a change that deserves it were not saved.
#[derive(Debug, thiserror::Error)]
pub enum NotSaved {
    /// It is no failure, since the first old value of each key is saved.
    #[error("it changes too often. Earlier values are saved")]
    TooOften,
    #[error(transparent)]
    Failed(#[from] Error),
}

/// `owner` is the deploy tool's owner that lists the Secret.
pub(super) fn receipt(
    user: &str,
    secret: &FullObject,
    change: Change,
    owner: Option<&OwnerId>,
    keep: SignedDuration,
) -> Arc<Receipt> {
    let now = Timestamp::now();
    let until = now.checked_add(keep).unwrap_or(Timestamp::MAX);
    let plain = Receipt::by_hand(user, &secret.object, now, until);
    Arc::new(Receipt { owner: owner.map(OwnerName::of), references: Vec::new(), change: Some(change), ..plain })
}

/// The parts that hold these keys of the Secret. Its annotations are left out, since kubectl keeps all its data in one.
pub(super) fn pack(receipt: &Arc<Receipt>, secret: &FullObject, keys: &[String]) -> Vec<(Part, Vec<u8>)> {
    let data: Map<String, Value> =
        keys.iter().filter_map(|key| Some((key.clone(), value_of(secret, key)?.into()))).collect();
    let metadata = json!({
        "name": secret.key().name(), "namespace": secret.key().namespace(),
        "uid": secret.uid(), "creationTimestamp": secret.created(),
    });
    let mut bundle = Bundle::new(bundle::MAX_BYTES);
    let stored = json!({"metadata": metadata, "data": data}).to_string();
    bundle.add(&secret.resource, &secret.object, &stored, Priority::Essential);
    bundle.pack(receipt).parts
}

/// In base64. The API server can write an empty value as null.
pub(super) fn value_of<'a>(secret: &'a FullObject, key: &str) -> Option<&'a str> {
    secret.value["data"].get(key).map(|value| value.as_str().unwrap_or_default())
}

impl Undo {
    /// Saves the values that the update is about to replace, unless it is a controller's routine.
    pub async fn save_old_values(
        &self,
        update: &SecretUpdate,
        engine: &Engine,
        ctx: RequestContext<'_>,
    ) -> Result<(), NotSaved> {
        let key = &update.old.key;
        let listers = engine.source().index().listers(key);
        let is_worth_it = !update.dry_run
            && !update.keys.is_empty()
            && update.field_manager.as_deref() != Some(RESTORER)
            && self.covers(key.namespace(), engine)
            && writer::is_person_or_deploy_tool(update, &listers, ctx.policy);
        if !is_worth_it {
            tracing::debug!("undo does not save it");
            return Ok(());
        }
        let outcome = timeout(ctx.deadline, self.save_change(update, listers.first(), ctx)).await;
        let outcome = outcome.unwrap_or(Err(Error::Late.into()));
        if matches!(outcome, Err(NotSaved::Failed(_))) {
            self.failures.inc();
        }
        outcome
    }

    async fn save_change(
        &self,
        update: &SecretUpdate,
        owner: Option<&OwnerId>,
        ctx: RequestContext<'_>,
    ) -> Result<(), NotSaved> {
        let _turn = self.saves.acquire().await;
        let Some(secret) = self.stored_secret(update).await? else { return Ok(()) };
        let mut keys = update.keys.clone();
        keys.retain(|key| value_of(&secret, key).is_some());
        if keys.is_empty() {
            return Ok(());
        }
        let mut change = Change::of(&secret, &keys);
        change.lasted = room::time_in_place(&self.part_cache.lock(), secret.uid(), &change, ctx.now);
        let receipt = receipt(&update.user.name, &secret, change, owner, ctx.policy.undo.keep());
        let parts = pack(&receipt, &secret, &keys);
        let reservation = Reservation::new(&self.part_cache, &parts, |cache, weight| {
            room::check(cache, &receipt, weight, &ctx.policy.undo)
        })?;
        for (part, data) in &parts {
            part.store(&self.api, &self.namespace, data).await.map_err(Error::from)?;
        }
        reservation.confirm();
        Ok(())
    }

    /// A review only says where to look. `None` unless the API server has the very version that is being replaced. If it has
    /// a later one, this write loses its compare-and-swap, and its next try is reviewed again.
    async fn stored_secret(&self, SecretUpdate { old, .. }: &SecretUpdate) -> Result<Option<FullObject>, Error> {
        let all = Collection::new(Resource::new("", "v1", "Secret", "secrets"), old.key.namespace(), View::Whole);
        let version = &old.meta.resource_version;
        let Some(json) = self.api.find_cached(&all, old.key.name(), version).await? else { return Ok(None) };
        let secret = FullObject::parse(&all.resource, &json)?;
        let is_the_same = secret.uid() == old.meta.uid && secret.object.meta.resource_version == *version;
        Ok(is_the_same.then_some(secret))
    }
}
