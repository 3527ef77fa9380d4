//! The objects of `objects`, in a form that suits drivers which edit one object step by step.

use serde_json::{Value, json};

use crate::objects::{self, object};
use crate::stage::Stage;

/// The objects of one namespace.
#[derive(Clone, Copy)]
pub struct In<'a>(pub &'a str);

impl In<'_> {
    pub fn namespace(self) -> Value {
        objects::namespace(self.0)
    }

    pub fn config(self, name: &str) -> Value {
        objects::config_map(self.0, name)
    }

    pub fn secret(self, name: &str) -> Value {
        object("v1", "Secret", self.0, name).set("/stringData/greeting", "hello")
    }

    pub fn account(self, name: &str) -> Value {
        object("v1", "ServiceAccount", self.0, name)
    }

    pub fn service(self, name: &str) -> Value {
        objects::service(self.0, name)
    }

    pub fn deployment(self, name: &str) -> Value {
        objects::deployment(self.0, name)
    }

    /// A Deployment with a Pod, on a stage that runs them.
    pub fn running(self, name: &str) -> Value {
        self.deployment(name).set("/spec/replicas", 1)
    }

    pub fn autoscaler(self, version: &str, name: &str, replicas: u32) -> Value {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
        let spec = json!({"scaleTargetRef": target, "maxReplicas": replicas});
        object(&format!("autoscaling/{version}"), "HorizontalPodAutoscaler", self.0, name).set("/spec", spec)
    }

    pub fn widget(self, name: &str) -> Value {
        objects::widget(self.0, name).set("/spec/size", 1)
    }
}

/// An equal UID shows that an object was not deleted and made again.
#[track_caller]
pub fn uid(stage: &Stage, object: &Value) -> Value {
    objects::uids(stage.api(), std::slice::from_ref(object)).remove(0)
}

/// Changed copies of an object.
pub trait Edit {
    /// Sets a field by JSON pointer, and makes the maps above it.
    fn set(&self, pointer: &str, value: impl Into<Value>) -> Value;

    fn labelled(&self, key: &str, value: &str) -> Value {
        self.set(&format!("/metadata/labels/{}", key.replace('/', "~1")), value)
    }

    fn annotated(&self, key: &str, value: &str) -> Value {
        self.set(&format!("/metadata/annotations/{}", key.replace('/', "~1")), value)
    }

    /// Sets a Deployment's selector, which cannot be updated: a tool has to delete the object to change it.
    fn selecting(&self, app: &str) -> Value {
        self.set("/spec/selector/matchLabels/app", app).set("/spec/template/metadata/labels/app", app)
    }
}

impl Edit for Value {
    fn set(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let mut copy = self.clone();
        let field = pointer.split('/').skip(1).fold(&mut copy, |parent, step| match step.parse::<usize>() {
            Ok(position) => &mut parent[position],
            Err(_) => &mut parent[step.replace("~1", "/")],
        });
        *field = value.into();
        copy
    }
}
