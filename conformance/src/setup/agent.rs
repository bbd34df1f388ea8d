//! An agent that the work made: its routes, and the waiting that goes with its tasks.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{Project, brief, held};
use crate::client::{AgentClient, Client, Observed};
use crate::outcome::Stop;
use crate::safety::{has_ended, is_at_rest};

#[derive(Clone)]
pub struct Agent {
    /// The record as it was on creation.
    pub created: Observed,
    routes: AgentClient,
    project: Project,
}

impl Deref for Agent {
    type Target = AgentClient;

    fn deref(&self) -> &AgentClient {
        &self.routes
    }
}

impl Project {
    /// Makes an agent from [`agent_body`](Self::agent_body).
    pub async fn agent(&self, changes: Value) -> Result<Agent, Stop> {
        let reply = self.create_agent(self.agent_body(changes)).await?;
        Agent::new(self, reply.success()?.record("agent"))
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
        })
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
        Ok(self.send_job(held(changes)).read().await?)
    }

    /// Queues a brief task, merged with `changes`.
    pub async fn start(&self, changes: Value) -> Result<Observed, Stop> {
        Ok(self.send_job(brief(changes)).read().await?)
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

    /// The task's record once it is [at rest](is_at_rest).
    pub async fn rested(&self, task: &Observed) -> Result<Observed, Stop> {
        self.project.poll("a task to end", self.task(task.id()?), is_at_rest).await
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
        loop {
            let log = self.events().query("task", task.id()?).all().await?;
            let closed = log.iter().any(|event| event.at("kind").is("task_finished"));
            if closed || !has_ended(task) || wait.tick().await.is_err() {
                return Ok(log);
            }
        }
    }
}
