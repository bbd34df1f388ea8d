//! What a benchmark found: the model behind its table, its JSON and its page.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Comparison, Load, Measurement, MetricVerdict, Workload};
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
    /// The lowest rate limit that was known at the end.
    pub calls_per_minute: Option<u32>,
    /// The share of this machine, from 0 to 1, that other work left free between the rounds. None if there were too
    /// few rounds to compare.
    pub machine_free: Option<f64>,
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
            calls_per_minute: None,
            machine_free: None,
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

    /// Whether it was compared, and that showed neither a regression nor that there is none.
    pub fn is_comparison_open(&self) -> bool {
        use MetricVerdict::{Improved, Inconclusive, Regressed, Steady};
        let has_passed = self.has_finding(Steady) || self.has_finding(Improved);
        self.comparison.is_some()
            && !self.has_finding(Regressed)
            && (self.has_finding(Inconclusive) || !has_passed)
    }

    pub fn measurements(&self) -> impl Iterator<Item = &Measurement> {
        self.workloads.iter().flat_map(|result| &result.measurement)
    }

    /// The results of each workload: one, or one for each count of connections.
    pub fn by_workload(&self) -> impl Iterator<Item = &[WorkloadResult]> {
        self.workloads.chunk_by(|first, second| first.workload == second.workload)
    }

    /// A failure outranks an error, and skips alone establish nothing.
    pub(super) fn set_exit_status(&mut self) {
        let uncertain = self.has(WorkloadStatus::Error) || self.is_comparison_open();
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
    /// Set if the workload was measured at several counts of connections.
    pub connections: Option<usize>,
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
