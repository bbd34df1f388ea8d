//! Takes whatever requests are waiting, commits them in one transaction, then tells their authors.
//!
//! One fsync thus serves every agent that was ready, and no reader sees anything before it is durable.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, mpsc, oneshot};

use super::batch::{Batch, RowsToLoad};
use super::request::{Author, WriteRequest};
use super::waiting::WaitingRequests;
use crate::domain::MB;
use crate::domain::defect::Defects;
use crate::domain::refusal::Result;
use crate::log::Appender;
use crate::store::{AgentCache, Checkpoints, Store, Transaction};

// Every other request waits while a commit is made, so one ends at the first of these bounds that it reaches.
const MOST_REQUESTS: usize = 4096;
const MOST_REQUESTS_THAT_NEED_ROWS: usize = 256;
const MOST_BYTES: usize = 4 * MB;
const LONGEST_WORKING_OUT: Duration = Duration::from_millis(20);

/// Tells the runtime's loops that something may be due sooner than they thought.
#[derive(Default)]
pub struct WorkDueSignals {
    pub wake_armed: Notify,
    pub outbox_filled: Notify,
}

pub(super) struct Committer {
    pub store: Arc<Store>,
    pub agents: AgentCache,
    pub checkpoints: Checkpoints,
    pub appender: Appender,
    pub defects: Defects,
    pub signals: Arc<WorkDueSignals>,
    /// Begun by the last commit, and empty. Keeping it spares the next commit two exchanges with the database.
    pub kept: Option<Transaction>,
}

/// A request that a commit has worked out.
struct Decided {
    author: Author,
    committed: Option<oneshot::Sender<Result<()>>>,
    outcome: Result<()>,
}

impl Decided {
    fn tell(self) {
        if let (Author::Wake(lease), Err(_)) = (&self.author, &self.outcome) {
            lease.revoke();
        }
        self.committed.map(|committed| committed.send(self.outcome));
    }
}

impl Committer {
    pub async fn run(mut self, mut queue: mpsc::UnboundedReceiver<WriteRequest>) {
        let mut waiting = WaitingRequests::default();
        loop {
            if self.store.is_writer_wanted() {
                self.give_back_connection();
            }
            if waiting.is_empty() {
                let Some(first) = self.next_request(&mut queue).await else { return };
                waiting.push(first);
            }
            while let Ok(request) = queue.try_recv() {
                waiting.push(request);
            }

            let (mut requests, mut decided) = (self.choose(&mut waiting), Vec::new());
            if let Err(failure) = self.commit(&mut requests, &mut decided).await {
                decided.iter_mut().for_each(|decided| decided.outcome = Err(failure.clone()));
                for WriteRequest { author, committed, .. } in requests.drain(..) {
                    decided.push(Decided { author, committed, outcome: Err(failure.clone()) });
                }
            }
            decided.into_iter().for_each(Decided::tell);
            requests.into_iter().rev().for_each(|request| waiting.put_back(request));
        }
    }

    async fn next_request(
        &mut self,
        queue: &mut mpsc::UnboundedReceiver<WriteRequest>,
    ) -> Option<WriteRequest> {
        tokio::select! {
            biased;
            request = queue.recv() => return request,
            () = self.store.idle_writer_wanted() => self.give_back_connection(),
        }
        queue.recv().await
    }

    fn give_back_connection(&mut self) {
        self.kept.take().map(|empty| tokio::spawn(empty.commit()));
    }

    fn choose(&self, waiting: &mut WaitingRequests) -> VecDeque<WriteRequest> {
        let (mut requests, mut needing_rows) = (VecDeque::new(), 0);
        while requests.len() < MOST_REQUESTS
            && needing_rows < MOST_REQUESTS_THAT_NEED_ROWS
            && let Some(request) = waiting.pop()
        {
            needing_rows += usize::from(request.needs_rows(self.store.is_shared()));
            requests.push_back(request);
        }
        requests
    }

    /// Moves to `decided` as many of `requests` as one commit has room for. One that is refused fails alone.
    async fn commit(
        &mut self,
        requests: &mut VecDeque<WriteRequest>,
        decided: &mut Vec<Decided>,
    ) -> Result<()> {
        let is_shared = self.store.is_shared();
        if is_shared || self.kept.is_none() {
            self.agents.forget_rows();
        }
        let mut transaction = match self.kept.take() {
            Some(kept) => kept,
            None => self.store.begin().await?,
        };
        let keys = RowsToLoad::of(requests.iter().filter(|request| request.needs_rows(is_shared)));
        let mut batch = Batch::load(&mut transaction, keys, &mut self.agents).await?;
        let began = Instant::now();
        while let Some(WriteRequest { author, kind, committed, .. }) = requests.pop_front() {
            let outcome = batch.add(&author, kind, self.defects);
            decided.push(Decided { author, committed, outcome });
            if batch.bytes >= MOST_BYTES || began.elapsed() >= LONGEST_WORKING_OUT {
                break;
            }
        }
        let written = self.store.write_changes(&mut transaction, batch.changes()).await?;
        self.appender.commit(&mut transaction, batch.take_events(), &batch.deleted).await?;
        self.kept = Some(transaction);

        self.store.changes_committed(&written);
        self.checkpoints.committed(batch.bytes);
        if written.filled_outbox {
            self.signals.outbox_filled.notify_one();
        }
        if batch.armed_a_wake() {
            self.signals.wake_armed.notify_one();
        }
        self.agents.committed(batch.into_changed_agents(), &written);
        Ok(())
    }
}
