//! Which proxy kubectl would use: the kubeconfig's `proxy-url` always, and else the environment's, by Go's rules.
//! <https://github.com/kubernetes/kubernetes/blob/v1.34.2/staging/src/k8s.io/client-go/transport/cache.go>
//! <https://pkg.go.dev/golang.org/x/net/http/httpproxy#Config>

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0} is not the URL of an http, https or socks5 proxy")]
    Malformed(&'static str),
    #[error("{0} is a SOCKS proxy with a password, which gcguard cannot use")]
    SocksPassword(&'static str),
}

/// The variable of this name, or else of that name in lower case.
pub fn environment(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

pub fn choose(
    server: &Uri,
    configured: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Error> {
    if let Some(url) = configured.filter(|url| !url.is_empty()) {
        return parse(url, "the kubeconfig's proxy-url").map(Some);
    }
    let (name, usual_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let Some(url) = variable(name) else { return Ok(None) };
    let host = unbracketed(server.host().unwrap_or_default()).to_lowercase();
    let port = server.port_u16().unwrap_or(usual_port);
    let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let exceptions = variable("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_loopback || exceptions.split(',').any(|entry| excepts(entry.trim(), &host, port)) {
        return Ok(None);
    }
    parse(&url, name).map(Some)
}

/// Its host and port, without any password.
pub fn address(proxy: &Uri) -> &str {
    proxy.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default()
}

fn parse(url: &str, origin: &'static str) -> Result<Uri, Error> {
    let whole = if url.contains("://") { url.into() } else { format!("http://{url}") };
    let proxy: Uri = whole.parse().map_err(|_| Error::Malformed(origin))?;
    match proxy.scheme_str() {
        Some("socks5" | "socks5h") if whole.contains('@') => Err(Error::SocksPassword(origin)),
        Some("socks5" | "socks5h") if proxy.port().is_none() => {
            parse(&format!("socks5://{}:1080", address(&proxy)), origin)
        }
        Some("http" | "https" | "socks5" | "socks5h") => Ok(proxy),
        _ => Err(Error::Malformed(origin)),
    }
}

fn unbracketed(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches(']')
}

/// Whether this entry of `NO_PROXY` covers the server. One that makes no sense covers nothing.
fn excepts(entry: &str, host: &str, port: u16) -> bool {
    if entry == "*" {
        return true;
    }
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from)) {
        return address.is_some_and(|address| network.contains(&address));
    }
    let name = match entry.rsplit_once(':') {
        Some((name, only)) if only.parse() == Ok(port) => unbracketed(name),
        Some(_) => return false,
        None => entry,
    };
    if address.is_some() {
        return name.parse().ok() == address;
    }
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(parent) => host.ends_with(&format!(".{parent}")),
        None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, configured: Option<&str>, no_proxy: &str) -> Result<Option<String>, Error> {
        let variable = |name: &str| match name {
            "HTTPS_PROXY" => Some("ann:pw@proxy:3128".into()),
            "NO_PROXY" => Some(no_proxy.into()),
            _ => None,
        };
        Ok(choose(&server.parse().unwrap(), configured, variable)?.map(|proxy| address(&proxy).into()))
    }

    #[test]
    fn no_proxy_covers_names_with_their_subdomains_networks_and_ports() {
        for (server, excepting, others) in [
            (
                "https://API.example.com",
                "*|example.com|.example.com|*.Example.com|x, ,api.example.com:443,",
                "|ample.com|.api.example.com|example.com:80|a b/",
            ),
            ("https://10.1.2.3:6443", "10.0.0.0/8|10.1.2.3|10.1.2.3:6443", "10.2.0.0/16|10.1.2.3:443|2.3"),
            ("https://[fd00::1]:6443", "fd00::/8|fd00::1|[fd00::1]:6443", "fd00::2"),
        ] {
            for entry in excepting.split('|') {
                assert_eq!(chosen(server, None, entry), Ok(None), "{server} with {entry}");
            }
            for entry in others.split('|') {
                assert_eq!(chosen(server, None, entry), Ok(Some("proxy:3128".into())), "{server} with {entry}");
            }
        }
    }

    #[test]
    fn only_the_kubeconfig_s_proxy_is_used_for_loopback_and_whatever_no_proxy_says() {
        assert_eq!(chosen("https://127.0.0.1:6443", None, ""), Ok(None));
        assert_eq!(chosen("http://example.com", None, ""), Ok(None));
        assert_eq!(chosen("https://localhost", Some("socks5://gate"), "*"), Ok(Some("gate:1080".into())));
        assert!(matches!(chosen("https://a", Some("ftp://gate"), ""), Err(Error::Malformed(_))));
        assert!(matches!(chosen("https://a", Some("socks5://ann:pw@gate:1"), ""), Err(Error::SocksPassword(_))));
    }
}
