//! What a namespace's admin has a replica do, and what nobody gets by writing a request or a review by hand.

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::{aead, agreement, hkdf};
use serde_json::{Value, json};
use testkit::{Api, Denial, Guard, HostDisk, PooledPlane, Response, Shell, delete_review, wait_until};

use crate::support::GCGUARD;
use crate::support::objects::{config_map, deployment, labelled, name_of, namespace, object, with};
use crate::support::volumes::{claim, retain};

const CONTROLLERS: &str = "clusterrole-aggregation-controller,namespace-controller,persistentvolume-binder-controller,\
    persistentvolumeclaim-protection-controller,persistentvolume-protection-controller";
const POLICY: &str = "undo: {enabled: true}\nrules: {data-loss: warn, unsafe-release: warn}\n\
    supervised: {serviceAccounts: [shop/agent]}";
const RBAC: &str = "rbac.authorization.k8s.io/v1";
const PASSWORD: &str = "aHVudGVyMg==";

fn secret(namespace: &str, name: &str) -> Value {
    with(object("v1", "Secret", namespace, name), "data", json!({"password": PASSWORD}))
}

fn team(plane: &PooledPlane, namespace: &str, role: &str) -> Shell {
    plane.team(namespace, role).with_program("gcguard", GCGUARD)
}

/// With its own token, and so with no more rights than it has been given.
fn account(api: &Api, namespace: &str, name: &str) -> Api {
    api.with_token(&api.service_account_token(namespace, name))
}

fn rows(shell: &Shell, flags: &str) -> Vec<Value> {
    serde_json::from_str(&shell.run(&format!("gcguard undo list -o json {flags}")).ok()).unwrap()
}

fn disk(api: &Api, namespace: &str, name: &str) -> HostDisk {
    HostDisk::bound_to(api, &api.put(&claim(namespace, name)), &format!("{namespace}-{name}"))
}

fn wait_until_released(api: &Api, disk: &HostDisk) {
    wait_until("the volume is released", || api.get(&disk.volume).ok()["status"]["phase"] == "Released");
}

/// The names of the Secrets that hold this deleted object.
fn parts_of(api: &Api, deleted: &Value) -> Vec<String> {
    let all = api.get_path("/api/v1/namespaces/gcguard/secrets?labelSelector=gcguard.dev/saved").ok();
    let holds_it = |part: &&Value| {
        let note: Value =
            serde_json::from_str(part["metadata"]["annotations"]["gcguard.dev/saved"].as_str().unwrap()).unwrap();
        note["receipt"]["object"]["uid"] == deleted["metadata"]["uid"]
    };
    let names: Vec<String> =
        all["items"].as_array().unwrap().iter().filter(holds_it).map(|it| name_of(it).into()).collect();
    assert!(!names.is_empty(), "{deleted} is not saved");
    names
}

/// A request that is written by hand, whose review claims to be from the cluster's administrator.
struct ByHand {
    role: Value,
    private: agreement::EphemeralPrivateKey,
    public: String,
}

impl ByHand {
    fn new(namespace: &str, readable: &[&str], ask: &Value) -> Self {
        let private =
            agreement::EphemeralPrivateKey::generate(&agreement::X25519, &ring::rand::SystemRandom::new()).unwrap();
        let public = BASE64_STANDARD.encode(private.compute_public_key().unwrap());
        let mut role = object(RBAC, "Role", namespace, &format!("gcguard-request-{}", fastrand::u32(..)));
        let request = json!({"version": 1, "key": public, "ask": ask});
        role["metadata"]["annotations"] = json!({"gcguard.dev/request": request.to_string()});
        role["rules"] = json!([{"verbs": ["get"], "apiGroups": [""], "resources": readable}]);
        Self { role, private, public }
    }

    fn store(&self, writer: &Api) -> Response {
        writer.create(&self.role)
    }

    /// The opened answer, or the refusal's text.
    fn send(self, guard: &Guard, is_dry_run: bool) -> Value {
        let inquiry = config_map(self.role["metadata"]["namespace"].as_str().unwrap(), name_of(&self.role));
        let mut review = delete_review(&inquiry, "admin");
        let request = &mut review["request"];
        request["object"] = labelled(request["oldObject"].take(), "gcguard.dev/inquiry", "true");
        request["operation"] = "CREATE".into();
        request["dryRun"] = is_dry_run.into();
        request["userInfo"]["groups"] = json!(["system:masters"]);
        let reply =
            guard.webhook.send("POST", "/inquire?timeout=30s", &[], review.to_string().as_bytes()).unwrap().ok();
        let message = reply["response"]["status"]["message"].as_str().unwrap();
        let mut answer: Value = serde_json::from_str(message.strip_prefix("[team] ").unwrap()).unwrap();
        let Some(sealed) = answer.get("sealed") else { return answer["refused"].take() };
        let [peer, data] = ["key", "data"].map(|field| sealed[field].as_str().unwrap());
        let mut context = ["gcguard.dev/request 1", &self.public, peer].map(str::as_bytes);
        context.sort_unstable();
        let peer = agreement::UnparsedPublicKey::new(&agreement::X25519, BASE64_STANDARD.decode(peer).unwrap());
        let extract = |shared: &[u8]| hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(shared);
        let secret = agreement::agree_ephemeral(self.private, &peer, extract).unwrap();
        let cipher = aead::LessSafeKey::new(secret.expand(&context, &aead::CHACHA20_POLY1305).unwrap().into());
        let mut data = BASE64_STANDARD.decode(data).unwrap();
        let packed = cipher.open_in_place(aead::Nonce::assume_unique_for_key([0; 12]), aead::Aad::empty(), &mut data);
        serde_json::from_reader(flate2::read::GzDecoder::new(&*packed.unwrap())).unwrap()
    }
}

#[test]
fn a_team_releases_its_budget_and_restores_its_deletes_and_gets_nothing_else() {
    let Some(plane) = PooledPlane::with_controllers(CONTROLLERS) else { return };
    let api = plane.api();
    let guard = plane.install(GCGUARD, POLICY);
    let shop = team(&plane, "shop", "admin");

    // Another team has had the name `lab`. Its Namespace goes while the rest runs.
    let earlier = team(&plane, "lab", "admin");
    let old_secret = api.put(&secret("lab", "old"));
    let old_disks = ["kept", "retained"].map(|name| disk(api, "lab", name));
    retain(api, &old_disks[1].volume);
    earlier.run("kubectl delete -n lab secret/old pvc/kept pvc/retained").ok();
    assert_eq!(rows(&earlier, "-n lab")[0]["objects"], 3);
    api.delete(&namespace("lab")).ok();

    let disks = uninstalls_seven_releases(&plane, &guard, &shop);
    let deleted = api.put(&secret("shop", "by-hand"));
    shop.run("kubectl delete -n shop secret/by-hand").ok();
    let id =
        rows(&shop, "--in shop").into_iter().find(|row| row["what"] == "Helm release shop/web-0").unwrap()["id"].take();
    let id = id.as_str().unwrap();
    std::thread::scope(|scope| {
        // The claims bind at the controller's next resync, which is up to 15 s away.
        scope.spawn(|| restores_a_release(api, &shop, id, &disks));
        gives_others_nothing(&plane, &guard, &deleted);
        api.wait_until_gone(&namespace("lab"));
        gives_a_later_namespace_nothing(&plane, &guard, &old_secret, &old_disks);
    });
    assert!(!guard.logs().contains(PASSWORD));
}

/// The first has a Secret and two volumes, of which the second is at `Retain` already.
fn uninstalls_seven_releases(plane: &PooledPlane, guard: &Guard, shop: &Shell) -> [HostDisk; 2] {
    let api = plane.api();
    plane.shell().run("kubectl create rolebinding agent -n shop --clusterrole admin --serviceaccount shop:agent").ok();
    let data = [secret("shop", "db"), claim("shop", "kept"), claim("shop", "retained")];
    let data = data.each_ref().map(|object| format!("---\n{object}\n")).concat();
    shop.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    shop.write("chart/templates/web.yaml", deployment("shop", "{{ .Release.Name }}", "shop:1").to_string());
    shop.write("chart/templates/data.yaml", format!("{{{{ if eq .Release.Name \"web-0\" }}}}\n{data}{{{{ end }}}}"));
    for name in (0..7).map(|n| format!("web-{n}")) {
        shop.run(&format!("helm install {name} ./chart -n shop --disable-openapi-validation")).ok();
        api.set_status(&deployment("shop", &name, "shop:1"), &json!({"replicas": 1, "readyReplicas": 1}));
    }
    let disks = ["kept", "retained"].map(|name| HostDisk::bound_to(api, &claim("shop", name), &format!("shop-{name}")));
    retain(api, &disks[1].volume);
    api.put(&deployment("default", "last", "shop:1"));
    wait_until("they are seen", || guard.metrics().contains(r#"index_records{tool="kubernetes",kind="Deployment"} 9"#));

    let uninstall = |n: usize| shop.run(&format!("helm uninstall web-{n} -n shop")).is_ok();
    assert_eq!([0, 1, 2, 3, 4].map(uninstall), [true, true, true, true, false]);
    let denial = Denial::expect(guard.denials()[0]["message"].as_str().unwrap(), "delete-budget");
    assert!(denial.run(shop, "holds show").contains("Helm release shop/web-4"));
    let agent = plane.kubeconfig_for("shop", "agent");
    let by_agent = format!("{} --kubeconfig {}", denial.command("holds release"), agent.display());
    wait_until("a supervised admin is refused", || shop.run(&by_agent).stderr.contains("ask a person"));
    for caller in [
        format!("--kubeconfig {}", agent.display()),
        "--as system:serviceaccount:shop:agent --as-group system:masters".into(),
    ] {
        let shown = plane
            .shell()
            .with_program("gcguard", GCGUARD)
            .run(&format!("{} {caller}", denial.command("holds show")))
            .ok();
        assert!(shown.ends_with("ask a person.\n") && !shown.contains("holds release"), "{shown}");
    }
    // What was allowed beforehand does not wait for the release.
    shop.run("gcguard allow helm/web-6 -n shop --reason retired").ok();
    assert!(uninstall(6));
    assert!(denial.run(shop, "holds release").contains("Released 1 app"));
    assert_eq!([4, 5].map(uninstall), [true; 2]);
    let is_release =
        |line: &Value| line["operation"] == "RELEASE" && line["user"]["name"] == "system:serviceaccount:shop:admin";
    wait_until("the release is audited", || guard.audit().iter().any(is_release));
    assert_eq!(shop.run("kubectl get roles -n shop -o name").ok(), "");
    for disk in &disks {
        wait_until_released(api, disk);
    }
    disks
}

fn restores_a_release(api: &Api, shop: &Shell, id: &str, disks: &[HostDisk; 2]) {
    let all = rows(shop, "-n shop");
    assert!(all.len() == 8 && all.iter().all(|row| row["namespace"] == "shop" && row["complete"] == true), "{all:#?}");
    let shown = shop.run(&format!("gcguard undo show {id} -n shop")).ok();
    assert!(shown.contains("shop/kept") && !shown.contains(PASSWORD), "{shown}");
    let restore = Denial { message: shown }.command("undo restore").to_owned();
    assert!(shop.run(&format!("{restore} --dry-run")).ok().contains("Would restore 5 objects"));
    assert!(api.is_gone(&disks[0].claim));
    assert_eq!(shop.run(&format!("{restore} --replace")).code, Some(2));

    assert_eq!(shop.run(&restore).ok(), "Restored 5 objects of Helm release shop/web-0.\n");
    for (disk, policy) in disks.iter().zip(["Delete", "Retain"]) {
        let spec = api.get(&disk.volume).ok()["spec"].take();
        assert_eq!(spec["claimRef"]["uid"], api.get(&disk.claim).ok()["metadata"]["uid"]);
        assert!(spec["persistentVolumeReclaimPolicy"] == policy && disk.has_its_file(), "{spec}");
    }
    assert_eq!(api.get(&secret("shop", "db")).ok()["data"]["password"], PASSWORD);
    assert_eq!(shop.run("helm list -n shop --deployed -q").ok(), "web-0\n");
}

fn gives_others_nothing(plane: &PooledPlane, guard: &Guard, deleted: &Value) {
    let api = plane.api();
    for role in ["view", "edit"] {
        let refused = team(plane, "shop", role).run("gcguard undo list -n shop");
        assert!(refused.code == Some(2) && refused.stdout.is_empty(), "{refused:?}");
    }
    let bank = team(plane, "bank", "admin");
    assert_eq!(bank.run("gcguard undo list -n shop").code, Some(2));
    assert!(rows(&bank, "-n bank").is_empty());

    // This account may write Roles and ConfigMaps, and may not read Secrets.
    let grant = "kubectl create role clerk -n shop --verb get,list,create,delete --resource roles,configmaps && \
                 kubectl create rolebinding clerk -n shop --role clerk --serviceaccount shop:clerk";
    plane.shell().run(grant).ok();
    let clerk = account(api, "shop", "clerk");
    wait_until("the role is in effect", || clerk.get_path("/api/v1/namespaces/shop/configmaps").is_ok());
    let shell =
        plane.shell().with_program("gcguard", GCGUARD).with_env("KUBECONFIG", plane.kubeconfig_for("shop", "clerk"));
    assert!(rows(&shell, "-n shop").is_empty());

    let ask = json!({"objects": {"deletes": [parts_of(api, deleted)]}});
    let send = |writer: &Api, namespace, readable| {
        let request = ByHand::new(namespace, &[readable], &ask);
        (request.store(writer).is_ok(), request.send(guard, true))
    };
    assert_eq!(send(&clerk, "shop", "secrets"), (false, json!("the request is not stored in the namespace")));
    assert_eq!(send(&clerk, "shop", "configmaps"), (true, json!([""])));
    assert_eq!(send(&account(api, "bank", "admin"), "bank", "secrets"), (true, json!([""])));
    let (_, handed) = send(&account(api, "shop", "admin"), "shop", "secrets");
    let data = BASE64_STANDARD.decode(handed[0].as_str().unwrap()).unwrap();
    assert!(std::io::read_to_string(flate2::read::MultiGzDecoder::new(&*data)).unwrap().contains(PASSWORD));
}

fn gives_a_later_namespace_nothing(plane: &PooledPlane, guard: &Guard, old_secret: &Value, old_disks: &[HostDisk; 2]) {
    let api = plane.api();
    let later = team(plane, "lab", "admin");
    let writer = account(api, "lab", "admin");
    let send = |ask: &Value, is_dry_run| {
        let request = ByHand::new("lab", &["secrets", "persistentvolumeclaims"], ask);
        request.store(&writer).ok();
        request.send(guard, is_dry_run)
    };
    let reserve = |disk: &HostDisk| json!({"changeVolume": {"name": name_of(&disk.volume), "step": "reserve"}});
    let wait_for_it = |disk: &HostDisk| {
        let mut waiting = claim("lab", name_of(&disk.claim));
        waiting["spec"]["volumeName"] = name_of(&disk.volume).into();
        writer.create(&waiting).ok();
    };
    let has_its_old_claim =
        |disk: &HostDisk| api.get(&disk.volume).ok()["spec"]["claimRef"]["uid"] == disk.claim["metadata"]["uid"];

    assert!(rows(&later, "-n lab").is_empty());
    assert_eq!(send(&json!({"objects": {"deletes": [parts_of(api, old_secret)]}}), true), json!([""]));
    for disk in old_disks {
        wait_for_it(disk);
        assert_eq!(send(&json!({"volumes": {"names": [name_of(&disk.volume)]}}), true), json!([]));
        assert_eq!(send(&reserve(disk), false), Value::Null);
        assert!(has_its_old_claim(disk));
    }

    // Its own is freed, but only for a claim that waits, and not by a dry run.
    let own = disk(api, "lab", "own");
    later.run("kubectl delete -n lab pvc/own").ok();
    wait_until_released(api, &own);
    let seen = send(&json!({"volumes": {"names": ["lab-own"]}}), true);
    assert!(seen[0]["status"]["phase"] == "Released" && !seen.to_string().contains("hostPath"), "{seen}");
    assert_eq!(send(&reserve(&own), false), Value::Null);
    wait_for_it(&own);
    assert_eq!(send(&reserve(&own), true), "a dry run changes nothing");
    assert!(has_its_old_claim(&own));
    assert_eq!(send(&reserve(&own), false), Value::Null);
    assert!(!has_its_old_claim(&own));
}
