//! The update of a Secret, as its review shows it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::formats::json::{self, or_default};
use crate::model::{Object, User};

/// It has the names of keys, and no value.
pub struct SecretUpdate {
    pub old: Object,
    pub new: Object,
    pub user: User,
    pub field_manager: Option<String>,
    pub dry_run: bool,
    pub secret_type: String,
    /// Those of the old Secret that get another value, or are removed.
    pub keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Body {
    r#type: String,
    /// The API server can write an empty value as null.
    #[serde(deserialize_with = "or_default")]
    data: BTreeMap<String, Option<String>>,
}

impl SecretUpdate {
    /// From the JSON of the Secret before and after: its type, and the keys whose values are lost.
    pub fn compare(old: &str, new: &str) -> Result<(String, Vec<String>), json::Error> {
        let old: Body = json::parse(old)?;
        let new: Body = json::parse(new)?;
        let is_kept = |key: &String, value: Option<&str>| {
            new.data.get(key).is_some_and(|now| now.as_deref().unwrap_or_default() == value.unwrap_or_default())
        };
        let lost = old.data.into_iter().filter(|(key, value)| !is_kept(key, value.as_deref()));
        Ok((old.r#type, lost.map(|(key, _)| key).collect()))
    }
}
