//! The policy's part of the chart's values.

use serde_json::json;

use crate::tools::all_tools;

/// The entries of `definitions` in values.schema.json. `Policy` is the policy as values hold it.
pub fn policy_definitions() -> String {
    let mut policy = crate::policy::schema();
    let root = policy.as_object_mut().unwrap();
    root.remove("$schema");
    let mut definitions = root.remove("definitions").unwrap();
    // The chart writes apiVersion and kind itself.
    policy["required"] = json!(["mode", "tools", "readSecrets"]);
    definitions["Policy"] = policy;
    let text = format!("{definitions:#}");
    // Drop the outer braces, which are the only lines with no indentation, and indent the rest for its place in the file.
    let inside: Vec<_> = text.lines().filter(|line| line.starts_with(' ')).map(|line| format!("  {line}")).collect();
    inside.join("\n")
}

/// The entries of `policy.tools` in values.yaml.
pub fn tool_switches() -> String {
    all_tools().map(|tool| format!("    {}: true\n", tool.id())).collect::<Vec<_>>().concat()
}
