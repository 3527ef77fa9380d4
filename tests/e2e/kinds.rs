//! A policy's own rows in the table of kinds, on a live cluster.

use testkit::{Guard, PooledPlane, wait_until};

use crate::support::objects::{labelled, name_of, widget, widget_crd, with_finalizer};
use crate::support::volumes::{bound, claim};
use crate::support::{GCGUARD, wait_until_guarded};

#[test]
fn a_row_that_is_added_while_it_runs_guards_the_resource_and_lets_its_operator_finish() {
    let Some(plane) = PooledPlane::take() else { return };
    let api = plane.api();
    api.namespace("shop");
    let crd = widget_crd("shop");
    api.install_crd(&crd);
    let database = api.put(&with_finalizer(widget("shop", "shop", "db"), "example.com/wipe"));
    let data = bound(api, labelled(claim("shop", "data"), "example.com/db", "db"));
    let guard = Guard::builder(GCGUARD).chart_account().policy("").start(&plane);
    guard.register(&plane);
    wait_until_guarded(api, &data);
    api.dry_delete(&database).ok();

    let kind = format!("Widget.{}", crd["spec"]["group"].as_str().unwrap());
    let row =
        format!("{{kind: {kind}, claims: [{{nameLabel: example.com/db, wiped: {{finalizer: example.com/wipe}}}}]}}");
    guard.folder.write("policy.yaml", format!("apiVersion: gcguard.dev/v1\nkind: Policy\nkinds: [{row}]\n"));
    wait_until_guarded(api, &database);
    let operator = api.as_service_account("shop", "operator");
    operator.delete(&data).denied("data-loss");
    api.delete(&database).denied("data-loss").names(&[name_of(&data)]).run(&plane.shell(), "kubectl annotate");
    api.delete(&database).ok();
    operator.delete(&data).ok();
    wait_until("the claim is going", || !api.is_intact(&data));
}
