//! Labels and registration, for every file that defines metrics.

use prometheus_client::registry::Registry;

/// Label values are `'static`, so that no text from the cluster can become one.
pub type Labels<const N: usize> = [(&'static str, &'static str); N];

/// Registers a new metric, and returns a handle to it.
pub fn register<M>(registry: &mut Registry, name: &str, help: &str) -> M
where
    M: prometheus_client::registry::Metric + Clone + Default,
{
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// A count as a gauge takes it.
pub fn gauge_value(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
