//! The manifests that a source renders, read from files and put where their owner would put them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::formats::input::{Collector, Documents, Repeats, Written};
use crate::formats::json;
use crate::formats::text::plain;
use crate::model::{Manifest, Object, ObjectKey, Owner, UsingKind};
use crate::tools::adapter;

/// Each object, with the whole text of one that can name others.
#[derive(Default)]
pub struct Rendered(Vec<(Object, String)>);

impl Rendered {
    pub fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let mut rendered = Self::default();
        rendered.collect_from(paths).map_err(|error| format!("manifests {error}"))?;
        if rendered.0.is_empty() {
            return Err(
                "the manifests hold no object, as when rendering has failed. To judge an uninstall, give --uninstall"
                    .into(),
            );
        }
        Ok(rendered)
    }

    pub fn placed_by(self, owner: &Owner) -> Result<Manifest, String> {
        let (mut keys, mut users) = (Vec::new(), Vec::new());
        for (object, json) in self.0 {
            let Some(key) = adapter(owner.id.tool).planner.place(owner, &object)? else { continue };
            users.extend(UsingKind::of(&key).map(|_| Object::placed(key.clone(), &json)));
            keys.push(key);
        }
        Ok(Manifest::new(keys, || users))
    }
}

impl Collector for Rendered {
    const ADVICE: &str = "give what helm template or kustomize build prints";
    const REPEATS: Repeats = Repeats::Kept;

    /// An object that was cut off looks like any other, but for this.
    fn file(&mut self, _: &Path, documents: &Documents, is_named: bool) -> Result<(), String> {
        if is_named && documents.ends_mid_line && documents.iter().next().is_some() {
            return Err("its last line has no end, so it may be cut short. If it is whole, add a line end".into());
        }
        Ok(())
    }

    fn object(&mut self, &Written { api_version, kind, has_name, json, .. }: &Written) -> Result<(), json::Error> {
        let typed = ObjectKey::from_api_version(api_version, kind, "", "");
        if typed.group() == "kustomize.config.k8s.io" {
            return Err("this is a kustomization: give what kustomize build prints".to_owned().into());
        }
        // As the tools read a template's output: of a key that is written twice the last counts, and a blank value is none.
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
        let text = UsingKind::of(&object.key).map(|_| value.to_string()).unwrap_or_default();
        self.0.push((object, text));
        Ok(())
    }
}
