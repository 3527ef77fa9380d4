//! A token that is fetched once, and again only when it has expired or been refused.

use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

use super::LoginError;
use super::oidc::Oidc;
use super::plugin::Plugin;

/// A token that is refused is renewed no sooner than this after it was fetched, so a wrong one starts no loop of logins.
const MIN_AGE: SignedDuration = SignedDuration::from_secs(10);

pub struct Token {
    pub secret: String,
    pub expires: Option<Timestamp>,
}

pub enum Issuer {
    Plugin(Box<Plugin>),
    Oidc(Oidc),
}

pub struct Renewing {
    issuer: Issuer,
    /// With the time at which it was fetched.
    current: Mutex<(Token, Timestamp)>,
}

impl Renewing {
    pub(super) fn new(first: Token, issuer: Issuer) -> Self {
        Self { issuer, current: Mutex::new((first, Timestamp::now())) }
    }

    pub async fn header(&self) -> Result<HeaderValue, LoginError> {
        let mut current = self.current.lock().await;
        let (token, fetched) = &mut *current;
        if token.expires.is_some_and(|end| end <= Timestamp::now()) {
            *token = match &self.issuer {
                Issuer::Plugin(plugin) => plugin.token().await?,
                Issuer::Oidc(oidc) => oidc.token().await?,
            };
            *fetched = Timestamp::now();
        }
        let mut header = HeaderValue::try_from(format!("Bearer {}", token.secret)).map_err(|_| LoginError::Token)?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// The API server has refused it.
    pub async fn distrust(&self) {
        let (token, fetched) = &mut *self.current.lock().await;
        if Timestamp::now().duration_since(*fetched) > MIN_AGE {
            token.expires = Some(Timestamp::MIN);
        }
    }
}
