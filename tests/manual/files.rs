//! The YAML that the manual prints.

use testkit::{Helm, PooledPlane, program, yaml};

use crate::{pages_for_users, shop};

pub const POLICY_HEAD: &str = "apiVersion: gcguard.dev/v1\nkind: Policy\n";

#[test]
fn each_policy_manifest_and_set_of_values_is_accepted() {
    let Some((plane, amtool)) = PooledPlane::take().zip(program("amtool")) else { return };
    let Some(shell) = plane.shell().with_helm(Helm::V4) else { return };
    let shell =
        shell.with_program("gcguard", shop::GCGUARD).with_program("amtool", amtool).with_env("ROOT", shop::ROOT);
    let render =
        r#"helm template gcguard "$ROOT/charts/gcguard" --kube-version 1.34.0 -f it.yaml | gcguard policy check -"#;
    for page in pages_for_users() {
        for text in page.blocks().iter().filter(|block| block.language == "yaml").map(|block| block.text) {
            let has = |key: &str| !yaml(text)[key].is_null();
            let (file, check) = if text.starts_with(POLICY_HEAD) {
                (text.into(), "gcguard policy check it.yaml")
            } else if has("apiVersion") {
                (text.into(), "kubectl create --dry-run=server -f it.yaml")
            } else if has("route") {
                let route =
                    "amtool config routes test --config.file it.yaml --verify.receivers chat alertname=GcguardDataLoss";
                (text.into(), route)
            } else if ["monitoring", "clusterName", "logLevel"].into_iter().any(has) {
                (text.into(), render)
            } else {
                (format!("policy:\n  {}", text.replace('\n', "\n  ")), render)
            };
            shell.write("it.yaml", file);
            let output = shell.run(check);
            assert!(output.is_ok(), "{}:\n{text}\n{}", page.name, output.text());
        }
    }
}
