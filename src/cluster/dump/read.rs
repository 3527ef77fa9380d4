//! Reading `--state`: the output of `kubectl get`, in files and folders.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

use super::Dump;
use crate::cluster::api::Served;
use crate::formats::input::{Collector, FileError, Written};
use crate::formats::json;
use crate::formats::text::plain;
use crate::model::kinds::Kinds;
use crate::model::{Object, ObjectKey};

#[derive(Debug, thiserror::Error)]
#[error("state {0}")]
pub struct Error(FileError);

impl Dump {
    pub fn load(paths: &[PathBuf], kinds: Kinds) -> Result<Self, Error> {
        let mut reader = Reader { kinds, ..Reader::default() };
        reader.collect_from(paths).map_err(Error)?;
        Ok(reader.files)
    }

    #[cfg(test)]
    pub fn of(objects: &Value) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, objects.to_string()).unwrap();
        Self::load(&[file.path().into()], Kinds::default()).unwrap()
    }
}

#[derive(Default)]
struct Reader<'a> {
    kinds: Kinds<'a>,
    files: Dump,
    origins: HashMap<ObjectKey, Origin>,
}

/// Where an object was first seen, and enough to tell whether a second copy agrees.
struct Origin {
    file: Rc<Path>,
    line: usize,
    api_version: String,
    digest: u64,
}

impl Collector for Reader<'_> {
    const ADVICE: &'static str = "give kubectl get the flag -o yaml or -o json";

    fn empty_file(&mut self, path: &Path) {
        self.files.empty.push(path.display().to_string());
    }

    fn object(&mut self, &Written { file, line, api_version, kind, json, .. }: &Written) -> Result<(), json::Error> {
        let typed = ObjectKey::from_api_version(api_version, kind, "", "");
        let object = Object::parse(typed.group(), kind, json)
            .map_err(|error| error.within(format_args!("this {} cannot be read", plain(kind))))?;
        object.check_managers().map_err(|garbled| garbled.to_string())?;
        let origin = Origin { file: file.clone(), line, api_version: api_version.into(), digest: digest(json) };
        if let Some((first, known)) = self.origins.get(&object.key).zip(self.files.objects.get(&object.key)) {
            let version = &object.meta.resource_version;
            // The same object, dumped at two API versions.
            let is_converted =
                first.api_version != api_version && !version.is_empty() && *version == known.meta.resource_version;
            // No verdict rests on a Pod or a Lease, and they change between any two dumps.
            if first.digest != origin.digest && !is_converted && !object.key.is_never_intercepted() {
                let place = format!("{}, line {}", plain(&first.file.to_string_lossy()), first.line);
                return Err(format!("{} differs from its copy in {place}: keep only one of the two", object.key).into());
            }
            // Of two copies that agree, the one with `managedFields` is kept.
            if object.meta.managed_fields.is_empty() {
                return Ok(());
            }
        } else if object.key.is_crd() {
            self.files.defined.extend(Served::defined_by(&object, json));
        }
        let version = api_version.rsplit('/').next().unwrap_or_default();
        self.files.versions.entry(ObjectKey::kind_prefix(typed.group(), kind)).or_insert_with(|| version.into());
        self.origins.entry(object.key.clone()).or_insert(origin);
        self.files.add_index_items(&object, json);
        self.files.keep(self.kinds.with_fields(object, json));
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
