//! One watch call, read an event at a time.

use std::ops::ControlFlow;
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::api::{Api, Collection, Error, parse};
use super::list::ListMeta;

/// The API server ends each watch after this long, which is its sign of life.
const WATCH_SECONDS: u64 = 15;
/// A watch that says nothing for this long is dead.
pub const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS + 5);

#[derive(Deserialize)]
pub struct Event<'a> {
    pub r#type: &'a str,
    #[serde(borrow)]
    pub object: &'a RawValue,
}

#[derive(Deserialize)]
struct Failure {
    code: Option<u16>,
}

#[derive(Deserialize)]
struct Versioned {
    metadata: ListMeta,
}

impl Api {
    /// As [`Api::watch`], for the changes since `version`, which it moves on.
    pub async fn changes(
        &self,
        collection: &Collection,
        version: &mut String,
        mut each: impl FnMut(&Event) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let from = version.clone();
        let follow = |event: &Event| {
            if let Ok(Versioned { metadata }) = parse(event.object.get()) {
                *version = metadata.resource_version;
            }
            if event.r#type == "BOOKMARK" { ControlFlow::Continue(()) } else { each(event) }
        };
        self.watch(collection, &[("resourceVersion", &from), ("allowWatchBookmarks", "true")], follow).await
    }

    /// Returns when the server ends the watch, or `each` breaks.
    pub async fn watch(
        &self,
        collection: &Collection,
        parameters: &[(&str, &str)],
        mut each: impl FnMut(&Event) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let seconds = WATCH_SECONDS.to_string();
        let url = collection.url(&[&[("watch", "true"), ("timeoutSeconds", &seconds)], parameters].concat());
        let request = http::Request::get(url).header(http::header::ACCEPT, collection.view.accept_one());
        let mut body = timeout(SILENCE, self.open(request, Vec::new())).await.map_err(|_| Error::silent())??;
        let mut line = Vec::new();
        while let Some(frame) = timeout(SILENCE, body.frame()).await.map_err(|_| Error::silent())? {
            let Ok(data) = frame.map_err(|error| Error::unreachable(&error))?.into_data() else { continue };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if !piece.ends_with(b"\n") {
                    continue;
                }
                let text = String::from_utf8(std::mem::take(&mut line)).map_err(|_| Error::not_text())?;
                let event: Event = parse(&text)?;
                if event.r#type == "ERROR" {
                    return Err(Error::from_code(parse::<Failure>(event.object.get())?.code.unwrap_or(500)));
                }
                if each(&event).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
