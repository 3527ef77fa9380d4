//! Certificates from files, followed as they change.
//!
//! Contents are compared, not times: the kubelet updates a mounted Secret by swapping a symlink above the files.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.2/pkg/volume/util/atomic_writer.go>

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustls::RootCertStore;
use rustls::server::WebPkiClientVerifier;

use super::Tls;
use super::error::{Error, Flaw};
use super::identity::{Identity, certificates};

const POLL: Duration = Duration::from_secs(1);
const MAX_BYTES: usize = 1 << 20;

pub async fn follow_certificate(tls: &Tls, cert: &Path, key: &Path) -> Result<(), Error> {
    let tls = tls.clone();
    let what = format!("{} with {}", cert.display(), key.display());
    follow([cert.to_owned(), key.to_owned()], move |[cert, key]| {
        tls.serve(Identity::from_pem(cert, key).map_err(|flaw| flaw.of(&what))?);
        Ok(())
    })
    .await
}

pub async fn follow_client_ca(tls: &Tls, path: &Path) -> Result<(), Error> {
    let tls = tls.clone();
    let what = path.display().to_string();
    follow([path.to_owned()], move |[bundle]| {
        let mut roots = RootCertStore::empty();
        for ca in certificates(bundle).map_err(|flaw| flaw.of(&what))? {
            roots.add(ca).map_err(|_| Flaw::BadCertificate.of(&what))?;
        }
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), super::provider()).build();
        tls.admit_only(clients.map_err(|_| Flaw::BadCertificate.of(&what))?)?;
        tracing::info!("admitting only clients certified by {what}");
        Ok(())
    })
    .await
}

/// Applies the files now, and again whenever they change. After the first time, a failure keeps what is in force.
async fn follow<const N: usize>(
    paths: [PathBuf; N],
    apply: impl Fn(&[Vec<u8>; N]) -> Result<(), Error> + Send + 'static,
) -> Result<(), Error> {
    let mut applied = read_all(&paths).await?;
    apply(&applied)?;
    tokio::spawn(async move {
        let mut reported = None;
        loop {
            tokio::time::sleep(POLL).await;
            let outcome = read_all(&paths).await.and_then(|contents| {
                if contents != applied {
                    apply(&contents)?;
                    applied = contents;
                }
                Ok(())
            });
            let failure = outcome.err().map(|error| error.to_string());
            if failure != reported
                && let Some(failure) = &failure
            {
                tracing::warn!("{failure}; keeping the last good one");
            }
            reported = failure;
        }
    });
    Ok(())
}

async fn read_all<const N: usize>(paths: &[PathBuf; N]) -> Result<[Vec<u8>; N], Error> {
    let mut all = [const { Vec::new() }; N];
    for (path, contents) in paths.iter().zip(&mut all) {
        let owned = path.clone();
        let outcome = tokio::task::spawn_blocking(move || read(&owned)).await.unwrap_or_else(|stop| Err(stop.into()));
        *contents = outcome.map_err(|cause| Error::Read { path: path.clone(), cause })?;
    }
    Ok(all)
}

fn read(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut contents)?;
    if contents.len() > MAX_BYTES {
        return Err(std::io::Error::other("it is larger than the limit of 1 MiB"));
    }
    Ok(contents)
}
