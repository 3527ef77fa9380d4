//! The aggregated API servers that call the webhook. Each reads the registration with its own library, and calls from
//! its own pods.

use std::time::Duration;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::install::Webhook;
use crate::cluster::api::{Api, ApiService, Reply, api_services};
use crate::formats::json::parse;

/// `status` is run in incidents, when a server may hang.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AggregatedApi {
    /// As `VERSION.GROUP`.
    pub name: String,
    /// As `namespace/name`.
    pub service: String,
    /// Whether a webhook entry that fails closed covers its group.
    pub fails_closed: bool,
}

/// The aggregated APIs whose writes these webhook entries intercept. `None` if we may not list `APIService`s.
pub async fn calling(api: &Api, webhooks: &[Webhook]) -> Option<Vec<AggregatedApi>> {
    let mut specs = api_services(api).await.ok()?;
    specs.retain(|spec| webhooks.iter().any(|webhook| webhook.has_group(&spec.group)));
    let read_only = join_all(specs.iter().map(|spec| is_read_only(api, spec))).await;
    let writable = specs.into_iter().zip(read_only).filter(|(_, is_read_only)| !is_read_only);
    let described = writable.map(|(ApiService { group, version, service, .. }, _)| AggregatedApi {
        name: format!("{version}.{group}"),
        service,
        fails_closed: webhooks.iter().any(|webhook| webhook.fails_closed() && webhook.has_group(&group)),
    });
    Some(described.collect())
}

/// A read-only API, such as the metrics API of nearly every cluster, never calls the webhook. One whose discovery fails
/// counts as writable.
async fn is_read_only(api: &Api, spec: &ApiService) -> bool {
    #[derive(Deserialize)]
    struct Discovery {
        resources: Vec<Served>,
    }
    #[derive(Deserialize)]
    struct Served {
        verbs: Vec<String>,
    }
    let request = http::Request::get(format!("/apis/{}/{}", spec.group, spec.version));
    let Ok(reply) = tokio::time::timeout(DISCOVERY_TIMEOUT, api.call(request, Vec::new())).await else { return false };
    let Ok(body) = reply.and_then(Reply::success) else { return false };
    let Ok(Discovery { resources }) = parse(&body) else { return false };
    let mut verbs = resources.iter().flat_map(|resource| &resource.verbs);
    !verbs.any(|verb| ["update", "patch", "delete", "deletecollection"].contains(&verb.as_str()))
}
