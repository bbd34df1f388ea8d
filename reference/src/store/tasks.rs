//! The board.

use std::sync::Arc;

use strum::VariantArray;
use uuid::Uuid;

use super::chunks::decompress;
use super::columns::{Row, corrupt, json, row};
use super::sql::{Statement, sql};
use super::{Cursor, Listing, Paging, Store, Transaction};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::Digest;
use crate::domain::task::{Order, Priority, Source, Task, TaskStatus};
use crate::domain::time::Timestamp;
use crate::domain::transcript::Message;

const SELECT: &str = "SELECT t.id, t.agent_id, t.status, t.source, t.priority, t.created_at, t.ready_at, t.key_digest, t.progress";

#[derive(Clone, Copy, Debug)]
pub struct TaskFilter {
    pub status: Option<TaskStatus>,
    pub source: Option<Source>,
    pub since: Option<Timestamp>,
}

impl TaskFilter {
    /// The ids of one page. A lane is one status, source and priority; merging the newest of each lane
    /// lets a single index serve every filter, at a cost that does not grow with the board.
    fn page_of_ids(self, agent_id: Uuid, paging: Paging) -> Statement {
        let mut lanes = Vec::new();
        for status in self.status.as_ref().map_or(TaskStatus::VARIANTS, std::slice::from_ref) {
            for source in self.source.as_ref().map_or(Source::VARIANTS, std::slice::from_ref) {
                for priority in Priority::VARIANTS {
                    let lane = sql!(
                        "SELECT * FROM (SELECT t.created_at, t.id FROM tasks t
                         WHERE t.agent_id = ? AND t.status = ? AND t.source = ? AND t.priority = ?",
                        agent_id,
                        status.as_str(),
                        source.as_str(),
                        priority.as_str(),
                    );
                    let lane =
                        lane.then_some("AND t.created_at >= ?", self.since).then(paging.clause());
                    lanes.push(lane.then(sql!(") AS lane")));
                }
            }
        }
        let merged = lanes.into_iter().reduce(|all, lane| all.then(sql!("UNION ALL")).then(lane));
        let newest = Paging { cursor: None, ..paging }.clause();
        sql!("SELECT t.id FROM (")
            .then(merged.unwrap_or(sql!("")))
            .then(sql!(") AS t"))
            .then(newest)
    }
}

impl Store {
    pub async fn task(&self, agent_id: Uuid, id: Uuid) -> Result<(Task, Arc<Order>)> {
        let which =
            sql!(", t.request FROM tasks t WHERE t.id = ? AND t.agent_id = ?", id, agent_id);
        let task = self.readers.first(sql!(SELECT).then(which), read_with_order).await?;
        task.ok_or_else(|| Refusal::not_found("task"))
    }

    pub async fn tasks(
        &self,
        agent_id: Uuid,
        filter: TaskFilter,
        paging: Paging,
    ) -> Result<Listing<(Task, Arc<Order>)>> {
        let select = sql!(SELECT)
            .then(sql!(", t.request FROM tasks t WHERE t.id IN ("))
            .then(filter.page_of_ids(agent_id, paging))
            .then(sql!(") ORDER BY t.created_at DESC, t.id DESC"));
        let tasks = self.readers.all(select, read_with_order).await?;
        Ok(paging.listing(tasks, |(task, _)| Cursor(task.created_at, task.id)))
    }

    /// The first queued task of each priority, `normal` first, with the moment at which it is ready.
    pub async fn queue_heads(&self, agent_id: Uuid) -> Result<Vec<(Uuid, Timestamp)>> {
        let head = |priority: Priority| {
            sql!(
                "SELECT * FROM (SELECT id, ready_at, priority FROM tasks
                 WHERE agent_id = ? AND status = 'queued' AND priority = ? ORDER BY ready_at, id LIMIT 1) AS head",
                agent_id,
                priority.as_str(),
            )
        };
        let both = head(Priority::Normal).then(sql!("UNION ALL")).then(head(Priority::Low));
        let select = both.then(sql!("ORDER BY priority DESC"));
        self.readers.all(select, |row| Ok((row.get()?, row.time()?))).await
    }

    /// The tasks that may have run, and are neither running now nor ended.
    pub async fn suspended_tasks(&self, agent_id: Uuid) -> Result<Vec<Uuid>> {
        let select = "SELECT id FROM tasks t WHERE agent_id = ? AND status IN ('queued', 'waiting')
                      AND EXISTS (SELECT 1 FROM transcripts WHERE task_id = t.id)";
        self.readers.all(sql!(select, agent_id), |row| row.get()).await
    }

    pub async fn transcript(&self, task_id: Uuid) -> Result<Vec<Arc<Message>>> {
        let select =
            sql!("SELECT message FROM transcripts WHERE task_id = ? ORDER BY position", task_id);
        let read =
            |row: &mut Row| Ok(serde_json::from_slice(&decompress(row.get()?)?).map_err(corrupt)?);
        self.readers.all(select, read).await
    }
}

impl Transaction {
    pub async fn tasks_by_id(&mut self, ids: &[Uuid]) -> Result<Vec<Task>> {
        let select = sql!(SELECT).then(sql!("FROM tasks t WHERE t.id IN (…)"));
        self.all_of(select.for_rows(ids.iter().map(|&id| row![id])), read).await
    }

    pub async fn tasks_by_key(&mut self, keys: &[(Uuid, Digest)]) -> Result<Vec<Task>> {
        let join = "FROM (VALUES …) AS v CROSS JOIN tasks t WHERE t.agent_id = v.column1 AND t.key_digest = v.column2";
        let rows = keys.iter().map(|&(agent_id, key)| row![agent_id, key]);
        self.all_of(sql!(SELECT).then(sql!(join)).for_rows(rows), read).await
    }

    pub async fn insert_tasks(&mut self, tasks: &[(&Task, &Order)]) -> Result<()> {
        let insert = sql!(
            "INSERT INTO tasks (id, agent_id, status, source, priority, created_at, ready_at, key_digest, progress, request)
             VALUES …"
        );
        let rows = tasks.iter().map(|&(task, order)| {
            let Task { id, agent_id, created_at, ready_at, key_digest, .. } = *task;
            let (status, source, priority) =
                (task.status.as_str(), task.source.as_str(), task.priority.as_str());
            row![
                id,
                agent_id,
                status,
                source,
                priority,
                created_at,
                ready_at,
                key_digest,
                json(&task.progress),
                json(order)
            ]
        });
        self.execute_all(insert.for_rows(rows)).await.map(drop)
    }

    /// Also drops the transcripts of those that have ended.
    pub async fn update_tasks(&mut self, tasks: &[&Task]) -> Result<()> {
        let update = sql!(
            "UPDATE tasks SET status = v.column2, progress = v.column3
             FROM (VALUES …) AS v WHERE tasks.id = v.column1"
        );
        let rows =
            tasks.iter().map(|task| row![task.id, task.status.as_str(), json(&task.progress)]);
        let mut statements = update.for_rows(rows);

        let ended = tasks
            .iter()
            .filter(|task| task.status.is_terminal() && task.progress.transcript_len > 0);
        let delete = sql!("DELETE FROM transcripts WHERE task_id IN (…)");
        statements.extend(delete.for_rows(ended.map(|task| row![task.id])));
        self.execute_all(statements).await.map(drop)
    }
}

fn read(row: &mut Row) -> Result<Task> {
    Ok(Task {
        id: row.get()?,
        agent_id: row.get()?,
        status: row.word()?,
        source: row.word()?,
        priority: row.word()?,
        created_at: row.time()?,
        ready_at: row.time()?,
        key_digest: row
            .get::<Option<&[u8]>>()?
            .map(Digest::try_from)
            .transpose()
            .map_err(corrupt)?,
        progress: row.json()?,
    })
}

fn read_with_order(row: &mut Row) -> Result<(Task, Arc<Order>)> {
    Ok((read(row)?, row.json()?))
}
