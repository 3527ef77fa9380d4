//! Kusion keeps its state outside the cluster, and leaves no mark on an object but its field manager.
//! <https://github.com/KusionStack/kusion/blob/v0.15.0/pkg/engine/runtime/kubernetes/kubernetes_runtime.go>

use crate::model::Object;
use crate::model::fields::Manager;

pub const MANAGER: &str = "kusion";

/// How to make it forget an object's old API version.
pub const FORGET_OLD_VERSION: &str = "Kusion has no command to edit its state: in the newest stored release, remove the \
    resource with the old version's id, and that id from any dependsOn, then apply again.";

/// How to keep others' labels, annotations and finalizers. Kusion removes those that it has copied into its state, and
/// all of a map or list that the spec no longer has.
pub const KEEP_FOREIGN_METADATA: &str =
    "Declare them in the spec; or remove them from Kusion's newest stored release by hand";

/// The API version that Kusion last applied the object as, if it had applied it at `version` before. Its ids hold the
/// API version, so a version change is an update and a delete of one object, in no fixed order.
/// <https://github.com/KusionStack/kusion/blob/v0.15.0/pkg/engine/util.go>
pub fn version_after<'a>(object: &'a Object, version: &str) -> Option<&'a str> {
    let version_of = |manager: &'a Manager| manager.api_version.rsplit('/').next().unwrap_or_default();
    let writes = || object.meta.managed_fields.iter().filter(|manager| manager.name == MANAGER && manager.is_main());
    // Within one second, the later version is taken to be the later write.
    let last = writes().max_by_key(|manager| (manager.time, version_order(version_of(manager))))?;
    let has_moved_on = version_of(last) != version && writes().any(|manager| version_of(manager) == version);
    has_moved_on.then_some(&last.api_version)
}

/// Orders `v1alpha1`, `v1beta1`, `v1`, `v2beta1`, `v2` by age.
fn version_order(version: &str) -> (u32, bool, &str) {
    let rest = version.trim_start_matches('v');
    let (major, pre_release) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (major.parse().unwrap_or_default(), pre_release.is_empty(), pre_release)
}
