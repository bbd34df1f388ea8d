//! Reading a log: one selection serves pages and streams alike.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use uuid::Uuid;

use super::Logs;
use super::chunk::{Chunk, EventFilter, OpenChunk, TERMINATOR};
use super::index::Log;
use super::retention::floor;
use crate::domain::event::EventKind;
use crate::domain::refusal::{Refusal, Result};

/// How many chunks are fetched at once on a cache miss.
const CHUNKS_PER_READ: usize = 64;
/// Below this, copying a slice costs less than handing it to the socket separately.
const SMALLEST_SHARED_SLICE: usize = 2048;

/// Events that have been chosen, and not copied.
pub struct SelectedEvents {
    chunks: Vec<Arc<Chunk>>,
    ranges: Vec<SelectedRange>,
    count: usize,
    /// Every event up to here has been judged.
    pub(super) position: u64,
    pub(super) is_at_head: bool,
    pub earliest_seq: u64,
    /// Events that were asked for are no longer kept.
    pub truncated: bool,
}

struct SelectedRange {
    chunk: usize,
    kind: EventKind,
    events: Range<usize>,
}

/// The next stretch of a log that a reader needs.
struct ReadPlan {
    last_seqs: Vec<u64>,
    /// Present if the stretch reaches the head.
    tail: Option<Chunk>,
}

impl Logs {
    pub async fn head(&self, agent_id: Uuid) -> Result<u64> {
        Ok(self.open(agent_id).await?.head())
    }

    /// Up to `limit` events with a `seq` above `after` that pass `filter`.
    pub async fn page(
        &self,
        agent_id: Uuid,
        after: u64,
        filter: EventFilter,
        limit: usize,
    ) -> Result<SelectedEvents> {
        self.select(&*self.open(agent_id).await?, after, filter, limit).await
    }

    pub(super) async fn select(
        &self,
        log: &Log,
        after: u64,
        filter: EventFilter,
        limit: usize,
    ) -> Result<SelectedEvents> {
        let mut selection = SelectedEvents::new(after, log.head());
        while selection.count < limit && !selection.is_at_head {
            let planned = plan(log, selection.position, filter, limit - selection.count)?;
            let chunks = match &planned {
                Some(planned) => self.load(log, &planned.last_seqs).await?,
                None => None,
            };
            let (Some(planned), Some(chunks)) = (planned, chunks) else {
                // The floor has passed this reader, who must be told so rather than skipped ahead.
                selection = SelectedEvents::new(after, log.head());
                continue;
            };
            let reaches_head = planned.tail.is_some();
            for chunk in chunks.into_iter().chain(planned.tail.map(Arc::new)) {
                selection.take(chunk, filter, limit);
            }
            selection.is_at_head = reaches_head && selection.count < limit;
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
            let chunk = Arc::new(Chunk::parse(text)?);
            self.cache(log.agent_id, chunk.clone());
            chunks.push(chunk);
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
fn plan(log: &Log, position: u64, filter: EventFilter, wanted: usize) -> Result<Option<ReadPlan>> {
    let index = log.index();
    if index.is_closed {
        return Err(Refusal::not_found("agent"));
    }
    let oldest_held = index.chunks.front().map_or(index.tail.first_seq(), |chunk| chunk.first_seq);
    if position < oldest_held - 1 {
        return Ok(None);
    }

    let mut last_seqs = Vec::new();
    let mut assured = 0;
    let first = index.chunks.partition_point(|chunk| chunk.last_seq <= position);
    for chunk in index.chunks.range(first..).filter(|chunk| filter.may_match(chunk)) {
        last_seqs.push(chunk.last_seq);
        let unread = chunk.last_seq - position.max(chunk.first_seq - 1);
        assured += if filter.passes_all() { unread as usize } else { 1 };
        if assured >= wanted || last_seqs.len() == CHUNKS_PER_READ {
            return Ok(Some(ReadPlan { last_seqs, tail: None }));
        }
    }
    let head = index.tail.last_seq();
    let mut tail = OpenChunk::new(position.clamp(index.tail.first_seq() - 1, head) + 1);
    tail.extend(&index.tail);
    Ok(Some(ReadPlan { last_seqs, tail: Some(tail.seal()) }))
}

impl SelectedEvents {
    fn new(after: u64, head: u64) -> Self {
        let earliest_seq = floor(head);
        Self {
            chunks: Vec::new(),
            ranges: Vec::new(),
            count: 0,
            position: after.max(earliest_seq - 1),
            is_at_head: false,
            earliest_seq,
            truncated: after < earliest_seq - 1,
        }
    }

    fn take(&mut self, chunk: Arc<Chunk>, filter: EventFilter, limit: usize) {
        if self.count == limit {
            return;
        }
        let mut judged_to = chunk.last_seq();
        for (kind, mut events) in chunk.matches(filter, self.position) {
            events.end = events.end.min(events.start + limit - self.count);
            self.count += events.len();
            let last_seq = chunk.first_seq() + events.end as u64 - 1;
            self.ranges.push(SelectedRange { chunk: self.chunks.len(), kind, events });
            if self.count == limit {
                judged_to = last_seq;
                break;
            }
        }
        self.position = self.position.max(judged_to);
        self.chunks.push(chunk);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn last_seq(&self) -> Option<u64> {
        let range = self.ranges.last()?;
        Some(self.chunks[range.chunk].first_seq() + range.events.end as u64 - 1)
    }

    /// The inside of a JSON array of the events, between `opening` and `closing`, in parts that share the cache's memory.
    pub fn json_parts(&self, opening: &[u8], closing: &[u8]) -> Vec<Bytes> {
        let mut parts = Vec::new();
        let mut copied = opening.to_vec();
        let adjacent = |a: &SelectedRange, b: &SelectedRange| {
            a.chunk == b.chunk && a.events.end == b.events.start
        };
        let mut stretches = self.ranges.chunk_by(adjacent).peekable();
        while let Some(stretch) = stretches.next() {
            let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
            let chunk = &self.chunks[first.chunk];
            let mut span = chunk.span(first.events.start..last.events.end);
            if stretches.peek().is_none() {
                span.end -= TERMINATOR.len();
            }
            if span.len() < SMALLEST_SHARED_SLICE {
                copied.extend_from_slice(&chunk.text()[span]);
            } else {
                parts.extend((!copied.is_empty()).then(|| std::mem::take(&mut copied).into()));
                parts.push(chunk.slice(span));
            }
        }
        copied.extend_from_slice(closing);
        parts.push(copied.into());
        parts
    }

    /// Each event's `seq`, kind and JSON.
    pub(super) fn events(&self) -> impl Iterator<Item = (u64, EventKind, &[u8])> {
        self.ranges.iter().flat_map(|range| {
            let chunk = &self.chunks[range.chunk];
            range.events.clone().map(move |index| {
                let line = &chunk.text()[chunk.span(index..index + 1)];
                let json = &line[..line.len() - TERMINATOR.len()];
                (chunk.first_seq() + index as u64, range.kind, json)
            })
        })
    }

    pub(super) fn text_len(&self) -> usize {
        let span = |range: &SelectedRange| self.chunks[range.chunk].span(range.events.clone());
        self.ranges.iter().map(|range| span(range).len()).sum()
    }
}
