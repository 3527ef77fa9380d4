//! A blocking HTTP/1.1 client for loopback. It keeps connections alive, so one request can follow another within
//! microseconds, and it can send what a well-behaved client would not.

use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

use crate::{Denial, PATIENCE};

/// Servers close idle connections, so one that has rested longer than this is not used again.
const IDLE: Duration = Duration::from_secs(2);

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}
type Connection = BufReader<Box<dyn Stream>>;

#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    tls: Option<Arc<ClientConfig>>,
    idle: Arc<Mutex<Vec<(Instant, Connection)>>>,
}

impl Client {
    pub fn plain(address: SocketAddr) -> Self {
        Self { address, tls: None, idle: Arc::default() }
    }

    pub fn tls(address: SocketAddr, ca_pem: &str) -> Self {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(ca_pem.as_bytes()) {
            roots.add(certificate.expect("a PEM certificate")).expect("a usable CA");
        }
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which a loopback test does not need")]
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .with_safe_default_protocol_versions()
            .expect("ring supports the default versions")
            .with_root_certificates(roots)
            .with_no_client_auth();
        Self { address, tls: Some(Arc::new(config)), idle: Arc::default() }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Forgets the connections that it keeps alive.
    pub fn disconnect(&self) {
        self.idle.lock().clear();
    }

    pub fn get(&self, path: &str) -> io::Result<Response> {
        self.send("GET", path, &[], b"")
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> io::Result<Response> {
        self.send_raw(&self.request(method, path, headers, body))
    }

    pub fn request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Vec<u8> {
        let mut head = format!("{method} {path} HTTP/1.1\r\nHost: {}\r\n", self.address);
        for (name, value) in headers {
            let _ = write!(head, "{name}: {value}\r\n");
        }
        let _ = write!(head, "Content-Length: {}\r\n\r\n", body.len());
        [head.as_bytes(), body].concat()
    }

    /// Sends these very bytes, and reads one response.
    pub fn send_raw(&self, request: &[u8]) -> io::Result<Response> {
        self.send_and(request, || ())
    }

    /// Calls `meanwhile` between sending the request and reading its response.
    pub fn send_and(&self, request: &[u8], meanwhile: impl FnOnce()) -> io::Result<Response> {
        let mut connection = self.connection()?;
        let sent = connection.get_mut().write_all(request).and_then(|()| connection.get_mut().flush());
        meanwhile();
        // A server may answer, and hang up, before it has read a body that it refuses.
        let response = Response::read(&mut connection)?;
        if sent.is_ok() && response.header("connection") != Some("close") {
            self.idle.lock().push((Instant::now(), connection));
        }
        Ok(response)
    }

    fn connection(&self) -> io::Result<Connection> {
        let mut idle = self.idle.lock();
        idle.retain(|(since, _)| since.elapsed() < IDLE);
        if let Some((_, connection)) = idle.pop() {
            return Ok(connection);
        }
        drop(idle);
        let socket = TcpStream::connect(self.address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        let Some(config) = &self.tls else { return Ok(BufReader::new(Box::new(socket))) };
        let session = ClientConnection::new(config.clone(), ServerName::from(self.address.ip()));
        Ok(BufReader::new(Box::new(StreamOwned::new(session.map_err(io::Error::other)?, socket))))
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

fn line(connection: &mut Connection) -> io::Result<String> {
    let mut line = String::new();
    if connection.read_line(&mut line)? == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(line.trim_end().to_owned())
}

fn append(connection: &mut Connection, length: usize, body: &mut Vec<u8>) -> io::Result<()> {
    let start = body.len();
    body.resize(start + length, 0);
    connection.read_exact(&mut body[start..])
}

impl Response {
    fn read(connection: &mut Connection) -> io::Result<Self> {
        let status = line(connection)?.split(' ').nth(1).unwrap_or_default().parse().map_err(io::Error::other)?;
        let mut response = Self { status, headers: Vec::new(), body: String::new() };
        while let Some((name, value)) = line(connection)?.split_once(':') {
            response.headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        let mut body = Vec::new();
        if let Some(length) = response.header("content-length") {
            append(connection, length.parse().map_err(io::Error::other)?, &mut body)?;
        } else if response.header("transfer-encoding") == Some("chunked") {
            loop {
                let length = usize::from_str_radix(&line(connection)?, 16).map_err(io::Error::other)?;
                append(connection, length, &mut body)?;
                line(connection)?;
                if length == 0 {
                    break;
                }
            }
        }
        response.body = String::from_utf8_lossy(&body).into_owned();
        Ok(response)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    /// Asserts success, and gives the body.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!(self.is_ok(), "expected success, got {}: {}", self.status, self.body);
        self.json()
    }

    /// Asserts that the API server passed on a denial by this rule, with code 403.
    #[track_caller]
    pub fn denied(&self, rule: &str) -> Denial {
        assert_eq!(self.status, 403, "expected a denial by {rule}, got: {:.600}", self.body);
        Denial::expect(self.json()["message"].as_str().unwrap_or_default(), rule)
    }

    /// The texts of its `Warning` headers.
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.headers.iter().filter(|(name, _)| name == "warning");
        let quoted = warnings.filter_map(|(_, value)| value.strip_prefix("299 - \"")?.strip_suffix('"'));
        quoted.map(|text| text.replace("\\\"", "\"").replace("\\\\", "\\")).collect()
    }
}
