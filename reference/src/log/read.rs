//! Reading a log: one selection serves pages and streams alike.

use std::sync::Arc;

use super::Logs;
use super::chunk::{Chunk, Run};
use super::filter::EventFilter;
use super::index::Log;
use super::retention::floor;
use crate::domain::refusal::{Refusal, Result};

/// The most chunks that are fetched at once on a cache miss.
const CHUNKS_PER_READ: usize = 64;

/// How much a reader wants. It gets events until it has enough of either.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub events: usize,
    pub bytes: usize,
}

/// The form in which events are sent. It is a copy, so a slow reader holds no chunk.
pub(super) trait Rendering: Default {
    fn add(&mut self, runs: &[Run]);
}

pub(super) struct Selection<R> {
    pub rendered: R,
    still_wanted: Wanted,
    pub last_seq: Option<u64>,
    /// Every event up to here has been judged.
    pub position: u64,
    pub is_at_head: bool,
    pub earliest_seq: u64,
    /// Events that were asked for are no longer kept.
    pub truncated: bool,
}

/// The next stretch of a log that a reader needs.
struct ReadPlan {
    last_seqs: Vec<u64>,
    /// Present if the stretch reaches the head.
    tail: Option<Chunk>,
}

impl Logs {
    /// The first events with a `seq` above `after` that pass `filter`.
    pub(super) async fn select<R: Rendering>(
        &self,
        log: &Log,
        after: u64,
        filter: EventFilter,
        wanted: Wanted,
    ) -> Result<Selection<R>> {
        let mut selection = Selection::new(after, log.head(), wanted);
        while !selection.is_full() && !selection.is_at_head {
            let planned = plan(log, selection.position, filter, selection.still_wanted)?;
            let chunks = match &planned {
                Some(planned) => self.load(log, &planned.last_seqs).await?,
                None => None,
            };
            let (Some(planned), Some(chunks)) = (planned, chunks) else {
                // The floor has passed this reader, who must be told so rather than skipped ahead.
                selection = Selection::new(after, log.head(), wanted);
                continue;
            };
            selection.take(chunks.iter().map(Arc::as_ref).chain(&planned.tail), filter);
            selection.is_at_head = planned.tail.is_some() && !selection.is_full();
        }
        Ok(selection)
    }

    /// None if one of them has been trimmed meanwhile.
    async fn load(&self, log: &Log, last_seqs: &[u64]) -> Result<Option<Vec<Arc<Chunk>>>> {
        let mut chunks = Vec::with_capacity(last_seqs.len());
        let mut missing = Vec::new();
        for &last_seq in last_seqs {
            match self.chunks.get(&(log.agent_id, last_seq)) {
                Some(chunk) => chunks.push(chunk),
                None => missing.push(last_seq),
            }
        }
        if missing.is_empty() {
            return Ok(Some(chunks));
        }
        for text in Box::pin(self.store.chunk_texts(log.agent_id, &missing)).await? {
            chunks.push(self.cache(log.agent_id, &Chunk::parse(&text)?));
        }
        if chunks.len() < last_seqs.len() {
            // On SQLite the writer is about to publish the trim; a refresh here would race with it.
            if self.store.is_shared() {
                Box::pin(self.refresh(log)).await?;
            }
            return Ok(None);
        }
        chunks.sort_unstable_by_key(|chunk| chunk.first_seq());
        Ok(Some(chunks))
    }
}

/// None if `position` has fallen below the floor.
fn plan(log: &Log, position: u64, filter: EventFilter, wanted: Wanted) -> Result<Option<ReadPlan>> {
    let index = log.index();
    if index.is_closed {
        return Err(Refusal::not_found("agent"));
    }
    let oldest_held = index.chunks.front().map_or(index.tail.first_seq(), |chunk| chunk.first_seq);
    if position < oldest_held - 1 {
        return Ok(None);
    }

    let mut last_seqs = Vec::new();
    let (mut assured, mut bytes) = (0, 0);
    let first = index.chunks.partition_point(|chunk| chunk.last_seq <= position);
    for chunk in index.chunks.range(first..).filter(|chunk| filter.may_match(chunk)) {
        last_seqs.push(chunk.last_seq);
        let unread = chunk.last_seq - position.max(chunk.first_seq - 1);
        assured += if filter.passes_all() { unread as usize } else { 1 };
        bytes += chunk.bytes as usize;
        if assured >= wanted.events || bytes >= wanted.bytes || last_seqs.len() == CHUNKS_PER_READ {
            return Ok(Some(ReadPlan { last_seqs, tail: None }));
        }
    }
    let head = index.tail.last_seq();
    let mut tail = Chunk::new(position.clamp(index.tail.first_seq() - 1, head) + 1);
    tail.extend(&index.tail);
    Ok(Some(ReadPlan { last_seqs, tail: Some(tail) }))
}

impl<R: Rendering> Selection<R> {
    fn new(after: u64, head: u64, wanted: Wanted) -> Self {
        let earliest_seq = floor(head);
        Self {
            rendered: R::default(),
            still_wanted: wanted,
            last_seq: None,
            position: after.max(earliest_seq - 1),
            is_at_head: false,
            earliest_seq,
            truncated: after < earliest_seq - 1,
        }
    }

    fn is_full(&self) -> bool {
        self.still_wanted.events == 0 || self.still_wanted.bytes == 0
    }

    fn take<'a>(&mut self, chunks: impl Iterator<Item = &'a Chunk>, filter: EventFilter) {
        let mut runs = Vec::new();
        'chunks: for chunk in chunks {
            for run in chunk.matches(filter, self.position) {
                let wanted = &mut self.still_wanted;
                let run = run.cut(wanted.events, wanted.bytes);
                wanted.events -= run.count();
                wanted.bytes = wanted.bytes.saturating_sub(run.text_bytes());
                self.position = *self.last_seq.insert(run.last_seq());
                runs.push(run);
                if self.is_full() {
                    break 'chunks;
                }
            }
            self.position = self.position.max(chunk.last_seq());
        }
        self.rendered.add(&runs);
    }
}
