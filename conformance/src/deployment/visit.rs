//! The life of one piece of work: admission, the work itself, the count of what it spent, and the clean-up.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::json;
use tokio::time::timeout;

use super::cleanup::{self, Kind, Made};
use super::tab::Watched;
use super::{Demand, Deployment, Need, Project, Stop, Tab, WINDOW_PROBE, Wait};
use crate::client::{Error, Seen};

/// Every wait has its own bound. This one is for a loop that a deployment keeps feeding.
const WAITS_PER_VISIT: u32 = 30;
/// How long an interrupted visit waits to learn the ids of what it was making.
const LAST_ANSWERS: Duration = Duration::from_secs(5);

impl Deployment {
    /// Runs `work` once the deployment has room and money for its demand, then stops its tasks and counts their cost.
    ///
    /// What it made stays until the tab is [released](Self::release).
    pub async fn visit<T, F>(
        self: &Arc<Self>,
        demand: Demand,
        work: impl FnOnce(Project) -> F,
    ) -> (Result<T, Stop>, Arc<Tab>)
    where
        F: Future<Output = Result<T, Stop>>,
    {
        let seats = self.admit(demand).await;
        let held = seats.clone().unwrap_or_default();
        let tab = Tab::new(&self.guard, &self.traffic, &self.interrupt, held);
        let reservation = match seats {
            Ok(_) => self.unless_interrupted(self.guard.reserve(demand.tasks())).await,
            Err(stop) => Err(stop),
        };
        let _reservation = match reservation {
            Ok(reservation) => reservation,
            Err(stop) => return (Err(stop), tab),
        };
        tab.allow_spending(demand.tasks() > 0);
        let work = async {
            let home = Project::home(self, &tab);
            work(if held.is_some() { home } else { home.another_project().await? }).await
        };
        let outcome = self.supervise(&tab, demand.lasts, work).await;
        tab.allow_spending(false);
        self.wind_down(&tab).await;
        (outcome, tab)
    }

    /// Deletes what a visit made. Under `keep` it is paused instead; where room is short, only if it `is_evidence`.
    pub async fn release(&self, tab: &Tab, is_evidence: bool) {
        let keep = self.settings.keep
            && tab.seats().is_none_or(|seats| is_evidence && self.seats.retire(seats));
        if keep {
            for agent in tab.agents().iter().filter(|agent| !agent.paused) {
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
            |made: &Made| made.kind >= Kind::Project && self.traffic.lost_a_creation();
        let (later, now): (Vec<_>, _) = tab.take_made().into_iter().partition(is_searched);
        let left = cleanup::remove(now, self.home.kit_id.as_deref()).await;
        self.deferred.lock().extend(left.into_iter().map(|left| left.made).chain(later));
        self.seats.give_back(tab.leave_seats());
    }

    /// The seats that the work now holds in the shared child project, or None if it gets one of its own.
    async fn admit(self: &Arc<Self>, demand: Demand) -> Result<Option<usize>, Stop> {
        if let Some(obstacle) = self.capabilities.obstacle(demand) {
            return Err(Stop::Skip(obstacle));
        }
        if demand.has(Need::WindowModel) {
            self.prepare(&WINDOW_PROBE).await?;
        }
        if self.traffic.has_gone_silent() {
            return Err(Stop::error("the deployment has stopped answering"));
        }
        let apart = [Need::OwnProject, Need::Control, Need::Callback].map(|need| demand.has(need));
        if apart.contains(&true)
            || (demand.slow && self.capabilities.control)
            || (self.settings.keep && self.capabilities.company_key)
        {
            return Ok(None);
        }
        self.unless_interrupted(self.seats.take(demand.agents)).await?;
        Ok(Some(demand.agents))
    }

    async fn unless_interrupted<T>(
        &self,
        step: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        self.interrupt.run_until_cancelled(step).await.unwrap_or_else(|| Err(Stop::interrupted()))
    }

    async fn supervise<T>(
        &self,
        tab: &Tab,
        lasts: Duration,
        work: impl Future<Output = Result<T, Stop>>,
    ) -> Result<T, Stop> {
        let mut creating = tab.creating.subscribe();
        let cut_short = async {
            let limit = self.settings.wait.saturating_mul(WAITS_PER_VISIT).saturating_add(lasts);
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
        if *tab.creating.borrow() > 0 {
            self.traffic.lose_a_creation();
        }
        outcome
    }

    /// Brings a visit's agents to rest and counts what their boards say.
    pub(super) async fn wind_down(&self, tab: &Tab) {
        for user_id in tab.take_conditioned() {
            // If this fails, so does the clean-up, which reports it.
            let ordinary = json!({"runtime": "reachable", "call_rate": null});
            let _ = self.client.set_conditions(&user_id, ordinary).await;
        }
        for agent in tab.agents().into_iter().filter(|agent| agent.has_work || agent.scheduled) {
            let feared = (agent.open_tasks.len() as u64).max(u64::from(!agent.paused));
            if self.bring_to_rest(tab, agent).await.is_err() {
                self.guard.lose_sight_of(feared);
            }
        }
    }

    async fn bring_to_rest(&self, tab: &Tab, mut agent: Watched) -> Result<(), Stop> {
        let mut wait = Wait::new(self, "its tasks to stop");
        loop {
            let board = agent.routes.tasks().all().await?;
            board.iter().for_each(|task| tab.count(agent.routes.id(), task));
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

async fn pause(agent: &Watched) -> Result<Seen, Error> {
    agent.routes.update(json!({"paused": true})).read().await
}
