//! Finding the gcguard that the chart installed: its namespace, registration, canary, policy and pause.

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::flags::{Connection, Format};
use crate::cluster::api::{Api, Collection, View, list_objects};
use crate::formats::json;
use crate::model::{ObjectKey, Resource, names};
use crate::state::pause::{self, PauseConfigMap};

pub const CHART_LABEL: &str = "app.kubernetes.io/name=gcguard";
pub const DEFAULT_NAMESPACE: &str = "gcguard";

/// `-n` for the commands that are about gcguard itself.
#[derive(Clone, clap::Args)]
pub struct OwnNamespace {
    /// gcguard's own namespace [default: the one that its registration names, or gcguard]
    #[arg(short, long, value_name = "NAME", env = "POD_NAMESPACE")]
    pub namespace: Option<String>,
}

/// The flags of the commands that a team can run too.
#[derive(Clone, clap::Args)]
pub struct TeamFlags {
    /// gcguard's own namespace, or your team's [default: the one that its registration names, or gcguard]
    #[arg(short, long, value_name = "NAME", env = "POD_NAMESPACE")]
    pub namespace: Option<String>,
    #[command(flatten)]
    pub format: Format,
    #[command(flatten)]
    pub connection: Connection,
}

pub struct Install<'a> {
    api: &'a Api,
    pub namespace: String,
    /// `None` if it could not be listed. An empty list is a gcguard that is not registered.
    pub webhooks: Option<Vec<Webhook>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub failure_policy: String,
    #[serde(skip_serializing)]
    client_config: ClientConfig,
    #[serde(skip_serializing)]
    rules: Vec<Rule>,
}

impl Webhook {
    pub fn fails_closed(&self) -> bool {
        self.failure_policy != "Ignore"
    }

    pub fn has_group(&self, group: &str) -> bool {
        self.rules.iter().flat_map(|rule| &rule.api_groups).any(|listed| listed == "*" || listed == group)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    api_groups: Vec<String>,
}

#[derive(Default, Deserialize)]
struct ClientConfig {
    service: Option<Service>,
}

#[derive(Deserialize)]
struct Service {
    namespace: String,
}

impl<'a> Install<'a> {
    /// Unless `namespace` is given, it is taken from the webhook's registration, which only an administrator can write.
    pub async fn find(api: &'a Api, namespace: Option<&str>) -> Self {
        let mut install = Self { api, namespace: String::new(), webhooks: registered_webhooks(api).await };
        let given = namespace.filter(|name| !name.is_empty());
        install.namespace = given.or(install.registered_namespace()).unwrap_or(DEFAULT_NAMESPACE).into();
        install
    }

    /// Whether it is known that the cluster has no registration of gcguard.
    pub fn is_unregistered(&self) -> bool {
        self.webhooks.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn registered_namespace(&self) -> Option<&str> {
        let service = self.webhooks.iter().flatten().find_map(|webhook| webhook.client_config.service.as_ref())?;
        Some(&service.namespace)
    }

    /// gcguard's real namespace, if the registration shows that the one given with `-n` is not it.
    pub fn registered_elsewhere(&self) -> Option<&str> {
        other_namespace(self.webhooks.as_deref()?, &self.namespace)
    }

    /// The protected ConfigMap on which `gcguard status` tries a delete.
    pub async fn canary(&self) -> Result<Option<ObjectKey>> {
        let canaries = pause::config_maps(&self.namespace).matching(names::CANARY);
        let mut found = None;
        let listed = list_objects(self.api, &canaries, |object, _| found = Some(object.key)).await;
        listed.map_err(|error| anyhow!("cannot list the ConfigMaps of {}: {}", self.namespace, error.in_detail()))?;
        Ok(found)
    }

    /// The policy's ConfigMap and text, if there is one that we may read. The chart names the canary after it.
    pub async fn policy(&self) -> Option<(ObjectKey, String)> {
        let Ok(Some(canary)) = self.canary().await else { return None };
        let name = canary.name().strip_suffix("-canary")?;
        let config_maps = pause::config_maps(&self.namespace);
        let Ok(Some(json)) = self.api.get(&config_maps, name).await else { return None };
        let config_map: serde_json::Value = json::parse(&json).ok()?;
        let text = config_map.pointer("/data/policy.yaml")?.as_str()?;
        Some((config_maps.resource.key(&self.namespace, name), text.into()))
    }

    pub async fn pause(&self) -> Result<Option<PauseConfigMap>> {
        match self.api.get(&pause::config_maps(&self.namespace), pause::CONFIG_MAP).await {
            Ok(Some(json)) => Ok(Some(PauseConfigMap::parse(&json)?)),
            Ok(None) => Ok(None),
            Err(error) => {
                bail!("cannot read the ConfigMap {}/{}: {}", self.namespace, pause::CONFIG_MAP, error.in_detail())
            }
        }
    }
}

/// The namespace of a Service that these entries call, unless one of them calls a Service in `namespace`.
fn other_namespace<'a>(webhooks: &'a [Webhook], namespace: &str) -> Option<&'a str> {
    let services = webhooks.iter().filter_map(|webhook| webhook.client_config.service.as_ref());
    let services: Vec<&Service> = services.collect();
    if services.iter().any(|service| service.namespace == namespace) {
        return None;
    }
    services.into_iter().next().map(|service| service.namespace.as_str())
}

/// gcguard's entries in every `ValidatingWebhookConfiguration`. `None` if those cannot be listed.
async fn registered_webhooks(api: &Api) -> Option<Vec<Webhook>> {
    #[derive(Deserialize)]
    struct Registration {
        webhooks: Vec<Webhook>,
    }
    let plural = "validatingwebhookconfigurations";
    let resource = Resource::new("admissionregistration.k8s.io", "v1", "ValidatingWebhookConfiguration", plural);
    let mut ours = Vec::new();
    let add = |_, json: &str| {
        if let Ok(Registration { webhooks }) = json::parse(json) {
            ours.extend(webhooks.into_iter().filter(|webhook| webhook.name.ends_with(".gcguard.dev")));
        }
    };
    list_objects(api, &Collection::new(resource, "", View::Whole), add).await.ok()?;
    Some(ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calling(namespace: &str) -> Webhook {
        let client_config = ClientConfig { service: Some(Service { namespace: namespace.into() }) };
        Webhook { client_config, ..Webhook::default() }
    }

    #[test]
    fn a_namespace_is_wrong_only_if_the_registration_names_others_alone() {
        assert_eq!(other_namespace(&[calling("gcguard")], "shop"), Some("gcguard"));
        assert_eq!(other_namespace(&[calling("gcguard"), calling("second")], "second"), None);
        let called_by_url = Webhook::default();
        assert_eq!(other_namespace(&[called_by_url], "shop"), None);
    }
}
