//! What a run is to measure: the deployment, the workloads and the load.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::client::Client;
use crate::setup::{Capabilities, Settings};

/// Under a lower rate limit, setting up the load for a simulated model would take minutes.
const AMPLE_CALLS_PER_MINUTE: u32 = 6_000;

pub struct BenchPlan {
    pub client: Client,
    pub settings: Settings,
    pub capabilities: Capabilities,
    /// In the order of their declaration.
    pub workloads: Vec<Workload>,
    pub load: Load,
    pub interrupt: CancellationToken,
}

impl BenchPlan {
    /// The workloads that share agents: all the readers, and then each of the others alone.
    pub(super) fn groups(&self) -> impl Iterator<Item = &[Workload]> {
        self.workloads.chunk_by(|first, second| first.only_reads() && second.only_reads())
    }

    pub(super) fn has_spend_limit(&self) -> bool {
        self.capabilities.max_spend_micro_usd.is_some()
    }

    /// Under a spend limit each task is counted before the next is sent. So the overshoot is one task.
    pub(super) fn tasks_at_once(&self) -> usize {
        if self.has_spend_limit() { 1 } else { self.load.connections }
    }

    pub(super) fn agents_of(&self, workload: Workload) -> usize {
        match workload {
            Workload::FanOut => 1,
            Workload::Produce => self.tasks_at_once(),
            Workload::Enqueue => self.load.logs.min(self.load.connections),
            _ => self.load.logs,
        }
    }

    /// One for each measurement of the workload. None stands for all its connections, if it has only one measurement.
    pub(super) fn connection_counts(&self, workload: Workload) -> Vec<Option<usize>> {
        let is_serial =
            workload == Workload::FanOut || (workload.runs_tasks() && self.has_spend_limit());
        match &self.load.connection_counts {
            counts if is_serial || counts.is_empty() => vec![None],
            counts => counts.iter().copied().map(Some).collect(),
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Workload {
    Replay,
    ReplayKind,
    ReplayTask,
    CatchUp,
    FanOut,
    Produce,
    Enqueue,
}

impl Workload {
    /// Whether it needs nothing but a log that is already there.
    pub(super) fn only_reads(self) -> bool {
        matches!(self, Self::Replay | Self::ReplayKind | Self::ReplayTask | Self::CatchUp)
    }

    pub fn runs_tasks(self) -> bool {
        matches!(self, Self::FanOut | Self::Produce)
    }

    /// What its throughput counts.
    pub fn unit(self) -> &'static str {
        if self == Self::Enqueue { "tasks" } else { "events" }
    }

    /// What its latency is the time of.
    pub fn operation(self) -> &'static str {
        match self {
            Self::Replay => "a page",
            Self::ReplayKind => "a page, filtered by kind",
            Self::ReplayTask => "a page, filtered by task",
            Self::CatchUp => "a whole log, over SSE",
            Self::FanOut => "a task, to each follower",
            Self::Produce => "a task, to its last event",
            Self::Enqueue => "a POST, to its 202",
        }
    }
}

/// All that shapes the figures. Two runs are comparable only if this is the same, but for `rounds`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// An existing agent, whose log is replayed in place of logs that the run fills.
    pub agent: Option<String>,
    /// The most, if there are several `connection_counts`.
    pub connections: usize,
    /// Rising. Empty if there is only one.
    #[serde(default)]
    pub connection_counts: Vec<usize>,
    pub followers: usize,
    pub logs: usize,
    /// About how many events a simulated model writes to each log.
    pub events: u64,
    pub page_size: usize,
    /// None picks the kind whose share of the log is nearest to 1%.
    pub kind: Option<String>,
    /// Operations a second. None sends each as soon as the one before it is answered.
    pub rate: Option<f64>,
    pub warm_up_ms: u64,
    /// Of all the rounds of one measurement together.
    pub duration_ms: u64,
    /// 0 in a report from before there were rounds.
    #[serde(default)]
    pub rounds: usize,
    /// The most operations, warm-up included, of a workload that calls no model.
    pub requests: Option<u64>,
    /// The most tasks that fill one log, and that one workload runs.
    pub tasks: Option<u64>,
    /// The client's own.
    pub threads: usize,
}

impl Load {
    /// Half the cores. The other half is left to a server on the same machine.
    pub fn default_threads() -> usize {
        std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2))
    }

    /// Light and bounded, unless the deployment says that its model is simulated and has no tight rate limit.
    pub fn default_for(deployment: &Capabilities, calls_per_minute: Option<u32>) -> Self {
        let is_heavy = deployment.simulated_model
            && calls_per_minute.is_none_or(|limit| limit >= AMPLE_CALLS_PER_MINUTE);
        Self {
            agent: None,
            connections: if is_heavy { 16 } else { 2 },
            connection_counts: Vec::new(),
            followers: if is_heavy { 100 } else { 8 },
            logs: if is_heavy { 4 } else { 1 },
            events: 20_000,
            page_size: 100,
            kind: None,
            rate: None,
            warm_up_ms: 1_000,
            duration_ms: if is_heavy { 3_000 } else { 10_000 },
            rounds: 10,
            requests: (!is_heavy).then_some(200),
            tasks: (!is_heavy).then_some(4),
            threads: Self::default_threads(),
        }
    }

    /// The count at which a measurement of the workload ends, warm-up included.
    pub(super) fn max_operations(&self, workload: Workload) -> Option<u64> {
        if workload.runs_tasks() { self.tasks } else { self.requests }
    }
}
