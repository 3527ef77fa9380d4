//! Crossplane's provider-sql, with a PostgreSQL server. A provider needs no Crossplane to run.

use serde_json::{Value, json};
use testkit::{Api, Shell};

use super::postgres::{Postgres, USER};
use super::{Daemon, admin_shell};
use crate::controller::install_crds;
use crate::objects::{condition, object, with};
use crate::path_from;
use crate::record::list;
use crate::stage::Stage;

/// The kinds of Crossplane 2, and those of Crossplane 1.
pub const NAMESPACED: &str = "postgresql.sql.m.crossplane.io/v1alpha1";
pub const CLUSTER_SCOPED: &str = "postgresql.sql.crossplane.io/v1alpha1";
pub const SYSTEM: &str = "crossplane-system";

pub struct Site {
    provider: Daemon,
    pub postgres: Postgres,
    pub shell: Shell,
    pub stage: Stage,
}

impl Site {
    /// The guard is off.
    pub fn start() -> Self {
        let stage = Stage::start("provider-sql");
        let api = stage.api();
        let postgres = Postgres::start();
        install_crds(&stage, &path_from("GCGUARD_PROVIDER_SQL_SOURCE").join("package/crds"));

        api.namespace(SYSTEM);
        let login =
            json!({"endpoint": "127.0.0.1", "port": postgres.port.to_string(), "username": USER, "password": "any"});
        api.put(&with(object("v1", "Secret", SYSTEM, "postgres"), "/stringData", login));
        let secret = json!({"namespace": SYSTEM, "name": "postgres"});
        let spec = json!({
            "sslMode": "disable", "credentials": {"source": "PostgreSQLConnectionSecret", "connectionSecretRef": secret},
        });
        for (version, kind) in [(NAMESPACED, "ClusterProviderConfig"), (CLUSTER_SCOPED, "ProviderConfig")] {
            api.put(&with(object(version, kind, "", "default"), "/spec", spec.clone()));
        }
        let account = format!("{SYSTEM}/provider-sql");
        let provider =
            Daemon::start(&stage, path_from("GCGUARD_PROVIDER_SQL"), &account, &["--metrics-bind-address=0"]);
        Self { provider, postgres, shell: admin_shell(&stage), stage }
    }

    pub fn api(&self) -> &Api {
        self.stage.api()
    }

    /// Waits until the provider has found or made what the object stands for, and gives that thing's name.
    #[track_caller]
    pub fn ready(&self, resource: &Value) -> String {
        let mut live = Value::Null;
        self.stage.until(&format!("{} is ready", self.api().path(resource)), || {
            self.provider.process.assert_running();
            live = self.api().get(resource).json();
            condition(&live, "Ready")["status"] == "True"
        });
        live["metadata"]["annotations"]["crossplane.io/external-name"].as_str().unwrap().to_owned()
    }

    /// Waits for a Database's database, writes rows into it, and gives its name.
    #[track_caller]
    pub fn fill(&self, database: &Value) -> String {
        let name = self.ready(database);
        self.postgres.write_rows(&name);
        self.assert_has_rows(&name);
        name
    }

    #[track_caller]
    pub fn assert_has_rows(&self, name: &str) {
        assert!(self.postgres.has_rows(name), "the rows of {name} are lost");
    }

    /// A Namespace's delete also takes the `ProviderConfigUsage`, without which the provider does not connect, and which it cannot
    /// make again there. It then either drops the database first or hangs. This has it win that race. See `Track` in
    /// <https://github.com/crossplane/crossplane-runtime/blob/v2.2.1/pkg/resource/providerconfig.go>
    pub fn hold_usages(&self, namespace: &str) {
        for usage in list(self.api(), &format!("/apis/{NAMESPACED}/namespaces/{namespace}/providerconfigusages")) {
            self.api().patch(&usage, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).ok();
        }
    }

    #[track_caller]
    pub fn until_dropped(&self, name: &str) {
        self.stage.until(&format!("the database {name} is dropped"), || !self.postgres.has_database(name));
    }
}

/// With no namespace, it is of Crossplane 1's kind.
pub fn managed(kind: &str, namespace: &str, name: &str) -> Value {
    let version = if namespace.is_empty() { CLUSTER_SCOPED } else { NAMESPACED };
    with(object(version, kind, namespace, name), "/spec/forProvider", json!({}))
}
