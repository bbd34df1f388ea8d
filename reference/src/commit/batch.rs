//! The working set of one commit: the rows that its requests need, and what they have made of them.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use uuid::Uuid;

use super::request::{ApplyChange, Author, TaskLookup, WriteKind, WriteRequest};
use crate::clock;
use crate::domain::agent::Agent;
use crate::domain::change::{AgentChange, NewRow};
use crate::domain::defect::Defects;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::Digest;
use crate::domain::size::json_bytes;
use crate::domain::task::{Task, TaskInput, TaskStatus};
use crate::log::rendered_size;
use crate::store::{AgentCache, Changes, Transaction};

#[derive(Default)]
pub(super) struct Batch {
    agents: HashMap<Uuid, BatchAgent>,
    tasks: HashMap<Uuid, BatchTask>,
    by_key: HashMap<(Uuid, Digest), Uuid>,
    new_rows: Vec<NewRow>,
    events: HashMap<Uuid, Vec<EventDrafts>>,
    pub deleted: Vec<Uuid>,
    /// About how much it has to write.
    pub bytes: usize,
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
pub(super) struct RowsToLoad {
    agent_ids: Vec<Uuid>,
    task_ids: Vec<Uuid>,
    idempotency_keys: Vec<(Uuid, Digest)>,
}

impl RowsToLoad {
    pub fn of<'a>(requests: impl Iterator<Item = &'a WriteRequest>) -> Self {
        let mut keys = Self::default();
        for WriteRequest { author, kind, .. } in requests {
            match kind {
                WriteKind::Events(_) | WriteKind::Change(TaskLookup::None, _) => {}
                WriteKind::Change(TaskLookup::ById(id), _) => keys.task_ids.push(*id),
                WriteKind::Change(TaskLookup::ByKey(key), _) => {
                    keys.idempotency_keys.push((author.agent_id(), *key))
                }
            }
            keys.agent_ids.push(author.agent_id());
        }
        keys.agent_ids.sort_unstable();
        keys.agent_ids.dedup();
        keys
    }
}

impl Batch {
    pub async fn load(
        transaction: &mut Transaction,
        keys: RowsToLoad,
        agents: &mut AgentCache,
    ) -> Result<Self> {
        let mut batch = Self::default();
        for agent in agents.lock(transaction, &keys.agent_ids).await? {
            let held = BatchAgent { agent, is_changed: false, is_reconfigured: false };
            batch.agents.insert(held.agent.id, held);
        }
        let mut tasks = transaction.tasks_by_id(&keys.task_ids).await?;
        tasks.extend(transaction.tasks_by_key(&keys.idempotency_keys).await?);
        tasks.into_iter().for_each(|task| batch.hold(task, None));
        Ok(batch)
    }

    /// Works out one write. If it is refused, the batch is as it was.
    pub fn add(&mut self, author: &Author, kind: WriteKind, defects: Defects) -> Result<()> {
        self.admit(author)?;
        let agent_id = author.agent_id();
        match kind {
            WriteKind::Events(drafts) => {
                self.bytes += rendered_size(std::slice::from_ref(&drafts));
                self.events.entry(agent_id).or_default().push(drafts);
            }
            WriteKind::Change(lookup, apply) => self.apply(agent_id, lookup, apply, defects)?,
        }
        Ok(())
    }

    fn apply(
        &mut self,
        agent_id: Uuid,
        lookup: TaskLookup,
        apply: ApplyChange,
        defects: Defects,
    ) -> Result<()> {
        let held = self.agents.get_mut(&agent_id).ok_or_else(|| Refusal::not_found("agent"))?;
        let task_id = match lookup {
            TaskLookup::None => None,
            TaskLookup::ById(id) => Some(id),
            TaskLookup::ByKey(key) => self.by_key.get(&(agent_id, key)).copied(),
        };
        let held_task = task_id
            .and_then(|id| self.tasks.get_mut(&id))
            .filter(|held| held.task.agent_id == agent_id);

        let mut change = AgentChange::new(held.agent.clone(), defects, clock::now(), Uuid::now_v7);
        let mut task = held_task.as_ref().map(|held| held.task.clone());
        // A bug in one change must not stop the writer that every agent shares.
        catch_unwind(AssertUnwindSafe(|| apply(&mut change, task.as_mut())))
            .map_err(|_| Refusal::internal())??;

        if let (Some(held), Some(task)) = (held_task, task) {
            held.is_changed |= held.task != task;
            held.task = task;
        }
        let (before, after) = (&held.agent, &change.agent);
        if !Arc::ptr_eq(&before.config, &after.config) {
            held.is_reconfigured = true;
            self.bytes += json_bytes(&after.config);
        }
        held.is_changed |= held.is_reconfigured
            || change.must_rearm
            || before.state != after.state
            || before.leased_until != after.leased_until;
        held.agent = change.agent;
        if held.agent.state.deleted && !self.deleted.contains(&agent_id) {
            self.deleted.push(agent_id);
        }
        if !change.events.is_empty() {
            self.bytes += rendered_size(&change.events);
            self.events.entry(agent_id).or_default().append(&mut change.events);
        }
        self.bytes += change.new_rows.iter().map(bytes_of).sum::<usize>();
        self.new_rows.append(&mut change.new_rows);
        for (task, input) in change.new_tasks {
            self.bytes += input.bytes();
            self.hold(task, Some(input));
        }
        Ok(())
    }

    pub fn changes(&mut self) -> Changes<'_> {
        let mut changes = Changes {
            deleted_agents: &self.deleted,
            new_rows: std::mem::take(&mut self.new_rows),
            ..Changes::default()
        };
        for BatchAgent { agent, is_changed, is_reconfigured } in self.agents.values() {
            changes.has_awake_agent |= agent.leased_until.is_some();
            changes.agents.extend(is_changed.then_some((agent, *is_reconfigured)));
        }
        for BatchTask { task, is_changed, stored_status, input } in self.tasks.values() {
            match input {
                Some(input) => changes.new_tasks.push((task, input)),
                None if *is_changed => changes.tasks.push((task, task.status != *stored_status)),
                None => {}
            }
        }
        changes.new_tasks.sort_unstable_by_key(|(task, _)| task.id);
        changes
    }

    pub fn take_events(&mut self) -> HashMap<Uuid, Vec<EventDrafts>> {
        self.deleted.iter().for_each(|agent_id| _ = self.events.remove(agent_id));
        std::mem::take(&mut self.events)
    }

    /// Each with whether its configuration has changed.
    pub fn into_changed_agents(self) -> impl Iterator<Item = (Agent, bool)> {
        let changed = self.agents.into_values().filter(|held| held.is_changed);
        changed.map(|held| (held.agent, held.is_reconfigured))
    }

    /// Whether an agent that no node is running may now have a wake armed. The store arms a deleted one's.
    pub fn armed_a_wake(&self) -> bool {
        let is_armed =
            |agent: &Agent| agent.leased_until.is_none() && agent.due_at(clock::now()).is_some();
        !self.deleted.is_empty()
            || self.agents.values().any(|held| held.is_changed && is_armed(&held.agent))
    }

    fn admit(&self, author: &Author) -> Result<()> {
        let agent = self.agents.get(&author.agent_id()).map(|held| &held.agent);
        match author {
            Author::Client(_) if agent.is_some_and(|agent| agent.state.deleted) => {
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
            self.by_key.insert((task.agent_id, key), task.id);
        }
        let held = BatchTask { stored_status: task.status, task, is_changed: false, input };
        self.tasks.insert(held.task.id, held);
    }
}

fn bytes_of(row: &NewRow) -> usize {
    match row {
        NewRow::Message { message, .. } => message.bytes(),
        NewRow::Deliverable(deliverable) => deliverable.content.as_ref().map_or(0, String::len),
        NewRow::Notification(notification) => json_bytes(&notification.details),
        NewRow::Charge(_) | NewRow::HookEvent { .. } => 0,
    }
}
