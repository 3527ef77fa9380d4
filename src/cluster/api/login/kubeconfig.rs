//! Which kubeconfig files count, and what one of their contexts stands for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};

use crate::formats::text::{plain, prose};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no kubeconfig. Set KUBECONFIG")]
    None,
    #[error("no file that KUBECONFIG names is there. Set KUBECONFIG, or give --state for files")]
    AllMissing,
    #[error("the kubeconfig {}: {cause}", plain(&file.to_string_lossy()))]
    Unreadable { file: PathBuf, cause: String },
    #[error("the kubeconfig has no current context. Give --context")]
    NoCurrentContext,
    #[error("the kubeconfig has no {what} {}", prose(name))]
    Unknown { what: &'static str, name: String },
}

pub struct Files {
    pub paths: Vec<PathBuf>,
    /// They are from `KUBECONFIG`, where kubectl passes over a file that is not there.
    may_be_missing: bool,
}

impl Files {
    /// `None` if nothing names a kubeconfig, and there is none in the usual place.
    pub fn find(given: Option<&Path>) -> Option<Self> {
        if let Some(path) = given {
            return Some(Self { paths: vec![path.into()], may_be_missing: false });
        }
        let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let paths: Vec<PathBuf> = std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect();
        if !paths.is_empty() {
            return Some(Self { paths, may_be_missing: true });
        }
        let usual = std::env::home_dir()?.join(".kube").join("config");
        // A link that leads nowhere is a broken kubeconfig, and not the lack of one.
        usual.symlink_metadata().is_ok().then(|| Self { paths: vec![usual], may_be_missing: false })
    }

    /// Merged, with the first of two settings counting.
    pub fn read(&self) -> Result<Kubeconfig, Error> {
        let mut merged: Option<Kubeconfig> = None;
        for path in &self.paths {
            let failed = |error: KubeconfigError| Error::Unreadable { file: path.clone(), cause: describe(error) };
            let mut next = match Kubeconfig::read_from(path) {
                Err(KubeconfigError::ReadConfig(error, _))
                    if self.may_be_missing && error.kind() == ErrorKind::NotFound =>
                {
                    continue;
                }
                read => read.map_err(failed)?,
            };
            // kubectl writes an empty one into a file that has none.
            next.current_context.take_if(|name| name.is_empty());
            merged = Some(merged.unwrap_or_default().merge(next).map_err(failed)?);
        }
        merged.ok_or(Error::AllMissing)
    }
}

/// The parser's own text shows the lines around a fault, tokens included.
fn describe(error: KubeconfigError) -> String {
    match error {
        KubeconfigError::ReadConfig(error, _) => error.to_string(),
        KubeconfigError::Parse(error) => match error.location() {
            Some(location) => format!("line {} is malformed", location.line()),
            None => "it is malformed".into(),
        },
        error => error.to_string(),
    }
}

pub struct Chosen {
    pub context: String,
    pub namespace: String,
    pub cluster: Cluster,
    pub user_name: String,
    pub user: AuthInfo,
}

impl Chosen {
    /// An empty `name` means the current context, as it does for kubectl.
    pub fn of(config: Kubeconfig, name: Option<&str>) -> Result<Self, Error> {
        let name = name.filter(|name| !name.is_empty()).or(config.current_context.as_deref());
        let name = name.ok_or(Error::NoCurrentContext)?.to_owned();
        let context = config.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.clone());
        let context = context.ok_or_else(|| Error::Unknown { what: "context", name: name.clone() })?;
        let user_name = context.user.unwrap_or_default();
        let user = user_named(&config, &user_name).cloned().unwrap_or_default();
        let cluster =
            config.clusters.into_iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster);
        Ok(Self {
            context: name,
            namespace: context.namespace.filter(|name| !name.is_empty()).unwrap_or_else(|| "default".into()),
            cluster: cluster.ok_or(Error::Unknown { what: "cluster", name: context.cluster })?,
            user_name,
            user,
        })
    }
}

pub fn user_named<'a>(config: &'a Kubeconfig, name: &str) -> Option<&'a AuthInfo> {
    config.auth_infos.iter().find(|named| named.name == name)?.auth_info.as_ref()
}
