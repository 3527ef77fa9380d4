//! Reading `--review`, with errors that name the line.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::value::RawValue;

use crate::cli::Failure;
use crate::input::{self, Documents, Fault};
use crate::webhook::review::{self, Review};

/// JSON as the API server sends it, or the same as YAML.
pub fn read(file: &Path) -> Result<Review, Failure> {
    let documents = Documents::parse(input::read_text(file)?)?;
    let mut each = documents.iter();
    let json = each.next().ok_or("the file is empty")??;
    if let Some(second) = each.next() {
        return Err(format!(
            "line {}: a second document starts here, and one review is judged",
            documents.line_of(second?)
        )
        .into());
    }
    let line_of = |field: &str| {
        let inner = |json, field: &str| {
            crate::json::parse::<BTreeMap<String, &RawValue>>(json).ok()?.remove(field).map(RawValue::get)
        };
        documents.line_of(inner(json, "request").and_then(|request| inner(request, field)).unwrap_or(json))
    };
    let review = review::parse(json.as_bytes()).map_err(|error| match error {
        review::Error::Object(field, _) => Fault::within(line_of(field), &error.to_string()),
        review::Error::NotAReview => {
            Fault::new(documents.line_of(json), "this is not an AdmissionReview of admission.k8s.io/v1")
        }
        error => Fault::within(documents.line_of(json), &error.to_string()),
    })?;
    let checked = review.request.iter().try_for_each(|request| request.object.check_managers());
    checked.map_err(|cause| Fault::new(line_of("oldObject"), cause))?;
    Ok(review)
}
