//! The chart's `_generated.tpl`: one named template for each thing that the binary knows.

use serde_json::json;

use super::{COMMAND, routing, signatures};
use crate::cluster::index::Watch;
use crate::model::HoldKind;
use crate::model::RuleId;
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
        (
            "gcguard.keepsHolds",
            "Empty unless a rule that counts is on.",
            format!("{{{{ {} }}}}", any_is_on(&HoldKind::ALL.map(HoldKind::rule))),
        ),
        ("gcguard.condition.critical", "Sent, and refused in an outage.", routing::critical().cel),
        ("gcguard.condition.ordinary", "Sent, and let through in an outage.", routing::ordinary().cel),
        ("gcguard.condition.ephemeral", "Sent from an ephemeral namespace.", routing::ephemeral().cel),
        ("gcguard.condition.claims", "Sent for undo, and refused in an outage.", routing::claims().cel),
        ("gcguard.condition.followers", "Sent only for the trail and for undo.", routing::followers().cel),
        (
            "gcguard.condition.guardrail",
            "Held by `.guardrail`, once the selectors of its entry have matched.",
            routing::guardrail().cel,
        ),
        ("gcguard.condition.sign", "An update that changes an override.", signatures::needs_signing()),
        ("gcguard.condition.forged", "An update that puts another's name on an override.", signatures::forged()),
    ];
    let defined = templates.map(|(name, about, body)| {
        format!("\n{{{{/* {about} */}}}}\n{{{{- define {name:?} -}}}}\n{body}\n{{{{- end }}}}\n")
    });
    format!("{{{{/* Generated from src/chart. Do not edit; run: {COMMAND} */}}}}\n{}", defined.concat())
}

fn built_in_guardrails() -> String {
    // A guardrail's message is text, even where it has braces.
    format!("{:#}", json!(Policy::default().guardrails().collect::<Vec<_>>())).replace("{{", r"\u007b\u007b")
}

fn watch_rules() -> String {
    let rule = |watch: Watch| {
        let (plural, verbs, mut when) = match watch {
            Watch::Namespaces | Watch::Pvcs | Watch::Crds => return None,
            Watch::Protected(kind) => (kind.plural, "list, watch", Vec::new()),
            Watch::Users(kind) => (kind.plural, "list, watch", Vec::new()),
            Watch::Records(kind) => {
                (kind.plural, "get, list, watch", vec![format!("(dig {:?} true .Values.policy.tools)", kind.tool.id())])
            }
        };
        when.extend((watch.kind() == ("", "Secret")).then(|| ".Values.policy.readSecrets".into()));
        when.extend((!watch.rules().is_empty()).then(|| any_is_on(watch.rules())));
        let rule = format!("{{apiGroups: [{:?}], resources: [{plural}], verbs: [{verbs}]}}", watch.kind().0);
        Some(format!("{{{{- if and {} }}}}\n- {rule}\n{{{{- end }}}}", when.join(" ")))
    };
    Watch::all().filter_map(rule).collect::<Vec<_>>().join("\n")
}

fn any_is_on(rules: &[RuleId]) -> String {
    let ids: Vec<_> = rules.iter().map(|rule| format!("{:?}", rule.as_str())).collect();
    format!("(include \"gcguard.anyRuleIsOn\" (list . {}))", ids.join(" "))
}

fn limits() -> String {
    let (count, size) = (limits::MAX_COUNT, limits::MAX_SIZE);
    json!({"count": count, "size": size, "perWord": limits::PER_WORD, "perTest": limits::PER_TEST}).to_string()
}
