//! Makes restored revisions usable again. Helm marks the newest one `uninstalling`, in its label and in its data,
//! before it deletes it, so that is what undo has saved.
//! <https://github.com/helm/helm/blob/v3.19.0/pkg/action/uninstall.go>

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::revision::unwrap_release;
use crate::model::Object;

pub fn revive(records: &mut [&mut Value]) {
    let has_status = |record: &Value, status: &str| record["metadata"]["labels"]["status"] == status;
    // An older one is still deployed only if the newest had failed.
    let status = if records.iter().any(|record| has_status(record, "deployed")) { "failed" } else { "deployed" };
    for record in records.iter_mut().filter(|record| has_status(record, "uninstalling")) {
        if let Some(data) = with_status(record, status) {
            record["data"]["release"] = data.into();
            record["metadata"]["labels"]["status"] = status.into();
        }
    }
}

fn with_status(record: &Value, status: &str) -> Option<String> {
    let kind = record["kind"].as_str()?;
    let json = record.to_string();
    let release = unwrap_release(&Object::parse("", kind, &json).ok()?, &json).ok()?;
    let mut release: Value = serde_json::from_str(&release).ok()?;
    let info = release.get_mut("info")?.as_object_mut()?;
    info.remove("deleted");
    info.extend([("status".into(), status.into()), ("description".into(), "Restored by gcguard undo".into())]);
    let mut packed = GzEncoder::new(Vec::new(), Compression::best());
    packed.write_all(release.to_string().as_bytes()).ok()?;
    let text = STANDARD.encode(packed.finish().ok()?);
    Some(if kind == "Secret" { STANDARD.encode(text) } else { text })
}
