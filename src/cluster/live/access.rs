//! What RBAC lets a requester do, as the API server tells it.

use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::cluster::api::{Api, Catalog, Error, parse};
use crate::model::{ObjectKey, Resource, Right, User};

pub async fn may(api: &Api, catalog: &Catalog, user: &User, right: &Right, asked: Instant) -> Result<bool, Error> {
    let on_object = |key, verbs, subresource| attributes(catalog, key, verbs, subresource, asked);
    let any_of = match right {
        Right::Override(guardrail) => {
            vec![json!({"verb": "override", "group": "gcguard.dev", "resource": "guardrails", "name": guardrail})]
        }
        Right::Patch(key) => on_object(key, &["patch"], "").await?,
        Right::Delete(key) => on_object(key, &["delete"], "").await?,
        Right::WriteStatus(key) => on_object(key, &["update", "patch"], "status").await?,
        Right::MakeClaims(namespace) => {
            let create =
                |group, plural| json!({"verb": "create", "group": group, "resource": plural, "namespace": namespace});
            vec![create("", "persistentvolumeclaims"), create("apps", "statefulsets")]
        }
    };
    let reviews: Vec<_> = any_of.into_iter().map(|attributes| review(api, user, attributes)).collect();
    Ok(try_join_all(reviews).await?.contains(&true))
}

/// Those of a request with each verb. There are none for a type that is not served.
async fn attributes(
    catalog: &Catalog,
    key: &ObjectKey,
    verbs: &[&str],
    subresource: &str,
    asked: Instant,
) -> Result<Vec<Value>, Error> {
    let of_type = async |Resource { group, plural, .. }, key: ObjectKey| {
        // A RoleBinding in a namespace also counts for that Namespace itself.
        let namespace = if key.is_namespace() { key.name() } else { key.namespace() };
        let with_verb = |verb| {
            json!({
                "verb": verb, "group": group, "resource": plural, "subresource": subresource,
                "namespace": namespace, "name": key.name(),
            })
        };
        Ok(verbs.iter().map(with_verb).collect::<Vec<_>>())
    };
    Ok(catalog.with_type_of(key, asked, of_type).await?.unwrap_or_default())
}

/// Asking about another user takes a right, which a command's caller often lacks. Everyone may ask about themselves.
pub async fn review(api: &Api, user: &User, attributes: Value) -> Result<bool, Error> {
    let about_user = json!({
        "user": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra, "resourceAttributes": attributes,
    });
    match send(api, "SubjectAccessReview", about_user).await {
        Err(Error::Forbidden) if api.own_user().await.is_ok_and(|caller| caller.name == user.name) => {
            send(api, "SelfSubjectAccessReview", json!({"resourceAttributes": attributes})).await
        }
        answer => answer,
    }
}

async fn send(api: &Api, kind: &str, spec: Value) -> Result<bool, Error> {
    #[derive(Deserialize)]
    struct Review {
        status: Status,
    }
    #[derive(Deserialize)]
    struct Status {
        allowed: bool,
    }
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
    let request = http::Request::post(format!("/apis/authorization.k8s.io/v1/{}s", kind.to_lowercase()))
        .header(http::header::CONTENT_TYPE, "application/json");
    let answer = api.text(request, review.to_string().into()).await?;
    Ok(parse::<Review>(&answer)?.status.allowed)
}
