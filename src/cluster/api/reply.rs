//! Writes, and other calls whose whole answer matters: the API server's own words, and its warnings.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Api, Collection, Error, parse};
use crate::model::{User, names};

/// Longer than the API server waits for a webhook.
const PATIENCE: Duration = Duration::from_secs(45);

/// A write, with the name of the object that it is for.
#[derive(Clone, Copy)]
pub enum Write<'a> {
    Create,
    Replace(&'a str),
    MergePatch(&'a str),
    StrategicPatch(&'a str),
    /// A server-side apply that takes its fields from any other manager.
    Apply(&'a str),
    /// Its body is the `DeleteOptions`.
    Delete(&'a str),
}

pub struct Reply {
    pub status: http::StatusCode,
    pub warnings: Vec<String>,
    pub body: String,
}

impl Reply {
    /// The body of a success, or the failure for a caller to branch on.
    pub fn checked(self) -> Result<String, Error> {
        if self.status.is_success() {
            return Ok(self.body);
        }
        // Admission answers 403 as RBAC does, and only the words tell them apart.
        let reason = self.reason();
        let is_rbac = reason.contains(" cannot ") && reason.contains(" in API group ");
        let is_webhook = reason.starts_with("admission webhook ") || reason.contains("failed calling webhook ");
        Err(match self.status.as_u16() {
            429 => Error::Status(429),
            code if is_webhook || (code == 403 && !is_rbac) => Error::Refused(reason),
            code => Error::from_code(code),
        })
    }

    /// The body of a success, or the API server's reason for a failure, for a person.
    pub fn success(self) -> Result<String, String> {
        if self.status.is_success() { Ok(self.body) } else { Err(self.reason()) }
    }

    fn reason(&self) -> String {
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }
        parse::<Status>(&self.body).map_or_else(|_| format!("the API server answered {}", self.status), |it| it.message)
    }
}

impl Api {
    /// Any status is a reply. The error is for a call that got none.
    async fn reply(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Reply, Error> {
        let call = async {
            let (head, body) = self.send(request, body).await?.into_parts();
            let body = body.collect().await.map_err(|error| Error::unreachable(&error))?.to_bytes();
            let warnings = head.headers.get_all(http::header::WARNING).iter().filter_map(|it| it.to_str().ok());
            let (warnings, body) = (warnings.map(Into::into).collect(), String::from_utf8_lossy(&body).into_owned());
            Ok(Reply { status: head.status, warnings, body })
        };
        tokio::time::timeout(PATIENCE, call).await.map_err(|_| Error::late())?
    }

    /// A call of a command's own. Any status is a reply, and the error is in words for a person.
    pub async fn call(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Reply, String> {
        self.reply(request, body).await.map_err(|error| error.in_detail())
    }

    /// Every change that gcguard makes to a cluster, under its own field manager. Any status is a reply.
    pub async fn write(&self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<Reply, Error> {
        self.write_as(names::FIELD_MANAGER, collection, write, body).await
    }

    /// As [`Self::write`], for a write that has to be told from the others later.
    pub async fn write_as(
        &self,
        manager: &str,
        collection: &Collection,
        write: Write<'_>,
        body: &Value,
    ) -> Result<Reply, Error> {
        let (method, path, content) = match write {
            Write::Create => (Method::POST, collection.path(), "json"),
            Write::Replace(name) => (Method::PUT, collection.path_of(name), "json"),
            Write::MergePatch(name) => (Method::PATCH, collection.path_of(name), "merge-patch+json"),
            Write::StrategicPatch(name) => (Method::PATCH, collection.path_of(name), "strategic-merge-patch+json"),
            Write::Apply(name) => (Method::PATCH, collection.path_of(name), "apply-patch+yaml"),
            Write::Delete(name) => (Method::DELETE, collection.path_of(name), "json"),
        };
        let force = if matches!(write, Write::Apply(_)) { "&force=true" } else { "" };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{path}?fieldManager={manager}{force}"))
            .header(http::header::CONTENT_TYPE, format!("application/{content}"))
            .header(http::header::ACCEPT, collection.view.accept_one());
        self.reply(request, body.to_string().into()).await
    }

    /// Whom the API server takes us for. Everyone may ask.
    pub async fn own_user(&self) -> Result<User, String> {
        #[derive(Deserialize)]
        struct Review {
            status: Status,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            user_info: User,
        }
        let review = r#"{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}"#;
        let request = http::Request::post("/apis/authentication.k8s.io/v1/selfsubjectreviews");
        let answer = self.call(request.header(http::header::CONTENT_TYPE, "application/json"), review.into()).await?;
        Ok(parse::<Review>(&answer.success()?).map_err(|error| error.to_string())?.status.user_info)
    }
}
