//! The APIs that a server other than the API server answers for.

use serde::Deserialize;

use super::client::{Api, Collection, Error, View, parse};
use crate::formats::json::{Body, or_default};
use crate::model::Resource;

pub struct ApiService {
    pub group: String,
    pub version: String,
    /// As `namespace/name`.
    pub service: String,
    pub is_available: bool,
}

/// The aggregated APIs: those that a Service answers for, and not the API server itself.
pub async fn api_services(api: &Api) -> Result<Vec<ApiService>, Error> {
    let resource = Resource::new("apiregistration.k8s.io", "v1", "APIService", "apiservices");
    let mut found = Vec::new();
    let keep = |json: &str| {
        let Ok(Body { spec, status }) = parse::<Body<Spec, Status>>(json) else { return };
        let Some(Service { namespace, name }) = spec.service else { return };
        found.push(ApiService {
            group: spec.group,
            version: spec.version,
            service: format!("{namespace}/{name}"),
            is_available: status.is_available(),
        });
    };
    api.list(&Collection::new(resource, "", View::Whole), 0, keep).await?;
    Ok(found)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    group: String,
    version: String,
    /// One that the API server serves itself has none.
    service: Option<Service>,
}

#[derive(Deserialize)]
struct Service {
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
struct Status {
    #[serde(default, deserialize_with = "or_default")]
    conditions: Vec<Condition>,
}

impl Status {
    fn is_available(&self) -> bool {
        self.conditions.iter().any(|condition| condition.r#type == "Available" && condition.status == "True")
    }
}

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}
