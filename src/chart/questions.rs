//! The single things that the routing asks of a request. Where the binary asks the same, its own function is the meaning.
//!
//! - An aggregated API server compiles the CEL with its own library, so it uses nothing newer than k8s.io/apiserver 0.27.
//! - An error counts as a failed call, so every field that can be absent has a guard. For a field that is nearly always
//!   there the guard comes second, where it is seldom reached: in CEL, `error && false` is false.
//! - So does running out of the budget, so no list is read past a fixed length.

use std::collections::BTreeSet;

use super::condition::{Case, Condition, RELEASE};
use crate::model::fields::Manager;
use crate::model::kinds::built_in_where;
use crate::model::{CONTROL_PLANE_ACCOUNTS, CONTROL_PLANE_USERS, Detail, Object, Operation, names};
use crate::policy::{ForeignMetadata, Pattern};
use crate::tools::{Role, record_kinds, record_status};

/// The longest list that is read through.
const MAX_SCANNED: usize = 1_000;
/// The longest list of which each item is looked for in another.
const MAX_COMPARED: usize = 100;

/// As `Deployment.apps`, and `Secret.` in the core group.
pub const FULL_KIND: &str = "request.kind.kind + '.' + request.kind.group";
const PULUMI: &str = "pulumi-kubernetes";

/// CEL for a policy's list of names and patterns, which `patterns` gets from the values.
pub fn named(value: &str, patterns: &str) -> String {
    format!(r#"{{{{ include "gcguard.cel.named" (list "{value}" {patterns}) }}}}"#)
}

fn strings(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    format!("[{}]", items.into_iter().map(|item| format!("'{}'", item.as_ref())).collect::<Vec<_>>().join(", "))
}

/// Looking the bare kind up first spares nearly every request the joining of strings.
fn kind_in(kinds: &[(&str, &str)]) -> String {
    let bare: BTreeSet<_> = kinds.iter().map(|(_, kind)| kind).collect();
    let full = kinds.iter().map(|(group, kind)| format!("{kind}.{group}"));
    format!("request.kind.kind in {} && {FULL_KIND} in {}", strings(bare), strings(full))
}

/// CEL for whether the stored object has a label or an annotation whose value passes `test`.
fn marked(part: &str, key: &str, test: &str) -> String {
    let map = format!("oldObject.metadata.{part}");
    format!("has({map}) && {key} in {map} && {map}[{key}]{test}")
}

fn update<'a>(case: &Case<'a>) -> Option<(&'a Object, &'a str)> {
    let Operation::Update { new, field_manager } = &case.request.operation else { return None };
    Some((new, field_manager.as_deref().unwrap_or_default()))
}

pub fn delete() -> Condition {
    Condition::new("request.operation == 'DELETE'", |case| case.request.is_delete())
}

pub fn never_intercepted() -> Condition {
    let kinds =
        built_in_where(|fixed| fixed.never_intercepted).chain([("gcguard.dev", "AuditRecord")]).collect::<Vec<_>>();
    Condition::new(kind_in(&kinds), move |case| {
        kinds.iter().any(|(group, kind)| case.request.object.key.is(group, kind))
    })
}

pub fn inheriting_labels() -> Condition {
    let cel = kind_in(&built_in_where(|fixed| fixed.inherits_labels).collect::<Vec<_>>());
    Condition::new(cel, |case| case.request.object.inherits_labels())
}

pub fn namespace_or_crd() -> Condition {
    let cel = kind_in(&[("", "Namespace"), ("apiextensions.k8s.io", "CustomResourceDefinition")]);
    Condition::new(cel, |Case { request, .. }| request.object.key.is_namespace() || request.object.key.is_crd())
}

/// Of a tool that is switched on.
pub fn tracker() -> Condition {
    let trackers = || record_kinds().filter(|kind| kind.role == Role::Tracker);
    let terms = trackers().map(|it| {
        let test = format!("request.kind.kind == '{}' && request.kind.group == '{}'", it.kind, it.group);
        format!("{{{{ if dig {:?} true .Values.policy.tools }}}}{test}{{{{ else }}}}false{{{{ end }}}}", it.tool.id())
    });
    Condition::new(format!("({})", terms.collect::<Vec<_>>().join(" ||\n")), move |case| {
        trackers().any(|kind| kind.holds(&case.request.object.key) && case.policy.reads(kind.tool))
    })
}

/// An aggregated API server may send a delete with no object.
pub fn not_terminating() -> Condition {
    let cel = "oldObject != null && !has(oldObject.metadata.deletionTimestamp)";
    Condition::new(cel, |case| !case.request.object.is_terminating())
}

pub fn by_control_plane() -> Condition {
    let (user, prefix) = ("request.userInfo.username", "system:serviceaccount:kube-system:");
    // One string compiles faster than a list, and each guardrail's own entry repeats this.
    let (users, accounts) = (strings(CONTROL_PLANE_USERS), CONTROL_PLANE_ACCOUNTS.join(" "));
    let cel = format!(
        "({user} in {users} || {user}.startsWith('{prefix}') &&
        {user}.substring({}) in '{accounts}'.split(' ')) && has({user})",
        prefix.len(),
    );
    Condition::new(cel, |case| case.request.user.is_control_plane())
}

pub fn pvc() -> Condition {
    Condition::new(kind_in(&[("", "PersistentVolumeClaim")]), |case| case.request.object.key.is_pvc())
}

/// Only to be asked of a claim.
pub fn bound() -> Condition {
    let cel = "has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound'";
    Condition::new(cel, |case| matches!(case.request.object.detail, Detail::BoundTo { .. }))
}

/// Only to be asked of a claim. One with too many owners to tell is taken for a lasting one.
pub fn ephemeral_claim() -> Condition {
    let owners = "oldObject.metadata.ownerReferences";
    let cel = format!(
        "has({owners}) && size({owners}) <= {MAX_SCANNED} &&
        {owners}.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name))"
    );
    Condition::new(cel, |Case { request, .. }| {
        request.object.meta.owner_references.len() <= MAX_SCANNED && request.object.is_ephemeral_claim()
    })
}

pub fn in_own_namespace() -> Condition {
    let cel = "request.namespace == {{ toJson .Release.Namespace }} && has(request.namespace)";
    Condition::new(cel, |case| case.namespace.is_some_and(|namespace| namespace.key.name() == RELEASE))
}

pub fn secret() -> Condition {
    Condition::new(kind_in(&[("", "Secret")]), |case| case.request.object.key.is("", "Secret"))
}

/// The delete of an object with an owner reference, unless it goes with its Namespace.
pub fn collected() -> Condition {
    let cel = "has(oldObject.metadata.ownerReferences) &&
        request.userInfo.username != 'system:serviceaccount:kube-system:namespace-controller'";
    Condition::new(cel, |Case { request, .. }| {
        !request.object.meta.owner_references.is_empty() && !request.user.is_namespace_controller()
    })
}

pub fn by_node_or_system_user() -> Condition {
    let cel = format!(
        "(has(request.userInfo.groups) && 'system:nodes' in request.userInfo.groups
        {{{{- with .Values.webhook.systemUsers }}}} || has(request.userInfo.username) && {}{{{{ end }}}})",
        named("request.userInfo.username", "."),
    );
    Condition::new(cel, |Case { request, settings, .. }| {
        request.user.groups.iter().any(|group| group == "system:nodes")
            || Pattern::any(&settings.system_users, &request.user.name)
    })
}

/// gcguard's own counts as one.
pub fn in_system_namespace() -> Condition {
    let listed = named("request.namespace", "(append .Values.webhook.systemNamespaces .Release.Namespace)");
    Condition::new(format!("has(request.namespace) && {listed}"), |case| {
        let name = case.namespace.map(|namespace| namespace.key.name());
        name.is_some_and(|name| name == RELEASE || Pattern::any(&case.settings.system_namespaces, name))
    })
}

pub fn in_closed_group() -> Condition {
    let cel = r#"{{ $groups := include "gcguard.failClosedGroups" . -}}
        {{ if has "*" (fromJsonArray $groups) }}true{{ else }}request.kind.group in {{ $groups }}{{ end }}"#;
    Condition::new(cel, |case| Pattern::any(&case.settings.fail_closed_groups, case.request.object.key.group()))
}

/// What an uninstall deletes outside gcguard's namespace.
pub fn own_cluster_object() -> Condition {
    const GROUPS: [&str; 3] = ["rbac.authorization.k8s.io", "scheduling.k8s.io", "flowcontrol.apiserver.k8s.io"];
    let cel = format!(
        r#"request.kind.group in {} && !has(request.namespace) &&
        oldObject.metadata.name in {{{{ list (include "gcguard.fullname" .) (include "gcguard.viewRole" .) | toJson }}}}"#,
        strings(GROUPS),
    );
    Condition::new(cel, |case| {
        let key = &case.request.object.key;
        GROUPS.contains(&key.group()) && key.namespace().is_empty() && [RELEASE, "gcguard-view"].contains(&key.name())
    })
}

pub fn real_delete_of_canary() -> Condition {
    let cel = format!(
        "request.namespace == {{{{ toJson .Release.Namespace }}}} && has(request.namespace) &&
        has(oldObject.metadata.labels) && '{}' in oldObject.metadata.labels && !(has(request.dryRun) && request.dryRun)",
        names::CANARY,
    );
    Condition::new(cel, |Case { request, namespace, .. }| {
        let is_at_home = namespace.is_some_and(|namespace| namespace.key.name() == RELEASE);
        is_at_home && request.object.meta.labels.contains_key(names::CANARY) && !request.dry_run
    })
}

/// A Helm revision that any upgrade may delete.
pub fn trimmed_history() -> Condition {
    let cel = format!(
        "oldObject.metadata.name.startsWith('sh.helm.release.v1.') && {} &&
        {}",
        kind_in(&[("", "Secret"), ("", "ConfigMap")]),
        marked("labels", "'status'", " != 'deployed'"),
    );
    Condition::new(cel, |case| record_status(&case.request.object).may_be_trimmed)
}

pub fn labelled_protect() -> Condition {
    let label = marked("labels", &format!("'{}'", names::PROTECT), " == 'true'");
    let cel = format!("{label} &&\n{}", (!inheriting_labels()).cel);
    Condition::new(cel, |case| case.request.object.has_protect_label())
}

/// CEL for an override under this key. It has no clock, so an expired one counts. A running replica still refuses it.
pub fn has_override(key: &str) -> String {
    marked("annotations", key, ".trim() != ''")
}

pub fn overridden() -> Condition {
    let key = format!("({} ? '{}' : '{}')", delete().cel, names::ALLOW_DELETE, names::ALLOW_UPDATE);
    Condition::new(has_override(&key), |case| case.request.written_override().is_some())
}

pub fn owned() -> Condition {
    let cel = marked("annotations", &format!("'{}'", names::OWNER), " != ''");
    Condition::new(cel, |case| case.request.object.annotation(names::OWNER).is_some())
}

/// Only to be asked of an object that is owned.
pub fn keeping_owner() -> Condition {
    let cel = format!(
        "has(object.metadata.annotations) && '{key}' in object.metadata.annotations &&
        object.metadata.annotations['{key}'] == oldObject.metadata.annotations['{key}']",
        key = names::OWNER,
    );
    Condition::new(cel, |case| {
        update(case)
            .is_some_and(|(new, _)| new.annotation(names::OWNER) == case.request.object.annotation(names::OWNER))
    })
}

/// Known to have no controller.
pub fn uncontrolled() -> Condition {
    let owners = "oldObject.metadata.ownerReferences";
    let cel = format!(
        "(!has({owners}) || size({owners}) <= {MAX_SCANNED} &&
        !{owners}.exists(owner, has(owner.controller) && owner.controller))"
    );
    Condition::new(cel, |Case { request, .. }| {
        request.object.meta.owner_references.len() <= MAX_SCANNED && !request.object.has_controller()
    })
}

/// The rules look at the rest of the name too.
fn is_pulumi_apply(entry: &Manager) -> bool {
    entry.is_apply() && entry.name.starts_with(&format!("{PULUMI}-"))
}

fn pulumi_apply(entry: &str) -> String {
    format!(
        "has({entry}.manager) && {entry}.manager.startsWith('{PULUMI}-') && has({entry}.operation) && \
         {entry}.operation == 'Apply'"
    )
}

/// Known to have two Pulumi managers. A resource that created the object by POST is the first of the two.
pub fn contested() -> Condition {
    let (entries, one, other) = ("oldObject.metadata.managedFields", pulumi_apply("one"), pulumi_apply("other"));
    let cel = format!(
        "size({entries}) > 1 && has({entries}) && size({entries}) <= {MAX_SCANNED} &&
        {entries}.exists(one, {one} &&
        {entries}.exists(other, has(other.manager) && other.manager == '{PULUMI}' ||
        {other} && other != one))"
    );
    Condition::new(cel, |case| {
        let entries = &case.request.object.meta.managed_fields;
        let creators = usize::from(entries.iter().any(|entry| entry.name == PULUMI));
        entries.len() <= MAX_SCANNED && creators + entries.iter().filter(|entry| is_pulumi_apply(entry)).count() > 1
    })
}

const MANAGER: &str = "request.options.fieldManager";
const HAS_MANAGER: &str = "has(request.options.fieldManager) && has(request.options) && request.options != null";

/// Or with too many managers to tell.
pub fn by_second_pulumi_manager() -> Condition {
    let (entries, first) = ("oldObject.metadata.managedFields", pulumi_apply("first"));
    let cel = format!(
        "{MANAGER}.startsWith('{PULUMI}-') && {HAS_MANAGER} &&
        has({entries}) && (size({entries}) > {MAX_SCANNED} || {entries}.exists(first,
        {first} && first.manager != {MANAGER}))"
    );
    Condition::new(cel, |case| {
        let entries = &case.request.object.meta.managed_fields;
        update(case).is_some_and(|(_, manager)| {
            let has_first = entries.iter().any(|first| is_pulumi_apply(first) && first.name != manager);
            manager.starts_with(&format!("{PULUMI}-")) && (entries.len() > MAX_SCANNED || has_first)
        })
    })
}

/// As a `foreignMetadata` manager. Any change to a list that is too long to compare counts.
pub fn removing_metadata() -> Condition {
    let store =
        ForeignMetadata::default().managers.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" ");
    let listed = named(MANAGER, &format!(r#"(dig "foreignMetadata" "managers" (list {store}) .Values.policy)"#));
    let (old, new) = ("oldObject.metadata[part]", "object.metadata[part]");
    let cel = format!(
        "{listed} && {HAS_MANAGER} &&
        ['labels', 'annotations', 'finalizers', 'ownerReferences'].exists(part, part in oldObject.metadata &&
        (!(part in object.metadata) || {old} != {new} &&
        (size({old}) > {MAX_COMPARED} || size({new}) > {MAX_COMPARED} || {old}.exists(item,
        part == 'ownerReferences' ? !{new}.exists(kept, kept.uid == item.uid) : !(item in {new})))))"
    );
    Condition::new(cel, |case| {
        let Some((new, manager)) = update(case) else { return false };
        let removes = |(old, new): (Vec<_>, Vec<_>)| {
            let is_gone = |(name, _): &(String, String)| new.iter().all(|(kept, _)| kept != name);
            !old.is_empty() && old != new && (old.len().max(new.len()) > MAX_COMPARED || old.iter().any(is_gone))
        };
        case.policy.foreign_metadata.managers.iter().any(|listed| listed == manager)
            && metadata(&case.request.object).into_iter().zip(metadata(new)).any(removes)
    })
}

/// The four lists, each item as its identity and its value.
fn metadata(Object { meta, .. }: &Object) -> [Vec<(String, String)>; 4] {
    [
        meta.labels.clone().into_iter().collect(),
        meta.annotations.clone().into_iter().collect(),
        meta.finalizers.iter().map(|name| (name.clone(), String::new())).collect(),
        meta.owner_references.iter().map(|owner| (owner.uid.clone(), owner.name.clone())).collect(),
    ]
}
