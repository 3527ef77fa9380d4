//! Reading a policy file.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};

use super::document::{Policy, is_section};
use super::node::Node;
use super::problem::Problem;
use super::{typed, validate};
use crate::formats::input;

/// The most that a ConfigMap can hold.
const MAX_BYTES: usize = 1 << 20;
/// Each level takes tens of kilobytes of stack in a debug build. A policy has seven.
const MAX_DEPTH: usize = 24;

#[derive(Debug)]
pub enum Error {
    Unreadable(PathBuf, input::Error),
    Invalid(PathBuf, Vec<Problem>),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(path, cause) => write!(f, "policy {}: {cause}", path.display()),
            Self::Invalid(path, problems) => {
                let lines = problems.iter().map(|problem| format!("policy {}: {problem}", path.display()));
                f.write_str(&lines.collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

impl std::error::Error for Error {}

/// With no path, the default policy.
pub fn load(path: Option<&Path>) -> Result<Policy, Error> {
    let Some(path) = path else { return Ok(Policy::default()) };
    parse_file(path, &read(path)?)
}

pub(super) fn read(path: &Path) -> Result<String, Error> {
    input::read_text_within(path, MAX_BYTES).map_err(|cause| Error::Unreadable(path.into(), cause))
}

pub(super) fn parse_file(path: &Path, text: &str) -> Result<Policy, Error> {
    parse(text).map_err(|problems| Error::Invalid(path.into(), problems))
}

/// The one policy in the text, which may stand among other Kubernetes objects, in a List or in a ConfigMap.
pub fn parse(text: &str) -> Result<Policy, Vec<Problem>> {
    let documents = documents(text).map_err(|problem| vec![problem])?;
    let nodes_by_line = Node::documents(text);
    let no_lines = Node::default();
    let mut found = Vec::new();
    for Spanned { value, referenced, .. } in documents {
        let node = nodes_by_line.get(&referenced.line()).unwrap_or(&no_lines);
        collect_policies(value, node, &mut found);
    }
    if let [(_, first), (_, second), ..] = &found[..] {
        let cause = format!("a second policy starts here, after the one on line {}: merge the two", first.line);
        return Err(vec![Problem::at(second.line, cause)]);
    }
    let cause = "it holds no policy, which starts with \"apiVersion: gcguard.dev/v1\" and \"kind: Policy\"".into();
    let (mut document, root) = found.pop().ok_or_else(|| vec![Problem { line: None, cause }])?;
    if let Some(inner) = embedded(&document) {
        let line = root.at(["data", "policy.yaml"]).line;
        let relocated = |problem: Problem| Problem::at(line, format!("in policy.yaml, {problem}"));
        return parse(inner).map_err(|all| all.into_iter().map(relocated).collect());
    }
    remove_empty_sections(&mut document);
    let policy = typed::policy(&document, root).map_err(|problem| vec![problem])?;
    let problems = validate::problems(&policy, root);
    if problems.is_empty() { Ok(policy) } else { Err(problems) }
}

/// A section has no value when all its entries are commented out, and then takes its default. Deeper in the file a
/// missing value stays an error: to read it as "no condition" would widen an entry unnoticed.
fn remove_empty_sections(document: &mut Value) {
    if let Some(entries) = document.as_object_mut() {
        entries.retain(|key, value| !(value.is_null() && is_section(key)));
    }
}

/// The YAML documents in the text. JSON is YAML too.
fn documents(text: &str) -> Result<Vec<Spanned<Value>>, Problem> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        // The error for such a float would quote the value, which may be in a Secret beside the policy.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 50_000 },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| syntax_problem(text, error))
}

fn syntax_problem(text: &str, error: serde_saphyr::Error) -> Problem {
    let line = error.location().map(|location| location.line());
    if let Some((line, cause)) = line.and_then(|line| input::paste_mistake(text, line.try_into().ok()?)) {
        return Problem::at(line as u64, cause.to_owned());
    }
    let cause = match error {
        serde_saphyr::Error::DuplicateMappingKey { key, .. } => {
            format!("the key {:?} is there twice: merge the two", key.unwrap_or_default())
        }
        error => {
            // The crate's message ends in the position, which a `Problem` prints by itself.
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            format!("not valid YAML: {cause}")
        }
    };
    Problem { line, cause }
}

/// The policy in the chart's ConfigMap.
fn embedded(document: &Value) -> Option<&str> {
    document["data"]["policy.yaml"]
        .as_str()
        .filter(|text| document["kind"] == "ConfigMap" && text.contains("gcguard.dev/"))
}

/// Adds each policy in `document` to `found`. Only what is plainly another Kubernetes object is skipped: the half of a
/// policy after a stray `---` counts as a second policy, and is reported.
fn collect_policies<'a>(mut document: Value, node: &'a Node, found: &mut Vec<(Value, &'a Node)>) {
    let is_other = document["kind"].is_string()
        && document["apiVersion"].as_str().is_some_and(|version| !version.contains("gcguard"))
        && embedded(&document).is_none();
    if document["kind"] == "List" {
        collect_policies(document["items"].take(), node.at(["items"]), found);
    } else if let Value::Array(items) = document {
        for (n, item) in items.into_iter().enumerate() {
            collect_policies(item, node.at([n.to_string()]), found);
        }
    } else if !is_other && !document.is_null() {
        found.push((document, node));
    }
}
