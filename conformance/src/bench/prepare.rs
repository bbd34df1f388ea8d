//! Makes the agents and the logs that the workloads need, within the spend guard, and removes them afterwards.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{BenchPlan, Load, Workload};
use crate::outcome::Stop;
use crate::setup::{Agent, Capabilities, Deployment, Need, Project, Requirements};

/// Below the documented limit of 25. More are spread over further child projects.
const AGENTS_PER_PROJECT: usize = 20;
/// With the events around them a turn has about 100, so each kind that it has once is 1% of the log.
const DELTAS_PER_TURN: u64 = 96;
pub(super) const EVENTS_PER_TURN: u64 = 100;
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

pub(super) fn tasks_per_log(load: &Load) -> u64 {
    let tasks = load.events.div_ceil(turns_per_task(load) * EVENTS_PER_TURN);
    tasks.min(load.tasks.unwrap_or(u64::MAX))
}

fn spends(group: &[Workload]) -> bool {
    group != [Workload::Enqueue]
}

fn requirements(plan: &BenchPlan, groups: &[&[Workload]]) -> Requirements {
    let agents = groups.iter().map(|group| plan.agents_of(group[0])).sum();
    let has_tasks = groups.iter().any(|group| spends(group));
    let mut requirements = Requirements::LIGHT.agents(agents).model_tasks(has_tasks.into());
    let counts = groups.concat().into_iter().flat_map(|workload| plan.connection_counts(workload));
    requirements.lasts =
        Duration::from_millis(plan.load.warm_up_ms + plan.load.duration_ms) * counts.count() as u32;
    if agents > AGENTS_PER_PROJECT { requirements.needing(Need::OwnProject) } else { requirements }
}

/// Why these groups of workloads cannot be measured together, if that is known beforehand.
pub(super) fn obstacle(
    plan: &BenchPlan,
    offers: &Capabilities,
    groups: &[&[Workload]],
) -> Option<Stop> {
    match plan.load.agent {
        Some(_) if groups.concat().iter().all(|workload| workload.only_reads()) => None,
        Some(_) => Some(Stop::skip("it writes, and --agent only reads")),
        None => offers.obstacle(requirements(plan, groups)),
    }
}

/// Gives `work` new agents for each group.
pub(super) async fn with_agents(
    plan: &BenchPlan,
    deployment: &Arc<Deployment>,
    groups: &[&[Workload]],
    work: impl AsyncFnOnce(Project, Vec<Vec<Agent>>),
) -> Result<(), Stop> {
    let requirements = requirements(plan, groups);
    let over_limit = || deployment.guard.permit_task().err().filter(|_| requirements.tasks() > 0);
    let obstacle = obstacle(plan, &deployment.capabilities, groups);
    if let Some(stop) = obstacle.or_else(|| over_limit().map(Stop::Skip)) {
        return Err(stop);
    }
    let work = |project: Project| async move {
        let agents = make_agents(plan, project.clone(), groups).await?;
        work(project, agents).await;
        Ok(())
    };
    let (ending, tracker) = deployment.run_tracked(requirements, work).await;
    deployment.release(&tracker, true).await;
    ending
}

async fn make_agents(
    plan: &BenchPlan,
    mut project: Project,
    groups: &[&[Workload]],
) -> Result<Vec<Vec<Agent>>, Stop> {
    let (mut by_group, mut made) = (Vec::new(), 0);
    for group in groups {
        let mut agents = Vec::new();
        for _ in 0..plan.agents_of(group[0]) {
            if made > 0 && made % AGENTS_PER_PROJECT == 0 {
                project = project.another_project().await?;
            }
            agents.push(project.agent(agent_settings(project.capabilities(), group)).await?);
            made += 1;
        }
        by_group.push(agents);
    }
    Ok(by_group)
}

fn agent_settings(capabilities: &Capabilities, group: &[Workload]) -> Value {
    let cap = match capabilities.max_spend_micro_usd {
        // Beside the pause and `not_before`, a third guard against running a task.
        _ if !spends(group) => 1,
        Some(limit) => limit.saturating_add(CAP_MARGIN_MICRO_USD).min(UNLIMITED_CAP_MICRO_USD),
        None => UNLIMITED_CAP_MICRO_USD,
    };
    let mut settings = json!({"budget": {"cap_micro_usd": cap}});
    if capabilities.simulated_model {
        settings["limits"] = json!({"maxTurnsPerTask": MAX_TURNS + 1});
    }
    settings
}

/// Runs tasks until each log is long enough. Returns a note for the report, if the spend guard stopped it sooner.
pub(super) async fn fill_logs(
    plan: &BenchPlan,
    project: &Project,
    agents: &[Agent],
) -> Result<Option<String>, Stop> {
    let task = &EventProducingTask::new(project, turns_per_task(&plan.load));
    let fills = stream::iter(agents).map(|agent| async move {
        for _ in 0..tasks_per_log(&plan.load) {
            if let Err(refusal) = project.deployment().guard.permit_task() {
                return Ok(Some(format!("Filled in part: {refusal}.")));
            }
            agent.complete(task.body.clone()).await?;
        }
        Ok::<_, Stop>(None)
    });
    let notes: Vec<_> = fills.buffered(plan.tasks_at_once()).try_collect().await?;
    Ok(notes.into_iter().flatten().next())
}
