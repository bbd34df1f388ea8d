//! What a benchmark found: the model behind its table, its JSON and its page.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Latency, Load, Workload};
use crate::outcome::{ExitStatus, TargetInfo};

/// Rises when a field of the JSON report is removed or changes its meaning.
pub(super) const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BenchReport {
    pub schema_version: u32,
    pub harness_version: String,
    /// A debug build is several times slower.
    pub debug_build: bool,
    /// None with `--agent`, which makes nothing.
    pub run_id: Option<String>,
    pub target: TargetInfo,
    pub load: Load,
    pub started_at: DateTime<Utc>,
    pub duration_ms: u64,
    pub spent_micro_usd: u64,
    pub model_tasks: u64,
    pub interrupted: bool,
    pub leftovers: Vec<String>,
    pub exit_status: ExitStatus,
    pub workloads: Vec<WorkloadResult>,
    pub comparison: Option<Comparison>,
}

impl BenchReport {
    pub(super) fn new(target: TargetInfo, load: &Load) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            harness_version: env!("CARGO_PKG_VERSION").to_owned(),
            debug_build: cfg!(debug_assertions),
            run_id: None,
            target,
            load: load.clone(),
            started_at: Utc::now(),
            duration_ms: 0,
            spent_micro_usd: 0,
            model_tasks: 0,
            interrupted: false,
            leftovers: Vec::new(),
            exit_status: ExitStatus::NotEstablished,
            workloads: Vec::new(),
            comparison: None,
        }
    }

    pub fn has(&self, status: WorkloadStatus) -> bool {
        self.workloads.iter().any(|result| result.status == status)
    }

    pub fn has_finding(&self, finding: MetricVerdict) -> bool {
        let mut changes = self.comparison.iter().flat_map(|comparison| &comparison.changes);
        changes.any(|change| change.finding == finding)
    }

    pub(super) fn measurement(&self, workload: Workload) -> Option<&Measurement> {
        self.workloads.iter().find(|result| result.workload == workload)?.measurement.as_ref()
    }

    /// A failure outranks an error, and skips alone establish nothing.
    pub(super) fn set_exit_status(&mut self) {
        let uncertain =
            self.has(WorkloadStatus::Error) || self.has_finding(MetricVerdict::Inconclusive);
        let unfinished = self.interrupted || !self.leftovers.is_empty();
        self.exit_status =
            if self.has(WorkloadStatus::Failed) || self.has_finding(MetricVerdict::Regressed) {
                ExitStatus::Failed
            } else if uncertain || unfinished || !self.has(WorkloadStatus::Measured) {
                ExitStatus::NotEstablished
            } else {
                ExitStatus::Conforms
            };
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadResult {
    pub workload: Workload,
    pub status: WorkloadStatus,
    /// Why it was skipped, or could not be finished.
    pub reason: Option<String>,
    pub fault: Option<Fault>,
    pub measurement: Option<Measurement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WorkloadStatus {
    Measured,
    Failed,
    Skipped,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{kind}: {detail}")]
pub struct Fault {
    pub kind: FaultKind,
    /// None if the event has no known position, and for a task.
    pub seq: Option<i64>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FaultKind {
    Lost,
    Repeated,
    Reordered,
}

/// Of the time after the warm-up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    pub elapsed_s: f64,
    pub operations: u64,
    /// In the workload's [unit](Workload::unit).
    pub items: u64,
    pub items_per_s: f64,
    /// Of the answers' bodies.
    pub bytes: u64,
    pub latency_us: Latency,
    pub limited_by: Bottleneck,
    /// The share of the time, from 0 to 1, in which the client's threads had work.
    pub client_busy: f64,
    /// The 429s that were waited out, warm-up included.
    pub throttled: u64,
    /// Operations that were due under `--rate`, and were still waiting for a connection at the end.
    pub unsent: u64,
    /// Pairs of a time in seconds, and the items a second in the interval that ends then.
    pub timeline: Vec<(f64, f64)>,
    pub notes: Vec<String>,
}

/// What kept the throughput from being higher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    /// The client was waiting for answers: from the server, or across the network.
    #[default]
    #[strum(to_string = "server")]
    Server,
    #[strum(to_string = "client")]
    Client,
    #[strum(to_string = "rate limit")]
    RateLimit,
    #[strum(to_string = "--rate")]
    RequestedRate,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub earlier_started_at: DateTime<Utc>,
    pub threshold_percent: f64,
    pub changes: Vec<MetricChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetricChange {
    pub workload: Workload,
    pub metric: Metric,
    pub earlier: f64,
    /// None if this run did not measure the workload.
    pub now: Option<f64>,
    pub finding: MetricVerdict,
    /// Why it is inconclusive or unjudged.
    pub reason: Option<String>,
}

impl MetricChange {
    pub fn percent(&self) -> Option<f64> {
        Some((self.now? / self.earlier - 1.0) * 100.0)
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
