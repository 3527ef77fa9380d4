//! Real Helm, with a chart that renders whichever objects it is given.

use serde_json::{Value, json};
use testkit::{ControlPlane, Helm, Output, Shell};

use super::objects::annotated;
use super::{GCGUARD, Site};

/// A Helm version and its `HELM_DRIVER`.
#[derive(Clone, Copy, Debug)]
pub struct Flavour(pub Helm, pub &'static str);

/// Makes a module of tests that call `fn $name(flavour: Flavour)`: with both versions, or with both storages too.
macro_rules! with_each_helm {
    ($name:ident) => {
        with_each_helm!($name: helm_3 V3 "secret", helm_4 V4 "secret");
    };
    ($name:ident, and_storage) => {
        with_each_helm!($name: helm_3 V3 "secret", helm_4 V4 "secret",
            helm_3_on_config_maps V3 "configmap", helm_4_on_config_maps V4 "configmap");
    };
    ($name:ident: $($test:ident $version:ident $driver:literal),*) => {
        mod $name {
            $(#[test]
            fn $test() {
                super::$name($crate::support::helm::Flavour(testkit::Helm::$version, $driver));
            })*
        }
    };
}
pub(crate) use with_each_helm;

pub struct Releases {
    pub shell: Shell,
    pub version: Helm,
    pub namespace: String,
}

impl Releases {
    pub fn new(site: &Site, flavour: Flavour) -> Option<Self> {
        Self::on(site.plane, &site.namespace, flavour)
    }

    pub fn on(plane: &ControlPlane, namespace: &str, Flavour(version, driver): Flavour) -> Option<Self> {
        let shell = plane.shell().with_helm(version)?.with_env("HELM_DRIVER", driver);
        let shell = shell.with_program("gcguard", GCGUARD);
        shell.write("chart/Chart.yaml", "apiVersion: v2\nname: objects\nversion: 1.0.0\n");
        shell.write("chart/templates/all.yaml", "{{- range .Values.objects }}\n---\n{{ toYaml . }}\n{{- end }}\n");
        Some(Self { shell, version, namespace: namespace.into() })
    }

    pub fn helm(&self, arguments: &str) -> Output {
        self.shell.run(&format!("helm --namespace {} {arguments}", self.namespace))
    }

    /// Installs or upgrades a release so that it holds these objects.
    pub fn deploy(&self, release: &str, objects: &[&Value], flags: &str) -> Output {
        self.shell.write("values.json", json!({"objects": objects}).to_string());
        // Fetching and parsing the OpenAPI document would be most of Helm's work here.
        self.helm(&format!("upgrade --install {release} ./chart -f values.json --disable-openapi-validation {flags}"))
    }

    /// The flag that makes a release adopt objects that exist.
    pub fn adopt_flags(&self) -> &'static str {
        match self.version {
            Helm::V3 => "--take-ownership",
            Helm::V4 => "--take-ownership --force-conflicts",
        }
    }

    /// The flag that undoes a failed install or upgrade.
    pub fn rollback_flag(&self) -> &'static str {
        match self.version {
            Helm::V3 => "--atomic",
            Helm::V4 => "--rollback-on-failure",
        }
    }

    /// Whether an uninstall leaves what lacks the release's marks, as it does from Helm 4.3.
    pub fn skips_unmarked(&self) -> bool {
        let version = self.helm("version --template '{{.Version}}'").ok();
        let numbers = version.trim_start_matches('v').split('.').take(2).map(|number| number.parse().unwrap());
        numbers.collect::<Vec<u32>>() >= vec![4, 3]
    }

    pub fn status(&self, release: &str) -> String {
        let status: Value = serde_json::from_str(&self.helm(&format!("status {release} -o json")).ok()).unwrap();
        status["info"]["status"].as_str().unwrap().to_owned()
    }
}

pub fn hook(object: Value, events: &str, delete_policy: &str) -> Value {
    annotated(annotated(object, "helm.sh/hook", events), "helm.sh/hook-delete-policy", delete_policy)
}
