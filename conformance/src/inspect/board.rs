//! An agent's tasks.

use std::cmp::Reverse;

use chrono::{DateTime, Utc};

use super::listing::first_rows;
use super::wording::{duration, instant, joined, whole, words};
use crate::client::{AgentClient, Error, Observed};
use crate::report::text::{count, visible};

/// In the order of a task's life. Any other is counted as `other`.
const STATUSES: [&str; 7] =
    ["queued", "running", "waiting", "done", "failed", "braked", "cancelled"];

pub struct Board {
    /// The newest first.
    pub tasks: Vec<Task>,
    pub has_more: bool,
    /// Why a page after the first could not be read.
    pub failure: Option<String>,
}

pub struct Task {
    pub id: String,
    pub status: String,
    pub source: String,
    pub text: String,
    /// What it waits for, or why it ended badly.
    pub trouble: String,
    pub turns: String,
    /// In micro-USD.
    pub spent: u64,
    pub created: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
}

impl Board {
    pub async fn read(agent: &AgentClient) -> Result<Self, Error> {
        let mut listing = first_rows(agent.tasks(), Task::of).await?;
        listing.rows.sort_by_key(|task| Reverse(task.created));
        let failure = listing.failure.map(|error| visible(&error.to_string()));
        Ok(Self { tasks: listing.rows, has_more: listing.has_more, failure })
    }

    /// How many tasks have each status that any has.
    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let having = |class| self.tasks.iter().filter(|task| task.class() == class).count();
        let counts = STATUSES.into_iter().chain(["other"]).map(|class| (class, having(class)));
        counts.filter(|(_, count)| *count > 0).collect()
    }

    /// What was not read, if anything.
    pub fn omission(&self) -> Option<String> {
        let read = count(self.tasks.len(), "task");
        let cause =
            self.failure.as_ref().map(|cause| format!(" Then: {cause}")).unwrap_or_default();
        self.has_more.then(|| format!("The board has more than the {read} that it lists first, and only those were read.{cause}"))
    }
}

impl Task {
    fn of(task: &Observed) -> Self {
        let field = |path| words(&task.at(path));
        let error = joined([field("error.code"), field("error.message")], ": ");
        let error = if error.is_empty() { field("error") } else { error };
        Self {
            id: field("id"),
            status: field("status"),
            source: field("source"),
            text: field("text"),
            trouble: if error.is_empty() { field("blocked_reason") } else { error },
            turns: field("turns"),
            spent: whole(&task.at("spent_micro_usd")).unwrap_or_default(),
            created: task.at("created_at").instant().ok(),
            ended: task.at("ended_at").instant().ok(),
        }
    }

    /// Its status if that is a documented one, and so a word of ours.
    pub fn class(&self) -> &'static str {
        STATUSES.into_iter().find(|status| *status == self.status).unwrap_or("other")
    }

    pub fn is_open(&self) -> bool {
        STATUSES[..3].contains(&self.class())
    }

    pub fn is_above(&self, ceiling: Option<u64>) -> bool {
        ceiling.is_some_and(|ceiling| self.spent > ceiling)
    }

    pub fn created_text(&self) -> String {
        self.created.map(instant).unwrap_or_default()
    }

    /// From its creation, so with its time in the queue. Empty until it ends.
    pub fn took(&self) -> String {
        self.created.zip(self.ended).map(|(from, to)| duration(to - from)).unwrap_or_default()
    }
}
