//! List and watch: the one loop behind the index, the pause, the certificates and `audit --follow`.
//!
//! It is ours and not kube's because its callers must know when they are stale, and must not hold whole objects.
//! Watches are short, so that a connection which has gone silent is noticed in seconds.

use std::future::ready;
use std::ops::ControlFlow::{self, Break, Continue};
use std::time::Duration;

use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::client::{Api, Collection, Error, parse};
use super::list::{ListMeta, PAGE};
use crate::formats::json;
use crate::model::Resource;

/// The API server ends each watch after this long, which shows that the connection is alive.
const WATCH_SECONDS: u64 = 15;
/// The length of a watch with [`Start::ListWithLongWatches`].
const LONG_WATCH_SECONDS: u64 = 120;
/// A watch that says nothing for this much longer is dead.
const GRACE_SECONDS: u64 = 5;
/// How long the API server may say nothing before the connection counts as dead.
pub const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS + GRACE_SECONDS);
/// How long the list of one named object may take.
const SHORT_LIST: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(10);
/// The backoff is reset only by a watch that lasts longer than this.
const HEALTHY: Duration = Duration::from_secs(1);

/// How to learn of the objects that are there already.
#[derive(Clone, Copy)]
pub enum Start {
    /// A consistent list.
    List,
    /// A consistent list, and then watches that are renewed less often, for a caller that can have hundreds of them.
    ListWithLongWatches,
    /// Each watch begins with them, from the API server's cache. It needs no right to list, but misses what goes
    /// between two watches.
    Cache,
}

/// What a follower is told. An object is its JSON.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    ListBegan,
    Listed(&'a str),
    /// Whatever was not listed of this resource has gone.
    ListEnded(&'a Resource),
    Applied(&'a str),
    Deleted(&'a str),
    /// The CRD has gone, or etcd has compacted the resource version. Changes are missed until the next list.
    Expired,
    /// Changes are missed until the next list. `is_repeat` if the last try failed in the same way, with no list since.
    Failed {
        error: &'a Error,
        is_repeat: bool,
    },
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Status {
    code: Option<u16>,
}

impl Api {
    /// Tells `each` of the objects and of every change, and starts over after any failure, until `each` breaks.
    pub async fn follow<B>(
        &self,
        collection: &Collection,
        start: Start,
        each: impl FnMut(Change) -> ControlFlow<B>,
    ) -> B {
        self.follow_located(|| ready(Ok(Some(collection.clone()))), start, each).await
    }

    /// As [`Api::follow`], for a type that comes and goes. `locate` is asked before each start, until it finds one.
    pub async fn follow_located<B, F: Future<Output = Result<Option<Collection>, Error>>>(
        &self,
        mut locate: impl FnMut() -> F,
        start: Start,
        each: impl FnMut(Change) -> ControlFlow<B>,
    ) -> B {
        let mut watcher = Watcher { api: self, each, pause: FIRST_RETRY, last_error: None };
        loop {
            let began = Instant::now();
            let outcome = match locate().await {
                Ok(Some(collection)) => watcher.run(&collection, start).await,
                Ok(None) if began.elapsed() > HEALTHY => {
                    watcher.pause = FIRST_RETRY;
                    Ok(Continue(()))
                }
                outcome => outcome.map(|_| Continue(())),
            };
            if let Break(result) = outcome.unwrap_or_else(|error| watcher.fail(error)) {
                return result;
            }
            sleep(watcher.pause).await;
            watcher.pause = (watcher.pause * 2).min(LAST_RETRY);
        }
    }
}

struct Watcher<'a, E> {
    api: &'a Api,
    each: E,
    pause: Duration,
    last_error: Option<Error>,
}

impl<B, E: FnMut(Change) -> ControlFlow<B>> Watcher<'_, E> {
    fn fail(&mut self, error: Error) -> ControlFlow<B> {
        let is_repeat = self.last_error.as_ref() == Some(&error);
        (self.each)(Change::Failed { error: self.last_error.insert(error), is_repeat })
    }

    /// Lists, and then watches. Returns `Continue` when the watch has expired, so that the caller starts over.
    async fn run(&mut self, collection: &Collection, start: Start) -> Result<ControlFlow<B>, Error> {
        let mut version = match start {
            Start::Cache => None,
            Start::List | Start::ListWithLongWatches => match self.list(collection).await? {
                Continue(version) => Some(version),
                Break(result) => return Ok(Break(result)),
            },
        };
        let seconds = if matches!(start, Start::ListWithLongWatches) { LONG_WATCH_SECONDS } else { WATCH_SECONDS };
        loop {
            let began = Instant::now();
            match self.watch(collection, version.as_mut(), seconds).await {
                Ok(Continue(())) if began.elapsed() > HEALTHY => self.pause = FIRST_RETRY,
                // A server that ends each watch at once must not be asked in a tight loop.
                Ok(Continue(())) => sleep(FIRST_RETRY).await,
                Err(Error::NotFound | Error::Status(410)) => return Ok((self.each)(Change::Expired)),
                outcome => return outcome,
            }
        }
    }

    /// `Continue` holds the resource version to watch from.
    async fn list(&mut self, collection: &Collection) -> Result<ControlFlow<B, String>, Error> {
        let mut flow = (self.each)(Change::ListBegan);
        let mut tell = |change: Change| {
            if flow.is_continue() {
                flow = (self.each)(change);
            }
        };
        let limit = if collection.name.is_empty() { Duration::MAX } else { SHORT_LIST };
        let list = self.api.list(collection, PAGE, |json| tell(Change::Listed(json)));
        let version = timeout(limit, list).await.unwrap_or_else(|_| Err(Error::late()))?;
        tell(Change::ListEnded(&collection.resource));
        self.last_error = None;
        Ok(flow.map_continue(|()| version))
    }

    /// One watch call. It starts at `version` and advances it, or with `None` starts from the API server's cache.
    /// Returns `Continue` when the server ends it.
    async fn watch(
        &mut self,
        collection: &Collection,
        version: Option<&mut String>,
        seconds: u64,
    ) -> Result<ControlFlow<B>, Error> {
        // 0 is the cache as it stands. With no version the API server would first wait for it to catch up with etcd, and
        // with 0 and bookmarks it would take this for a streaming list. An older etcd fails both.
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apimachinery/pkg/apis/meta/internalversion/defaults.go>
        // <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/apiserver/pkg/storage/cacher/cacher.go>
        let bookmarks = if version.is_some() { "true" } else { "" };
        let mut from_cache = "0".to_owned();
        let version = version.unwrap_or(&mut from_cache);
        let url = collection.url(&[
            ("watch", "true"),
            ("timeoutSeconds", &seconds.to_string()),
            ("resourceVersion", version),
            ("allowWatchBookmarks", bookmarks),
        ]);
        let request = http::Request::get(url).header(http::header::ACCEPT, collection.view.accept_one());
        let opened = timeout(SILENCE, self.api.open(request, Vec::new())).await;
        let mut body = opened.unwrap_or_else(|_| Err(Error::silent()))?;
        let mut line = Vec::new();
        let silence = Duration::from_secs(seconds + GRACE_SECONDS);
        while let Some(frame) = timeout(silence, body.frame()).await.map_err(|_| Error::silent())? {
            let Ok(data) = frame.map_err(|error| Error::unreachable(&error))?.into_data() else { continue };
            for piece in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(piece);
                if !piece.ends_with(b"\n") {
                    continue;
                }
                let text = String::from_utf8(std::mem::take(&mut line)).map_err(|_| Error::not_text())?;
                let Some(change) = read_event(&text, version)? else { continue };
                if let Break(result) = (self.each)(change) {
                    return Ok(Break(result));
                }
            }
        }
        Ok(Continue(()))
    }
}

/// `None` for a bookmark, which only advances `version`.
fn read_event<'a>(line: &'a str, version: &mut String) -> Result<Option<Change<'a>>, Error> {
    let event: WatchEvent = parse(line)?;
    let object = event.object.get();
    if event.r#type == "ERROR" {
        return Err(Error::from_code(parse::<Status>(object)?.code.unwrap_or(500)));
    }
    if let Ok(Some(ListMeta { resource_version, .. })) = json::metadata(object) {
        *version = resource_version;
    }
    Ok(match event.r#type {
        "BOOKMARK" => None,
        "DELETED" => Some(Change::Deleted(object)),
        _ => Some(Change::Applied(object)),
    })
}
