//! kapp. An app is a ConfigMap, which holds the value of a label.
//! <https://github.com/carvel-dev/kapp/blob/v0.60.0/pkg/kapp/app/recorded_app.go>

use serde::Deserialize;

use super::{Listless, app_labelled, app_record};
use crate::formats::json;
use crate::model::{Object, ObjectKey, Owner, OwnerId, Record, Settings, Tool, ToolName};
use crate::tools::{Applier, Declaration, Query, Reader, RecordKind, Role};

const TOOL: Tool = Tool(&ToolName { id: "kapp", place: 6, owner_noun: |_| "kapp app" });

const IS_APP: &str = "kapp.k14s.io/is-app";
const APP: &str = "kapp.k14s.io/app";
/// On the ConfigMaps in which kapp notes each run.
const CHANGE_OF_APP: &str = "kapp.k14s.io/app-change-app-label";

static APPS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Setting,
    group: "",
    kind: "ConfigMap",
    plural: "configmaps",
    versions: &["v1"],
    selector: IS_APP,
    name: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&APPS],
    mark_annotations: &[],
    has_common_labels: false,
    announces: false,
    is_controller_account: |_| false,
    reader: &Kapp,
    judge: &Listless,
    planner: &Listless,
    advisor: &Listless,
    trackers: None,
    hub: None,
};

struct Kapp;

/// The app that this object stands for.
fn app_at(object: &Object) -> Option<OwnerId> {
    let key = &object.key;
    let is_app = APPS.holds(key) && object.meta.labels.contains_key(IS_APP);
    is_app.then(|| OwnerId::new(TOOL, key.namespace(), key.name().trim_end_matches(".apps.k14s.io")))
}

/// Whether its annotation, `v1;NAMESPACE/GROUP/KIND/NAME;VERSION`, names the object itself. kapp also puts the label on
/// what the object makes, and leaves that alone.
/// <https://github.com/carvel-dev/kapp/blob/v0.60.0/pkg/kapp/resources/identity_annotation.go>
fn has_own_identity(object: &Object) -> bool {
    let identity = object.annotation("kapp.k14s.io/identity").and_then(|text| text.split(';').nth(1));
    match identity.unwrap_or_default().splitn(4, '/').collect::<Vec<_>>()[..] {
        [namespace, group, kind, name] => object.key.is_meant_by(&ObjectKey::new(group, kind, namespace, name)),
        _ => false,
    }
}

impl Reader for Kapp {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        #[derive(Deserialize)]
        struct ConfigMap {
            data: Data,
        }
        #[derive(Deserialize)]
        struct Data {
            spec: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            label_value: String,
        }
        let owner = app_at(object)?;
        let ConfigMap { data } = json::parse(json).ok()?;
        let Spec { label_value } = json::parse(&data.spec).ok()?;
        Some(app_record(object, owner, &label_value))
    }

    fn queries(&self, _: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        Vec::new()
    }

    fn marked_owners(&self, _: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        Vec::new()
    }

    fn applier(&self, object: &Object, settings: &Settings) -> Option<Applier> {
        let label = match object.label(APP) {
            Some(label) if has_own_identity(object) => Some(label),
            _ => object.label(CHANGE_OF_APP),
        };
        let owner = app_at(object).or_else(|| app_labelled(TOOL, label?, settings))?;
        // The manager is the program's file name, which a download has with a suffix.
        Applier::written_by(owner, object, |manager| manager.starts_with("kapp"))
    }
}
