//! The conditions of the two entries behind an override's signature. `tests/e2e/approvals.rs` tries them.

use super::questions::{by_control_plane, never_intercepted};
use crate::model::{names, signature};

/// The update changes an override or its signature. The control plane is left out: it only copies those from a Deployment to
/// its ReplicaSets, and would copy them again after each signing.
pub fn needs_signing() -> String {
    let is_ignored_kind = never_intercepted().cel;
    let is_control_plane = by_control_plane().cel;
    let new = "object.metadata";
    let old = "oldObject.metadata";
    // Comparing the whole maps first spares most updates the loop over the keys.
    let part_differs = format!("(part in {new} ? !(part in {old}) || {new}[part] != {old}[part] : part in {old})");
    let value = |metadata| format!("(part in {metadata} && key in {metadata}[part] ? {metadata}[part][key] : '')");
    let key_differs = format!("{} !=\n{}", value(new), value(old));
    let keys = signature::KEYS;
    format!(
        "!({is_ignored_kind}) &&
['annotations', 'labels'].exists(part, {part_differs} &&
{keys:?}.exists(key,
{key_differs})) &&
!({is_control_plane})"
    )
}

/// The CEL form of `signature::is_forged`. `written` holds the name and the seal, first of the new object and then of the old.
pub fn forged() -> String {
    let value = |part, key| format!("has(it.{part}) && '{key}' in it.{part} ? it.{part}['{key}'] : ''");
    let name = value("annotations", names::ALLOWED_BY);
    let seal = value("labels", names::ALLOW_SEAL);
    format!(
        "[[object.metadata, oldObject.metadata].map(it, [{name},
{seal}])].all(written,
!('' in written[0]) && written[0] != written[1] && written[0][0] != request.userInfo.username)"
    )
}
