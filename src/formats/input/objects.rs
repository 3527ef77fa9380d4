//! The Kubernetes objects in files and folders, with Lists unpacked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::documents::Documents;
use super::fault::Fault;
use super::file;
use super::yaml::Repeats;
use crate::formats::json;
use crate::formats::text::plain;

/// The most that one file may hold. More can be split over the files of a folder.
const MAX_BYTES: usize = 1 << 30;
/// Lists inside Lists are legal, and never deep.
const MAX_LIST_DEPTH: usize = 8;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", plain(&path.to_string_lossy()))]
pub struct FileError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    ListFolder(std::io::Error),
    #[error(transparent)]
    Read(#[from] file::Error),
    #[error(transparent)]
    Parse(#[from] Fault),
    #[error("its last line has no end, so it may be cut short. If it is whole, add a line end")]
    NoFinalNewline,
}

/// One object, as it stands in its file.
pub struct Written<'a> {
    pub file: &'a Rc<Path>,
    pub line: usize,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub has_name: bool,
    pub json: &'a str,
}

/// Takes each object of some files.
pub trait Collector {
    /// What to do about a file that holds something other than objects.
    const ADVICE: &str;
    const REPEATS: Repeats = Repeats::Refused;
    /// Refuses YAML from a pipe if it has no final newline, since its writer may have failed. Many editors save files so.
    const NEEDS_FINAL_NEWLINE: bool = false;

    fn object(&mut self, written: &Written) -> Result<(), json::Error>;

    /// Called for a file that holds no document.
    fn empty_file(&mut self, _path: &Path) {}

    /// Each path is a file, `-` for standard input, or a folder that is searched for `.yaml`, `.yml` and `.json` files.
    fn collect_from(&mut self, paths: &[PathBuf]) -> Result<(), FileError> {
        let mut walk = Walk { collector: self, visited: HashSet::new() };
        paths.iter().try_for_each(|path| walk.add_path(path))
    }
}

struct Walk<'a, C: ?Sized> {
    collector: &'a mut C,
    /// With links resolved, so that a loop ends and a file is read once.
    visited: HashSet<PathBuf>,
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
fn may_hold_objects(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let has_ending = |ending| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(ending));
    !is_hidden && (path.is_dir() || ["yaml", "yml", "json"].into_iter().any(has_ending))
}

impl<C: Collector + ?Sized> Walk<'_, C> {
    fn add_path(&mut self, path: &Path) -> Result<(), FileError> {
        let failed = |cause| FileError { path: path.into(), cause };
        if !self.visited.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return Ok(());
        }
        if path.is_dir() {
            let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
            let mut entries: Vec<PathBuf> = entries.map_err(Cause::ListFolder).map_err(failed)?;
            entries.sort();
            return entries.iter().filter(|entry| may_hold_objects(entry)).try_for_each(|entry| self.add_path(entry));
        }
        self.add_file(path).map_err(failed)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), Cause> {
        let documents = Documents::parse_with(file::read_text_within(path, MAX_BYTES)?, C::REPEATS)?;
        if documents.iter().next().is_none() {
            self.collector.empty_file(path);
        } else if C::NEEDS_FINAL_NEWLINE && documents.ends_mid_line && !file::is_regular(path) {
            return Err(Cause::NoFinalNewline);
        }
        let file = File { path: path.into(), documents: &documents };
        for json in documents.iter() {
            self.add(&file, json?, &Head::default(), 0)?;
        }
        Ok(())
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
            return Err(fault(&format!("this is not a Kubernetes object: {}", C::ADVICE)));
        }
        let head: Head = json::parse(json).map_err(|error| Fault::within(line, error))?;
        let has_name = head.metadata.is_some_and(|metadata| metadata.name.is_some());
        let api_version = head.api_version.or(outer.api_version.clone());
        let kind = head.kind.or(outer.kind.clone());
        let Some(kind) = kind.filter(|kind| !kind.is_empty()) else {
            // kubectl writes the kind of a List after its items.
            let cut = "this list has no kind, so the file may be cut short";
            return Err(fault(if head.items.is_some() { cut } else { "this object has no kind" }));
        };
        if !has_name && let Some(item_kind) = kind.strip_suffix("List") {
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
                let written = Written { file: &file.path, line, api_version, kind, has_name, json };
                self.collector.object(&written).map_err(|error| Fault::within(line, error))
            }
        }
    }
}
