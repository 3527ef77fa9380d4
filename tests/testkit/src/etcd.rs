//! The control plane's etcd, and direct access to its keys through its JSON gateway.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::{Client, Process, Scratch, free_port};

const MOST_IN_A_TRANSACTION: usize = 128;

pub(crate) struct Etcd {
    pub process: Process,
    client: Client,
}

/// All that Kubernetes had stored at one moment. Keys and values are in base64, as the gateway takes them.
pub(crate) struct Snapshot {
    values: BTreeMap<String, Value>,
    /// A revision at which etcd held just these values.
    revision: u64,
}

impl Etcd {
    pub fn start(binary: &Path, folder: &Scratch) -> Self {
        let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
        let url = format!("http://{address}");
        let peer = format!("http://127.0.0.1:{}", free_port());
        let mut command = Command::new(binary);
        command.env_clear().arg("--data-dir").arg(folder.path().join("etcd"));
        command.args(["--listen-client-urls", &url, "--advertise-client-urls", &url]);
        command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
        command.args(["--initial-cluster", &format!("default={peer}"), "--unsafe-no-fsync", "--log-level=error"]);
        Self { process: Process::spawn(&mut command), client: Client::plain(address) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.client.address())
    }

    pub fn put_all(&self, entries: impl Iterator<Item = (String, String)>) {
        let puts = entries.map(|(key, value)| json!({"requestPut": {"key": encode(&key), "value": encode(&value)}}));
        self.write(&puts.collect::<Vec<_>>());
    }

    pub fn compact(&self) {
        let now = self.call("range", &json!({"key": "AA=="}));
        self.call("compaction", &json!({"revision": now["header"]["revision"]}));
    }

    pub fn snapshot(&self) -> Snapshot {
        let stored = self.registry(false);
        let values = entries(&stored).map(|(key, entry)| (key.to_owned(), entry["value"].clone())).collect();
        Snapshot { values, revision: number(&stored["header"]["revision"]) }
    }

    /// Undoes every write since the snapshot. The API server hears of that through its watches, as of any other write.
    pub fn restore(&self, snapshot: &Snapshot) {
        let stored = self.registry(true);
        let revisions: BTreeMap<&str, u64> =
            entries(&stored).map(|(key, entry)| (key, number(&entry["mod_revision"]))).collect();
        let added = revisions.keys().filter(|key| !snapshot.values.contains_key(**key));
        let mut writes: Vec<Value> = added.map(|key| json!({"requestDeleteRange": {"key": key}})).collect();
        for (key, value) in &snapshot.values {
            if revisions.get(key.as_str()).is_none_or(|revision| *revision > snapshot.revision) {
                writes.push(json!({"requestPut": {"key": key, "value": value}}));
            }
        }
        self.write(&writes);
    }

    fn registry(&self, keys_only: bool) -> Value {
        // `0` is the character after `/`, so this is every key with that prefix.
        let range = json!({"key": encode("/registry/"), "range_end": encode("/registry0"), "keys_only": keys_only});
        self.call("range", &range)
    }

    fn write(&self, requests: &[Value]) {
        for batch in requests.chunks(MOST_IN_A_TRANSACTION) {
            self.call("txn", &json!({"success": batch}));
        }
    }

    fn call(&self, method: &str, body: &Value) -> Value {
        let answer = self.client.send("POST", &format!("/v3/kv/{method}"), &[], body.to_string().as_bytes());
        answer.expect("etcd answers").ok()
    }
}

fn entries(range: &Value) -> impl Iterator<Item = (&str, &Value)> {
    range["kvs"].as_array().into_iter().flatten().map(|entry| (entry["key"].as_str().expect("a key"), entry))
}

fn encode(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// The gateway writes 64-bit numbers as strings.
fn number(value: &Value) -> u64 {
    value.as_str().and_then(|text| text.parse().ok()).expect("a number")
}
