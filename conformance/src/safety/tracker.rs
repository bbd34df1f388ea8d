//! Watches the requests of one piece of work: notes what they make and spend, and withholds those that were not declared.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::cleanup::{Resource, ResourceKind};
use super::{SpendGuard, Traffic, has_ended, is_deferred};
use crate::client::{AgentClient, Client, Evidence, Method, Observed, Observer, Reply, Request};
use crate::outcome::Stop;

const KEPT_EXCHANGES: usize = 20;

pub struct ResourceTracker {
    /// TrackedAgent by no tracker.
    client: Client,
    guard: Arc<SpendGuard>,
    traffic: Arc<Traffic>,
    interrupt: CancellationToken,
    /// Requests under way that would make something.
    pub creating: watch::Sender<usize>,
    state: Mutex<Tracked>,
}

#[derive(Default)]
struct Tracked {
    /// The places for agents that it holds in the shared child project. None if it works elsewhere.
    slots: Option<usize>,
    may_spend: bool,
    exchanges: VecDeque<Arc<Evidence>>,
    made: Vec<Resource>,
    agents: BTreeMap<String, TrackedAgent>,
    /// Child projects whose conditions were changed through the control routes.
    conditioned: BTreeSet<String>,
    paid_tasks: BTreeSet<String>,
}

/// What is known of an agent that the work made.
#[derive(Clone)]
pub struct TrackedAgent {
    pub routes: AgentClient,
    pub paused: bool,
    pub scheduled: bool,
    /// Whether a task could have reached its board, by request or by hook.
    pub has_work: bool,
    /// The tasks that could run and have not been seen to end.
    pub open_tasks: BTreeSet<String>,
}

impl ResourceTracker {
    pub fn new(
        client: &Client,
        guard: &Arc<SpendGuard>,
        traffic: &Arc<Traffic>,
        interrupt: &CancellationToken,
        slots: Option<usize>,
    ) -> Arc<Self> {
        let (guard, traffic, interrupt) = (guard.clone(), traffic.clone(), interrupt.clone());
        let state = Mutex::new(Tracked { slots, ..Tracked::default() });
        Arc::new(Self {
            client: client.clone(),
            guard,
            traffic,
            interrupt,
            creating: watch::Sender::default(),
            state,
        })
    }

    /// A client on the company's mount, whose requests it watches.
    pub fn watched_client(self: &Arc<Self>) -> Client {
        self.client.observed_by(Some(self.clone()))
    }

    /// The latest exchanges, oldest first.
    pub fn exchanges(&self) -> Vec<Arc<Evidence>> {
        self.state.lock().exchanges.iter().cloned().collect()
    }

    /// How many of its tasks have cost something.
    pub fn paid_tasks(&self) -> u64 {
        self.state.lock().paid_tasks.len() as u64
    }

    pub fn slots(&self) -> Option<usize> {
        self.state.lock().slots
    }

    /// Hands its slots to the caller.
    pub fn leave_slots(&self) -> usize {
        self.state.lock().slots.take().unwrap_or_default()
    }

    pub fn allow_spending(&self, allowed: bool) {
        self.state.lock().may_spend = allowed;
    }

    pub fn agents(&self) -> Vec<TrackedAgent> {
        self.state.lock().agents.values().cloned().collect()
    }

    pub fn take_made(&self) -> Vec<Resource> {
        std::mem::take(&mut self.state.lock().made)
    }

    pub fn take_conditioned(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.state.lock().conditioned)
    }

    /// Counts what a task's record says that it cost.
    pub fn count(&self, agent_id: &str, task: &Observed) {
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

    fn note_success(&self, request: &Request, resource: &[&str], reply: &Reply) {
        let (client, mut state) =
            (self.client.acting_as(request.identity.clone()), self.state.lock());
        match (request.method.as_str(), resource) {
            ("DELETE", &[collection, id]) => {
                state.made.retain(|made| {
                    Some(made.kind) != ResourceKind::at(collection) || made.id != id
                });
                let gone = state.agents.remove(id);
                self.guard.lose_sight_of(gone.map_or(0, |agent| agent.open_tasks.len() as u64));
            }
            ("POST", &[collection]) => {
                let Some(kind) = ResourceKind::at(collection) else { return };
                let record = reply.record(kind.wrapper());
                let Ok(id) = record.id() else { return self.traffic.lose_a_creation() };
                if kind == ResourceKind::Agent {
                    let mut agent = TrackedAgent::new(client.agent(id));
                    agent.scheduled = request.sent_json().get("schedule").is_some();
                    state.agents.insert(id.to_owned(), agent);
                }
                state.made.push(Resource { kind, id: id.to_owned(), client });
            }
            ("PATCH", &["agents", id]) => {
                let (Some(agent), sent) = (state.agents.get_mut(id), request.sent_json()) else {
                    return;
                };
                agent.paused = sent["paused"].as_bool().unwrap_or(agent.paused);
                agent.scheduled |= sent.get("schedule").is_some();
            }
            ("POST", &["agents", id, "tasks"]) if state.could_start_work(request) => {
                let task = reply.record("task");
                let open = state.agents.get_mut(id).zip(task.id().ok());
                open.map(|(agent, task_id)| agent.open_tasks.insert(task_id.to_owned()));
            }
            ("PATCH", &["_control", "users", id]) => drop(state.conditioned.insert(id.to_owned())),
            _ => {}
        }
    }
}

impl TrackedAgent {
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

impl Tracked {
    /// A task is safe only when it is held twice: its agent is paused, and its `not_before` is far off.
    fn could_start_work(&self, request: &Request) -> bool {
        match (request.method.as_str(), request.resource().as_deref()) {
            ("POST", None) => true,
            ("POST", Some(&["agents", id, "tasks"])) => {
                let (sent, awake) =
                    (request.sent_json(), self.agents.get(id).is_some_and(|agent| !agent.paused));
                sent.is_object() && (awake || !is_deferred(&sent))
            }
            ("POST", Some(&["agents", id, "tasks", _, "reply"])) => {
                self.agents.get(id).is_some_and(|agent| !agent.paused)
            }
            ("PATCH", Some(&["agents", id])) => {
                let has_work = self.agents.get(id).is_some_and(|agent| agent.has_work);
                has_work && request.sent_json()["paused"] == Value::Bool(false)
            }
            _ => false,
        }
    }
}

fn creates(request: &Request) -> Option<ResourceKind> {
    match request.resource().as_deref() {
        Some(&[collection]) if request.method == Method::POST => ResourceKind::at(collection),
        _ => None,
    }
}

impl Observer for ResourceTracker {
    fn permit(&self, request: &Request) -> Result<(), String> {
        if self.interrupt.is_cancelled() {
            return Err(Stop::interrupted().to_string());
        }
        let mut state = self.state.lock();
        if state.could_start_work(request) {
            if !state.may_spend {
                return Err(
                    "it would start a task, and declares no model_tasks or risky_tasks".into()
                );
            }
            self.guard.permit_task()?;
        }
        if let Some(kind) = creates(request) {
            if kind == ResourceKind::Agent
                && state.slots.is_some_and(|slots| state.agents.len() >= slots)
            {
                return Err("it would make more agents than it declares".into());
            }
            self.creating.send_modify(|creating| *creating += 1);
        }
        // Marked before the answer, which may never come.
        if let (&Method::POST, Some(&["agents", id, "tasks" | "webhooks"])) =
            (&request.method, request.resource().as_deref())
            && let Some(agent) = state.agents.get_mut(id)
        {
            agent.has_work = true;
        }
        Ok(())
    }

    fn observe(&self, request: &Request, evidence: &Arc<Evidence>, reply: Option<&Reply>) {
        self.traffic.note(request, reply);
        {
            let exchanges = &mut self.state.lock().exchanges;
            exchanges.push_back(Arc::clone(evidence));
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_EXCHANGES));
        }
        if let (Some(resource), Some(reply)) =
            (request.resource(), reply.filter(|reply| reply.is_success()))
        {
            self.note_success(request, &resource, reply);
            if let ["agents", agent_id, "tasks", ..] = resource[..] {
                let is_board = request.method == Method::GET && resource.len() == 3;
                let tasks = if is_board {
                    reply.rows("items").unwrap_or_default()
                } else {
                    vec![reply.record("task")]
                };
                tasks.iter().for_each(|task| self.count(agent_id, task));
            }
        }
        if creates(request).is_some() {
            if reply.is_none_or(|reply| reply.status >= 500) {
                self.traffic.lose_a_creation();
            }
            self.creating.send_modify(|creating| *creating -= 1);
        }
    }
}
