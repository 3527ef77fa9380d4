//! The Kubernetes API, on JSON values.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Client, Response, wait_for, wait_until};

/// The plural name of each `(apiVersion, kind)`, and whether it is namespaced.
type Discovery = HashMap<(String, String), (String, bool)>;

/// A client that acts as one user. Where a method takes an object, its `apiVersion`, `kind`, name and namespace say
/// where the request goes.
#[derive(Clone)]
pub struct Api {
    client: Client,
    token: String,
    impersonation: Vec<(&'static str, String)>,
    discovery: Arc<Mutex<Discovery>>,
}

impl Api {
    pub fn new(client: Client, token: &str) -> Self {
        Self { client, token: token.to_owned(), impersonation: Vec::new(), discovery: Arc::default() }
    }

    #[must_use]
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), impersonation: Vec::new(), ..self.clone() }
    }

    /// Impersonates a user. With the group `system:masters`, RBAC lets them do anything.
    #[must_use]
    pub fn as_user(&self, name: &str, groups: &[&str]) -> Self {
        let mut impersonation = vec![("Impersonate-User", name.to_owned())];
        impersonation.extend(groups.iter().map(|group| ("Impersonate-Group", (*group).to_owned())));
        Self { impersonation, ..self.clone() }
    }

    /// Impersonates a ServiceAccount, which need not exist, and which RBAC lets do anything.
    #[must_use]
    pub fn as_service_account(&self, namespace: &str, name: &str) -> Self {
        let groups = ["system:serviceaccounts", &format!("system:serviceaccounts:{namespace}"), "system:masters"];
        self.as_user(&format!("system:serviceaccount:{namespace}:{name}"), &groups)
    }

    pub fn try_send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> std::io::Result<Response> {
        let authorization = format!("Bearer {}", self.token);
        let mut headers = vec![("Authorization", authorization.as_str()), ("Content-Type", content_type)];
        headers.push(("User-Agent", "testkit"));
        headers.extend(self.impersonation.iter().map(|(name, value)| (*name, value.as_str())));
        self.client.send(method, path, &headers, body)
    }

    /// Any request. `Value::Null` sends no body.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Response {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        match self.try_send(method, path, content_type, body.as_bytes()) {
            Ok(response) => response,
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }

    #[track_caller]
    pub fn get_path(&self, path: &str) -> Response {
        self.send("GET", path, "application/json", &Value::Null)
    }

    /// The path of the collection that an object belongs in.
    #[track_caller]
    pub fn collection(&self, object: &Value) -> String {
        let (Some(version), Some(kind)) = (object["apiVersion"].as_str(), object["kind"].as_str()) else {
            panic!("no apiVersion and kind in {object}");
        };
        let root = if version.contains('/') { format!("/apis/{version}") } else { format!("/api/{version}") };
        let key = (version.to_owned(), kind.to_owned());
        let known = self.discovery.lock().get(&key).cloned();
        let (plural, namespaced) = known.unwrap_or_else(|| {
            let found = wait_for(&format!("{version} serves {kind}"), || self.discover(&root, kind));
            self.discovery.lock().insert(key, found.clone());
            found
        });
        match object["metadata"]["namespace"].as_str() {
            Some(namespace) if namespaced => format!("{root}/namespaces/{namespace}/{plural}"),
            _ => format!("{root}/{plural}"),
        }
    }

    pub(crate) fn forget_types(&self) {
        self.discovery.lock().clear();
    }

    fn discover(&self, root: &str, kind: &str) -> Option<(String, bool)> {
        let list = Some(self.get_path(root)).filter(Response::is_ok)?.json();
        list["resources"].as_array()?.iter().find_map(|resource| {
            let name = resource["name"].as_str()?;
            (resource["kind"] == kind && !name.contains('/')).then(|| (name.to_owned(), resource["namespaced"] == true))
        })
    }

    #[track_caller]
    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection(object), object["metadata"]["name"].as_str().expect("the object has a name"))
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Response {
        self.get_path(&self.path(object))
    }

    /// Whether the object is there, and not terminating.
    #[track_caller]
    pub fn is_intact(&self, object: &Value) -> bool {
        let response = self.get(object);
        response.status != 404 && response.ok()["metadata"]["deletionTimestamp"].is_null()
    }

    #[track_caller]
    pub fn is_gone(&self, object: &Value) -> bool {
        self.get(object).status == 404
    }

    #[track_caller]
    pub fn wait_until_gone(&self, object: &Value) {
        wait_until(&format!("{} is gone", self.path(object)), || self.is_gone(object));
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Response {
        self.send("POST", &self.collection(object), "application/json", object)
    }

    /// Server-side apply. `query` names the manager and more: `fieldManager=a&force=true&dryRun=All`.
    #[track_caller]
    pub fn apply(&self, object: &Value, query: &str) -> Response {
        self.send("PATCH", &format!("{}?{query}", self.path(object)), "application/apply-patch+yaml", object)
    }

    /// Creates or updates an object, then writes its `status` if it has one. Gives what is stored.
    #[track_caller]
    pub fn put(&self, object: &Value) -> Value {
        let stored = self.apply(object, "fieldManager=testkit&force=true").ok();
        if object["status"].is_null() || object["status"] == stored["status"] {
            return stored;
        }
        self.set_status(object, &object["status"])
    }

    /// Replaces the whole status, through its subresource.
    #[track_caller]
    pub fn set_status(&self, object: &Value, status: &Value) -> Value {
        let patch = json!([{"op": "add", "path": "/status", "value": status}]);
        self.send("PATCH", &format!("{}/status", self.path(object)), "application/json-patch+json", &patch).ok()
    }

    /// A JSON merge patch.
    #[track_caller]
    pub fn patch(&self, object: &Value, patch: &Value) -> Response {
        self.patch_with(object, patch, "")
    }

    #[track_caller]
    pub fn patch_with(&self, object: &Value, patch: &Value, query: &str) -> Response {
        self.send("PATCH", &format!("{}?{query}", self.path(object)), "application/merge-patch+json", patch)
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) -> Response {
        self.delete_with(object, &Value::Null)
    }

    #[track_caller]
    pub fn dry_delete(&self, object: &Value) -> Response {
        self.delete_with(object, &json!({"dryRun": ["All"]}))
    }

    /// `options` are `DeleteOptions`, such as `{"propagationPolicy": "Orphan"}`.
    #[track_caller]
    pub fn delete_with(&self, object: &Value, options: &Value) -> Response {
        self.send("DELETE", &self.path(object), "application/json", options)
    }

    /// Creates a Namespace, and gives it.
    #[track_caller]
    pub fn namespace(&self, name: &str) -> Value {
        self.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
    }

    /// Creates a CRD, and waits until its first version is served.
    #[track_caller]
    pub fn install_crd(&self, crd: &Value) {
        self.put(crd);
        let spec = &crd["spec"];
        let text = |value: &Value| value.as_str().expect("a complete CRD").to_owned();
        let root = format!("/apis/{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]));
        let path = format!("{root}/{}?limit=1", text(&spec["names"]["plural"]));
        wait_until(&format!("{path} is served"), || {
            self.get_path(&path).is_ok() && self.discover(&root, &text(&spec["names"]["kind"])).is_some()
        });
    }

    /// Creates a ServiceAccount if need be, and gives a token for it.
    #[track_caller]
    pub fn service_account_token(&self, namespace: &str, name: &str) -> String {
        let metadata = json!({"namespace": namespace, "name": name});
        let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata});
        let created = self.create(&account);
        assert!(created.is_ok() || created.status == 409, "{created:?}");
        let request = json!({"spec": {"expirationSeconds": 86_400}});
        let answer = self.send("POST", &format!("{}/token", self.path(&account)), "application/json", &request).ok();
        answer["status"]["token"].as_str().expect("a token").to_owned()
    }

    /// Binds a cluster role to a user, everywhere. A ServiceAccount's user is `system:serviceaccount:NAMESPACE:NAME`.
    #[track_caller]
    pub fn grant(&self, cluster_role: &str, user: &str) {
        self.put(&json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
            "metadata": {"name": format!("{cluster_role}:{user}")},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": cluster_role},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
        }));
    }
}
