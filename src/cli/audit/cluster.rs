//! Reading the cluster's `AuditRecord`s.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow::{Break, Continue};

use anyhow::{Result, bail};
use jiff::Timestamp;

use crate::audit::{AuditRecord, collection, local_collection};
use crate::cli::output::{is_closed, remark};
use crate::cluster::api::{Api, Change, Error as ApiError, Page, Start};

/// Hands over the `AuditRecord`s, the oldest first, and with `follow` each one again as it changes. Returns whether all
/// could be read. Whoever may not list the cluster's gets the copies in `namespace`.
pub async fn read(
    api: &Api,
    namespace: Option<&str>,
    follow: bool,
    take: &mut impl FnMut(AuditRecord) -> Result<()>,
) -> Result<bool> {
    let mut records = collection();
    if Page::consistent(api, &records, 1, "").await.err() == Some(ApiError::Forbidden) {
        let hint = "For the findings of a namespace of yours, give -n";
        let Some(namespace) = namespace else { bail!("cannot list auditrecords.gcguard.dev: RBAC forbids it. {hint}") };
        records = local_collection(namespace);
    }
    let mut reader = Reader { plural: records.resource.plural.clone(), ..Reader::default() };
    let each = |change: Change| match reader.news(change).and_then(|news| news.into_iter().try_for_each(&mut *take)) {
        Err(failure) => Break(Err(failure)),
        Ok(()) if is_closed() => Break(Ok(true)),
        Ok(()) if reader.has_listed && !follow => Break(Ok(!reader.has_left_out)),
        Ok(()) => Continue(()),
    };
    api.follow(&records, Start::List, each).await
}

#[derive(Default)]
struct Reader {
    plural: String,
    /// The list that is arriving.
    listed: Vec<AuditRecord>,
    /// The count and the last time with which each was handed over, by its name.
    seen: HashMap<String, (u64, Timestamp)>,
    has_listed: bool,
    has_left_out: bool,
}

impl Reader {
    /// The records in this change that are new, or have a new count or time.
    fn news(&mut self, change: Change) -> Result<Vec<AuditRecord>> {
        let mut news = Vec::new();
        match change {
            Change::ListBegan => self.listed.clear(),
            Change::Listed(json) => {
                let audit_record = self.parse(json);
                self.listed.extend(audit_record);
            }
            Change::ListEnded(_) => {
                self.has_listed = true;
                news = std::mem::take(&mut self.listed);
                news.sort_by_key(|audit_record| audit_record.last_time);
                let names: HashSet<String> = news.iter().map(AuditRecord::name).collect();
                self.seen.retain(|name, _| names.contains(name));
            }
            Change::Applied(json) => news.extend(self.parse(json)),
            Change::Deleted(json) => {
                if let Ok(audit_record) = serde_json::from_str::<AuditRecord>(json) {
                    self.seen.remove(&audit_record.name());
                }
            }
            Change::Failed { error, .. } if !self.has_listed => bail!(explain("list", &self.plural, error)),
            Change::Failed { error, is_repeat: false } => {
                remark(&format!("{}. Trying again", explain("follow", &self.plural, error)));
            }
            Change::Failed { .. } | Change::Expired => {}
        }
        news.retain(|audit_record| {
            let state = (audit_record.count, audit_record.last_time);
            self.seen.insert(audit_record.name(), state) != Some(state)
        });
        Ok(news)
    }

    fn parse(&mut self, json: &str) -> Option<AuditRecord> {
        let complain = |error: &serde_json::Error| {
            let object: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
            remark(&format!("left out the AuditRecord {}: {error}", object["metadata"]["name"]));
            self.has_left_out = true;
        };
        serde_json::from_str(json).inspect_err(complain).ok()
    }
}

fn explain(verb: &str, plural: &str, error: &ApiError) -> String {
    let cause = match error {
        ApiError::NotFound => "the cluster has no such CRD, which comes with the chart".into(),
        error => error.in_detail(),
    };
    format!("cannot {verb} {plural}.gcguard.dev: {cause}. To read a log instead, give its file, or - for a pipe")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_list_hands_over_only_what_changed_while_the_watch_was_down() {
        let stored = include_str!("../../../tests/formats/record-v1.json");
        let repeated = stored.replace(r#""count": 3"#, r#""count": 4"#);
        let mut reader = Reader::default();
        let mut counts = |changes: &[Change]| -> Vec<u64> {
            changes
                .iter()
                .flat_map(|change| reader.news(*change).unwrap())
                .map(|audit_record| audit_record.count)
                .collect()
        };
        let resource = collection().resource;
        let list = |json| [Change::ListBegan, Change::Listed(json), Change::ListEnded(&resource)];
        assert_eq!(counts(&list(stored)), [3]);
        assert_eq!(counts(&list(stored)), [0; 0]);
        assert_eq!(counts(&list(&repeated)), [4]);
        assert_eq!(counts(&[Change::Applied(&repeated), Change::Deleted(&repeated), Change::Applied(stored)]), [3]);
    }
}
