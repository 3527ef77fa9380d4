//! From the name of a type as people type it (`deploy`, `Deployment`, `deployments.v1.apps`) to the type.

use super::discovery::Served;
use crate::formats::text::prose;
use crate::model::{ObjectKey, Resource};

/// The Jaro-Winkler similarity above which a type is suggested for a mistyped name.
const MIN_SIMILARITY: f64 = 0.85;

pub struct Types(pub Vec<Served>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownType {
    #[error("there is no type {}", prose(name))]
    NoMatch { name: String },
    #[error("there is no type {}; did you mean {suggestion}?", prose(name))]
    NearMatch { name: String, suggestion: String },
}

impl Served {
    fn has_name(&self, name: &str) -> bool {
        let Resource { kind, plural, .. } = &self.resource;
        [kind, plural].into_iter().chain(&self.aliases).any(|own| own.eq_ignore_ascii_case(name))
    }

    /// Whether `suffix`, which follows the type's name, fits its group. It is `GROUP`, `VERSION.GROUP`, or a group's
    /// first parts, as in `ingress.networking`.
    fn is_in(&self, suffix: &str) -> bool {
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let group = &self.resource.group;
        let names_group = |text: &str| group == text || group.starts_with(&format!("{text}."));
        let (first, rest) = suffix.split_once('.').unwrap_or((suffix, ""));
        names_group(suffix) || (is_version(first) && names_group(rest))
    }

    /// As RBAC and `kubectl api-resources` name it: `deployments.apps`.
    pub fn full_name(&self) -> String {
        prose(format!("{}.{}", self.resource.plural, self.resource.group).trim_end_matches('.')).into_owned()
    }
}

impl Types {
    pub fn of_kind(&self, group: &str, kind: &str) -> Option<&Served> {
        self.0.iter().find(|served| served.resource.kind == kind && served.resource.group == group)
    }

    /// The type of a record's entry, and the object's own key: records give cluster-scoped objects a namespace.
    pub fn place(&self, entry: &ObjectKey) -> Option<(&Resource, ObjectKey)> {
        let served = self.of_kind(entry.group(), entry.kind())?;
        Some((&served.resource, if served.is_namespaced { entry.clone() } else { entry.without_namespace() }))
    }

    /// Every type of this name, at least one. The core group's hides any other, as it does for kubectl.
    pub fn named(&self, text: &str) -> Result<Vec<&Served>, UnknownType> {
        let (name, suffix) = text.split_once('.').map_or((text, None), |(name, suffix)| (name, Some(suffix)));
        let matches = |served: &&Served| served.has_name(name) && suffix.is_none_or(|suffix| served.is_in(suffix));
        let mut found: Vec<&Served> = self.0.iter().filter(matches).collect();
        if found.iter().any(|served| served.resource.group.is_empty()) {
            found.retain(|served| served.resource.group.is_empty());
        }
        if !found.is_empty() {
            return Ok(found);
        }
        Err(match self.most_similar(name) {
            Some(served) => UnknownType::NearMatch { name: text.into(), suggestion: served.full_name() },
            None => UnknownType::NoMatch { name: text.into() },
        })
    }

    fn most_similar(&self, name: &str) -> Option<&Served> {
        let name = name.to_lowercase();
        let similarity = |served: &Served| strsim::jaro_winkler(&name, &served.resource.plural);
        let candidates = self.0.iter().filter(|served| similarity(served) > MIN_SIMILARITY);
        candidates.max_by(|one, other| similarity(one).total_cmp(&similarity(other)))
    }
}
