//! The workload that queues tasks and runs none. Each that was acknowledged must then be on the board, once.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::driver::Operation;
use super::recorder::{Arrival, Recorder};
use super::rounds::ReadyWorkload;
use super::verify::Result;
use super::{BenchPlan, Fault, FaultKind, Workload};
use crate::client::UnrecordedCall;
use crate::outcome::Stop;
use crate::setup::{Agent, Project, held};

const BOARD_PAGE: usize = 100;
/// A listing may pass over rows whose timestamps tie, so this many that it lacks are asked for by id.
const MAX_LOOKUPS: usize = 200;
const NOT_HELD: &str = "the deployment starts tasks that are held by both a pause and not_before";

#[derive(Deserialize)]
struct TaskSummary {
    id: String,
    status: String,
}

#[derive(Deserialize)]
struct Acknowledgement {
    task: TaskSummary,
}

#[derive(Deserialize)]
struct TaskPage {
    items: Vec<TaskSummary>,
    next_cursor: Option<String>,
}

/// The ids of the tasks that were acknowledged for one agent.
type Acknowledged = Arc<Mutex<Vec<String>>>;

pub(super) async fn set_up(
    plan: &BenchPlan,
    project: &Project,
    agents: Vec<Agent>,
) -> Result<ReadyWorkload> {
    let mut boards = Vec::new();
    for agent in agents {
        agent.pause().await?;
        boards.push((agent, Acknowledged::default()));
    }
    if let Some((agent, ids)) = boards.first().filter(|_| plan.has_spend_limit()) {
        let id = check_one_stays_queued(project, agent).await?;
        ids.lock().push(id);
    }
    let mut senders = Vec::new();
    for (agent, ids) in boards.iter().cycle().take(plan.load.connections) {
        let call = agent.send_job(held(json!({}))).unrecorded()?;
        senders.push(TaskSender { call, ids: Arc::clone(ids), body: Vec::new() });
    }
    // With no money to count, this spares the clean-up from reading a long board again.
    let deletes = !plan.has_spend_limit() && !project.settings().keep;
    let mut ready = ReadyWorkload::new(Workload::Enqueue, senders);
    ready.last_check = Some(Box::pin(async move {
        for (agent, ids) in boards {
            let ids = std::mem::take(&mut *ids.lock());
            verify(&agent, &ids).await?;
            if deletes {
                agent.delete().read().await?;
            }
        }
        Ok(())
    }));
    Ok(ready)
}

/// Sees one task stay where it is, before many are sent. Returns its id.
async fn check_one_stays_queued(project: &Project, agent: &Agent) -> Result<String, Stop> {
    let task = agent.hold(json!({})).await?;
    project.wait_out_quiet_period().await;
    let is_held = agent.reread(&task).await?.at("status").is("queued");
    if is_held { Ok(task.id()?.to_owned()) } else { Err(Stop::skip(NOT_HELD)) }
}

struct TaskSender {
    call: UnrecordedCall,
    ids: Acknowledged,
    body: Vec<u8>,
}

impl Operation for TaskSender {
    async fn run(&mut self, due: Instant, recorder: &mut Recorder) -> Result<()> {
        let held_back = self.call.read(None, &mut self.body).await?;
        recorder.record(due, &Arrival::now(held_back, self.body.len()), 1);
        let wrapped = serde_json::from_slice(&self.body).map(|answer: Acknowledgement| answer.task);
        let task = wrapped.or_else(|_| serde_json::from_slice(&self.body));
        let task = task.map_err(|cause| self.call.unreadable(&format!("is no task: {cause}")))?;
        self.ids.lock().push(task.id);
        Ok(())
    }
}

async fn verify(agent: &Agent, acknowledged: &[String]) -> Result<()> {
    let fault =
        |kind, detail: &str| Err(Fault { kind, seq: None, detail: detail.to_owned() }.into());
    let sent: HashSet<_> = acknowledged.iter().collect();
    if sent.len() < acknowledged.len() {
        return fault(FaultKind::Repeated, "two tasks were acknowledged with one id");
    }
    let listed = list(agent, sent.len()).await?;
    if listed.iter().any(|id| !sent.contains(id)) {
        let detail = "the board holds a task beside those that were acknowledged";
        return fault(FaultKind::Repeated, detail);
    }
    for id in sent.into_iter().filter(|&id| !listed.contains(id)).take(MAX_LOOKUPS) {
        match agent.task(id).read().await {
            Err(error) if error.status() == Some(404) => {
                let detail = format!("a task was acknowledged and is gone: {error}");
                return fault(FaultKind::Lost, &detail);
            }
            found => drop(found?),
        }
    }
    Ok(())
}

/// The ids on the board, until there are more than `expected` or a page brings no new one.
async fn list(agent: &Agent, expected: usize) -> Result<HashSet<String>> {
    let call = agent.tasks().query("limit", BOARD_PAGE).unrecorded()?;
    let (mut ids, mut cursor, mut body) = (HashSet::new(), None::<String>, Vec::new());
    loop {
        call.read(cursor.as_deref().map(|cursor| ("cursor", cursor)), &mut body).await?;
        let board: TaskPage = serde_json::from_slice(&body)
            .map_err(|cause| call.unreadable(&format!("is no page of tasks: {cause}")))?;
        if board.items.iter().any(|task| task.status != "queued") {
            return Err(Stop::error(NOT_HELD).into());
        }
        let known = ids.len();
        ids.extend(board.items.into_iter().map(|task| task.id));
        cursor = board.next_cursor.filter(|cursor| !cursor.is_empty());
        if cursor.is_none() || ids.len() == known || ids.len() > expected {
            return Ok(ids);
        }
    }
}
