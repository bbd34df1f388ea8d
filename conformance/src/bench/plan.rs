//! What a run is to measure: the deployment, the workloads and the load.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::client::Client;
use crate::setup::{Capabilities, Settings};

pub struct BenchPlan {
    pub client: Client,
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub workloads: Vec<Workload>,
    pub load: Load,
    pub interrupt: CancellationToken,
}

impl BenchPlan {
    /// The workloads that need nothing but a log that is already there, and the others.
    pub(super) fn readers_and_writers(&self) -> (Vec<Workload>, Vec<Workload>) {
        use Workload::{CatchUp, Replay, ReplayKind, ReplayTask};
        self.workloads.iter().partition(|w| matches!(w, Replay | ReplayKind | ReplayTask | CatchUp))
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

/// All that shapes the figures. Two runs are comparable only if this is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    /// An existing agent, whose log is replayed in place of logs that the run fills.
    pub agent: Option<String>,
    pub connections: usize,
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
    pub duration_ms: u64,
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

    /// Light and bounded, unless the deployment says that its model is simulated.
    pub fn default_for(deployment: &Capabilities) -> Self {
        let simulated = deployment.simulated_model;
        Self {
            agent: None,
            connections: if simulated { 16 } else { 2 },
            followers: if simulated { 100 } else { 8 },
            logs: if simulated { 4 } else { 1 },
            events: 20_000,
            page_size: 100,
            kind: None,
            rate: None,
            warm_up_ms: 1_000,
            duration_ms: if simulated { 3_000 } else { 10_000 },
            requests: (!simulated).then_some(200),
            tasks: (!simulated).then_some(4),
            threads: Self::default_threads(),
        }
    }
}
