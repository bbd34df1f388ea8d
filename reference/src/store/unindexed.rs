//! Puts off entering new tasks in their agents' indexes.
//!
//! SQLite writes whole pages, so entering one task in the indexes that begin with its agent's id costs more
//! than all else that an enqueue does. A task is therefore stored unindexed, with `is_filed` at 0, and
//! indexed later with many others, at the latest when any agent wakes.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use uuid::Uuid;

use super::sql::{Statement, Transaction, sql};
use crate::domain::refusal::Result;

/// Each reading of a board scans these.
const MOST_UNINDEXED: usize = 2048;

/// How many tasks are unindexed. None on a shared database, where each is indexed at once.
pub(super) struct UnindexedTasks(Option<AtomicUsize>);

impl UnindexedTasks {
    pub fn new(is_exclusive: bool) -> Self {
        // The last process may have left any number.
        Self(is_exclusive.then(|| MOST_UNINDEXED.into()))
    }

    /// Indexes them all if that is needed now, or overdue. Returns whether new tasks are to be indexed too.
    pub async fn index_if_due(
        &self,
        transaction: &mut Transaction,
        is_needed: bool,
    ) -> Result<bool> {
        let Some(count) = self.0.as_ref().map(|count| count.load(Relaxed)) else { return Ok(true) };
        let is_due = is_needed || count >= MOST_UNINDEXED;
        if is_due && count > 0 {
            transaction.execute(sql!("UPDATE tasks SET is_filed = 1 WHERE is_filed = 0")).await?;
        }
        Ok(is_due)
    }

    /// Call after the commit, since a rollback leaves the count as it was.
    pub fn committed(&self, new_tasks: usize, are_all_indexed: bool) {
        if let Some(count) = &self.0 {
            count.store(if are_all_indexed { 0 } else { count.load(Relaxed) + new_tasks }, Relaxed);
        }
    }
}

/// Follows a query's columns. While an agent is awake or being deleted, these are all of its tasks.
pub(super) fn from_indexed_tasks(agent_id: Uuid) -> Statement {
    sql!("FROM tasks t WHERE t.agent_id = ? AND t.is_filed = 1", agent_id)
}

pub(super) fn from_unindexed_tasks(agent_id: Uuid) -> Statement {
    sql!("FROM tasks t WHERE t.agent_id = ? AND t.is_filed = 0", agent_id)
}
