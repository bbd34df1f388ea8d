//! What a benchmark found: the model behind its table, its JSON and its page.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Comparison, Finding, Load, Workload};
use crate::outcome::{ExitStatus, TargetInfo};

/// Rises when a field of the JSON report is removed or changes its meaning.
pub(super) const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Benchmark {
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

impl Benchmark {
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

    pub fn has(&self, status: Status) -> bool {
        self.workloads.iter().any(|result| result.status == status)
    }

    /// Whether the comparison, if there is one, has such a finding.
    pub fn found(&self, finding: Finding) -> bool {
        self.comparison
            .iter()
            .flat_map(|with| &with.changes)
            .any(|change| change.finding == finding)
    }

    pub(super) fn measurement(&self, workload: Workload) -> Option<&Measurement> {
        self.workloads.iter().find(|result| result.workload == workload)?.measurement.as_ref()
    }

    /// Sets the exit status. A failure outranks a doubt, and skips alone establish nothing.
    pub(super) fn conclude(&mut self) {
        let doubted = self.has(Status::Error) || self.found(Finding::Inconclusive);
        let unfinished = self.interrupted || !self.leftovers.is_empty();
        self.exit_status = if self.has(Status::Failed) || self.found(Finding::Regressed) {
            ExitStatus::Failed
        } else if doubted || unfinished || !self.has(Status::Measured) {
            ExitStatus::NotEstablished
        } else {
            ExitStatus::Conforms
        };
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadResult {
    pub workload: Workload,
    pub status: Status,
    /// Why it was skipped, or could not be finished.
    pub reason: Option<String>,
    pub fault: Option<Fault>,
    pub measurement: Option<Measurement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Measured,
    Failed,
    Skipped,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub limited_by: Limit,
    /// The share of the time, from 0 to 1, in which the client's threads had work.
    pub client_busy: f64,
    /// The 429s that were waited out, warm-up included.
    pub throttled: u64,
    /// Operations that were due under `--rate`, and were still waiting for a connection at the end.
    pub unsent: u64,
    /// Pairs of a time in seconds, and the items a second in the slice that ends then.
    pub timeline: Vec<(f64, f64)>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latency {
    pub samples: u64,
    pub p50: u64,
    pub p99: u64,
    pub p99_9: u64,
    pub max: u64,
    /// Pairs of a quantile and its latency, as far into the tail as the samples reach.
    pub curve: Vec<(f64, u64)>,
}

/// What kept the throughput from being higher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// The client was waiting for answers: from the server, or across the network.
    #[default]
    #[strum(to_string = "server")]
    Server,
    #[strum(to_string = "client")]
    Client,
    #[strum(to_string = "429s")]
    RateLimit,
    #[strum(to_string = "--rate")]
    RequestedRate,
}
