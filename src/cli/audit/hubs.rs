//! The `hubs` entry that a spoke's policy lacks, from who has deleted what a hub has deployed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::cluster;
use super::suggestions::list;
use crate::audit::AuditRecord;
use crate::cluster::api::Api;
use crate::formats::text::plain;
use crate::policy::is_valid_name;

/// How many are named, those who have deleted the most first.
const NAMED: usize = 50;

/// As the policy spells it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidates {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    users: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    service_accounts: Vec<String>,
    /// How many deletes each has sent.
    #[serde(skip)]
    deletes: Vec<(String, u64)>,
}

impl Candidates {
    /// `None` if nobody has deleted such an object.
    pub fn of<'a>(audit_records: impl IntoIterator<Item = &'a AuditRecord>) -> Option<Self> {
        let mut deletes = BTreeMap::<_, u64>::new();
        for AuditRecord { count, finding, .. } in audit_records {
            if finding.is_of_unknown_hub() && is_valid_name(&finding.user.name) {
                let requester = match finding.user.service_account() {
                    Some(account) => (account, true),
                    None => (for_any_session(&finding.user.name), false),
                };
                let total = deletes.entry(requester).or_default();
                *total = total.saturating_add(*count);
            }
        }
        let mut ranked = Vec::from_iter(deletes);
        ranked.sort_by_key(|(_, deletes)| Reverse(*deletes));
        if ranked.is_empty() {
            return None;
        }
        let mut candidates = Self::default();
        for ((name, is_account), sent) in ranked.into_iter().take(NAMED) {
            candidates.deletes.push((name.clone(), sent));
            if is_account {
                candidates.service_accounts.push(name);
            } else {
                candidates.users.push(name);
            }
        }
        Some(candidates)
    }

    /// By the cluster's own records. `None` also if those cannot be read.
    pub async fn in_cluster(api: &Api) -> Option<Self> {
        let mut audit_records = Vec::new();
        let mut keep = |audit_record: AuditRecord| {
            if audit_record.finding.is_of_unknown_hub() {
                audit_records.push(audit_record);
            }
            Ok(())
        };
        cluster::read(api, None, false, &mut keep).await.ok()?;
        Self::of(&audit_records)
    }

    /// One line of YAML, safe to print.
    pub fn entry(&self) -> String {
        let lists = [("users", &self.users), ("serviceAccounts", &self.service_accounts)];
        let given = lists.iter().filter(|(_, names)| !names.is_empty());
        let fields: Vec<String> = given.map(|(key, names)| format!("{key}: {}", list(*names))).collect();
        format!("hubs: {{{}}}", fields.join(", "))
    }

    pub fn render(&self) -> String {
        let counts: Vec<String> =
            self.deletes.iter().map(|(name, sent)| format!("#   {sent} by {}\n", plain(name))).collect();
        format!(
            "\n# A hub's objects are not guarded until the policy names its user. These deletes came while it named none:\n{}\
             # For the policy. Keep only the hubs' own users, and add any hub that is missing.\n{}\n",
            counts.concat(),
            self.entry(),
        )
    }
}

/// EKS ends the name of a role with that of its session, which changes.
fn for_any_session(user: &str) -> String {
    match user.rsplit_once('/') {
        Some((role, _)) if role.contains(":assumed-role/") => format!("{role}/*"),
        _ => user.into(),
    }
}
