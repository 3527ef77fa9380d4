//! A kubeconfig's `exec` plugin. kube would run it three times for one client, and each run can be a prompt or a browser.
//! <https://kubernetes.io/docs/reference/access-authn-authz/authentication/#client-go-credential-plugins>

use std::io::{ErrorKind, IsTerminal};
use std::process::{Command, ExitStatus, Stdio};

use jiff::Timestamp;
use kube::config::{Cluster, ExecAuthCluster, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::token::Token;
use crate::formats::text::{plain, prose};

#[derive(Debug, thiserror::Error)]
#[error("the kubeconfig's credential plugin {} {cause}", prose(program))]
pub struct Error {
    program: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    /// With the kubeconfig's `installHint`.
    #[error("is not installed. {}", plain(.0))]
    Missing(String),
    #[error("cannot be run: {0}")]
    Start(std::io::Error),
    #[error("needs a terminal, and standard input is none")]
    NoTerminal,
    #[error("has failed ({0})")]
    Failed(ExitStatus),
    #[error("printed no ExecCredential with a token or a certificate")]
    NoCredential,
}

#[derive(Clone)]
pub struct Plugin {
    exec: ExecConfig,
    /// What it is told of the cluster, if it asks to be.
    cluster: Option<Value>,
}

pub struct Credential {
    pub token: Option<Token>,
    /// With its key, both in PEM.
    pub certificate: Option<(String, String)>,
}

#[derive(Deserialize)]
struct Printed {
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    token: Option<String>,
    expiration_timestamp: Option<Timestamp>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
}

impl Plugin {
    pub fn new(exec: ExecConfig, cluster: &Cluster) -> Self {
        let told = if exec.provide_cluster_info { ExecAuthCluster::try_from(cluster).ok() } else { None };
        Self { exec, cluster: told.map(|cluster| json!(cluster)) }
    }

    /// On a thread of its own, so that a plugin which waits for a login holds up no other cluster.
    pub async fn run(&self) -> Result<Credential, Error> {
        let plugin = self.clone();
        let outcome = tokio::task::spawn_blocking(move || plugin.run_to_its_end()).await;
        outcome.map_err(|error| Cause::Start(error.into())).flatten().map_err(|cause| self.error(cause))
    }

    pub async fn token(&self) -> Result<Token, Error> {
        self.run().await?.token.ok_or_else(|| self.error(Cause::NoCredential))
    }

    fn error(&self, cause: Cause) -> Error {
        Error { program: self.exec.command.clone().unwrap_or_default(), cause }
    }

    fn run_to_its_end(&self) -> Result<Credential, Cause> {
        let output = self.command()?.output().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                let hint = self.exec.install_hint.as_deref().unwrap_or("Put it on the PATH");
                Cause::Missing(hint.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            _ => Cause::Start(error),
        })?;
        if !output.status.success() {
            return Err(Cause::Failed(output.status));
        }
        // JSON is YAML too, and kubectl takes either.
        let Printed { status } = serde_saphyr::from_slice(&output.stdout).map_err(|_| Cause::NoCredential)?;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        let token = given(status.token).map(|secret| Token { secret, expires: status.expiration_timestamp });
        let certificate = given(status.client_certificate_data).zip(given(status.client_key_data));
        if token.is_none() && certificate.is_none() {
            return Err(Cause::NoCredential);
        }
        Ok(Credential { token, certificate })
    }

    fn command(&self) -> Result<Command, Cause> {
        let exec = &self.exec;
        // A pipe may hold the manifests that `plan` is to read.
        let is_interactive =
            exec.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
        if exec.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
            return Err(Cause::NoTerminal);
        }
        let mut info =
            json!({"apiVersion": exec.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
        if let Some(cluster) = &self.cluster {
            info["spec"]["cluster"] = cluster.clone();
        }
        let mut command = Command::new(exec.command.as_deref().unwrap_or_default());
        command
            .args(exec.args.iter().flatten())
            .envs(exec.env.iter().flatten().filter_map(|variable| variable.get("name").zip(variable.get("value"))))
            .env("KUBERNETES_EXEC_INFO", info.to_string())
            .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
            .stderr(Stdio::inherit());
        Ok(command)
    }
}
