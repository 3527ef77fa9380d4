//! The few calls that gcguard makes to the API server. Objects stay JSON text until a caller parses them, so one
//! odd object never fails a list, and no type here can print a Secret.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::login::Renewing;
use crate::formats::json;
use crate::formats::text::plain;
use crate::model::{Detail, Resource};

/// Milliseconds between tries after a 429. The first list of a custom resource gets one while the API server starts
/// its cache of them, and the Retry-After that comes with it is far longer than that takes.
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/storage/cacher/cacher.go>
const BUSY_PAUSES: [u64; 7] = [25, 50, 100, 200, 400, 800, 1_600];

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Each variant's text is the same every time, since it can end up in a denial.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the API server has no such resource")]
    NotFound,
    #[error("RBAC forbids it")]
    Forbidden,
    /// By a webhook, an admission policy or a quota. Holds its message, for the log.
    #[error("admission control refuses it")]
    Refused(String),
    #[error("the API server answered {0}")]
    Status(u16),
    /// Holds the transport's message, for the log.
    #[error("the API server could not be reached")]
    Unreachable(String),
    #[error("the API server's answer is malformed: {0}")]
    Malformed(String),
}

impl From<json::Error> for Error {
    fn from(error: json::Error) -> Self {
        Self::Malformed(error.into())
    }
}

impl Error {
    pub fn from_code(code: u16) -> Self {
        match code {
            404 => Self::NotFound,
            403 => Self::Forbidden,
            code => Self::Status(code),
        }
    }

    pub fn unreachable(error: &dyn std::error::Error) -> Self {
        Self::Unreachable(root_cause(error))
    }

    pub fn silent() -> Self {
        Self::Unreachable("the connection went silent".into())
    }

    pub fn late() -> Self {
        Self::Unreachable("it did not answer in time".into())
    }

    pub fn not_text() -> Self {
        Self::Malformed("it is not UTF-8".into())
    }

    /// For logs and terminals, where the text may vary.
    pub fn in_detail(&self) -> String {
        match self {
            Self::Unreachable(detail) | Self::Refused(detail) => format!("{self} ({})", plain(detail)),
            _ => self.to_string(),
        }
    }

    /// Whether the same call may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(401 | 408 | 409 | 429 | 500..))
    }
}

pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// How much of each object to fetch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Whole,
    Metadata,
}

impl View {
    pub fn accept_one(self) -> &'static str {
        match self {
            Self::Whole => "application/json",
            Self::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
        }
    }

    pub fn accept_list(self) -> &'static str {
        match self {
            Self::Whole => "application/json",
            Self::Metadata => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        }
    }
}

/// The view that holds all that the rules read of one object whose own delete they may judge.
pub fn view_of_one(resource: &Resource) -> View {
    if Detail::may_be_immutable(&resource.key("", "")) { View::Whole } else { view_of(resource) }
}

/// The view that holds all that the rules read of the objects in a list.
pub fn view_of(resource: &Resource) -> View {
    if Detail::exists_for(&resource.key("", "")) { View::Whole } else { View::Metadata }
}

/// A collection of objects, narrowed by labels or to one name.
#[derive(Clone)]
pub struct Collection {
    pub resource: Resource,
    /// Empty for the whole cluster.
    pub namespace: String,
    pub selector: String,
    /// Empty for all objects. With a name, a role's `resourceNames` can grant the list or the watch.
    pub name: String,
    pub view: View,
}

impl Collection {
    pub fn new(resource: Resource, namespace: &str, view: View) -> Self {
        Self { resource, namespace: namespace.into(), selector: String::new(), name: String::new(), view }
    }

    pub fn matching(self, selector: &str) -> Self {
        Self { selector: selector.into(), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub(super) fn path(&self) -> String {
        let [group, version, plural, namespace] =
            [&self.resource.group, &self.resource.version, &self.resource.plural, &self.namespace]
                .map(|part| segment(part));
        let root = if group.is_empty() { format!("/api/{version}") } else { format!("/apis/{group}/{version}") };
        if namespace.is_empty() {
            format!("{root}/{plural}")
        } else {
            format!("{root}/namespaces/{namespace}/{plural}")
        }
    }

    pub fn path_of(&self, name: &str) -> String {
        format!("{}/{}", self.path(), segment(name))
    }

    /// Empty parameters are left out.
    pub fn url(&self, parameters: &[(&str, &str)]) -> String {
        // Escaped as `EscapeValue` does in
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apimachinery/pkg/fields/selector.go>
        let name = self.name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let by_name = if name.is_empty() { name } else { format!("metadata.name={name}") };
        let selectors = [("labelSelector", self.selector.as_str()), ("fieldSelector", &by_name)];
        let given = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        format!("{}?{query}", self.path())
    }
}

/// Encodes `text` as exactly one segment of a path. Names come from records and annotations, which may hold `/` or `..`.
fn segment(text: &str) -> String {
    let encoded = utf8_percent_encode(text, SEGMENT).to_string();
    // No object has such a name. The dots are encoded twice, since a server decodes a path before it resolves them.
    let has_dot_segment = text.split('/').any(|part| matches!(part, "." | ".."));
    if has_dot_segment { encoded.replace('.', "%252E") } else { encoded }
}

pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    json::parse(text).map_err(Error::from)
}

/// Reading the body lets the connection be used again.
async fn discard(response: http::Response<Body>) {
    let _ = response.into_body().collect().await;
}

#[derive(Clone)]
pub struct Api {
    pub(super) client: kube::Client,
    pub(super) server: Arc<str>,
    pub(super) proxy: Option<Arc<str>>,
    /// Present if the token is not one that `client` adds by itself.
    pub(super) token: Option<Arc<Renewing>>,
}

impl Api {
    /// The context's namespace, or the pod's.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// The host and port of the proxy, if there is one.
    pub fn proxy(&self) -> Option<&str> {
        self.proxy.as_deref()
    }

    /// Every call goes through here. The answer has any status, and its body is still arriving.
    pub(super) async fn send(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<http::Response<Body>, Error> {
        let mut request = request.body(body).map_err(|error| Error::unreachable(&error))?;
        if let Some(token) = &self.token {
            // Boxed, because a login makes this future large, and every call would carry it.
            let header = Box::pin(token.header()).await.map_err(|error| Error::Unreachable(error.to_string()))?;
            request.headers_mut().insert(http::header::AUTHORIZATION, header);
        }
        let mut pauses = BUSY_PAUSES.into_iter().map(Duration::from_millis);
        loop {
            let response =
                self.client.send(request.clone().map(Body::from)).await.map_err(|error| Error::unreachable(&error))?;
            if let Some(token) = &self.token
                && response.status() == http::StatusCode::UNAUTHORIZED
            {
                token.distrust().await;
            }
            if response.status() != http::StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            let Some(pause) = pauses.next() else { return Ok(response) };
            discard(response).await;
            tokio::time::sleep(pause).await;
        }
    }

    /// The body of a successful answer, still arriving.
    pub async fn open(&self, request: http::request::Builder, body: Vec<u8>) -> Result<Body, Error> {
        let response = self.send(request, body).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        discard(response).await;
        Err(Error::from_code(status.as_u16()))
    }

    pub async fn text(&self, request: http::request::Builder, body: Vec<u8>) -> Result<String, Error> {
        let body = self.open(request, body).await?.collect().await.map_err(|error| Error::unreachable(&error))?;
        String::from_utf8(body.to_bytes().into()).map_err(|_| Error::not_text())
    }

    pub async fn get_path(&self, url: &str, accept: &str) -> Result<String, Error> {
        self.text(http::Request::get(url).header(http::header::ACCEPT, accept), Vec::new()).await
    }

    /// `None` if there is no such object, or no such type.
    pub async fn get(&self, collection: &Collection, name: &str) -> Result<Option<String>, Error> {
        if name.is_empty() {
            return Ok(None);
        }
        match self.get_path(&collection.path_of(name), collection.view.accept_one()).await {
            Err(Error::NotFound) => Ok(None),
            answer => answer.map(Some),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_one_segment_of_a_path() {
        assert_eq!(segment("web.v1"), "web.v1");
        assert_eq!(segment(".hidden:role"), ".hidden%3Arole");
        assert_eq!(segment(".a/b?c d"), ".a%2Fb%3Fc%20d");
        assert_eq!(segment(".."), "%252E%252E");
        assert_eq!(segment("a/../b"), "a%2F%252E%252E%2Fb");
    }
}
