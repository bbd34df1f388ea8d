//! The workload that queues tasks and runs none. Each that was acknowledged must then be on the board, once.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use serde::Deserialize;
use serde_json::json;

use super::driver::{Operation, drive};
use super::meter::Meter;
use super::verify::Halt;
use super::{Bench, Fault, FaultKind, Measurement};
use crate::client::UnrecordedCall;
use crate::outcome::Stop;
use crate::setup::{Agent, Project, held};

const BOARD_PAGE: usize = 100;
/// A listing may pass over rows whose timestamps tie, so this many that it lacks are asked for by id.
const MAX_LOOKUPS: usize = 200;
const NOT_HELD: &str = "the deployment starts tasks that are held by both a pause and not_before";

#[derive(Deserialize)]
struct Task {
    id: String,
    status: String,
}

#[derive(Deserialize)]
struct Acknowledgement {
    task: Task,
}

#[derive(Deserialize)]
struct Board {
    items: Vec<Task>,
    next_cursor: Option<String>,
}

pub(super) async fn measure(
    bench: &Bench,
    project: &Project,
    agents: Vec<Agent>,
) -> Result<Measurement, Halt> {
    let costs_money = project.capabilities().max_spend_micro_usd.is_some();
    let mut queued: HashMap<usize, Vec<String>> = HashMap::new();
    for agent in &agents {
        agent.pause().await?;
    }
    if costs_money {
        queued.insert(0, vec![try_one(project, &agents[0]).await?]);
    }
    let mut senders = Vec::new();
    for (board, agent) in agents.iter().enumerate().cycle().take(bench.load.connections) {
        let call = agent.send_job(held(json!({}))).unrecorded()?;
        senders.push(Sender { call, board, ids: Vec::new(), body: Vec::new() });
    }
    let (measured, senders) = drive(bench, senders, bench.load.requests).await?;
    for sender in senders {
        queued.entry(sender.board).or_default().extend(sender.ids);
    }
    for (board, ids) in queued {
        verify(&agents[board], &ids).await?;
        // With no money to count, this spares the end of the visit from reading a long board again.
        if !costs_money && !project.settings().keep {
            agents[board].delete().read().await?;
        }
    }
    Ok(measured)
}

/// Sees one task stay where it is, before many are sent. Returns its id.
async fn try_one(project: &Project, agent: &Agent) -> Result<String, Stop> {
    let task = agent.hold(json!({})).await?;
    project.wait_out_quiet_period().await;
    let is_held = agent.reread(&task).await?.at("status").is("queued");
    if is_held { Ok(task.id()?.to_owned()) } else { Err(Stop::skip(NOT_HELD)) }
}

struct Sender {
    call: UnrecordedCall,
    board: usize,
    ids: Vec<String>,
    body: Vec<u8>,
}

impl Operation for Sender {
    async fn perform(&mut self, due: Instant, meter: &mut Meter) -> Result<(), Halt> {
        self.call.read(None, &mut self.body).await?;
        meter.record(due, Instant::now(), 1, self.body.len());
        let wrapped = serde_json::from_slice(&self.body).map(|answer: Acknowledgement| answer.task);
        let task = wrapped.or_else(|_| serde_json::from_slice(&self.body));
        self.ids
            .push(task.map_err(|cause| self.call.unreadable(&format!("is no task: {cause}")))?.id);
        Ok(())
    }
}

async fn verify(agent: &Agent, acknowledged: &[String]) -> Result<(), Halt> {
    let fault =
        |kind, detail: &str| Err(Fault { kind, seq: None, detail: detail.to_owned() }.into());
    let sent: HashSet<_> = acknowledged.iter().collect();
    if sent.len() < acknowledged.len() {
        return fault(FaultKind::Repeated, "two tasks were acknowledged with one id");
    }
    let listed = list(agent, sent.len()).await?;
    if listed.iter().any(|id| !sent.contains(id)) {
        return fault(
            FaultKind::Repeated,
            "the board holds a task beside those that were acknowledged",
        );
    }
    for id in sent.into_iter().filter(|&id| !listed.contains(id)).take(MAX_LOOKUPS) {
        match agent.task(id).read().await {
            Err(error) if error.status() == Some(404) => {
                return fault(
                    FaultKind::Lost,
                    &format!("a task was acknowledged and is gone: {error}"),
                );
            }
            found => drop(found?),
        }
    }
    Ok(())
}

/// The ids on the board, until there are more than `expected` or a page brings no new one.
async fn list(agent: &Agent, expected: usize) -> Result<HashSet<String>, Halt> {
    let call = agent.tasks().query("limit", BOARD_PAGE).unrecorded()?;
    let (mut ids, mut cursor, mut body) = (HashSet::new(), None::<String>, Vec::new());
    loop {
        call.read(cursor.as_deref().map(|cursor| ("cursor", cursor)), &mut body).await?;
        let board: Board = serde_json::from_slice(&body)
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
