//! Makes the agents and the logs that the workloads need, within the spend guard, and removes them afterwards.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::collector::ResultCollector;
use super::{Load, Workload};
use crate::outcome::Stop;
use crate::setup::{Agent, Deployment, Need, Project, Requirements};

/// Below the documented limit of 25. More are spread over further child projects.
const AGENTS_PER_PROJECT: usize = 20;
/// With the events around them a turn has about 100, so each kind that it has once is 1% of the log.
const DELTAS_PER_TURN: u64 = 96;
const EVENTS_PER_TURN: u64 = 100;
const MAX_TURNS: u64 = 10;
/// The cap of an agent on a simulated model, when there is no spend limit.
const UNLIMITED_CAP_MICRO_USD: u64 = 1_000_000_000_000_000;
/// Room for one more call's reserve, so that it is the guard that ends the work and not the agent's cap.
const CAP_MARGIN_MICRO_USD: u64 = 500_000;

/// A task that writes events.
#[derive(Clone)]
pub(super) struct EventProducingTask {
    pub body: Value,
    /// How many `text_delta` events it must log. None on a real model.
    pub deltas: Option<u64>,
}

impl EventProducingTask {
    pub fn new(project: &Project, turns: u64) -> Self {
        if !project.capabilities().simulated_model {
            let text = "Count from 1 to 50 in digits, on one line. Do not call any tool.";
            return Self { body: json!({"text": text}), deltas: None };
        }
        let script = vec![json!({"text": "tok ", "deltas": DELTAS_PER_TURN}); turns as usize];
        Self { body: json!({"payload": {"script": script}}), deltas: Some(turns * DELTAS_PER_TURN) }
    }
}

pub(super) fn turns_per_task(load: &Load) -> u64 {
    load.events.div_ceil(EVENTS_PER_TURN).min(MAX_TURNS)
}

/// Gives `work` this many new agents. If it cannot start or finish, that is the result of its `workloads`.
pub(super) async fn with_agents(
    results: &ResultCollector<'_>,
    deployment: &Arc<Deployment>,
    workloads: &[Workload],
    count: usize,
    work: impl AsyncFnOnce(Project, Vec<Agent>) -> Result<(), Stop>,
) {
    let spends = workloads != [Workload::Enqueue];
    let mut requirements = Requirements::LIGHT.agents(count).model_tasks(spends.into());
    let Load { warm_up_ms, duration_ms, .. } = results.plan.load;
    requirements.lasts = Duration::from_millis(warm_up_ms + duration_ms) * workloads.len() as u32;
    if count > AGENTS_PER_PROJECT {
        requirements = requirements.needing(Need::OwnProject);
    }
    let over_limit = || deployment.guard.permit_task().err().filter(|_| spends).map(Stop::Skip);
    if let Some(obstacle) = deployment.capabilities.obstacle(requirements).or_else(over_limit) {
        return results.end_unmeasured(workloads, obstacle.into());
    }
    let work = |project: Project| async move {
        let agents = make_agents(&project, count, spends).await?;
        work(project, agents).await
    };
    let (ending, tracker) = deployment.run_tracked(requirements, work).await;
    if let Err(stop) = ending {
        results.end_unmeasured(workloads, stop.into());
    }
    deployment.release(&tracker, true).await;
}

async fn make_agents(project: &Project, count: usize, spends: bool) -> Result<Vec<Agent>, Stop> {
    let capabilities = project.capabilities();
    let cap = match capabilities.max_spend_micro_usd {
        // Beside the pause and `not_before`, a third guard against running a task.
        _ if !spends => 1,
        Some(limit) => limit.saturating_add(CAP_MARGIN_MICRO_USD).min(UNLIMITED_CAP_MICRO_USD),
        None => UNLIMITED_CAP_MICRO_USD,
    };
    let mut changes = json!({"budget": {"cap_micro_usd": cap}});
    if capabilities.simulated_model {
        changes["limits"] = json!({"maxTurnsPerTask": MAX_TURNS + 1});
    }
    let (mut agents, mut project) = (Vec::new(), project.clone());
    for index in 0..count {
        if index > 0 && index % AGENTS_PER_PROJECT == 0 {
            project = project.another_project().await?;
        }
        agents.push(project.agent(changes.clone()).await?);
    }
    Ok(agents)
}

/// Runs tasks until each log is long enough. Returns a note for the report, if the spend guard stopped it sooner.
pub(super) async fn fill_logs(
    project: &Project,
    agents: &[Agent],
    load: &Load,
    tasks_at_once: usize,
) -> Result<Option<String>, Stop> {
    let turns = turns_per_task(load);
    let task = &EventProducingTask::new(project, turns);
    let tasks = load.events.div_ceil(turns * EVENTS_PER_TURN).min(load.tasks.unwrap_or(u64::MAX));
    let fills = stream::iter(agents).map(|agent| async move {
        for _ in 0..tasks {
            if let Err(refusal) = project.deployment().guard.permit_task() {
                return Ok(Some(format!("Filled in part: {refusal}.")));
            }
            agent.complete(task.body.clone()).await?;
        }
        Ok::<_, Stop>(None)
    });
    let notes: Vec<_> = fills.buffered(tasks_at_once).try_collect().await?;
    Ok(notes.into_iter().flatten().next())
}
