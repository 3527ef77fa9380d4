//! Requests, each with the route that the registration should give it.

use serde_json::{Value, json};
use testkit::{Api, ControlPlane, Identity, Response, free_port, yaml};

use crate::server;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// The webhook is not called.
    Never,
    /// It is called once, and an outage lets the request through.
    Open,
    /// It is called once, and an outage refuses the request.
    Closed,
    /// As for a guardrail that selects namespaces by label.
    ClosedTwice,
}

type Request = Box<dyn Fn() -> Response>;

/// Dry-run requests, so that each can be sent under several registrations.
pub struct Cases {
    pub api: Api,
    pub all: Vec<(String, Route, Request)>,
}

impl Cases {
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), all: Vec::new() }
    }

    /// Stores an object of a core kind. `metadata` is the inside of a YAML map.
    pub fn object(&self, kind: &str, namespace: &str, metadata: &str) -> Value {
        self.store(json!({"apiVersion": "v1", "kind": kind}), namespace, metadata)
    }

    pub fn store(&self, mut object: Value, namespace: &str, metadata: &str) -> Value {
        object["metadata"] = yaml(&format!("{{{metadata}}}"));
        object["metadata"]["generateName"] = "case-".into();
        if !namespace.is_empty() {
            object["metadata"]["namespace"] = namespace.into();
        }
        self.api.create(&object).ok()
    }

    pub fn create(&mut self, route: Route, kind: &str, namespace: &str, metadata: &str) {
        let metadata = yaml(&format!("{{name: new, {metadata}}}"));
        let (api, object) = (self.api.clone(), json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}));
        let path = format!("/api/v1/namespaces/{namespace}/{}s?dryRun=All", kind.to_lowercase());
        let about = format!("admin creates {} in {namespace}", brief(&object));
        self.all.push((about, route, Box::new(move || api.send("POST", &path, "application/json", &object))));
    }

    pub fn delete(&mut self, route: Route, object: &Value) {
        self.delete_as(&self.api.clone(), "admin", route, object);
    }

    pub fn delete_as(&mut self, api: &Api, who: &str, route: Route, object: &Value) {
        let (api, object) = (api.clone(), object.clone());
        self.all.push((format!("{who} deletes {}", brief(&object)), route, Box::new(move || api.dry_delete(&object))));
    }

    pub fn update(&mut self, route: Route, object: &Value, manager: &str, patch: &str) {
        let about = format!("{manager:?} patches {} with {patch}", brief(object));
        let (api, object, patch) = (self.api.clone(), object.clone(), yaml(patch));
        let query = format!("dryRun=All&fieldManager={manager}");
        self.all.push((about, route, Box::new(move || api.patch_with(&object, &patch, &query))));
    }

    /// Holds each case to its route under these entries, with a webhook that answers and then with none.
    #[track_caller]
    pub fn check_routes(&self, plane: &ControlPlane, webhooks: &[Value]) {
        let identity = Identity::new(plane.folder(), "webhook");
        plane.register_webhooks(webhooks, &counting_webhook(&identity), &identity.ca_bundle());
        self.check(|route, answer| {
            let expected = match route {
                Route::Never => 0,
                Route::Open | Route::Closed => 1,
                Route::ClosedTwice => 2,
            };
            answer.is_ok() && calls(answer) == expected
        });
        register_nobody(plane, webhooks);
        self.check(|route, answer| match route {
            Route::Never | Route::Open => answer.is_ok(),
            Route::Closed | Route::ClosedTwice => answer.body.contains("failed calling webhook"),
        });
    }

    /// Asserts on every case at once, so that one run shows all that is wrong.
    #[track_caller]
    pub fn check(&self, holds: impl Fn(Route, &Response) -> bool) {
        let answers = self.all.iter().map(|(about, route, send)| (about, route, send()));
        let wrong = answers.filter(|(_, route, answer)| !holds(**route, answer)).map(|(about, route, answer)| {
            format!("{about:.300}: expected {route:?}, got {} calls and {:.300}", answer.warnings().len(), answer.body)
        });
        let wrong: Vec<_> = wrong.collect();
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}

fn brief(object: &Value) -> String {
    let metadata = &object["metadata"];
    json!([object["kind"], metadata["namespace"], metadata["labels"], metadata["annotations"]]).to_string()
}

/// A webhook that allows everything, with one warning a call.
pub fn counting_webhook(identity: &Identity) -> String {
    let address = server::serve(Some(identity), |_, body| {
        let uid = serde_json::from_slice::<Value>(body).unwrap()["request"]["uid"].take();
        let response = json!({"uid": uid, "allowed": true, "warnings": [format!("called {uid}")]});
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string().into()
    });
    format!("https://{address}/validate")
}

pub fn calls(response: &Response) -> usize {
    response.warnings().iter().filter(|warning| warning.starts_with("called ")).count()
}

/// An outage: the entries point at a port where nothing listens.
pub fn register_nobody(plane: &ControlPlane, webhooks: &[Value]) {
    let (url, identity) =
        (format!("https://127.0.0.1:{}/validate", free_port()), Identity::new(plane.folder(), "nobody"));
    plane.register_webhooks(webhooks, &url, &identity.ca_bundle());
}
