//! Kusion keeps its state outside the cluster, and leaves no mark on an object but its field manager.

use crate::model::Object;
use crate::model::fields::Manager;

pub const MANAGER: &str = "kusion";

/// How to make it forget an object's old API version.
pub const FORGET_OLD_VERSION: &str = "Kusion has no command to edit its state: in the newest stored release, remove the \
    resource with the old version's id, and that id from any dependsOn, then apply again.";

/// It strips metadata that its state has taken for its own, or whose map or list the spec has dropped.
pub const KEEP_FOREIGN_METADATA: &str =
    "Declare them in the spec; or remove them from Kusion's newest stored release by hand";

/// The API version that Kusion last applied the object as, if it had applied it at `version` before. Its ids hold the
/// API version, so a version change is an update and a delete of one object, in no fixed order.
pub fn version_after<'a>(object: &'a Object, version: &str) -> Option<&'a str> {
    let version_of = |manager: &'a Manager| manager.api_version.rsplit('/').next().unwrap_or_default();
    let writes = || object.meta.managed_fields.iter().filter(|manager| manager.name == MANAGER && manager.is_main());
    // Within one second, the later version is taken to be the later write.
    let last = writes().max_by_key(|manager| (manager.time, age(version_of(manager))))?;
    (version_of(last) != version && writes().any(|manager| version_of(manager) == version)).then_some(&last.api_version)
}

/// Orders `v1alpha1`, `v1beta1`, `v1`, `v2beta1`, `v2` by age.
fn age(version: &str) -> (u32, bool, &str) {
    let rest = version.trim_start_matches('v');
    let (major, stage) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (major.parse().unwrap_or_default(), stage.is_empty(), stage)
}
