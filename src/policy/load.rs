//! Reading a policy file.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned};

use super::node::Node;
use super::problem::Problem;
use super::{Policy, typed, validate};
use crate::formats::input;

/// All that a ConfigMap holds.
const MAX_BYTES: usize = 1 << 20;
/// Each level takes tens of kilobytes of stack in a debug build. A policy has seven.
const MAX_DEPTH: usize = 24;
/// Sections that are left with no value when all their entries are commented out. Anywhere else, taking no value for
/// no condition would widen an entry unnoticed.
const SECTIONS: [&str; 15] = [
    "rules",
    "tools",
    "argocd",
    "deployAccounts",
    "owners",
    "foreignMetadata",
    "massPrune",
    "massTeardown",
    "workloadLoss",
    "deleteBudget",
    "handover",
    "scopes",
    "exemptions",
    "providers",
    "guardrails",
];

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
    path.map_or_else(|| Ok(Policy::default()), |path| parse_file(path, &read(path)?))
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
    let (lines, unplaced, mut found) = (Node::documents(text), Node::default(), Vec::new());
    for Spanned { value, referenced, .. } in documents {
        gather(value, lines.get(&referenced.line()).unwrap_or(&unplaced), &mut found);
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
    if let Some(entries) = document.as_object_mut() {
        entries.retain(|key, value| !(value.is_null() && SECTIONS.contains(&key.as_str())));
    }
    let policy = typed::policy(&document, root).map_err(|problem| vec![problem])?;
    let problems = validate::problems(&policy, root);
    if problems.is_empty() { Ok(policy) } else { Err(problems) }
}

/// JSON is YAML too.
fn documents(text: &str) -> Result<Vec<Spanned<Value>>, Problem> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: true,
        // Its error would quote the value, which may be in a Secret beside the policy.
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 50_000 },
    };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| {
        let line = error.location().map(|location| location.line());
        if let Some((line, cause)) = line.and_then(|line| input::paste_mistake(text, line.try_into().ok()?)) {
            return Problem::at(line as u64, cause.to_owned());
        }
        let cause = match error {
            serde_saphyr::Error::DuplicateMappingKey { key, .. } => {
                format!("the key {:?} is there twice: merge the two", key.unwrap_or_default())
            }
            error => {
                let text = error.to_string();
                format!("not valid YAML: {}", text.split_once(" at line ").map_or(&*text, |(cause, _)| cause))
            }
        };
        Problem { line, cause }
    })
}

/// The policy in the chart's ConfigMap.
fn embedded(document: &Value) -> Option<&str> {
    document["data"]["policy.yaml"]
        .as_str()
        .filter(|text| document["kind"] == "ConfigMap" && text.contains("gcguard.dev/"))
}

/// Only what is plainly another object is passed over, so that a stray `---` cannot cut half a policy off.
fn gather<'a>(mut document: Value, node: &'a Node, found: &mut Vec<(Value, &'a Node)>) {
    let is_other = document["kind"].is_string()
        && document["apiVersion"].as_str().is_some_and(|version| !version.contains("gcguard"))
        && embedded(&document).is_none();
    if document["kind"] == "List" {
        gather(document["items"].take(), node.at(["items"]), found);
    } else if let Value::Array(items) = document {
        items.into_iter().enumerate().for_each(|(n, item)| gather(item, node.at([n.to_string()]), found));
    } else if !is_other && !document.is_null() {
        found.push((document, node));
    }
}
