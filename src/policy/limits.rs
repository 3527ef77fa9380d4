//! How many guardrails the chart's registration can carry. Only the chart and `gcguard policy check` hold a policy to
//! this: a replica needs no such limit, and must go on loading what is stored.

use super::document::Policy;
use super::guardrail::Guardrail;
use super::matching::Selector;
use super::problem::Problem;

/// Each guardrail may need an entry of its own, and the whole registration must fit in etcd's 1.5 MiB.
pub const MAX_COUNT: usize = 200;
/// The guardrails are written into a CEL match condition, which may have 100,000 characters. Its fixed part takes
/// 10,000, and the chart's other lists need room too.
pub const MAX_SIZE: usize = 80_000;
/// What a name or a value adds to the size besides its length: two quotes and a comma.
pub const PER_WORD: usize = 3;
/// What a label's key or a prefix pattern adds besides its length. These weigh more because the API server loops over
/// them, within a cost budget for each condition.
pub const PER_TEST: usize = 30;

impl Policy {
    /// Why the chart would refuse this policy, if it would. The built-in guardrails do not count, so that a release can
    /// add one.
    pub fn exceeded_limit(&self) -> Option<Problem> {
        let count = self.guardrails.len();
        let size: usize = self.guardrails.iter().map(size_of).sum();
        let cause = if count > MAX_COUNT {
            format!("the policy has {count} guardrails, and the registration takes {MAX_COUNT}: merge some")
        } else if size > MAX_SIZE {
            format!("the guardrails have a size of {size}, and the registration takes {MAX_SIZE}: list fewer names")
        } else {
            return None;
        };
        Some(Problem { line: None, cause })
    }
}

fn size_of(Guardrail { name, kinds, namespaces, namespace_selector, selector, .. }: &Guardrail) -> usize {
    let words = kinds.iter().map(|kind| &kind.0).chain(namespaces.iter().map(|pattern| &pattern.0));
    word_size(name)
        + words.map(|word| word_size(word)).sum::<usize>()
        + selector_size(selector)
        + selector_size(namespace_selector)
}

fn selector_size(Selector { match_labels, match_expressions }: &Selector) -> usize {
    let labels = match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
    let expressions = match_expressions.iter().map(|expression| (&expression.key, &*expression.values));
    labels.chain(expressions).map(|(key, values)| requirement_size(key, values)).sum()
}

fn requirement_size(key: &str, values: &[String]) -> usize {
    key.len() + PER_TEST + values.iter().map(|value| word_size(value)).sum::<usize>()
}

fn word_size(word: &str) -> usize {
    word.len() + if word.ends_with('*') { PER_TEST } else { PER_WORD }
}
