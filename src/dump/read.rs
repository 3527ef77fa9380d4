//! Reading `--state`: the output of `kubectl get`, in files and folders.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Dump;
use crate::api::Served;
use crate::input::{self, Documents, Fault};
use crate::json;
use crate::model::{Object, ObjectKey};
use crate::text::plain;

/// The most that one file may hold. A larger dump can be split over the files of a folder.
const MAX_BYTES: usize = 1 << 30;
/// Lists inside Lists are legal, and never deep.
const MAX_LIST_DEPTH: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("state {}: {cause}", plain(&path.to_string_lossy()))]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Dump {
    /// Each path is a file, `-` for standard input, or a folder that is searched for `.yaml`, `.yml` and `.json` files.
    pub fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut reader = Reader::default();
        paths.iter().try_for_each(|path| reader.add_path(path))?;
        Ok(reader.files)
    }

    #[cfg(test)]
    pub fn of(objects: &Value) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, objects.to_string()).unwrap();
        Self::load(&[file.path().into()]).unwrap()
    }
}

#[derive(Default)]
struct Reader {
    files: Dump,
    /// With links resolved, so that a loop ends and a file is read once.
    visited: HashSet<PathBuf>,
    origins: HashMap<ObjectKey, Origin>,
}

/// Where an object was first seen, and enough to tell whether a second copy agrees.
struct Origin {
    file: Rc<Path>,
    line: usize,
    api_version: String,
    digest: u64,
}

struct File<'a> {
    path: Rc<Path>,
    documents: &'a Documents,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head<'a> {
    api_version: Option<String>,
    kind: Option<String>,
    #[serde(borrow)]
    items: Option<&'a RawValue>,
    metadata: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    name: Option<serde::de::IgnoredAny>,
}

/// Hidden entries are passed over: `.git`, an editor's files, and the `..data` folders of a mounted ConfigMap.
fn is_state(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has_ending = |ending| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
    !is_hidden && (path.is_dir() || ["yaml", "yml", "json"].into_iter().any(has_ending))
}

impl Reader {
    fn add_path(&mut self, path: &Path) -> Result<(), Error> {
        let failed = |cause: &dyn std::fmt::Display| Error { path: path.into(), cause: cause.to_string() };
        if !self.visited.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        if path.is_dir() {
            let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let mut entries: Vec<PathBuf> = entries.map_err(|error| failed(&error))?;
            entries.sort();
            return entries.iter().filter(|entry| is_state(entry)).try_for_each(|entry| self.add_path(entry));
        }
        let text = input::read_text_within(path, MAX_BYTES).map_err(|error| failed(&error))?;
        let documents = Documents::parse(text).map_err(|fault| failed(&fault))?;
        let file = File { path: path.into(), documents: &documents };
        let mut each = documents.iter().peekable();
        if each.peek().is_none() {
            self.files.empty.push(path.display().to_string());
        }
        each.try_for_each(|json| self.add(&file, json?, &Head::default(), 0)).map_err(|fault| failed(&fault))
    }

    /// `outer` gives the type to the items of a typed list, which the API server writes without one.
    fn add(&mut self, file: &File, json: &str, outer: &Head, depth: usize) -> Result<(), Fault> {
        let line = file.documents.line_of(json);
        let fault = |cause: &str| Fault::new(line, cause);
        if depth > MAX_LIST_DEPTH {
            return Err(fault("lists are nested too deeply"));
        }
        if json.starts_with('[') {
            let items: Vec<Option<&RawValue>> = json::parse(json).map_err(|error| Fault::within(line, error))?;
            return items.into_iter().flatten().try_for_each(|item| self.add(file, item.get(), outer, depth + 1));
        }
        if !json.starts_with('{') {
            return Err(fault("this is not a Kubernetes object: give kubectl get the flag -o yaml or -o json"));
        }
        let head: Head = json::parse(json).map_err(|error| Fault::within(line, error))?;
        let has_name = head.metadata.is_some_and(|metadata| metadata.name.is_some());
        let (api_version, kind) = (head.api_version.or(outer.api_version.clone()), head.kind.or(outer.kind.clone()));
        let Some(kind) = kind.filter(|kind| !kind.is_empty()) else {
            // kubectl writes the kind of a List after its items.
            let cut = "this list has no kind, so the file may be cut short";
            return Err(fault(if head.items.is_some() { cut } else { "this object has no kind" }));
        };
        if let Some(item_kind) = kind.strip_suffix("List").filter(|_| !has_name) {
            let typed = Head { api_version, kind: Some(item_kind.into()), ..Head::default() };
            let outer = if item_kind.is_empty() { Head::default() } else { typed };
            return head.items.map_or(Ok(()), |items| self.add(file, items.get(), &outer, depth + 1));
        }
        match (api_version.as_deref().unwrap_or_default(), kind.as_str()) {
            (_, "AdmissionReview") | ("gcguard.dev/v1", "Policy") => Ok(()),
            ("", _) => Err(fault("this object has no apiVersion")),
            ("v1", "Status") => Err(fault("this is an error from the API server, not an object")),
            ("meta.k8s.io/v1", _) => Err(fault("this is a table or a summary, and the whole objects are needed")),
            (api_version, kind) => {
                self.add_object(file, line, api_version, kind, json).map_err(|error| Fault::within(line, error))
            }
        }
    }

    fn add_object(
        &mut self,
        file: &File,
        line: usize,
        api_version: &str,
        kind: &str,
        json: &str,
    ) -> Result<(), json::Error> {
        let typed = ObjectKey::from_api_version(api_version, kind, "", "");
        let object = Object::parse(typed.group(), kind, json)
            .map_err(|error| error.within(format_args!("this {} cannot be read", plain(kind))))?;
        object.check_managers()?;
        let origin = Origin { file: file.path.clone(), line, api_version: api_version.into(), digest: digest(json) };
        if let Some((first, known)) = self.origins.get(&object.key).zip(self.files.objects.get(&object.key)) {
            let version = &object.meta.resource_version;
            let is_converted =
                first.api_version != api_version && !version.is_empty() && *version == known.meta.resource_version;
            // No verdict rests on a Pod or a Lease, and they change between any two dumps.
            if first.digest != origin.digest && !is_converted && !object.key.is_never_intercepted() {
                let place = format!("{}, line {}", plain(&first.file.to_string_lossy()), first.line);
                return Err(format!("{} differs from its copy in {place}: keep only one of the two", object.key).into());
            }
            if object.meta.managed_fields.is_empty() {
                return Ok(());
            }
        } else if object.key.is_crd() {
            self.files.defined.extend(Served::defined_by(&object, json));
        }
        self.origins.entry(object.key.clone()).or_insert(origin);
        self.files.boil_down(&object, json);
        self.files.keep(object);
        Ok(())
    }
}

/// The same for two copies that differ only in their layout, or in what one kind of dump leaves out.
fn digest(json: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    if let Ok(Value::Object(mut object)) = serde_json::from_str(json) {
        object.retain(|field, _| field != "apiVersion" && field != "kind");
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            metadata.remove("managedFields");
        }
        object.hash(&mut hasher);
    } else {
        json.hash(&mut hasher);
    }
    hasher.finish()
}
