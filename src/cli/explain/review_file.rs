//! Reading `--review`, with errors that name the line.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::formats::input::{self, Documents, Fault};
use crate::formats::json;
use crate::server::webhook::review::{self, Review};

/// The webhook reads an object only as far as its metadata, and a file that was edited may have a second.
#[derive(Deserialize)]
struct OneMetadata {
    #[serde(rename = "metadata")]
    _metadata: Option<IgnoredAny>,
}

/// JSON as the API server sends it, or the same as YAML.
pub fn read(file: &Path) -> Result<Review> {
    let documents = Documents::parse(input::read_text(file)?)?;
    let mut each = documents.iter();
    let json = each.next().transpose()?.context("the file is empty")?;
    if let Some(second) = each.next() {
        bail!("line {}: a second document starts here, and one review is judged", documents.line_of(second?));
    }
    let inner =
        |json, field: &str| json::parse::<BTreeMap<String, &RawValue>>(json).ok()?.remove(field).map(RawValue::get);
    let part = |field: &str| inner(json, "request").and_then(|request| inner(request, field));
    let line_of = |field: &str| documents.line_of(part(field).unwrap_or(json));
    let review = review::parse(json.as_bytes()).map_err(|error| match error {
        review::Error::Object(field, error) => {
            Fault::within(line_of(field), error.within(format_args!("the review's {field} is malformed")))
        }
        review::Error::Malformed(error) => {
            Fault::within(documents.line_of(json), error.within("the review is malformed"))
        }
        review::Error::NotAReview => {
            Fault::new(documents.line_of(json), "this is not an AdmissionReview of admission.k8s.io/v1")
        }
        error => Fault::new(documents.line_of(json), error.to_string()),
    })?;
    for object in ["object", "oldObject"].into_iter().filter_map(part) {
        json::parse::<Option<OneMetadata>>(object).map_err(|error| Fault::within(documents.line_of(object), error))?;
    }
    let checked = review.request.iter().try_for_each(|request| request.object.check_managers());
    checked.map_err(|cause| Fault::new(line_of("oldObject"), cause.to_string()))?;
    Ok(review)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_second_metadata_is_refused_with_its_line() {
        let read = |more: &str| {
            let file = tempfile::NamedTempFile::new().unwrap();
            let head = r#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1",
                "operation": "DELETE", "kind": {"kind": "Secret"}, "oldObject": {"metadata": {"name": "a"}"#;
            std::fs::write(&file, [head, more, "}}}"].concat()).unwrap();
            super::read(file.path()).map(|review| review.uid).map_err(|error| error.to_string())
        };
        assert_eq!(read(""), Ok("1".into()));
        assert_eq!(read(",\n\"metadata\": {}"), Err("line 3: duplicate field `metadata`".into()));
    }
}
