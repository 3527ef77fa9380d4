//! `undo restore --replace` under Argo CD, with self-healing on at every level.

use serde_json::{Value, json};

use super::fleet::Member;
use super::install::{Argo, automatic};
use crate::reverted::{UNDO, play};
use crate::shapes::{Edit, In};
use crate::stage::Stage;

#[test]
fn the_claims_are_swapped_under_an_app_of_apps_and_under_an_application_set() {
    let argo = Argo::on(Stage::with_pods_and_volumes, &json!({}));
    argo.stage.guard_on(UNDO);
    let prepare = |namespace: In| {
        argo.api().namespace(namespace.0);
        let app = automatic(&argo.manifest(&format!("{}-app", namespace.0), namespace));
        argo.commit(&app, &[&namespace.config("first")]);
        argo.announce();
        app
    };
    let commit = |app: &Value, objects: &[Value]| {
        argo.commit(app, &Vec::from_iter(objects));
        argo.stage.until("the Application is there", || argo.api().is_intact(app));
        argo.refresh(app);
    };

    let child = prepare(In("nested"));
    let root = argo.declare(&automatic(&argo.manifest("root", In("argocd"))), &[&child]);
    play(&argo.stage, &argo.shell, "nested", &[&child, &root], |objects| commit(&child, objects));

    let generated = prepare(In("generated"));
    let set = argo.set(In("generated"), &[Member { app: generated.clone(), web: Value::Null }]);
    let set = set.set("/spec/preservedFields", json!({"annotations": ["example.com/note"]}));
    argo.api().put(&set);
    play(&argo.stage, &argo.shell, "generated", &[&generated, &set], |objects| commit(&generated, objects));
}
