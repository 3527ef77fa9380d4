//! Random sets of objects are deleted and restored, and must be what they were.

use serde_json::{Value, json};
use testkit::{Api, wait_until};

use super::stories::secret;
use super::{Cluster, User};
use crate::support::objects::{
    annotated, config_map, deployment, labelled, name_of, namespace, object, owned_by, service, widget, widget_crd,
    with,
};
use crate::support::setting;

fn random_object(user: &User, group: &str, name: &str, random: &mut fastrand::Rng) -> Value {
    let here = &user.namespace;
    let text: String =
        std::iter::repeat_with(|| random.char(' '..'\u{3000}')).take(40).filter(|c| !c.is_control()).collect();
    let object = match random.u8(..7) {
        0 => with(config_map(here, name), "data", json!({"text": text, "empty": ""})),
        1 => with(secret(here, name), "immutable", true.into()),
        2 => service(here, name),
        3 => with(service(here, name), "spec", json!({"type": "NodePort", "ports": [{"port": 80}]})),
        4 => with(
            widget(group, here, name),
            "spec",
            json!({"selector": {}, "list": [], "large": 9_007_199_254_740_993_u64}),
        ),
        5 => with(
            object("networking.k8s.io/v1", "NetworkPolicy", here, name),
            "spec",
            json!({"podSelector": {}, "ingress": [{}]}),
        ),
        _ => deployment(here, name, "shop:1"),
    };
    annotated(labelled(object, "tier", name), "note", &text)
}

/// All that has to be the same, with each owner's UID replaced by whether that is the live owner's.
fn essence(api: &Api, object: &Value, all: &[Value]) -> Value {
    let mut live = api.get(object).ok();
    let metadata = live["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !["uid", "resourceVersion", "creationTimestamp", "generation"].contains(&key.as_str()));
    metadata["annotations"].as_object_mut().unwrap().remove("deployment.kubernetes.io/revision");
    metadata["managedFields"].as_array_mut().unwrap().retain(|it| it["manager"] != "kube-controller-manager");
    live["status"].take();
    let mut text = live.to_string();
    if let Some(owner) = all.iter().find(|it| live["metadata"]["ownerReferences"][0]["name"] == name_of(it)) {
        text = text.replace(api.get(owner).ok()["metadata"]["uid"].as_str().unwrap(), "the live owner");
    }
    serde_json::from_str(&text).unwrap()
}

#[test]
fn whatever_is_deleted_comes_back_as_it_was() {
    let Some(cluster) = Cluster::shared() else { return };
    let (api, group) = (cluster.api(), cluster.user("shapes").namespace);
    api.install_crd(&widget_crd(&group));
    for round in 0..setting("GCGUARD_TEST_UNDOS", 4) {
        let seed = setting("GCGUARD_TEST_SEED", 1) * 1_000 + round;
        let (user, mut random, mut all) = (cluster.user("random"), fastrand::Rng::with_seed(seed), Vec::<Value>::new());
        for number in 0..random.usize(8..16) {
            let mut object = random_object(&user, &group, &format!("part-{number}"), &mut random);
            // The garbage collector can take half a minute to learn of a new type.
            if let Some(owner) =
                random.choice(&all).filter(|it| it["kind"] != "Widget" && object["kind"] != "Widget" && random.bool())
            {
                object = owned_by(object, owner);
            }
            all.push(api.put(&object));
            api.patch_with(&object, &json!({"metadata": {"labels": {"second": "writer"}}}), "fieldManager=other").ok();
        }
        let before: Vec<Value> = all.iter().map(|object| essence(api, object, &all)).collect();

        if round % 4 == 0 {
            api.delete(&namespace(&user.namespace)).ok();
        } else {
            let mut chosen: Vec<&Value> = all.iter().filter(|_| random.u8(..3) == 0).chain([&all[0]]).collect();
            random.shuffle(&mut chosen);
            for object in chosen {
                api.delete(object);
            }
            let is_orphan = |it: &Value| {
                all.iter()
                    .any(|owner| it["metadata"]["ownerReferences"][0]["name"] == name_of(owner) && api.is_gone(owner))
            };
            wait_until("the garbage is collected", || all.iter().all(|it| api.is_gone(it) || !is_orphan(it)));
        }
        assert_eq!(user.only()["complete"], true, "seed {seed}");
        user.undo("restore", "").ok();
        for (object, before) in all.iter().zip(before) {
            assert_eq!(essence(api, object, &all), before, "seed {seed}");
        }
    }
}
