//! Takes whatever requests are waiting, commits them in one transaction, then tells their authors.
//!
//! One fsync thus serves every agent that was ready, and no reader sees anything before it is durable.

use std::sync::Arc;

use tokio::sync::{Notify, mpsc};

use super::batch::{Batch, RowsToLoad};
use super::request::{Author, WriteKind, WriteRequest};
use crate::domain::MB;
use crate::domain::defect::Defects;
use crate::domain::refusal::Result;
use crate::log::{Appender, rendered_size};
use crate::store::Store;

const MOST_REQUESTS_PER_COMMIT: usize = 4096;
const MOST_BYTES_PER_COMMIT: usize = 4 * MB;

/// Tells the runtime's loops that something may be due sooner than they thought.
#[derive(Default)]
pub struct WorkDueSignals {
    pub wake_armed: Notify,
    pub outbox_filled: Notify,
}

pub(super) struct Committer {
    pub store: Arc<Store>,
    pub appender: Appender,
    pub defects: Defects,
    pub signals: Arc<WorkDueSignals>,
}

impl Committer {
    pub async fn run(mut self, mut queue: mpsc::UnboundedReceiver<WriteRequest>) {
        while let Some(first) = queue.recv().await {
            let (mut writes, mut waiters) = (Vec::new(), Vec::new());
            let (mut next, mut bytes) = (Some(first), 0);
            while let Some(WriteRequest { author, kind, committed }) = next {
                if let WriteKind::Events(drafts) = &kind {
                    bytes += rendered_size(std::slice::from_ref(drafts));
                }
                writes.push((author.clone(), kind));
                waiters.push((author, committed));
                let has_room =
                    writes.len() < MOST_REQUESTS_PER_COMMIT && bytes < MOST_BYTES_PER_COMMIT;
                next = if has_room { queue.try_recv().ok() } else { None };
            }

            let outcomes = self.commit(writes).await;
            let outcomes = outcomes.unwrap_or_else(|failure| vec![Err(failure); waiters.len()]);
            for ((author, committed), outcome) in waiters.into_iter().zip(outcomes) {
                if let (Author::Wake(lease), Err(_)) = (&author, &outcome) {
                    lease.revoke();
                }
                committed.map(|committed| committed.send(outcome));
            }
        }
    }

    /// Returns the outcome of each write. One that is refused fails alone.
    async fn commit(&mut self, writes: Vec<(Author, WriteKind)>) -> Result<Vec<Result<()>>> {
        let mut transaction = self.store.begin().await?;
        let keys = RowsToLoad::of(&writes, self.store.is_shared());
        let mut batch = Batch::load(&mut transaction, keys).await?;
        let add = |(author, kind)| batch.add(&author, kind, self.defects);
        let outcomes = writes.into_iter().map(add).collect();
        let written = self.store.write_changes(&mut transaction, batch.changes()).await?;
        self.appender.commit(transaction, batch.take_events(), &batch.deleted).await?;

        self.store.changes_committed(&written);
        if written.filled_outbox {
            self.signals.outbox_filled.notify_one();
        }
        if batch.armed_a_wake() {
            self.signals.wake_armed.notify_one();
        }
        Ok(outcomes)
    }
}
