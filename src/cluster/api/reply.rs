//! Writes, and other calls whose whole answer matters: the API server's own words, and its warnings.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Api, Collection, Error, parse};
use crate::model::{User, names};

/// Longer than the API server waits for a webhook.
const TIMEOUT: Duration = Duration::from_secs(45);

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

/// Why a call failed, in full, for a person to read. Unlike that of [`Error`], its text may vary between tries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// No answer came, or it could not be read.
    #[error("{}", .0.in_detail())]
    NoAnswer(Error),
    /// The API server answered with a `Status`, whose message this is.
    #[error("{message}")]
    Rejected { status: http::StatusCode, message: String },
    /// The answer was a failure with no `Status` in its body, as a proxy's is.
    #[error("the API server answered {0}")]
    Unexplained(http::StatusCode),
}

impl From<Error> for CallError {
    fn from(error: Error) -> Self {
        Self::NoAnswer(error)
    }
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
        // Admission and RBAC both answer 403, and only the message tells them apart. The wordings are those of
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/endpoints/handlers/responsewriters/errors.go>
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/admission/plugin/webhook/errors/statuserror.go>
        let reason = self.failure().to_string();
        let is_rbac = reason.contains(" cannot ") && reason.contains(" in API group ");
        let is_webhook = reason.starts_with("admission webhook ") || reason.contains("failed calling webhook ");
        Err(match self.status.as_u16() {
            429 => Error::Status(429),
            code if is_webhook || (code == 403 && !is_rbac) => Error::Refused(reason),
            code => Error::from_code(code),
        })
    }

    /// The body of a success, or the API server's reason for a failure, for a person.
    pub fn success(self) -> Result<String, CallError> {
        if self.status.is_success() { Ok(self.body) } else { Err(self.failure()) }
    }

    fn failure(&self) -> CallError {
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }
        match parse(&self.body) {
            Ok(Status { message }) => CallError::Rejected { status: self.status, message },
            Err(_) => CallError::Unexplained(self.status),
        }
    }
}

impl Api {
    /// Any status is a reply. The error is for a call that got none.
    async fn reply(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Reply, Error> {
        let call = async {
            let (head, body) = self.send(request, body).await?.into_parts();
            let body = body.collect().await.map_err(|error| Error::unreachable(&error))?.to_bytes();
            let headers = head.headers.get_all(http::header::WARNING);
            let warnings = headers.iter().filter_map(|value| value.to_str().ok()).map(Into::into).collect();
            Ok(Reply { status: head.status, warnings, body: String::from_utf8_lossy(&body).into_owned() })
        };
        tokio::time::timeout(TIMEOUT, call).await.map_err(|_| Error::late())?
    }

    /// Sends a request that the caller has built. Any status is a reply.
    pub async fn call(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Reply, CallError> {
        Ok(self.reply(request, body).await?)
    }

    /// Every change that gcguard makes to a cluster, under its own field manager. Any status is a reply.
    pub async fn write(&self, collection: &Collection, write: Write<'_>, body: &Value) -> Result<Reply, Error> {
        self.write_as(names::FIELD_MANAGER, collection, write, body).await
    }

    /// As [`Self::write`], under another field manager, by which the write can be recognised later.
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

    /// The user that the API server authenticates this client as. Every user may ask.
    pub async fn own_user(&self) -> Result<User, CallError> {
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
        let review: Review = parse(&answer.success()?)?;
        Ok(review.status.user_info)
    }
}
