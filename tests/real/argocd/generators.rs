//! An ApplicationSet whose generator changes while its spec does not, as cluster Secrets are relabelled.

use std::time::Duration;

use serde_json::{Value, json};

use super::fleet::{Member, apps, timed};
use super::install::{Argo, automatic};
use crate::objects::{name, object};
use crate::shapes::{Edit, In};

/// No app is deployed to it, so nothing calls its address.
fn cluster(member: &Member, is_selected: bool) -> Value {
    let name = name(&member.app);
    let labels = json!({"argocd.argoproj.io/secret-type": "cluster", "selected": is_selected.to_string()});
    let data = json!({"name": name, "server": format!("https://127.0.0.1:1/{name}"), "config": "{}"});
    object("v1", "Secret", "argocd", name).set("/metadata/labels", labels).set("/stringData", data)
}

#[test]
fn a_generator_that_empties_bit_by_bit_loses_nothing_and_a_cluster_is_retired_soon_after_it_is_back() {
    let argo = Argo::with_pods(&json!({}));
    argo.stage.guard_on("");
    let ns = In("clusters");
    let members = argo.members(ns, 12);
    let select = |members: &[Member], is_selected: bool, gap: Duration| {
        for member in members {
            argo.api().put(&cluster(member, is_selected));
            std::thread::sleep(gap);
        }
    };
    let spec = json!({
        "generators": [{"clusters": {"selector": {"matchLabels": {"selected": "true"}}}}],
        "template": {"metadata": {"name": "{{name}}"}, "spec": automatic(&argo.manifest("{{name}}", ns))["spec"]},
    });
    argo.api().put(&object("argoproj.io/v1alpha1", "ApplicationSet", "argocd", ns.0).set("/spec", spec));
    select(&members, true, Duration::ZERO);
    argo.until_running(&members);

    for (round, gap) in [100, 300, 1_000].into_iter().enumerate() {
        argo.later();
        let (leaving, staying) = members[round..].split_at(1);
        let before = argo.uids(&members[round..]);
        argo.until_held(12 - round, || select(&members[round..], false, Duration::from_millis(gap)));
        assert!(apps(&members[round..]).iter().all(|app| argo.api().is_intact(app)));

        select(&members[round..], true, Duration::ZERO);
        std::thread::sleep(Duration::from_secs(5));
        assert_eq!(argo.uids(&members[round..]), before);
        argo.stage.legitimate("retire one cluster five seconds after a generator is back", || {
            timed("retiring one cluster", || {
                select(leaving, false, Duration::ZERO);
                argo.until_retired(leaving);
            });
        });
        argo.until_no_plan();
        assert_eq!(argo.uids(staying), before[1..]);
    }
}
