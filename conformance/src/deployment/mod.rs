//! A deployment, as one run uses it: what it offers, what may be spent on it, and what must be removed from it.
//!
//! Work is done in [visits](Deployment::visit). Each has a [`Tab`] that watches its requests on the wire, so the
//! spend guard and the clean-up hold whatever a check sends and whatever the deployment wrongly accepts.

mod agent;
mod capabilities;
mod cleanup;
mod demand;
mod guard;
mod heartbeat;
mod project;
mod receiver;
mod run_id;
mod scenario;
mod seats;
mod settings;
mod stop;
mod sweep;
mod tab;
mod traffic;
mod visit;
mod wait;

use std::sync::Arc;

pub use agent::{Agent, has_ended, held, is_at_rest, scripted};
pub use capabilities::Capabilities;
pub use demand::{Demand, Need};
pub use guard::{SpendGuard, TYPICAL_TASK_MICRO_USD};
use parking_lot::Mutex;
pub use project::{Project, cron_at, merged};
pub use receiver::{Inbox, Notification};
pub use run_id::RunId;
pub use scenario::{AnyScenario, Scenario, WINDOW_PROBE};
use serde_json::json;
pub use settings::{Callback, Settings};
pub use stop::Stop;
pub use sweep::{Sweep, Swept};
pub use tab::Tab;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
pub use traffic::Traffic;
pub use wait::Wait;

use crate::client::{Client, Error};

/// The documented default, for a deployment whose status does not say.
const AGENTS_PER_PROJECT: i64 = 25;

pub struct Deployment {
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub run_id: RunId,
    pub guard: Arc<SpendGuard>,
    pub traffic: Arc<Traffic>,
    /// On the company's mount, and watched by no tab.
    client: Client,
    home: Home,
    /// What the run made for itself.
    tab: Arc<Tab>,
    seats: seats::Seats,
    scenarios: scenario::Built,
    receiver: Option<receiver::Receiver>,
    interrupt: CancellationToken,
    leftovers: Mutex<Vec<String>>,
    _heartbeat: AbortOnDropHandle<()>,
}

/// The child project that visits share.
struct Home {
    user_id: String,
    /// The kit of every child project that the run makes. None if it may make none.
    kit_id: Option<String>,
    marker_id: String,
    room: usize,
}

impl Deployment {
    /// Finds out what the deployment offers, and settles in. Follow it with [`close`](Self::close).
    ///
    /// Cancelling `interrupt` ends all visits early. They still clean up.
    pub async fn open(
        client: Client,
        settings: Settings,
        interrupt: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let mut capabilities = Capabilities::discover(&client, &settings).await?;
        let receiver = match &settings.callback {
            Some(callback) => Some(receiver::Receiver::start(callback, client.redactor()).await?),
            None => None,
        };
        let (run_id, traffic) = (RunId::new(), Arc::new(Traffic::default()));
        let guard = Arc::new(SpendGuard::new(capabilities.max_spend_micro_usd));
        let tab = Tab::new(&guard, &traffic, &interrupt, None);
        let watched = tab.watch(&client);
        let home = match Home::settle(&watched, &settings, &run_id, &mut capabilities).await {
            Ok(home) => home,
            Err(error) => {
                let left = cleanup::remove(tab.take_made(), None).await;
                let left: String =
                    left.iter().map(|thing| format!("; left behind: {thing}")).collect();
                anyhow::bail!("could not set the run up: {error}{left}");
            }
        };
        let marker = client.for_user(&home.user_id).agent(&home.marker_id);
        Ok(Arc::new(Self {
            _heartbeat: heartbeat::start(marker, run_id.clone()),
            seats: seats::Seats::new(home.room),
            scenarios: scenario::Built::default(),
            leftovers: Mutex::default(),
            settings,
            capabilities,
            run_id,
            guard,
            traffic,
            client,
            home,
            tab,
            receiver,
            interrupt,
        }))
    }

    /// On the company's mount. What it makes is not cleaned up: work through a [visit](Self::visit).
    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    /// Removes all that the run still has on the deployment, and returns what it could not remove.
    pub async fn close(&self) -> Vec<String> {
        for tab in self.scenarios.take_tabs() {
            self.wind_down(&tab).await;
            self.release(&tab, true).await;
        }
        if !self.settings.keep {
            let made = self.tab.take_made();
            let mut left = cleanup::remove(made, None).await;
            left.append(&mut self.leftovers.lock());
            if left.is_empty() && !self.traffic.lost_a_creation() {
                return left;
            }
            // A second try, by the run's id, also finds what was made by a request whose answer never came.
            let home = self.home.kit_id.is_none().then_some(self.home.user_id.as_str());
            let swept = Sweep::Run(self.run_id.clone()).run(&self.client, home).await;
            return swept.map_or_else(
                |error| [left, vec![format!("perhaps more: {error}")]].concat(),
                |swept| swept.left,
            );
        }
        let marker = self.client.for_user(&self.home.user_id).agent(&self.home.marker_id);
        let ended = heartbeat::end(&marker, &self.run_id).await;
        let mut left = std::mem::take(&mut *self.leftovers.lock());
        left.extend(ended.err().map(|error| format!("the run's marker: {error}")));
        left
    }
}

impl Home {
    async fn settle(
        client: &Client,
        settings: &Settings,
        run_id: &RunId,
        capabilities: &mut Capabilities,
    ) -> Result<Self, Error> {
        let mut kit_id = None;
        if capabilities.company_key {
            // The default kit need not enable agents.
            let on = json!({"enabled": true});
            let primitives = json!({"agents": on, "search": on, "sandbox": on});
            let kit = json!({"name": run_id.unique_name(), "primitives_config": primitives});
            match client.create_kit(kit).read().await {
                Err(error) if error.status() == Some(403) => capabilities.confine(),
                kit => kit_id = Some(kit?.id()?.to_owned()),
            }
        }
        let given = match &kit_id {
            Some(kit_id) => {
                let user = client.create_user(project::user_body(run_id, kit_id)).read().await?;
                Some(user.id()?.to_owned())
            }
            None => settings.user_id.clone(),
        };
        let scoped = given.as_ref().map_or_else(|| client.clone(), |id| client.for_user(id));
        let marker = scoped.create_agent(heartbeat::marker_body(settings, run_id)).read().await?;
        let user_id = marker.at("tenant_user_id").text().map(str::to_owned);
        let status = scoped.status().await?.json();
        capabilities.harness_sha256 = status.at("harness_sha256").text().ok().map(str::to_owned);
        let limit = status.at("max_per_user").int().unwrap_or(AGENTS_PER_PROJECT);
        let taken = if kit_id.is_some() { 1 } else { scoped.list_agents().all().await?.len() };
        Ok(Self {
            user_id: user_id.or_else(|error| given.ok_or(error))?,
            kit_id,
            marker_id: marker.id()?.to_owned(),
            room: usize::try_from(limit).unwrap_or_default().saturating_sub(taken),
        })
    }
}
