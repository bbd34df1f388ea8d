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
mod home;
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

use std::collections::BTreeSet;
use std::sync::Arc;

pub use agent::{Agent, brief, has_ended, held, is_at_rest, is_deferred, scripted};
pub use capabilities::Capabilities;
pub use demand::{Demand, Need};
pub use guard::{SpendGuard, TYPICAL_TASK_MICRO_USD};
use parking_lot::Mutex;
pub use project::{Project, cron_at, merged};
pub use receiver::{Inbox, Notification};
pub use run_id::RunId;
pub use scenario::{AnyScenario, Scenario, WINDOW_PROBE};

pub use settings::{Callback, Settings};
pub use stop::Stop;
pub use sweep::{Sweep, Swept};
pub use tab::Tab;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
pub use traffic::Traffic;
pub use wait::Wait;

use crate::client::Client;
use cleanup::{Left, Made};
use home::Home;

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
    /// What visits could not delete, or left to the end.
    deferred: Mutex<Vec<Made>>,
    /// What was kept and could not be paused.
    unpaused: Mutex<Vec<String>>,
    _heartbeat: AbortOnDropHandle<()>,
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
        let discovery = interrupt.run_until_cancelled(Capabilities::discover(&client, &settings));
        let mut capabilities = discovery.await.ok_or_else(Stop::interrupted)??;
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
                let left = clear(&client, &settings, &run_id, &traffic, tab.take_made()).await;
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
            deferred: Mutex::default(),
            unpaused: Mutex::default(),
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
        if self.settings.keep {
            let marker = self.client.for_user(&self.home.user_id).agent(&self.home.marker_id);
            // If this fails, the heartbeat goes stale by itself.
            let _ = heartbeat::end(&marker, &self.run_id).await;
            return std::mem::take(&mut self.unpaused.lock());
        }
        let mut made = self.tab.take_made();
        made.append(&mut self.deferred.lock());
        clear(&self.client, &self.settings, &self.run_id, &self.traffic, made).await
    }
}

/// The last clean-up of a run. Returns what is left.
async fn clear(
    client: &Client,
    settings: &Settings,
    run_id: &RunId,
    traffic: &Traffic,
    made: Vec<Made>,
) -> Vec<String> {
    let mut left = BTreeSet::new();
    // Only a search by the run's id finds what was made by a request whose answer never came.
    if traffic.lost_a_creation() {
        match Sweep::Run(run_id.clone()).run(client, settings.user_id.as_deref()).await {
            Ok(swept) => left.extend(swept.left),
            Err(error) => drop(left.insert(format!("perhaps something of run {run_id}: {error}"))),
        }
    }
    left.extend(cleanup::remove(made, None).await.iter().map(Left::to_string));
    left.into_iter().collect()
}
