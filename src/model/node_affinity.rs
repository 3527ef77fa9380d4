//! The nodes from which a volume can be reached.

use serde::Deserialize;

use crate::formats::json;

/// The label by which a local volume names its node. It need not be the node's own name.
pub const HOST_NAME: &str = "kubernetes.io/hostname";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NodeAffinity {
    required: Selector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    #[serde(deserialize_with = "json::list")]
    node_selector_terms: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    #[serde(deserialize_with = "json::list")]
    match_expressions: Vec<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    #[serde(deserialize_with = "json::list")]
    values: Vec<String>,
}

impl NodeAffinity {
    pub fn only_host(&self) -> Option<String> {
        let [term] = &self.required.node_selector_terms[..] else { return None };
        let by_name = term.match_expressions.iter().find(|it| it.key == HOST_NAME && it.operator == "In")?;
        let [host] = &by_name.values[..] else { return None };
        Some(host.clone())
    }
}
