//! The policy: what to do about each rule's findings, and for whom. Its types are the file format.

mod actions;
mod guardrail;
pub mod limits;
mod load;
mod matching;
mod node;
mod presets;
mod problem;
mod reload;
mod shapes;
#[cfg(test)]
mod tests;
mod thresholds;
mod typed;
mod undo;
mod validate;
mod window;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::guardrail::Guardrail;
pub use self::load::{Error, load, parse};
pub use self::matching::Pattern;
use self::matching::{Kind, Selector, Subjects};
use self::presets::{BUILT_IN_GUARDRAILS, Preset, Provider};
pub use self::reload::follow;
use self::thresholds::{DeleteBudget, Handover, MassPrune, MassTeardown, WorkloadLoss};
pub use self::undo::UndoPolicy;
pub use self::validate::{is_valid_kind, is_valid_name};
use crate::model::{Action, RuleId, Tool, User, Verdict};
use crate::tools::{ToolPolicy, kusion};

/// A gcguard policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    api_version: ApiVersion,
    kind: PolicyKind,
    /// Caps every rule's action.
    #[serde(default)]
    pub mode: Mode,
    /// A starting point, which `rules` and `scopes` adjust.
    #[serde(default)]
    preset: Preset,
    /// The action for each rule.
    #[serde(default)]
    rules: BTreeMap<RuleId, Action>,
    /// Set a tool to false to stop reading its records.
    #[serde(default)]
    tools: BTreeMap<Tool, bool>,
    /// False for an install that may not read Secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    read_secrets: Option<bool>,
    #[serde(default)]
    pub argocd: ToolPolicy,
    /// More deploy controllers' ServiceAccounts, as `namespace/name`. They never act for the owner that deploys them.
    #[serde(default)]
    #[schemars(schema_with = "shapes::accounts")]
    deploy_accounts: Vec<Pattern>,
    /// Who may delete on behalf of which declared owners.
    #[serde(default)]
    owners: Vec<Binding>,
    /// What to do when a second Pulumi resource adopts an object. `deny` stops a rename in `preview`.
    #[serde(default)]
    second_pulumi_manager: SecondManager,
    #[serde(default)]
    pub foreign_metadata: ForeignMetadata,
    #[serde(default)]
    pub mass_prune: MassPrune,
    #[serde(default)]
    pub mass_teardown: MassTeardown,
    #[serde(default)]
    pub workload_loss: WorkloadLoss,
    #[serde(default)]
    pub delete_budget: DeleteBudget,
    #[serde(default)]
    pub handover: Handover,
    /// An audit line for each delete of something that matters, also when no rule minds it. It is on unless this is false.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    trail: Option<bool>,
    #[serde(default)]
    pub undo: UndoPolicy,
    /// Actions for some objects only. The last scope that matches wins.
    #[serde(default)]
    scopes: Vec<Scope>,
    /// Requesters to whom rules do not apply.
    #[serde(default)]
    exemptions: Vec<Exemption>,
    /// Ready exemptions for these platforms' add-on managers.
    #[serde(default)]
    providers: Vec<Provider>,
    /// Objects that `protected` covers without a label.
    #[serde(default)]
    guardrails: Vec<Guardrail>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
enum ApiVersion {
    #[default]
    #[serde(rename = "gcguard.dev/v1")]
    V1,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
enum PolicyKind {
    #[default]
    Policy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Enforce,
    Warn,
    Audit,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Warn => "warn",
            Self::Audit => "audit",
        }
    }

    /// What becomes of an action in this mode.
    pub fn verdict(self, action: Action) -> Verdict {
        match action.min(self.cap()) {
            Action::Deny => Verdict::Deny,
            Action::Warn => Verdict::Warn,
            Action::Audit | Action::Disabled => Verdict::Audit,
        }
    }

    pub fn cap(self) -> Action {
        match self {
            Self::Enforce => Action::Deny,
            Self::Warn => Action::Warn,
            Self::Audit => Action::Audit,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SecondManager {
    #[default]
    Warn,
    Deny,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForeignMetadata {
    /// The field managers that `foreign-metadata` applies to.
    #[schemars(inner(regex(pattern = shapes::FIELD_MANAGER)))]
    pub managers: Vec<String>,
}

impl Default for ForeignMetadata {
    fn default() -> Self {
        Self { managers: vec![kusion::MANAGER.into()] }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = shapes::filled(&["users", "groups", "serviceAccounts"])))]
#[schemars(extend("allOf" = shapes::filled(&["owns"])))]
struct Binding {
    users: Vec<Pattern>,
    groups: Vec<Pattern>,
    /// As `namespace/name`.
    #[schemars(schema_with = "shapes::accounts")]
    service_accounts: Vec<Pattern>,
    /// Values of the owner annotation, by name or prefix: `shop/prod/*`.
    owns: Vec<Pattern>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("allOf" = shapes::filled(&["rules"])))]
struct Scope {
    rules: BTreeMap<RuleId, Action>,
    #[schemars(schema_with = "shapes::namespaces")]
    namespaces: Vec<Pattern>,
    namespace_selector: Selector,
    kinds: Vec<Kind>,
    /// Findings that involve an owner of one of these tools.
    tools: Vec<Tool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[schemars(extend("anyOf" = shapes::filled(&["users", "groups", "serviceAccounts"])))]
struct Exemption {
    users: Vec<Pattern>,
    groups: Vec<Pattern>,
    /// As `namespace/name`.
    #[schemars(schema_with = "shapes::accounts")]
    service_accounts: Vec<Pattern>,
    /// With none given, every rule but `protected`.
    rules: Vec<RuleId>,
    #[schemars(schema_with = "shapes::namespaces")]
    namespaces: Vec<Pattern>,
    namespace_selector: Selector,
    kinds: Vec<Kind>,
    /// Findings that involve an owner of one of these tools.
    tools: Vec<Tool>,
}

impl Policy {
    pub fn reads(&self, tool: Tool) -> bool {
        self.tools.get(&tool) != Some(&false)
    }

    pub fn has_trail(&self) -> bool {
        self.trail != Some(false)
    }

    pub fn reads_secrets(&self) -> bool {
        self.read_secrets != Some(false)
    }

    pub fn guardrails(&self) -> impl Iterator<Item = &Guardrail> {
        let is_replaced = |built_in: &Guardrail| self.guardrails.iter().any(|own| own.name == built_in.name);
        self.guardrails.iter().chain(BUILT_IN_GUARDRAILS.iter().filter(move |it| !is_replaced(it)))
    }

    pub fn binds(&self, user: &User, owner: &str) -> bool {
        self.owners.iter().any(|Binding { users, groups, service_accounts, owns }| {
            Subjects { users, groups, service_accounts }.include(user) && Pattern::any(owns, owner)
        })
    }

    pub fn is_deploy_account(&self, namespace: &str, name: &str) -> bool {
        Pattern::any(&self.deploy_accounts, &format!("{namespace}/{name}"))
    }

    pub fn second_pulumi_manager(&self) -> Action {
        match self.second_pulumi_manager {
            SecondManager::Warn => Action::Warn,
            SecondManager::Deny => Action::Deny,
        }
    }
}

/// The file format, as a JSON Schema.
pub fn schema() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Policy>().into()
}
