//! What RBAC lets a requester do, as the API server tells it.

use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::cluster::api::{Api, Catalog, Error, parse};
use crate::model::{ObjectKey, Resource, Right, User};

pub async fn may(api: &Api, catalog: &Catalog, user: &User, right: &Right, asked: Instant) -> Result<bool, Error> {
    let any_of = match right {
        Right::Override(guardrail) => {
            vec![json!({"verb": "override", "group": "gcguard.dev", "resource": "guardrails", "name": guardrail})]
        }
        Right::WriteStatus(key) => {
            let writes = async |Resource { group, plural, .. }, key: ObjectKey| {
                Ok(["update", "patch"].map(|verb| {
                    json!({
                        "verb": verb, "group": group, "resource": plural, "subresource": "status",
                        "namespace": key.namespace(), "name": key.name(),
                    })
                }))
            };
            catalog.with_type_of(key, asked, writes).await?.into_iter().flatten().collect()
        }
        Right::MakeClaims(namespace) => {
            let create =
                |group, plural| json!({"verb": "create", "group": group, "resource": plural, "namespace": namespace});
            vec![create("", "persistentvolumeclaims"), create("apps", "statefulsets")]
        }
    };
    let reviews: Vec<_> = any_of.into_iter().map(|attributes| review(api, user, attributes)).collect();
    Ok(try_join_all(reviews).await?.contains(&true))
}

async fn review(api: &Api, user: &User, attributes: Value) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Review {
        status: Status,
    }
    #[derive(Deserialize)]
    struct Status {
        allowed: bool,
    }
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {
            "user": user.name,
            "uid": user.uid,
            "groups": user.groups,
            "extra": user.extra,
            "resourceAttributes": attributes,
        },
    });
    let request = http::Request::post("/apis/authorization.k8s.io/v1/subjectaccessreviews")
        .header(http::header::CONTENT_TYPE, "application/json");
    let answer = api.text(request, review.to_string().into()).await?;
    Ok(parse::<Review>(&answer)?.status.allowed)
}
