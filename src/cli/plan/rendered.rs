//! The manifests that a source renders, read from files and put where their owner would put them.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use crate::formats::input::{Collector, Repeats, Written};
use crate::formats::json;
use crate::formats::text::plain;
use crate::model::{Manifest, Object, ObjectKey, Owner, UsingKind};
use crate::tools::adapter;

/// Each object, with its JSON if it is of a kind that can refer to other objects.
#[derive(Default)]
pub struct Rendered(Vec<(Object, String)>);

impl Rendered {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut rendered = Self::default();
        rendered.collect_from(paths).map_err(|error| anyhow!("manifests {error}"))?;
        if rendered.0.is_empty() {
            bail!(
                "the manifests hold no object, as when rendering has failed. To judge an uninstall, give --uninstall"
            );
        }
        Ok(rendered)
    }

    pub fn placed_by(self, owner: &Owner) -> Result<Manifest> {
        let mut keys = Vec::new();
        let mut users = Vec::new();
        for (object, json) in self.0 {
            let Some(key) = adapter(owner.id.tool).planner.place(owner, &object).map_err(anyhow::Error::msg)? else {
                continue;
            };
            if UsingKind::of(&key).is_some() {
                users.push(Object::placed(key.clone(), &json));
            }
            keys.push(key);
        }
        Ok(Manifest::new(keys, || users))
    }
}

impl Collector for Rendered {
    const ADVICE: &str = "give what helm template or kustomize build prints";
    const REPEATS: Repeats = Repeats::Kept;
    const NEEDS_FINAL_NEWLINE: bool = true;

    fn object(&mut self, &Written { api_version, kind, has_name, json, .. }: &Written) -> Result<(), json::Error> {
        let typed = ObjectKey::from_api_version(api_version, kind, "", "");
        if typed.group() == "kustomize.config.k8s.io" {
            return Err("this is a kustomization: give what kustomize build prints".to_owned().into());
        }
        // Read it as the deploy tools do: the last of two equal keys wins, and a blank value counts as absent.
        let mut value: Value = json::parse(json)?;
        if !has_name && value["metadata"]["generateName"].is_string() {
            return Ok(());
        }
        if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|field, value| {
                ["name", "namespace", "labels", "annotations"].contains(&&**field) && !value.is_null()
            });
            for marks in metadata.values_mut().filter_map(Value::as_object_mut) {
                marks.retain(|_, value| value.is_string());
            }
        }
        let head = serde_json::json!({ "metadata": value["metadata"] }).to_string();
        let unreadable =
            |error: json::Error| json::Error::from(format!("this {} cannot be read: {}", plain(kind), error.cause));
        let object = Object::parse(typed.group(), kind, &head).map_err(unreadable)?;
        let text = if UsingKind::of(&object.key).is_some() { value.to_string() } else { String::new() };
        self.0.push((object, text));
        Ok(())
    }
}
