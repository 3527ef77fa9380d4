//! `kubectl apply --applyset`. A set's parent is a Secret or a ConfigMap, whose label has the id that the members' labels repeat.
//! <https://github.com/kubernetes/kubectl/blob/v0.34.0/pkg/cmd/apply/applyset.go>

use super::{Listless, app_labelled, app_record};
use crate::model::{Object, Owner, OwnerId, Record, Settings, Tool, ToolName};
use crate::tools::{Applier, Declaration, Query, Reader, RecordKind, Role};

const TOOL: Tool = Tool(&ToolName { id: "applyset", place: 7, owner_noun: |_| "ApplySet" });

const ID: &str = "applyset.kubernetes.io/id";
const PART_OF: &str = "applyset.kubernetes.io/part-of";

const fn parents(kind: &'static str, plural: &'static str) -> RecordKind {
    RecordKind { tool: TOOL, role: Role::Setting, group: "", kind, plural, versions: &["v1"], selector: ID, name: "" }
}

static SECRETS: RecordKind = parents("Secret", "secrets");
static CONFIG_MAPS: RecordKind = parents("ConfigMap", "configmaps");

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&SECRETS, &CONFIG_MAPS],
    mark_annotations: &[],
    has_common_labels: false,
    announces: false,
    is_controller_account: |_| false,
    reader: &ApplySet,
    judge: &Listless,
    planner: &Listless,
    advisor: &Listless,
    trackers: None,
    hub: None,
};

struct ApplySet;

impl Reader for ApplySet {
    fn read(&self, object: &Object, _: &str) -> Option<Record> {
        Some(app_record(object, OwnerId::named_after(TOOL, &object.key), object.label(ID)?))
    }

    fn queries(&self, _: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        Vec::new()
    }

    fn marked_owners(&self, _: &Object, _: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        Vec::new()
    }

    fn applier(&self, object: &Object, settings: &Settings) -> Option<Applier> {
        let owner = app_labelled(TOOL, object.label(PART_OF).or(object.label(ID))?, settings)?;
        Applier::written_by(owner, object, |manager| manager.starts_with("kubectl"))
    }
}
