//! The working set of one commit: the rows that its requests need, and what they have made of them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use uuid::Uuid;

use super::request::{Apply, Author, TaskLookup, WriteKind, WriteRequest};
use crate::domain::agent::Agent;
use crate::domain::change::{AgentChange, NewRow};
use crate::domain::defect::Defects;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::Digest;
use crate::domain::task::{Task, TaskInput, TaskStatus};
use crate::store::{Inserted, Transaction};

/// Each reading of a board scans these.
pub(super) const MOST_UNFILED_TASKS: usize = 2048;

#[derive(Default)]
pub(super) struct Batch {
    agents: HashMap<Uuid, BatchAgent>,
    tasks: HashMap<Uuid, BatchTask>,
    keys: HashMap<(Uuid, Digest), Uuid>,
    new_rows: Vec<NewRow>,
    pub events: HashMap<Uuid, Vec<EventDrafts>>,
    pub deleted: Vec<Uuid>,
}

struct BatchAgent {
    agent: Agent,
    is_changed: bool,
    is_reconfigured: bool,
}

struct BatchTask {
    task: Task,
    is_changed: bool,
    stored_status: TaskStatus,
    /// Present if the task is new.
    input: Option<Arc<TaskInput>>,
}

/// The rows that a commit's requests need.
#[derive(Default)]
pub(super) struct RowKeys {
    agent_ids: Vec<Uuid>,
    task_ids: Vec<Uuid>,
    keys: Vec<(Uuid, Digest)>,
}

impl RowKeys {
    /// Where other nodes write too, an agent's row is the lock on its log, so even a request that only
    /// appends events needs it.
    pub fn of(requests: &[WriteRequest], is_shared: bool) -> Self {
        let mut needs = Self::default();
        for WriteRequest { author, kind } in requests {
            match kind {
                WriteKind::Events(_) if !is_shared => continue,
                WriteKind::Events(_) | WriteKind::Change { lookup: TaskLookup::None, .. } => {}
                WriteKind::Change { lookup: TaskLookup::ById(id), .. } => needs.task_ids.push(*id),
                WriteKind::Change { lookup: TaskLookup::ByKey(key), .. } => {
                    needs.keys.push((author.agent_id(), *key))
                }
            }
            needs.agent_ids.push(author.agent_id());
        }
        needs.agent_ids.sort_unstable();
        needs.agent_ids.dedup();
        needs
    }
}

impl Batch {
    pub async fn load(transaction: &mut Transaction, needs: RowKeys) -> Result<Self> {
        let RowKeys { agent_ids, task_ids, keys } = needs;
        let mut batch = Self::default();
        for agent in transaction.lock_agents(&agent_ids).await? {
            batch
                .agents
                .insert(agent.id, BatchAgent { agent, is_changed: false, is_reconfigured: false });
        }
        let by_id = transaction.tasks_by_id(&task_ids).await?;
        for task in by_id.into_iter().chain(transaction.tasks_by_key(&keys).await?) {
            batch.hold(task, None);
        }
        Ok(batch)
    }

    pub fn add_events(&mut self, author: &Author, drafts: EventDrafts) -> Result<()> {
        self.admit(author)?;
        self.events.entry(author.agent_id()).or_default().push(drafts);
        Ok(())
    }

    /// Works out one change. If it is refused, the batch is as it was.
    pub fn apply(
        &mut self,
        author: &Author,
        lookup: TaskLookup,
        apply: Apply,
        defects: Defects,
    ) -> Result<()> {
        self.admit(author)?;
        let agent_id = author.agent_id();
        let held = self.agents.get_mut(&agent_id).ok_or_else(|| Refusal::not_found("agent"))?;
        let task_id = match lookup {
            TaskLookup::None => None,
            TaskLookup::ById(id) => Some(id),
            TaskLookup::ByKey(key) => self.keys.get(&(agent_id, key)).copied(),
        };
        let held_task = task_id
            .and_then(|id| self.tasks.get_mut(&id))
            .filter(|held| held.task.agent_id == agent_id);

        let mut change = AgentChange::new(held.agent.clone(), defects);
        let mut task = held_task.as_ref().map(|held| held.task.clone());
        // A bug in one change must not stop the writer that every agent shares.
        catch_unwind(AssertUnwindSafe(|| apply(&mut change, task.as_mut())))
            .map_err(|_| Refusal::internal())??;

        if let (Some(held), Some(task)) = (held_task, task) {
            held.is_changed |= held.task != task;
            held.task = task;
        }
        let (before, after) = (&held.agent, &change.agent);
        held.is_reconfigured |= !Arc::ptr_eq(&before.config, &after.config);
        held.is_changed |= held.is_reconfigured
            || change.must_rearm
            || before.state != after.state
            || before.leased_until != after.leased_until;
        held.agent = change.agent;
        if held.agent.state.deleted && !self.deleted.contains(&agent_id) {
            self.deleted.push(agent_id);
        }
        if !change.events.is_empty() {
            self.events.entry(agent_id).or_default().append(&mut change.events);
        }
        self.new_rows.append(&mut change.new_rows);
        for (task, input) in change.new_tasks {
            self.hold(task, Some(input));
        }
        Ok(())
    }

    /// `unfiled` counts the tasks that are not in their agents' indexes yet. It is none if they are filed at once.
    pub async fn write(
        &mut self,
        transaction: &mut Transaction,
        unfiled: &mut Option<usize>,
    ) -> Result<Inserted> {
        let changed = self.agents.values().filter(|held| held.is_changed);
        let agents: Vec<_> = changed.map(|held| (&held.agent, held.is_reconfigured)).collect();
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for held in self.tasks.values() {
            match &held.input {
                Some(input) => new.push((&held.task, &**input)),
                None if held.is_changed => {
                    changed.push((&held.task, held.task.status != held.stored_status))
                }
                None => {}
            }
        }
        new.sort_unstable_by_key(|(task, _)| task.id);

        transaction.update_agents(&agents).await?;
        let needs_indexes = !self.deleted.is_empty()
            || self.agents.values().any(|held| held.agent.leased_until.is_some());
        let is_filing = needs_indexes || unfiled.is_none_or(|count| count >= MOST_UNFILED_TASKS);
        if let Some(count) = unfiled {
            if is_filing && *count > 0 {
                transaction.file_tasks().await?;
            }
            *count = if is_filing { 0 } else { *count + new.len() };
        }
        transaction.insert_tasks(&new, is_filing).await?;
        let recorded = transaction.insert_new_rows(std::mem::take(&mut self.new_rows)).await?;
        transaction.update_tasks(&changed).await?;
        for agent_id in &self.deleted {
            self.events.remove(agent_id);
            transaction.purge_agent(*agent_id).await?;
        }
        Ok(recorded)
    }

    /// Whether an agent that no node is running now has a wake armed.
    pub fn armed_a_wake(&self) -> bool {
        let is_armed = |agent: &Agent| agent.leased_until.is_none() && agent.due_at().is_some();
        self.agents.values().any(|held| held.is_changed && is_armed(&held.agent))
    }

    fn admit(&self, author: &Author) -> Result<()> {
        let agent = self.agents.get(&author.agent_id()).map(|held| &held.agent);
        match author {
            Author::Request(_) if agent.is_some_and(|agent| agent.state.deleted) => {
                Err(Refusal::not_found("agent"))
            }
            Author::Wake(lease)
                if lease.is_revoked() || agent.is_some_and(|agent| agent.fence != lease.fence) =>
            {
                Err(Refusal::unavailable("The lease on the agent was lost"))
            }
            _ => Ok(()),
        }
    }

    fn hold(&mut self, task: Task, input: Option<Arc<TaskInput>>) {
        if let Some(key) = task.key_digest {
            self.keys.insert((task.agent_id, key), task.id);
        }
        self.tasks.insert(
            task.id,
            BatchTask { stored_status: task.status, task, is_changed: false, input },
        );
    }
}
