//! The top level of a policy file. To add a section, add a field to [`Policy`], and its checks to `validate`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::entries::{Binding, Exemption, Requesters, Scope};
use super::guardrail::Guardrail;
use super::matching::Pattern;
use super::mode::Mode;
use super::presets::{BUILT_IN_GUARDRAILS, Preset, Provider};
use super::shapes;
use super::thresholds::{DeleteBudget, Handover, MassPrune, MassTeardown, WorkloadLoss};
use super::undo::UndoPolicy;
use crate::model::kinds::{Kinds, Row};
use crate::model::{Action, RuleId, Settings, Tool, User};
use crate::tools::argocd::{self, ArgoCdPolicy};
use crate::tools::{adapter, all_tools, kusion};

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
    pub(super) preset: Preset,
    /// The action for each rule.
    #[serde(default)]
    pub(super) rules: BTreeMap<RuleId, Action>,
    /// Set a tool to false to stop reading its records.
    #[serde(default)]
    tools: BTreeMap<Tool, bool>,
    /// False for an install that may not read Secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "bool")]
    read_secrets: Option<bool>,
    #[serde(default)]
    pub argocd: ArgoCdPolicy,
    /// More deploy controllers' ServiceAccounts, as `namespace/name`. They never act for the owner that deploys them.
    #[serde(default)]
    #[schemars(schema_with = "shapes::accounts")]
    pub(super) deploy_accounts: Vec<Pattern>,
    /// As whom other clusters' Argo CD, Flux or KubeVela act here. kube-system/argocd-manager need not be named.
    #[serde(default)]
    pub(super) hubs: Requesters,
    /// Who may delete on behalf of which declared owners.
    #[serde(default)]
    pub(super) owners: Vec<Binding>,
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
    pub(super) scopes: Vec<Scope>,
    /// Requesters to whom rules do not apply.
    #[serde(default)]
    pub(super) exemptions: Vec<Exemption>,
    /// Requesters, such as agents, for whom only an override counts that another person has set.
    #[serde(default)]
    pub(super) supervised: Requesters,
    /// Ready exemptions for these platforms' add-on managers.
    #[serde(default)]
    pub(super) providers: Vec<Provider>,
    /// Objects that `protected` covers without a label.
    #[serde(default)]
    pub(super) guardrails: Vec<Guardrail>,
    /// More rows for the table of kinds.
    #[serde(default)]
    pub(super) kinds: Vec<Row>,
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

    /// The policy's own guardrails, then the built-in ones whose names it has not reused.
    pub fn guardrails(&self) -> impl Iterator<Item = &Guardrail> {
        let is_replaced = |built_in: &Guardrail| self.guardrails.iter().any(|own| own.name == built_in.name);
        self.guardrails.iter().chain(BUILT_IN_GUARDRAILS.iter().filter(move |built_in| !is_replaced(built_in)))
    }

    pub fn kinds(&self) -> Kinds<'_> {
        Kinds { own: &self.kinds }
    }

    /// Whether both have the same rows under `kinds`.
    pub fn has_rows_of(&self, other: &Self) -> bool {
        serde_json::to_value(&self.kinds).ok() == serde_json::to_value(&other.kinds).ok()
    }

    /// Hands each tool its own section.
    pub fn configure_tools(&self, settings: &mut Settings) {
        settings.set_section(self.argocd.clone());
    }

    /// Whether an entry of `owners` lets `user` delete on behalf of the declared `owner`.
    pub fn binds(&self, user: &User, owner: &str) -> bool {
        self.owners.iter().any(|binding| binding.subjects().include(user) && Pattern::any(&binding.owns, owner))
    }

    /// The control plane is never supervised, whatever group it is in.
    pub fn supervises(&self, user: &User) -> bool {
        self.supervised.subjects().include(user) && !user.is_control_plane()
    }

    pub fn is_deploy_account(&self, namespace: &str, name: &str) -> bool {
        Pattern::any(&self.deploy_accounts, &format!("{namespace}/{name}"))
    }

    /// Whether this is the ServiceAccount of a deploy tool's controller: one that an adapter knows, or that the policy lists.
    pub fn is_deploy_controller(&self, user: &User) -> bool {
        user.service_account().is_some_and(|(namespace, name)| {
            all_tools().any(|tool| (adapter(tool).is_controller_account)(name))
                || self.is_deploy_account(namespace, name)
        })
    }

    pub fn is_hub(&self, user: &User) -> bool {
        self.hubs.subjects().include(user) || user.service_account() == Some(argocd::HUB_ACCOUNT)
    }

    /// The user's name. For a hub it is the entry that names it, since a cloud's role has another name in each session.
    pub fn lasting_name<'a>(&'a self, user: &'a User) -> &'a str {
        let entry = self.hubs.users.iter().find(|pattern| pattern.matches(&user.name));
        entry.map_or(&user.name, |Pattern(text)| text)
    }

    /// A user that stands for the hubs in a rehearsal: the first one named, with a word in place of its star.
    pub fn hub_user(&self) -> User {
        let name = |pattern: &Pattern| pattern.0.replace('*', "hub");
        let Requesters { users, groups, service_accounts } = &self.hubs;
        let users = users.iter().map(|user| User::named(&name(user), &[]));
        let members = groups.iter().map(|group| User::named("hub", &[name(group)]));
        let accounts = service_accounts.iter().map(name);
        let accounts =
            accounts.filter_map(|it| it.split_once('/').map(|(namespace, name)| User::of_account(namespace, name)));
        let (namespace, account) = argocd::HUB_ACCOUNT;
        users.chain(members).chain(accounts).next().unwrap_or_else(|| User::of_account(namespace, account))
    }

    pub fn names_a_hub(&self) -> bool {
        !self.hubs.subjects().is_empty()
    }

    /// Whether a signature's name is a person's. It has no groups, so a hub that is named only by one counts as a person.
    pub fn is_person(&self, name: &str) -> bool {
        User::names_a_person(name) && !self.is_hub(&User::named(name, &[]))
    }

    /// Whether a controller may be asking. A hub can log in as a person does, with a cloud's role or a certificate.
    pub fn is_controller(&self, user: &User) -> bool {
        user.service_account().is_some() || self.is_hub(user)
    }

    pub fn second_pulumi_manager(&self) -> Action {
        match self.second_pulumi_manager {
            SecondManager::Warn => Action::Warn,
            SecondManager::Deny => Action::Deny,
        }
    }
}

/// The file format, as a JSON Schema.
pub fn schema() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<Policy>().into()
}

/// Whether this top-level key holds a map or a list, and not a single value. The schema is asked, so that no list of
/// sections has to be kept in step with [`Policy`].
pub fn is_section(key: &str) -> bool {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let schema = Value::from(settings.into_generator().into_root_schema_for::<Policy>());
    let is_collection = |name: &Value| name == "object" || name == "array";
    match &schema["properties"][key]["type"] {
        Value::Array(names) => names.iter().any(is_collection),
        name => is_collection(name),
    }
}
