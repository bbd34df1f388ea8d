//! A deployment, as one run uses it: what it offers, what may be spent on it, and what must be removed from it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::agent_quota::AgentQuota;
use super::receiver::Receiver;
use super::scenario_cache::ScenarioCache;
use super::shared_project::SharedProject;
use super::{Capabilities, Settings, Wait};
use crate::client::Client;
use crate::outcome::Stop;
use crate::safety::cleanup::{self, Leftover, Resource};
use crate::safety::{ResourceTracker, RunId, SpendGuard, Sweep, Traffic, heartbeat};

pub struct Deployment {
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub run_id: RunId,
    pub guard: Arc<SpendGuard>,
    pub traffic: Arc<Traffic>,
    /// On the company's mount, and watched by no tracker.
    pub(super) client: Client,
    pub(super) shared_project: SharedProject,
    /// What the run made for itself.
    tracker: Arc<ResourceTracker>,
    pub(super) quota: AgentQuota,
    pub(super) scenarios: ScenarioCache,
    pub(super) receiver: Option<Receiver>,
    pub(super) interrupt: CancellationToken,
    /// What checks could not delete, or left to the end.
    pub(super) deferred: Mutex<Vec<Resource>>,
    /// What was kept and could not be paused.
    pub(super) unpaused: Mutex<Vec<String>>,
    _heartbeat: AbortOnDropHandle<()>,
}

impl Deployment {
    /// Finds out what the deployment offers, and makes the shared child project. Follow it with [`close`](Self::close).
    ///
    /// Cancelling `interrupt` ends all work early. It still cleans up.
    pub async fn open(
        client: Client,
        settings: Settings,
        interrupt: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let discovery = interrupt.run_until_cancelled(Capabilities::discover(&client, &settings));
        let mut capabilities = discovery.await.ok_or_else(Stop::interrupted)??;
        let receiver = match &settings.callback {
            Some(callback) => Some(Receiver::start(callback, client.redactor()).await?),
            None => None,
        };
        let (run_id, traffic) = (RunId::new(), Arc::new(Traffic::default()));
        let guard = Arc::new(SpendGuard::new(capabilities.max_spend_micro_usd));
        let tracker = ResourceTracker::new(&client, &guard, &traffic, &interrupt, None);
        let watched = tracker.watched_client();
        let shared_project =
            match SharedProject::create(&watched, &settings, &run_id, &mut capabilities).await {
                Ok(shared_project) => shared_project,
                Err(error) => {
                    let left =
                        clear(&client, &settings, &run_id, &traffic, tracker.take_made()).await;
                    let left: String =
                        left.iter().map(|thing| format!("; left behind: {thing}")).collect();
                    anyhow::bail!("could not set the run up: {error}{left}");
                }
            };
        let marker = client.for_user(&shared_project.user_id).agent(&shared_project.marker_id);
        Ok(Arc::new(Self {
            _heartbeat: heartbeat::start(marker, run_id.clone()),
            quota: AgentQuota::new(shared_project.room),
            scenarios: ScenarioCache::default(),
            deferred: Mutex::default(),
            unpaused: Mutex::default(),
            settings,
            capabilities,
            run_id,
            guard,
            traffic,
            client,
            shared_project,
            tracker,
            receiver,
            interrupt,
        }))
    }

    /// On the company's mount. What it makes is not cleaned up: work through [`run_tracked`](Self::run_tracked).
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// `awaited` completes "waited in vain for".
    pub fn wait(&self, awaited: &str) -> Wait {
        Wait::new(awaited, self.settings.wait, self.capabilities.simulated_model)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    /// Removes all that the run still has on the deployment, and returns what it could not remove.
    pub async fn close(&self) -> Vec<String> {
        for tracker in self.scenarios.take_trackers() {
            self.wind_down(&tracker).await;
            self.release(&tracker, true).await;
        }
        if self.settings.keep {
            let marker = self
                .client
                .for_user(&self.shared_project.user_id)
                .agent(&self.shared_project.marker_id);
            // If this fails, the heartbeat goes stale by itself.
            let _ = heartbeat::end(&marker, &self.run_id).await;
            return std::mem::take(&mut self.unpaused.lock());
        }
        let mut made = self.tracker.take_made();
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
    made: Vec<Resource>,
) -> Vec<String> {
    let mut left = BTreeSet::new();
    // Only a search by the run's id finds what was made by a request whose answer never came.
    if traffic.lost_a_creation() {
        match Sweep::Run(run_id.clone()).run(client, settings.user_id.as_deref()).await {
            Ok(swept) => left.extend(swept.left),
            Err(error) => drop(left.insert(format!("perhaps something of run {run_id}: {error}"))),
        }
    }
    left.extend(cleanup::remove(made, None).await.iter().map(Leftover::to_string));
    left.into_iter().collect()
}
