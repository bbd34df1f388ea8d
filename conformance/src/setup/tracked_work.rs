//! The start and the course of one piece of work: room and money for it, and a bound on its time.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::bodies::user_body;
use super::placement::{EndedWork, Place};
use super::{Deployment, Need, Project, Requirements};
use crate::client::{Client, Lane, Priority};
use crate::outcome::Stop;
use crate::safety::{Exposure, ResourceTracker};

/// Every wait has its own bound. This one is for a loop that a deployment keeps feeding.
const WAITS_PER_WORK: u32 = 30;
/// How long interrupted work waits to learn the ids of what it was making.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

impl Deployment {
    /// Runs `work` once the deployment has room and money for it, then stops its tasks and counts their cost.
    ///
    /// What it made stays until it is [released](Self::release).
    pub async fn run_tracked<T, F>(
        self: &Arc<Self>,
        requirements: Requirements,
        work: impl FnOnce(Project) -> F,
    ) -> (Result<T, Stop>, EndedWork)
    where
        F: Future<Output = Result<T, Stop>>,
    {
        let (mut place, admission) = match self.unless_interrupted(self.admit(requirements)).await {
            Ok(place) => (place, Ok(())),
            Err(stop) => (Place::Own, Err(stop)),
        };
        let most_agents = matches!(place, Place::Shared(_)).then_some(requirements.agents);
        let tracker = ResourceTracker::new(self, most_agents);
        self.trackers.lock().push(Arc::downgrade(&tracker));
        let client = tracker.watched_client(requirements.priority());

        let mut reservation = None;
        let outcome = async {
            admission?;
            if requirements.tasks() > 0 {
                let reserving = self.guard.reserve(self.exposure(requirements));
                let reserving = async { reserving.await.map_err(Stop::Inconclusive) };
                reservation = Some(Arc::new(self.unless_interrupted(reserving).await?));
            }
            tracker.set_reservation(reservation.clone());
            let work = async {
                let user_id = self.child_project(&mut place, &client, requirements).await?;
                work(Project::new(self, &tracker, client.for_user(&user_id), requirements)).await
            };
            self.supervise(&tracker, client.lane(), requirements.lasts, work).await
        };
        let outcome = outcome.await;
        tracker.set_reservation(None);
        self.wind_down(&tracker).await;
        drop(reservation);
        (outcome, EndedWork { tracker, place: Mutex::new(place) })
    }

    fn exposure(&self, requirements: Requirements) -> Exposure {
        let Requirements { tasks_at_once, turns_per_task, prices_window_model, .. } = requirements;
        // Other work on the window model comes after that, so the dearest call so far covers it.
        let model =
            if prices_window_model { &self.settings.window_model } else { &self.settings.model };
        Exposure { model: model.clone(), tasks_at_once, turns_per_task }
    }

    async fn admit(&self, requirements: Requirements) -> Result<Place, Stop> {
        if let Some(obstacle) = self.capabilities.obstacle(requirements) {
            return Err(obstacle);
        }
        let is_apart = [Need::OwnProject, Need::Control, Need::Callback]
            .into_iter()
            .any(|need| requirements.has(need));
        let keeps_all = self.settings.keep && self.capabilities.company_key;
        let place = if requirements.is_lent_projects {
            Place::Lent
        } else if keeps_all || (self.capabilities.control && (is_apart || requirements.slow)) {
            // A clock that has been moved cannot be set back for the next check.
            Place::Own
        } else if is_apart {
            Place::Spare(Arc::clone(&self.places.spare).lock_owned().await)
        } else {
            self.places.quota.take(requirements.agents).await?;
            Place::Shared(requirements.agents)
        };
        Ok(place)
    }

    /// The id of the child project that the work is done in. `client` is the work's own.
    async fn child_project(
        &self,
        place: &mut Place,
        client: &Client,
        requirements: Requirements,
    ) -> Result<String, Stop> {
        if self.traffic.has_gone_silent() {
            return Err(Stop::error("the deployment has stopped answering"));
        }
        let make = async |client: &Client| {
            let kit_id = self.shared_project.kit_id.as_deref().unwrap_or_default();
            Ok::<_, Stop>(
                client.create_user(user_body(&self.run_id, kit_id)).read().await?.id()?.to_owned(),
            )
        };
        let for_the_run = self.tracker.watched_client(Priority::Urgent);
        match place {
            Place::Shared(_) | Place::Lent => Ok(self.shared_project.user_id.clone()),
            Place::Spare(spare) => match &**spare {
                Some(user_id) => Ok(user_id.clone()),
                None => Ok(spare.insert(make(&for_the_run).await?).clone()),
            },
            Place::Own
                if self.capabilities.control
                    || requirements.has(Need::OwnProject)
                    || requirements.has(Need::Callback) =>
            {
                make(client).await
            }
            Place::Own => {
                let (user_id, room) = &mut *self.places.filling.lock().await;
                if *room < requirements.agents {
                    (*user_id, *room) = (make(&for_the_run).await?, self.shared_project.room);
                }
                *room = room.saturating_sub(requirements.agents);
                Ok(user_id.clone())
            }
        }
    }

    async fn unless_interrupted<T>(
        &self,
        step: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        self.interrupt.run_until_cancelled(step).await.unwrap_or_else(|| Err(Stop::interrupted()))
    }

    async fn supervise<T>(
        &self,
        tracker: &ResourceTracker,
        lane: &Lane,
        lasts: Duration,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        let mut creating = tracker.creating.subscribe();
        let cut_short = async {
            let limit = self.settings.wait.saturating_mul(WAITS_PER_WORK).saturating_add(lasts);
            let (mut left, mut credited) = (limit, Duration::ZERO);
            // Time at the pacer is given back.
            while !left.is_zero() && timeout(left, self.interrupt.cancelled()).await.is_err() {
                left = lane.waited() - credited;
                credited += left;
            }
            _ = timeout(LAST_ANSWERS, creating.wait_for(|count| *count == 0)).await;
            match self.is_interrupted() {
                true => Stop::interrupted(),
                false => Stop::Inconclusive(format!("it did not end within {limit:?}")),
            }
        };
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(work).catch_unwind() => {
                outcome.unwrap_or_else(|_| Err(Stop::error("the harness panicked, which is a bug in it")))
            }
            stop = cut_short => {
                tracker.note_cut_short();
                Err(stop)
            }
        };
        match outcome {
            Err(Stop::Inconclusive(reason)) if lane.was_late() && !self.is_interrupted() => {
                Err(Stop::Error(format!(
                    "a rate limit or a lost call held up a timed step, and {reason}"
                )))
            }
            outcome => outcome,
        }
    }
}
