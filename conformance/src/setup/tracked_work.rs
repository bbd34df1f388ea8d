//! The life of one piece of work: admission, the work itself, the count of what it spent, and the clean-up.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use tokio::time::timeout;

use super::{Deployment, Need, Project, Requirements};
use crate::client::{Error, Observed};
use crate::outcome::Stop;
use crate::safety::cleanup::{self, Resource, ResourceKind};
use crate::safety::{ResourceTracker, TrackedAgent};

/// Every wait has its own bound. This one is for a loop that a deployment keeps feeding.
const WAITS_PER_WORK: u32 = 30;
/// How long interrupted work waits to learn the ids of what it was making.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

impl Deployment {
    /// Runs `work` once the deployment has room and money for its requirements, then stops its tasks and counts their cost.
    ///
    /// What it made stays until the tracker is [released](Self::release).
    pub async fn run_tracked<T, F>(
        self: &Arc<Self>,
        requirements: Requirements,
        work: impl FnOnce(Project) -> F,
    ) -> (Result<T, Stop>, Arc<ResourceTracker>)
    where
        F: Future<Output = Result<T, Stop>>,
    {
        let slots = self.admit(requirements).await;
        let held = slots.clone().unwrap_or_default();
        let tracker =
            ResourceTracker::new(&self.client, &self.guard, &self.traffic, &self.interrupt, held);
        let reservation = match slots {
            Ok(_) => self.unless_interrupted(self.guard.reserve(requirements.tasks())).await,
            Err(stop) => Err(stop),
        };
        let _reservation = match reservation {
            Ok(reservation) => reservation,
            Err(stop) => return (Err(stop), tracker),
        };
        tracker.allow_spending(requirements.tasks() > 0);
        let work = async {
            let shared_project = Project::shared(self, &tracker);
            work(if held.is_some() {
                shared_project
            } else {
                shared_project.another_project().await?
            })
            .await
        };
        let outcome = self.supervise(&tracker, requirements.lasts, work).await;
        tracker.allow_spending(false);
        self.wind_down(&tracker).await;
        (outcome, tracker)
    }

    /// Deletes what the work made. Under `keep` it is paused instead; where room is short, only if it `is_evidence`.
    pub async fn release(&self, tracker: &ResourceTracker, is_evidence: bool) {
        let keep = self.settings.keep
            && tracker.slots().is_none_or(|slots| is_evidence && self.quota.retire(slots));
        if keep {
            for agent in tracker.agents().iter().filter(|agent| !agent.paused) {
                let failure = pause(agent)
                    .await
                    .err()
                    .filter(|error| !matches!(error.status(), Some(403 | 404)));
                self.unpaused
                    .lock()
                    .extend(failure.map(|error| format!("an agent that is not paused: {error}")));
            }
            return;
        }
        // A child project may hold an agent whose id never came. The search at the end needs the project to find it.
        let is_searched =
            |made: &Resource| made.kind >= ResourceKind::Project && self.traffic.lost_a_creation();
        let (later, now): (Vec<_>, _) = tracker.take_made().into_iter().partition(is_searched);
        let left = cleanup::remove(now, self.shared_project.kit_id.as_deref()).await;
        self.deferred.lock().extend(left.into_iter().map(|left| left.made).chain(later));
        self.quota.give_back(tracker.leave_slots());
    }

    /// The slots that the work now holds in the shared child project, or None if it gets one of its own.
    async fn admit(self: &Arc<Self>, requirements: Requirements) -> Result<Option<usize>, Stop> {
        if let Some(obstacle) = self.capabilities.obstacle(requirements) {
            return Err(Stop::Skip(obstacle));
        }

        if self.traffic.has_gone_silent() {
            return Err(Stop::error("the deployment has stopped answering"));
        }
        let apart =
            [Need::OwnProject, Need::Control, Need::Callback].map(|need| requirements.has(need));
        if apart.contains(&true)
            || (requirements.slow && self.capabilities.control)
            || (self.settings.keep && self.capabilities.company_key)
        {
            return Ok(None);
        }
        self.unless_interrupted(self.quota.take(requirements.agents)).await?;
        Ok(Some(requirements.agents))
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
        lasts: Duration,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        let mut creating = tracker.creating.subscribe();
        let cut_short = async {
            let limit = self.settings.wait.saturating_mul(WAITS_PER_WORK).saturating_add(lasts);
            let overran = timeout(limit, self.interrupt.cancelled()).await.is_err();
            let _ = timeout(LAST_ANSWERS, creating.wait_for(|count| *count == 0)).await;
            if overran {
                Stop::Inconclusive(format!("it did not end within {limit:?}"))
            } else {
                Stop::interrupted()
            }
        };
        let outcome = tokio::select! {
            outcome = AssertUnwindSafe(work).catch_unwind() => {
                outcome.unwrap_or_else(|_| Err(Stop::error("the harness panicked, which is a bug in it")))
            }
            stop = cut_short => Err(stop),
        };
        if *tracker.creating.borrow() > 0 {
            self.traffic.lose_a_creation();
        }
        outcome
    }

    /// Brings the work's agents to rest and counts what their boards say.
    pub(super) async fn wind_down(&self, tracker: &ResourceTracker) {
        for user_id in tracker.take_conditioned() {
            // If this fails, so does the clean-up, which reports it.
            let ordinary = json!({"runtime": "reachable", "call_rate": null});
            let _ = self.client.set_conditions(&user_id, ordinary).await;
        }
        for agent in tracker.agents().into_iter().filter(|agent| agent.has_work || agent.scheduled)
        {
            let feared = (agent.open_tasks.len() as u64).max(u64::from(!agent.paused));
            if self.bring_to_rest(tracker, agent).await.is_err() {
                self.guard.lose_sight_of(feared);
            }
        }
    }

    async fn bring_to_rest(
        &self,
        tracker: &ResourceTracker,
        mut agent: TrackedAgent,
    ) -> Result<(), Stop> {
        let mut wait = self.wait("its tasks to stop");
        loop {
            let board = agent.routes.tasks().all().await?;
            board.iter().for_each(|task| tracker.count(agent.routes.id(), task));
            let having = |status| board.iter().filter(move |task| task.at("status").is(status));
            let could_start =
                !agent.paused && (agent.scheduled || having("queued").next().is_some());
            if !could_start && having("running").next().is_none() {
                return Ok(());
            }
            if !agent.paused {
                pause(&agent).await?;
                agent.paused = true;
            }
            for task in
                having("running").filter(|task| task.at("cancel_requested_at").value().is_null())
            {
                agent.routes.cancel_task(task.id()?).await?;
            }
            // With no limit the last fraction is not worth a wait, and after an interrupt deleting comes first.
            if self.capabilities.max_spend_micro_usd.is_none() || self.is_interrupted() {
                return Ok(());
            }
            wait.tick().await?;
        }
    }
}

async fn pause(agent: &TrackedAgent) -> Result<Observed, Error> {
    agent.routes.update(json!({"paused": true})).read().await
}
