//! What is audited. Each kind of event says which lines it leaves, and on which object.

use jiff::Timestamp;

use super::line::{Line, MAX_OWNERS, Requester, SCHEMA_VERSION};
use crate::audit::attribution::Attribution;
use crate::formats::text::{first_few, plain};
use crate::model::{Action, Decision, Finding, Intent, Message, Object, OwnerClaim, Request, RuleId, Verdict};
use crate::state::holds::{Change, Changed, Item, State, release_advice};

pub enum AuditEvent<'a> {
    /// An admission review, with a line for each finding.
    Review { uid: &'a str, request: &'a Request, decision: &'a Decision },
    /// A real delete that passes, for the trail.
    Passed { uid: &'a str, request: &'a Request, whose: &'a Attribution },
    /// What became of a kept volume, or of saved objects.
    Undo { operation: &'static str, object: &'a Object, summary: &'a str },
    /// `by` is what the ConfigMap says, and may be empty.
    Pause { change: PauseChange, config_map: &'a Object, by: &'a str, summary: &'a str },
    /// A plan or a budget came to be held, was released, or ended by itself.
    Hold { changed: &'a Changed, namespace: &'a str },
}

/// Its name is the audit line's `operation`.
#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum PauseChange {
    #[strum(serialize = "PAUSE")]
    Started,
    #[strum(serialize = "RESUME")]
    Resumed,
    #[strum(serialize = "EXPIRE")]
    Expired,
}

impl AuditEvent<'_> {
    /// The object that it is about, and the version of its API.
    pub(super) fn object(&self) -> (&Object, &str) {
        match self {
            Self::Undo { object, .. } => (object, "v1"),
            Self::Review { request, .. } | Self::Passed { request, .. } => (&request.object, &request.version),
            Self::Pause { config_map, .. } => (config_map, "v1"),
            Self::Hold { changed, .. } => (&changed.config_map, "v1"),
        }
    }

    pub(super) fn lines(&self, time: Timestamp) -> Vec<Line> {
        match *self {
            Self::Review { uid, request, decision } => Line::all(uid, request, decision, time),
            Self::Passed { uid, request, whose } => Vec::from_iter(trail_line(uid, request, whose, time)),
            Self::Undo { operation, object, summary } => {
                let finding = Finding::new(RuleId::Undo, summary.to_owned(), String::new());
                vec![Line::of_own(operation, object, "gcguard", &finding, time)]
            }
            Self::Pause { change, config_map, by, summary } => {
                let finding = Finding::new(RuleId::Pause, summary.to_owned(), String::new());
                vec![Line::of_own(change.into(), config_map, by, &finding, time)]
            }
            Self::Hold { changed, namespace } => vec![hold_line(changed, namespace, time)],
        }
    }
}

impl Line {
    /// A line about gcguard's own state, such as a pause or a hold. `object` is where that state is stored.
    fn of_own(operation: &'static str, object: &Object, by: &str, finding: &Finding, time: Timestamp) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            time,
            cluster: None,
            verdict: Verdict::Audit.as_str(),
            rule: finding.rule,
            operation,
            dry_run: false,
            user: Requester { name: if by.is_empty() { "unknown" } else { by }.into(), groups: Vec::new() },
            object: object.into(),
            owners: Vec::new(),
            message: finding.message(),
            enforced: Action::Audit,
            override_reason: None,
            override_by: None,
            scale: None,
            unknown_hub: false,
            request_uid: String::new(),
        }
    }
}

/// `None` for an object that is nobody's, and takes nothing with it.
fn trail_line(uid: &str, request: &Request, whose: &Attribution, time: Timestamp) -> Option<Line> {
    let Request { object: object @ Object { key, .. }, user, .. } = request;
    let own = whose.record_of.iter().map(|owner| OwnerClaim { owner: owner.clone(), intent: Intent::Dropping });
    let owners: Vec<OwnerClaim> = own.chain(whose.listers.iter().cloned()).take(MAX_OWNERS).collect();
    let takes_others = key.is_namespace() || key.is_crd() || key.is_pvc();
    if object.is_terminating() || (owners.is_empty() && !takes_others) {
        return None;
    }
    let names = first_few(owners.iter().map(|claim| &claim.owner), owners.len());
    let of_owners = if owners.is_empty() { String::new() } else { format!(", of {names},") };
    let summary = format!("The delete of {key}{of_owners} was allowed.");
    Some(Line {
        verdict: "allow",
        user: Requester { name: user.name.clone(), groups: user.groups.clone() },
        owners: owners.iter().map(Into::into).collect(),
        unknown_hub: whose.lacks_hub && !user.is_control_plane(),
        request_uid: uid.into(),
        ..Line::of_own("DELETE", object, "", &Finding::new(RuleId::Trail, summary, String::new()), time)
    })
}

fn hold_line(Changed { change, id, hold, config_map }: &Changed, namespace: &str, time: Timestamp) -> Line {
    let names = |is_meant: fn(&Item) -> bool| {
        let names: Vec<_> =
            hold.items.iter().filter(|item| is_meant(item)).map(|item| plain(&item.target.name)).collect();
        first_few(&names, names.len())
    };
    let name = plain(&format!("{id}, on {}", hold.subject)).into_owned();
    let (operation, summary, remedy) = match change {
        Change::Held => (
            "HOLD",
            format!("The hold {name}, has begun with {}.", names(Item::is_waiting)),
            release_advice(id, namespace),
        ),
        Change::Released => (
            "RELEASE",
            format!("The hold {name}, was released for {}.", names(|item| item.state == State::Released)),
            Message::default(),
        ),
        Change::Ended => ("END", format!("The hold {name}, has ended by itself."), Message::default()),
    };
    let release = if *change == Change::Released { hold.release.as_ref() } else { None };
    let by = release.map_or("gcguard", |release| &release.by);
    let line = Line::of_own(operation, config_map, by, &Finding::new(hold.rule, summary, remedy), time);
    let verdict = if release.is_some() { Verdict::Override } else { Verdict::Audit }.as_str();
    Line { verdict, override_reason: release.map(|release| release.reason.clone()), ..line }
}
