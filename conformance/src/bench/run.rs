//! One run of the benchmark: on agents that it makes, or on the one that `--agent` names.

use std::sync::Arc;
use std::time::Instant;

use super::collector::ResultCollector;
use super::prepare::{fill_logs, with_agents};
use super::{BenchPlan, BenchReport, Workload, enqueue, produce, replay};
use crate::client::{AgentClient, Evidence, Method, Reply, Request, RequestInterceptor};
use crate::outcome::Stop;
use crate::setup::{Agent, Deployment, Project};

/// It reads the busy time of the Tokio runtime that it is on, so give it its own. `progress` is told the run's id, and
/// each workload as it starts.
pub async fn run(plan: &BenchPlan, progress: &dyn Fn(&str)) -> anyhow::Result<BenchReport> {
    let started = Instant::now();
    let mut report = BenchReport::new(plan.capabilities.target(&plan.client), &plan.load);
    let results = ResultCollector::new(plan, progress);
    if let Some(agent_id) = &plan.load.agent {
        let replays = replay_existing(&results, agent_id);
        plan.interrupt.run_until_cancelled(replays).await.transpose()?;
    } else {
        let (client, settings) = (plan.client.clone(), plan.settings.clone());
        let deployment = Deployment::open(client, settings, plan.interrupt.clone()).await?;
        report.target = deployment.capabilities.target(&plan.client);
        report.run_id = Some(deployment.run_id.to_string());
        progress(&format!("Run {} on {}", deployment.run_id, report.target.url));
        measure_on_new_agents(&results, &deployment).await;
        report.leftovers = deployment.close().await;
        report.spent_micro_usd = deployment.guard.spent_micro_usd();
        report.model_tasks = deployment.guard.model_tasks();
    }
    report.workloads = results.finish();
    report.interrupted = plan.interrupt.is_cancelled();
    report.duration_ms = started.elapsed().as_millis() as u64;
    report.set_exit_status();
    Ok(report)
}

/// Under a spend limit one task runs at a time, and is counted before the next is sent. So the overshoot is one task.
async fn measure_on_new_agents(results: &ResultCollector<'_>, deployment: &Arc<Deployment>) {
    let (plan, load) = (results.plan, &results.plan.load);
    let limited = deployment.capabilities.max_spend_micro_usd.is_some();
    let tasks_at_once = if limited { 1 } else { load.connections };
    let (readers, writers) = plan.readers_and_writers();
    if !readers.is_empty() {
        let work = async |project: Project, agents: Vec<Agent>| {
            (results.progress)("Filling the logs");
            let note = fill_logs(&project, &agents, load, tasks_at_once).await?;
            let logs = agents.iter().map(|agent| AgentClient::clone(agent)).collect();
            replay::measure_all(results, logs, note.as_slice()).await;
            Ok(())
        };
        with_agents(results, deployment, &readers, load.logs, work).await;
    }
    for workload in writers {
        let agents = match workload {
            Workload::FanOut => 1,
            Workload::Produce => tasks_at_once,
            _ => load.logs.min(load.connections),
        };
        let work = async |project: Project, agents| {
            let measuring = async {
                match workload {
                    Workload::Enqueue => enqueue::measure(plan, &project, agents).await,
                    _ => produce::measure(plan, workload, &project, agents).await,
                }
            };
            results.measure(workload, measuring).await;
            Ok(())
        };
        with_agents(results, deployment, &[workload], agents, work).await;
    }
}

async fn replay_existing(results: &ResultCollector<'_>, agent_id: &str) -> anyhow::Result<()> {
    let plan = results.plan;
    let client = plan.client.observed_by(Some(Arc::new(GetOnlyGuard)));
    let user_id = plan.settings.user_id.as_deref();
    let agent = user_id.map_or_else(|| client.clone(), |id| client.for_user(id)).agent(agent_id);
    if let Err(error) = agent.get().read().await {
        let hint = if user_id.is_none() { " (a company's key may need --user-id)" } else { "" };
        anyhow::bail!("cannot read the agent that --agent names{hint}: {error}");
    }
    let (_, writers) = plan.readers_and_writers();
    results.end_unmeasured(&writers, Stop::skip("it writes, and --agent only reads").into());
    replay::measure_all(results, vec![agent], &[]).await;
    Ok(())
}

/// Refuses every request but a GET, whatever a workload asks for.
struct GetOnlyGuard;

impl RequestInterceptor for GetOnlyGuard {
    fn permit(&self, request: &Request) -> Result<(), String> {
        if request.method == Method::GET { Ok(()) } else { Err("--agent only reads".to_owned()) }
    }

    fn observe(&self, _: &Request, _: &Arc<Evidence>, _: Option<&Reply>) {}
}
