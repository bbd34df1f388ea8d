//! An agent's tasks, in order: the board and the queue.
//!
//! These read indexes that begin with the agent's id. SQLite writes whole pages, so entering one new task in
//! them costs more than all else that an enqueue does. A task is therefore stored unfiled, and filed later
//! with many others, at the latest when any agent wakes.

use std::sync::Arc;

use strum::VariantArray;
use uuid::Uuid;

use super::sql::{Statement, sql};
use super::tasks::{SELECT, WITH_INPUT, read_with_input};
use super::{Cursor, Listing, Paging, Store, Transaction};
use crate::domain::refusal::Result;
use crate::domain::task::{Priority, Source, Task, TaskInput, TaskStatus};
use crate::domain::time::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct TaskFilter {
    pub status: Option<TaskStatus>,
    pub source: Option<Source>,
    pub since: Option<Timestamp>,
}

impl TaskFilter {
    /// The ids of one page. A lane is one status, source and priority; merging the newest of each lane, and
    /// of the unfiled, lets a single index serve every filter at a cost that does not grow with the board.
    fn page_of_ids(self, agent_id: Uuid, paging: Paging) -> Statement {
        let newest = |filing,
                      status: Option<TaskStatus>,
                      source: Option<Source>,
                      priority: Option<Priority>| {
            sql!(
                "SELECT * FROM (SELECT t.created_at, t.id FROM tasks t WHERE t.agent_id = ?",
                agent_id
            )
            .then(sql!(filing))
            .and_is("t.status", status.map(TaskStatus::as_str))
            .and_is("t.source", source.map(Source::as_str))
            .and_is("t.priority", priority.map(Priority::as_str))
            .then_some("AND t.created_at >= ?", self.since)
            .then(paging.clause())
            .then(sql!(") AS lane"))
        };
        let mut merged = newest("AND t.is_filed = 0", self.status, self.source, None);
        for &status in self.status.as_ref().map_or(TaskStatus::VARIANTS, std::slice::from_ref) {
            for &source in self.source.as_ref().map_or(Source::VARIANTS, std::slice::from_ref) {
                for &priority in Priority::VARIANTS {
                    let lane =
                        newest("AND t.is_filed = 1", Some(status), Some(source), Some(priority));
                    merged = merged.then(sql!("UNION ALL")).then(lane);
                }
            }
        }
        let page = Paging { cursor: None, ..paging }.clause();
        sql!("SELECT t.id FROM (").then(merged).then(sql!(") AS t")).then(page)
    }
}

impl Store {
    pub async fn tasks(
        &self,
        agent_id: Uuid,
        filter: TaskFilter,
        paging: Paging,
    ) -> Result<Listing<(Task, Arc<TaskInput>)>> {
        let select = sql!(SELECT)
            .then(sql!(WITH_INPUT))
            .then(sql!("WHERE t.id IN ("))
            .then(filter.page_of_ids(agent_id, paging))
            .then(sql!(") ORDER BY t.created_at DESC, t.id DESC"));
        let tasks = self.readers.all(select, read_with_input).await?;
        Ok(paging.listing(tasks, |(task, _)| Cursor(task.created_at, task.id)))
    }

    /// The first filed and queued task of each priority, `normal` first, with the moment at which it is ready.
    pub async fn queue_heads(&self, agent_id: Uuid) -> Result<Vec<(Uuid, Timestamp)>> {
        let head = |priority: Priority| {
            sql!(
                "SELECT * FROM (SELECT id, ready_at, priority FROM tasks WHERE agent_id = ?",
                agent_id
            )
            .and_is("priority", Some(priority.as_str()))
            .then(sql!(
                "AND is_filed = 1 AND status = 'queued' ORDER BY ready_at, id LIMIT 1) AS head"
            ))
        };
        let both = head(Priority::Normal).then(sql!("UNION ALL")).then(head(Priority::Low));
        let select = both.then(sql!("ORDER BY priority DESC"));
        self.readers.all(select, |row| Ok((row.get()?, row.time()?))).await
    }

    /// The tasks that have run, and are neither running now nor ended.
    pub async fn suspended_tasks(&self, agent_id: Uuid) -> Result<Vec<Uuid>> {
        let select = "SELECT id FROM tasks t WHERE agent_id = ? AND is_filed = 1 AND status IN ('queued', 'waiting')
                      AND EXISTS (SELECT 1 FROM transcripts WHERE task_id = t.id)";
        self.readers.all(sql!(select, agent_id), |row| row.get()).await
    }
}

impl Transaction {
    pub async fn file_tasks(&mut self) -> Result<()> {
        self.execute(sql!("UPDATE tasks SET is_filed = 1 WHERE is_filed = 0")).await.map(drop)
    }
}
