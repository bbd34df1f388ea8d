//! A deployment, as one run uses it: what it offers, what may be spent on it, and what the run has on it.

use std::ops::Deref;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::placement::Places;
use super::receiver::Receiver;
use super::scenario_cache::ScenarioCache;
use super::shared_project::SharedProject;
use super::{Capabilities, OracleFeed, Settings, Wait};
use crate::client::{Client, Priority};
use crate::outcome::{Retry, Stop};
use crate::safety::cleanup::{self, Leftover, Resource};
use crate::safety::heartbeat::Heartbeat;
use crate::safety::{ResourceTracker, RunId, Safeguards, SweepScope};

/// Dereferences to its [`Safeguards`].
pub struct Deployment {
    pub settings: Settings,
    pub capabilities: Capabilities,
    pub run_id: RunId,
    /// Hears every request of the run.
    pub oracle: Arc<OracleFeed>,
    safeguards: Safeguards,
    pub(super) shared_project: SharedProject,
    /// What the run made for itself.
    pub(super) tracker: Arc<ResourceTracker>,
    /// Those of all its work.
    pub(super) trackers: Mutex<Vec<Weak<ResourceTracker>>>,
    pub(super) places: Places,
    pub(super) scenarios: ScenarioCache,
    pub(super) receiver: Option<Receiver>,
    /// What checks could not delete, or left to the end.
    pub(super) deferred: Mutex<Vec<Resource>>,
    pub(super) kept: Mutex<Vec<Resource>>,
    /// What was kept and could not be paused.
    pub(super) unpaused: Mutex<Vec<String>>,
    /// Set once an interrupted run has stopped every agent that could spend.
    pub(super) spenders_stopped: OnceCell<()>,
    pub(super) heartbeat: AbortOnDropHandle<()>,
    retries: Mutex<Vec<Retry>>,
}

impl Deref for Deployment {
    type Target = Safeguards;

    fn deref(&self) -> &Safeguards {
        &self.safeguards
    }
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
        let run_id = RunId::starting_at(client.now());
        let (oracle, client) = OracleFeed::listening_to(&client, capabilities.lag());
        oracle.add_window_model(&settings.window_model);
        let safeguards = Safeguards::new(&client, capabilities.max_spend_micro_usd, interrupt);
        let tracker = ResourceTracker::new(&safeguards, None);
        let watched = tracker.watched_client(Priority::Urgent);
        let (client, simulated_model) =
            (safeguards.cleanup_client.clone(), capabilities.simulated_model);
        let heartbeat = Heartbeat { client, run_id: run_id.clone(), simulated_model };

        let mut retries = Vec::new();
        let shared_project = loop {
            let error =
                match SharedProject::create(&watched, &settings, &heartbeat, &mut capabilities)
                    .await
                {
                    Ok(project) => break project,
                    Err(error) => error.to_string(),
                };
            let left =
                clear(&safeguards, &settings, &capabilities, &run_id, tracker.take_made()).await;
            if !left.is_empty()
                || retries.len() >= settings.retries
                || !pause_before_retry(retries.len(), &safeguards.interrupt).await
            {
                let left: String =
                    left.iter().map(|thing| format!("; left behind: {thing}")).collect();
                anyhow::bail!("could not set run {run_id} up: {error}{left}");
            }
            retries.push(Retry { subject: "the run's set-up".to_owned(), error });
        };
        let client = heartbeat.client.for_user(&shared_project.user_id);
        Ok(Arc::new(Self {
            heartbeat: Heartbeat { client, ..heartbeat }.start(&shared_project.marker_id),
            places: Places::new(&shared_project.user_id, shared_project.room),
            trackers: Mutex::default(),
            scenarios: ScenarioCache::default(),
            deferred: Mutex::default(),
            kept: Mutex::default(),
            unpaused: Mutex::default(),
            spenders_stopped: OnceCell::new(),
            retries: Mutex::new(retries),
            settings,
            capabilities,
            run_id,
            oracle,
            safeguards,
            shared_project,
            tracker,
            receiver,
        }))
    }

    /// On the company's mount. What it makes is not cleaned up: work through [`run_tracked`](Self::run_tracked).
    pub fn client(&self) -> &Client {
        &self.cleanup_client
    }

    /// The id of the child project that work shares, unless it needs its own.
    pub fn shared_user_id(&self) -> &str {
        &self.shared_project.user_id
    }

    /// `awaited` completes "waited in vain for".
    pub fn wait(&self, awaited: &str) -> Wait {
        Wait::new(awaited, self.settings.wait, self.capabilities.simulated_model)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }

    /// Whether `subject`, which has ended in an error, gets another try. If so, that is recorded, and it returns when
    /// the try is due.
    pub async fn try_again(&self, subject: &str, error: &str) -> bool {
        let earlier = self.retries.lock().iter().filter(|retry| retry.subject == subject).count();
        let goes_on = earlier < self.settings.retries
            && !self.traffic.has_gone_silent()
            && pause_before_retry(earlier, &self.interrupt).await;
        let error = self.client().redactor().line(error);
        self.retries.lock().extend(goes_on.then(|| Retry { subject: subject.to_owned(), error }));
        goes_on
    }

    pub fn retries(&self) -> Vec<Retry> {
        self.retries.lock().clone()
    }
}

/// A gateway loses calls in bursts, so tries that follow each other at once would fail together. False if interrupted.
async fn pause_before_retry(earlier_retries: usize, interrupt: &CancellationToken) -> bool {
    let pause = Duration::from_secs(if earlier_retries == 0 { 1 } else { 3 });
    interrupt.run_until_cancelled(tokio::time::sleep(pause)).await.is_some()
}

/// The last clean-up of a run. Returns what is left.
pub(super) async fn clear(
    safeguards: &Safeguards,
    settings: &Settings,
    capabilities: &Capabilities,
    run_id: &RunId,
    mut made: Vec<Resource>,
) -> Vec<String> {
    let mut left = Vec::new();
    // Only a search by the run's id finds what was made by a request whose answer never came.
    if safeguards.traffic.lost_a_creation() {
        match SweepScope::Runs(vec![run_id.clone()])
            .find(&safeguards.cleanup_client, settings.user_id.as_deref())
            .await
        {
            Ok(mut found) => {
                made.retain(|known| !found.contains(known));
                made.append(&mut found);
            }
            Err(error) => left.push(format!("perhaps something of run {run_id}: {error}")),
        }
    }
    left.extend(
        cleanup::remove(made, capabilities.default_kit_id()).await.iter().map(Leftover::to_string),
    );
    left
}
