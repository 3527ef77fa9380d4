//! What `explain` has found, as text, as JSON and as an exit code.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;

use super::owners::OwnerNode;
use crate::audit;
use crate::cli::aim::highlighted;
use crate::cli::ask::Basis;
use crate::cli::output::{Style, destroyed_json, key_json, owner_json};
use crate::formats::text::{count, first_few, prose};
use crate::model::{Action, Decision, Grant, Heard, Intent, ObjectKey, OwnerId, Request, RuleId, Ruling, Verdict};
use crate::server::webhook::review::Review;

#[derive(Default)]
pub struct Explanation {
    /// From the records that the caller may read.
    pub decision: Decision,
    /// The webhook's answer to a dry run, the gravest first. If there is one, it is shown in place of `decision`.
    pub heard: Option<Vec<Heard>>,
    pub owners: Vec<OwnerNode>,
    /// The owners whose records would go with the Namespace.
    pub residents: Vec<OwnerId>,
    /// What else would go, each with the object that takes it along.
    pub taken: BTreeMap<ObjectKey, ObjectKey>,
    /// How many more instances there are, at most, than were listed.
    pub unlisted: usize,
    pub notes: Vec<String>,
    /// An owner may have gone unseen.
    pub is_partial: bool,
}

impl Explanation {
    /// The gravest verdict, with its rule. `None` is a plain allow.
    fn gravest(&self) -> Option<(Verdict, RuleId)> {
        match &self.heard {
            Some(heard) => heard.first().map(|heard| (heard.verdict, heard.rule)),
            None => self.decision.rulings.first().map(|ruling| (ruling.verdict, ruling.finding.rule)),
        }
    }

    fn denied_by(&self) -> Option<RuleId> {
        match self.gravest() {
            Some((Verdict::Deny, rule)) => Some(rule),
            _ => None,
        }
    }

    fn lacks_evidence(&self) -> bool {
        match &self.heard {
            Some(heard) => heard.iter().any(|heard| heard.rule.is_about_evidence()),
            None => self.decision.lacks_evidence(),
        }
    }

    pub fn exit_code(&self) -> u8 {
        if self.denied_by().is_some_and(|rule| !rule.is_about_evidence()) {
            1
        } else if self.is_partial || self.lacks_evidence() {
            2
        } else {
            0
        }
    }

    pub fn to_json(&self, review: &Review, basis: &Basis) -> serde_json::Value {
        let gravest = self.gravest();
        let request = review.request.as_ref();
        let lines = request.map(|request| match &self.heard {
            Some(heard) => {
                heard.iter().map(|heard| audit::Line::of_heard(&review.uid, request, heard, basis.now)).collect()
            }
            None => audit::Line::all(&review.uid, request, &self.decision, basis.now),
        });
        let taken = self.taken.iter().map(|(key, with)| json!({ "object": key_json(key), "with": key_json(with) }));
        json!({
            "allowed": self.denied_by().is_none(),
            "verdict": gravest.map_or("allow", |(verdict, _)| verdict.as_str()),
            "rule": gravest.map(|(_, rule)| rule),
            "findings": lines.unwrap_or_default(),
            "object": request.map(|request| key_json(&request.object.key)),
            "user": request.map(|request| &request.user.name),
            "owners": self.owners,
            "destroys": self.decision.destroys().map(destroyed_json).collect::<Vec<_>>(),
            "alsoDeletes": taken.collect::<Vec<_>>(),
            "alsoDeletesOwners": self.residents.iter().map(owner_json).collect::<Vec<_>>(),
            "alsoDeletesUnlisted": self.unlisted,
            "policy": basis.origin,
            "notes": self.notes,
        })
    }

    pub fn render(&self, request: &Request, basis: &Basis) -> Result<String, std::fmt::Error> {
        let headline = match (self.exit_code(), self.denied_by()) {
            (1, _) => Style::Bad.paint("denied"),
            (_, Some(_)) => Style::Bad.paint("denied for lack of evidence"),
            (2, None) => Style::Caution.paint("allowed, on partial evidence"),
            _ => Style::Good.paint("allowed"),
        };
        let key = &request.object.key;
        let operation = request.operation_name().to_lowercase();
        let mut text = format!("{headline}: {operation} of {key} by {}\n", prose(&request.user.name));
        match &self.heard {
            Some(heard) => heard.iter().try_for_each(|heard| self.render_heard(&mut text, heard))?,
            None => self.decision.rulings.iter().try_for_each(|ruling| self.render_ruling(&mut text, ruling))?,
        }
        if self.owners.is_empty() {
            writeln!(text, "\n{} none found", Style::Strong.paint("Owners:"))?;
        } else {
            writeln!(text, "\n{}\n  {key}", Style::Strong.paint("Owners:"))?;
            draw_tree(&mut text, &self.owners, "  ")?;
        }
        if request.is_delete() {
            self.render_impact(&mut text)?;
        }
        writeln!(text, "\n{} {}", Style::Strong.paint("Policy:"), basis.origin)?;
        self.notes.iter().try_for_each(|note| writeln!(text, "{} {note}", Style::Caution.paint("Note:")))?;
        Ok(text)
    }

    fn render_ruling(&self, text: &mut String, ruling: &Ruling) -> std::fmt::Result {
        let verdict = Style::of(ruling.verdict).paint(ruling.verdict.as_str());
        writeln!(text, "\n{verdict} {}", ruling.finding.headline())?;
        match (ruling.verdict, self.decision.grant_for(ruling)) {
            (_, Some(Grant { reason, by })) => {
                let by = by.as_deref().map(|name| format!(" (set by {})", prose(name))).unwrap_or_default();
                writeln!(text, "  The override's reason: {}{by}", prose(reason))?;
            }
            (Verdict::Deny, _) if ruling.finding.remedy.is_empty() => {}
            (Verdict::Deny, _) => writeln!(text, "  {}", highlighted(&ruling.finding.remedy))?,
            _ if ruling.enforced == Action::Deny => writeln!(text, "  Enforce mode would refuse this.")?,
            _ => {}
        }
        render_more(text, ruling)
    }

    fn render_heard(&self, text: &mut String, heard: &Heard) -> std::fmt::Result {
        writeln!(text, "\n{} {heard}", Style::of(heard.verdict).paint(heard.verdict.as_str()))?;
        // The webhook does not send the longer steps, but our own finding of the same rule has them.
        let own = self.decision.rulings.iter().find(|own| own.finding.rule == heard.rule);
        own.map_or(Ok(()), |own| render_more(text, own))
    }

    fn render_impact(&self, text: &mut String) -> std::fmt::Result {
        let destroyed: Vec<_> = self.decision.destroys().collect();
        if !destroyed.is_empty() {
            writeln!(text, "\n{}", Style::Strong.paint("Outside the cluster:"))?;
            destroyed.iter().try_for_each(|thing| writeln!(text, "  destroys {thing}"))?;
        }
        let title = Style::Strong.paint("Also deletes:");
        match (self.taken.len(), self.unlisted) {
            (0, 0) => writeln!(text, "\n{title} nothing found")?,
            (listed, 0) => writeln!(text, "\n{title} {}", count(listed, "object"))?,
            (listed, unlisted) => writeln!(text, "\n{title} up to {}", count(listed + unlisted, "object"))?,
        }
        if !self.residents.is_empty() {
            writeln!(text, "  All records of {}", first_few(&self.residents, self.residents.len()))?;
        }
        let mut by_kind: BTreeMap<(&str, &str), Vec<&ObjectKey>> = BTreeMap::new();
        for key in self.taken.keys() {
            by_kind.entry((key.kind(), key.group())).or_default().push(key);
        }
        by_kind.values().try_for_each(|keys| writeln!(text, "  {}", first_few(keys, keys.len())))
    }
}

fn render_more(text: &mut String, ruling: &Ruling) -> std::fmt::Result {
    if ruling.finding.more.is_empty() {
        return Ok(());
    }
    writeln!(text, "  {}", highlighted(&ruling.finding.more))
}

fn draw_tree(text: &mut String, owners: &[OwnerNode], indent: &str) -> std::fmt::Result {
    for (n, owner) in owners.iter().enumerate() {
        let (branch, stem) = if n + 1 == owners.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let claim = match owner.claim {
            Some(Intent::Wanted) => " wants it",
            Some(Intent::Dropping) => " is dropping it",
            Some(Intent::Unsure) => " may be pruning it",
            None => "",
        };
        let evidence = Style::Faint.paint(&format!("({})", owner.evidence));
        writeln!(text, "{indent}{branch}{}{claim} {evidence}", owner.title)?;
        draw_tree(text, &owner.owners, &format!("{indent}{stem}"))?;
    }
    Ok(())
}
