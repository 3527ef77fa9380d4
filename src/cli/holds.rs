//! `gcguard holds`: what is held and why, and the way to let it through.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::flags::reason;
use super::fleet::{FleetFlags, Part};
use super::install::{Install, TeamFlags};
use super::output::{Style, age, print, print_json, ragged_table, remark, table};
use super::probe::inquire;
use crate::cluster::api::{Api, CallError, Collection, Reply, View, Write, served_version};
use crate::decision::supervision::ASK;
use crate::formats::text::{count, first_few, plain, prose};
use crate::model::shell::command;
use crate::model::{Message, OwnerId, RuleId, message};
use crate::server::webhook::Inquiry;
use crate::state::holds::config_map::{self, HoldsConfigMap, NAME, RELEASE, RELEASED_BY};
use crate::state::holds::{Hold, Item, Shown, State, TeamRelease, Unit, release_advice, release_command};
use crate::team::{Ask, Client};
use crate::tools::{Pick, Query, adapter};

/// How long a replica gets to take a release up.
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(20);

const HEADER: [&str; 6] = ["ID", "STATE", "RULE", "REFUSED", "AGE", "ON"];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(clap::Args)]
struct ListArgs {
    #[command(flatten)]
    common: TeamFlags,
    #[command(flatten)]
    fleet: FleetFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the plans and budgets that are held, released or being counted. This is the default
    List(ListArgs),
    /// Show all that one hold has refused, and the workloads that would go
    Show {
        id: String,
        #[command(flatten)]
        team: Team,
        #[command(flatten)]
        common: TeamFlags,
    },
    /// Let through what a hold lists now, and nothing later
    Release {
        id: String,
        /// Why, for the audit log
        #[arg(long, value_name = "TEXT", value_parser = reason)]
        reason: String,
        #[command(flatten)]
        team: Team,
        #[command(flatten)]
        common: TeamFlags,
    },
}

/// A refusal cannot tell who will run its command, so it names both gcguard's namespace and a team's.
#[derive(clap::Args)]
struct Team {
    /// Your team's namespace, for when you lack the rights in gcguard's [default: your context's]
    #[arg(long = "team", id = "team", value_name = "NAMESPACE")]
    namespace: Option<String>,
}

/// A connection to the cluster, with gcguard's namespace.
struct Session<'a> {
    api: Api,
    namespace: String,
    /// The caller may list webhook configurations.
    is_administrator: bool,
    team: Option<String>,
    common: &'a TeamFlags,
}

pub async fn run(Args { action, list }: Args) -> Result<ExitCode> {
    match action.unwrap_or(Action::List(list)) {
        Action::List(ListArgs { common, fleet }) => match fleet.fleet(&common.connection)? {
            Some(fleet) => {
                let ask = async |connection| {
                    Ok(Session::open(&TeamFlags { connection, ..common.clone() }).await?.visible().await?.part())
                };
                fleet.ask(ask).await.print(&HEADER, &common.format)
            }
            None => Session::open(&common).await?.list().await,
        },
        Action::Show { id, team, common } => Session::open(&common).await?.with(team).show(&id).await,
        Action::Release { id, reason, team, common } => {
            Session::open(&common).await?.with(team).release(&id, &reason).await
        }
    }
}

/// Also for `gcguard allow --hold`.
pub async fn release(id: String, reason: String, common: TeamFlags) -> Result<ExitCode> {
    Session::open(&common).await?.release(&id, &reason).await
}

fn to_json(id: &str, shown: &Shown) -> Value {
    let mut value = json!(shown);
    value["id"] = id.into();
    value
}

/// The holds that the caller may see.
struct VisibleHolds {
    holds: BTreeMap<String, Shown>,
    /// The keys that this release cannot read.
    unreadable: Vec<String>,
    /// For a team: the namespace that the holds are narrowed to.
    team: Option<String>,
}

impl VisibleHolds {
    fn part(&self) -> Part {
        let now = Timestamp::now();
        // The count of a prune lasts a minute, and there is nothing to release in it.
        let mut holds: Vec<_> = self
            .holds
            .iter()
            .filter(|(_, shown)| shown.hold.rule != RuleId::MassPrune && !shown.hold.is_inheritance())
            .collect();
        holds.sort_by_key(|(_, shown)| (!shown.is_held(), shown.hold.since));
        let rows = holds.iter().map(|&(id, Shown { state, unit, hold, .. })| {
            let refused = unit.count(hold.weight(Item::is_waiting));
            let since = age(now.duration_since(hold.since));
            vec![id.clone(), state.to_string(), hold.rule.to_string(), refused, since, hold.subject.clone()]
        });
        let damaged = |id: &String| format!("the key {} is damaged, or needs a later release of gcguard", prose(id));
        Part {
            rows: rows.collect(),
            items: holds.iter().map(|(id, hold)| to_json(id, hold)).collect(),
            remarks: self.unreadable.iter().map(damaged).collect(),
            exit_code: if self.unreadable.is_empty() { 0 } else { 2 },
        }
    }
}

impl<'a> Session<'a> {
    async fn open(common: &'a TeamFlags) -> Result<Self> {
        let api = common.connection.connect().await?;
        let Install { namespace, webhooks, .. } = Install::find(&api, common.namespace.as_deref()).await;
        Ok(Self { api, namespace, is_administrator: webhooks.is_some(), team: None, common })
    }

    fn with(self, team: Team) -> Self {
        Self { team: team.namespace, ..self }
    }

    /// The team's namespace, in which a replica is asked: `--team`, or else the context's. But if the caller may read
    /// ConfigMaps in the namespace of `-n` and the holds are not there, `-n` has named the team's and not gcguard's.
    fn team_namespace(&self, stored: &Result<HoldsConfigMap>) -> &str {
        let has_named_it = stored.as_ref().is_ok_and(|stored| stored.object.is_none());
        self.team.as_deref().unwrap_or(if has_named_it { &self.namespace } else { self.api.default_namespace() })
    }

    async fn read(&self) -> Result<HoldsConfigMap> {
        let stored = HoldsConfigMap::read(&self.api, &self.namespace).await;
        stored.map_err(|error| anyhow!("cannot read the ConfigMap {}/{NAME}: {}", self.namespace, error.in_detail()))
    }

    /// Every hold, from the ConfigMap. If that is missing or may not be read, a replica is asked for the team's own.
    async fn visible(&self) -> Result<VisibleHolds> {
        let stored = self.read().await;
        if !stored.as_ref().is_ok_and(|stored| stored.object.is_some()) {
            let team = self.team_namespace(&stored);
            match (inquire(&self.api, team).await, &stored) {
                (Ok(Some(Inquiry { holds, .. })), _) => {
                    return Ok(VisibleHolds { holds, unreadable: Vec::new(), team: Some(team.into()) });
                }
                (_, Err(why)) => bail!("{why}. For what is held of a namespace of yours, give that with -n"),
                (_, Ok(_)) if self.is_administrator => {}
                (Ok(None), _) => bail!("gcguard did not answer, so it is not known what it holds"),
                (Err(why), _) => return Err(why),
            }
        }
        let HoldsConfigMap { table, unreadable, .. } = stored?;
        let holds = table.0.into_iter().map(|(id, hold)| (id, Shown::of(&hold))).collect();
        Ok(VisibleHolds { holds, unreadable: unreadable.into_keys().collect(), team: None })
    }

    fn no_such_hold(&self, id: &str) -> anyhow::Error {
        let list = command(["gcguard", "holds", "-n", self.team.as_ref().unwrap_or(&self.namespace)]);
        let why = format!("there is no hold {}. It may have ended by itself: see ", prose(id));
        self.common.connection.error(&message![why, list])
    }

    async fn list(&self) -> Result<ExitCode> {
        let visible = self.visible().await?;
        let Part { rows, items, remarks, exit_code } = visible.part();
        if self.common.format.is_json() {
            print_json(&json!({ "holds": items }))?;
        } else if rows.is_empty() {
            print(&format!(
                "Nothing is held in the namespace {}.\n",
                prose(visible.team.as_ref().unwrap_or(&self.namespace))
            ))?;
        } else {
            print(&ragged_table(&HEADER, rows))?;
        }
        for text in remarks {
            remark(&format!("gcguard: {text}"));
        }
        Ok(ExitCode::from(exit_code))
    }

    async fn show(&self, id: &str) -> Result<ExitCode> {
        let VisibleHolds { holds, team, .. } = self.visible().await?;
        let shown @ Shown { hold, .. } = holds.get(id).ok_or_else(|| self.no_such_hold(id))?;
        if self.common.format.is_json() {
            return print_json(&to_json(id, shown)).map(|()| ExitCode::SUCCESS);
        }
        let state = if shown.is_held() { Style::Bad } else { Style::Good }.paint(&shown.state.to_string());
        let mut text = format!("{state}: [{}] {}\n\n", hold.rule, plain(&why(shown)));
        let rows = hold.items.iter().map(|item @ Item { target, .. }| {
            let state = match item.state {
                State::Spent => "deleted",
                State::Released => "released",
                _ => "refused",
            };
            let detail = match shown.unit {
                Unit::App => first_few(&target.takes, target.workloads),
                Unit::Item => target.namespace.clone().unwrap_or_default(),
            };
            [state.into(), target.name.clone(), detail]
        });
        let header = match shown.unit {
            Unit::App => ["STATE", "APP", "WORKLOADS"],
            Unit::Item => ["STATE", "ITEM", "NAMESPACE"],
        };
        text += &table(header, rows);
        if let Some(release) = &hold.release {
            let by = if release.by.is_empty() { "someone" } else { &release.by };
            writeln!(text, "\nReleased at {:.0} by {}: {}", release.time, plain(by), plain(&release.reason))?;
        }
        let must_ask = shown.is_held() && self.is_supervised(team.as_deref()).await;
        if let Some(team) = team {
            write!(text, "\nOnly the part in the namespace {} is shown. ", prose(&team))?;
            let way = if must_ask {
                ASK.into()
            } else if shown.is_held() && hold.namespaces_of_apps().is_some() {
                let release = release_command(id, &["-n", &team]);
                message!["If you are an admin wherever the rest is, and it is meant, run ", release]
            } else {
                "Whoever runs gcguard can release a hold.".into()
            };
            writeln!(text, "{}", self.common.connection.line(&way))?;
        } else if must_ask {
            writeln!(text, "\n{ASK}")?;
        } else if shown.is_held() {
            writeln!(text, "\n{}", self.common.connection.line(&release_advice(id, &self.namespace)))?;
        }
        print(&text).map(|()| ExitCode::SUCCESS)
    }

    /// A replica is asked, since a team cannot read the policy.
    async fn is_supervised(&self, team: Option<&str>) -> bool {
        let inquiry = inquire(&self.api, team.unwrap_or(&self.namespace)).await;
        inquiry.ok().flatten().is_some_and(|inquiry| inquiry.is_supervised)
    }

    async fn release(&self, id: &str, reason: &str) -> Result<ExitCode> {
        let stored = self.read().await;
        let team = self.team_namespace(&stored);
        if !stored.as_ref().is_ok_and(|stored| stored.object.is_some()) {
            let has_no_holds = self.is_administrator && stored.is_ok() && self.team.is_none();
            if !has_no_holds && let Some(client) = Client::of_admin(&self.api, team).await? {
                return self.release_as_team(&client, id, reason).await;
            }
            if let Err(why) = &stored {
                bail!("{why}. Only a namespace's admin can release its budget, and you are not one of {}", prose(team));
            }
        }
        let before = stored?.table.0.remove(id).ok_or_else(|| self.no_such_hold(id))?;
        let by = self.api.own_user().await.unwrap_or_default().name;
        if !before.items.iter().any(Item::is_waiting) {
            bail!("nothing is refused in {}: it is {}", prose(id), before.state());
        }
        let released = Unit::of(&before).count(before.weight(Item::is_waiting));
        let annotations = json!({ format!("{RELEASE}{id}"): reason, format!("{RELEASED_BY}{id}"): by });
        let holds = config_map::collection(&self.namespace);
        let patch = json!({"metadata": {"annotations": annotations}});
        let reply = self.api.write(&holds, Write::MergePatch(NAME), &patch).await.map_err(CallError::from);
        // Some teams may read every ConfigMap.
        if reply.as_ref().is_ok_and(|reply| reply.status == 403)
            && let Some(client) = Client::of_admin(&self.api, team).await?
        {
            return self.release_as_team(&client, id, reason).await;
        }
        reply.and_then(Reply::success).map_err(|why| anyhow!("cannot store the release: {why}"))?;
        let began = Instant::now();
        let hold = loop {
            match self.read().await?.table.0.remove(id) {
                Some(hold) if hold.release != before.release => break hold,
                // The hold is gone already: its parent retried at once, and carried the plan out.
                None => break Hold { items: Vec::new(), ..before },
                _ if began.elapsed() < CONFIRM_TIMEOUT => tokio::time::sleep(Duration::from_millis(100)).await,
                _ => {
                    let status = command(["gcguard", "status", "-n", &self.namespace]);
                    let why = message!["the release is stored, but no replica has taken it up: see ", status];
                    remark(&format!("gcguard: {}", self.common.connection.aim(&why)));
                    return Ok(ExitCode::from(1));
                }
            }
        };
        self.report_release(id, &hold, &released).await
    }

    async fn release_as_team(&self, client: &Client, id: &str, reason: &str) -> Result<ExitCode> {
        let ask = || Ask::Release { id: id.into(), reason: reason.into() };
        let mut answer = client.ask(ask()).await;
        if let Ok(TeamRelease::AlsoIn(others)) = answer {
            answer = client.ask_for_all(ask(), &others).await;
        }
        match answer.map_err(|why| anyhow!("cannot release {}: {why}", prose(id)))? {
            TeamRelease::Done(hold) => self.report_release(id, &hold, &Unit::App.count(hold.weight(|_| true))).await,
            TeamRelease::AlsoIn(_) => bail!("cannot release {}: it has changed meanwhile. Try again", prose(id)),
        }
    }

    async fn report_release(&self, id: &str, hold: &Hold, released: &str) -> Result<ExitCode> {
        let steps = self.wake_parents(hold).await;
        if self.common.format.is_json() {
            let steps: Vec<String> = steps.iter().map(|step| self.common.connection.aim(step).to_string()).collect();
            print_json(&json!({ "hold": to_json(id, &Shown::of(hold)), "retry": steps }))?;
        } else {
            let steps: Vec<String> = steps.iter().map(|step| self.common.connection.line(step) + "\n").collect();
            print(&format!("Released {released} on {}.\n{}", plain(&hold.subject), steps.concat()))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Asks each parent to reconcile now, since a controller that was refused may back off for an hour. Returns a line
    /// for each: that it was asked, or what the user has to run.
    async fn wake_parents(&self, hold: &Hold) -> Vec<Message> {
        let mut parents: Vec<_> =
            hold.items.iter().filter_map(|item| Some(item.target.parent.as_ref()?.id())).collect();
        parents.sort_unstable();
        parents.dedup();
        let mut steps = Vec::new();
        if parents.is_empty() && !hold.items.is_empty() {
            steps.push("Run the refused command again.".into());
        }
        for parent in parents {
            steps.push(match self.wake(&parent).await {
                Some(()) => format!("{parent} has been asked to try again.").into(),
                None => message![format!("For {parent}, "), adapter(parent.tool).advisor.retry(&parent).advice],
            });
        }
        steps
    }

    /// Sets the annotation that makes the parent's controller reconcile it. `None` if that could not be done.
    async fn wake(&self, parent: &OwnerId) -> Option<()> {
        let mark = adapter(parent.tool).advisor.retry(parent).wake_mark?;
        let Query { kind, namespace, pick: Pick::Name(name) } =
            adapter(parent.tool).reader.queries(parent, None).pop()?
        else {
            return None;
        };
        let Ok(Some(resource)) = served_version(&self.api, kind).await else { return None };
        let collection = Collection::new(resource, &namespace, View::Metadata);
        let patch = json!({"metadata": {"annotations": {mark: Timestamp::now()}}});
        let reply = self.api.write(&collection, Write::MergePatch(&name), &patch).await.ok()?;
        reply.status.is_success().then_some(())
    }
}

fn why(Shown { hold, apps, unit, .. }: &Shown) -> String {
    let Hold { subject, limit, .. } = hold;
    if *unit == Unit::Item {
        format!("{subject}, has lately spent {apps} of a budget of {}.", limit.saturating_sub(1))
    } else if hold.rule == RuleId::DeleteBudget {
        let spent = count(*apps, "running app");
        format!("{subject} has lately taken down {spent}, of a budget of {}.", limit.saturating_sub(1))
    } else {
        format!("{subject} is deleting {}. From {limit} on, a plan needs a release.", count(*apps, "app"))
    }
}
