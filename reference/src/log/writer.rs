//! The writer: takes whatever requests are waiting, commits them in one transaction, then publishes them.
//!
//! One fsync thus serves every agent that was ready, and no reader sees anything before it is durable.

use std::sync::Arc;

use tokio::sync::{Notify, mpsc, oneshot};
use uuid::Uuid;

use super::Logs;
use super::append::{Appender, rendered_size};
use super::batch::{Batch, MOST_UNFILED_TASKS, RowKeys};
use super::request::{Author, Lease, TaskLookup, WriteKind, WriteRequest};
use crate::domain::MB;
use crate::domain::change::AgentChange;
use crate::domain::defect::Defects;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::Digest;
use crate::domain::task::Task;

const MOST_REQUESTS_PER_COMMIT: usize = 4096;
const MOST_BYTES_PER_COMMIT: usize = 4 * MB;

pub struct Writer {
    /// Unbounded, since every sender soon waits: a request for its one request, a wake at the end of its turn.
    queue: mpsc::UnboundedSender<WriteRequest>,
    pub wake_armed: Arc<Notify>,
    pub outbox_filled: Arc<Notify>,
}

impl Writer {
    /// Returns the writer, and the future that does its work.
    pub async fn open(
        logs: Arc<Logs>,
        defects: Defects,
    ) -> Result<(Self, impl Future<Output = ()>)> {
        let (queue, requests) = mpsc::unbounded_channel();
        let writer = Self { queue, wake_armed: Arc::default(), outbox_filled: Arc::default() };
        let committer = Committer {
            appender: Appender::open(&logs).await?,
            // The last process may have left any number.
            unfiled_tasks: (!logs.store.is_shared()).then_some(MOST_UNFILED_TASKS),
            logs,
            defects,
            wake_armed: writer.wake_armed.clone(),
            outbox_filled: writer.outbox_filled.clone(),
        };
        Ok((writer, committer.run(requests)))
    }

    /// Appends events without waiting. They are committed before any later request of the same lease, or the lease is revoked.
    pub fn append(&self, lease: &Lease, drafts: EventDrafts) {
        _ = self.queue.send(WriteRequest { author: lease.into(), kind: WriteKind::Events(drafts) });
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
        _ = self
            .queue
            .send(WriteRequest { author, kind: WriteKind::Change { lookup, apply, committed } });

        let stopping = |_| Refusal::unavailable("The server is stopping");
        outcome.await.map_err(stopping)??;
        value.await.map_err(stopping)
    }
}

struct Committer {
    logs: Arc<Logs>,
    appender: Appender,
    unfiled_tasks: Option<usize>,
    defects: Defects,
    wake_armed: Arc<Notify>,
    outbox_filled: Arc<Notify>,
}

/// A request that has been taken up, and whose author is still to be told how the commit went.
struct Receipt {
    author: Author,
    committed: Option<oneshot::Sender<Result<()>>>,
    outcome: Result<()>,
}

impl Committer {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<WriteRequest>) {
        while let Some(first) = queue.recv().await {
            let mut bytes = weight(&first);
            let mut requests = vec![first];
            while requests.len() < MOST_REQUESTS_PER_COMMIT
                && bytes < MOST_BYTES_PER_COMMIT
                && let Ok(request) = queue.try_recv()
            {
                bytes += weight(&request);
                requests.push(request);
            }

            let mut receipts = Vec::with_capacity(requests.len());
            let commit = self.commit(&mut requests, &mut receipts).await;
            // Any request still here was never reached, because the commit failed early.
            receipts.extend(requests.into_iter().map(|WriteRequest { author, kind }| {
                let committed = if let WriteKind::Change { committed, .. } = kind {
                    Some(committed)
                } else {
                    None
                };
                Receipt { author, committed, outcome: Ok(()) }
            }));
            for Receipt { author, committed, outcome } in receipts {
                let outcome = commit.clone().and(outcome);
                if let (Author::Wake(lease), Err(_)) = (&author, &outcome) {
                    lease.revoke();
                }
                committed.map(|committed| committed.send(outcome));
            }
        }
    }

    async fn commit(
        &mut self,
        requests: &mut Vec<WriteRequest>,
        receipts: &mut Vec<Receipt>,
    ) -> Result<()> {
        let store = &self.logs.store;
        let mut transaction = store.begin().await?;
        let mut batch =
            Batch::load(&mut transaction, RowKeys::of(requests, store.is_shared())).await?;
        for WriteRequest { author, kind } in requests.drain(..) {
            let (outcome, committed) = match kind {
                WriteKind::Events(drafts) => (batch.add_events(&author, drafts), None),
                WriteKind::Change { lookup, apply, committed } => {
                    (batch.apply(&author, lookup, apply, self.defects), Some(committed))
                }
            };
            receipts.push(Receipt { author, committed, outcome });
        }
        let mut unfiled_tasks = self.unfiled_tasks;
        let recorded = batch.write(&mut transaction, &mut unfiled_tasks).await?;
        let events = std::mem::take(&mut batch.events);
        let appended =
            self.appender.write(&self.logs, &mut transaction, events, &batch.deleted).await?;
        transaction.commit().await?;

        self.unfiled_tasks = unfiled_tasks;
        self.appender.publish(&self.logs, appended);
        if !batch.deleted.is_empty() {
            store.forget_owners();
        }
        if recorded.drew_on_balance {
            store.forget_balances();
        }
        if recorded.filled_outbox {
            self.outbox_filled.notify_one();
        }
        if batch.armed_a_wake() {
            self.wake_armed.notify_one();
        }
        Ok(())
    }
}

fn weight(request: &WriteRequest) -> usize {
    match &request.kind {
        WriteKind::Events(drafts) => rendered_size(std::slice::from_ref(drafts)),
        WriteKind::Change { .. } => 0,
    }
}
