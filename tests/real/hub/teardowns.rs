//! The hub deletes from six running apps, one after the other.

use std::io::Write;
use std::slice::from_ref;
use std::time::Instant;

use serde_json::Value;
use testkit::Denial;

use super::app::{App, Tool};
use super::fleet::Fleet;
use crate::objects::{name, uids};
use crate::shapes::{Edit, In};
use crate::workloads::until_running;

struct Member<'a> {
    app: App<'a>,
    web: Value,
    /// A second workload, which it can do without.
    exporter: Value,
    /// What it has besides its workloads.
    rest: Vec<Value>,
}

impl Member<'_> {
    fn with(&self, workloads: &[Value]) -> Vec<Value> {
        [&self.rest, workloads].concat()
    }

    fn essentials(&self) -> Vec<Value> {
        self.with(from_ref(&self.web))
    }
}

/// Five share a namespace, so that only their marks tell them apart. The sixth brings its own.
fn six_apps<'a>(fleet: &'a Fleet, tool: Tool, prefix: &str) -> Vec<Member<'a>> {
    let shared = fleet.namespace(prefix);
    let install = |number| {
        let name = format!("{prefix}-{number}");
        let ns = if number == 6 { In(&name) } else { shared };
        let mut rest = vec![ns.service(&name)];
        if number == 6 {
            rest.push(ns.namespace());
        }
        let workloads = [ns.running(&name), ns.running(&format!("{name}-exporter"))];
        let app = fleet.install(tool, &name, &[&rest[..], &workloads].concat());
        until_running(&fleet.spoke, &workloads);
        let [web, exporter] = workloads;
        Member { app, web, exporter, rest }
    };
    (1..=6).map(install).collect()
}

pub fn unguarded(fleet: &Fleet, tool: Tool) {
    for member in six_apps(fleet, tool, &format!("emptied-{tool}")) {
        member.app.remove(&[member.web.clone(), member.exporter.clone()]);
    }
}

pub fn held_at_the_fifth(fleet: &Fleet, tool: Tool) {
    let prefix = format!("held-{tool}");
    let api = fleet.spoke.api();
    let members = six_apps(fleet, tool, &prefix);
    let bystander = In(&prefix).running("bystander");
    let spare = In(&prefix).running("spare");
    let other = fleet.install(tool, &format!("other-{tool}"), &[bystander.clone(), spare.clone()]);
    fleet.legitimate(&format!("{tool}: drop one workload from each of six apps"), || {
        for member in &members {
            member.app.deploy(&member.essentials());
            fleet.until_gone(from_ref(&member.exporter));
        }
    });

    let (lost, held) = members.split_at(4);
    let kept: Vec<_> = held.iter().flat_map(Member::essentials).collect();
    let before = uids(api, &kept);
    fleet.legitimate(&format!("{tool}: delete four running apps"), || {
        for member in lost {
            member.app.remove(&member.essentials());
        }
    });
    let denial = delete_until_held(fleet, &held[0]);
    denial.names(&[tool.user(), "That makes 5 running apps"]);
    delete_until_held(fleet, &held[1]);
    assert_eq!(uids(api, &kept), before);

    // The retries of the held apps would count against a legitimate operation.
    other.deploy(&[bystander]);
    fleet.until_gone(&[spare]);

    restore_the_first(fleet, &prefix, lost);
    assert_eq!(uids(api, &kept), before);
    denial.run(&fleet.shell, "holds release");
    let released = Instant::now();
    for member in held {
        member.app.nudge();
    }
    fleet.until_gone(&kept);
    let _ = writeln!(std::io::stderr(), "TIME {tool}: two held apps went {:.1?} after the release", released.elapsed());
    fleet.hub.until_gone(&[&held[0].app.object, &held[1].app.object]);
}

/// Each app is without a workload for a moment.
pub fn replacing_five(fleet: &Fleet, tool: Tool) {
    let prefix = format!("selectors-{tool}");
    let ns = fleet.namespace(&prefix);
    let workloads = [1, 2, 3, 4, 5].map(|number| ns.running(&format!("{prefix}-{number}")));
    let apps = workloads.each_ref().map(|web| fleet.install(tool, name(web), from_ref(web)));
    until_running(&fleet.spoke, &workloads);
    let before = uids(fleet.spoke.api(), &workloads);
    fleet.legitimate(&format!("{tool}: force a new selector on the only workload of five apps"), || {
        for (app, web) in apps.iter().zip(&workloads) {
            app.deploy(&[tool.forcing(web).selecting("second")]);
        }
    });
    assert!(uids(fleet.spoke.api(), &workloads).iter().all(|uid| !before.contains(uid)));
}

/// Deletes an app on the hub, and waits until the spoke has refused each of its objects, in a line that names the app.
fn delete_until_held(fleet: &Fleet, member: &Member) -> Denial {
    let uids = uids(fleet.spoke.api(), &member.essentials());
    let traffic = fleet.spoke.watch(|| {
        fleet.hub.api().delete(&member.app.object).ok();
        fleet.hub.until("each delete is refused", || {
            let is_whole = member.essentials().iter().all(|object| fleet.spoke.api().is_intact(object));
            assert!(is_whole, "a part of {} is lost:\n{}", member.app.name(), fleet.spoke.log());
            let audit = fleet.spoke.audit();
            let is_denial = |line: &&Value| line["verdict"] == "deny";
            uids.iter().all(|uid| audit.iter().filter(is_denial).any(|line| line["object"]["uid"] == *uid))
        });
    });
    let line = traffic.audit.iter().find(|line| Some(&line["object"]["uid"]) == uids.last()).unwrap();
    assert_eq!(line["owners"][0]["name"], member.app.name(), "{line}");
    Denial { message: line["message"].as_str().unwrap().into() }
}

/// Undo's newest ID for an app holds that app, and no other.
fn restore_the_first(fleet: &Fleet, namespace: &str, lost: &[Member]) {
    let listed = fleet.shell.run(&format!("gcguard undo list -n default --in {namespace} -o json")).ok();
    let rows: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let id_of = |member: &Member| {
        let row = rows.iter().find(|row| row["what"].as_str().unwrap().ends_with(member.app.name()));
        &row.unwrap_or_else(|| panic!("{} has no ID: {listed}", member.app.name()))["id"]
    };
    let ids: Vec<_> = lost.iter().map(id_of).collect();
    fleet.shell.run(&format!("gcguard undo restore {} -n default", ids[0])).ok();
    uids(fleet.spoke.api(), &lost[0].essentials());
    until_running(&fleet.spoke, from_ref(&lost[0].web));
    assert!(lost[1..].iter().flat_map(Member::essentials).all(|object| fleet.spoke.api().is_gone(&object)));
}
