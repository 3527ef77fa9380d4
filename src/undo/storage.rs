//! Whether two volumes are the same storage. They are when a provisioner makes a directory's path from the claim's name,
//! or when someone has pointed a second volume at a disk. local-path-provisioner's `pathPattern` does the former:
//! <https://github.com/rancher/local-path-provisioner/blob/v0.0.37/provisioner.go>

use std::path::{Path, PathBuf};

use serde_json::Value;

/// The objects in a volume's spec that are not its source.
const NOT_SOURCES: [&str; 3] = ["capacity", "claimRef", "nodeAffinity"];
/// What a source says of how it is mounted, and not of where it is.
const MOUNT_SETTINGS: [&str; 5] = ["fsType", "readOnly", "secretRef", "partition", "cachingMode"];

enum Place {
    /// A directory on whichever nodes the volume allows.
    OnNode(PathBuf),
    /// A directory on a server.
    Exported {
        server: String,
        path: PathBuf,
    },
    Disk(String),
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn places(spec: &Value) -> Vec<Place> {
    let sources = spec.as_object().into_iter().flatten();
    let sources = sources.filter(|(field, source)| source.is_object() && !NOT_SOURCES.contains(&field.as_str()));
    let mut places = Vec::new();
    for (field, source) in sources {
        match field.as_str() {
            "hostPath" | "local" => places.push(Place::OnNode(text(&source["path"]).into())),
            "nfs" => places.push(exported(text(&source["server"]), &[text(&source["path"])])),
            "csi" => {
                places.push(Place::Disk(format!("{} {}", source["driver"], source["volumeHandle"])));
                places.extend(directory_of_driver(source));
            }
            _ => {
                let mut identity = source.as_object().cloned().unwrap_or_default();
                identity.retain(|key, _| !MOUNT_SETTINGS.contains(&key.as_str()));
                places.push(Place::Disk(format!("{field} {}", Value::from(identity))));
            }
        }
    }
    places
}

/// The drivers for NFS, SMB and JuiceFS give each volume a handle of its own, and name the directory in its attributes.
fn directory_of_driver(csi: &Value) -> Option<Place> {
    let attribute = |name: &str| {
        let mut attributes = csi["volumeAttributes"].as_object().into_iter().flatten();
        attributes.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| text(value))
    };
    let directory = attribute("subdir").or_else(|| attribute("subPath"));
    match (attribute("server").zip(attribute("share")), attribute("source")) {
        (Some((server, share)), _) => Some(exported(server, &[share, directory.unwrap_or_default()])),
        (None, Some(source)) => Some(exported("smb", &[source, directory.unwrap_or_default()])),
        (None, None) => Some(exported(text(&csi["driver"]), &[directory?])),
    }
}

fn exported(server: &str, steps: &[&str]) -> Place {
    let path = steps.iter().fold(PathBuf::from("/"), |path, step| path.join(step.trim_start_matches('/')));
    Place::Exported { server: server.to_lowercase(), path }
}

/// The values that a volume's node must have for each label or field. Empty if it has alternatives.
fn node_requirements(spec: &Value) -> Vec<(String, Vec<Value>)> {
    let terms = spec["nodeAffinity"]["required"]["nodeSelectorTerms"].as_array();
    let Some([term]) = terms.map(Vec::as_slice) else { return Vec::new() };
    let lists = ["matchExpressions", "matchFields"].into_iter().filter_map(|field| term[field].as_array());
    let mut required = Vec::new();
    for requirement in lists.flatten() {
        if requirement["operator"] == "In"
            && let Some(values) = requirement["values"].as_array()
        {
            required.push((text(&requirement["key"]).into(), values.clone()));
        }
    }
    required
}

/// Where a volume's data is.
pub struct Storage {
    places: Vec<Place>,
    node: Vec<(String, Vec<Value>)>,
}

impl Storage {
    pub fn of(spec: &Value) -> Self {
        Self { places: places(spec), node: node_requirements(spec) }
    }

    fn may_be_on_the_node_of(&self, other: &Self) -> bool {
        self.node.iter().all(|(key, values)| {
            let mut same_key = other.node.iter().filter(|(their, _)| their == key);
            same_key.all(|(_, allowed)| allowed.iter().any(|value| values.contains(value)))
        })
    }

    /// Whether wiping it would take the other's data. A volume for a whole share loses nothing of its own with a
    /// directory in it, so only the same directory and those below it count.
    pub fn contains(&self, other: &Self) -> bool {
        self.places.iter().any(|place| {
            other.places.iter().any(|their| match (place, their) {
                (Place::OnNode(path), Place::OnNode(their)) => {
                    their.starts_with(path) && self.may_be_on_the_node_of(other)
                }
                (Place::Exported { server, path }, Place::Exported { server: their_server, path: their }) => {
                    server == their_server && their.starts_with(path)
                }
                (Place::Disk(disk), Place::Disk(their)) => disk == their,
                _ => false,
            })
        })
    }

    /// Whether it is a directory that a new claim of this name would be given too.
    pub fn is_named_after(&self, claim: &str, volume: &str) -> bool {
        let has = |path: &Path, name| path.to_string_lossy().contains(name);
        self.places.iter().any(|place| match place {
            Place::OnNode(path) | Place::Exported { path, .. } => has(path, claim) && !has(path, volume),
            Place::Disk(_) => false,
        })
    }
}

#[cfg(test)]
mod tests {
    use testkit::yaml;

    use super::*;

    fn on_node(path: &str, node: &str) -> String {
        let term = format!("{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [{node}]}}]}}");
        format!("{{local: {{path: {path}}}, nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}}}")
    }

    fn csi(handle: &str, attributes: &str) -> String {
        format!("{{csi: {{driver: example.com, volumeHandle: {handle}, volumeAttributes: {{{attributes}}}}}}}")
    }

    #[test]
    fn a_wipe_takes_the_same_storage_and_not_its_neighbour() {
        let nfs = |path| format!("{{nfs: {{server: filer, path: {path}}}}}");
        let subdir = |handle, name| csi(handle, &format!("server: filer, share: /exports, subDir: {name}"));
        let smb = |handle, name| csi(handle, &format!("source: //filer/share, subdir: {name}"));
        let ebs = |id, filesystem| format!("{{awsElasticBlockStore: {{volumeID: {id}, fsType: {filesystem}}}}}");
        for (wiped, same, neighbour) in [
            (on_node("/d/db", "a"), on_node("/d/db/", "a"), on_node("/d/db", "b")),
            (on_node("/d/db", "a"), "{hostPath: {path: /d/db/wal}}".into(), on_node("/d/db2", "a")),
            (nfs("/exports/db"), subdir("b", "db"), nfs("/exports")),
            (subdir("a", "db"), subdir("b", "db"), subdir("b", "web")),
            (smb("a", "db"), smb("b", "db"), smb("b", "web")),
            (csi("a", "subPath: db"), csi("b", "subPath: db"), csi("b", "subPath: web")),
            (csi("a", ""), csi("a", "type: fast"), csi("b", "")),
            (ebs("vol-1", "xfs"), ebs("vol-1", "ext4"), ebs("vol-2", "xfs")),
        ] {
            let takes = |other: &str| Storage::of(&yaml(&wiped)).contains(&Storage::of(&yaml(other)));
            assert!(takes(&same), "{wiped} and {same}");
            assert!(!takes(&neighbour), "{wiped} and {neighbour}");
        }
    }
}
