//! The commands that the manual prints, each page's on a cluster of its own.

use parking_lot::Mutex;
use serde_json::{Value, json};
use testkit::manual::{Block, Page, is_shown_as};
use testkit::{Guard, HostDisk, Identity, Output, wait_until};

use crate::files::POLICY_HEAD;
use crate::pages_for_users;
use crate::shop::{Shop, claim};

/// What the pages call the newest ID of undo.
const UNDO_ID: &str = "8ab832373c45";
const WORKERS: usize = 3;

/// Pulumi's commands are run by `tests/real`, and `tests/chart` checks what is rendered for cert-manager.
fn is_run(block: &Block) -> bool {
    ["sh", "console"].contains(&block.language)
        && !block.text.starts_with("scripts/")
        && !["pulumi ", "certManager"].iter().any(|word| block.text.contains(word))
}

#[test]
fn each_command_works_and_prints_what_is_shown() {
    let mut pages = pages_for_users();
    pages.retain(|page| page.blocks().iter().any(is_run));
    let queue = Mutex::new(pages.iter());
    let next_page = || queue.lock().next();
    let failures: Vec<String> = std::thread::scope(|scope| {
        let work = || std::iter::from_fn(&next_page).flat_map(failures).collect::<Vec<_>>();
        let workers = [(); WORKERS].map(|()| scope.spawn(work));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn failures(page: &Page) -> Vec<String> {
    let Some(reader) = Reader::start() else { return Vec::new() };
    let mut failures = Vec::new();
    for block in page.blocks().into_iter().filter(is_run) {
        if block.language == "sh" {
            let output = reader.run(block.text);
            failures.extend(
                (!output.is_ok()).then(|| format!("{}:\n{}\nfailed:\n{}", page.name, block.text, output.stdout)),
            );
            continue;
        }
        for step in format!("\n{}", block.text).split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let printed = reader.run(line).stdout;
            failures
                .extend((!is_shown_as(&printed, shown)).then(|| format!("{}: {line}\nprinted:\n{printed}", page.name)));
        }
    }
    failures
}

struct Reader {
    guard: Guard,
    _disk: HostDisk,
    shop: Shop,
}

impl Reader {
    fn start() -> Option<Self> {
        testkit::program("jq")?;
        let shop = Shop::start()?;
        let (api, shell) = (shop.plane.api(), &shop.shell);
        shell.run("helm install web ./chart -n shop -f values.yaml; helm install cart ./chart -n shop").ok();
        shell
            .run(r#"kubectl label service cart -n shop tier=old; ln -s "$ROOT/charts" charts; mkdir -p .cargo/bin"#)
            .ok();
        let (disk, guard) = (shop.provision("pvc-41d7"), shop.install_gcguard());
        api.create(&holds()).ok();
        wait_until("the release is guarded", || api.dry_delete(&claim()).status == 403);
        let identity = Identity::new(shop.plane.folder(), "own");
        for (name, file) in [
            ("tls.crt", &identity.cert_file),
            ("ca.crt", &identity.cert_file),
            ("clients.crt", &identity.cert_file),
            ("tls.key", &identity.key_file),
        ] {
            shell.write(name, std::fs::read(file).unwrap());
        }
        shell.write("policy.yaml", POLICY_HEAD);
        shell.write("gcguard-values.yaml", "policy: {mode: enforce}\n");
        Some(Self { guard, _disk: disk, shop })
    }

    /// Both streams are in `stdout`.
    fn run(&self, script: &str) -> Output {
        let shell = &self.shop.shell;
        for name in ["replica.log", "prod-eu-1.log", "prod-us-1.log"] {
            shell.write(name, self.guard.process.stdout());
        }
        let id = || {
            serde_json::from_str::<Value>(&shell.run("gcguard undo list -o json").stdout).ok()?[0]["id"]
                .as_str()
                .map(str::to_owned)
        };
        let id = script.contains("undo").then(id).flatten().unwrap_or(UNDO_ID.into());
        let script = script.replace(UNDO_ID, &id);
        let output =
            shell.run(&format!("exec 2>&1; set -o pipefail; source \"$ROOT/tests/manual/stand-ins.sh\"\n{script}"));
        if script.contains("kubectl delete validatingwebhookconfiguration") {
            self.guard.register(&self.shop.plane);
        }
        Output { stdout: output.stdout.replace(&id, UNDO_ID), ..output }
    }
}

/// The hold of the examples, as an ApplicationSet's twelve refused deletes leave it.
fn holds() -> Value {
    let now = jiff::Timestamp::now();
    let item = |name: &str, takes: &[String]| {
        json!({
            "state": "refused", "time": now, "name": format!("Application argocd/{name}"), "uid": name, "weight": 1,
            "takes": takes, "workloads": takes.len(),
        })
    };
    let mut items = vec![item("cart", &["Deployment shop/cart".into(), "StatefulSet shop/redis".into()])];
    let names = ["web".to_owned()].into_iter().chain((2..12).map(|n| format!("app-{n}")));
    items.extend(names.map(|name| item(&name, &[format!("Deployment shop/{name}")])));
    let hold = json!({
        "version": 1, "rule": "mass-teardown", "subject": "ApplicationSet argocd/fleet", "limit": 4, "since": now,
        "countedSince": now, "items": items,
    });
    let metadata = json!({"name": "gcguard-holds", "namespace": "gcguard"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"teardown-3f9a1c2e": hold.to_string()}})
}
