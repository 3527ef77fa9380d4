//! The fuzz targets, one for each parser that we wrote. `fuzz/` runs them, and a test replays `fuzz/seeds`.
//!
//! Whatever parses is also judged, so that the rules see hostile records too.

use std::sync::Arc;

use base64::Engine;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::cluster::api::{ListMeta, read_in_pieces};
use crate::cluster::index::{Health, Index, Watch};
use crate::decision::rules::{self, Case};
use crate::formats::input::{Documents, decode};
use crate::model::{Finding, IndexView, Object, Operation, Request, User};
use crate::policy::Policy;
use crate::tools::{adapter, doomed_record};

/// A target's name, and its function.
pub type Target = (&'static str, fn(&[u8]));

pub const TARGETS: [Target; 8] = [
    ("review", review),
    ("tracker", tracker),
    ("helm-release", helm_release),
    ("inventory-id", inventory_id),
    ("managed-fields", managed_fields),
    ("policy", policy),
    ("state", state),
    ("list", list),
];

fn review(input: &[u8]) {
    let _ = crate::server::webhook::review::parse_secret_update(input);
    if let Ok(Some(request)) = crate::server::webhook::review::parse(input).map(|review| review.request) {
        judge(&request, &index(&[]), &Policy::default());
    }
}

/// The input is a tracker's spec, or else the packed bytes in one.
fn tracker(input: &[u8]) {
    let format = if input.first() == Some(&0x1f) { "gzip" } else { "zstd" };
    let packed = || json!({"type": "versioned", "compression": {"type": format, "data": encoded(input)}});
    let spec = serde_json::from_slice(input).unwrap_or_else(|_| packed());
    let labels = json!({"app.oam.dev/name": "web", "app.oam.dev/namespace": "shop"});
    let tracker = json!({"metadata": {"name": "web-v1", "labels": labels}, "spec": spec});
    let app =
        json!({"metadata": named("web"), "spec": {"components": [{}]}, "status": {"workflow": {"finished": true}}});
    let index = index(&[("core.oam.dev", "Application", &app), ("core.oam.dev", "ResourceTracker", &tracker)]);
    judge_entries(&index);
    let Some(Request { record: Some(record), object, .. }) =
        delete("core.oam.dev", "ResourceTracker", &tracker.to_string())
    else {
        return;
    };
    let Some(trackers) = adapter(record.owner.tool).trackers else { return };
    trackers.judge_delete(&record, &object, &index).into_iter().flatten().for_each(check);
}

/// The input is a stored release if it looks like one, and else a release's manifest.
fn helm_release(input: &[u8]) {
    let wrapped = || json!({"manifest": String::from_utf8_lossy(input)}).to_string().into_bytes();
    let release = if input.starts_with(b"{\"") || input.starts_with(&[0x1f]) { input.into() } else { wrapped() };
    let mut stored = json!({"metadata": named("web.v1"), "data": {"release": encoded(&release)}});
    stored["metadata"]["labels"] = json!({"owner": "helm", "name": "web", "version": "1", "status": "uninstalling"});
    judge_entries(&index(&[("", "ConfigMap", &stored)]));
}

/// The input is one id a line.
fn inventory_id(input: &[u8]) {
    let entries: Vec<Value> = String::from_utf8_lossy(input).lines().map(|id| json!({"id": id})).collect();
    let kustomization = json!({"metadata": named("web"), "status": {"inventory": {"entries": entries}}});
    judge_entries(&index(&[("kustomize.toolkit.fluxcd.io", "Kustomization", &kustomization)]));
}

/// The input is the list of entries.
fn managed_fields(input: &[u8]) {
    let entries = String::from_utf8_lossy(input);
    let index = index(&[]);
    let policy = Policy::default();
    let marks = r#""labels":{"a":"b"},"annotations":{"gcguard.dev/owner":"x"},"finalizers":["f"]"#;
    let json = format!(r#"{{"metadata":{{"name":"data",{marks},"managedFields":{entries}}}}}"#);
    let Some(mut request) = delete("", "ConfigMap", &json) else { return };
    judge(&request, &index, &policy);
    let new = Box::new(request.object.trimmed(|_| false));
    request.operation = Operation::Update { new, field_manager: Some("kusion".into()) };
    judge(&request, &index, &policy);
}

fn policy(input: &[u8]) {
    let Ok(text) = decode(input.into()) else { return };
    let Ok(policy) = crate::policy::parse(&text) else { return };
    let object = json!({"metadata": {"name": "data", "namespace": "shop", "labels": {"tier": "data"}}});
    if let Some(request) = delete("", "ConfigMap", &object.to_string()) {
        judge(&request, &index(&[]), &policy);
    }
}

/// Whatever is accepted as YAML or JSON must come out as JSON.
fn state(input: &[u8]) {
    let Ok(text) = decode(input.into()) else { return };
    let Ok(documents) = Documents::parse(text) else { return };
    for document in documents.iter() {
        assert!(document.is_ok_and(|json| documents.line_of(json) <= input.len()));
    }
}

/// A well-formed list must have the items that `serde_json` finds in it, however it arrives.
fn list(input: &[u8]) {
    #[derive(Deserialize)]
    struct Whole<'a> {
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
        metadata: ListMeta,
    }
    let text = String::from_utf8_lossy(input);
    let read = read_in_pieces(&text, 1 + input.len() % 64);
    if text.starts_with('{')
        && let Ok(whole) = serde_json::from_str::<Whole>(&text)
    {
        let items = whole.items.iter().map(|item| item.get().into()).collect();
        assert_eq!(read, Ok((items, whole.metadata.r#continue)));
    }
}

fn encoded(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

fn named(name: &str) -> Value {
    json!({"name": name, "namespace": "shop", "generation": 3})
}

fn index(records: &[(&str, &str, &Value)]) -> Index {
    let index = Index::default();
    for watch in Watch::all() {
        index.set_health(watch, Health::Fresh);
        for (group, kind, record) in records.iter().filter(|(group, kind, _)| watch.kind() == (group, kind)) {
            let json = record.to_string();
            let Ok(object) = Object::parse(group, kind, &json) else { continue };
            index.put(watch, &object.key, watch.boil_down(&object, &json));
        }
    }
    index
}

fn delete(group: &str, kind: &str, json: &str) -> Option<Request> {
    let object = Object::parse(group, kind, json).ok()?;
    let record = doomed_record(&object, json);
    Some(Request::delete(object, record, User::default()))
}

/// Every key that a record lists must lead back to its owner, and deleting it must be judged.
fn judge_entries(index: &Index) {
    for owner in index.all_owners().iter().map(Arc::as_ref) {
        for key in owner.entries().map(|entry| &entry.key).take(8) {
            assert!(index.listers(key).contains(&owner.id) && owner.lists(key), "{key:?} is not found again");
            let json = json!({"metadata": {"name": key.name(), "namespace": key.namespace()}}).to_string();
            if let Some(request) = delete(key.group(), key.kind(), &json) {
                judge(&request, index, &Policy::default());
            }
        }
    }
}

fn judge(request: &Request, index: &Index, policy: &Policy) {
    let case = Case::new(request, index, policy, Timestamp::UNIX_EPOCH, None);
    for finding in rules::for_request(request, false).filter_map(|(_, rule)| rule(&case).ok()?) {
        policy.action(&finding, request, None);
        check(finding);
    }
}

/// A message is one line of text, and its backticks come in pairs, around our own commands.
#[expect(clippy::needless_pass_by_value, reason = "it is passed to for_each")]
fn check(finding: Finding) {
    let message = finding.message();
    assert!(
        crate::formats::text::plain(&message) == message && message.matches('`').count().is_multiple_of(2),
        "{message:?}"
    );
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_seed_and_every_past_crash_passes_its_target() {
        for (name, target) in super::TARGETS {
            let seeds = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            let inputs: Vec<_> =
                seeds.read_dir().unwrap().map(|seed| std::fs::read(seed.unwrap().path()).unwrap()).collect();
            assert!(!inputs.is_empty(), "{name} has no seeds");
            for input in &inputs {
                target(input);
            }
        }
    }
}
