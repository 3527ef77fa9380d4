//! What `plan` has found, as text, as JSON and as an exit code.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::sync::Arc;

use serde_json::{Value, json};

use super::Outlook;
use crate::cli::aim::highlighted;
use crate::cli::ask::Basis;
use crate::cli::output::{Style, destroyed_json, key_json, owner_json};
use crate::decision::rules::note_on_lost_addresses;
use crate::engine::{Forecast, Step};
use crate::formats::text::{count, first_few, plain};
use crate::model::{Change, Gap, Message, Object, ObjectKey, Operation, Ruling, Verdict};

pub struct Report {
    change: Arc<Change>,
    /// The request that begins the change, if a rule has something to say about it.
    pub opening: Option<Step>,
    /// That request goes to a hub, where an override does nothing for the deletes on the spoke.
    opens_on_hub: bool,
    /// With the scale-downs that delete claims. The worst first.
    pub deletes: Vec<Step>,
    /// How many objects the owner would drop without deleting them.
    spared: usize,
    /// Whether something that bears on a verdict could not be read.
    is_partial: bool,
    pub notes: Vec<String>,
    pub policy: String,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Allowed,
    Refused,
    #[strum(serialize = "could not tell")]
    Unknown,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Allowed => 0,
            Self::Refused => 1,
            Self::Unknown => 2,
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Allowed => Style::Good,
            Self::Refused => Style::Bad,
            Self::Unknown => Style::Caution,
        }
    }
}

/// One finding that stands for all of its rule's, which mostly differ only in the object that they name.
pub struct Reason<'a> {
    pub ruling: &'a Ruling,
    pub objects: usize,
}

impl Reason<'_> {
    pub fn summary(&self) -> String {
        let more =
            if self.objects > 1 { format!(" The same rule finds {} more.", self.objects - 1) } else { String::new() };
        let would = self.ruling.verdict != Verdict::Deny && self.ruling.denies_when_enforced();
        format!(
            "{}{more}{}",
            self.ruling.finding.headline(),
            if would { " Enforce mode would refuse this." } else { "" }
        )
    }
}

impl Report {
    pub(super) fn new(Outlook { change, forecast, mut notes, opens_on_hub }: Outlook, basis: &Basis) -> Self {
        let Forecast { opening, mut deletes, spared, in_doubt, gaps, .. } = forecast;
        deletes.sort_by_cached_key(|step| {
            let worst = step.decision.rulings.first();
            let rank = (
                Reverse(worst.map(|ruling| (ruling.verdict, ruling.enforced))),
                worst.map(|ruling| ruling.finding.rule),
            );
            (rank, Reverse(step.impact.taken.len()), step.request.object.key.to_string())
        });
        let taken = deletes.iter().flat_map(|step| step.impact.taken.values()).map(|taken| &*taken.object);
        let going = deletes.iter().map(|step| &step.request.object).chain(taken);
        let going: BTreeMap<_, _> = going.map(|object| (&object.key, object)).collect();
        notes.extend(note_on_lost_addresses(going.into_values()));
        let may_stay = |(why, keys): (_, &Vec<_>)| {
            format!("{} might stay, whatever is shown above: {why}.", first_few(keys, keys.len()))
        };
        notes.extend(in_doubt.iter().map(may_stay));
        let unfollowed = deletes.iter().flat_map(|step| &step.impact.gaps);
        let unfollowed = unfollowed.filter_map(|gap| if let Gap::Unreadable(why) = gap { Some(why) } else { None });
        notes.extend(sentence("The plan is incomplete", gaps.iter()));
        notes.extend(sentence("More may go with it than is shown", unfollowed));
        let opening = opening.filter(|step| !step.decision.rulings.is_empty());
        Self {
            change,
            opening,
            opens_on_hub,
            deletes,
            spared,
            is_partial: !gaps.is_empty(),
            notes,
            policy: basis.origin.clone(),
        }
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.opening.iter().chain(&self.deletes)
    }

    fn own_deletes(&self) -> impl Iterator<Item = &Step> {
        self.deletes.iter().filter(|step| step.request.is_delete())
    }

    fn scale_downs(&self) -> impl Iterator<Item = &Step> {
        self.deletes.iter().filter(|step| !step.request.is_delete())
    }

    /// "2 objects", or "1 object, and 2 claims by scaling down, which wipes 2 volumes".
    fn deleted(&self) -> String {
        let given_up = || self.scale_downs().flat_map(|step| step.impact.taken.keys());
        let claims = count(given_up().filter(|key| key.is_pvc()).count(), "claim");
        let by_scaling = match given_up().filter(|key| key.is_volume()).count() {
            0 => format!("{claims} by scaling down"),
            volumes => format!("{claims} by scaling down, which wipes {}", count(volumes, "volume")),
        };
        match (self.own_deletes().count(), self.scale_downs().count()) {
            (0, 0) => "nothing".into(),
            (0, _) => by_scaling,
            (objects, 0) => count(objects, "object"),
            (objects, _) => format!("{}, and {by_scaling}", count(objects, "object")),
        }
    }

    pub fn outcome(&self) -> Outcome {
        if self.steps().any(|step| step.decision.is_refused()) {
            Outcome::Refused
        } else if self.is_partial || self.steps().any(|step| step.decision.lacks_evidence()) {
            Outcome::Unknown
        } else {
            Outcome::Allowed
        }
    }

    /// `quote` is applied to the owner's name, which Markdown puts in code.
    pub fn headline(&self, quote: impl Fn(&str) -> String) -> String {
        let what = if self.change.is_uninstall() { "uninstalling" } else { "this change to" };
        let owner = quote(&self.change.owner.to_string());
        let mut text = if self.deletes.is_empty() && (self.is_partial || self.outcome() == Outcome::Unknown) {
            format!("not all that {what} {owner} would delete could be read.")
        } else {
            let at_least = if self.is_partial { "at least " } else { "" };
            format!("{what} {owner} would delete {at_least}{}.", self.deleted())
        };
        let destroyed: BTreeSet<_> = self.deletes.iter().flat_map(|step| step.decision.destroys()).collect();
        if !destroyed.is_empty() {
            let named = destroyed.iter().map(|thing| quote(&thing.to_string()));
            let _ = write!(text, " That destroys {}.", first_few(named, destroyed.len()));
        }
        let refused = self.deletes.iter().filter(|step| step.decision.denial().is_some()).count();
        if self.opening.as_ref().is_some_and(|step| step.decision.denial().is_some()) {
            text += " It would be stopped before its first delete.";
        } else if refused > 0 {
            let _ = write!(text, " It would be refused {refused} of those deletes.");
        }
        if self.spared > 0 {
            let _ = write!(text, " It would let go of {}, and leave that in place.", count(self.spared, "object"));
        }
        text
    }

    /// The worst verdict first. Among equals, the opening request's comes first.
    pub fn reasons(&self) -> Vec<Reason<'_>> {
        let mut reasons: Vec<Reason> = Vec::new();
        let on_hub =
            if self.opens_on_hub { self.opening.as_ref().map_or(0, |step| step.decision.rulings.len()) } else { 0 };
        for ruling in self.steps().flat_map(|step| &step.decision.rulings) {
            let kind = |ruling: &Ruling| (ruling.verdict, ruling.finding.rule);
            match reasons.iter_mut().skip(on_hub).find(|reason| kind(reason.ruling) == kind(ruling)) {
                Some(reason) => reason.objects += 1,
                None => reasons.push(Reason { ruling, objects: 1 }),
            }
        }
        reasons.sort_by_key(|reason| Reverse(reason.ruling.verdict));
        reasons
    }

    /// What to do about a denial that would really happen. If the opening request is refused, no delete follows it.
    pub fn remedy<'a>(&self, reason: &Reason<'a>) -> Option<&'a Message> {
        let finding = &reason.ruling.finding;
        let opening = self.opening.as_ref().and_then(|step| step.decision.denial());
        let is_reached = self.opens_on_hub || opening.is_none_or(|denial| denial.rule == finding.rule);
        (reason.ruling.verdict == Verdict::Deny && is_reached).then_some(&finding.remedy)
    }

    pub fn to_json(&self) -> Value {
        json!({
            "allowed": self.outcome() == Outcome::Allowed,
            "complete": !self.is_partial && self.steps().all(|step| !step.decision.lacks_evidence()),
            "owner": owner_json(&self.change.owner),
            "uninstall": self.change.is_uninstall(),
            "opening": self.opening.as_ref().map(step_json),
            "deletes": self.own_deletes().map(step_json).collect::<Vec<_>>(),
            "scaleDowns": self.scale_downs().map(scale_down_json).collect::<Vec<_>>(),
            "leftInPlace": self.spared,
            "policy": self.policy,
            "notes": self.notes,
        })
    }

    pub fn render(&self) -> Result<String, fmt::Error> {
        let outcome = self.outcome();
        let mut text = format!("{}: {}\n", outcome.style().paint(&outcome.to_string()), self.headline(str::to_owned));
        if !self.deletes.is_empty() {
            text.push('\n');
        }
        for step in &self.deletes {
            let style = step.decision.rulings.first().map_or(Style::Good, |worst| Style::of(worst.verdict));
            let rules = rules_of(step);
            let rules = if rules.is_empty() { String::new() } else { format!(" [{}]", rules.join(", ")) };
            let verdict = style.paint(&format!("{:8}", verdict_of(step)));
            writeln!(text, "{verdict} {}{rules}", title_of(step))?;
            if let Some(taken) = takes_along(step) {
                writeln!(text, "{:8}   takes along {taken}", "")?;
            }
        }
        for reason in self.reasons() {
            writeln!(
                text,
                "\n{} {}",
                Style::of(reason.ruling.verdict).paint(reason.ruling.verdict.as_str()),
                reason.summary()
            )?;
            if let Some(remedy) = self.remedy(&reason) {
                writeln!(text, "  {}", highlighted(remedy))?;
            }
        }
        writeln!(text, "\n{} {}", Style::Strong.paint("Policy:"), self.policy)?;
        self.notes.iter().try_for_each(|note| writeln!(text, "{} {note}", Style::Caution.paint("Note:")))?;
        Ok(text)
    }
}

fn sentence<'a>(start: &str, causes: impl Iterator<Item = &'a String>) -> Option<String> {
    let causes: BTreeSet<_> = causes.map(|why| plain(why)).collect();
    (!causes.is_empty()).then(|| format!("{start}: {}.", first_few(&causes, causes.len())))
}

/// A scale-down's replicas, before and after.
fn replicas_of(Step { request, .. }: &Step) -> Option<(u32, u32)> {
    let Operation::Update { new, .. } = &request.operation else { return None };
    let replicas = |set: &Object| set.members()?.replicas;
    replicas(&request.object).zip(replicas(new))
}

pub fn title_of(step: &Step) -> String {
    let key = &step.request.object.key;
    match replicas_of(step) {
        Some((before, after)) => format!("{key}, scaled from {before} to {after}"),
        None => key.to_string(),
    }
}

pub fn verdict_of(step: &Step) -> &'static str {
    step.decision.rulings.first().map_or("allow", |ruling| ruling.verdict.as_str())
}

pub fn rules_of(step: &Step) -> Vec<&'static str> {
    step.decision.rulings.iter().map(|ruling| ruling.finding.rule.as_str()).collect()
}

/// Volumes and their claims come first.
pub fn takes_along(Step { impact, .. }: &Step) -> Option<String> {
    let mut keys: Vec<&ObjectKey> = impact.taken.keys().collect();
    keys.sort_by_key(|key| !key.kind().starts_with("PersistentVolume"));
    (!keys.is_empty()).then(|| first_few(&keys, keys.len() + impact.unread))
}

fn scale_down_json(step: &Step) -> Value {
    let mut value = step_json(step);
    value["replicas"] = json!(replicas_of(step).map(|(before, after)| json!({ "from": before, "to": after })));
    value
}

fn step_json(step: &Step) -> Value {
    let finding = |Ruling { finding, verdict, enforced }: &Ruling| {
        let message = finding.message();
        json!({ "rule": finding.rule, "verdict": verdict, "enforced": enforced, "message": message })
    };
    let taken =
        step.impact.taken.iter().map(|(key, taken)| json!({ "object": key_json(key), "with": key_json(&taken.with) }));
    json!({
        "title": step.request.object.key.to_string(),
        "object": key_json(&step.request.object.key),
        "user": step.request.user.name,
        "verdict": verdict_of(step),
        "findings": step.decision.rulings.iter().map(finding).collect::<Vec<_>>(),
        "destroys": step.decision.destroys().map(destroyed_json).collect::<Vec<_>>(),
        "alsoDeletes": taken.collect::<Vec<_>>(),
        "alsoDeletesUnlisted": step.impact.unread,
    })
}
