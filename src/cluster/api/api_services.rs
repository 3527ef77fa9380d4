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

/// Only those with a server of their own.
pub async fn api_services(api: &Api) -> Result<Vec<ApiService>, Error> {
    let (services, mut found) =
        (Resource::new("apiregistration.k8s.io", "v1", "APIService", "apiservices"), Vec::new());
    let keep = |json: &str| {
        if let Ok(Body {
            spec: Spec { group, version, service: Some(Service { namespace, name }) },
            status: Status { conditions },
        }) = parse(json)
        {
            let is_available = conditions.iter().any(|it| it.r#type == "Available" && it.status == "True");
            found.push(ApiService { group, version, service: format!("{namespace}/{name}"), is_available });
        }
    };
    api.list(&Collection::new(services, "", View::Whole), 0, keep).await?;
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

#[derive(Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}
