//! What handlers and wakes hold: it queues their requests for the committer.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::committer::{Committer, WorkDueSignals};
use super::request::{Author, Lease, TaskLookup, WriteKind, WriteRequest};
use crate::domain::change::AgentChange;
use crate::domain::defect::Defects;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::Digest;
use crate::domain::task::Task;
use crate::log::{Appender, Logs};
use crate::store::{AgentCache, Checkpoints, CurrentCompany, Store};

pub struct Writer {
    /// Unbounded, since every sender soon waits: a handler for its one change, a wake at the end of its turn.
    queue: mpsc::UnboundedSender<WriteRequest>,
    pub signals: Arc<WorkDueSignals>,
}

impl Writer {
    /// Returns the writer, and the future that does its work.
    pub async fn open(
        store: Arc<Store>,
        logs: Arc<Logs>,
        defects: Defects,
    ) -> Result<(Self, impl Future<Output = ()>)> {
        let (queue, requests) = mpsc::unbounded_channel();
        let signals = Arc::<WorkDueSignals>::default();
        let committer = Committer {
            checkpoints: Checkpoints::start(store.clone()),
            store,
            agents: AgentCache::default(),
            appender: Appender::open(logs).await?,
            defects,
            signals: signals.clone(),
            kept: None,
        };
        Ok((Self { queue, signals }, committer.run(requests)))
    }

    /// Appends events without waiting. They are committed before any later request of the same lease, or the lease is revoked.
    pub fn append(&self, lease: &Lease, drafts: EventDrafts) {
        self.send(lease.into(), WriteKind::Events(drafts), None);
    }

    /// Commits a change to an agent, and returns what it returned.
    pub async fn change<T: Send + 'static>(
        &self,
        author: impl Into<Author>,
        apply: impl FnOnce(&mut AgentChange) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(author.into(), TaskLookup::None, |change, _| apply(change)).await
    }

    /// Commits a change to an agent and one of its tasks.
    pub async fn change_task<T: Send + 'static>(
        &self,
        author: impl Into<Author>,
        task_id: Uuid,
        apply: impl FnOnce(&mut AgentChange, &mut Task) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let apply = |change: &mut AgentChange, task: Option<&mut Task>| {
            apply(change, task.ok_or_else(|| Refusal::not_found("task"))?)
        };
        self.submit(author.into(), TaskLookup::ById(task_id), apply).await
    }

    /// Commits a change that is shown the task with this idempotency key, if there is one.
    pub async fn change_keyed<T: Send + 'static>(
        &self,
        agent_id: Uuid,
        key: Option<Digest>,
        apply: impl FnOnce(&mut AgentChange, Option<&mut Task>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.submit(agent_id.into(), key.map_or(TaskLookup::None, TaskLookup::ByKey), apply).await
    }

    async fn submit<T: Send + 'static>(
        &self,
        author: Author,
        lookup: TaskLookup,
        apply: impl FnOnce(&mut AgentChange, Option<&mut Task>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (send_value, value) = oneshot::channel();
        let (committed, outcome) = oneshot::channel();
        let apply = Box::new(|change: &mut AgentChange, task: Option<&mut Task>| {
            apply(change, task).map(|value| _ = send_value.send(value))
        });
        self.send(author, WriteKind::Change(lookup, apply), Some(committed));

        let stopping = |_| Refusal::unavailable("The server is stopping");
        outcome.await.map_err(stopping)??;
        value.await.map_err(stopping)
    }

    fn send(
        &self,
        author: Author,
        kind: WriteKind,
        committed: Option<oneshot::Sender<Result<()>>>,
    ) {
        let company_id = CurrentCompany::get();
        _ = self.queue.send(WriteRequest { company_id, author, kind, committed });
    }
}
