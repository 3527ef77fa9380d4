//! The `namespace_name_group_Kind` ids that Flux and cli-utils write.
//! <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/object/objmetadata.go>

use crate::model::{Entry, EntryState, ObjectKey};

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Debug, thiserror::Error)]
#[error("an inventory id is not of the form namespace_name_group_Kind")]
pub struct Malformed;

/// Adds the entries that `id` may stand for.
///
/// Only a name can hold an underscore, so the id is split from both ends. In RBAC names a colon is written as two
/// underscores, which a name may also really hold: such an id stands for both.
pub fn push(entries: &mut Vec<Entry>, id: &str, state: EntryState) -> Result<(), Malformed> {
    let (namespace, rest) = id.split_once('_').ok_or(Malformed)?;
    let (rest, kind) = rest.rsplit_once('_').ok_or(Malformed)?;
    let (name, group) = rest.rsplit_once('_').ok_or(Malformed)?;
    if name.is_empty() || kind.is_empty() {
        return Err(Malformed);
    }
    let mut add = |name: &str| entries.push(Entry { key: ObjectKey::new(group, kind, namespace, name), state });
    add(name);
    if group == RBAC && name.contains("__") {
        add(&name.replace("__", ":"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(id: &str) -> Result<Vec<ObjectKey>, Malformed> {
        let mut entries = Vec::new();
        push(&mut entries, id, EntryState::Live)?;
        Ok(entries.into_iter().map(|entry| entry.key).collect())
    }

    #[test]
    fn ids_name_core_cluster_scoped_and_rbac_objects() {
        assert_eq!(keys("default_web__Service").unwrap(), [ObjectKey::new("", "Service", "default", "web")]);
        assert_eq!(keys("_prod__Namespace").unwrap(), [ObjectKey::of_namespace("prod")]);
        let role = |name| ObjectKey::new(RBAC, "ClusterRole", "", name);
        assert_eq!(
            keys(&format!("_system__foo_{RBAC}_ClusterRole")).unwrap(),
            [role("system__foo"), role("system:foo")]
        );
        assert_eq!(keys(&format!("_a_b_{RBAC}_ClusterRole")).unwrap(), [role("a_b")]);
    }

    #[test]
    fn an_id_with_a_part_missing_is_an_error() {
        for id in ["", "web", "default_web_Service", "default___Service", "default_web__"] {
            assert!(keys(id).unwrap_err().to_string().contains("namespace_name_group_Kind"), "{id}");
        }
    }
}
