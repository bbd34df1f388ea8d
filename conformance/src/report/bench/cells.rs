//! The rows of the two tables, which every format shares.

use super::numbers::{amount, time};
use crate::bench::{Measurement, Metric, MetricChange, Workload, WorkloadResult};

pub const COLUMNS: [&str; 8] =
    ["throughput", "spread", "p50", "p99", "p99.9", "samples", "client busy", "limited by"];
pub const CHANGE_COLUMNS: [&str; 5] = ["metric", "earlier", "now", "change", "interval"];

pub fn name(result: &WorkloadResult) -> String {
    with_connections(result.workload, result.connections)
}

/// One for each of [`COLUMNS`].
pub fn figures(result: &WorkloadResult, measured: &Measurement) -> [String; 8] {
    let latency = &measured.latency_us;
    let percentile = |micros: u64, samples: u64| {
        let mark = if latency.samples < samples { "*" } else { "" };
        measured.latency().map(|_| format!("{mark}{}", time(micros as f64)))
    };
    let rate = measured.items_per_s.map(|rate| throughput(result.workload, rate));
    [
        rate.or_else(|| Some("sample too small".to_owned())),
        measured.spread().map(|spread| format!("±{:.0}%", spread * 100.0)),
        percentile(latency.p50, 1),
        percentile(latency.p99, 100),
        percentile(latency.p99_9, 1_000),
        Some(latency.samples.to_string()),
        measured.items_per_s.map(|_| format!("{:.0}%", measured.client_busy * 100.0)),
        measured.limited_by.map(|bottleneck| bottleneck.to_string()),
    ]
    .map(Option::unwrap_or_default)
}

pub fn change_name(change: &MetricChange) -> String {
    with_connections(change.workload, change.connections)
}

/// One for each of [`CHANGE_COLUMNS`].
pub fn change_figures(change: &MetricChange) -> [String; 5] {
    let figure = |value| match change.metric {
        Metric::Throughput => throughput(change.workload, value),
        Metric::P50 | Metric::P99 => time(value),
    };
    [
        Some(change.metric.to_string()),
        change.earlier.map(figure),
        change.now.map(figure),
        change.percent().map(|percent| format!("{percent:+.0}%")),
        change.interval_percent.map(|(low, high)| format!("{low:+.0}% to {high:+.0}%")),
    ]
    .map(Option::unwrap_or_default)
}

fn with_connections(workload: Workload, connections: Option<usize>) -> String {
    connections.map_or_else(|| workload.to_string(), |count| format!("{workload} ×{count}"))
}

fn throughput(workload: Workload, per_second: f64) -> String {
    format!("{} {}/s", amount(per_second), workload.unit())
}
