//! Makes the agents and the logs that the workloads need, within the spend guard, and removes them afterwards.
//!
//! Under a spend limit one task runs at a time, and is counted before the next is sent. So the overshoot is one task.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::session::Session;
use super::{Load, Workload, enqueue, live, replay};
use crate::client::AgentClient;
use crate::outcome::Stop;
use crate::setup::{Agent, Deployment, Need, Project, Requirements};

/// Below the documented limit of 25. More are spread over further child projects.
const AGENTS_PER_PROJECT: usize = 20;
/// With the events around them a turn has about 100, so each kind that it has once is 1% of the log.
const DELTAS_PER_TURN: u64 = 96;
const EVENTS_PER_TURN: u64 = 100;
const MAX_TURNS: u64 = 10;
/// The cap of an agent on a simulated model, when there is no spend limit.
const BOUNDLESS_MICRO_USD: u64 = 1_000_000_000_000_000;
/// Room for one more call's reserve, so that it is the guard that ends the work and not the agent's cap.
const CAP_MARGIN_MICRO_USD: u64 = 500_000;

/// A task that writes events.
#[derive(Clone)]
pub(super) struct Job {
    pub body: Value,
    /// How many `text_delta` events it must log. None on a real model.
    pub deltas: Option<u64>,
}

impl Job {
    fn new(project: &Project, turns: u64) -> Self {
        if !project.capabilities().simulated_model {
            let text = "Count from 1 to 50 in digits, on one line. Do not call any tool.";
            return Self { body: json!({"text": text}), deltas: None };
        }
        let script = vec![json!({"text": "tok ", "deltas": DELTAS_PER_TURN}); turns as usize];
        Self { body: json!({"payload": {"script": script}}), deltas: Some(turns * DELTAS_PER_TURN) }
    }
}

fn turns_per_task(load: &Load) -> u64 {
    load.events.div_ceil(EVENTS_PER_TURN).min(MAX_TURNS)
}

pub(super) async fn perform(session: &Session<'_>, deployment: &Arc<Deployment>) {
    let (bench, load) = (session.bench, &session.bench.load);
    let limited = deployment.capabilities.max_spend_micro_usd.is_some();
    let tasks_at_once = if limited { 1 } else { load.connections };
    let readers = session.readers();
    if !readers.is_empty() {
        let work = async |project: Project, agents: Vec<Agent>| {
            (session.progress)("Filling the logs");
            let filling = stream::iter(&agents).map(|agent| fill(&project, agent, load));
            let stops: Vec<_> = filling.buffered(tasks_at_once).try_collect().await?;
            let note =
                stops.into_iter().flatten().next().map(|why| format!("Filled in part: {why}."));
            let logs = agents.iter().map(|agent| AgentClient::clone(agent)).collect();
            replay::perform(session, logs, note.as_slice()).await;
            Ok(())
        };
        visit(session, deployment, &readers, load.logs, work).await;
    }
    for &workload in bench.workloads.iter().filter(|workload| !workload.only_reads()) {
        let (agents, followers, turns) = match workload {
            Workload::FanOut => (1, load.followers, 1),
            Workload::Produce => (tasks_at_once, 1, turns_per_task(load)),
            _ => (load.logs.min(load.connections), 0, 0),
        };
        let work = async |project: Project, agents| {
            let measuring = async {
                if workload == Workload::Enqueue {
                    return enqueue::measure(bench, &project, agents).await;
                }
                live::measure(bench, &project, agents, followers, Job::new(&project, turns)).await
            };
            session.measure(workload, measuring).await;
            Ok(())
        };
        visit(session, deployment, &[workload], agents, work).await;
    }
}

/// Gives `work` this many new agents. If it cannot start or finish, that is the result of its `workloads`.
async fn visit(
    session: &Session<'_>,
    deployment: &Arc<Deployment>,
    workloads: &[Workload],
    count: usize,
    work: impl AsyncFnOnce(Project, Vec<Agent>) -> Result<(), Stop>,
) {
    let spends = workloads != [Workload::Enqueue];
    let mut requirements = Requirements::LIGHT.agents(count).model_tasks(spends.into());
    let Load { warm_up_ms, duration_ms, .. } = session.bench.load;
    requirements.lasts = Duration::from_millis(warm_up_ms + duration_ms) * workloads.len() as u32;
    if count > AGENTS_PER_PROJECT {
        requirements = requirements.needing(Need::OwnProject);
    }
    let unpaid = || deployment.guard.permit_task().err().filter(|_| spends);
    if let Some(obstacle) = deployment.capabilities.obstacle(requirements).or_else(unpaid) {
        return session.settle(workloads, Stop::Skip(obstacle).into());
    }
    let staged = |project: Project| async move {
        let agents = make_agents(&project, count, spends).await?;
        work(project, agents).await
    };
    let (ending, tracker) = deployment.run_tracked(requirements, staged).await;
    if let Err(stop) = ending {
        session.settle(workloads, stop.into());
    }
    deployment.release(&tracker, true).await;
}

async fn make_agents(project: &Project, count: usize, spends: bool) -> Result<Vec<Agent>, Stop> {
    let offers = project.capabilities();
    let cap = match offers.max_spend_micro_usd {
        // A third hold on tasks that must never run.
        _ if !spends => 1,
        Some(limit) => limit.saturating_add(CAP_MARGIN_MICRO_USD).min(BOUNDLESS_MICRO_USD),
        None => BOUNDLESS_MICRO_USD,
    };
    let mut changes = json!({"budget": {"cap_micro_usd": cap}});
    if offers.simulated_model {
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

/// Runs tasks until the log is long enough. Returns what stopped it sooner, if the spend guard did.
async fn fill(project: &Project, agent: &Agent, load: &Load) -> Result<Option<String>, Stop> {
    let turns = turns_per_task(load);
    let job = Job::new(project, turns);
    let needed = load.events.div_ceil(turns * EVENTS_PER_TURN);
    for _ in 0..needed.min(load.tasks.unwrap_or(u64::MAX)) {
        if let Err(refusal) = project.deployment().guard.permit_task() {
            return Ok(Some(refusal));
        }
        agent.complete(job.body.clone()).await?;
    }
    Ok(None)
}
