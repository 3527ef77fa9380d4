//! What is audited. Each kind of event says which lines it leaves, and on which object.

use jiff::Timestamp;

use super::line::{Line, Requester, SCHEMA_VERSION};
use crate::holds::{Change, Changed, Item, State, release_advice};
use crate::model::{Action, Decision, Finding, Object, Request, RuleId, Verdict};
use crate::text::{first_few, plain};

pub enum AuditEvent<'a> {
    /// An admission review, with a line for each finding.
    Review { uid: &'a str, request: &'a Request, decision: &'a Decision },
    /// `by` is what the ConfigMap says, and may be empty.
    Pause { change: PauseChange, config_map: &'a Object, by: &'a str, summary: &'a str },
    /// A plan or a budget came to be held, was released, or ended by itself.
    Hold { changed: &'a Changed, namespace: &'a str },
}

#[derive(Clone, Copy)]
pub enum PauseChange {
    Started,
    Resumed,
    Expired,
}

impl PauseChange {
    fn operation(self) -> &'static str {
        match self {
            Self::Started => "PAUSE",
            Self::Resumed => "RESUME",
            Self::Expired => "EXPIRE",
        }
    }
}

impl AuditEvent<'_> {
    /// The object that it is about, and the version of its API.
    pub(super) fn object(&self) -> (&Object, &str) {
        match self {
            Self::Review { request, .. } => (&request.object, &request.version),
            Self::Pause { config_map, .. } => (config_map, "v1"),
            Self::Hold { changed, .. } => (&changed.config_map, "v1"),
        }
    }

    pub(super) fn lines(&self, time: Timestamp) -> Vec<Line> {
        match *self {
            Self::Review { uid, request, decision } => Line::all(uid, request, decision, time),
            Self::Pause { change, config_map, by, summary } => {
                let finding = Finding::new(RuleId::Pause, summary.to_owned(), String::new());
                vec![Line::of_own(change.operation(), config_map, by, &finding, time)]
            }
            Self::Hold { changed, namespace } => vec![hold_line(changed, namespace, time)],
        }
    }
}

impl Line {
    /// About gcguard's own state, which this ConfigMap keeps.
    fn of_own(operation: &'static str, config_map: &Object, by: &str, finding: &Finding, time: Timestamp) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            time,
            verdict: Verdict::Audit,
            rule: finding.rule,
            operation,
            dry_run: false,
            user: Requester { name: if by.is_empty() { "unknown" } else { by }.into(), groups: Vec::new() },
            object: config_map.into(),
            owners: Vec::new(),
            message: finding.message(),
            enforced: Action::Audit,
            override_reason: None,
            scale: None,
            request_uid: String::new(),
        }
    }
}

fn hold_line(Changed { change, id, hold, config_map }: &Changed, namespace: &str, time: Timestamp) -> Line {
    let names = |is_meant: fn(&Item) -> bool| {
        let names: Vec<_> =
            hold.items.iter().filter(|item| is_meant(item)).map(|item| plain(&item.target.name)).collect();
        first_few(&names, names.len())
    };
    let (name, release) = (plain(&format!("{id}, on {}", hold.subject)).into_owned(), hold.release.as_ref());
    let (operation, summary, remedy) = match change {
        Change::Held => (
            "HOLD",
            format!("The hold {name}, has begun with {}.", names(Item::is_waiting)),
            release_advice(id, namespace),
        ),
        Change::Released => (
            "RELEASE",
            format!("The hold {name}, was released for {}.", names(|it| it.state == State::Released)),
            String::new(),
        ),
        Change::Ended => ("END", format!("The hold {name}, has ended by itself."), String::new()),
    };
    let release = release.filter(|_| *change == Change::Released);
    let by = release.map_or("gcguard", |release| &release.by);
    let line = Line::of_own(operation, config_map, by, &Finding::new(hold.rule, summary, remedy), time);
    let verdict = if release.is_some() { Verdict::Override } else { Verdict::Audit };
    Line { verdict, override_reason: release.map(|release| release.reason.clone()), ..line }
}
