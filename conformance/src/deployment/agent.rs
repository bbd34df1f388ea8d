//! An agent that a visit made: its routes, and the waiting that goes with its tasks.

use std::ops::Deref;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::{Project, Stop, merged};
use crate::client::{AgentClient, Seen};

/// What a task says unless told otherwise: as little work as a real model can be given.
const BRIEF_TEXT: &str = "Reply with the one word: ok. Do not call any tool.";
const DISTANT: &str = "2099-01-01T00:00:00Z";

#[derive(Clone)]
pub struct Agent {
    /// The record as it was on creation.
    pub created: Seen,
    routes: AgentClient,
    project: Project,
}

impl Deref for Agent {
    type Target = AgentClient;

    fn deref(&self) -> &AgentClient {
        &self.routes
    }
}

impl Agent {
    /// Wraps the record of an agent in `project`.
    pub fn new(project: &Project, created: Seen) -> Result<Self, Stop> {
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

    pub async fn pause(&self) -> Result<Seen, Stop> {
        Ok(self.update(json!({"paused": true})).read().await?)
    }

    pub async fn resume(&self) -> Result<Seen, Stop> {
        Ok(self.update(json!({"paused": false})).read().await?)
    }

    /// Queues a [`held`] task. On a paused agent it is free, and need not be declared.
    pub async fn hold(&self, changes: Value) -> Result<Seen, Stop> {
        Ok(self.send_job(held(changes)).read().await?)
    }

    /// Queues a brief task, [`merged`] with `changes`.
    pub async fn start(&self, changes: Value) -> Result<Seen, Stop> {
        Ok(self.send_job(brief(changes)).read().await?)
    }

    /// Starts a task, and returns its record once it is [at rest](is_at_rest), however it got there.
    pub async fn run(&self, changes: Value) -> Result<Seen, Stop> {
        self.rested(&self.start(changes).await?).await
    }

    /// Runs a task as a step of a set-up: it must end `done`.
    pub async fn complete(&self, changes: Value) -> Result<Seen, Stop> {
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
    pub async fn rested(&self, task: &Seen) -> Result<Seen, Stop> {
        self.project.poll("a task to end", self.task(task.id()?), is_at_rest).await
    }

    /// The task's record as it is now.
    pub async fn reread(&self, task: &Seen) -> Result<Seen, Stop> {
        Ok(self.task(task.id()?).read().await?)
    }

    /// The whole event log.
    pub async fn log(&self) -> Result<Vec<Seen>, Stop> {
        Ok(self.events().all().await?)
    }

    /// The events of a task that has ended. The log may trail the record, so this waits a little for `task_finished`.
    pub async fn log_of(&self, task: &Seen) -> Result<Vec<Seen>, Stop> {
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

/// The body of a brief task, [`merged`] with `changes`.
pub fn brief(changes: Value) -> Value {
    merged(json!({"text": BRIEF_TEXT}), changes)
}

/// The body of a brief task that may not start for decades, [`merged`] with `changes`.
pub fn held(changes: Value) -> Value {
    merged(brief(json!({"not_before": DISTANT})), changes)
}

/// The body of a task that asks for something twice: in words, for a real model, and as a script, for a simulated one.
pub fn scripted(words: &str, script: Value) -> Value {
    json!({"text": words, "payload": {"script": script}})
}

pub fn has_ended(task: &Seen) -> bool {
    matches!(task.value()["status"].as_str(), Some("done" | "failed" | "cancelled" | "braked"))
}

/// Ended, or parked until somebody answers it.
pub fn is_at_rest(task: &Seen) -> bool {
    has_ended(task)
        || (task.at("status").is("waiting") && !task.at("blocked_reason").value().is_null())
}

/// Whether the body of a task keeps it from starting until long after any run.
pub fn is_deferred(body: &Value) -> bool {
    let start = body["not_before"].as_str().and_then(|text| {
        text.parse().ok().or_else(|| DateTime::from_timestamp_millis(text.parse().ok()?))
    });
    start.is_some_and(|start| start - Utc::now() > TimeDelta::days(1))
}
