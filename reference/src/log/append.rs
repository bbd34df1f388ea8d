//! Numbers a commit's events, stores them, and after the commit shows them to readers.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use super::chunk::{Chunk, ENVELOPE_BYTES, OpenChunk};
use super::journal::{self, Journal};
use super::{Logs, floor};
use crate::domain::event::EventDrafts;
use crate::domain::refusal::Result;
use crate::store::Transaction;

/// Chunks below a log's floor are deleted once in this many events. Readers never see them meanwhile.
const TRIM_INTERVAL: u64 = 2048;

pub(super) type Events = HashMap<Uuid, Vec<EventDrafts>>;

pub(super) enum Appender {
    /// This process owns the database, so it can hold each log's newest events in a journal and in memory.
    Journaled(Journal),
    /// Other nodes read the database, so each commit makes a chunk for each log.
    Direct,
}

/// Written, and not yet committed.
pub(super) enum Appended {
    Journaled(journal::Entry),
    Direct(Vec<(Uuid, Arc<Chunk>)>),
}

impl Appender {
    pub async fn open(logs: &Logs) -> Result<Self> {
        Ok(if logs.store.is_shared() {
            Self::Direct
        } else {
            Self::Journaled(Journal::recover(logs).await?)
        })
    }

    pub async fn write(
        &self,
        logs: &Logs,
        transaction: &mut Transaction,
        events: Events,
        deleted: &[Uuid],
    ) -> Result<Appended> {
        if let Self::Journaled(journal) = self {
            return journal
                .write(logs, transaction, events, deleted)
                .await
                .map(Appended::Journaled);
        }
        // Numbers come from the log's own head, read under its lock. A sequence would commit them out
        // of order, and a reader that followed it would lose events.
        let mut agent_ids: Vec<_> = events.keys().copied().collect();
        let mut chunks = Vec::new();
        for (agent_id, head) in transaction.log_heads(&agent_ids).await? {
            let chunk = render(OpenChunk::new(head + 1), &events[&agent_id]);
            chunks.push((agent_id, Arc::new(chunk.seal())));
        }
        store_chunks(transaction, chunks.iter().map(|(id, chunk)| (*id, &**chunk)).collect())
            .await?;
        agent_ids.extend(deleted);
        transaction.announce_appends(&agent_ids).await?;
        Ok(Appended::Direct(chunks))
    }

    pub fn publish(&mut self, logs: &Logs, appended: Appended) {
        match (self, appended) {
            (Self::Journaled(journal), Appended::Journaled(entry)) => journal.publish(logs, entry),
            // Followers here learn of these as those on other nodes do, from the relay.
            (_, Appended::Direct(chunks)) => {
                chunks.into_iter().for_each(|(id, chunk)| logs.cache(id, chunk))
            }
            (Self::Direct, Appended::Journaled(_)) => {
                unreachable!("an appender publishes what it wrote")
            }
        }
    }
}

pub(super) fn rendered_size(drafts: &[EventDrafts]) -> usize {
    drafts.iter().map(|drafts| drafts.text_len() + drafts.len() * ENVELOPE_BYTES).sum()
}

pub(super) fn render(mut chunk: OpenChunk, drafts: &[EventDrafts]) -> OpenChunk {
    chunk.reserve(rendered_size(drafts));
    drafts.iter().for_each(|drafts| chunk.append(drafts));
    chunk
}

pub(super) async fn store_chunks(
    transaction: &mut Transaction,
    chunks: Vec<(Uuid, &Chunk)>,
) -> Result<()> {
    for &(agent_id, chunk) in &chunks {
        let is_time_to_trim =
            (chunk.first_seq() - 1) / TRIM_INTERVAL != chunk.last_seq() / TRIM_INTERVAL;
        let floor = floor(chunk.last_seq());
        if is_time_to_trim && floor > 1 {
            transaction.delete_chunks_below(agent_id, floor).await?;
        }
    }
    let rows: Vec<_> =
        chunks.iter().map(|&(agent_id, chunk)| (agent_id, chunk.summary(), chunk.text())).collect();
    transaction.insert_chunks(&rows).await
}
