//! Another webhook, to compare gcguard with.

use std::net::SocketAddr;
use std::process::Command;

use testkit::{Client, ControlPlane, Identity, Process, Scratch, free_port, wait_until};

pub struct Webhook {
    pub name: &'static str,
    pub process: Process,
    pub client: Client,
    pub path: &'static str,
    pub identity: Identity,
    /// A cluster of its own, if it needs one.
    pub plane: Option<ControlPlane>,
    _folder: Scratch,
}

impl Webhook {
    /// `command` gets a folder, the address to listen on, and the certificate.
    pub fn start(
        name: &'static str,
        path: &'static str,
        command: impl FnOnce(&Scratch, &str, &Identity) -> Command,
    ) -> Self {
        let (folder, address) = (Scratch::default(), SocketAddr::from(([127, 0, 0, 1], free_port())));
        let identity = Identity::new(&folder, "webhook");
        let process = Process::spawn(&mut command(&folder, &address.to_string(), &identity));
        let client = Client::tls(address, &identity.cert_pem);
        wait_until("the webhook listens", || {
            process.assert_running();
            client.get("/health").is_ok()
        });
        Self { name, process, client, path, identity, plane: None, _folder: folder }
    }

    pub fn url(&self) -> String {
        format!("https://{}{}", self.client.address(), self.path)
    }
}
