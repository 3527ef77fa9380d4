//! The `hubs` entry that a spoke's policy lacks, from who has deleted what a hub has deployed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::cluster;
use super::suggestions::list;
use crate::audit::AuditRecord;
use crate::cluster::api::Api;
use crate::policy::is_valid_name;

/// How many are named. The hub is nearly always the first, since it deletes the most.
const NAMED: usize = 3;

/// As the policy spells it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Candidates {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    users: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    service_accounts: Vec<String>,
}

impl Candidates {
    /// `None` if nobody has deleted such an object.
    pub fn of<'a>(audit_records: impl IntoIterator<Item = &'a AuditRecord>) -> Option<Self> {
        let mut deletes = BTreeMap::<_, u64>::new();
        for AuditRecord { count, finding, .. } in audit_records {
            if finding.is_of_unknown_hub() && is_valid_name(&finding.user.name) {
                let requester = finding.user.service_account().ok_or_else(|| for_any_session(&finding.user.name));
                let total = deletes.entry(requester).or_default();
                *total = total.saturating_add(*count);
            }
        }
        let mut ranked = Vec::from_iter(deletes);
        ranked.sort_by_key(|(_, deletes)| Reverse(*deletes));
        let mut candidates = None;
        for (requester, _) in ranked.into_iter().take(NAMED) {
            let Self { users, service_accounts } = candidates.get_or_insert_default();
            match requester {
                Ok(account) => service_accounts.push(account),
                Err(user) => users.push(user),
            }
        }
        candidates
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
        format!(
            "\n# What a hub has deployed here is not guarded, since the policy does not name the hub's user.\n\
             # These have deleted such objects. Keep only the hubs' own, and add any hub that is missing.\n{}\n",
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
