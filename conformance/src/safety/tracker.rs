//! Watches the requests of one piece of work: notes what they make and start, and withholds what was not declared.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::cleanup::{Resource, ResourceKind};
use super::guard::Reservation;
use super::{RunId, SpendGuard, Traffic, is_deferred};
use crate::client::{
    AgentClient, Client, Error, Evidence, Method, Observed, Priority, Reply, Request,
    RequestInterceptor,
};
use crate::outcome::Stop;

const KEPT_EXCHANGES: usize = 20;

/// What all the trackers of a run share.
#[derive(Clone)]
pub struct Safeguards {
    pub guard: Arc<SpendGuard>,
    pub traffic: Arc<Traffic>,
    pub interrupt: CancellationToken,
    /// For stopping and deleting: urgent, never withheld, and read by the guard.
    pub cleanup_client: Client,
}

impl Safeguards {
    pub fn new(client: &Client, limit: Option<u64>, interrupt: CancellationToken) -> Self {
        let guard = Arc::new(SpendGuard::new(limit));
        let cleanup_client =
            client.with_priority(Priority::Urgent).observed_by(Some(guard.clone()));
        Self { guard, traffic: Arc::default(), interrupt, cleanup_client }
    }
}

pub struct ResourceTracker {
    run: Safeguards,
    /// Requests under way that would make something.
    pub creating: watch::Sender<usize>,
    state: Mutex<TrackerState>,
}

#[derive(Default)]
struct TrackerState {
    /// How many agents it may have at once. None is no bound.
    most_agents: Option<usize>,
    /// Without one, no task may start.
    reservation: Option<Arc<Reservation>>,
    exchanges: VecDeque<Arc<Evidence>>,
    made: Vec<Resource>,
    agents: BTreeMap<String, TrackedAgent>,
    lost_agents: Vec<LostAgent>,
    /// Child projects whose conditions were changed through the control routes.
    conditioned: BTreeSet<String>,
    /// Child projects that were given a kit after they were made.
    moved: BTreeSet<String>,
}

/// What is known of an agent that the work made.
#[derive(Clone)]
pub struct TrackedAgent {
    pub routes: AgentClient,
    pub paused: bool,
    pub scheduled: bool,
    /// Whether a task could have reached its board, by request or by hook.
    pub has_work: bool,
}

/// One that may have been made, by a request whose answer never came.
#[derive(Clone)]
pub struct LostAgent {
    client: Client,
    name: serde_json::Value,
    run_id: Option<RunId>,
}

impl ResourceTracker {
    pub fn new(run: &Safeguards, most_agents: Option<usize>) -> Arc<Self> {
        let state = Mutex::new(TrackerState { most_agents, ..TrackerState::default() });
        Arc::new(Self { run: run.clone(), creating: watch::Sender::default(), state })
    }

    /// A client on the company's mount, whose requests it watches.
    pub fn watched_client(self: &Arc<Self>, priority: Priority) -> Client {
        self.run.cleanup_client.with_priority(priority).observed_by(Some(self.clone()))
    }

    /// The latest exchanges, oldest first.
    pub fn exchanges(&self) -> Vec<Arc<Evidence>> {
        self.state.lock().exchanges.iter().cloned().collect()
    }

    /// How many tasks of its agents have called the model.
    pub fn paid_tasks(&self) -> u64 {
        let paid =
            |agent: &TrackedAgent| self.run.guard.account(agent.routes.id(), |it| it.paid_tasks());
        self.agents().iter().map(paid).sum()
    }

    pub fn set_reservation(&self, reservation: Option<Arc<Reservation>>) {
        self.state.lock().reservation = reservation;
    }

    pub fn agents(&self) -> Vec<TrackedAgent> {
        self.state.lock().agents.values().cloned().collect()
    }

    pub fn take_made(&self) -> Vec<Resource> {
        std::mem::take(&mut self.state.lock().made)
    }

    pub fn take_lost_agents(&self) -> Vec<LostAgent> {
        std::mem::take(&mut self.state.lock().lost_agents)
    }

    pub fn take_conditioned(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.state.lock().conditioned)
    }

    pub fn take_moved(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.state.lock().moved)
    }

    /// Takes charge of a record that `client` reaches. False if it has no id, or is known already.
    fn adopt(&self, kind: ResourceKind, record: &Observed, client: &Client) -> bool {
        let Ok(resource) = Resource::of(kind, record, client) else { return false };
        let mut state = self.state.lock();
        if state.made.contains(&resource) {
            return false;
        } else if kind == ResourceKind::Agent {
            let schedule = record.at("schedule");
            let scheduled = schedule.at("cron").exists() || schedule.at("0").exists();
            let routes = client.agent(&resource.id);
            state.agents.insert(
                resource.id.clone(),
                TrackedAgent { routes, paused: false, scheduled, has_work: false },
            );
            self.run.guard.account(&resource.id, |account| {
                account.model = record.at("model").text().ok().map(str::to_owned);
                account.has_unknown_tasks |= scheduled && state.reservation.is_some();
            });
        }
        state.made.push(resource);
        true
    }

    /// Looks for an agent whose creation got no answer, and takes charge of it.
    pub async fn find(&self, lost: &LostAgent) -> Result<Option<Observed>, Error> {
        let mut listed = lost.client.list_agents().all().await?.into_iter();
        let is_it = |agent: &Observed| {
            agent.at("name").is(lost.name.clone()) && RunId::of(agent.value()) == lost.run_id
        };
        Ok(listed
            .find(|agent| is_it(agent) && self.adopt(ResourceKind::Agent, agent, &lost.client)))
    }

    /// For work that was dropped while its requests were under way.
    pub fn note_cut_short(&self) {
        if *self.creating.borrow() > 0 {
            self.run.traffic.lose_a_creation();
        }
        for agent in self.agents().iter().filter(|agent| agent.has_work && !agent.paused) {
            self.run.guard.account(agent.routes.id(), |account| account.has_unknown_tasks = true);
        }
    }

    /// Lets go of what has been deleted.
    pub fn forget(&self, kind: ResourceKind, id: &str) {
        let mut state = self.state.lock();
        state.made.retain(|made| made.kind != kind || made.id != id);
        if state.agents.remove(id).is_some() {
            self.run.guard.account(id, |account| account.lose_open_tasks());
        }
    }

    /// What a request may bring about is noted before its answer, which may never come.
    fn note_intent(&self, request: &Request, state: &mut TrackerState) {
        let may_spend = state.reservation.is_some();
        let could_run =
            |id: &str| self.run.guard.account(id, |it| it.has_unknown_tasks |= may_spend);
        match (request.method.as_str(), request.resource().as_deref()) {
            ("POST", None) => {
                self.run.traffic.agent_of_hook(request.path()).iter().for_each(|id| could_run(id))
            }
            ("POST", Some(&["agents", id, "tasks" | "webhooks"])) => {
                state.agents.entry(id.to_owned()).and_modify(|agent| agent.has_work = true);
            }
            ("POST", Some(&["agents", id, "tasks", task_id, "reply"]))
                if state.could_start_work(request) =>
            {
                self.run.guard.account(id, |account| account.open_tasks.insert(task_id.to_owned()));
            }
            ("PATCH", Some(&["agents", id])) => {
                let (Some(agent), sent) = (state.agents.get_mut(id), request.sent_json()) else {
                    return;
                };
                agent.paused &= sent["paused"] != false;
                agent.scheduled |= sent.get("schedule").is_some();
                if agent.scheduled && !agent.paused {
                    could_run(id);
                }
            }
            ("PATCH", Some(&["users", id]))
                if request.sent_json().get("account_kit_id").is_some() =>
            {
                state.moved.insert(id.to_owned());
            }
            ("POST", Some(&["account-kits", _, "users", id, "assign"])) => {
                _ = state.moved.insert(id.to_owned())
            }
            ("PATCH", Some(&["_control", "users", id])) => {
                _ = state.conditioned.insert(id.to_owned())
            }
            _ => {}
        }
    }

    /// `reply` is None if the request may or may not have taken effect.
    fn note_effect(&self, request: &Request, reply: Option<&Reply>) {
        let client = self.run.cleanup_client.acting_as(request.identity.clone());
        match (request.method.as_str(), &request.resource().unwrap_or_default()[..]) {
            ("POST", &[collection]) if let Some(kind) = ResourceKind::at(collection) => {
                let record = reply.map(|reply| reply.record(kind.wrapper()));
                if !record.is_some_and(|record| self.adopt(kind, &record, &client)) {
                    self.run.traffic.lose_a_creation();
                    let sent = request.sent_json();
                    let lost =
                        LostAgent { client, name: sent["name"].clone(), run_id: RunId::of(&sent) };
                    self.state
                        .lock()
                        .lost_agents
                        .extend((kind == ResourceKind::Agent).then_some(lost));
                }
            }
            ("POST", &["agents", id, "tasks"]) if self.state.lock().could_start_work(request) => {
                let task = reply.map(|reply| reply.record("task"));
                self.run.guard.account(id, |account| match task.as_ref().map(Observed::id) {
                    Some(Ok(task_id)) => _ = account.open_tasks.insert(task_id.to_owned()),
                    _ => account.has_unknown_tasks = true,
                });
            }
            ("PATCH", &["agents", id])
                if reply.is_some() && request.sent_json()["paused"] == true =>
            {
                self.state
                    .lock()
                    .agents
                    .entry(id.to_owned())
                    .and_modify(|agent| agent.paused = true);
            }
            ("DELETE", &[collection, id])
                if let (Some(kind), Some(_)) = (ResourceKind::at(collection), reply) =>
            {
                self.forget(kind, id);
            }
            _ => {}
        }
    }
}

impl TrackerState {
    /// A task is safe only when it is held twice: its agent is paused, and its `not_before` is far off.
    fn could_start_work(&self, request: &Request) -> bool {
        let is_awake = |id| self.agents.get(id).is_some_and(|agent| !agent.paused);
        match (request.method.as_str(), request.resource().as_deref()) {
            ("POST", None) => true,
            ("POST", Some(&["agents", id, "tasks"])) => {
                let sent = request.sent_json();
                sent.is_object() && (is_awake(id) || !is_deferred(&sent))
            }
            ("POST", Some(&["agents", id, "tasks", _, "reply"])) => is_awake(id),
            ("PATCH", Some(&["agents", id])) => {
                let has_work = self.agents.get(id).is_some_and(|agent| agent.has_work);
                has_work && request.sent_json()["paused"] == false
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

impl RequestInterceptor for ResourceTracker {
    fn prepare<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Result<(), String>> {
        let state = self.state.lock();
        let reservation = state.reservation.clone().filter(|_| state.could_start_work(request));
        Box::pin(async move {
            match reservation {
                Some(reservation) => reservation.renew().await,
                None => Ok(()),
            }
        })
    }

    fn permit(&self, request: &Request) -> Result<(), String> {
        if self.run.interrupt.is_cancelled() {
            return Err(Stop::interrupted().to_string());
        }
        let mut state = self.state.lock();
        if state.could_start_work(request) {
            if state.reservation.is_none() {
                return Err(
                    "it would start a task, and declares no model_tasks or risky_tasks".into()
                );
            }
            self.run.guard.permit_task()?;
        }
        if let Some(kind) = creates(request) {
            if kind == ResourceKind::Agent
                && state.most_agents.is_some_and(|most| state.agents.len() >= most)
            {
                return Err("it would make more agents than it declares".into());
            }
            self.creating.send_modify(|creating| *creating += 1);
        }
        self.note_intent(request, &mut state);
        Ok(())
    }

    fn observe(&self, request: &Request, evidence: &Arc<Evidence>, reply: Option<&Reply>) {
        self.run.traffic.note(request, reply);
        {
            let exchanges = &mut self.state.lock().exchanges;
            exchanges.push_back(Arc::clone(evidence));
            exchanges.drain(..exchanges.len().saturating_sub(KEPT_EXCHANGES));
        }
        if reply.is_none_or(|reply| {
            reply.is_success() || reply.is_from_gateway() || reply.status >= 500
        }) {
            self.note_effect(request, reply.filter(|reply| reply.is_success()));
        }
        self.run.guard.observe(request, evidence, reply);
        if creates(request).is_some() {
            self.creating.send_modify(|creating| *creating -= 1);
        }
    }
}
