//! Reading JSON that may hold a Secret's data, and that Go programs wrote.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The most items of a [`List`].
pub const MAX_ITEMS: usize = 100_000;
const TOO_LONG: &str = "a list has more than 100,000 items";
/// How the data errors begin that name a field at most, and never a value.
const VALUE_FREE_ERRORS: [&str; 3] = ["missing field", "duplicate field", TOO_LONG];

/// What is wrong with some JSON, and where if that is known. It never quotes a value, as serde's own would.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub cause: String,
    /// The line and the column.
    pub place: Option<(usize, usize)>,
}

impl Error {
    /// With these words before the cause.
    pub fn within(self, context: impl fmt::Display) -> Self {
        Self { cause: format!("{context}: {}", self.cause), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.place.map_or(Ok(()), |(line, column)| write!(f, " at line {line} column {column}"))
    }
}

impl std::error::Error for Error {}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let line = error.line();
        let column = error.column();
        // serde_json gives the cause only as text, with the position at its end.
        let text = error.to_string();
        let quotes_no_value = !error.is_data() || VALUE_FREE_ERRORS.iter().any(|start| text.starts_with(start));
        let cause = if quotes_no_value {
            text.trim_end_matches(&format!(" at line {line} column {column}"))
        } else {
            "a value of the wrong type or form"
        };
        Self { cause: cause.into(), place: Some((line, column)) }
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self { cause, place: None }
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.to_string()
    }
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    Ok(serde_json::from_str(json)?)
}

/// An object's `metadata`. What follows it is most of the object, and is not even scanned, so `json` must be known to
/// be well-formed.
pub fn metadata<'a, T: Deserialize<'a>>(json: &'a str) -> Result<Option<T>, Error> {
    let mut found = None;
    let outcome = serde_json::Deserializer::from_str(json).deserialize_map(UpToMetadata(&mut found));
    // Once it is found, the only error left is that the rest was not read.
    if found.is_some() { Ok(found) } else { Ok(outcome.map(|()| None)?) }
}

struct UpToMetadata<'f, T>(&'f mut Option<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for UpToMetadata<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<(), A::Error> {
        while self.0.is_none()
            && let Some(key) = input.next_key::<String>()?
        {
            if key == "metadata" {
                *self.0 = input.next_value()?;
            } else {
                input.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// An object's `spec` and `status`. Either may be missing.
#[derive(Deserialize)]
#[serde(bound = "Spec: Deserialize<'de> + Default, Status: Deserialize<'de> + Default")]
pub struct Body<Spec, Status> {
    #[serde(default, deserialize_with = "or_default")]
    pub spec: Spec,
    #[serde(default, deserialize_with = "or_default")]
    pub status: Status,
}

/// For `deserialize_with`: Go writes an empty list or map as `null`.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// A list of at most [`MAX_ITEMS`], for JSON whose size the API server does not limit, such as an unpacked record. Each
/// `{},` in the text can take fifty times its size in memory.
pub struct List<T>(pub Vec<T>);

/// For `deserialize_with`.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    List::deserialize(input).map(|list| list.0)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Vec<T>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element()? {
            if items.len() == MAX_ITEMS {
                return Err(A::Error::custom(TOO_LONG));
            }
            items.push(item);
        }
        Ok(items)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn metadata_is_found_wherever_it_stands_and_only_at_the_top() {
        let read = super::metadata::<u8>;
        assert_eq!(read(r#"{"metadata": 1, "spec": {"metadata": 2}}"#), Ok(Some(1)));
        assert_eq!(read(r#"{"data": {"metadata": 2}, "metadata": 1}"#), Ok(Some(1)));
        assert_eq!(read(r#"{"metadata": null, "spec": {"metadata": 2}}"#), Ok(None));
        assert_eq!(
            read(r#"{"metadata": "hunter2"}"#).unwrap_err().to_string(),
            "a value of the wrong type or form at line 1 column 22"
        );
    }

    #[test]
    fn a_list_may_be_null_and_may_reach_its_limit_but_not_pass_it() {
        let length = |json: &str| super::parse::<super::List<u8>>(json).map(|list| list.0.len());
        let zeros = |count| format!("[{}]", vec!["0"; count].join(","));
        assert_eq!((length("null"), length(&zeros(100_000))), (Ok(0), Ok(100_000)));
        assert!(length(&zeros(100_001)).unwrap_err().cause.starts_with("a list has more than 100,000 items"));
    }

    #[test]
    fn an_error_never_quotes_the_value() {
        let error = super::parse::<Vec<u32>>(r#"["hunter2"]"#).unwrap_err();
        assert_eq!(error.to_string(), "a value of the wrong type or form at line 1 column 10");
    }
}
