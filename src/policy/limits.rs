//! How many guardrails the chart's registration can carry. Only the chart and `gcguard policy check` hold a policy to
//! this: a replica needs no such limit, and must go on loading what is stored.

use super::matching::Selector;
use super::problem::Problem;
use super::{Guardrail, Policy};

/// Each guardrail may need an entry of its own, and the whole registration must fit in etcd's 1.5 MiB.
pub const MAX_COUNT: usize = 200;
/// An expression may have 100,000 characters, and the rest of a condition takes 10,000 before the values' other lists.
pub const MAX_SIZE: usize = 80_000;
/// What a word adds to the size, besides its length.
pub const PER_WORD: usize = 3;
/// The same for a label's key or a pattern. The API server loops over these, and has a budget for each condition.
pub const PER_TEST: usize = 30;

impl Policy {
    /// Why the chart would refuse this policy, if it would. The built-in guardrails do not count, so that a release can
    /// add one.
    pub fn excess(&self) -> Option<Problem> {
        let (count, size) = (self.guardrails.len(), self.guardrails.iter().map(size_of).sum::<usize>());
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
    let all = labels.chain(match_expressions.iter().map(|it| (&it.key, &*it.values)));
    all.map(|(key, values)| key.len() + PER_TEST + values.iter().map(|value| word_size(value)).sum::<usize>()).sum()
}

fn word_size(word: &str) -> usize {
    word.len() + if word.ends_with('*') { PER_TEST } else { PER_WORD }
}
