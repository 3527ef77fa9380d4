//! The single tests that the routing is made of. Where the binary makes the same test, the Rust form calls the binary's function.
//!
//! - An aggregated API server compiles the CEL with its own library, so it uses nothing newer than k8s.io/apiserver 0.27.
//! - An error in a condition counts as a failed call, so every field that can be absent is guarded with `has`. For a field that
//!   is nearly always there the guard comes second, where it is seldom reached: in CEL, `error && false` is false. See
//!   <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/admission/plugin/webhook/matchconditions/matcher.go>.
//! - Running out of the cost budget is such an error, so no list is read past a fixed length.

use std::collections::BTreeSet;

use super::condition::{Case, Condition, RELEASE, all, any, if_policy};
use crate::model::fields::Manager;
use crate::model::kinds::crossplane::{self, CLAIM_FINALIZER, COMPOSITE_FINALIZER};
use crate::model::kinds::{Row, built_in_data_kinds, built_in_where, families};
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

const USER: &str = "request.userInfo.username";
const OWNERS: &str = "oldObject.metadata.ownerReferences";
const FINALIZERS: &str = "oldObject.metadata.finalizers";
const MANAGED_FIELDS: &str = "oldObject.metadata.managedFields";
const MANAGER: &str = "request.options.fieldManager";
const HAS_MANAGER: &str = "has(request.options.fieldManager) && has(request.options) && request.options != null";

/// CEL for whether `value` is in a list of names that may end in `*`. `patterns` is the Helm expression that gives the list.
pub fn named(value: &str, patterns: &str) -> String {
    format!(r#"{{{{ include "gcguard.cel.named" (list "{value}" {patterns}) }}}}"#)
}

/// A CEL list of strings.
fn strings(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<_> = items.into_iter().map(|item| format!("'{}'", item.as_ref())).collect();
    format!("[{}]", quoted.join(", "))
}

/// CEL for whether the request is about one of these groups and kinds. Testing the bare kind first spares nearly every request
/// the joining of strings.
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

/// The new object and the field manager, if the request is an update.
fn update<'a>(case: &Case<'a>) -> Option<(&'a Object, &'a str)> {
    let Operation::Update { new, field_manager } = &case.request.operation else { return None };
    Some((new, field_manager.as_deref().unwrap_or_default()))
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

/// The tracker of a tool that the policy has switched on.
pub fn tracker() -> Condition {
    let trackers = record_kinds().filter(|kind| kind.role == Role::Tracker);
    any(trackers.map(|kind| {
        let cel = format!("request.kind.kind == '{}' && request.kind.group == '{}'", kind.kind, kind.group);
        let is_of_kind = Condition::new(cel, move |case| kind.holds(&case.request.object.key));
        let is_tool_on = format!("dig {:?} true .Values.policy.tools", kind.tool.id());
        if_policy(&is_tool_on, move |policy| policy.reads(kind.tool), is_of_kind)
    }))
}

/// An aggregated API server may send a delete with no object.
pub fn not_terminating() -> Condition {
    let cel = "oldObject != null && !has(oldObject.metadata.deletionTimestamp)";
    Condition::new(cel, |case| !case.request.object.is_terminating())
}

pub fn by_control_plane() -> Condition {
    const PREFIX: &str = "system:serviceaccount:kube-system:";
    let users = strings(CONTROL_PLANE_USERS);
    // One string compiles faster than a list, and each guardrail's own entry repeats this.
    let accounts = CONTROL_PLANE_ACCOUNTS.join(" ");
    let cel = format!(
        "({USER} in {users} || {USER}.startsWith('{PREFIX}') &&
        {USER}.substring({}) in '{accounts}'.split(' ')) && has({USER})",
        PREFIX.len(),
    );
    Condition::new(cel, |case| case.request.user.is_control_plane())
}

pub fn pvc() -> Condition {
    Condition::new(kind_in(&[("", "PersistentVolumeClaim")]), |case| case.request.object.key.is_pvc())
}

/// Test [`pvc`] first.
pub fn bound() -> Condition {
    let cel = "has(oldObject.status) && has(oldObject.status.phase) && oldObject.status.phase == 'Bound'";
    Condition::new(cel, |case| matches!(case.request.object.detail, Detail::BoundTo { .. }))
}

/// The claim of a Pod's ephemeral volume. One with too many owners to tell does not count. Test [`pvc`] first.
pub fn ephemeral_claim() -> Condition {
    let cel = format!(
        "has({OWNERS}) && size({OWNERS}) <= {MAX_SCANNED} &&
        {OWNERS}.exists(owner, owner.kind == 'Pod' && !oldObject.metadata.name.endsWith('-' + owner.name))"
    );
    Condition::new(cel, |Case { request, .. }| {
        request.object.meta.owner_references.len() <= MAX_SCANNED && request.object.is_ephemeral_claim()
    })
}

/// The object may stand for data outside the cluster, or is a Crossplane claim or composite. The table's kinds are told by
/// their names and the first word of their groups, since their full names would crowd out the guardrails. A kind that a policy
/// replaces still counts.
pub fn holder() -> Condition {
    let short = |group: &str, kind: &str| format!("{kind}.{}", group.split('.').next().unwrap_or_default());
    let custom = built_in_data_kinds().filter(|name| !name.group.is_empty());
    let names: BTreeSet<String> = custom.map(|name| short(&name.group, &name.kind)).collect();
    let listed = names.iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    let cel = format!(
        r#"request.kind.group.contains('.') &&
        (' {listed} '.contains(' ' + request.kind.kind + '.' + request.kind.group.split('.')[0] + ' ')
        {{{{- range dig "kinds" list .Values.policy }}}}{{{{ if dig "data" "holds" "" . }}}} ||
        {{{{ if hasPrefix "*." .kind }}}}'*.' + request.kind.group{{{{ else }}}}{FULL_KIND}{{{{ end }}}} == {{{{ toJson .kind }}}}
        {{{{- end }}}}{{{{ end }}}} ||
        has({FINALIZERS}) && size({FINALIZERS}) <= {MAX_SCANNED} &&
        ('{CLAIM_FINALIZER}' in {FINALIZERS} || '{COMPOSITE_FINALIZER}' in {FINALIZERS}))"#
    );
    let custom = Condition::new(cel, move |case| {
        let object = &case.request.object;
        let key = &object.key;
        let holds_it = |row: &Row| {
            row.kind.covers(key.group(), key.kind()) && row.data.as_ref().is_some_and(|data| !data.holds.is_empty())
        };
        let is_composing = crossplane::is_claim(object) || crossplane::is_composite(object);
        !key.is_built_in()
            && (names.contains(&short(key.group(), key.kind()))
                || case.policy.kinds().own.iter().any(holds_it)
                || (is_composing && object.meta.finalizers.len() <= MAX_SCANNED))
    });
    any([custom, labelled_as_data()])
}

/// A Secret with the label of a built-in family.
fn labelled_as_data() -> Condition {
    let labels: Vec<&str> = families().iter().filter_map(|family| family.data.label.as_deref()).collect();
    let map = "oldObject.metadata.labels";
    let cel = format!("has({map}) && {}.exists(label, label in {map})", strings(&labels));
    let has_one = move |case: &Case| labels.iter().any(|label| case.request.object.meta.labels.contains_key(*label));
    all([secret(), Condition::new(cel, has_one)])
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
        {{{{- with .Values.webhook.systemUsers }}}} || has({USER}) && {}{{{{ end }}}})",
        named(USER, "."),
    );
    Condition::new(cel, |Case { request, settings, .. }| {
        request.user.groups.iter().any(|group| group == "system:nodes")
            || Pattern::any(&settings.system_users, &request.user.name)
    })
}

/// In one of `webhook.systemNamespaces`, or in gcguard's own.
pub fn in_system_namespace() -> Condition {
    let listed = named("request.namespace", "(append .Values.webhook.systemNamespaces .Release.Namespace)");
    Condition::new(format!("has(request.namespace) && {listed}"), |case| {
        let name = case.namespace.map(|namespace| namespace.key.name());
        name.is_some_and(|name| name == RELEASE || Pattern::any(&case.settings.system_namespaces, name))
    })
}

/// In one of `webhook.failClosedGroups`.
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

/// The canary is there to be refused in a dry run. Its real delete is part of an uninstall, and must pass.
pub fn real_delete_of_canary() -> Condition {
    let cel = format!(
        "request.namespace == {{{{ toJson .Release.Namespace }}}} && has(request.namespace) &&
        has(oldObject.metadata.labels) && '{}' in oldObject.metadata.labels && !(has(request.dryRun) && request.dryRun)",
        names::CANARY,
    );
    Condition::new(cel, |Case { request, namespace, .. }| {
        let is_in_own_namespace = namespace.is_some_and(|namespace| namespace.key.name() == RELEASE);
        is_in_own_namespace && request.object.meta.labels.contains_key(names::CANARY) && !request.dry_run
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

pub fn overridden_for_delete() -> Condition {
    overridden(names::ALLOW_DELETE)
}

pub fn overridden_for_update() -> Condition {
    overridden(names::ALLOW_UPDATE)
}

/// CEL has no clock, so an expired override counts. A running replica still refuses it.
fn overridden(annotation: &str) -> Condition {
    let cel = marked("annotations", &format!("'{annotation}'"), ".trim() != ''");
    Condition::new(cel, |case| case.request.written_override().is_some())
}

/// The object has the owner annotation.
pub fn owned() -> Condition {
    let cel = marked("annotations", &format!("'{}'", names::OWNER), " != ''");
    Condition::new(cel, |case| case.request.object.annotation(names::OWNER).is_some())
}

/// The update leaves the owner annotation as it is. Test [`owned`] first.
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

/// No owner reference is a controller's. An object with too many to tell does not count.
pub fn uncontrolled() -> Condition {
    let cel = format!(
        "(!has({OWNERS}) || size({OWNERS}) <= {MAX_SCANNED} &&
        !{OWNERS}.exists(owner, has(owner.controller) && owner.controller))"
    );
    Condition::new(cel, |Case { request, .. }| {
        request.object.meta.owner_references.len() <= MAX_SCANNED && !request.object.has_controller()
    })
}

/// Looser than the rules' own test, which also checks what follows the prefix.
fn is_pulumi_apply(entry: &Manager) -> bool {
    entry.is_apply() && entry.name.starts_with(&format!("{PULUMI}-"))
}

fn pulumi_apply(entry: &str) -> String {
    format!(
        "has({entry}.manager) && {entry}.manager.startsWith('{PULUMI}-') && has({entry}.operation) && \
         {entry}.operation == 'Apply'"
    )
}

/// Two Pulumi resources manage the object. The manager that Pulumi uses for a create by POST counts as one of them.
pub fn contested() -> Condition {
    let one = pulumi_apply("one");
    let other = pulumi_apply("other");
    let cel = format!(
        "size({MANAGED_FIELDS}) > 1 && has({MANAGED_FIELDS}) && size({MANAGED_FIELDS}) <= {MAX_SCANNED} &&
        {MANAGED_FIELDS}.exists(one, {one} &&
        {MANAGED_FIELDS}.exists(other, has(other.manager) && other.manager == '{PULUMI}' ||
        {other} && other != one))"
    );
    Condition::new(cel, |case| {
        let entries = &case.request.object.meta.managed_fields;
        let creators = usize::from(entries.iter().any(|entry| entry.name == PULUMI));
        let appliers = entries.iter().filter(|entry| is_pulumi_apply(entry)).count();
        entries.len() <= MAX_SCANNED && creators + appliers > 1
    })
}

/// An update by one Pulumi resource of an object that another has applied, or that has too many managers to tell.
pub fn by_second_pulumi_manager() -> Condition {
    let first = pulumi_apply("first");
    let cel = format!(
        "{MANAGER}.startsWith('{PULUMI}-') && {HAS_MANAGER} &&
        has({MANAGED_FIELDS}) && (size({MANAGED_FIELDS}) > {MAX_SCANNED} || {MANAGED_FIELDS}.exists(first,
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

/// A `foreignMetadata` manager removes a label, an annotation, a finalizer or an owner reference. Any change to a list that is
/// too long to compare counts as a removal.
pub fn removing_metadata() -> Condition {
    let defaults: Vec<_> = ForeignMetadata::default().managers.iter().map(|name| format!("{name:?}")).collect();
    let managers = format!(r#"(dig "foreignMetadata" "managers" (list {}) .Values.policy)"#, defaults.join(" "));
    let is_listed = named(MANAGER, &managers);
    let old = "oldObject.metadata[part]";
    let new = "object.metadata[part]";
    let cel = format!(
        "{is_listed} && {HAS_MANAGER} &&
        ['labels', 'annotations', 'finalizers', 'ownerReferences'].exists(part, part in oldObject.metadata &&
        (!(part in object.metadata) || {old} != {new} &&
        (size({old}) > {MAX_COMPARED} || size({new}) > {MAX_COMPARED} || {old}.exists(item,
        part == 'ownerReferences' ? !{new}.exists(kept, kept.uid == item.uid) : !(item in {new})))))"
    );
    Condition::new(cel, |case| {
        let Some((new, manager)) = update(case) else { return false };
        let is_listed = case.policy.foreign_metadata.managers.iter().any(|listed| listed == manager);
        let mut lists = metadata_lists(&case.request.object).into_iter().zip(metadata_lists(new));
        is_listed && lists.any(|(old, new)| may_have_lost_an_item(&old, &new))
    })
}

/// Labels, annotations, finalizers or owner references, each as its identity and its value.
type Items = Vec<(String, String)>;

fn metadata_lists(Object { meta, .. }: &Object) -> [Items; 4] {
    [
        meta.labels.clone().into_iter().collect(),
        meta.annotations.clone().into_iter().collect(),
        meta.finalizers.iter().map(|name| (name.clone(), String::new())).collect(),
        meta.owner_references.iter().map(|owner| (owner.uid.clone(), owner.name.clone())).collect(),
    ]
}

fn may_have_lost_an_item(old: &Items, new: &Items) -> bool {
    if old.is_empty() || old == new {
        return false;
    }
    let is_too_long = old.len().max(new.len()) > MAX_COMPARED;
    let is_kept = |identity: &String| new.iter().any(|(kept, _)| kept == identity);
    is_too_long || !old.iter().all(|(identity, _)| is_kept(identity))
}
