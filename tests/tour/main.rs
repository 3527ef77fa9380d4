//! The tour that `scripts/tour` starts. Each step is checked, so it is a test as well.

mod shop;

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;

use testkit::{HostDisk, Output, Shell, wait_until};

use self::shop::Shop;

const UPGRADE: &str = "helm upgrade --install web ./chart -n shop";

fn main() -> ExitCode {
    // `cargo test NAME` hands its filter to every suite.
    if std::env::args().skip(1).any(|word| !word.starts_with('-') && word != "tour") {
        return ExitCode::SUCCESS;
    }
    println!(
        "Starting a Kubernetes control plane on loopback, in a temporary folder. Your own cluster is not touched."
    );
    let Some(shop) = Shop::start() else { return ExitCode::SUCCESS };
    without_gcguard(&shop);

    heading("2. The same accident, with gcguard");
    say("Installing gcguard's chart, with undo on. The shop gets a new volume.");
    let _guard = shop.install_gcguard();
    shop.shell.run(&format!("{UPGRADE} -f values.yaml")).ok();
    let disk = shop.provision("disk-2");
    show(&shop.shell, &format!("{UPGRADE} -f typo.yaml")).denied("unsafe-release");
    say("The upgrade was refused before it changed anything.");
    look_at(&shop, &disk).ok();

    heading("3. Seeing it before the merge");
    say("plan only reads, so it can run on a pull request.");
    let plan = "helm template web ./chart -f typo.yaml | gcguard plan --owner helm/web -n shop -f -";
    show(&shop.shell, plan).denied("data-loss");

    undo(&shop, &disk);
    say("That is all. The control plane, the volumes and their folders are being removed. Next: docs/install.md.");
    ExitCode::SUCCESS
}

fn without_gcguard(shop: &Shop) {
    heading("1. An accident, without gcguard");
    say("A shop is installed with Helm, and keeps its orders on a volume.");
    show(&shop.shell, &format!("{UPGRADE} -f values.yaml | grep STATUS")).ok();
    let disk = shop.provision("disk-1");
    look_at(shop, &disk).ok();
    say("Someone misspells a key in the values. Helm does not mind, and drops the claim.");
    show(&shop.shell, "cat typo.yaml").ok();
    show(&shop.shell, &format!("{UPGRADE} -f typo.yaml | grep STATUS")).ok();
    wait_until("the volume is wiped", || shop.plane.api().is_gone(&disk.volume));
    assert!(!look_at(shop, &disk).is_ok());
    say("The orders are gone.");
}

fn undo(shop: &Shop, disk: &HostDisk) {
    heading("4. Undoing what was not stopped");
    say("Someone takes this cluster for staging, and uninstalls the shop. gcguard objects, and they overrule it.");
    let denial = shop.shell.run("helm uninstall web -n shop").denied("unsafe-release");
    show(&shop.shell, &denial.command("allow-release").replace("REASON", "only-staging")).ok();
    show(&shop.shell, "helm uninstall web -n shop").ok();
    shop.plane.api().wait_until_gone(&shop::claim());
    say("It was production.");
    let listed = show(&shop.shell, "gcguard undo list").ok();
    let id = listed.lines().nth(1).and_then(|row| row.split(' ').next()).expect("the uninstall is listed");
    show(&shop.shell, &format!("gcguard undo restore {id}")).ok();
    assert!(show(&shop.shell, "helm list -n shop").ok().contains("deployed"));
    assert!(look_at(shop, disk).ok().contains("Bound") && disk.has_its_file());
}

fn look_at(shop: &Shop, disk: &HostDisk) -> Output {
    show(&shop.shell, &format!("kubectl get pvc -n shop && cat {}/orders", disk.folder.path().display()))
}

fn heading(title: &str) {
    if stdin().is_terminal() && stdout().is_terminal() {
        println!("\nPress Enter for {title:?}, or Ctrl-C to leave.");
        stdin().lines().next();
    }
    println!("\n{title}\n{}", "=".repeat(title.len()));
}

fn say(text: &str) {
    println!("\n{text}");
}

fn show(shell: &Shell, line: &str) -> Output {
    println!("\n$ {line}");
    let output = shell.run(&format!("set -o pipefail; {{ {line}; }} 2>&1"));
    print!("{}", output.stdout);
    output
}
