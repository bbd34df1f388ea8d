//! A task that has come to rest, together with its events.

use crate::checks::prelude::*;
use crate::checks::reading::{count_of, of_kind};

#[derive(Clone)]
pub struct TaskWithEvents {
    pub task: Observed,
    pub log: Vec<Observed>,
}

impl TaskWithEvents {
    /// Runs a brief task, merged with `changes`, however it may end.
    pub async fn on(agent: &Agent, changes: Value) -> Result<Self, Stop> {
        Self::of(agent, agent.run(changes).await?).await
    }

    /// The same, as a step of a set-up: it must end `done`.
    pub async fn to_the_end(agent: &Agent, changes: Value) -> Result<Self, Stop> {
        Self::of(agent, agent.complete(changes).await?).await
    }

    pub async fn of(agent: &Agent, task: Observed) -> Result<Self, Stop> {
        Ok(Self { log: agent.log_of(&task).await?, task })
    }

    pub fn status(&self) -> Observed {
        self.task.at("status")
    }

    pub fn spent(&self) -> Observed {
        self.task.at("spent_micro_usd")
    }

    pub fn events(&self, kind: &str) -> Vec<Observed> {
        of_kind(&self.log, kind)
    }

    /// The `data` of the first event of a kind that the check relies on.
    pub fn first(&self, kind: &str) -> Result<Observed, Stop> {
        let first = self.events(kind).first().map(|event| event.at("data").called(kind));
        first.ok_or_else(|| Stop::inconclusive(format!("the task's log has no {kind} event")))
    }

    /// Something worked out from the log, to be judged.
    pub fn derive(&self, subject: &str, value: impl Into<Value>) -> Observed {
        self.log.first().unwrap_or(&self.task).derive(subject, value)
    }

    pub fn count(&self, kind: &str) -> Observed {
        count_of(&self.log, kind, &self.task)
    }

    /// The model's calls of a tool. If it made none, nothing can be told.
    pub fn calls(&self, tool: &str) -> Result<Vec<Observed>, Stop> {
        let mut calls = self.events("tool_call");
        calls.retain(|call| call.at("data.name").is(tool));
        if calls.is_empty() {
            return Err(Stop::inconclusive(format!("the model did not call {tool}")));
        }
        Ok(calls)
    }
}

/// How a task ended and what it cost, to stand beside one of the vendor's figures.
pub fn outcome(task: &Observed) -> String {
    format!(
        "{} at {} micro-USD",
        task.at("status").text().unwrap_or("no status"),
        task.at("spent_micro_usd")
    )
}
