//! What one piece of work has made and started, so that it can be stopped and deleted.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::cleanup::{Resource, ResourceKind};
use super::guard::Reservation;
use super::{RunId, SpendGuard, Traffic};
use crate::client::{AgentClient, Client, Error, Evidence, Observed, Priority};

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
    pub(super) run: Safeguards,
    /// Requests under way that would make something.
    pub creating: watch::Sender<usize>,
    /// The id of the check, or the name of the scenario, whose work it is.
    pub sender: OnceLock<&'static str>,
    pub(super) state: Mutex<TrackerState>,
}

#[derive(Default)]
pub(super) struct TrackerState {
    /// How many agents it may have at once. None is no bound.
    pub(super) most_agents: Option<usize>,
    /// Without one, no task may start.
    pub(super) reservation: Option<Arc<Reservation>>,
    pub(super) exchanges: VecDeque<Arc<Evidence>>,
    made: Vec<Resource>,
    pub(super) agents: BTreeMap<String, TrackedAgent>,
    /// Agents that were deleted without a pause. A deletion may only seem to have worked.
    pub(super) deleted_awake: BTreeSet<String>,
    pub(super) lost_agents: Vec<LostAgent>,
    /// Child projects whose conditions were changed through the control routes.
    pub(super) conditioned: BTreeSet<String>,
    /// Child projects that were given a kit after they were made.
    pub(super) moved: BTreeSet<String>,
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
    pub(super) client: Client,
    pub(super) name: serde_json::Value,
    pub(super) run_id: Option<RunId>,
}

impl ResourceTracker {
    pub fn new(run: &Safeguards, most_agents: Option<usize>) -> Arc<Self> {
        let state = Mutex::new(TrackerState { most_agents, ..TrackerState::default() });
        let (creating, sender) = Default::default();
        Arc::new(Self { run: run.clone(), creating, sender, state })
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
    pub(super) fn adopt(&self, kind: ResourceKind, record: &Observed, client: &Client) -> bool {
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
        if let Some(agent) = state.agents.remove(id) {
            state.deleted_awake.extend((!agent.paused).then(|| id.to_owned()));
            self.run.guard.account(id, |account| account.lose_open_tasks());
        }
    }
}
