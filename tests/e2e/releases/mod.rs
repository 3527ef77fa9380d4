//! A Helm change as a whole: refused before its first delete, or else explained afterwards.

mod halfway;
mod uninstalls;
mod upgrades;

use serde_json::Value;

use crate::support::Site;
use crate::support::helm::{Flavour, Releases};
use crate::support::objects::{widget, widget_crd};

/// The release `web`, of ten ConfigMaps.
fn web(site: &Site, flavour: Flavour) -> Option<(Releases, Vec<Value>)> {
    let releases = Releases::new(site, flavour)?;
    let parts: Vec<Value> = (0..10).map(|number| site.config_map(&format!("part-{number}"))).collect();
    releases.deploy("web", &each(&parts), "").ok();
    Some((releases, parts))
}

/// The release `operator`, with its objects, and an instance of its CRD that someone else has made.
fn operator(site: &Site, flavour: Flavour, more: &[Value]) -> Option<(Releases, Vec<Value>, Value)> {
    let releases = Releases::new(site, flavour)?;
    let parts = vec![site.config_map("operator"), widget_crd(&site.namespace)];
    releases.deploy("operator", &[each(&parts), each(more)].concat(), "").ok();
    Some((releases, parts, site.api.put(&widget(&site.namespace, &site.namespace, "orders"))))
}

fn each(objects: &[Value]) -> Vec<&Value> {
    objects.iter().collect()
}

fn intact(site: &Site, objects: &[Value]) -> usize {
    objects.iter().filter(|object| site.api.is_intact(object)).count()
}
