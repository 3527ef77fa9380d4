//! The old value of a Secret's key: whose changes are saved, and how one is put back.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testkit::{Api, Output, wait_until, yaml};

use super::{Cluster, UNDO, User, lenient, obstacle, obstruct};
use crate::support::helm::{Flavour, with_each_helm};
use crate::support::objects::{annotated, config_map, labelled, name_of, namespace, object, owned_by, with};
use crate::support::records::{helm_marked, helm_revision};
use crate::support::shipped_guard;

const FIRST: &str = "first-7Hq2xv";
const SECOND: &str = "second-Lm93kd";
const THIRD: &str = "third-Zp41wc";

const RANDOM_KEY: &str = "apiVersion: v1
kind: Secret
metadata: {name: db}
data: {key: {{ randAlphaNum 24 | b64enc | quote }}, user: YXBw}
";

fn secret(namespace: &str, name: &str) -> Value {
    let data = json!({"key": BASE64_STANDARD.encode(FIRST), "user": "YXBw"});
    with(object("v1", "Secret", namespace, name), "data", data)
}

fn setting(value: &str) -> Value {
    json!({"stringData": {"key": value}})
}

fn value(api: &Api, secret: &Value, key: &str) -> Option<String> {
    let stored = api.get(secret).ok();
    Some(String::from_utf8(BASE64_STANDARD.decode(stored["data"][key].as_str()?).unwrap()).unwrap())
}

#[track_caller]
fn assert_no_value(text: &str, values: &[&str]) {
    for value in values {
        assert!(!text.contains(value) && !text.contains(&BASE64_STANDARD.encode(value)), "{text}");
    }
}

impl User<'_> {
    /// Gives the Secret and the ID of its change from `FIRST` to `SECOND`.
    fn changed(&self, name: &str) -> (Value, String) {
        let secret = self.api.put(&secret(&self.namespace, name));
        assert_eq!(self.api.patch(&secret, &setting(SECOND)).warnings(), [""; 0]);
        (secret, self.newest_id())
    }

    fn newest_id(&self) -> String {
        self.list()[0]["id"].as_str().unwrap().into()
    }

    /// The IDs of the changes to this Secret, the newest first.
    fn changes_of(&self, name: &str) -> Vec<String> {
        let title = format!("change to Secret {}/{name} (", self.namespace);
        let rows = self.list().into_iter().filter(|row| row["what"].as_str().unwrap().contains(&title));
        rows.map(|row| row["id"].as_str().unwrap().into()).collect()
    }

    #[track_caller]
    fn restore_exits(&self, code: i32, arguments: &str) -> Output {
        let output = self.shell.run(&format!("gcguard undo restore {arguments}"));
        assert_eq!(output.code, Some(code), "{output:?}");
        assert_no_value(&output.text(), &[FIRST, SECOND, THIRD]);
        output
    }

    #[track_caller]
    fn restore(&self, arguments: &str) {
        self.restore_exits(0, arguments).ok();
    }

    /// Runs the printed command that has these words.
    #[track_caller]
    fn run_printed(&self, output: &Output, words: &str) -> Output {
        let command = output.stdout.split('`').skip(1).step_by(2).find(|command| command.contains(words));
        self.shell.run(command.unwrap_or_else(|| panic!("no {words} in {output:?}")))
    }
}

with_each_helm!(a_key_that_an_upgrade_has_rendered_anew_is_put_back);
fn a_key_that_an_upgrade_has_rendered_anew_is_put_back(Flavour(helm, driver): Flavour) {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("random");
    let (api, here) = (user.api, &user.namespace);
    let Some(releases) = user.releases(helm, driver) else { return };
    releases.shell.write("chart/templates/secret.yaml", RANDOM_KEY);
    let pipeline = format!("--kube-as-user system:serviceaccount:{here}:ci --kube-as-group system:masters");
    let db = object("v1", "Secret", here, "db");
    let key = || value(api, &db, "key").unwrap();
    releases.deploy("web", &[], &pipeline).ok();
    let first = key();
    assert_eq!(user.list(), Vec::<Value>::new());
    releases.deploy("web", &[], &pipeline).ok();
    let second = key();
    assert_ne!(first, second);

    let row = user.only();
    assert_eq!(row["what"], format!("a change to Secret {here}/db (key)"));
    assert_eq!(row["changedKeys"], json!(["key"]));
    assert_eq!(row["complete"], true);
    let id = user.newest_id();
    let mut printed = user.undo("show", "").ok() + &user.undo("show", "-o json").ok();
    assert!(printed.contains("ci made a change to Secret"), "{printed}");
    printed += &user.restore_exits(0, &format!("{id} --dry-run")).text();
    assert!(printed.contains(&format!("1. put back the key key of Secret {here}/db")), "{printed}");
    assert_eq!(key(), second);

    let managers = api.get(&db).ok()["metadata"]["managedFields"].take();
    let restored = user.restore_exits(0, &id).text();
    assert_eq!(key(), first);
    assert_eq!(api.get(&db).ok()["metadata"]["managedFields"], managers);
    assert!(restored.contains("Restart the Pods"), "{restored}");
    assert!(restored.contains(&format!("Helm release {here}/web will write its own values")), "{restored}");
    assert!(user.restore_exits(0, &id).stdout.contains("There already: 1."));

    let [of_restore, _] = &user.changes_of("db")[..] else { panic!("{:#?}", user.list()) };
    assert!(restored.contains(of_restore), "{restored}");
    user.restore(of_restore);
    assert_eq!(key(), second);
    user.restore(&id);
    releases.deploy("web", &[], &pipeline).ok();
    assert_ne!(key(), first, "the next upgrade meets no conflict");
    assert_no_value(&(printed + &restored), &[&first, &second]);
}

#[test]
fn a_persons_or_a_deploy_tools_change_is_saved_and_a_controllers_is_not() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("writers");
    let (api, here) = (user.api, &user.namespace);
    let mut controlled = owned_by(secret(here, "any"), &api.put(&config_map(here, "owner")));
    controlled["metadata"]["ownerReferences"][0]["controller"] = true.into();
    let issued = annotated(secret(here, "any"), "cert-manager.io/certificate-name", "web");
    let state = labelled(secret(here, "any"), "tfstate", "true");
    let plain = secret(here, "any");
    let operator = api.as_service_account(here, "operator");
    let argo = api.as_service_account(here, "argocd-server");
    let argo_elsewhere = api.as_service_account("argocd", "argocd-server");
    let cases = [
        ("by-a-person", &plain, api, "", true),
        ("by-an-operator", &plain, &operator, "operator", false),
        ("by-an-unnamed-manager", &plain, &operator, "", false),
        ("by-flux-as-a-tenant", &plain, &operator, "kustomize-controller", true),
        ("by-pulumi", &plain, &operator, "pulumi-kubernetes-0000000a", true),
        ("argocd-secret", &plain, &argo, "argocd-server", false),
        ("synced-beside-argo", &plain, &argo, "argocd-controller", true),
        ("edited-through-argo", &plain, &argo_elsewhere, "argocd-server", true),
        ("external", &controlled, &operator, "kubectl-patch", false),
        ("external-by-a-person", &controlled, api, "kubectl-patch", true),
        ("issued", &issued, &operator, "kubectl-patch", false),
        ("issued-by-a-person", &issued, api, "kubectl-patch", true),
        ("state", &state, api, "HashiCorp", false),
    ];
    for (name, template, writer, manager, is_saved) in cases {
        let mut secret = template.clone();
        secret["metadata"]["name"] = name.into();
        let answer = writer.patch_with(&api.put(&secret), &setting(SECOND), &format!("fieldManager={manager}"));
        assert!(answer.is_ok() && answer.warnings().is_empty(), "{answer:?}");
        assert_eq!(user.changes_of(name).len(), usize::from(is_saved), "{name}");
    }

    let harmless = api.put(&secret(here, "harmless"));
    api.patch_with(&harmless, &setting(SECOND), "dryRun=All").ok();
    for patch in ["{stringData: {more: a}}", "{metadata: {labels: {team: a}}}"] {
        api.patch(&harmless, &yaml(patch)).ok();
    }
    assert_eq!(user.changes_of("harmless"), [""; 0]);
    api.patch(&harmless, &yaml("{data: {more: null}}")).ok();
    assert_eq!(user.changes_of("harmless").len(), 1);
}

#[test]
fn kubectl_counts_in_a_pipeline_and_not_where_it_renews_a_token() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("scripts");
    let (api, here) = (user.api, &user.namespace);
    api.service_account_token(here, "script");
    api.grant("cluster-admin", &format!("system:serviceaccount:{here}:script"));
    let token = "generic {} --from-literal=token=$1";
    let login = "docker-registry {} --docker-username=a --docker-password=$1";
    for (name, pod, create, is_saved) in [
        ("deployed", "runner-x7k2p-9fj3d", token, true),
        ("scheduled", "renew-29975040-9fj3d", token, false),
        ("login", "runner-b4n8q-2hs6w", login, false),
    ] {
        let spec = yaml("{serviceAccountName: script, containers: [{name: a, image: a}]}");
        wait_until("the Pod is made", || {
            api.create(&with(object("v1", "Pod", here, pod), "spec", spec.clone())).is_ok()
        });
        let bound = format!("kubectl create token script -n {here} --bound-object-kind Pod --bound-object-name {pod}");
        let kubeconfig = cluster.plane.write_kubeconfig(cluster.plane.address(), user.shell.run(&bound).ok().trim());
        for value in [FIRST, SECOND] {
            let create = create.replace("{}", name).replace("$1", value);
            let apply = format!("kubectl apply --validate=false -n {here} --kubeconfig {} -f -", kubeconfig.display());
            user.shell.run(&format!("kubectl create secret {create} --dry-run=client -o yaml | {apply}")).ok();
        }
        assert_eq!(user.changes_of(name).len(), usize::from(is_saved), "{name}");
    }
}

#[test]
fn a_program_with_helm_built_in_counts_and_an_operator_that_fills_its_charts_secret_does_not() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("built-in");
    let (api, here) = (user.api, &user.namespace);
    let [db, copy] = ["db", "copy"].map(|name| helm_marked(secret(here, name), here, "web"));
    let pipeline = api.as_service_account(here, "ci");
    for secret in [&db, &copy] {
        pipeline.apply(secret, "fieldManager=installer").ok();
    }
    api.put(&helm_revision(here, "web", 1, "deployed", std::slice::from_ref(&db)));
    wait_until("the release is known", || format!("{:?}", api.dry_delete(&db)).contains("Helm release"));
    api.as_service_account(here, "operator").patch_with(&db, &setting(SECOND), "fieldManager=operator").ok();
    assert_eq!(user.changes_of("db"), [""; 0]);
    for secret in [&db, &copy] {
        pipeline.patch_with(secret, &setting(THIRD), "fieldManager=installer").ok();
    }
    assert_eq!(user.changes_of("db").len(), 1);
    assert_eq!(user.changes_of("copy"), [""; 0], "no record lists it");
}

#[test]
fn the_largest_value_comes_back() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("largest");
    let random: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20).collect();
    let data = json!({"key": BASE64_STANDARD.encode(random)});
    let db = user.api.create(&with(object("v1", "Secret", &user.namespace, "db"), "data", data.clone())).ok();
    assert_eq!(user.api.patch(&db, &setting(SECOND)).warnings(), [""; 0]);
    user.restore(&user.newest_id());
    let is_back = user.api.get(&db).ok()["data"] == data;
    assert!(is_back);
}

#[test]
fn only_the_changed_and_removed_keys_come_back_and_only_when_the_id_is_named() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("named");
    let (api, here) = (user.api, &user.namespace);
    let db = api.put(&with(secret(here, "db"), "stringData", json!({"host": "a", "empty": ""})));
    let patch = json!({"data": {"user": null, "empty": null}, "stringData": {"key": SECOND, "added": "a"}});
    user.shell.run(&format!("kubectl patch secret db -n {here} -p '{patch}'")).ok();
    assert_eq!(user.only()["changedKeys"], json!(["empty", "key", "user"]));
    api.as_service_account(here, "operator").patch(&db, &yaml("{stringData: {host: b}}")).ok();
    let settings = api.put(&config_map(here, "settings"));
    api.delete(&settings).ok();
    assert_eq!(user.list().len(), 2, "a delete does not join a change");

    let filter = format!("--in {here} --since 1h");
    let by_filter = user.restore_exits(1, &filter);
    assert!(by_filter.stdout.contains("may have been meant"), "{by_filter:?}");
    assert!(!api.is_gone(&settings));
    assert_eq!(value(api, &db, "key").unwrap(), SECOND);

    user.run_printed(&by_filter, "undo restore").ok();
    let values = ["key", "user", "empty", "host", "added"].map(|key| value(api, &db, key).unwrap());
    assert_eq!(values, [FIRST, "app", "", "b", "a"]);
    user.restore(&filter);
}

#[test]
fn a_command_that_repeats_a_filter_does_not_name_a_change() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("repeated");
    let (db, id) = user.changed("db");
    let disk = user.released("data");
    user.disk("data");
    let output = user.restore_exits(1, &format!("--in {}", user.namespace));
    let replaced = user.run_printed(&output, "--replace");
    assert!(replaced.is_ok() && !replaced.line.contains(&id), "{replaced:?}");
    disk.wait_until("Bound Delete");
    assert_eq!(value(user.api, &db, "key").unwrap(), SECOND);
}

#[test]
fn a_secret_that_is_immutable_or_has_gone_comes_back_by_the_printed_commands() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("gone");
    let api = user.api;
    let (db, id) = user.changed("db");
    api.patch(&db, &json!({"immutable": true})).ok();
    let immutable = user.restore_exits(1, &id);
    assert!(immutable.stdout.contains("it is immutable"), "{immutable:?}");
    user.run_printed(&immutable, "allow-delete").ok();
    user.run_printed(&immutable, "kubectl delete").ok();
    let deleted = user.restore_exits(1, &id);
    user.run_printed(&deleted, "undo restore").ok();
    assert_eq!(["key", "user"].map(|key| value(api, &db, key).unwrap()), [FIRST, "app"]);
    assert_eq!(api.get(&db).ok()["immutable"], true);

    let (other, id) = user.changed("other");
    api.delete(&other).ok();
    let delete = user.list().into_iter().find(|row| row["changedKeys"].is_null()).unwrap();
    user.shell.run(&format!("gcguard undo drop {} --yes", delete["id"].as_str().unwrap())).ok();
    assert!(user.restore_exits(1, &id).stdout.contains("it has gone"));
    assert!(api.is_gone(&other));
    api.put(&object("v1", "Secret", &user.namespace, "other"));
    user.restore(&id);
    assert_eq!(value(api, &other, "key").unwrap(), FIRST);
}

#[test]
fn an_old_value_does_not_go_to_whoever_has_taken_the_namespaces_name() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("taken");
    let (api, here) = (user.api, &user.namespace);
    let (db, id) = user.changed("db");
    api.delete(&namespace(here)).ok();
    api.wait_until_gone(&namespace(here));
    crate::support::wait_for_the_next_second();
    api.put(&labelled(namespace(here), "team", "another"));
    api.put(&object("v1", "Secret", here, "db"));
    let refused = user.restore_exits(1, &id);
    assert_eq!(value(api, &db, "key"), None);
    user.run_printed(&refused, "--into").ok();
    assert_eq!(value(api, &db, "key").unwrap(), FIRST);
}

#[test]
fn a_change_at_every_sync_leaves_the_first_value_and_few_others() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("syncs");
    let api = user.api;
    let db = api.put(&secret(&user.namespace, "db"));
    let argo = api.as_service_account("argocd", "argocd-application-controller");
    let answers: Vec<_> = (0..30).map(|sync| argo.patch(&db, &setting(&format!("sync-{sync}")))).collect();
    assert!(answers.iter().all(testkit::Response::is_ok));
    assert!(answers.iter().any(|answer| answer.warnings().concat().contains("it changes too often")));
    let first = user.changes_of("db").pop().unwrap();
    wait_until("those in between are removed", || user.changes_of("db").len() == 4);
    user.restore(&first);
    assert_eq!(value(api, &db, "key").unwrap(), FIRST);
    assert_eq!(cluster.audited(&user.namespace), Vec::<Value>::new());
}

#[test]
fn a_change_that_a_rule_refuses_is_audited_once_and_leaves_no_id() {
    let Some(cluster) = Cluster::shared() else { return };
    let user = cluster.user("takeover");
    let (api, here) = (user.api, &user.namespace);
    let db = api.put(&annotated(secret(here, "db"), "gcguard.dev/owner", "one"));
    let taken = annotated(setting(SECOND), "gcguard.dev/owner", "another");
    api.patch_with(&db, &taken, "fieldManager=another").denied("takeover");
    assert_eq!(user.list(), Vec::<Value>::new());
    let lines = || cluster.replicas[0].audit().into_iter().filter(|line| line["object"]["namespace"] == **here).count();
    wait_until("the refusal is audited", || lines() > 0);
    api.patch(&db, &setting(SECOND)).ok();
    assert_ne!(user.changes_of("db").len(), 0);
    assert_eq!(lines(), 1);
}

#[test]
fn no_failure_reaches_the_writer_and_a_restore_replaces_nothing_that_it_cannot_save() {
    let Some(mut cluster) = Cluster::start(UNDO, 0) else { return };
    cluster.replicas.push(shipped_guard().policy(&lenient(UNDO)).log_level("debug").start(&cluster.plane));
    // With the chart's own failure policies.
    let replica = &cluster.replicas[0];
    let webhooks = cluster.plane.shipped_webhooks(&lenient(UNDO));
    cluster.plane.register_webhooks(&webhooks, &replica.url(), &replica.identity.ca_bundle());
    let user = cluster.user_in("shop");
    let api = user.api;
    let (db, id) = user.changed("db");
    let key = || value(api, &db, "key").unwrap();

    let blocked = obstruct(api, "no-copies", &[obstacle("CREATE", "secrets", 1, "{gcguard.dev/saved: 'true'}")]);
    let probe = labelled(object("v1", "Secret", "default", "probe"), "gcguard.dev/saved", "true");
    let is_blocked = || !api.apply(&probe, "fieldManager=test&dryRun=All").is_ok();
    wait_until("no copy can be made", is_blocked);
    let answer = api.patch(&db, &setting(THIRD));
    assert!(
        answer.is_ok() && answer.warnings().concat().contains("[undo] This change to Secret shop/db"),
        "{answer:?}"
    );
    cluster.wait_for_metric("gcguard_undo_failures_total 1");
    wait_until("it is audited", || cluster.audited(name_of(&db)).iter().any(|line| line["operation"] == "UNSAVED"));
    assert!(user.restore_exits(1, &id).stdout.contains("its present values cannot be saved"));
    assert_eq!(key(), THIRD);
    api.delete(&blocked).ok();
    wait_until("copies can be made", || !is_blocked());

    api.put(&yaml(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: no-patch}, rules: [
          {apiGroups: ['*'], resources: ['*'], verbs: [get, list, create, delete]}]}",
    ));
    api.grant("no-patch", "system:serviceaccount:shop:reader");
    let reader = cluster.plane.kubeconfig_for("shop", "reader");
    let as_reader = format!("KUBECONFIG={} gcguard undo restore {id} -n default", reader.display());
    wait_until("the reader is refused", || {
        user.shell.run(&as_reader).stdout.contains("cannot be patched: RBAC forbids it")
    });
    assert_eq!(user.changes_of("db"), [id.as_str()]);

    assert_no_value(
        &(replica.logs() + &json!(replica.audit()).to_string() + &replica.metrics()),
        &[FIRST, SECOND, THIRD],
    );
    cluster.replicas.clear();
    let user = cluster.user_in("shop");
    user.api.patch(&db, &setting(SECOND)).ok();
    user.restore(&id);
    assert_eq!(value(user.api, &db, "key").unwrap(), FIRST);
    user.restore(&user.newest_id());
    assert_eq!(value(user.api, &db, "key").unwrap(), SECOND);
}
