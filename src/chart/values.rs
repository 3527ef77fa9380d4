//! The policy's part of the chart's values.

use serde_json::{Value, json};

use crate::model::Tool;
use crate::tools::{adapter, all_tools};

/// The entries of `definitions` in values.schema.json. `Policy` is the policy as values hold it.
pub fn policy_definitions() -> String {
    let mut policy = crate::policy::schema();
    let root = policy.as_object_mut().unwrap();
    root.remove("$schema");
    let mut definitions = root.remove("definitions").unwrap();
    // The chart writes apiVersion and kind itself. The registration would take a missing switch for off.
    policy["required"] = json!(["mode", "tools", "readSecrets"]);
    policy["properties"]["tools"]["required"] = json!(first_tools().collect::<Vec<_>>());
    definitions["Policy"] = policy;
    let text = format!("{definitions:#}");
    let inside: Vec<_> = text.lines().filter(|line| line.starts_with(' ')).map(|line| format!("  {line}")).collect();
    inside.join("\n")
}

/// A later tool is on without being named. During an upgrade, the old replicas would refuse a policy that named it.
fn first_tools() -> impl Iterator<Item = Tool> {
    all_tools().filter(|tool| !adapter(*tool).is_added_later)
}

pub fn tool_switches() -> String {
    first_tools().map(|tool| format!("    {}: true\n", tool.id())).collect::<Vec<_>>().concat()
}

/// The words that a policy's key takes, by the name of its type.
pub fn words_of(name: &str) -> Vec<Value> {
    let definition = &crate::policy::schema()["definitions"][name];
    // A variant with a comment has a schema of its own.
    let alternatives = definition["oneOf"].as_array().into_iter().flatten().chain([definition]);
    alternatives.flat_map(|it| it["enum"].as_array().into_iter().flatten().chain(it.get("const"))).cloned().collect()
}
