//! A KubeVela Application and its trackers, written as the controller writes them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use testkit::Api;

use super::objects::{kind_of, labelled, name_of, namespace_of, object, with};

pub const CONTROLLER: (&str, &str) = ("vela-system", "kubevela-vela-core");

pub struct App {
    api: Api,
    pub object: Value,
}

impl App {
    /// An Application at generation 1, whose workflow has finished revision 1.
    pub fn create(api: &Api, namespace: &str, name: &str) -> Self {
        let object = object("core.oam.dev/v1beta1", "Application", namespace, name);
        let mut app = Self { api: api.clone(), object: api.put(&with(object, "spec", spec("shop:a"))) };
        app.object = app.finish_revision(1);
        app
    }

    /// Edits the spec, which moves the generation by one.
    pub fn edit(&self, image: &str) {
        self.api.patch(&self.object, &json!({"spec": spec(image)})).ok();
    }

    /// Incident 1: two quick edits restore the spec. The generation is now 3, and the workflow has not run again.
    pub fn edit_and_revert(&self) {
        self.edit("shop:b");
        self.edit("shop:a");
    }

    pub fn finish_revision(&self, revision: u32) -> Value {
        let name = format!("{}-v{revision}", name_of(&self.object));
        let workflow =
            json!({"appRevision": name, "finished": true, "status": "succeeded", "startTime": "2020-01-01T00:00:00Z"});
        let latest = json!({"name": name, "revision": revision});
        self.api.set_status(&self.object, &json!({"status": "running", "latestRevision": latest, "workflow": workflow}))
    }

    pub fn marked(&self, object: Value) -> Value {
        let object = labelled(object, "app.oam.dev/name", name_of(&self.object));
        labelled(object, "app.oam.dev/namespace", namespace_of(&self.object))
    }

    /// The tracker that one generation makes for one revision. It is not stored yet.
    pub fn tracker(&self, generation: u32, revision: u32, objects: &[Value]) -> Value {
        let (namespace, name) = (namespace_of(&self.object), name_of(&self.object));
        let tracker =
            object("core.oam.dev/v1beta1", "ResourceTracker", "", &format!("{name}-v{generation}-{namespace}"));
        let tracker = labelled(self.marked(tracker), "app.oam.dev/appRevision", &format!("{name}-v{revision}"));
        let tracker = labelled(tracker, "app.oam.dev/uid", self.object["metadata"]["uid"].as_str().unwrap());
        let entries = objects.iter().map(|object| {
            let (namespace, name) = (namespace_of(object), name_of(object));
            json!({"apiVersion": object["apiVersion"], "kind": kind_of(object), "namespace": namespace, "name": name})
        });
        let entries: Vec<Value> = entries.collect();
        with(
            tracker,
            "spec",
            json!({"type": "versioned", "applicationGeneration": generation, "managedResources": entries}),
        )
    }
}

fn spec(image: &str) -> Value {
    json!({"components": [{"name": "web", "type": "webservice", "properties": {"image": image}}]})
}

/// Replaces a tracker's entries with these packed bytes.
pub fn packed(mut tracker: Value, algorithm: &str, bytes: &[u8]) -> Value {
    tracker["spec"].as_object_mut().unwrap().remove("managedResources");
    tracker["spec"]["compression"] = json!({"type": algorithm, "data": BASE64_STANDARD.encode(bytes)});
    tracker
}

/// Compresses a tracker's entries with `gzip` or `zstd`.
pub fn compressed(tracker: Value, algorithm: &str) -> Value {
    let entries = tracker["spec"]["managedResources"].to_string().into_bytes();
    let bytes = if algorithm == "gzip" { testkit::gzip(&entries) } else { testkit::zstd(&entries) };
    packed(tracker, algorithm, &bytes)
}
