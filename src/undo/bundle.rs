//! The objects of one delete, as a gzip stream of JSON values.
//!
//! They arrive in any order, and may not all fit. So they are packed in chunks, each a gzip member with objects of one
//! priority, and the chunks of the lowest priority are dropped first.

use std::collections::BTreeMap;
use std::io::{BufReader, Read, Write as _};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::outside::{self, Note};
use super::parts::Part;
use super::worth::{Fate, Priority};
use super::{FullObject, Receipt};
use crate::formats::text::{count, first_few};
use crate::model::{Object, ObjectKey, Resource};

/// A Secret holds 1 MiB.
const PART_BYTES: usize = 768 << 10;
/// The most that one delete saves, compressed.
pub const MAX_BYTES: usize = 16 << 20;
const MAX_UNPACKED: u64 = 1 << 30;
/// How much JSON makes a chunk. An object of a quarter of that is a chunk by itself.
const CHUNK_BYTES: usize = 256 << 10;
/// How many objects each of a part's lists names. An annotation holds 256 KiB.
const MAX_NAMED: usize = 100;

struct OpenChunk {
    stream: GzEncoder<Vec<u8>>,
    unpacked: usize,
    objects: Vec<(ObjectKey, Fate)>,
}

impl Default for OpenChunk {
    fn default() -> Self {
        Self { stream: GzEncoder::new(Vec::new(), Compression::fast()), unpacked: 0, objects: Vec::new() }
    }
}

struct Chunk {
    priority: Priority,
    data: Vec<u8>,
    objects: Vec<(ObjectKey, Fate)>,
}

pub struct Bundle {
    /// Compressed.
    limit: usize,
    open: BTreeMap<Priority, OpenChunk>,
    chunks: Vec<Chunk>,
    left_out: Vec<(Priority, ObjectKey)>,
    gaps: Vec<String>,
    caveats: Vec<String>,
}

/// A bundle as it is stored.
pub struct Packed {
    pub parts: Vec<(Part, Vec<u8>)>,
    /// What it lacks, in one sentence.
    pub shortfall: Option<String>,
}

impl Bundle {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            open: BTreeMap::new(),
            chunks: Vec::new(),
            left_out: Vec::new(),
            gaps: Vec::new(),
            caveats: Vec::new(),
        }
    }

    /// The object is stored with its full type, since a list's items have none, and their CRD may be gone when they are restored.
    pub fn add(&mut self, resource: &Resource, object: &Object, json: &str, priority: Priority) {
        self.add_noted(resource, object, json, priority, None);
    }

    pub fn add_noted(
        &mut self,
        resource: &Resource,
        object: &Object,
        json: &str,
        priority: Priority,
        note: Option<&Note>,
    ) {
        let fate = outside::fate(object, json, note);
        if fate.counts() {
            self.caveats.extend(outside::caveat(object, json, note).map(|why| format!("{}: {why}", object.key)));
        }
        let is_large = json.len() > CHUNK_BYTES / 4;
        let mut chunk = if is_large { OpenChunk::default() } else { self.open.remove(&priority).unwrap_or_default() };
        let Resource { group, version, kind, plural } = resource;
        let resource = json!({"group": group, "version": version, "kind": kind, "plural": plural});
        let note = note.map(|note| format!(r#","outside":{}"#, note.to_stored())).unwrap_or_default();
        // A write to memory cannot fail.
        let _ = writeln!(chunk.stream, r#"{{"type":{resource},"object":{}{note}}}"#, json.trim_end());
        chunk.unpacked += json.len();
        chunk.objects.push((object.key.clone(), fate));
        if is_large || chunk.unpacked >= CHUNK_BYTES.min(self.limit / 8) {
            self.close(priority, chunk);
        } else {
            self.open.insert(priority, chunk);
        }
    }

    fn close(&mut self, priority: Priority, OpenChunk { stream, objects, .. }: OpenChunk) {
        self.chunks.push(Chunk { priority, data: stream.finish().unwrap_or_default(), objects });
        while self.chunks.iter().map(|chunk| chunk.data.len()).sum::<usize>() > self.limit {
            // Among equals the largest objects go first, so that the most stay.
            let cost = |chunk: &Chunk| (chunk.priority, chunk.data.len() / chunk.objects.len().max(1));
            let expendable = self.chunks.iter().enumerate().filter(|(_, chunk)| chunk.priority != Priority::Essential);
            let Some((worst, _)) = expendable.max_by_key(|(_, chunk)| cost(chunk)) else { return };
            let Chunk { priority, objects, .. } = self.chunks.remove(worst);
            self.left_out.extend(objects.into_iter().map(|(key, _)| (priority, key)));
        }
    }

    /// Notes something that could not be read.
    pub fn note_gap(&mut self, what: String) {
        self.gaps.push(what);
    }

    pub fn pack(mut self, receipt: &Arc<Receipt>) -> Packed {
        for (priority, chunk) in std::mem::take(&mut self.open) {
            self.close(priority, chunk);
        }
        self.chunks.sort_by_key(|chunk| chunk.priority);
        self.left_out.sort();
        let left_out: Vec<&ObjectKey> = self.left_out.iter().map(|(_, key)| key).collect();
        let no_room = |what: String| format!("there was no room for {what}");
        let shortfall = match &self.gaps[..] {
            [] if left_out.is_empty() => None,
            [] => Some(no_room(first_few(&left_out, left_out.len()))),
            [gap, ..] => Some(gap.clone()),
        };
        let fates = self.chunks.iter().flat_map(|chunk| &chunk.objects).map(|(_, fate)| fate);
        let objects = fates.filter(|fate| fate.counts()).count();
        let data: Vec<u8> = self.chunks.into_iter().flat_map(|chunk| chunk.data).collect();
        let of = data.len().div_ceil(PART_BYTES);
        let part = |(number, data): (usize, &[u8])| {
            (Part { of, bytes: data.len(), ..Part::new(receipt, &format!("{number:02}")) }, data.to_vec())
        };
        let mut parts: Vec<_> = data.chunks(PART_BYTES).enumerate().map(part).collect();
        if let Some((first, _)) = parts.first_mut() {
            self.gaps.extend(left_out.iter().map(|key| no_room(key.to_string())));
            first.objects = Some(objects);
            first.missing = shortened(self.gaps);
            first.caveats = shortened(self.caveats);
        }
        Packed { parts, shortfall }
    }
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_NAMED {
        let more = lines.split_off(MAX_NAMED).len();
        lines.push(format!("the same goes for {}", count(more, "more object")));
    }
    lines
}

/// Reads the joined data of one delete's parts. Returns the objects up to any damage, and whether that is all of them.
pub fn unpack(data: &[u8]) -> (Vec<FullObject>, bool) {
    #[derive(Deserialize)]
    struct Entry {
        r#type: Type,
        object: Box<RawValue>,
        outside: Option<Value>,
    }
    #[derive(Deserialize)]
    struct Type {
        group: String,
        version: String,
        kind: String,
        plural: String,
    }
    let read = |entry: serde_json::Result<Entry>| {
        let Entry { r#type: Type { group, version, kind, plural }, object, outside } = entry.ok()?;
        let saved = FullObject::parse(&Resource { group, version, kind, plural }, object.get()).ok()?;
        Some(FullObject { outside: outside.and_then(Note::from_stored), ..saved })
    };
    let text = BufReader::new(MultiGzDecoder::new(data).take(MAX_UNPACKED));
    let mut objects = Vec::new();
    for entry in serde_json::Deserializer::from_reader(text).into_iter() {
        let Some(saved) = read(entry) else { return (objects, false) };
        objects.push(saved);
    }
    let is_whole = !objects.is_empty();
    (objects, is_whole)
}
