//! A kubeconfig's `oidc` auth provider. An issuer may take each refresh token only once, so the new one is written back as
//! kubectl does it. kube's own refresh keeps it in memory, which would end the user's login for kubectl too.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/client-go/plugin/pkg/client/auth/oidc/oidc.go>

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::{Request, StatusCode, Uri, header};
use http_body_util::BodyExt;
use jiff::Timestamp;
use kube::Config;
use kube::client::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::kubeconfig::{Files, user_named};
use super::token::Token;
use super::{LoginError, certificates, client, proxy};
use crate::cluster::api::client::root_cause;
use crate::formats::text::plain;

const ID_TOKEN: &str = "id-token";
const REFRESH_TOKEN: &str = "refresh-token";
/// A token counts as expired this many seconds early, as it does for kubectl.
const MARGIN: i64 = 10;
const TIMEOUT: Duration = Duration::from_secs(20);

/// By the user's name. Many contexts can share one user, and its refresh token must be spent once.
static TURNS: parking_lot::Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>> =
    parking_lot::Mutex::new(BTreeMap::new());

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kubeconfig has no {0} to renew it with")]
    Lacks(&'static str),
    #[error("its issuer cannot be reached ({})", plain(.0))]
    Unreachable(String),
    #[error("its issuer answered {0}")]
    Refused(StatusCode),
    #[error("its issuer's answer is not one of OpenID Connect")]
    Malformed,
}

pub struct Oidc {
    pub(super) files: Files,
    pub(super) user_name: String,
}

/// The provider's `config`.
struct Settings(HashMap<String, String>);

#[derive(Deserialize)]
struct Renewed {
    id_token: String,
    refresh_token: Option<String>,
}

impl Oidc {
    /// The kubeconfig is read again, since kubectl or another context may have renewed the token by now.
    pub async fn token(&self) -> Result<Token, LoginError> {
        let turn = TURNS.lock().entry(self.user_name.clone()).or_default().clone();
        let _turn = turn.lock().await;
        let kubeconfig = self.files.read()?;
        let provider = user_named(&kubeconfig, &self.user_name).and_then(|user| user.auth_provider.as_ref());
        let settings = Settings(provider.map(|provider| provider.config.clone()).unwrap_or_default());
        let stored = settings.get(ID_TOKEN).ok().map(with_expiry);
        if let Some(token) = stored.filter(|token| token.expires.is_none_or(|end| end > Timestamp::now())) {
            return Ok(token);
        }
        let renewed = tokio::time::timeout(TIMEOUT, settings.renew()).await;
        let Renewed { id_token, refresh_token } =
            renewed.map_err(|_| Error::Unreachable("it did not answer in time".into()))??;
        let new = [(ID_TOKEN, Some(&*id_token)), (REFRESH_TOKEN, refresh_token.as_deref())];
        let changes: Vec<Change> = new
            .into_iter()
            .filter_map(|(key, new)| Some(Change { key, old: settings.get(key).ok()?, new: new? }))
            .collect();
        for path in self.files.paths.iter().filter(|path| path.exists()) {
            if let Err(error) = store(path, &changes) {
                tracing::warn!(
                    "cannot store your new OIDC tokens in {}, so you may have to log in again: {error}",
                    path.display()
                );
            }
        }
        Ok(with_expiry(&id_token))
    }
}

/// The expiry is read without checking the signature, which is the API server's job.
fn with_expiry(id_token: &str) -> Token {
    let end = || {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(id_token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
        let seconds = serde_json::from_slice::<serde_json::Value>(&claims).ok()?.get("exp")?.as_i64()?;
        Timestamp::from_second(seconds.saturating_sub(MARGIN)).ok()
    };
    Token { secret: id_token.into(), expires: end() }
}

impl Settings {
    fn get(&self, key: &'static str) -> Result<&str, Error> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty()).ok_or(Error::Lacks(key))
    }

    async fn renew(&self) -> Result<Renewed, LoginError> {
        #[derive(Deserialize)]
        struct Discovery {
            token_endpoint: String,
        }
        let grant = [("grant_type", "refresh_token"), ("refresh_token", self.get(REFRESH_TOKEN)?)];
        let id = self.get("client-id")?;
        let secret = self.get("client-secret").unwrap_or_default();
        let discovery =
            format!("{}/.well-known/openid-configuration", self.get("idp-issuer-url")?.trim_end_matches('/'));
        let Discovery { token_endpoint } = self.call(Request::get(discovery), String::new()).await?;
        let post = || Request::post(&token_endpoint).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let form =
            |pairs: &[(&str, &str)]| form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        // Issuers differ in where they want the client's name and secret: <https://www.rfc-editor.org/rfc/rfc6749#section-2.3.1>
        let pair =
            [id, secret].map(|part| form_urlencoded::byte_serialize(part.as_bytes()).collect::<String>()).join(":");
        let in_header = post().header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(pair)));
        match self.call(in_header, form(&grant)).await {
            Err(LoginError::Oidc(Error::Refused(_))) => {
                let mut pairs = [&grant[..], &[("client_id", id), ("client_secret", secret)]].concat();
                pairs.retain(|(_, value)| !value.is_empty());
                self.call(post(), form(&pairs)).await
            }
            answer => answer,
        }
    }

    async fn call<T: DeserializeOwned>(&self, request: http::request::Builder, body: String) -> Result<T, LoginError> {
        let mut request = request.body(Body::from(body.into_bytes())).map_err(|_| Error::Malformed)?;
        // kube's client takes the server in its configuration, and the path in the request.
        let url = request.uri().clone();
        let server =
            url.scheme().zip(url.authority()).and_then(|(scheme, host)| format!("{scheme}://{host}").parse().ok());
        *request.uri_mut() = url.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        let mut config = Config::new(server.ok_or(Error::Malformed)?);
        config.proxy_url = proxy::choose(&url, None, proxy::environment)?;
        config.root_cert = certificates(
            "the OIDC issuer's certificate authority",
            self.get("idp-certificate-authority-data").ok(),
            self.get("idp-certificate-authority").ok(),
        )?;
        let unreachable = |error: kube::Error| Error::Unreachable(root_cause(&error));
        let response = client(config)?.send(request).await.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(Error::Refused(response.status()).into());
        }
        let body = response.into_body().collect().await.map_err(unreachable)?.to_bytes();
        Ok(serde_json::from_slice(&body).map_err(|_| Error::Malformed)?)
    }
}

struct Change<'a> {
    key: &'a str,
    old: &'a str,
    new: &'a str,
}

impl Change<'_> {
    /// Only the value is replaced, so the rest of the file stays as its owner wrote it.
    fn applied_to(&self, text: &str) -> String {
        let mut edited = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(self.old) {
            let is_quoted = before.ends_with(['"', '\'']);
            let follows_key =
                before.trim_end_matches(|c: char| c.is_whitespace() || "\"':".contains(c)).ends_with(self.key);
            let is_whole = after.is_empty() || after.starts_with(|c: char| c.is_whitespace() || "\"',}".contains(c));
            edited += before;
            match (follows_key && is_whole, is_quoted) {
                (false, _) => edited += self.old,
                (true, true) => edited += self.new,
                (true, false) => edited.extend(["\"", self.new, "\""]),
            }
            rest = after;
        }
        edited + rest
    }
}

/// Replaces the file in one step, so that no reader sees half of it.
fn store(path: &Path, changes: &[Change]) -> std::io::Result<()> {
    let needs_escapes = |token: &str| !token.chars().all(|c| c.is_ascii_graphic() && !"\"'\\".contains(c));
    if changes.iter().any(|change| needs_escapes(change.new)) {
        return Err(std::io::Error::other("a token has characters that would need escapes"));
    }
    let path = path.canonicalize()?;
    let text = std::fs::read_to_string(&path)?;
    let edited = changes.iter().fold(text.clone(), |text, change| change.applied_to(&text));
    if edited == text {
        return Ok(());
    }
    let draft = path.with_added_extension(format!("gcguard-{}", std::process::id()));
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(&draft)?;
    let mut replace = || {
        file.write_all(edited.as_bytes())?;
        file.set_permissions(path.metadata()?.permissions())?;
        file.sync_all()?;
        std::fs::rename(&draft, &path)
    };
    replace().inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_token_s_own_value_changes_in_yaml_and_in_json() {
        let change = Change { key: REFRESH_TOKEN, old: "abc", new: "1//x" };
        assert_eq!(
            change.applied_to("# abc\nname: abc\nrefresh-token: abc\nrefresh-token: abcd\n"),
            "# abc\nname: abc\nrefresh-token: \"1//x\"\nrefresh-token: abcd\n"
        );
        assert_eq!(change.applied_to(r#"{"refresh-token":"abc"}"#), r#"{"refresh-token":"1//x"}"#);
    }
}
