//! The journal, which lets a thousand logs that each gained one event be committed as one row.
//!
//! A log's newest events stay in its tail, in memory, and in the journal, on disk, until they fill a
//! chunk. A burst that fills one by itself skips the journal. The journal is read only after a restart.

use std::collections::HashMap;
use std::sync::Arc;

use uuid::Uuid;

use super::Logs;
use super::chunk::{CHUNK_BYTES, Chunk};
use super::index::Log;
use super::line::rendered_size;
use super::retention::store_and_trim;
use crate::domain::MB;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::store::Transaction;

/// A tail that began this far back in the journal becomes a chunk however small it is. That bounds the
/// journal, the time that recovery takes, and the memory of all the tails together.
const JOURNAL_BYTES: u64 = 24 * MB as u64;
const TRIM_INTERVAL: u64 = 4 * MB as u64;

pub(super) struct Journal {
    /// The rows before this position have been deleted.
    start: u64,
    /// How many bytes have ever been journaled. It names the next row.
    position: u64,
    /// The logs with a tail, and the row in which each tail begins.
    tails: HashMap<Uuid, (Arc<Log>, u64)>,
}

impl Journal {
    /// Rebuilds the tails that the last process left. It writes nothing, so it works on a full disk.
    pub async fn recover(logs: &Logs) -> Result<Self> {
        let rows = logs.store.journal().await?;
        let start = rows.first().map_or(0, |(position, _)| *position);
        let mut journal = Self { start, position: start, tails: HashMap::new() };
        for (position, row) in rows {
            let mut rest = row.as_slice();
            while !rest.is_empty() {
                let (agent_id, text) = decode(&mut rest).ok_or_else(Refusal::internal)?;
                let (log, events) = (logs.open(agent_id, 0).await?, Chunk::parse(text)?);
                if !log.index().is_closed && events.last_seq() > log.head() {
                    log.index().tail.extend(&events);
                    journal.tails.entry(agent_id).or_insert((log, position));
                }
            }
            journal.position = position + row.len() as u64;
        }
        Ok(journal)
    }

    pub async fn commit(
        &mut self,
        logs: &Logs,
        transaction: &mut Transaction,
        mut events: HashMap<Uuid, Vec<EventDrafts>>,
        deleted: &[Uuid],
    ) -> Result<()> {
        let cut = self.cut();
        if let Some(cut) = cut {
            let old =
                self.tails.iter().filter(|(id, (_, start))| *start < cut && !deleted.contains(id));
            old.for_each(|(&agent_id, _)| _ = events.entry(agent_id).or_default());
        }

        let (mut row, mut extended) = (Vec::new(), Vec::new());
        let (mut sealed_logs, mut sealed) = (Vec::new(), Vec::new());
        for (agent_id, drafts) in events {
            let (log, is_old) = match self.tails.get(&agent_id) {
                Some((log, start)) => (log.clone(), cut.is_some_and(|cut| *start < cut)),
                None => (logs.open(agent_id, 0).await?, false),
            };
            let Some((start, is_full)) = continuation(&log, rendered_size(&drafts), is_old) else {
                continue;
            };
            let chunk = start.with(&drafts);
            if is_full {
                sealed_logs.push(log);
                sealed.push((agent_id, chunk));
            } else {
                encode(&mut row, agent_id, &chunk.text());
                extended.push((log, chunk));
            }
        }

        store_and_trim(transaction, &sealed).await?;
        if let Some(cut) = cut {
            transaction.delete_journal_below(cut).await?;
        }
        if !row.is_empty() {
            transaction.append_to_journal(self.position, &row).await?;
        }
        transaction.commit_and_go_on().await?;

        // Memory changes only now, so a commit that fails leaves it as it was.
        for (log, events) in extended {
            log.add_to_tail(&events);
            self.tails.entry(log.agent_id).or_insert((log, self.position));
        }
        for (log, (agent_id, chunk)) in sealed_logs.iter().zip(sealed) {
            let summary = chunk.summary();
            logs.cache(agent_id, &chunk);
            logs.evict(log, log.add_chunks(&[summary]));
            self.tails.remove(&agent_id);
        }
        for agent_id in deleted {
            self.tails.remove(agent_id);
            let log = logs.open.read().get(agent_id).cloned();
            log.inspect(|log| logs.evict(log, log.close()));
        }
        self.position += row.len() as u64;
        self.start = cut.unwrap_or(self.start);
        Ok(())
    }

    /// The position below which this commit should delete the journal, if it is time to.
    fn cut(&self) -> Option<u64> {
        (self.position - self.start >= JOURNAL_BYTES + TRIM_INTERVAL)
            .then(|| self.position - JOURNAL_BYTES)
    }
}

/// The chunk that new events are rendered into, and whether it is then to be sealed. None if the log is closed.
fn continuation(log: &Log, new_bytes: usize, is_old: bool) -> Option<(Chunk, bool)> {
    let index = log.index();
    let is_full = is_old || index.tail.text_bytes() + new_bytes >= CHUNK_BYTES;
    let start = if is_full { index.tail.clone() } else { Chunk::new(index.tail.last_seq() + 1) };
    (!index.is_closed).then_some((start, is_full))
}

/// A row is a series of: an agent's id, a length in four little-endian bytes, and that much of a chunk's text.
fn encode(row: &mut Vec<u8>, agent_id: Uuid, text: &[u8]) {
    row.extend_from_slice(agent_id.as_bytes());
    row.extend_from_slice(&(text.len() as u32).to_le_bytes());
    row.extend_from_slice(text);
}

fn decode<'row>(row: &mut &'row [u8]) -> Option<(Uuid, &'row [u8])> {
    let agent_id = Uuid::from_slice(row.split_off(..16)?).ok()?;
    let length = u32::from_le_bytes(row.split_off(..4)?.try_into().ok()?);
    Some((agent_id, row.split_off(..length as usize)?))
}
