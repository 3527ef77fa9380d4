//! Lists, read an object at a time. A page of records can be hundreds of megabytes, so none is held whole.

use std::ops::Range;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::timeout;

use super::client::{Api, Collection, Error};
use crate::model::{Object, Resource};

/// The page size of client-go:
/// <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/client-go/tools/pager/pager.go>
pub const PAGE: usize = 500;
/// How long the API server may say nothing.
const TIMEOUT: Duration = Duration::from_mins(1);
/// How many bytes are buffered before parsing. An object that the buffer cuts off is scanned again, so it is large
/// enough for many objects.
const READ_AHEAD: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: String,
    pub r#continue: String,
    pub remaining_item_count: Option<usize>,
}

/// One answer to a LIST.
pub struct Page {
    body: Body,
    text: PageText,
}

impl Page {
    /// `token` is the last page's `continue`, or empty. A `limit` of 0 is none.
    pub async fn consistent(api: &Api, collection: &Collection, limit: usize, token: &str) -> Result<Self, Error> {
        Self::open(api, collection, &[("limit", &limit.to_string()), ("continue", token)]).await
    }

    /// A whole list from the API server's cache, which may be a moment behind.
    pub async fn cached(api: &Api, collection: &Collection) -> Result<Self, Error> {
        Self::open(api, collection, &[("resourceVersion", "0")]).await
    }

    pub async fn open(api: &Api, collection: &Collection, parameters: &[(&str, &str)]) -> Result<Self, Error> {
        let request =
            http::Request::get(collection.url(parameters)).header(http::header::ACCEPT, collection.view.accept_list());
        let opened = timeout(TIMEOUT, api.open(request, Vec::new())).await;
        let body = opened.unwrap_or_else(|_| Err(Error::silent()))?;
        Ok(Self { body, text: PageText::default() })
    }

    /// Hands each object's JSON to `each`.
    pub async fn read(mut self, mut each: impl FnMut(&str)) -> Result<ListMeta, Error> {
        loop {
            let has_ended = self.read_ahead().await?;
            while let Some(json) = self.text.next_item()? {
                each(json);
            }
            if has_ended {
                return self.text.finish();
            }
            // Decoding takes time, and admission shares these threads.
            tokio::task::yield_now().await;
        }
    }

    /// Returns whether the answer has ended. It at least doubles what is left over, so a large object is not scanned
    /// over and over.
    async fn read_ahead(&mut self) -> Result<bool, Error> {
        let enough = READ_AHEAD.max(2 * self.text.unread());
        while self.text.unread() < enough {
            let Some(frame) = timeout(TIMEOUT, self.body.frame()).await.map_err(|_| Error::silent())? else {
                return Ok(true);
            };
            if let Some(data) = frame.map_err(|error| Error::unreachable(&error))?.data_ref() {
                self.text.push(data);
            }
        }
        Ok(false)
    }
}

impl Api {
    /// Hands each object's JSON to `each`, from a consistent list in pages of `limit`. Gives the list's version.
    pub async fn list(&self, collection: &Collection, limit: usize, each: impl FnMut(&str)) -> Result<String, Error> {
        self.list_throttled(collection, limit, || std::future::ready(()), each).await
    }

    /// As [`Api::list`], waiting for `turn` before each page.
    pub async fn list_throttled<F: Future<Output = ()>>(
        &self,
        collection: &Collection,
        limit: usize,
        mut turn: impl FnMut() -> F,
        mut each: impl FnMut(&str),
    ) -> Result<String, Error> {
        let mut token = String::new();
        loop {
            turn().await;
            let meta = Page::consistent(self, collection, limit, &token).await?.read(&mut each).await?;
            token = meta.r#continue;
            if token.is_empty() {
                return Ok(meta.resource_version);
            }
        }
    }
}

/// Hands each object of a collection to `each`, with its JSON. A type that has gone has no objects.
pub async fn list_objects(api: &Api, collection: &Collection, mut each: impl FnMut(Object, &str)) -> Result<(), Error> {
    let Resource { group, kind, .. } = &collection.resource;
    let mut outcome = Ok(());
    let read = |json: &str| match Object::parse(group, kind, json) {
        Ok(object) => each(object, json),
        Err(error) => outcome = Err(error.into()),
    };
    match api.list(collection, PAGE, read).await {
        Ok(_) | Err(Error::NotFound) => outcome,
        Err(error) => Err(error),
    }
}

/// The part of a page that has arrived and has not been read. It follows the outer object and its `items`, and leaves
/// each value to `serde_json`.
#[derive(Default)]
struct PageText {
    bytes: Vec<u8>,
    read: usize,
    place: Place,
    meta: ListMeta,
}

/// Where the parser stands in the outer object.
#[derive(Default, PartialEq, Eq)]
enum Place {
    #[default]
    Start,
    Key,
    ValueOf(String),
    Items,
    End,
}

impl PageText {
    fn unread(&self) -> usize {
        self.bytes.len() - self.read
    }

    fn push(&mut self, data: &[u8]) {
        self.bytes.drain(..self.read);
        self.read = 0;
        self.bytes.extend_from_slice(data);
    }

    /// `None` until more has arrived. Only at the end can a value that is cut off be told from a malformed one.
    fn next_item(&mut self) -> Result<Option<&str>, Error> {
        let item = self.find_item().map(|item| str::from_utf8(&self.bytes[item]));
        item.transpose().map_err(|_| Error::not_text())
    }

    fn find_item(&mut self) -> Option<Range<usize>> {
        loop {
            self.read += self.bytes[self.read..].iter().position(|byte| !b" \t\r\n,:".contains(byte))?;
            let start = self.read;
            self.place = match (&self.place, self.bytes[start]) {
                (Place::Start, b'{') | (Place::Items, b']') => self.step_to(Place::Key),
                (Place::Start | Place::End, _) => return None,
                (Place::Key, b'}') => self.step_to(Place::End),
                (Place::Key, _) => Place::ValueOf(self.value()?),
                (Place::ValueOf(key), b'[') if key == "items" => self.step_to(Place::Items),
                (Place::ValueOf(key), _) if key == "metadata" => {
                    self.meta = self.value::<Option<_>>()?.unwrap_or_default();
                    Place::Key
                }
                (Place::ValueOf(_), _) => self.value().map(|IgnoredAny| Place::Key)?,
                (Place::Items, _) => return self.value().map(|IgnoredAny| start..self.read),
            };
        }
    }

    fn step_to(&mut self, place: Place) -> Place {
        self.read += 1;
        place
    }

    /// Reads the next JSON value. `None` until a byte after it has arrived too, since a number may have more digits.
    fn value<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_slice(&self.bytes[self.read..]).into_iter();
        let value = values.next()?.ok()?;
        if values.byte_offset() >= self.unread() {
            return None;
        }
        self.read += values.byte_offset();
        Some(value)
    }

    fn finish(self) -> Result<ListMeta, Error> {
        if self.place == Place::End { Ok(self.meta) } else { Err(Error::Malformed("it is not a whole list".into())) }
    }
}

/// The items and the `continue` token, with the text arriving in pieces of this size.
#[cfg(any(test, fuzzing))]
pub fn read_in_pieces(text: &str, size: usize) -> Result<(Vec<String>, String), Error> {
    let mut page = PageText::default();
    let mut items = Vec::new();
    for piece in text.as_bytes().chunks(size) {
        page.push(piece);
        while let Some(json) = page.next_item()? {
            items.push(json.into());
        }
    }
    Ok((items, page.finish()?.r#continue))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_wherever_it_is_cut() {
        let items = [r#"{"a":"]},\"\\é\u00e9","items":[{}],"n":-1.5e3}"#, "{ \"metadata\" : {\"continue\":\"x\"} }"];
        let list = format!(r#""items" : [{}]"#, items.join(" ,\n"));
        let meta = r#""metadata":{"continue":"next"}"#;
        // Built-in kinds have their metadata first, and custom resources last.
        for text in [format!("{{\"kind\":\"L\",{meta},{list}}}\n"), format!("{{\"n\":12,\"x\":[1],{list},{meta}}}")] {
            for size in 1..=text.len() {
                assert_eq!(read_in_pieces(&text, size), Ok((items.map(String::from).into(), "next".into())), "{size}");
            }
        }
    }

    #[test]
    fn go_writes_no_items_as_null() {
        assert_eq!(read_in_pieces(r#"{"metadata":null,"items":null}"#, 3), Ok((Vec::new(), String::new())));
    }

    #[test]
    fn a_list_that_is_cut_short_or_garbled_is_never_taken_for_a_shorter_one() {
        let whole = r#"{"items":[{"a":1},{"b":2}],"metadata":{"continue":"next"}}"#;
        let cut = (0..whole.len()).map(|end| &whole[..end]);
        for text in cut.chain(["<html>", "[]", r#"{"items":[{"a":},{}]}"#, r#"{"metadata":7,"items":[]}"#]) {
            assert_eq!(read_in_pieces(text, 5), Err(Error::Malformed("it is not a whole list".into())), "{text}");
        }
    }
}
