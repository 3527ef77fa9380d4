//! `gcguard undo restore`. It keeps no state: each step looks at what is live, so a second run takes up where one has stopped.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::Options;
use super::claims::advice_on_stand_in;
use super::contents::Contents;
use super::outcome::{Outcome, tell};
use super::owners::replaced;
use super::store::{CALLS, Store};
use crate::api::{Reply, Write};
use crate::cli::Failure;
use crate::cli::output::progress_bar;
use crate::model::{Detail, ObjectKey};
use crate::shell::kubectl;
use crate::text::prose;
use crate::tools::owner_of_record;
use crate::undo::parts::Saved;
use crate::undo::revival::{Rank, is_same, manifest, rank, without_addresses};

/// An object that has this field manager was made by a restore, which has yet to give it its old ones.
const UNFINISHED: &str = "gcguard-undo";
const POLL: Duration = Duration::from_millis(200);

pub struct Restore<'a> {
    pub(super) store: &'a Store<'a>,
    pub(super) options: &'a Options,
    /// All of the mistake, also what is not chosen.
    all: &'a [Saved],
    deadline: Instant,
}

pub async fn run(store: &Store<'_>, id: &str, options: &Options) -> Result<ExitCode, Failure> {
    let bar = progress_bar()?;
    let deadline = || Instant::now().checked_add(options.timeout).ok_or("--timeout is too long");
    let waiting = deadline()?;
    let (mistake, contents) = loop {
        let mistake = store.find(id).await?;
        let contents = Contents::of(&mistake, store).await?;
        let restore = Restore { store, options, all: &contents.objects, deadline: waiting };
        // More of the mistake may be saved while it is still going on, so it is read again after a wait.
        if options.dry_run || !restore.await_the_end(&restore.chosen().await?, &bar).await? {
            break (mistake, contents);
        }
    };
    let restore = Restore { store, options, all: &contents.objects, deadline: deadline()? };
    let outcomes = restore.restore(&restore.chosen().await?, &bar).await;
    bar.finish_and_clear();
    let is_whole = tell(&outcomes, &mistake, &contents, options, store).await?;
    Ok(ExitCode::from(u8::from(!is_whole)))
}

fn is_terminating(live: &Value) -> bool {
    !live["metadata"]["deletionTimestamp"].is_null()
}

impl<'a> Restore<'a> {
    pub(super) fn has(&self, key: &ObjectKey) -> bool {
        self.all.iter().any(|saved| saved.object.key == *key)
    }

    /// Gives whether there is time for another try.
    pub(super) async fn pause(&self) -> bool {
        tokio::time::sleep(POLL).await;
        Instant::now() < self.deadline
    }

    pub(super) async fn live(&self, saved: &Saved) -> Result<Option<Value>, String> {
        let text = self.store.api.get(&saved.collection(), saved.object.key.name()).await;
        Ok(text
            .map_err(|error| format!("it cannot be read: {}", error.in_detail()))?
            .as_deref()
            .map(crate::json::parse)
            .transpose()?)
    }

    async fn chosen(&self) -> Result<Vec<&'a Saved>, String> {
        let discovered = self.store.catalog.discovered(None).await.map_err(|error| error.in_detail())?;
        let mut keys = BTreeSet::new();
        for pick in &self.options.only {
            let (kind, name) = pick.split_once('/').map_or((&**pick, None), |(kind, name)| (kind, Some(name)));
            // A type whose CRD is gone has no short names.
            let served = discovered.types.named(kind).unwrap_or_default();
            let is_meant = |Saved { resource, object, .. }: &&Saved| {
                let has_type = [&resource.kind, &resource.plural].iter().any(|own| own.eq_ignore_ascii_case(kind))
                    || served.iter().any(|it| object.key.is(&it.resource.group, &it.resource.kind));
                has_type && name.is_none_or(|name| name == object.key.name())
            };
            let found: Vec<&ObjectKey> = self.all.iter().filter(is_meant).map(|saved| &saved.object.key).collect();
            if found.is_empty() {
                return Err(format!("this ID has no {}", prose(pick)));
            }
            keys.extend(found);
        }
        let is_needed = |saved: &Saved| match (&saved.object.detail, &saved.object.key) {
            (_, key) if self.options.only.is_empty() || keys.contains(key) => true,
            (Detail::Defines(resource), _) => keys.iter().any(|it| it.is(&resource.group, &resource.kind)),
            (_, key) => key.is_namespace() && keys.iter().any(|it| it.namespace() == key.name()),
        };
        Ok(self.all.iter().filter(|saved| is_needed(saved)).collect())
    }

    /// Waits for each Namespace, CRD and owner that is still terminating, since it would delete again what is restored.
    /// Gives whether there was one.
    async fn await_the_end(&self, chosen: &[&Saved], bar: &ProgressBar) -> Result<bool, String> {
        let mut has_waited = false;
        let owners = self.all.iter().filter(|saved| rank(&saved.object) == Rank::Owner);
        for saved in chosen.iter().copied().filter(|saved| rank(&saved.object) == Rank::Container).chain(owners) {
            let key = &saved.object.key;
            while self.live(saved).await.ok().flatten().as_ref().is_some_and(is_terminating) {
                bar.set_message(format!("Waiting until {key} has gone"));
                has_waited = true;
                if !self.pause().await {
                    let look = self.store.common.connection.aim(&kubectl("describe", key, &[]));
                    return Err(format!("{key} is still terminating, so nothing was restored. See why with {look}"));
                }
            }
        }
        Ok(has_waited)
    }

    async fn restore(&self, chosen: &[&Saved], bar: &ProgressBar) -> Vec<(ObjectKey, Outcome)> {
        bar.set_message("Restoring");
        bar.set_length(chosen.len() as u64);
        let (replaced, mut outcomes) = (replaced(self.all, self.store).await, Vec::<(&Saved, Outcome)>::new());
        for stage in chosen.chunk_by(|one, other| rank(&one.object) == rank(&other.object)) {
            let is_blocking = |(saved, outcome): &&(&Saved, Outcome)| {
                matches!(outcome, Outcome::Failed(_))
                    && (saved.object.key.is_pvc() || saved.object.key.is("", "Secret"))
            };
            let blocker = outcomes.iter().find(is_blocking).map(|(saved, _)| saved.object.key.clone());
            // A type may not be served yet, and a Pod needs the ServiceAccount that a new Namespace is about to get.
            let patience = Instant::now() + Duration::from_secs(10);
            let steps = stage.iter().map(async |saved| {
                let outcome = match (&blocker, owner_of_record(&saved.object).filter(|it| replaced.contains(it))) {
                    (_, Some(owner)) => Outcome::LeftOut(format!("{owner} has been installed again")),
                    (Some(blocker), _) if rank(&saved.object) > Rank::Data => {
                        Outcome::Failed(format!("it waits for {blocker}, or it could make a new one"))
                    }
                    _ => self.one(saved, patience).await.unwrap_or_else(Outcome::Failed),
                };
                bar.inc(1);
                (*saved, outcome)
            });
            let done: Vec<_> = stream::iter(steps).buffered(CALLS).collect().await;
            outcomes.extend(done);
        }
        // Those that came before their owners.
        for (saved, outcome) in outcomes.iter_mut().filter(|(saved, _)| !saved.object.meta.owner_references.is_empty())
        {
            if !self.options.dry_run
                && let Err(why) = self.finish(saved).await
            {
                *outcome = Outcome::Failed(why);
            }
        }
        outcomes.into_iter().map(|(saved, outcome)| (saved.object.key.clone(), outcome)).collect()
    }

    async fn one(&self, saved: &Saved, patience: Instant) -> Result<Outcome, String> {
        let (key, mut live) = (&saved.object.key, self.live(saved).await?);
        while live.as_ref().is_some_and(is_terminating) && !self.options.dry_run {
            if !self.pause().await {
                let hint = if key.is_pvc() { ", as it is while a Pod uses it" } else { "" };
                return Err(format!("it is still terminating{hint}. See why with {}", kubectl("describe", key, &[])));
            }
            live = self.live(saved).await?;
        }
        let outcome = match live.filter(|live| !is_terminating(live)) {
            Some(live) if live["metadata"]["uid"] == *saved.object.meta.uid && !self.is_going(saved).await => {
                return Ok(Outcome::There);
            }
            Some(live) if live["metadata"]["uid"] == *saved.object.meta.uid => return Ok(Outcome::Restored),
            Some(live) if is_unfinished(&live) || is_same(saved, &live) => Outcome::There,
            Some(_) if key.is_pvc() => return Ok(Outcome::LeftOut(advice_on_stand_in(key))),
            Some(_) => {
                let delete = kubectl("delete", key, &[]);
                return Ok(Outcome::LeftOut(format!(
                    "another is in its place. To have the old one, run {delete} and restore again"
                )));
            }
            None => match self.reserve_volume(saved).await? {
                Some(obstacle) => return Ok(Outcome::LeftOut(obstacle)),
                None if self.options.dry_run => return Ok(Outcome::Restored),
                None => self.create(saved, patience).await?,
            },
        };
        if saved.object.meta.owner_references.is_empty() && !self.options.dry_run {
            self.finish(saved).await?;
        }
        self.await_binding(saved).await.map(|()| outcome)
    }

    /// Only a dry run meets an object whose Namespace is still terminating.
    async fn is_going(&self, saved: &Saved) -> bool {
        let (namespace, now) = (ObjectKey::of_namespace(saved.object.key.namespace()), tokio::time::Instant::now());
        self.options.dry_run
            && self.store.catalog.object(&namespace, now).await.ok().flatten().is_some_and(|it| it.is_terminating())
    }

    async fn write(&self, saved: &Saved, write: Write<'_>, body: &Value) -> Result<Reply, String> {
        self.store.api.write_as(UNFINISHED, &saved.collection(), write, body).await.map_err(|error| error.in_detail())
    }

    async fn create(&self, saved: &Saved, patience: Instant) -> Result<Outcome, String> {
        let (key, mut body, mut outcome) = (&saved.object.key, manifest(saved), Outcome::Restored);
        loop {
            let reply = self.write(saved, Write::Create, &body).await?;
            let is_early = reply.status == 404 || (reply.status == 403 && reply.body.contains("service account"));
            match reply.status.as_u16() {
                422 if key.is("", "Service") && outcome == Outcome::Restored => {
                    (body, outcome) = (without_addresses(body), Outcome::Readdressed);
                }
                _ if is_early && Instant::now() < patience => tokio::time::sleep(POLL).await,
                // What the API server says of an invalid Secret can quote it.
                code @ (400 | 422) if key.is("", "Secret") => return Err(format!("the API server answered {code}")),
                _ => return reply.success().map(|_| outcome),
            }
        }
    }

    /// Gives an object that a restore has made its owner references, and then its old field managers.
    async fn finish(&self, saved: &Saved) -> Result<(), String> {
        let Some(live) = self.live(saved).await.ok().flatten().filter(is_unfinished) else { return Ok(()) };
        let (name, uid, old) = (saved.object.key.name(), &live["metadata"]["uid"], &saved.value["metadata"]);
        let managers = old["managedFields"].as_array().into_iter().flatten().filter(|it| it["subresource"] != "status");
        let (mut managers, mut references) = (json!(managers.collect::<Vec<_>>()).to_string(), Vec::new());
        for (reference, written) in
            saved.object.meta.owner_references.iter().zip(old["ownerReferences"].as_array().into_iter().flatten())
        {
            let found = self
                .store
                .catalog
                .object(&reference.key(saved.object.key.namespace()), tokio::time::Instant::now())
                .await;
            let owner = found.map_err(|error| format!("its owner cannot be read: {}", error.in_detail()))?;
            let is_saved = self.all.iter().any(|it| it.object.meta.uid == reference.uid);
            if is_saved && owner.is_none() && self.options.only.is_empty() {
                return Err(format!("it is back, but its owner {} is not", prose(&reference.name)));
            }
            // With a UID that has gone, the garbage collector would delete it again.
            if let Some(owner) = owner.filter(|it| !it.is_terminating() && (is_saved || it.meta.uid == reference.uid)) {
                managers = managers.replace(&reference.uid, &owner.meta.uid);
                let mut written = written.clone();
                written["uid"] = owner.meta.uid.into();
                references.push(written);
            }
        }
        // An empty list would leave them as they are.
        let managers: Value = crate::json::parse(if managers == "[]" { "[{}]" } else { &managers })?;
        let mut patches =
            Vec::from_iter((!references.is_empty()).then(|| json!({"uid": uid, "ownerReferences": references})));
        patches.push(json!({"uid": uid, "managedFields": managers}));
        for metadata in patches {
            let reply = self.write(saved, Write::MergePatch(name), &json!({"metadata": metadata})).await?;
            reply.success().map_err(|why| format!("it is back, but without its owners or field managers: {why}"))?;
        }
        Ok(())
    }
}

fn is_unfinished(live: &Value) -> bool {
    live["metadata"]["managedFields"].as_array().into_iter().flatten().any(|it| it["manager"] == UNFINISHED)
}
