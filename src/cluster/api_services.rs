//! The APIs that a server other than the API server answers for.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::api::{Api, Collection, Error, View, parse};
use crate::json::{Body, or_default};
use crate::model::Resource;

pub struct AggregatedApi {
    pub group: String,
    pub version: String,
    pub is_available: bool,
}

pub async fn aggregated_apis(api: &Api) -> Result<Vec<AggregatedApi>, Error> {
    let (services, mut found) =
        (Resource::new("apiregistration.k8s.io", "v1", "APIService", "apiservices"), Vec::new());
    let keep = |json: &str| {
        if let Ok(Body { spec: Spec { group, version, service: Some(_) }, status: Status { conditions } }) = parse(json)
        {
            let is_available = conditions.iter().any(|it| it.r#type == "Available" && it.status == "True");
            found.push(AggregatedApi { group, version, is_available });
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
    service: Option<IgnoredAny>,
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
