//! The development certificate for localhost.

use std::fs;
use std::io::Write;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::Error;
use super::identity::Identity;
use super::issue::Pair;

const HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
const VALIDITY: SignedDuration = SignedDuration::from_hours(365 * 24);
/// Not `tls.crt` and `tls.key`: a folder given by mistake may hold real ones under those names.
const CERT: &str = "localhost.crt";
const KEY: &str = "localhost.key";
const CA: &str = "ca.crt";

/// The certificate kept in `dir`, or a new one. The CA's key is never stored, so trusting `ca.crt` trusts nothing else.
pub fn identity(dir: Option<&Path>, now: Timestamp) -> Result<Identity, Error> {
    if let Some(kept) = dir.and_then(load).filter(|kept| !kept.is_due(now)) {
        return Ok(kept.identity);
    }
    let ca = Pair::new_ca(now, VALIDITY)?;
    let leaf = ca.new_leaf(&HOSTS, now, VALIDITY)?;
    if let Some(dir) = dir {
        if dir.join(CA).exists() && !dir.join(CERT).exists() {
            return Err(Error::Usage("--cert-dir holds a ca.crt that gcguard did not make; choose another folder"));
        }
        fs::create_dir_all(dir).map_err(|cause| Error::Write { path: dir.to_owned(), cause })?;
        for (name, text) in [(KEY, &leaf.key), (CERT, &leaf.cert), (CA, &ca.cert)] {
            let path = dir.join(name);
            write_private(&path, text).map_err(|cause| Error::Write { path, cause })?;
        }
    }
    Ok(leaf.identity)
}

fn load(dir: &Path) -> Option<Pair> {
    let read = |name| fs::read_to_string(dir.join(name)).ok();
    read(CA)?;
    Pair::from_pem(read(CERT)?, read(KEY)?).ok()
}

fn write_private(path: &Path, text: &str) -> std::io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)?.write_all(text.as_bytes())
}
