//! The conditions of the two entries behind an override's signature. `tests/e2e/approvals.rs` tries them.

use super::questions::{by_control_plane, never_intercepted};
use crate::model::{names, signature};

/// The update changes an override or its signature. The control plane only copies those, from a Deployment to its
/// ReplicaSets, and would copy them again after each signing.
pub fn needs_signing() -> String {
    format!(
        "!({}) &&
['annotations', 'labels'].exists(part, [[object.metadata, oldObject.metadata].map(it, part in it ? it[part] : {{}})].exists(maps,
maps[0] != maps[1] && {:?}.exists(key,
(key in maps[0] ? maps[0][key] : '') != (key in maps[1] ? maps[1][key] : '')))) &&
!({})",
        never_intercepted().cel,
        signature::KEYS,
        by_control_plane().cel,
    )
}

/// As `signature::is_forged`.
pub fn forged() -> String {
    let value = |part, key| format!("has(it.{part}) && '{key}' in it.{part} ? it.{part}['{key}'] : ''");
    format!(
        "[[object.metadata, oldObject.metadata].map(it, [{},
{}])].all(written,
!('' in written[0]) && written[0] != written[1] && written[0][0] != request.userInfo.username)",
        value("annotations", names::ALLOWED_BY),
        value("labels", names::ALLOW_SEAL),
    )
}
