use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::UnixTime;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore};

use super::identity::certificates;
use super::issue::Pair;
use super::keyring::{Bundle, Keyring, Phase, Plan, Rotate};
use super::stored::{self, CertificateSecret};
use super::{Args, Tls, provider};

const HOST: &str = "gcguard.gcguard.svc";
const DAY: SignedDuration = SignedDuration::from_hours(24);

fn plan() -> Plan {
    Plan { host: HOST.into(), ca_validity: DAY * 60, leaf_validity: DAY * 15, overlap: DAY }
}

fn roots(bundle: &str) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(bundle.as_bytes()).unwrap());
    roots.into()
}

fn trusts(bundle: &str, leaf: &Pair, now: Timestamp) -> bool {
    let now = UnixTime::since_unix_epoch(now.as_duration().unsigned_abs());
    let verifier = WebPkiServerVerifier::builder_with_provider(roots(bundle), provider()).build().unwrap();
    verifier.verify_server_cert(&leaf.identity.key.cert[0], &[], &HOST.try_into().unwrap(), &[], now).is_ok()
}

fn through_the_secret(keyring: &Keyring) -> Keyring {
    let CertificateSecret::Keyring(read) = stored::decode(&stored::encode(keyring)) else {
        panic!("unreadable keyring")
    };
    *read
}

#[test]
fn through_months_of_rotation_neither_side_fails_when_it_lags_by_the_overlap() {
    let mut now = Timestamp::now();
    let mut history = vec![Keyring::new(&plan(), now, None).unwrap()];
    let mut steps = Vec::new();
    for _ in 0..130 * 2 {
        now += DAY / 2;
        let mut keyring = history.last().unwrap().clone();
        if let Some(step) = keyring.step(&plan(), now, Bundle::Published, None).unwrap() {
            keyring = through_the_secret(&step.keyring);
            steps.push(step.did);
        }
        let lagging = &history[history.len().saturating_sub(2)];
        assert!(trusts(&lagging.bundle(), &keyring.leaf, now), "a lagging API server fails after {steps:?}");
        assert!(trusts(&keyring.bundle(), &lagging.leaf, now), "a lagging replica fails after {steps:?}");
        history.push(keyring);
    }
    let count = |did| steps.iter().filter(|&&step| step == did).count();
    assert_eq!(count("dropped the previous CA"), 3);
    assert!((8..14).contains(&count("renewed the serving certificate")), "{steps:?}");
    assert!(!history.last().unwrap().bundle().contains(&history[0].ca.cert));
}

#[test]
fn a_ca_that_was_never_published_is_never_used() {
    let now = Timestamp::now();
    let first = Keyring::new(&plan(), now, None).unwrap();
    let step = first.step(&plan(), now, Bundle::Published, Some(Rotate::Ca)).unwrap().unwrap();
    assert_eq!(step.met, Some(Rotate::Ca));
    assert!(matches!(step.keyring.phase, Phase::Introducing { published: None, .. }));
    assert!(step.keyring.step(&plan(), now + DAY * 5, Bundle::Behind, None).unwrap().is_none());
}

#[test]
fn a_cluster_that_was_off_past_the_expiry_of_its_ca_recovers_in_one_step() {
    let (then, now) = (Timestamp::now(), Timestamp::now() + DAY * 100);
    let old = Keyring::new(&plan(), then, None).unwrap();
    assert!(!trusts(&old.bundle(), &old.leaf, now));
    let new = old.step(&plan(), now, Bundle::Published, None).unwrap().unwrap().keyring;
    assert!(trusts(&new.bundle(), &new.leaf, now));
}

#[test]
fn a_renamed_service_gets_a_new_leaf_from_the_same_ca() {
    let now = Timestamp::now();
    let old = Keyring::new(&Plan { host: "old.gcguard.svc".into(), ..plan() }, now, None).unwrap();
    let new = old.step(&plan(), now, Bundle::Published, None).unwrap().unwrap().keyring;
    assert!(trusts(&old.bundle(), &new.leaf, now));
}

#[test]
fn a_damaged_secret_is_not_served_and_a_newer_one_is_not_rewritten() {
    let keyring = Keyring::new(&plan(), Timestamp::now(), None).unwrap();
    let stranger = Keyring::new(&plan(), Timestamp::now(), None).unwrap().leaf;
    let with = |changes: &[(&str, &str)]| {
        let mut data = stored::encode(&keyring);
        data.extend(changes.iter().map(|&(key, text)| (key.to_owned(), ByteString(text.into()))));
        stored::decode(&data)
    };
    for key in ["format", "tls.crt", "tls.key", "signer.crt", "signer.key"] {
        assert!(matches!(with(&[(key, "junk")]), CertificateSecret::Nothing), "{key}");
    }
    assert!(matches!(with(&[("tls.crt", &stranger.cert), ("tls.key", &stranger.key)]), CertificateSecret::Nothing));
    assert!(matches!(with(&[("format", "2"), ("signer.key", "new")]), CertificateSecret::Newer { .. }));
}

/// Starts from flags in which `@` stands for `dir`.
async fn start(flags: &str, dir: &Path) -> Result<Tls, String> {
    #[derive(Parser)]
    struct Serve {
        #[command(flatten)]
        tls: Args,
    }
    let words = format!("serve {flags}");
    let words = words.split_whitespace().map(|word| word.replace('@', dir.to_str().unwrap()));
    let args = Serve::try_parse_from(words).map_err(|error| error.to_string())?.tls;
    super::start(&args, None, Some("gcguard")).await.map_err(|error| error.to_string())
}

async fn shakes_hands(tls: &Tls, bundle: &str, client: Option<&Pair>) -> bool {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions().unwrap();
    let builder = builder.with_root_certificates(roots(bundle));
    let config = match client {
        Some(pair) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(pair.identity.key.clone()))),
        None => builder.with_no_client_auth(),
    };
    let (near, far) = tokio::io::duplex(1 << 16);
    let connect = tokio_rustls::TlsConnector::from(Arc::new(config)).connect("localhost".try_into().unwrap(), near);
    let (client, server) = tokio::join!(connect, tls.acceptor().accept(far));
    client.is_ok() && server.is_ok()
}

async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    for _ in 0..600 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("timed out waiting until {what}");
}

fn localhost() -> (Pair, Pair) {
    let ca = Pair::new_ca(Timestamp::now(), DAY).unwrap();
    let leaf = ca.new_leaf(&["localhost"], Timestamp::now(), DAY).unwrap();
    (ca, leaf)
}

#[tokio::test]
async fn the_development_certificate_is_kept_between_runs() {
    let dir = tempfile::tempdir().unwrap();
    start("--cert-dir @/certs", dir.path()).await.unwrap();
    let ca = fs::read_to_string(dir.path().join("certs/ca.crt")).unwrap();
    let again = start("--cert-dir @/certs", dir.path()).await.unwrap();
    assert!(again.is_ready() && shakes_hands(&again, &ca, None).await);
    assert!(!shakes_hands(&start("", dir.path()).await.unwrap(), &ca, None).await);
}

#[tokio::test]
async fn changed_files_are_served_without_a_restart_and_a_half_written_pair_is_not() {
    let dir = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(dir.path().join(name), text).unwrap();
    let ((old_ca, old), (new_ca, new)) = (localhost(), localhost());
    write("crt", &old.cert);
    write("key", &old.key);
    let tls = start("--tls-cert @/crt --tls-key @/key", dir.path()).await.unwrap();

    write("crt", &new.cert);
    for _ in 0..15 {
        assert!(shakes_hands(&tls, &old_ca.cert, None).await);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    write("key", &new.key);
    eventually("the new pair is served", async || shakes_hands(&tls, &new_ca.cert, None).await).await;
}

#[tokio::test]
async fn a_client_ca_admits_its_own_clients_only_and_is_reloaded() {
    let dir = tempfile::tempdir().unwrap();
    let client_of =
        |ca: &Pair| ca.sign(&[], rcgen::ExtendedKeyUsagePurpose::ClientAuth, Timestamp::now(), DAY).unwrap();
    let (first, second) = (localhost().0, localhost().0);
    fs::write(dir.path().join("clients"), &first.cert).unwrap();
    let tls = start("--cert-dir @ --client-ca @/clients", dir.path()).await.unwrap();
    let ca = fs::read_to_string(dir.path().join("ca.crt")).unwrap();

    assert!(shakes_hands(&tls, &ca, Some(&client_of(&first))).await);
    assert!(!shakes_hands(&tls, &ca, Some(&client_of(&second))).await);
    assert!(!shakes_hands(&tls, &ca, None).await);

    fs::write(dir.path().join("clients"), &second.cert).unwrap();
    eventually("the new CA admits", async || shakes_hands(&tls, &ca, Some(&client_of(&second))).await).await;
    assert!(!shakes_hands(&tls, &ca, Some(&client_of(&first))).await);
}

#[tokio::test]
async fn bad_flags_and_files_are_refused_with_their_cause() {
    let dir = tempfile::tempdir().unwrap();
    let (ca, leaf) = localhost();
    let huge = "x".repeat(2 << 20);
    for (name, text) in
        [("crt", &leaf.cert), ("key", &leaf.key), ("other", &ca.key), ("ca.crt", &ca.cert), ("huge", &huge)]
    {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let managed = "--tls-secret s --service s --webhook-configuration w";
    for (flags, cause) in [
        ("--tls-cert @/crt", "--tls-key"),
        ("--tls-cert @/absent --tls-key @/key", "cannot read"),
        ("--tls-cert @/huge --tls-key @/key", "limit of 1 MiB"),
        ("--tls-cert @/key --tls-key @/key", "no PEM certificate"),
        ("--tls-cert @/crt --tls-key @/crt", "private key (RSA"),
        ("--tls-cert @/crt --tls-key @/other", "does not belong"),
        ("--client-ca @/key", "no PEM certificate"),
        ("--cert-dir @", "did not make"),
        ("--ca-validity 0s", "from 1s"),
        (managed, "needs a cluster"),
        (&format!("{managed} --ca-validity 30m"), "a sixth"),
    ] {
        let error = start(flags, dir.path()).await.err().unwrap_or_default();
        assert!(error.contains(cause), "{flags}: {error}");
    }
}
