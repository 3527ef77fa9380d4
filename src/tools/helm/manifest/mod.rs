//! The keys in a release's manifests, which are YAML as templates really render it.

mod plain;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::rc::Rc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::options::DuplicateKeyPolicy;

use crate::formats::json::MAX_ITEMS;
use crate::model::{Entry, EntryState, Object, ObjectKey, UsingKind};

/// Lists inside Lists are legal, and never deep.
const MAX_LIST_DEPTH: usize = 8;
const MAX_DOCUMENT_NODES: usize = 250_000;
const MAX_DOCUMENT_TEXT: usize = 8 << 20;
/// A few bytes of aliases can fill a document's limits, and a release can have any number of documents. So all of them
/// share this budget, in bytes, for the text that is read, the keys that are kept, and the two costs below.
const BUDGET: usize = 32 << 20;
const NODE_COST: usize = 16;
const DOCUMENT_COST: usize = 128;

/// No variant quotes the manifest, which may hold a Secret's data. The YAML parser's own message would.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The first document has the number 1.
    #[error("document {number} of its manifest is not readable YAML")]
    ParseDocument { number: usize },
    #[error("its manifest expands to more than {} MiB", BUDGET >> 20)]
    TooLarge,
    #[error("its manifest has more than 100,000 objects")]
    TooManyObjects,
}

/// Reads the manifests of one release.
pub struct Reader<'a> {
    namespace: &'a str,
    entries: Vec<Entry>,
    used: usize,
}

impl<'a> Reader<'a> {
    /// An object with no namespace gets `namespace`, cluster-scoped or not: keys allow for that.
    pub fn new(namespace: &'a str) -> Self {
        Self { namespace, entries: Vec::new(), used: 0 }
    }

    pub fn add(&mut self, manifest: &str) -> Result<(), Error> {
        for (index, text) in documents(manifest).enumerate() {
            let document = self.document(text);
            self.spend(DOCUMENT_COST)?;
            let document = document.ok_or(Error::ParseDocument { number: index + 1 })?;
            self.collect(document, 0)?;
        }
        Ok(())
    }

    /// Helm parses a hook only when it runs, so a release can hold one that is not even YAML.
    pub fn add_hook(&mut self, manifest: &str) -> Result<(), Error> {
        let first = self.entries.len();
        if self.add(manifest).is_err() {
            // An unreadable hook is skipped, but an exhausted budget is still an error.
            self.spend(0)?;
            self.entries.truncate(first);
        }
        for entry in &mut self.entries[first..] {
            entry.state = EntryState::Hook;
        }
        Ok(())
    }

    /// The workloads and bindings, with what they name. One that cannot be read is left out.
    pub fn users(mut self, manifest: &str) -> Vec<Object> {
        let may_be_one = |text: &&str| UsingKind::all().any(|using| text.contains(using.kind));
        let mut unvisited = Vec::<Value>::new();
        let mut users = Vec::new();
        for text in documents(manifest).filter(may_be_one) {
            if self.spend(DOCUMENT_COST).is_err() {
                break;
            }
            unvisited.extend(self.parse(text));
            while let Some(mut object) = unvisited.pop() {
                if let Some(Value::Array(items)) = object.get_mut("items") {
                    unvisited.append(items);
                }
                let word = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
                let [version, kind, namespace, name] =
                    ["/apiVersion", "/kind", "/metadata/namespace", "/metadata/name"].map(word);
                let key = ObjectKey::from_api_version(version, kind, namespace, name).or_in(self.namespace);
                if UsingKind::of(&key).is_some() && self.spend(key.as_str().len()).is_ok() {
                    users.push(Object::placed(key, &object.to_string()));
                }
            }
        }
        users
    }

    pub fn finish(self) -> Vec<Entry> {
        self.entries
    }

    fn spend(&mut self, cost: usize) -> Result<(), Error> {
        self.used += cost;
        if self.used > BUDGET {
            Err(Error::TooLarge)
        } else if self.entries.len() > MAX_ITEMS {
            Err(Error::TooManyObjects)
        } else {
            Ok(())
        }
    }

    /// Tries the cheapest reader first: the head line by line, then the head as YAML, then the whole document as YAML.
    fn document(&mut self, text: &str) -> Option<Document> {
        let head = head(text);
        if let Some(document) = head.as_deref().and_then(plain::read) {
            #[cfg(any(test, fuzzing))]
            assert_eq!(head.and_then(|head| Self::new("").parse::<Document>(&head)).as_ref(), Some(&document));
            return Some(document);
        }
        head.and_then(|head| self.parse(&head)).or_else(|| self.parse(text))
    }

    fn parse<T: Default + DeserializeOwned>(&mut self, text: &str) -> Option<T> {
        let cost = Rc::new(Cell::new(0));
        let reported = cost.clone();
        let options = serde_saphyr::options! {
            duplicate_keys: DuplicateKeyPolicy::LastWins,
            with_snippet: false,
            non_finite_float_policy: serde_saphyr::options::NonFiniteFloatPolicy::AsString,
            budget: serde_saphyr::budget! {
                max_depth: 128,
                max_nodes: MAX_DOCUMENT_NODES,
                max_recorded_anchor_events: MAX_DOCUMENT_NODES,
                max_total_scalar_bytes: MAX_DOCUMENT_TEXT,
                max_recorded_anchor_bytes: MAX_DOCUMENT_TEXT,
                enforce_alias_anchor_ratio: false,
            },
        };
        // The report comes whether or not the parse succeeds.
        let options = options.with_budget_report(move |report| {
            let nodes = report.nodes + report.recorded_anchor_events;
            let text = report.total_scalar_bytes + report.recorded_anchor_bytes;
            reported.set(nodes * NODE_COST + text);
        });
        let document = serde_saphyr::from_str_with_options::<Option<T>>(text, options);
        self.used += cost.get();
        document.ok().map(Option::unwrap_or_default)
    }

    fn collect(&mut self, document: Document, depth: usize) -> Result<(), Error> {
        if let Some(items) = document.items
            && depth < MAX_LIST_DEPTH
        {
            return items.into_iter().flatten().try_for_each(|item| self.collect(item, depth + 1));
        }
        let Metadata { name, namespace, annotations } = document.metadata.unwrap_or_default();
        let (Some(api_version), Some(kind), Some(name)) = (document.api_version, document.kind, name) else {
            return Ok(());
        };
        let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or(self.namespace);
        let policy = annotations.and_then(|annotations| annotations.resource_policy);
        let is_kept = policy.is_some_and(|policy| policy.trim().eq_ignore_ascii_case("keep"));
        let key = ObjectKey::from_api_version(&api_version, &kind, namespace, &name);
        let cost = key.as_str().len();
        self.entries.push(Entry { key, state: if is_kept { EntryState::Kept } else { EntryState::Live } });
        self.spend(cost)
    }
}

/// Splits as Helm does, on lines that start with three dashes.
/// <https://github.com/helm/helm/blob/v3.19.0/pkg/releaseutil/manifest.go>
fn documents(manifest: &str) -> impl Iterator<Item = &str> {
    manifest.strip_prefix("---").unwrap_or(manifest).split("\n---").filter(|text| !text.trim().is_empty())
}

/// The top-level `apiVersion`, `kind` and `metadata` blocks alone, which spares parsing a CRD's schema or a dashboard.
/// `None` where lines do not tell them apart for certain.
fn head(document: &str) -> Option<String> {
    let mut unseen = vec!["apiVersion", "kind", "metadata"];
    let mut head = String::new();
    let mut inside = false;
    for line in document.split_inclusive('\n') {
        if !line.starts_with([' ', '\t', '\r', '\n', '#', '-']) {
            let (key, _) = line.split_once(':').filter(|(key, _)| key.chars().all(|c| c.is_ascii_alphanumeric()))?;
            inside = matches!(key, "apiVersion" | "kind" | "metadata");
            // A key that comes twice is no longer in `unseen`, and a List's `items` never was. Both give `None`.
            if inside || key == "items" {
                unseen.swap_remove(unseen.iter().position(|wanted| *wanted == key)?);
            }
        }
        if inside {
            head.push_str(line);
        }
    }
    unseen.is_empty().then_some(head)
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Document {
    api_version: Option<String>,
    kind: Option<String>,
    metadata: Option<Metadata>,
    items: Option<Vec<Option<Document>>>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    annotations: Option<Annotations>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
struct Annotations {
    #[serde(rename = "helm.sh/resource-policy")]
    resource_policy: Option<String>,
}
