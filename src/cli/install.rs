//! Finding the gcguard that the chart installed, and asking it how it is.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::flags::{Connection, Format};
use crate::cluster::api::{Api, Collection, View, list_objects};
use crate::formats::text::prose;
use crate::model::{ObjectKey, Resource, names};
use crate::server::webhook::{Inquiry, Report};
use crate::state::pause::{self, PauseConfigMap};

pub const CHART_LABEL: &str = "app.kubernetes.io/name=gcguard";
const DEFAULT_NAMESPACE: &str = "gcguard";

/// `-n` for the commands that are about gcguard itself.
#[derive(clap::Args)]
pub struct Home {
    /// gcguard's own namespace [default: the one that its registration names, or gcguard]
    #[arg(short, long, value_name = "NAME", env = "POD_NAMESPACE")]
    pub namespace: Option<String>,
}

/// The flags of the commands that a team can run too.
#[derive(clap::Args)]
pub struct Viewpoint {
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

/// What came of a dry-run delete of the canary.
pub enum Probe {
    /// With the denial, in a mode that has one.
    Answered(Report, Option<String>),
    /// The delete would have gone through, and no replica had a say.
    Unheard,
    /// The API server called the webhook in vain, with its words.
    Failed(String),
}

/// What a replica tells whoever may create a ConfigMap in this namespace. `None` if no replica had a say.
pub async fn inquire(api: &Api, namespace: &str) -> Result<Option<Inquiry>, String> {
    let metadata = json!({"name": "gcguard-inquiry", "labels": {names::INQUIRY: "true"}});
    let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    let request = http::Request::post(pause::config_maps(namespace).url(&[("dryRun", "All")]));
    let reply = api
        .call(request.header(http::header::CONTENT_TYPE, "application/json"), body.to_string().into())
        .await
        .map_err(|error| error.to_string())?;
    let Err(refusal) = reply.success().map_err(|error| error.to_string()) else { return Ok(None) };
    let cannot = || {
        format!(
            "cannot ask gcguard about {}, which takes a dry run that creates a ConfigMap there: {refusal}",
            prose(namespace)
        )
    };
    Inquiry::heard_in(&refusal).map(Some).ok_or_else(cannot)
}

impl<'a> Install<'a> {
    /// The registration tells the namespace, because only an administrator can write one.
    pub async fn find(api: &'a Api, namespace: Option<&str>) -> Self {
        #[derive(Deserialize)]
        struct Registration {
            webhooks: Vec<Webhook>,
        }
        let (group, plural) = ("admissionregistration.k8s.io", "validatingwebhookconfigurations");
        let resource = Resource::new(group, "v1", "ValidatingWebhookConfiguration", plural);
        let mut webhooks = Vec::new();
        let listed = list_objects(api, &Collection::new(resource, "", View::Whole), |_, json| {
            let all = crate::formats::json::parse::<Registration>(json).map(|it| it.webhooks).unwrap_or_default();
            webhooks.extend(all.into_iter().filter(|webhook| webhook.name.ends_with(".gcguard.dev")));
        })
        .await;
        let mut install = Self { api, namespace: String::new(), webhooks: listed.ok().map(|()| webhooks) };
        let given = namespace.filter(|name| !name.is_empty());
        install.namespace = given.or(install.registered_namespace()).unwrap_or(DEFAULT_NAMESPACE).into();
        install
    }

    pub fn registered_namespace(&self) -> Option<&str> {
        self.webhooks.iter().flatten().find_map(|it| Some(it.client_config.service.as_ref()?.namespace.as_str()))
    }

    pub async fn canary(&self) -> Result<Option<ObjectKey>, String> {
        let (canaries, mut found) = (pause::config_maps(&self.namespace).matching(names::CANARY), None);
        let listed = list_objects(self.api, &canaries, |object, _| found = Some(object.key)).await;
        listed.map_err(|error| format!("cannot list the ConfigMaps of {}: {}", self.namespace, error.in_detail()))?;
        Ok(found)
    }

    /// The policy's ConfigMap and text, if there is one that we may read.
    pub async fn policy(&self) -> Option<(ObjectKey, String)> {
        let (canary, config_maps) = (self.canary().await.ok()??, pause::config_maps(&self.namespace));
        let name = canary.name().strip_suffix("-canary")?;
        let config_map: serde_json::Value =
            crate::formats::json::parse(&self.api.get(&config_maps, name).await.ok()??).ok()?;
        let text = config_map.pointer("/data/policy.yaml")?.as_str()?;
        Some((config_maps.resource.key(&self.namespace, name), text.into()))
    }

    pub async fn pause(&self) -> Result<Option<PauseConfigMap>, String> {
        let stored = self.api.get(&pause::config_maps(&self.namespace), pause::CONFIG_MAP).await;
        let cannot = |cause| format!("cannot read the ConfigMap {}/{}: {cause}", self.namespace, pause::CONFIG_MAP);
        stored.map_err(|error| cannot(error.in_detail()))?.map(|json| PauseConfigMap::parse(&json)).transpose()
    }

    pub async fn probe(&self, canary: &ObjectKey) -> Result<Probe, String> {
        let url = format!("{}?dryRun=All", pause::config_maps(&self.namespace).path_of(canary.name()));
        let reply = self.api.call(http::Request::delete(url), Vec::new()).await.map_err(|error| error.to_string())?;
        if let Some(report) = reply.warnings.iter().find_map(|warning| Report::heard_in(warning)) {
            let refusal = reply.success().map_err(|error| error.to_string()).err();
            let denial = refusal.as_deref().and_then(|why| why.split_once(".gcguard.dev\" denied the request: "));
            // What follows the first sentence is how to get around it.
            let denial = denial.map(|(_, text)| text.split_inclusive(". ").next().unwrap_or(text).trim_end().into());
            return Ok(Probe::Answered(report, denial));
        }
        match reply.success().map_err(|error| error.to_string()) {
            Ok(_) => Ok(Probe::Unheard),
            Err(why) if why.contains("failed calling webhook") && why.contains(".gcguard.dev") => {
                Ok(Probe::Failed(why))
            }
            Err(why) => Err(format!("cannot try a delete of {canary}: {why}")),
        }
    }
}
