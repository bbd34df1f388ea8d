//! Watches one visit's requests: notes what they make and spend, and withholds those that were not declared.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::agent::{has_ended, is_deferred};
use super::cleanup::{Kind, Made};
use super::{SpendGuard, Stop, Traffic};
use crate::client::{AgentClient, Call, Client, Evidence, Method, Observer, Reply, Seen};

const KEPT_EXCHANGES: usize = 20;

pub struct Tab {
    guard: Arc<SpendGuard>,
    traffic: Arc<Traffic>,
    interrupt: CancellationToken,
    /// Requests under way that would make something.
    pub(super) creating: watch::Sender<usize>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The places for agents that it holds in the shared child project. None if it works elsewhere.
    seats: Option<usize>,
    may_spend: bool,
    exchanges: VecDeque<Arc<Evidence>>,
    made: Vec<Made>,
    agents: BTreeMap<String, Watched>,
    /// Child projects whose conditions were changed through the control routes.
    conditioned: BTreeSet<String>,
    paid_tasks: BTreeSet<String>,
}

/// What is known of an agent that the visit made.
#[derive(Clone)]
pub(super) struct Watched {
    pub routes: AgentClient,
    pub paused: bool,
    pub scheduled: bool,
    /// Whether a task could have reached its board, by request or by hook.
    pub has_work: bool,
    /// The tasks that could run and have not been seen to end.
    pub open_tasks: BTreeSet<String>,
}

impl Tab {
    pub(super) fn new(
        guard: &Arc<SpendGuard>,
        traffic: &Arc<Traffic>,
        interrupt: &CancellationToken,
        seats: Option<usize>,
    ) -> Arc<Self> {
        let (guard, traffic, interrupt) = (guard.clone(), traffic.clone(), interrupt.clone());
        let state = Mutex::new(State { seats, ..State::default() });
        Arc::new(Self { guard, traffic, interrupt, creating: watch::Sender::default(), state })
    }

    pub(super) fn watch(self: &Arc<Self>, client: &Client) -> Client {
        client.observed_by(Some(self.clone()))
    }

    /// The latest exchanges, oldest first.
    pub fn exchanges(&self) -> Vec<Arc<Evidence>> {
        self.state.lock().exchanges.iter().cloned().collect()
    }

    /// How many of its tasks have cost something.
    pub fn paid_tasks(&self) -> u64 {
        self.state.lock().paid_tasks.len() as u64
    }

    pub(super) fn seats(&self) -> Option<usize> {
        self.state.lock().seats
    }

    /// Hands its seats to the caller.
    pub(super) fn leave_seats(&self) -> usize {
        self.state.lock().seats.take().unwrap_or_default()
    }

    pub(super) fn allow_spending(&self, allowed: bool) {
        self.state.lock().may_spend = allowed;
    }

    pub(super) fn agents(&self) -> Vec<Watched> {
        self.state.lock().agents.values().cloned().collect()
    }

    pub(super) fn take_made(&self) -> Vec<Made> {
        std::mem::take(&mut self.state.lock().made)
    }

    pub(super) fn take_conditioned(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.state.lock().conditioned)
    }

    /// Counts what a task's record says that it cost.
    pub(super) fn count(&self, agent_id: &str, task: &Seen) {
        let Ok(id) = task.id() else { return };
        let (spent, ended) =
            (task.at("spent_micro_usd").number().unwrap_or_default() as u64, has_ended(task));
        self.guard.record(format!("{agent_id}/{id}"), spent, ended);
        let mut state = self.state.lock();
        if spent > 0 {
            state.paid_tasks.insert(id.to_owned());
        }
        if let Some(agent) = state.agents.get_mut(agent_id).filter(|_| ended) {
            agent.open_tasks.remove(id);
        }
    }

    fn note_success(&self, call: &Call, resource: &[&str], reply: &Reply) {
        let (client, mut state) = (call.client().observed_by(None), self.state.lock());
        match (call.method().as_str(), resource) {
            ("DELETE", &[collection, id]) => {
                state.made.retain(|made| Some(made.kind) != Kind::at(collection) || made.id != id);
                let gone = state.agents.remove(id);
                self.guard.lose_sight_of(gone.map_or(0, |agent| agent.open_tasks.len() as u64));
            }
            ("POST", &[collection]) => {
                let Some(kind) = Kind::at(collection) else { return };
                let record = reply.record(kind.wrapper());
                let Ok(id) = record.id() else { return self.traffic.lose_a_creation() };
                if kind == Kind::Agent {
                    let mut agent = Watched::new(client.agent(id));
                    agent.scheduled = call.sent_json().get("schedule").is_some();
                    state.agents.insert(id.to_owned(), agent);
                }
                state.made.push(Made { kind, id: id.to_owned(), client });
            }
            ("PATCH", &["agents", id]) => {
                let (Some(agent), sent) = (state.agents.get_mut(id), call.sent_json()) else {
                    return;
                };
                agent.paused = sent["paused"].as_bool().unwrap_or(agent.paused);
                agent.scheduled |= sent.get("schedule").is_some();
            }
            ("POST", &["agents", id, "tasks"]) if state.could_start_work(call) => {
                let task = reply.record("task");
                let open = state.agents.get_mut(id).zip(task.id().ok());
                open.map(|(agent, task_id)| agent.open_tasks.insert(task_id.to_owned()));
            }
            ("PATCH", &["_control", "users", id]) => drop(state.conditioned.insert(id.to_owned())),
            _ => {}
        }
    }
}

impl Watched {
    fn new(routes: AgentClient) -> Self {
        Self {
            routes,
            paused: false,
            scheduled: false,
            has_work: false,
            open_tasks: BTreeSet::new(),
        }
    }
}

impl State {
    /// A task is safe only when it is held twice: its agent is paused, and its `not_before` is far off.
    fn could_start_work(&self, call: &Call) -> bool {
        match (call.method().as_str(), call.resource().as_deref()) {
            ("POST", None) => true,
            ("POST", Some(&["agents", id, "tasks"])) => {
                let (sent, awake) =
                    (call.sent_json(), self.agents.get(id).is_some_and(|agent| !agent.paused));
                sent.is_object() && (awake || !is_deferred(&sent))
            }
            ("POST", Some(&["agents", id, "tasks", _, "reply"])) => {
                self.agents.get(id).is_some_and(|agent| !agent.paused)
            }
            ("PATCH", Some(&["agents", id])) => {
                let has_work = self.agents.get(id).is_some_and(|agent| agent.has_work);
                has_work && call.sent_json()["paused"] == Value::Bool(false)
            }
            _ => false,
        }
    }
}

fn creates(call: &Call) -> Option<Kind> {
    match call.resource().as_deref() {
        Some(&[collection]) if call.method() == Method::POST => Kind::at(collection),
        _ => None,
    }
}

impl Observer for Tab {
    fn permit(&self, call: &Call) -> Result<(), String> {
        if self.interrupt.is_cancelled() {
            return Err(Stop::interrupted().to_string());
        }
        let mut state = self.state.lock();
        if state.could_start_work(call) {
            if !state.may_spend {
                return Err(
                    "it would start a task, and declares no model_tasks or risky_tasks".into()
                );
            }
            self.guard.permit_task()?;
        }
        if let Some(kind) = creates(call) {
            if kind == Kind::Agent && state.seats.is_some_and(|seats| state.agents.len() >= seats) {
                return Err("it would make more agents than it declares".into());
            }
            self.creating.send_modify(|creating| *creating += 1);
        }
        // Marked before the answer, which may never come.
        if let (&Method::POST, Some(&["agents", id, "tasks" | "webhooks"])) =
            (call.method(), call.resource().as_deref())
            && let Some(agent) = state.agents.get_mut(id)
        {
            agent.has_work = true;
        }
        Ok(())
    }

    fn observe(&self, call: &Call, evidence: &Arc<Evidence>, reply: Option<&Reply>) {
        self.traffic.note(call, reply);
        {
            let exchanges = &mut self.state.lock().exchanges;
            exchanges.push_back(Arc::clone(evidence));
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_EXCHANGES));
        }
        if let (Some(resource), Some(reply)) =
            (call.resource(), reply.filter(|reply| reply.is_success()))
        {
            self.note_success(call, &resource, reply);
            if let ["agents", agent_id, "tasks", ..] = resource[..] {
                let is_board = call.method() == Method::GET && resource.len() == 3;
                let tasks = if is_board {
                    reply.rows("items").unwrap_or_default()
                } else {
                    vec![reply.record("task")]
                };
                tasks.iter().for_each(|task| self.count(agent_id, task));
            }
        }
        if creates(call).is_some() {
            if reply.is_none_or(|reply| reply.status >= 500) {
                self.traffic.lose_a_creation();
            }
            self.creating.send_modify(|creating| *creating -= 1);
        }
    }
}
