//! The chart's `_generated.tpl`: one named template for each thing that the binary knows.

use std::collections::BTreeSet;

use serde_json::json;

use super::{COMMAND, overwrites, routing, signatures, supervision};
use crate::cluster::index::Watch;
use crate::model::HoldKind;
use crate::model::RuleId;
use crate::model::kinds::built_in_data_kinds;
use crate::policy::{Policy, limits};

pub fn all() -> String {
    let templates = [
        ("gcguard.builtInGuardrails", "The guardrails that every policy has, as JSON.", built_in_guardrails()),
        ("gcguard.limits", "How many guardrails the registration takes, as JSON.", limits()),
        (
            "gcguard.rules.watches",
            "The RBAC rules for the workloads, bindings, protected objects and records that are watched.",
            watch_rules(),
        ),
        ("gcguard.builtInDataGroups", "The API groups of the built-in kinds that hold data, as JSON.", data_groups()),
        (
            "gcguard.keepsHolds",
            "Empty unless a rule that counts is on.",
            format!("{{{{ {} }}}}", any_is_on(&HoldKind::ALL.map(HoldKind::rule))),
        ),
        ("gcguard.condition.critical", "A delete that is refused in an outage.", routing::critical_delete().cel),
        ("gcguard.condition.ordinary", "A delete that passes in an outage.", routing::ordinary_delete().cel),
        ("gcguard.condition.ephemeral", "A delete in an ephemeral namespace.", routing::ephemeral_delete().cel),
        ("gcguard.condition.criticalUpdate", "An update that is refused in an outage.", routing::critical_update().cel),
        ("gcguard.condition.ordinaryUpdate", "An update that passes in an outage.", routing::ordinary_update().cel),
        (
            "gcguard.condition.claims",
            "A delete that is sent for undo, and refused in an outage.",
            routing::claims().cel,
        ),
        (
            "gcguard.condition.guardrail",
            "Held by `.guardrail`, once the selectors of its entry have matched.",
            routing::guardrail().cel,
        ),
        ("gcguard.condition.overwrite", "An update that loses a value of a Secret.", overwrites::overwrite().cel),
        ("gcguard.condition.sign", "An update that changes an override.", signatures::needs_signing()),
        ("gcguard.condition.forged", "An update that puts another's name on an override.", signatures::forged()),
        (
            "gcguard.condition.wayRound",
            "A supervised requester's write that may lift a rule.",
            supervision::way_round(),
        ),
        (
            "gcguard.condition.ownState",
            "A supervised requester's write of the holds or the pause.",
            supervision::own_state(),
        ),
    ];
    let defined = templates.map(|(name, about, body)| {
        format!("\n{{{{/* {about} */}}}}\n{{{{- define {name:?} -}}}}\n{body}\n{{{{- end }}}}\n")
    });
    format!("{{{{/* Generated from src/chart. Do not edit; run: {COMMAND} */}}}}\n{}", defined.concat())
}

fn built_in_guardrails() -> String {
    let policy = Policy::default();
    let guardrails: Vec<_> = super::guardrails::registered(&policy).collect();
    // Helm would take braces in a guardrail's message for a template.
    format!("{:#}", json!(guardrails)).replace("{{", r"\u007b\u007b")
}

fn data_groups() -> String {
    let groups = built_in_data_kinds().map(|name| name.group.as_str()).filter(|group| !group.is_empty());
    format!("{:#}", json!(groups.collect::<BTreeSet<_>>()))
}

fn watch_rules() -> String {
    let rules: Vec<_> = Watch::all().filter_map(watch_rule).collect();
    rules.join("\n")
}

/// The RBAC rule for a watch, rendered only under a policy that starts the watch. `None` for those that rbac.yaml always grants.
fn watch_rule(watch: Watch) -> Option<String> {
    let mut helm_tests = Vec::new();
    let (plural, verbs) = match watch {
        Watch::Namespaces | Watch::Pvcs | Watch::Crds => return None,
        Watch::Protected(kind) => (kind.plural, "list, watch"),
        Watch::Users(kind) => (kind.plural, "list, watch"),
        Watch::Records(kind) => {
            helm_tests.push(format!("(dig {:?} true .Values.policy.tools)", kind.tool.id()));
            (kind.plural, "get, list, watch")
        }
    };
    if watch.kind() == ("", "Secret") {
        helm_tests.push(".Values.policy.readSecrets".into());
    }
    if !watch.rules().is_empty() {
        helm_tests.push(any_is_on(watch.rules()));
    }
    let (group, _) = watch.kind();
    let names = match watch {
        Watch::Records(kind) if !kind.name.is_empty() => format!(" resourceNames: [{}],", kind.name),
        _ => String::new(),
    };
    let rule = format!("{{apiGroups: [{group:?}], resources: [{plural}],{names} verbs: [{verbs}]}}");
    Some(format!("{{{{- if and {} }}}}\n- {rule}\n{{{{- end }}}}", helm_tests.join(" ")))
}

/// A Helm expression that is empty if the policy disables all these rules.
fn any_is_on(rules: &[RuleId]) -> String {
    let ids: Vec<_> = rules.iter().map(|rule| format!("{:?}", rule.as_str())).collect();
    format!("(include \"gcguard.anyRuleIsOn\" (list . {}))", ids.join(" "))
}

fn limits() -> String {
    let limits = json!({
        "count": limits::MAX_COUNT,
        "size": limits::MAX_SIZE,
        "perWord": limits::PER_WORD,
        "perTest": limits::PER_TEST,
    });
    limits.to_string()
}
