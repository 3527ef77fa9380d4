//! kpt and other users of cli-utils. An object is still listed while it is pruned, and `destroy` writes nothing first:
//! its only trace is the UID precondition on the DELETE.
//! <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/apply/prune/prune.go>
//! <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/apply/solver/solver.go>

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Advice, Advisor, Backing, Context, Declaration, Judge, Marks, Midway, Planner, Position, PruneStyle, Query, Reader,
    RecordKind, Renamed, Retry, Role, entries_during, inventory_id, is_label_value,
};
use crate::formats::json::{self, or_default};
use crate::model::shell;
use crate::model::{
    Change, Entry, EntryState, Intent, Message, Object, ObjectKey, Operation, Owner, OwnerId, Record, Request,
    Settings, Shrinkage, Tool, ToolName, message,
};

const TOOL: Tool = Tool(&ToolName { id: "kpt", place: 4, owner_noun: |_| "kpt inventory" });

const INVENTORY_ID: &str = "cli-utils.sigs.k8s.io/inventory-id";
const OWNING_INVENTORY: &str = "config.k8s.io/owning-inventory";
const KEEP: &str = "cli-utils.sigs.k8s.io/on-remove=keep";

static GROUPS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Inventory,
    group: "kpt.dev",
    kind: "ResourceGroup",
    plural: "resourcegroups",
    versions: &["v1alpha1"],
    selector: "",
    name: "",
};
static CONFIG_MAPS: RecordKind = RecordKind {
    tool: TOOL,
    role: Role::Inventory,
    group: "",
    kind: "ConfigMap",
    plural: "configmaps",
    versions: &["v1"],
    selector: INVENTORY_ID,
    name: "",
};

pub static DECLARATION: Declaration = Declaration {
    tool: TOOL,
    kinds: &[&GROUPS, &CONFIG_MAPS],
    mark_annotations: &[OWNING_INVENTORY],
    has_common_labels: false,
    announces: false,
    is_controller_account: |_| false,
    reader: &Kpt,
    judge: &Kpt,
    planner: &Kpt,
    advisor: &Kpt,
    trackers: None,
    hub: None,
};

struct Kpt;

#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error(transparent)]
    ParseJson(#[from] json::Error),
    #[error(transparent)]
    ParseId(#[from] inventory_id::Malformed),
}

struct Inventory {
    id: Option<String>,
    /// A prune has been announced and not yet carried out.
    prune_is_pending: bool,
    /// Only true in a planned change, since a real `destroy` writes nothing before it deletes.
    is_destroying: bool,
}

fn is_pruning(owner: &Owner, key: &ObjectKey) -> bool {
    owner
        .records_of::<Inventory>()
        .any(|(record, inventory)| inventory.prune_is_pending && record.lists(key) == Some(EntryState::Dropped))
}

impl Reader for Kpt {
    fn read(&self, object: &Object, json: &str) -> Option<Record> {
        let id = object.label(INVENTORY_ID);
        let mut state = Inventory { id: id.map(Into::into), prune_is_pending: false, is_destroying: false };
        let entries = if GROUPS.holds(&object.key) {
            state.read_group(json)
        } else if id.is_some() {
            state.read_config_map(json)
        } else {
            return None;
        };
        Some(Record::from_result(&object.key, OwnerId::named_after(TOOL, &object.key), state, entries))
    }

    fn queries(&self, owner: &OwnerId, _: Option<&Owner>) -> Vec<Query> {
        let search = |kind: &'static RecordKind| kind.list("", format!("{INVENTORY_ID}={}", owner.name));
        DECLARATION
            .kinds
            .iter()
            .map(|kind| if owner.namespace.is_empty() { search(kind) } else { kind.get(owner) })
            .collect()
    }

    /// The mark is an id, not a name, so following it means a search.
    fn marked_owners(&self, object: &Object, listers: &[OwnerId], _: &Settings) -> Vec<OwnerId> {
        match object.annotation(OWNING_INVENTORY) {
            Some(id) if listers.is_empty() && is_label_value(id) => vec![OwnerId::new(TOOL, "", id)],
            _ => Vec::new(),
        }
    }
}

impl Judge for Kpt {
    fn claim(&self, owner: &Owner, context: &Context) -> Option<Position> {
        let key = &context.object.key;
        let (state, inventory) =
            owner.records_of::<Inventory>().find_map(|(record, inventory)| Some((record.lists(key)?, inventory)))?;
        let marks = Marks::of(context.object.annotation(OWNING_INVENTORY), |id| inventory.id.as_deref() == Some(id));
        // kpt deletes what a Namespace or a CRD holds before the container, so what is intact by then is to stay.
        let looks_like_kpt = context.sent_by(marks).is_some_and(|request| {
            matches!(request.operation, Operation::Delete { has_uid_precondition: true, .. })
                && (request.object.key == *key || context.object.is_terminating())
        });
        let intent = if state == EntryState::Dropped {
            Intent::Dropping
        // Another inventory's pending prune explains the precondition: with force-adopt it prunes what is not its own.
        } else if looks_like_kpt && !context.rivals(owner).any(|rival| is_pruning(rival, key)) {
            Intent::Unsure
        } else if marks == Marks::This {
            Intent::Wanted
        } else {
            return None;
        };
        Some(Position { intent, marks, backing: Backing::Leftover })
    }

    fn prune_style(&self, _: &Owner, _: &Request) -> PruneStyle {
        PruneStyle::Teardown
    }

    fn takes_along(&self, _: &Owner, _: &Object) -> bool {
        false
    }

    /// <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/common/common.go>
    fn spares(&self, _: &Owner, object: &Object) -> bool {
        object.annotation("cli-utils.sigs.k8s.io/on-remove") == Some("keep")
            || object.annotation("client.lifecycle.config.k8s.io/deletion") == Some("detach")
    }

    fn shrinkage(&self, owner: &Owner) -> Option<Shrinkage> {
        let is_destroying = owner.records_of::<Inventory>().any(|(_, inventory)| inventory.is_destroying);
        if is_destroying { None } else { Some(Shrinkage::marked_in(owner)) }
    }
}

impl Planner for Kpt {
    fn place(&self, _: &Owner, rendered: &Object) -> Result<Option<ObjectKey>, Renamed> {
        let is_local = rendered.annotation("config.kubernetes.io/local-config").is_some_and(|value| value != "false");
        Ok((!is_local).then(|| rendered.key.clone()))
    }

    fn midway(&self, owner: &Owner, change: &Change) -> Option<Midway> {
        let (record, Inventory { id, .. }) = owner.records_of().next()?;
        let pruning = Inventory { id: id.clone(), prune_is_pending: true, is_destroying: change.is_uninstall() };
        Some(Midway::of(owner.with(record.rewritten(pruning, entries_during(change, record)))))
    }

    /// With the default inventory policy, `strict`.
    /// <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/inventory/policy.go>
    fn deletes(&self, midway: &Owner, change: &Change, object: &Object) -> bool {
        let key = &object.key;
        let mark = object.annotation(OWNING_INVENTORY);
        let is_still_used = key.is_namespace()
            && change.manifest.as_ref().is_some_and(|manifest| {
                midway.home() == key.name() || manifest.entries().any(|entry| entry.key.namespace() == key.name())
            });
        let is_own = midway.records_of::<Inventory>().any(|(_, inventory)| inventory.id.as_deref() == mark);
        is_own && !is_still_used && !self.spares(midway, object)
    }
}

impl Advisor for Kpt {
    fn way_out(&self, _: &Owner, object: &Object) -> Message {
        message!["To make kpt leave it, run ", shell::annotate(object, &[KEEP])]
    }

    fn advice(&self, _: &Owner) -> Advice {
        Advice::new("take it out of the package and apply that", "run kpt live apply")
    }

    fn retry(&self, _: &OwnerId) -> Retry {
        Retry::by_hand("run kpt live apply or destroy again.")
    }

    fn keep_mark(&self, _: &Object) -> Option<String> {
        Some(KEEP.into())
    }
}

impl Inventory {
    fn state_of(&mut self, status: &Status) -> EntryState {
        // kpt will not prune a Namespace that it still applies into, or that holds its inventory.
        // <https://github.com/kubernetes-sigs/cli-utils/blob/v0.37.2/pkg/apply/filter/local-namespaces-filter.go>
        let is_still_used = status.actuation == "Skipped" && status.key().is_namespace();
        if status.strategy != "Delete" || is_still_used {
            return EntryState::Live;
        }
        self.prune_is_pending |= status.actuation == "Pending";
        EntryState::Dropped
    }

    fn read_group(&mut self, json: &str) -> Result<Vec<Entry>, ReadError> {
        let group: Group = json::parse(json)?;
        let listed = group.spec.resources.iter().map(|status| Entry { key: status.key(), state: EntryState::Live });
        let mut entries: Vec<Entry> = listed.collect();
        entries.sort_unstable();
        // The status is a second write, and may still name what the spec no longer lists.
        for status in &group.status.resource_statuses {
            if let Ok(place) = entries.binary_search_by_key(&&status.key(), |entry| &entry.key) {
                entries[place].state = entries[place].state.min(self.state_of(status));
            }
        }
        Ok(entries)
    }

    fn read_config_map(&mut self, json: &str) -> Result<Vec<Entry>, ReadError> {
        let map: ConfigMap = json::parse(json)?;
        let mut entries = Vec::with_capacity(map.data.len());
        for (id, status) in &map.data {
            let status = if status.is_empty() { Status::default() } else { json::parse(status)? };
            inventory_id::push(&mut entries, id, self.state_of(&status))?;
        }
        Ok(entries)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConfigMap {
    #[serde(deserialize_with = "or_default")]
    data: BTreeMap<String, String>,
}

type Group = json::Body<GroupSpec, GroupStatus>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupSpec {
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct GroupStatus {
    #[serde(deserialize_with = "or_default")]
    resource_statuses: Vec<Status>,
}

/// An object with what the last run meant to do to it. Each place where it is written has only some of the fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    strategy: String,
    actuation: String,
}

impl Status {
    fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}
