//! What a comparison with an earlier run found.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::Workload;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub earlier_started_at: DateTime<Utc>,
    pub earlier_machine_free: Option<f64>,
    pub threshold_percent: f64,
    pub changes: Vec<MetricChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricChange {
    pub workload: Workload,
    pub connections: Option<usize>,
    pub metric: Metric,
    /// None if either sample is too small.
    pub earlier: Option<f64>,
    /// None also if this run did not measure the workload.
    pub now: Option<f64>,
    /// The least and the most by which the deployment's own figure may have changed.
    pub interval_percent: Option<(f64, f64)>,
    pub finding: MetricVerdict,
    /// Why it is inconclusive or unjudged.
    pub reason: Option<String>,
}

impl MetricChange {
    pub fn percent(&self) -> Option<f64> {
        Some(percent(self.now? / self.earlier?))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Metric {
    Throughput,
    P50,
    P99,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MetricVerdict {
    Steady,
    Improved,
    Regressed,
    Inconclusive,
    Unjudged,
}

/// The change that a ratio stands for.
pub(super) fn percent(ratio: f64) -> f64 {
    (ratio - 1.0) * 100.0
}
