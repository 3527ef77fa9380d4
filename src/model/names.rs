//! The labels and annotations that users write for gcguard. They are a promise: never rename one.

/// Label: never delete.
pub const PROTECT: &str = "gcguard.dev/protect";
/// Namespace label: meant to be thrown away.
pub const EPHEMERAL: &str = "gcguard.dev/ephemeral";
/// Annotation: the declared owner.
pub const OWNER: &str = "gcguard.dev/owner";
/// Annotation: the owner on whose behalf a tool is about to delete.
pub const DELETING_AS: &str = "gcguard.dev/deleting-as";
/// Annotation: an override for DELETE, whose value is the reason.
pub const ALLOW_DELETE: &str = "gcguard.dev/allow-delete";
/// Annotation: an override for UPDATE, whose value is the reason.
pub const ALLOW_UPDATE: &str = "gcguard.dev/allow-update";
/// Annotation: when the overrides end.
pub const ALLOW_UNTIL: &str = "gcguard.dev/allow-until";
/// Annotation: how long the overrides last from when they were set, unless `ALLOW_UNTIL` says. Beside `ALLOW_RELEASE`, a label.
pub const ALLOW_FOR: &str = "gcguard.dev/allow-for";
/// Annotation: who set the overrides. It counts only with the seal.
pub const ALLOWED_BY: &str = "gcguard.dev/allowed-by";
/// Label: ties that name to this object, and to the overrides as they were set.
pub const ALLOW_SEAL: &str = "gcguard.dev/allow-seal";
/// Label on a Helm revision, as `NUMBER.REASON`: an override for the change that leaves that revision.
pub const ALLOW_RELEASE: &str = "gcguard.dev/allow-release";
/// Annotation beside `ALLOW_RELEASE`: its reason in full, where a label cannot hold that.
pub const RELEASE_REASON: &str = "gcguard.dev/release-reason";
/// Label and annotation: a volume that undo keeps. Whoever takes the label off keeps it for good.
pub const KEPT: &str = "gcguard.dev/kept";
/// Label and annotation: a Secret that holds deleted objects.
pub const SAVED: &str = "gcguard.dev/saved";
/// Label and annotation: a workload or an owner that a restore has suspended, and how it was before.
pub const SUSPENDED: &str = "gcguard.dev/suspended";
/// Label: the ConfigMap whose dry-run delete `gcguard status` tries.
pub const CANARY: &str = "gcguard.dev/canary";
/// Label: the ConfigMap by whose create a command asks about one namespace.
pub const INQUIRY: &str = "gcguard.dev/inquiry";
/// Label and annotation: the Role in which a team's command stores its request.
pub const REQUEST: &str = "gcguard.dev/request";
/// The field manager in the commands that we print, since Flux strips what kubectl's own managers wrote.
pub const FIELD_MANAGER: &str = "gcguard";

/// For the policy's schema.
pub const NAMESPACE_PATTERN: &str = "^[a-z0-9-]{1,63}$";
pub const LABEL_KEY_PATTERN: &str = "^([a-z0-9.-]+/)?[A-Za-z0-9._-]{1,63}$";
