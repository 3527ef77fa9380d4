//! The narrowest exemptions that would have let the denied requests through.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::Serialize;

use crate::audit::AuditRecord;
use crate::formats::text::{first_few, json_for_terminals, plain};
use crate::model::{RuleId, User};
use crate::policy::{is_valid_kind, is_valid_name};

const PRINTED: usize = 15;
/// The rules that anyone's sound workflow can run into again and again. Most others report an accident in progress, or
/// someone's explicit wish.
const EXEMPTABLE: [RuleId; 3] = [RuleId::TrackedObject, RuleId::Takeover, RuleId::ForeignMetadata];
/// A pipeline may tear things down every day. For a person, these are the very mistakes to stop.
const EXEMPTABLE_FOR_ACCOUNTS: [RuleId; 5] =
    [RuleId::NamespaceInUse, RuleId::DataLoss, RuleId::MassPrune, RuleId::InUse, RuleId::WorkloadLoss];

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Suggestions {
    /// The most findings first.
    exemptions: Vec<Exemption>,
    /// The rules with denials for which none is suggested.
    not_exempted: BTreeSet<String>,
}

/// As the policy spells it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Exemption {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    users: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    service_accounts: BTreeSet<String>,
    rules: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    namespaces: BTreeSet<String>,
    kinds: BTreeSet<String>,
    #[serde(skip)]
    findings: u64,
}

impl Suggestions {
    pub fn of(audit_records: &[AuditRecord]) -> Self {
        let mut exemptions = BTreeMap::<_, Exemption>::new();
        let mut not_exempted = BTreeSet::new();
        for AuditRecord { count, finding, .. } in audit_records {
            if finding.verdict != "deny" && !finding.would_be_denied() {
                continue;
            }
            // For the rules that count, a threshold is suggested instead.
            if finding.scale().is_some() {
                continue;
            }
            let user = &finding.user;
            let home = finding.object.home();
            let kind = finding.object.full_kind();
            // A star in a name would be read as a pattern, and exempt others too.
            let can_be_written = is_valid_name(&user.name) && is_valid_kind(&kind) && !home.contains('*');
            if !can_be_written || !is_exemptable(&finding.rule, &user.name) {
                not_exempted.insert(finding.rule.clone());
                continue;
            }
            // Cluster-scoped objects get an entry of their own, or the other would lose its namespaces.
            let exemption = exemptions.entry((&user.name, &finding.rule, home.is_empty())).or_default();
            match user.service_account() {
                Some(account) => exemption.service_accounts.insert(account),
                None => exemption.users.insert(user.name.clone()),
            };
            exemption.rules.insert(finding.rule.clone());
            if !home.is_empty() {
                exemption.namespaces.insert(home.into());
            }
            exemption.kinds.insert(kind);
            exemption.findings = exemption.findings.saturating_add(*count);
        }
        let mut exemptions: Vec<_> = exemptions.into_values().collect();
        exemptions.sort_by_key(|exemption| Reverse(exemption.findings));
        Self { exemptions, not_exempted }
    }

    /// YAML that can be pasted into a policy.
    pub fn render(&self) -> String {
        let mut text = String::new();
        if !self.exemptions.is_empty() {
            text += "\n# For the policy. Keep only the entries whose requests were right.\nexemptions:\n";
        }
        for Exemption { users, service_accounts, rules, namespaces, kinds, findings } in
            self.exemptions.iter().take(PRINTED)
        {
            let (key, names) = if users.is_empty() { ("serviceAccounts", service_accounts) } else { ("users", users) };
            let noun = if *findings == 1 { "finding" } else { "findings" };
            let _ = writeln!(text, "  - {key}: {}  # {findings} {noun}", list(names));
            for (key, names) in [("rules", rules), ("namespaces", namespaces), ("kinds", kinds)] {
                if !names.is_empty() {
                    let _ = writeln!(text, "    {key}: {}", list(names));
                }
            }
        }
        if self.exemptions.len() > PRINTED {
            let _ = writeln!(text, "# and {} more, in -o json", self.exemptions.len() - PRINTED);
        }
        if !self.not_exempted.is_empty() {
            let rules = first_few(self.not_exempted.iter().map(|rule| plain(rule)), self.not_exempted.len());
            let _ = writeln!(text, "\n# No exemption is suggested for {rules}: mend the cause that the message names.");
        }
        text
    }
}

fn is_exemptable(rule: &str, user: &str) -> bool {
    let is_in = |rules: &[RuleId]| rules.iter().any(|listed| listed.as_str() == rule);
    is_in(&EXEMPTABLE) || (is_in(&EXEMPTABLE_FOR_ACCOUNTS) && !User::names_a_person(user))
}

/// A YAML list. Each name is quoted, since YAML would read some bare ones as numbers or booleans.
pub(super) fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let quoted = names.into_iter().map(|name| json_for_terminals(serde_json::Value::from(name.as_str()).to_string()));
    format!("[{}]", quoted.collect::<Vec<_>>().join(", "))
}
