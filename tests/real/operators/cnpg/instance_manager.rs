//! Plays the instance manager in a database's Pod, which the operator asks how its instance is doing.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use testkit::Api;

use super::database::cluster;
use crate::objects::{name, object};
use crate::operators::site::NAMESPACE;

/// The operator has no setting for this, so each Pod needs an address of its own.
const STATUS_PORT: u16 = 8000;

/// Reports a healthy instance at the Pod's address, until the process ends.
pub fn start(api: &Api, pod: &Value, address: Ipv4Addr) {
    let cluster = api.get(&cluster()).ok();
    let is_primary = cluster["status"]["targetPrimary"] == name(pod);
    if is_primary {
        let patch = json!({"status": {"currentPrimary": name(pod)}});
        api.send("PATCH", &format!("{}/status", api.path(&cluster)), "application/merge-patch+json", &patch).ok();
    }
    let status = json!({
        "isPrimary": is_primary, "isWalReceiverActive": !is_primary, "systemID": "1", "timeLineID": 1,
        "currentLsn": "0/1000000", "receivedLsn": "0/1000000", "replayLsn": "0/1000000",
        // The operator restarts an instance that reports none.
        "executableHash": "stand-in",
    });
    let tls = tls_config(api, &cluster);
    let listener = TcpListener::bind((address, STATUS_PORT)).unwrap();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            // The operator asks again after a broken call.
            let _ = answer(socket, &tls, &status.to_string());
        }
    });
}

/// Uses the certificate that the operator has issued for this database.
#[allow(deprecated, reason = "post-quantum key exchange does not matter on loopback")]
fn tls_config(api: &Api, cluster: &Value) -> Arc<ServerConfig> {
    let secret = api.get(&object("v1", "Secret", NAMESPACE, &format!("{}-server", name(cluster)))).ok();
    let pem = |key: &str| BASE64_STANDARD.decode(secret["data"][key].as_str().unwrap()).unwrap();
    let chain = vec![CertificateDer::from_pem_slice(&pem("tls.crt")).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(&pem("tls.key")).unwrap();
    Arc::new(ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key).unwrap())
}

fn answer(socket: TcpStream, tls: &Arc<ServerConfig>, body: &str) -> io::Result<()> {
    let mut stream = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket);
    for line in BufReader::new(&mut stream).lines() {
        if line?.is_empty() {
            break;
        }
    }
    write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
    stream.flush()
}
