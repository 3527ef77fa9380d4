//! One Pulumi stack in a file backend, whose program declares whatever a test gives it.

use std::path::PathBuf;

use serde_json::{Value, json};
use testkit::{Output, Shell};

use crate::path_from;
use crate::shapes::Edit;
use crate::stage::Stage;

const DOCS: &str = include_str!("../../../docs/tools/pulumi.md");

const PROGRAM: &str = r#"
import importlib, json, pulumi, pulumi_kubernetes as k8s
made = {}
for entry in json.load(open("resources.json")):
    name, fields = entry["name"], entry["object"]
    options = pulumi.ResourceOptions(
        aliases=[pulumi.Alias(name=old) for old in entry.get("aliases", [])],
        depends_on=[made[other] for other in entry.get("after", [])],
        delete_before_replace=entry.get("deleteFirst"),
        retain_on_delete=entry.get("retain"))
    if entry.get("group"):
        made[name] = k8s.yaml.v2.ConfigGroup(name, objs=[fields], opts=options)
        continue
    version, kind = fields.pop("apiVersion"), fields.pop("kind")
    if kind == "Widget":
        made[name] = k8s.apiextensions.CustomResource(name, api_version=version, kind=kind, opts=options, **fields)
        continue
    group, _, version = version.rpartition("/")
    module = importlib.import_module(f"pulumi_kubernetes.{group.split('.')[0] or 'core'}.{version}")
    if entry.get("computed"):
        fields["metadata"] = pulumi.Output.from_input(fields["metadata"])
    if "stringData" in fields:
        fields["string_data"] = fields.pop("stringData")
    made[name] = getattr(module, kind + ("Patch" if entry.get("patch") else ""))(name, opts=options, **fields)
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// Before 4.29: every create is an upsert.
    Old,
    /// 4.29 or later, with `upsertExistingObjects`.
    Upsert,
    /// 4.29 or later, as it comes: a create is a POST.
    Post,
}

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::Old => "old",
            Self::Upsert => "upsert",
            Self::Post => "post",
        }
    }

    fn binary(self) -> PathBuf {
        path_from(if self == Self::Old { "GCGUARD_PULUMI_KUBERNETES_OLD" } else { "GCGUARD_PULUMI_KUBERNETES" })
    }
}

/// The first code block of docs/tools/pulumi.md that holds this text.
pub fn documented(text: &str) -> &'static str {
    let mut blocks = DOCS.split("```").skip(1).step_by(2);
    let block = blocks.find(|block| block.contains(text)).expect("the page has such a block");
    block.split_once('\n').unwrap().1
}

/// A resource with this logical name. Set `aliases`, `after`, `retain`, `deleteFirst`, `patch`, `group` or `computed` on it.
pub fn resource(name: &str, object: &Value) -> Value {
    json!({"name": name, "object": object})
}

pub fn aliased(name: &str, old_name: &str, object: &Value) -> Value {
    resource(name, object).set("/aliases", json!([old_name]))
}

/// A stack of the project `shop`. It acts as the ServiceAccount `ci/shop-STACK`.
pub struct Stack {
    pub shell: Shell,
}

impl Stack {
    pub fn new(stage: &Stage, name: &str, provider: Provider) -> Self {
        let account = format!("shop-{name}");
        stage.api().namespace("ci");
        stage.api().grant("cluster-admin", &format!("system:serviceaccount:ci:{account}"));
        let cli = path_from("GCGUARD_PULUMI");
        let shell =
            stage.plane.shell().with_program("pulumi", &cli).with_program("gcguard", env!("CARGO_BIN_EXE_gcguard"));
        let backend = format!("file://{}", shell.folder().display());
        let shell = shell
            .with_program("pulumi-language-python", cli.with_file_name("pulumi-language-python"))
            // Not through `path_from`: a virtual environment's python is a link that must not be resolved.
            .with_env(
                "PULUMI_PYTHON_CMD",
                std::env::var_os("GCGUARD_PULUMI_PYTHON").expect("GCGUARD_PULUMI_PYTHON is set"),
            )
            .with_env("KUBECONFIG", stage.plane.kubeconfig_for("ci", &account))
            .with_env("PULUMI_BACKEND_URL", backend)
            .with_env("PULUMI_CONFIG_PASSPHRASE", "")
            .with_env("PULUMI_SKIP_UPDATE_CHECK", "true")
            .with_env("PULUMI_SKIP_CONFIRMATIONS", "true")
            .with_env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
            .with_env("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        shell.write("Pulumi.yaml", "{name: shop, runtime: python}");
        shell.write("__main__.py", PROGRAM);
        shell.run(&format!("pulumi stack init {name}")).ok();
        let stack = Self { shell };
        stack.use_provider(provider);
        stack
    }

    pub fn use_provider(&self, provider: Provider) {
        let upsert = provider == Provider::Upsert;
        let launcher = format!(
            "#!/bin/sh\nPULUMI_K8S_UPSERT_EXISTING_OBJECTS={upsert} exec '{}' \"$@\"\n",
            provider.binary().display()
        );
        self.shell.write(".bin/pulumi-resource-kubernetes", launcher);
        self.shell.run("chmod +x .bin/pulumi-resource-kubernetes").ok();
    }

    /// Puts the stack transform of docs/tools/pulumi.md in front of the program.
    pub fn declare_owners(&self) {
        self.shell.write("__main__.py", format!("{}{PROGRAM}", documented("def declare_owner")));
    }

    /// Makes these resources the whole program, and runs a Pulumi command.
    pub fn run(&self, command: &str, resources: &[&Value]) -> Output {
        self.shell.write("resources.json", json!(resources).to_string());
        self.shell.run(&format!("pulumi {command} --non-interactive"))
    }

    /// As a user runs it: a preview comes first, and a failed preview stops it.
    pub fn up(&self, resources: &[&Value]) -> Output {
        self.run("up", resources)
    }

    pub fn up_without_preview(&self, resources: &[&Value]) -> Output {
        self.run("up --skip-preview", resources)
    }

    pub fn destroy(&self) -> Output {
        self.run("destroy --skip-preview", &[])
    }

    /// What the stack's state holds for a logical name.
    pub fn state_of(&self, name: &str) -> Value {
        let export: Value = serde_json::from_str(&self.shell.run("pulumi stack export").ok()).unwrap();
        let mut resources = export["deployment"]["resources"].as_array().unwrap().iter();
        resources.find(|state| state["urn"].as_str().unwrap().ends_with(&format!("::{name}"))).unwrap().clone()
    }
}
