//! The command's side of a request: it stores the Role, sends the inquiry, removes the Role and opens the answer.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::Mutex;

use super::role::{self, Request, Rule};
use super::seal::{self, Key};
use super::{Answer, Ask, PREFIX};
use crate::cluster::api::{Api, CallError, Collection, Reply, View, Write, parse};
use crate::formats::json::or_default;
use crate::formats::text::{digest, plain, prose};
use crate::model::{Resource, names};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a team's request is stored in a Role, which cannot be created in {}: {}", prose(namespace), plain(&cause.to_string()))]
    NotStored { namespace: String, cause: CallError },
    #[error("gcguard cannot be asked, which takes the create of a ConfigMap: {}", plain(&.0.to_string()))]
    NotSent(CallError),
    #[error("gcguard did not answer")]
    Unanswered,
    #[error("gcguard's answer cannot be read. Use the gcguard command of the installed release, or finish the upgrade")]
    Unreadable,
    #[error("{}", plain(.0))]
    Refused(String),
}

impl From<seal::Error> for Error {
    fn from(_: seal::Error) -> Self {
        Self::Unreadable
    }
}

pub struct Client {
    api: Api,
    pub namespace: String,
    /// What the caller may read there.
    rules: Vec<Rule>,
    /// One request at a time, so that none runs out of time behind the command's others.
    turn: Mutex<()>,
}

impl Client {
    /// `None` unless the caller is an admin of the namespace.
    pub async fn of_admin(api: &Api, namespace: &str) -> Result<Option<Self>, CallError> {
        #[derive(Deserialize)]
        struct Review {
            status: Status,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Status {
            #[serde(default, deserialize_with = "or_default")]
            resource_rules: Vec<Rule>,
        }
        let reviews = Resource::new("authorization.k8s.io", "v1", "SelfSubjectRulesReview", "selfsubjectrulesreviews");
        let review =
            json!({"apiVersion": "authorization.k8s.io/v1", "kind": reviews.kind, "spec": {"namespace": namespace}});
        let reply = api.write(&Collection::new(reviews, "", View::Whole), Write::Create, &review).await?;
        let all = parse::<Review>(&reply.success()?)?.status.resource_rules;
        Ok(all.iter().any(|rule| rule.allows("create", &role::resource())).then(|| Self {
            api: api.clone(),
            namespace: namespace.into(),
            rules: all.iter().filter_map(Rule::for_reading).collect(),
            turn: Mutex::default(),
        }))
    }

    pub async fn ask<T: DeserializeOwned>(&self, ask: Ask) -> Result<T, Error> {
        self.ask_for_all(ask, &[]).await
    }

    /// The request is stored in the `others` too, which shows that the caller is an admin of each.
    pub async fn ask_for_all<T: DeserializeOwned>(&self, ask: Ask, others: &[String]) -> Result<T, Error> {
        let _turn = self.turn.lock().await;
        let key = Key::new()?;
        let name = format!("{}{}", role::NAME_PREFIX, digest(&[&key.public]).chars().take(12).collect::<String>());
        let request = Request::new(key.public.clone(), ask);
        let answer = self.store_and_send(&name, &request, others).await;
        for namespace in others.iter().chain([&self.namespace]) {
            // One that stays grants nothing, and expires.
            let _ = self.api.write(&role::collection(namespace), Write::Delete(&name), &json!({})).await;
        }
        match answer? {
            Answer::Sealed(sealed) => Ok(key.open(&sealed)?),
            Answer::Refused(why) => Err(Error::Refused(why)),
        }
    }

    async fn store_and_send(&self, name: &str, request: &Request, others: &[String]) -> Result<Answer, Error> {
        let reads_nothing = matches!(request.ask, Ask::Release { .. });
        let role = request.role(name, if reads_nothing { &[] } else { &self.rules });
        for namespace in others.iter().chain([&self.namespace]) {
            let reply = self.api.write(&role::collection(namespace), Write::Create, &role).await;
            let stored = reply.map_err(CallError::from).and_then(Reply::success);
            stored.map_err(|cause| Error::NotStored { namespace: namespace.clone(), cause })?;
        }
        self.inquire(name, !request.ask.has_side_effects()).await
    }

    async fn inquire(&self, name: &str, is_dry_run: bool) -> Result<Answer, Error> {
        let config_maps =
            Collection::new(Resource::new("", "v1", "ConfigMap", "configmaps"), &self.namespace, View::Whole);
        let metadata = json!({"name": name, "labels": {names::INQUIRY: "true"}});
        let body = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let url = config_maps.url(&[("dryRun", if is_dry_run { "All" } else { "" })]);
        let request = http::Request::post(url).header(http::header::CONTENT_TYPE, "application/json");
        let reply = self.api.call(request, body.to_string().into()).await.map_err(Error::NotSent)?;
        let Err(refusal) = reply.success() else {
            if !is_dry_run {
                // No replica has refused it, so it was created.
                let _ = self.api.write(&config_maps, Write::Delete(name), &json!({})).await;
            }
            return Err(Error::Unanswered);
        };
        let text = refusal.to_string();
        match text.split_once(PREFIX) {
            Some((_, answer)) => serde_json::from_str(answer).map_err(|_| Error::Unreadable),
            None if text.contains(".gcguard.dev\" denied the request") => Err(Error::Unreadable),
            None => Err(Error::NotSent(refusal)),
        }
    }
}
