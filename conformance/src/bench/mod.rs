//! A black-box benchmark of the event log, which verifies every event that it counts.
//!
//! Each workload is an [operation](driver::Operation) that the driver repeats and times. What is made and spent goes
//! through a [visit](Deployment::visit), as a check's does; the repeated reads use bare calls, which keep no evidence.

mod compare;
mod driver;
mod enqueue;
mod follower;
mod live;
mod load;
mod log;
mod meter;
mod pages;
mod replay;
mod results;
mod session;
mod stage;
mod verify;

use std::sync::Arc;
use std::time::Instant;

pub use compare::{Change, Comparison, Earlier, Finding, Metric};
pub use load::{Load, Workload};
pub use results::{
    Benchmark, Fault, FaultKind, Latency, Limit, Measurement, Status, WorkloadResult,
};
use session::Session;
use tokio_util::sync::CancellationToken;

use crate::client::{Client, Evidence, Method, Observer, Reply, Request};
use crate::outcome::Stop;
use crate::setup::{Capabilities, Deployment, Settings};

/// Everything that a run is given. It reads the busy time of the Tokio runtime that it is on, so give it its own.
pub struct Bench {
    pub client: Client,
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub workloads: Vec<Workload>,
    pub load: Load,
    pub interrupt: CancellationToken,
}

impl Bench {
    /// `progress` is told the run's id, and each workload as it starts.
    pub async fn run(self, progress: &dyn Fn(&str)) -> anyhow::Result<Benchmark> {
        let started = Instant::now();
        let mut run = Benchmark::new(self.capabilities.target(&self.client), &self.load);
        let session = Session::new(&self, progress);
        if let Some(agent_id) = &self.load.agent {
            let replays = self.replay_existing(&session, agent_id);
            self.interrupt.run_until_cancelled(replays).await.transpose()?;
        } else {
            let (client, settings) = (self.client.clone(), self.settings.clone());
            let deployment = Deployment::open(client, settings, self.interrupt.clone()).await?;
            run.target = deployment.capabilities.target(&self.client);
            run.run_id = Some(deployment.run_id.to_string());
            progress(&format!("Run {} on {}", deployment.run_id, run.target.url));
            stage::perform(&session, &deployment).await;
            run.leftovers = deployment.close().await;
            run.spent_micro_usd = deployment.guard.spent_micro_usd();
            run.model_tasks = deployment.guard.model_tasks();
        }
        run.workloads = session.results();
        run.interrupted = self.interrupt.is_cancelled();
        run.duration_ms = started.elapsed().as_millis() as u64;
        run.conclude();
        Ok(run)
    }

    async fn replay_existing(&self, session: &Session<'_>, agent_id: &str) -> anyhow::Result<()> {
        let client = self.client.observed_by(Some(Arc::new(ReadOnly)));
        let user_id = self.settings.user_id.as_deref();
        let agent =
            user_id.map_or_else(|| client.clone(), |id| client.for_user(id)).agent(agent_id);
        if let Err(error) = agent.get().read().await {
            let hint = if user_id.is_none() { " (a company's key may need --user-id)" } else { "" };
            anyhow::bail!("cannot read the agent that --agent names{hint}: {error}");
        }
        let writers: Vec<_> = self.workloads.iter().copied().filter(|w| !w.only_reads()).collect();
        session.settle(&writers, Stop::skip("it writes, and --agent only reads").into());
        replay::perform(session, vec![agent], &[]).await;
        Ok(())
    }
}

/// Holds `--agent` to its promise, whatever a workload asks for.
struct ReadOnly;

impl Observer for ReadOnly {
    fn permit(&self, call: &Request) -> Result<(), String> {
        if call.method == Method::GET { Ok(()) } else { Err("--agent only reads".to_owned()) }
    }

    fn observe(&self, _: &Request, _: &Arc<Evidence>, _: Option<&Reply>) {}
}
