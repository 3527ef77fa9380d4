//! From the name of a type as people type it (`deploy`, `Deployment`, `deployments.v1.apps`) to the type.

use super::discovery::Served;
use crate::formats::text::prose;
use crate::model::{ObjectKey, Resource};

pub struct Types(pub Vec<Served>);

impl Served {
    fn has_name(&self, name: &str) -> bool {
        let Resource { kind, plural, .. } = &self.resource;
        [kind, plural].into_iter().chain(&self.aliases).any(|own| own.eq_ignore_ascii_case(name))
    }

    /// `GROUP`, `VERSION.GROUP`, or a group's first parts, as in `ingress.networking`.
    fn is_in(&self, place: &str) -> bool {
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|it| it.starts_with(char::is_numeric));
        let group = &self.resource.group;
        let names_group = |place: &str| group == place || group.starts_with(&format!("{place}."));
        let (first, rest) = place.split_once('.').unwrap_or((place, ""));
        names_group(place) || (is_version(first) && names_group(rest))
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
    pub fn named(&self, text: &str) -> Result<Vec<&Served>, String> {
        let (name, place) = text.split_once('.').map_or((text, None), |(name, place)| (name, Some(place)));
        let matches = |served: &&Served| served.has_name(name) && place.is_none_or(|place| served.is_in(place));
        let mut found: Vec<&Served> = self.0.iter().filter(matches).collect();
        if found.iter().any(|served| served.resource.group.is_empty()) {
            found.retain(|served| served.resource.group.is_empty());
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let likeness = |served: &Served| strsim::jaro_winkler(&name.to_lowercase(), &served.resource.plural);
        let nearest = self.0.iter().filter(|it| likeness(it) > 0.85).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest.map(|served| format!("; did you mean {}?", served.full_name())).unwrap_or_default();
        Err(format!("there is no type {}{hint}", prose(text)))
    }
}
