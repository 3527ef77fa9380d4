//! Reads of objects by name. They are lists, since that is the one verb that gcguard has on every type.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::client::{Api, Collection, Error};
use super::list::{PAGE, Page};
use crate::model::Object;

/// For more names than this, one list of the whole collection is the cheaper read.
const MAX_BY_NAME: usize = 20;
/// How many names are read at once.
const CALLS: usize = 4;

fn has_name(json: &str, is_meant: impl Fn(&str) -> bool) -> bool {
    Object::parse("", "", json).is_ok_and(|object| is_meant(object.key.name()))
}

impl Api {
    /// From the API server's cache, once that has reached this resource version.
    pub async fn find_cached(&self, all: &Collection, name: &str, version: &str) -> Result<Option<String>, Error> {
        let parameters = [("resourceVersion", version)];
        let page = Page::open(self, &all.clone().named(name), &parameters).await?;
        let mut found = None;
        // An aggregated API may ignore the selector.
        let keep = |json: &str| {
            if has_name(json, |listed| listed == name) {
                found = Some(json.to_owned());
            }
        };
        page.read(keep).await?;
        Ok(found)
    }

    /// The JSON of those of these objects that exist. If RBAC forbids the list, each is read with a GET.
    pub async fn find_all(&self, all: &Collection, names: &BTreeSet<&str>) -> Result<Vec<String>, Error> {
        let list = async |collection: Collection| {
            let mut found = Vec::new();
            let keep = |json: &str| {
                if has_name(json, |listed| names.contains(listed)) {
                    found.push(json.to_owned());
                }
            };
            self.list(&collection, PAGE, keep).await?;
            Ok(found)
        };
        let collections: Vec<_> = if names.len() > MAX_BY_NAME {
            vec![all.clone()]
        } else {
            names.iter().filter(|name| !name.is_empty()).map(|name| all.clone().named(name)).collect()
        };
        let lists: Vec<_> = collections.into_iter().map(&list).collect();
        match stream::iter(lists).buffered(CALLS).try_concat().await {
            Err(Error::NotFound) => Ok(Vec::new()),
            Err(Error::Forbidden) => {
                let gets: Vec<_> = names.iter().map(|name| self.get(all, name)).collect();
                let found: Vec<_> = stream::iter(gets).buffered(CALLS).try_collect().await?;
                Ok(found.into_iter().flatten().collect())
            }
            listed => listed,
        }
    }
}
