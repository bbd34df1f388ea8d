//! One run of the benchmark: on agents that it makes, or on the one that `--agent` names.

use std::sync::Arc;
use std::time::Instant;

use super::collector::ResultCollector;
use super::prepare::{fill_logs, obstacle, with_agents};
use super::rounds::{self, ReadyWorkload};
use super::verify::Result;
use super::{BenchPlan, BenchReport, Workload, enqueue, produce, replay};
use crate::client::{AgentClient, Evidence, Method, Reply, Request, RequestInterceptor};
use crate::outcome::Stop;
use crate::setup::{Agent, Deployment, Project};

/// It reads the busy time of the Tokio runtime that it is on, so give it its own, with worker threads. `progress` is told
/// the run's id, and each step as it starts.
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
    report.calls_per_minute = plan.client.pacer().calls_per_minute();
    report.machine_free = results.machine_free();
    report.workloads = results.finish();
    report.interrupted = plan.interrupt.is_cancelled();
    report.duration_ms = started.elapsed().as_millis() as u64;
    report.set_exit_status();
    Ok(report)
}

/// All workloads take turns if their agents fit beside each other. Under a spend limit the groups follow each other,
/// so that the tasks of one have been stopped and counted before the next begins.
async fn measure_on_new_agents(results: &ResultCollector<'_>, deployment: &Arc<Deployment>) {
    let groups: Vec<_> = results.plan.groups().collect();
    if groups.len() > 1 && !results.plan.has_spend_limit() {
        // What this cannot set up is tried again below, where its error is reported.
        _ = measure_together(results, deployment, &groups).await;
    }
    for group in groups {
        if !results.has_all(group)
            && let Err(stop) = measure_together(results, deployment, &[group]).await
        {
            results.end_unmeasured(group, stop.into());
        }
    }
}

async fn measure_together(
    results: &ResultCollector<'_>,
    deployment: &Arc<Deployment>,
    groups: &[&[Workload]],
) -> Result<(), Stop> {
    let work = async |project: Project, agents: Vec<Vec<Agent>>| {
        let mut ready = Vec::new();
        for (group, agents) in groups.iter().zip(agents) {
            match set_up(results, group, &project, agents).await {
                Ok(workloads) => ready.extend(workloads),
                Err(error) => results.end_unmeasured(group, error),
            }
        }
        rounds::measure(results, ready).await;
    };
    with_agents(results.plan, deployment, groups, work).await
}

async fn set_up(
    results: &ResultCollector<'_>,
    group: &[Workload],
    project: &Project,
    agents: Vec<Agent>,
) -> Result<Vec<ReadyWorkload>> {
    let plan = results.plan;
    match *group {
        [Workload::Enqueue] => Ok(vec![enqueue::set_up(plan, project, agents).await?]),
        [workload] if workload.runs_tasks() => {
            Ok(vec![produce::set_up(plan, workload, project, agents)?])
        }
        _ => {
            (results.progress)("Filling the logs");
            let note = fill_logs(plan, project, &agents).await?;
            let logs = agents.iter().map(|agent| AgentClient::clone(agent)).collect();
            replay::set_up(results, group, logs, note).await
        }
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
    for group in plan.groups() {
        let ready = match obstacle(plan, &plan.capabilities, &[group]) {
            Some(stop) => Err(stop.into()),
            None => replay::set_up(results, group, vec![agent.clone()], None).await,
        };
        match ready {
            Ok(ready) => rounds::measure(results, ready).await,
            Err(error) => results.end_unmeasured(group, error),
        }
    }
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
