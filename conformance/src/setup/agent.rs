//! An agent that the work made: its routes, and the waiting that goes with its tasks.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tokio::time::timeout;

use super::follower::AgentFollower;
use super::{Project, brief, held, merged};
use crate::client::{AgentClient, Awaited, Client, Observed};
use crate::outcome::Stop;
use crate::safety::{has_ended, is_at_rest};

const MAX_LOST_CREATIONS: u32 = 2;

#[derive(Clone)]
pub struct Agent {
    /// The record as it was on creation.
    pub created: Observed,
    routes: AgentClient,
    project: Project,
    follower: Arc<OnceLock<AgentFollower>>,
    /// How many of the rests that the follower has seen have been waited for.
    rests_awaited: Arc<AtomicUsize>,
}

impl Deref for Agent {
    type Target = AgentClient;

    fn deref(&self) -> &AgentClient {
        &self.routes
    }
}

impl Project {
    /// Makes an agent from [`agent_body`](Self::agent_body). If the answer is lost, it looks for the agent.
    pub async fn agent(&self, changes: Value) -> Result<Agent, Stop> {
        let (body, mut losses) = (self.agent_body(changes), 0);
        loop {
            let error = match self.create_agent(body.clone()).await {
                Ok(reply) => return Agent::new(self, reply.success()?.record("agent")),
                Err(stop) => stop,
            };
            losses += 1;
            let lost = self.tracker.take_lost_agents().pop().ok_or_else(|| error.clone())?;
            match self.tracker.find(&lost).await? {
                Some(record) => return Agent::new(self, record),
                None if losses == MAX_LOST_CREATIONS => return Err(error),
                None => {}
            }
        }
    }

    /// An agent that queues work and runs none.
    pub async fn paused_agent(&self, changes: Value) -> Result<Agent, Stop> {
        let agent = self.agent(changes).await?;
        agent.pause().await?;
        Ok(agent)
    }

    /// This client, addressing the child project of a scenario's agent, which need not be this one.
    pub fn client_for(&self, agent: &Agent) -> Client {
        self.client().for_user(agent.user_id())
    }
}

impl Agent {
    /// Wraps the record of an agent in `project`.
    pub fn new(project: &Project, created: Observed) -> Result<Self, Stop> {
        Ok(Self {
            routes: project.client().agent(created.id()?),
            created,
            project: project.clone(),
            follower: Arc::default(),
            rests_awaited: Arc::default(),
        })
    }

    /// A scenario's agent, on the client of the work that uses it. The exchanges are then that work's evidence.
    pub fn used_by(&self, project: &Project) -> Self {
        Self { routes: project.client_for(self).agent(self.id()), ..self.clone() }
    }

    /// The id of its child project.
    pub fn user_id(&self) -> &str {
        self.project.user_id()
    }

    pub async fn pause(&self) -> Result<Observed, Stop> {
        Ok(self.update(json!({"paused": true})).read().await?)
    }

    pub async fn resume(&self) -> Result<Observed, Stop> {
        Ok(self.update(json!({"paused": false})).read().await?)
    }

    /// Queues a [`held`] task. On a paused agent it is free, and need not be declared.
    pub async fn hold(&self, changes: Value) -> Result<Observed, Stop> {
        self.start_keyed(held(changes)).await
    }

    /// Queues a brief task, merged with `changes`.
    pub async fn start(&self, changes: Value) -> Result<Observed, Stop> {
        Ok(self.send_job(brief(changes)).read().await?)
    }

    /// The same with an idempotency key, so that a lost answer does not undo a long series of sends.
    pub async fn start_keyed(&self, changes: Value) -> Result<Observed, Stop> {
        let keyed = merged(json!({"idempotency_key": self.project.unique_name()}), changes);
        Ok(self.send_job(brief(keyed)).repeatable().read().await?)
    }

    /// Starts a task, and returns its record once it is [at rest](is_at_rest), however it got there.
    pub async fn run(&self, changes: Value) -> Result<Observed, Stop> {
        self.rested(&self.start(changes).await?).await
    }

    /// Runs a task as a step of a set-up: it must end `done`.
    pub async fn complete(&self, changes: Value) -> Result<Observed, Stop> {
        let task = self.run(changes).await?;
        let (status, error) = (task.at("status"), task.at("error"));
        match status.text()? {
            "done" => Ok(task),
            "waiting" => Err(Stop::inconclusive("the model asked a question instead of finishing")),
            _ => Err(Stop::Error(format!(
                "set-up failed: a task ended {status}, with the error {error}"
            ))),
        }
    }

    /// The task's record once it is [at rest](is_at_rest), and shows its cost if it is ever going to.
    pub async fn rested(&self, task: &Observed) -> Result<Observed, Stop> {
        let calls = || self.follower.get().map_or(0, |follower| follower.counts().calls);
        let earlier_calls = calls();
        let mut record = if has_ended(task) { task.clone() } else { self.await_rest(task).await? };

        let shows_a_cost =
            |task: &Observed| task.at("spent_micro_usd").number().is_ok_and(|cost| cost > 0.0);
        let made_a_call = record.at("status").is("done") || calls() > earlier_calls;
        let may_be_late = made_a_call && !self.project.capabilities().simulated_model;
        let mut wait = self.project.wait("").at_most(self.project.lag() * 3);
        while may_be_late && !shows_a_cost(&record) && wait.tick().await.is_ok() {
            record = self.reread(task).await?;
        }
        self.project.client().note_awaited(&record, Awaited::Outcome);
        Ok(record)
    }

    async fn await_rest(&self, task: &Observed) -> Result<Observed, Stop> {
        let mut wait = self.project.wait("a task to end");
        if !self.project.capabilities().simulated_model && self.follower().is_none() {
            wait.tick().await?;
        }
        loop {
            // Each rest that the stream brings is worth one look. Without one, silence is.
            let awaited = self.rests_awaited.load(Ordering::Relaxed);
            let mut has_rested = false;
            if let Some(follower) = self.follower() {
                let resting = follower.reaches(self.project.lag(), |counts| counts.rests > awaited);
                has_rested = timeout(self.project.settings().wait, resting).await == Ok(true);
                self.rests_awaited.fetch_add(has_rested.into(), Ordering::Relaxed);
            }
            let mut record = self.reread(task).await?;
            // The record may trail the event.
            if has_rested && !is_at_rest(&record) {
                wait.tick().await?;
                record = self.reread(task).await?;
            }
            if is_at_rest(&record) {
                return Ok(record);
            }
            wait.tick().await?;
        }
    }

    /// Gives the agent time to begin so many turns in all, or to come to rest, at no further request. Returns how
    /// many turns its stream has shown, which may be fewer than its log holds.
    pub async fn await_turns(&self, turns: usize) -> usize {
        let Some(follower) = self.follower() else { return 0 };
        let beginning = follower
            .reaches(self.project.lag(), |counts| counts.turns >= turns || counts.rests > 0);
        _ = timeout(self.project.settings().wait, beginning).await;
        follower.counts().turns
    }

    /// None where polling is cheaper: the model is simulated, or the work expects its tasks to be stopped at once.
    fn follower(&self) -> Option<&AgentFollower> {
        let (guard, patience) = (&self.project.deployment().guard, self.project.settings().wait);
        let start = || AgentFollower::start(self.routes.clone(), Arc::clone(guard), patience);
        (self.project.requirements.model_tasks > 0 && !self.project.capabilities().simulated_model)
            .then(|| self.follower.get_or_init(start))
    }

    /// The task's record as it is now.
    pub async fn reread(&self, task: &Observed) -> Result<Observed, Stop> {
        Ok(self.task(task.id()?).read().await?)
    }

    /// The whole event log.
    pub async fn log(&self) -> Result<Vec<Observed>, Stop> {
        Ok(self.events().all().await?)
    }

    /// The events of a task that has ended. The log may trail the record, so this waits a little for `task_finished`.
    pub async fn log_of(&self, task: &Observed) -> Result<Vec<Observed>, Stop> {
        let mut wait = self.project.wait("").at_most(self.project.lag());
        let closes =
            |log: &[Observed]| log.last().is_some_and(|event| event.at("kind").is("task_finished"));
        loop {
            let log = self.events().query("task", task.id()?).pages_until(closes).await?;
            let is_closed = log.iter().any(|event| event.at("kind").is("task_finished"));
            if is_closed || !has_ended(task) || wait.tick().await.is_err() {
                return Ok(log);
            }
        }
    }
}
