//! The end of a piece of work, and of a run: stopping tasks, counting their cost, and deleting what was made.

use std::sync::Weak;

use futures_util::future::join_all;
use serde_json::json;

use super::Deployment;
use super::deployment::clear;
use super::placement::{EndedWork, Place};
use crate::client::{Error, Observed};
use crate::outcome::{CheckResult, Kept, Stop};
use crate::safety::cleanup::{self, Resource, ResourceKind, insist, move_to_kit};
use crate::safety::{ResourceTracker, TrackedAgent, heartbeat};

impl Deployment {
    /// Brings the work's agents to rest, and has the guard count what they cost.
    pub(super) async fn wind_down(&self, tracker: &ResourceTracker) {
        for user_id in tracker.take_conditioned() {
            // If this fails, so does the clean-up, which reports it.
            let ordinary =
                json!({"runtime": "reachable", "call_rate": null, "balance_micro_usd": null});
            _ = self.client().set_conditions(&user_id, ordinary).await;
        }
        for lost in tracker.take_lost_agents() {
            // If this fails, the search at the end of the run is left.
            _ = tracker.find(&lost).await;
        }
        for agent in tracker.agents() {
            let settling = async {
                self.bring_to_rest(agent.clone()).await?;
                self.await_costs(&agent).await
            };
            // After an interrupt, deleting comes first.
            if !matches!(self.interrupt.run_until_cancelled(settling).await, Some(Ok(()))) {
                self.guard.account(agent.routes.id(), |account| account.lose_open_tasks());
            }
        }
    }

    async fn bring_to_rest(&self, mut agent: TrackedAgent) -> Result<(), Stop> {
        let mut wait = self.wait("its tasks to stop");
        while self.guard.account(agent.routes.id(), |account| account.is_open()) {
            let board = agent.routes.tasks().all().await?;
            let having = |status| board.iter().filter(move |task| task.at("status").is(status));
            let could_start = !agent.paused
                && ((agent.scheduled && board.is_empty()) || having("queued").next().is_some());
            if could_start {
                pause(&agent).await?;
                agent.paused = true;
            }
            for task in
                having("running").filter(|task| task.at("cancel_requested_at").value().is_null())
            {
                agent.routes.cancel_task(task.id()?).repeatable().await?;
            }
            // With no limit, the last fraction is not worth a wait.
            if (!could_start && having("running").next().is_none())
                || self.capabilities.max_spend_micro_usd.is_none()
            {
                self.guard.account(agent.routes.id(), |account| account.close());
            } else {
                wait.tick().await?;
            }
        }
        Ok(())
    }

    /// Once the agent is deleted, a cost that has not shown never will.
    async fn await_costs(&self, agent: &TrackedAgent) -> Result<(), Stop> {
        let id = agent.routes.id();
        if self.capabilities.max_spend_micro_usd.is_none() {
            return Ok(());
        }
        if self.guard.account(id, |account| account.has_a_doubtful_turn) {
            agent.routes.events().all().await?;
        }
        if self.guard.account(id, |account| account.needs_the_meter()) {
            agent.routes.spend().await?;
        }
        let mut wait = self.wait("").at_most(self.capabilities.lag() * 3);
        while self.guard.account(id, |account| account.unpriced_calls()) > 0
            && wait.tick().await.is_ok()
        {
            agent.routes.tasks().all().await?;
        }
        Ok(())
    }

    /// Deletes what the work made. Under `keep` it is paused instead; where room is short, only if it `is_evidence`.
    pub async fn release(&self, work: &EndedWork, is_evidence: bool) {
        self.stop_spenders_if_interrupted().await;
        let mut place = work.take_place();
        let keep = self.settings.keep
            && match place {
                Place::Shared(slots) => is_evidence && self.places.quota.retire(slots),
                _ => true,
            };
        if keep {
            for agent in work.agents().iter().filter(|agent| !agent.paused) {
                let failure = pause(agent)
                    .await
                    .err()
                    .filter(|error| !matches!(error.status(), Some(403 | 404)));
                self.unpaused
                    .lock()
                    .extend(failure.map(|error| format!("an agent that is not paused: {error}")));
            }
            self.kept.lock().extend(work.take_made());
            return;
        }
        let is_clean = self.delete_what_it_made(work).await;
        match &mut place {
            Place::Shared(slots) => self.places.quota.give_back(*slots),
            Place::Spare(spare) if !is_clean => **spare = None,
            _ => {}
        }
    }

    /// False if something is left to the end of the run.
    async fn delete_what_it_made(&self, tracker: &ResourceTracker) -> bool {
        let mut is_clean = true;
        // A kit under test may forbid the deletion of agents, and cannot be deleted itself while it is in use.
        for user_id in tracker.take_moved() {
            let kit_id = self.shared_project.kit_id.as_deref().unwrap_or_default();
            is_clean &= move_to_kit(self.client(), &user_id, kit_id).await.is_ok();
        }
        // A child project may hold an agent whose id never came. The search at the end needs the project to find it.
        let is_searched =
            |made: &Resource| made.kind >= ResourceKind::Project && self.traffic.lost_a_creation();
        let (later, now): (Vec<_>, _) = tracker.take_made().into_iter().partition(is_searched);
        let left = cleanup::remove(now, self.capabilities.default_kit_id()).await;
        is_clean &= left.is_empty();
        self.deferred.lock().extend(left.into_iter().map(|left| left.made).chain(later));
        is_clean
    }

    /// The process may be killed at any moment after an interrupt, so nothing else is cleaned up before this is done.
    async fn stop_spenders_if_interrupted(&self) {
        let stop = async |tracker: &ResourceTracker, agent: TrackedAgent| {
            if self.settings.keep {
                _ = pause(&agent).await;
            } else if insist(agent.routes.delete()).await.is_ok() {
                tracker.forget(ResourceKind::Agent, agent.routes.id());
            }
        };
        let stop_all = || async {
            let trackers: Vec<_> = self.trackers.lock().iter().filter_map(Weak::upgrade).collect();
            let mut stops = Vec::new();
            for tracker in &trackers {
                let spenders = tracker
                    .agents()
                    .into_iter()
                    .filter(|agent| !agent.paused && (agent.has_work || agent.scheduled));
                stops.extend(spenders.map(|agent| stop(tracker, agent)));
            }
            join_all(stops).await;
        };
        if self.is_interrupted() {
            self.spenders_stopped.get_or_init(stop_all).await;
        }
    }

    /// Removes all that the run still has on the deployment, and returns what it could not remove.
    pub async fn close(&self) -> Vec<String> {
        self.stop_spenders_if_interrupted().await;
        let lasting = self.scenarios.take_lasting();
        join_all(lasting.iter().map(async |work| {
            self.wind_down(work).await;
            self.release(work, true).await;
        }))
        .await;
        self.heartbeat.abort();
        let mut made = self.tracker.take_made();
        made.append(&mut self.deferred.lock());
        if self.settings.keep {
            self.kept.lock().append(&mut made);
            let shared = &self.shared_project;
            // If this fails, the heartbeat goes stale by itself.
            _ = heartbeat::end(
                &self.client().for_user(&shared.user_id),
                &shared.marker_id,
                &self.run_id,
            )
            .await;
            return std::mem::take(&mut self.unpaused.lock());
        }
        clear(self, &self.settings, &self.capabilities, &self.run_id, made).await
    }

    /// What `keep` has left so far. The agents that the requests of these results concern come first.
    pub fn kept(&self, results: &[CheckResult]) -> Vec<Kept> {
        let (mut made, redactor) = (self.kept.lock().clone(), self.client().redactor());
        made.sort_by_key(|made| made.kind);
        let described = made.iter().map(|made| {
            let path = format!("/agents/{}", made.id);
            let concerned = results.iter().filter(|result| {
                let shown = result.mismatches.iter().flat_map(|mismatch| &mismatch.exchange);
                shown.chain(&result.exchanges).any(|it| it.request.url.contains(&path))
            });
            let is_marker = made.id == self.shared_project.marker_id;
            Kept {
                kind: if is_marker { "marker agent".to_owned() } else { made.kind.to_string() },
                id: redactor.line(&made.id),
                user_id: made.client.user_id().map(|user_id| redactor.line(user_id)),
                checks: concerned.map(|result| result.id.clone()).collect(),
            }
        });
        let mut kept: Vec<_> = described.collect();
        kept.sort_by_key(|kept| (!kept.is_agent(), kept.checks.is_empty()));
        kept
    }
}

async fn pause(agent: &TrackedAgent) -> Result<Observed, Error> {
    insist(agent.routes.update(json!({"paused": true}))).await
}
