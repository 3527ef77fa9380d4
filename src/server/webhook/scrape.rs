//! The route `/metrics`. The values here are read from the running server at each scrape, so they cost a review nothing.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::IntoEnumIterator;

use super::Guard;
use crate::cluster::index::{Health, Index};
use crate::metrics::{self, Labels, gauge_value, register};
use crate::model::{RuleId, Tool};
use crate::policy::Mode;
use crate::server::tls::Tls;
use crate::state::holds::{HoldState, Shared};
use crate::undo::{Figures, Undo};

pub fn scrape(guard: &Guard, tls: &Tls) -> Response {
    match guard.metrics.render(|registry| register_current(guard, tls, registry)) {
        Ok(text) => ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn register_current(guard: &Guard, tls: &Tls, registry: &mut Registry) {
    // The mode is the policy's, whatever a pause makes of it.
    let policy_mode = guard.policy.borrow().mode;
    let is_paused = guard.pause.lasts_until(Timestamp::now()).is_some();
    // A gauge, since scrapers of the older text format refuse the type `info`.
    let build: Family<Labels<1>, Gauge> = register(registry, "build_info", "The running version");
    build.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
    let modes: Family<Labels<1>, Gauge> = register(registry, "mode", "1 for the policy's mode");
    for mode in [Mode::Enforce, Mode::Warn, Mode::Audit] {
        modes.get_or_create(&[("mode", mode.as_str())]).set((mode == policy_mode).into());
    }
    registry.register("paused", "1 during a pause", ConstGauge::new(i64::from(is_paused)));
    let expiry = ConstGauge::new(tls.not_after().as_second());
    registry.register("certificate_expiry_timestamp_seconds", "When the served certificate expires", expiry);
    registry.register("audit_lines_lost", "Lines that never reached stdout", ConstCounter::new(guard.trail.log.lost()));
    guard.engine.source().reads().register(registry);
    register_index(guard.engine.source().index(), registry);
    if let Some(shared) = guard.engine.holds().shared() {
        register_holds(shared, registry);
    }
    if let Some(undo) = &guard.undo {
        register_undo(undo, registry);
    }
}

fn register_undo(undo: &Undo, registry: &mut Registry) {
    let Figures { mistakes, bytes, kept, overdue, left, volume_bytes } = undo.figures();
    let volumes: Family<Labels<1>, Gauge> = register(registry, "undo_volumes", "Volumes that are retained for undo");
    for (state, count) in [("kept", kept), ("overdue", overdue), ("left", left)] {
        volumes.get_or_create(&[("state", state)]).set(gauge_value(count));
    }
    registry.register("undo_volume_bytes", "The capacity of those volumes", ConstGauge::new(gauge_value(volume_bytes)));
    registry.register("undo_mistakes", "Mistakes whose objects are saved", ConstGauge::new(gauge_value(mistakes)));
    registry.register("undo_saved_bytes", "The room that they take", ConstGauge::new(gauge_value(bytes)));
    registry.register("undo_failures", "Deletes and changes that were not saved in full", undo.failures.clone());
    registry.register("undo_evictions", "Mistakes whose objects were removed to make room", undo.evictions.clone());
}

fn register_holds(shared: &Shared, registry: &mut Registry) {
    let holds: Family<Labels<2>, Gauge> = register(registry, "holds", "Plans and budgets in the shared state");
    let stored = shared.last_seen();
    for rule in [RuleId::MassTeardown, RuleId::DeleteBudget] {
        for state in [HoldState::Held, HoldState::Released, HoldState::Counting] {
            let plans = stored.table.0.values().filter(|hold| !hold.is_inheritance());
            let found = plans.filter(|hold| hold.rule == rule && hold.state() == state);
            holds.get_or_create(&[("rule", rule.as_str()), ("state", state.into())]).set(gauge_value(found.count()));
        }
    }
    registry.register("hold_failures", "Deletes that could not be counted, and so passed", shared.failures.clone());
}

fn register_index(index: &Index, registry: &mut Registry) {
    let health: Family<Labels<3>, Gauge> = register(registry, "index_health", "1 for the state of each watch");
    let items: Family<Labels<2>, Gauge> = register(registry, "index_records", "Records and namespaces in the index");
    let unreadable: Family<Labels<2>, Gauge> = register(registry, "index_unreadable_records", "Undecodable records");
    for report in index.report() {
        let tool = ("tool", report.watch.tool().map_or("kubernetes", Tool::id));
        let kind = ("kind", report.watch.kind().1);
        for state in Health::iter() {
            health.get_or_create(&[tool, kind, ("state", state.into())]).set((state == report.health).into());
        }
        items.get_or_create(&[tool, kind]).set(gauge_value(report.items));
        unreadable.get_or_create(&[tool, kind]).set(gauge_value(report.unreadable));
    }
    // One series for all kinds that hold data, which can be hundreds.
    let (worst, holders) = index.report_holders();
    let labels = [("tool", "data"), ("kind", "*")];
    for state in Health::iter() {
        health.get_or_create(&[labels[0], labels[1], ("state", state.into())]).set((state == worst).into());
    }
    items.get_or_create(&labels).set(gauge_value(holders));
    let tracked = ConstGauge::new(gauge_value(index.tracked_objects()));
    registry.register("index_tracked_objects", "Objects that some record lists", tracked);
}
