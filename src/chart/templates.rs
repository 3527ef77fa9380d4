//! The chart's `_generated.tpl`: one named template for each thing that the binary knows.

use serde_json::{Map, json};

use super::{COMMAND, routing, values};
use crate::policy::{Policy, limits};
use crate::tools::record_kinds;

pub fn all() -> String {
    let templates = [
        ("gcguard.presets", "Each preset's guardrails, as JSON. The empty name is for a policy with none.", presets()),
        ("gcguard.limits", "How many guardrails the registration takes, as JSON.", limits()),
        ("gcguard.rules.tools", "The RBAC rules for the kinds that each tool's adapter reads.", tool_rules()),
        ("gcguard.condition.critical", "Sent, and refused in an outage.", routing::critical().cel),
        ("gcguard.condition.ordinary", "Sent, and let through in an outage.", routing::ordinary().cel),
        ("gcguard.condition.ephemeral", "Sent from an ephemeral namespace.", routing::ephemeral().cel),
        (
            "gcguard.condition.guardrail",
            "Held by `.guardrail`, once the selectors of its entry have matched.",
            routing::guardrail().cel,
        ),
    ];
    let defined = templates.map(|(name, about, body)| {
        format!("\n{{{{/* {about} */}}}}\n{{{{- define {name:?} -}}}}\n{body}\n{{{{- end }}}}\n")
    });
    format!("{{{{/* Generated from src/chart. Do not edit; run: {COMMAND} */}}}}\n{}", defined.concat())
}

fn presets() -> String {
    let guardrails = |policy: Policy| json!(policy.guardrails().collect::<Vec<_>>());
    let mut presets = Map::from_iter([(String::new(), guardrails(Policy::default()))]);
    for name in values::words_of("Preset") {
        let policy = json!({"apiVersion": "gcguard.dev/v1", "kind": "Policy", "preset": name});
        presets.insert(name.as_str().unwrap().into(), guardrails(serde_json::from_value(policy).unwrap()));
    }
    // A guardrail's message is text, even where it has braces.
    format!("{:#}", json!(presets)).replace("{{", r"\u007b\u007b")
}

fn tool_rules() -> String {
    let rule = |kind: &crate::tools::RecordKind| {
        let is_on = format!("dig {:?} true .Values.policy.tools", kind.tool.id());
        let is_secret = (kind.group, kind.kind) == ("", "Secret");
        let when = if is_secret { format!("and ({is_on}) .Values.policy.readSecrets") } else { is_on };
        let rule =
            format!("{{apiGroups: [{:?}], resources: [{}], verbs: [get, list, watch]}}", kind.group, kind.plural);
        format!("{{{{- if {when} }}}}\n- {rule}\n{{{{- end }}}}")
    };
    record_kinds().map(rule).collect::<Vec<_>>().join("\n")
}

fn limits() -> String {
    let (count, size) = (limits::MAX_COUNT, limits::MAX_SIZE);
    json!({"count": count, "size": size, "perWord": limits::PER_WORD, "perTest": limits::PER_TEST}).to_string()
}
