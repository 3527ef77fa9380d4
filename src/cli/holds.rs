//! `gcguard holds`: what is held and why, and the way to let it through.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Failure;
use super::flags::reason;
use super::install::{Install, Viewpoint, inquire};
use super::output::{Style, age, print, print_json, remark, table, with_commands};
use crate::cluster::api::{Api, Collection, Reply, View, Write, served_version};
use crate::formats::text::{count, first_few, plain, prose};
use crate::model::shell::command;
use crate::model::{OwnerId, RuleId};
use crate::server::webhook::Inquiry;
use crate::state::holds::config_map::{self, HoldsConfigMap, NAME, RELEASE, RELEASED_BY};
use crate::state::holds::{Hold, Item, Shown, State, release_advice};
use crate::tools::{Pick, Query, adapter};

/// How long a replica gets to take a release up.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    common: Viewpoint,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the plans and budgets that are held, released or being counted. This is the default
    List(Viewpoint),
    /// Show all that one hold has refused, and the workloads that would go
    Show {
        id: String,
        #[command(flatten)]
        common: Viewpoint,
    },
    /// Let through what a hold lists now, and nothing later
    Release {
        id: String,
        /// Why, for the audit log
        #[arg(long, value_name = "TEXT", value_parser = reason)]
        reason: String,
        #[command(flatten)]
        common: Viewpoint,
    },
}

struct Place<'a> {
    api: Api,
    namespace: String,
    is_administrator: bool,
    common: &'a Viewpoint,
}

pub async fn run(Args { action, common }: Args) -> Result<ExitCode, Failure> {
    match action.unwrap_or(Action::List(common)) {
        Action::List(common) => Place::of(&common).await?.list().await,
        Action::Show { id, common } => Place::of(&common).await?.show(&id).await,
        Action::Release { id, reason, common } => Place::of(&common).await?.release(&id, &reason).await,
    }
}

fn to_json(id: &str, shown: &Shown) -> Value {
    let mut value = json!(shown);
    value["id"] = id.into();
    value
}

/// The holds that the caller may see.
struct Seen {
    holds: BTreeMap<String, Shown>,
    /// The keys that this release cannot read.
    unreadable: Vec<String>,
    /// The namespace that they are narrowed to.
    team: Option<String>,
}

impl<'a> Place<'a> {
    async fn of(common: &'a Viewpoint) -> Result<Self, Failure> {
        let api = common.connection.connect().await?;
        let Install { namespace, webhooks, .. } = Install::find(&api, common.namespace.as_deref()).await;
        Ok(Self { api, namespace, is_administrator: webhooks.is_some(), common })
    }

    async fn read(&self) -> Result<HoldsConfigMap, String> {
        let stored = HoldsConfigMap::read(&self.api, &self.namespace).await;
        stored.map_err(|error| format!("cannot read the ConfigMap {}/{NAME}: {}", self.namespace, error.in_detail()))
    }

    /// All of them from their ConfigMap, or else a team's own from a replica.
    async fn seen(&self) -> Result<Seen, String> {
        let stored = self.read().await;
        if !stored.as_ref().is_ok_and(|stored| stored.object.is_some()) {
            let team = if stored.is_ok() { &self.namespace } else { self.api.default_namespace() };
            match (inquire(&self.api, team).await, &stored) {
                (Ok(Some(Inquiry { holds, .. })), _) => {
                    return Ok(Seen { holds, unreadable: Vec::new(), team: Some(team.into()) });
                }
                (_, Err(why)) => {
                    return Err(format!("{why}. For what is held of a namespace of yours, give that with -n"));
                }
                (_, Ok(_)) if self.is_administrator => {}
                (Ok(None), _) => return Err("gcguard did not answer, so it is not known what it holds".into()),
                (Err(why), _) => return Err(why),
            }
        }
        let HoldsConfigMap { table, unreadable, .. } = stored?;
        let holds = table.0.into_iter().map(|(id, hold)| (id, Shown::of(&hold))).collect();
        Ok(Seen { holds, unreadable: unreadable.into_keys().collect(), team: None })
    }

    fn no_such_hold(&self, id: &str) -> String {
        let list = self.common.connection.aim(&command(["gcguard", "holds", "-n", &self.namespace]));
        format!("there is no hold {}. It may have ended by itself: see {list}", prose(id))
    }

    async fn list(&self) -> Result<ExitCode, Failure> {
        let (seen, now) = (self.seen().await?, Timestamp::now());
        // The count of a prune lasts a minute, and there is nothing to release in it.
        let mut holds: Vec<_> = seen.holds.iter().filter(|(_, it)| it.hold.rule != RuleId::MassPrune).collect();
        holds.sort_by_key(|(_, it)| (!it.is_held(), it.hold.since));
        if self.common.format.is_json() {
            print_json(&json!({ "holds": holds.iter().map(|(id, hold)| to_json(id, hold)).collect::<Vec<_>>() }))?;
        } else if holds.is_empty() {
            print(&format!(
                "Nothing is held in the namespace {}.\n",
                prose(seen.team.as_ref().unwrap_or(&self.namespace))
            ))?;
        } else {
            let rows = holds.into_iter().map(|(id, Shown { state, hold, .. })| {
                let (refused, since) = (hold.weight(Item::is_waiting).to_string(), age(now.duration_since(hold.since)));
                [id.clone(), state.clone(), hold.rule.to_string(), refused, since, hold.subject.clone()]
            });
            print(&table(["ID", "STATE", "RULE", "APPS REFUSED", "AGE", "ON"], rows))?;
        }
        for id in &seen.unreadable {
            remark(&format!("gcguard: the key {} is damaged, or needs a later release of gcguard", prose(id)));
        }
        Ok(ExitCode::from(if seen.unreadable.is_empty() { 0 } else { 2 }))
    }

    async fn show(&self, id: &str) -> Result<ExitCode, Failure> {
        let Seen { holds, team, .. } = self.seen().await?;
        let shown @ Shown { hold, .. } = holds.get(id).ok_or_else(|| self.no_such_hold(id))?;
        if self.common.format.is_json() {
            return print_json(&to_json(id, shown)).map(|()| ExitCode::SUCCESS);
        }
        let state = if shown.is_held() { Style::Bad } else { Style::Good }.paint(&shown.state);
        let mut text = format!("{state}: [{}] {}\n\n", hold.rule, plain(&why(shown)));
        let rows = hold.items.iter().map(|item @ Item { target, .. }| {
            let state = match item.state {
                State::Spent => "deleted",
                State::Released => "released",
                _ => "refused",
            };
            [state.into(), target.name.clone(), first_few(&target.takes, target.workloads)]
        });
        text += &table(["STATE", "APP", "WORKLOADS"], rows);
        if let Some(release) = &hold.release {
            let by = if release.by.is_empty() { "someone" } else { &release.by };
            writeln!(text, "\nReleased at {:.0} by {}: {}", release.time, plain(by), plain(&release.reason))?;
        }
        if let Some(team) = team {
            writeln!(
                text,
                "\nOnly the part in the namespace {} is shown. Whoever runs gcguard can release a hold.",
                prose(&team)
            )?;
        } else if shown.is_held() {
            writeln!(text, "\n{}", with_commands(&self.common.connection.aim(&release_advice(id, &self.namespace))))?;
        }
        print(&text).map(|()| ExitCode::SUCCESS)
    }

    async fn release(&self, id: &str, reason: &str) -> Result<ExitCode, Failure> {
        let before = self.read().await?.table.0.remove(id).ok_or_else(|| self.no_such_hold(id))?;
        let by = self.api.own_user().await.unwrap_or_default().name;
        if !before.items.iter().any(Item::is_waiting) {
            return Err(format!("nothing is refused in {}: it is {}", prose(id), before.state()).into());
        }
        let released = count(before.weight(Item::is_waiting), "app");
        let annotations = json!({ format!("{RELEASE}{id}"): reason, format!("{RELEASED_BY}{id}"): by });
        let (holds, patch) =
            (config_map::collection(&self.namespace), json!({"metadata": {"annotations": annotations}}));
        let reply = self.api.write(&holds, Write::MergePatch(NAME), &patch).await.map_err(|error| error.in_detail());
        reply
            .and_then(|reply| reply.success().map_err(|error| error.to_string()))
            .map_err(|why| format!("cannot store the release: {why}"))?;
        let began = Instant::now();
        let hold = loop {
            match self.read().await?.table.0.remove(id) {
                Some(hold) if hold.release != before.release => break hold,
                // Its parent was quick, and the plan has been carried out.
                None => break Hold { items: Vec::new(), ..before },
                _ if began.elapsed() < PATIENCE => tokio::time::sleep(Duration::from_millis(100)).await,
                _ => {
                    let status = self.common.connection.aim(&command(["gcguard", "status", "-n", &self.namespace]));
                    remark(&format!("gcguard: the release is stored, but no replica has taken it up: see {status}"));
                    return Ok(ExitCode::from(1));
                }
            }
        };
        let steps = self.wake_parents(&hold).await;
        if self.common.format.is_json() {
            print_json(&json!({ "hold": to_json(id, &Shown::of(&hold)), "retry": steps }))?;
        } else {
            let steps: Vec<String> = steps.iter().map(|step| with_commands(step) + "\n").collect();
            print(&format!("Released {released} on {}.\n{}", plain(&hold.subject), steps.concat()))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A controller that was refused may not try again for an hour. Gives what happens next, or is left to do.
    async fn wake_parents(&self, hold: &Hold) -> Vec<String> {
        let mut parents: Vec<_> =
            hold.items.iter().filter_map(|item| Some(item.target.parent.as_ref()?.id())).collect();
        parents.sort_unstable();
        parents.dedup();
        let mut steps = Vec::from_iter(
            (parents.is_empty() && !hold.items.is_empty()).then(|| "Run the refused command again.".to_owned()),
        );
        for parent in parents {
            steps.push(match self.wake(&parent).await {
                Some(()) => format!("{parent} has been asked to try again."),
                None => self
                    .common
                    .connection
                    .aim(&format!("For {parent}, {}", adapter(parent.tool).advisor.retry(&parent))),
            });
        }
        steps
    }

    async fn wake(&self, parent: &OwnerId) -> Option<()> {
        let mark = adapter(parent.tool).advisor.wake_mark(parent)?;
        let Query { kind, namespace, pick: Pick::Name(name) } =
            adapter(parent.tool).reader.queries(parent, None).pop()?
        else {
            return None;
        };
        let collection = Collection::new(served_version(&self.api, kind).await.ok()??, &namespace, View::Metadata);
        let patch = json!({"metadata": {"annotations": {mark: Timestamp::now()}}});
        self.api.write(&collection, Write::MergePatch(&name), &patch).await.ok()?.checked().ok().map(drop)
    }
}

fn why(Shown { hold, apps, .. }: &Shown) -> String {
    let (subject, limit) = (&hold.subject, hold.limit);
    if hold.rule == RuleId::DeleteBudget {
        let spent = count(*apps, "running app");
        format!("{subject} has lately taken down {spent}, of a budget of {}.", limit.saturating_sub(1))
    } else {
        format!("{subject} is deleting {}. From {limit} on, a plan needs a release.", count(*apps, "app"))
    }
}
