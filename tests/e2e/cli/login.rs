//! gcguard reaches a cluster with whatever kubeconfig and environment kubectl does. Each case runs both.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::Site;

const KUBECTL: &str = "kubectl get --raw /api";
const GCGUARD: &str = "gcguard holds";

/// The site's kubeconfig, to be edited.
fn kubeconfig(site: &Site) -> Value {
    serde_json::from_slice(&std::fs::read(site.plane.kubeconfig()).unwrap()).unwrap()
}

fn save_with_user(site: &Site, user: Value) {
    let mut config = kubeconfig(site);
    config["users"][0]["user"] = user;
    site.shell.write("config", config.to_string());
}

/// Serves each connection on a thread of its own, until the tests end.
fn serve(answer: impl Fn(TcpStream) -> std::io::Result<()> + Clone + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || answer(client));
        }
    });
    address
}

fn read_head(reader: &mut impl BufRead) -> String {
    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A proxy for HTTP's CONNECT and for SOCKS 5, which leads to `server` whatever it is asked for. It counts its tunnels.
fn gateway(server: SocketAddr) -> (SocketAddr, Arc<AtomicUsize>) {
    let tunnels = Arc::new(AtomicUsize::new(0));
    let counter = tunnels.clone();
    let address = serve(move |mut client| {
        let mut reader = BufReader::new(client.try_clone()?);
        if reader.fill_buf()?.first() == Some(&5) {
            // A greeting that offers one method, and then a request for an IPv4 address.
            reader.read_exact(&mut [0; 3])?;
            client.write_all(&[5, 0])?;
            reader.read_exact(&mut [0; 10])?;
            client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        } else if read_head(&mut reader).contains("Basic YW5uOnB3") {
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        } else {
            return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
        }
        counter.fetch_add(1, Ordering::Relaxed);
        let mut upstream = TcpStream::connect(server)?;
        let mut answers = upstream.try_clone()?;
        thread::spawn(move || std::io::copy(&mut answers, &mut client));
        let _ = std::io::copy(&mut reader, &mut upstream);
        upstream.shutdown(Shutdown::Both)
    });
    (address, tunnels)
}

#[test]
fn a_proxy_is_used_exactly_when_kubectl_uses_it() {
    let Some(site) = Site::unguarded("proxy") else { return };
    let (proxy, tunnels) = gateway(site.plane.address());
    let http = format!("http://ann:pw@{proxy}");
    let socks = format!("socks5://{proxy}");
    // 0.0.0.0 leads to this machine too, and yet does not count as loopback.
    let save = |host: &str, proxy_url: &str| {
        let mut config = kubeconfig(&site);
        let cluster = &mut config["clusters"][0]["cluster"];
        cluster["server"] = format!("https://{host}:{}", site.plane.address().port()).into();
        cluster["tls-server-name"] = "localhost".into();
        cluster["proxy-url"] = proxy_url.into();
        site.shell.write("config", config.to_string());
    };
    for (host, proxy_url, variables, is_proxied) in [
        ("0.0.0.0", "", format!("HTTPS_PROXY={http}"), true),
        ("0.0.0.0", "", format!("https_proxy=ann:pw@{proxy} NO_PROXY=.example.com,"), true),
        ("0.0.0.0", "", format!("HTTPS_PROXY={socks}"), true),
        ("0.0.0.0", "", format!("HTTPS_PROXY={http} NO_PROXY='*'"), false),
        ("0.0.0.0", "", format!("HTTPS_PROXY={http} no_proxy='a, 0.0.0.0/8,'"), false),
        ("127.0.0.1", "", format!("HTTPS_PROXY={http}"), false),
        ("127.0.0.1", &http, "NO_PROXY='*'".into(), true),
        ("127.0.0.1", &socks, String::new(), true),
    ] {
        save(host, proxy_url);
        for command in [KUBECTL, GCGUARD] {
            tunnels.store(0, Ordering::Relaxed);
            site.shell.run(&format!("KUBECONFIG=config {variables} {command}")).ok();
            assert_eq!(tunnels.load(Ordering::Relaxed) > 0, is_proxied, "{host} {proxy_url} {variables} {command}");
        }
    }
    save("127.0.0.1", &format!("http://ann:hunter2@{proxy}"));
    let refused = site.shell.run(&format!("KUBECONFIG=config {GCGUARD}")).stderr;
    assert!(refused.contains(&format!("through the proxy {proxy}")) && !refused.contains("hunter2"), "{refused}");
}

#[test]
fn a_missing_file_is_passed_over_and_a_broken_one_is_the_end() {
    let Some(site) = Site::unguarded("files") else { return };
    site.shell.write("blank", "apiVersion: v1\nkind: Config\ncurrent-context: ''\n");
    site.shell.write("broken", "users:\n- name: a\n  user: {token: hunter2\n");
    for command in [KUBECTL, GCGUARD] {
        site.shell.run(&format!("KUBECONFIG=absent:blank:$KUBECONFIG {command}")).ok();
        assert!(!site.shell.run(&format!("KUBECONFIG=broken:$KUBECONFIG {command}")).is_ok());
    }
    site.shell.write(".kube/config", "");
    for (files, cause) in
        [("broken", "broken: line"), ("absent", "no file that KUBECONFIG names"), ("", "no current context")]
    {
        let output = site.shell.run(&format!("KUBECONFIG={files} gcguard undo drop --all"));
        let is_right =
            output.stderr.contains(cause) && !output.stderr.contains("pod") && !output.stderr.contains("hunter2");
        assert!(output.code == Some(2) && is_right, "{}", output.text());
    }
}

#[test]
fn a_credential_plugin_runs_once_and_a_missing_one_is_named() {
    let Some(site) = Site::unguarded("plugin") else { return };
    let version = "client.authentication.k8s.io/v1";
    let save = |command: &str, expires: &str| {
        let status = json!({"token": site.plane.admin_token(), "expirationTimestamp": expires});
        let printed = json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string();
        let exec = json!({
            "apiVersion": version, "command": command, "args": ["-c", "echo >> runs; echo \"$PRINTED\""],
            "env": [{"name": "PRINTED", "value": printed}], "interactiveMode": "IfAvailable", "installHint": "Ask Ann.",
        });
        save_with_user(&site, json!({"exec": exec}));
    };
    let runs =
        |command: &str| site.shell.run(&format!("rm -f runs; KUBECONFIG=config {command} >&2; cat runs")).ok().len();
    save("sh", "2999-01-01T00:00:00Z");
    assert_eq!([runs(KUBECTL), runs(GCGUARD)], [1, 1]);
    save("sh", "2001-01-01T00:00:00Z");
    assert!(runs(GCGUARD) > 1, "a token that has expired is fetched again");
    save("cloud-login", "");
    for command in [KUBECTL, GCGUARD] {
        let error = site.shell.run(&format!("KUBECONFIG=config {command}")).stderr;
        assert!(error.contains("cloud-login") && error.contains("Ask Ann."), "{error}");
    }
}

/// An issuer that takes each refresh token once, `refresh-0` first, and gives `id_token` for it.
fn issuer(id_token: String) -> (SocketAddr, Arc<AtomicUsize>) {
    let renewals = Arc::new(AtomicUsize::new(0));
    let counter = renewals.clone();
    let address = serve(move |mut client| {
        let mut reader = BufReader::new(client.try_clone()?);
        let head = read_head(&mut reader).to_lowercase();
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut form = String::new();
        reader.take(length.unwrap_or(0)).read_to_string(&mut form)?;
        let (status, body) = if head.starts_with("get /.well-known/openid-configuration ") {
            (200, json!({"token_endpoint": format!("http://{}/token", client.local_addr()?)}))
        } else if form.contains("client_id=cli")
            && form.contains(&format!("refresh-{}", counter.load(Ordering::Relaxed)))
        {
            let next = format!("refresh-{}", counter.fetch_add(1, Ordering::Relaxed) + 1);
            (200, json!({"access_token": "unused", "id_token": id_token, "refresh_token": next}))
        } else {
            (400, json!({"error": "invalid_grant"}))
        };
        write!(client, "HTTP/1.1 {status} Done\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}")
    });
    (address, renewals)
}

#[test]
fn an_expired_oidc_token_is_renewed_once_and_kubectl_stays_logged_in() {
    let Some(site) = Site::unguarded("oidc") else { return };
    // A ServiceAccount's token has the form of an ID token, and the API server takes it with no issuer set up.
    let valid = site.api.service_account_token(&site.namespace, "ann");
    site.api.grant("cluster-admin", &format!("system:serviceaccount:{}:ann", site.namespace));
    let expired = format!("e30.{}.e30", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1}"#));
    let (address, renewals) = issuer(valid.clone());
    let settings = json!({
        "idp-issuer-url": format!("http://{address}"), "client-id": "cli", "id-token": expired, "refresh-token": "refresh-0",
    });
    let user = json!({"auth-provider": {"name": "oidc", "config": settings}});
    save_with_user(&site, user.clone());
    let run = |command: &str| {
        site.shell.run(&format!("export KUBECONFIG=config; {command}")).ok();
        renewals.load(Ordering::Relaxed)
    };
    let expire = format!("sed -i s/{valid}/{expired}/ config");
    run("kubectl config set-context twin --cluster test --user test");
    assert_eq!([run("gcguard holds --all-contexts"), run(GCGUARD), run(KUBECTL)], [1, 1, 1]);
    assert_eq!([run(&format!("{expire}; {KUBECTL}")), run(&format!("{expire}; {GCGUARD}"))], [2, 3]);
    save_with_user(&site, user);
    let refused = site.shell.run(&format!("KUBECONFIG=config {GCGUARD}"));
    assert!(refused.code == Some(2) && refused.stderr.contains("log in again"), "{}", refused.text());
}

#[test]
fn allow_and_undo_act_with_the_rights_of_the_user_that_they_impersonate() {
    let Some(site) = Site::guarded("acting") else { return };
    let object = site.api.put(&site.config_map("old"));
    let ann = site.name("ann");
    let allow = format!("gcguard allow cm/old -n {} --reason tidy --as {ann}", site.namespace);
    for command in [&allow, &format!("gcguard undo list --as {ann}")] {
        let refused = site.shell.run(command);
        assert!(refused.code == Some(2) && refused.stderr.contains("RBAC forbids"), "{}", refused.text());
        site.shell.run(&format!("{command} --as-group system:masters")).ok();
    }
    let annotations = site.api.get(&object).ok()["metadata"]["annotations"].to_string();
    assert!(annotations.contains(&ann), "{annotations}");
    let nobody = site.plane.kubeconfig_for(&site.namespace, "nobody");
    let refused = site.shell.run(&format!("{allow} --kubeconfig {}", nobody.display()));
    assert!(refused.code == Some(2) && refused.stderr.contains("cannot impersonate"), "{}", refused.text());
}
