//! The conditions of the entries that only a policy with supervised requesters has. They fail closed, so they send no
//! ordinary write. `tests/e2e/supervised.rs` tries them.

use super::questions::{by_control_plane, named, never_intercepted};
use crate::model::kinds::Kinds;
use crate::model::names::{
    ALLOW_DELETE, ALLOW_FOR, ALLOW_RELEASE, ALLOW_UNTIL, ALLOW_UPDATE, DELETING_AS, EPHEMERAL, KEPT, PROTECT,
};
use crate::state::{holds, pause};
use crate::undo::parts::NAME_PREFIX;

/// Stands for the value of a key that is not there. A mark's own value can be empty.
const ABSENT: &str = "<none>";

/// `Policy::supervises`, short of gcguard's own account, which writes the holds.
fn by_supervised() -> String {
    const USER: &str = "request.userInfo.username";
    let user = named(USER, r#"(include "gcguard.supervisedUsers" . | fromJsonArray)"#);
    let group = named("group", "(.Values.policy.supervised.groups | default list)");
    let is_control_plane = by_control_plane().cel;
    format!(
        r#"has({USER}) && ({user} ||
has(request.userInfo.groups) && request.userInfo.groups.exists(group, {group})) &&
{USER} != {{{{ printf "system:serviceaccount:%s:%s" .Release.Namespace (include "gcguard.serviceAccount" .) | toJson }}}} &&
!({is_control_plane})"#
    )
}

/// All that `supervision::way_round` could refuse.
pub fn way_round() -> String {
    let value = |object: &str, part: &str, key: &str| {
        let metadata = format!("{object}.metadata");
        format!("({part} in {metadata} && {key} in {metadata}[{part}] ? {metadata}[{part}][{key}] : '{ABSENT}')")
    };
    let label = |object: &str, key: &str| value(object, "'labels'", &format!("'{key}'"));
    let changes_one_of = |keys: String| {
        let [new, old] = ["object", "oldObject"].map(|object| value(object, "part", "key"));
        format!("['annotations', 'labels'].exists(part, {keys}.exists(key,\n{new} !=\n{old}))")
    };
    let has_override = format!(
        "({:?}.exists(key, {} != '{ABSENT}') ||\n{}.startsWith({} + '.'))",
        [ALLOW_DELETE, ALLOW_UPDATE],
        value("object", "'annotations'", "key"),
        label("object", ALLOW_RELEASE),
        label("object", "version"),
    );
    let changes_override =
        changes_one_of(format!("{:?}", [ALLOW_DELETE, ALLOW_UPDATE, ALLOW_RELEASE, ALLOW_UNTIL, ALLOW_FOR]));
    let changes_mark = changes_one_of(format!("{:?}", Kinds::default().general_keys_of_going()));
    let [deleter, old_deleter] =
        ["object", "oldObject"].map(|object| value(object, "'annotations'", &format!("'{DELETING_AS}'")));
    let becomes = |key: &str, new: &str, old: &str| {
        format!("{} {new} 'true' &&\n{} {old} 'true'", label("object", key), label("oldObject", key))
    };
    let loses_protection = becomes(PROTECT, "!=", "==");
    let wipes_kept_volume = format!(
        "request.resource.resource == 'persistentvolumes' && {} != '{ABSENT}' &&
object.spec.persistentVolumeReclaimPolicy != 'Retain'",
        label("object", KEPT),
    );
    let turns_ephemeral = becomes(EPHEMERAL, "==", "!=");
    format!(
        "{} &&
!({}) && has(object.metadata) &&
(request.operation == 'CREATE' ? {has_override} :
has(oldObject.metadata) && ({has_override} && {changes_override} ||
{loses_protection} ||
{turns_ephemeral} ||
{wipes_kept_volume} ||
{deleter} != '{ABSENT}' &&
{deleter} !=
{old_deleter} ||
{changes_mark}))",
        by_supervised(),
        never_intercepted().cel,
    )
}

/// For the ConfigMaps and Secrets in gcguard's namespace.
pub fn own_state() -> String {
    let names = [holds::config_map::NAME, pause::CONFIG_MAP];
    let name = "(request.operation == 'DELETE' ? oldObject : object).metadata.name";
    let is_own =
        format!("request.resource.resource == 'secrets' ? {name}.startsWith('{NAME_PREFIX}') :\n{name} in {names:?}");
    format!("({is_own}) &&\n{}", by_supervised())
}
