//! A Kustomization with a `kubeConfig`, which deploys to another cluster.
//! <https://github.com/fluxcd/kustomize-controller/blob/v1.9.4/docs/spec/v1/kustomizations.md>

use serde::Deserialize;

use super::{Flux, Kustomization, NAME_LABEL, NAMESPACE_LABEL};
use crate::model::{ObjectKey, Record, Settings};
use crate::tools::{Hub, OnASpoke, RemoteEntry};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KubeConfig {
    secret_ref: Option<Reference>,
    config_map_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    name: String,
    /// The key of the Secret that holds the kubeconfig.
    key: String,
}

impl KubeConfig {
    /// The name of what holds the credentials. Those are never read, so two copies of them count as two clusters.
    /// One Secret can hold the kubeconfigs of several, each under its own key.
    pub fn spoke(&self, namespace: &str) -> String {
        let Some(Reference { name, key }) = self.secret_ref.as_ref().or(self.config_map_ref.as_ref()) else {
            return format!("{namespace}/");
        };
        match key.as_str() {
            // With no key, Flux looks under these two.
            "" | "value" | "value.yaml" => format!("{namespace}/{name}"),
            _ => format!("{namespace}/{name}/{key}"),
        }
    }
}

impl Hub for Flux {
    fn remote_entries(&self, record: &Record, _: &Settings, is_meant: &dyn Fn(&ObjectKey) -> bool) -> Vec<RemoteEntry> {
        let Some(Kustomization { spoke: Some(spoke), .. }) = record.state() else { return Vec::new() };
        let keys = record.entries().iter().map(|entry| &entry.key).filter(|key| is_meant(key));
        keys.map(|key| RemoteEntry { spoke: spoke.clone(), key: key.clone(), goes_with_owner: true }).collect()
    }

    fn on_a_spoke(&self, _: &Settings) -> OnASpoke {
        OnASpoke { labels: &[NAME_LABEL, NAMESPACE_LABEL], ..OnASpoke::default() }
    }
}
