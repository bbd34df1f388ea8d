//! A chunk: consecutive events of one log, as they are held in memory.
//!
//! More than half of a short event's line is what it shares with its neighbours. That is held once, and the lines are
//! written out for each reader, which costs less than the cache misses that it saves.

use std::ops::Range;

use super::filter::{EventFilter, kind_bit, task_bit};
use super::line::{Form, Heading, read_lines};
use crate::domain::KB;
use crate::domain::event::EventDrafts;
use crate::domain::refusal::{Refusal, Result};
use crate::store::ChunkSummary;

/// The length of text at which a tail is sealed into a chunk.
pub const CHUNK_BYTES: usize = 48 * KB;

#[derive(Clone, Debug)]
pub struct Chunk {
    first_seq: u64,
    /// Every event's `data`, end to end.
    data: Vec<u8>,
    /// Where each event's `data` ends.
    ends: Vec<u32>,
    /// Each with the index of the event after the last that has it.
    headings: Vec<(Heading, u32)>,
    /// About how long its lines are.
    text_bytes: usize,
}

/// Neighbouring events of a chunk that have one heading.
#[derive(Clone)]
pub struct Run<'a> {
    chunk: &'a Chunk,
    pub heading: &'a Heading,
    indexes: Range<usize>,
}

impl Chunk {
    pub fn new(first_seq: u64) -> Self {
        Self { first_seq, data: Vec::new(), ends: Vec::new(), headings: Vec::new(), text_bytes: 0 }
    }

    /// Rebuilds a chunk from its stored text.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let mut chunk = Self::new(1);
        chunk.data.reserve(text.len());
        for line in read_lines(text) {
            let Some((seq, heading, data)) = line else {
                tracing::error!("a stored chunk of the event log is damaged");
                return Err(Refusal::internal());
            };
            if chunk.ends.is_empty() {
                chunk.first_seq = seq;
            }
            chunk.push(&heading, data);
        }
        Ok(chunk)
    }

    /// Numbers events, after its own.
    pub fn with(mut self, drafts: &[EventDrafts]) -> Self {
        self.data.reserve(drafts.iter().map(EventDrafts::text_len).sum());
        for drafts in drafts {
            let heading = Heading::of(drafts);
            drafts.iter().for_each(|(kind, data)| self.push(&heading(kind), data));
        }
        self
    }

    /// Copies those events of `other` that come after its own.
    pub fn extend(&mut self, other: &Self) {
        for run in other.runs_after(self.last_seq()) {
            run.events().for_each(|(_, data)| self.push(run.heading, data));
        }
    }

    fn push(&mut self, heading: &Heading, data: &[u8]) {
        self.data.extend_from_slice(data);
        self.ends.push(self.data.len() as u32);
        self.text_bytes += data.len() + heading.line_bytes();
        match self.headings.last_mut() {
            Some((last, end)) if last == heading => *end += 1,
            _ => self.headings.push((*heading, self.ends.len() as u32)),
        }
    }

    pub fn first_seq(&self) -> u64 {
        self.first_seq
    }

    /// One less than `first_seq` if it is empty.
    pub fn last_seq(&self) -> u64 {
        self.first_seq + self.ends.len() as u64 - 1
    }

    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }

    /// The form in which it is stored.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.text_bytes);
        self.runs_after(0).for_each(|run| run.write_lines(&mut text, Form::Item));
        text
    }

    pub fn summary(&self) -> ChunkSummary {
        let (kinds, tasks) = self.headings.iter().fold((0, 0), |(kinds, tasks), (heading, _)| {
            (kinds | kind_bit(heading.kind), tasks | task_bit(heading.task_id))
        });
        let bytes = self.text_bytes as u64;
        ChunkSummary { first_seq: self.first_seq, last_seq: self.last_seq(), kinds, tasks, bytes }
    }

    /// The memory that a clone holds, with an allowance for the cache's own entry. The original may have spare room.
    pub fn footprint(&self) -> usize {
        size_of::<Self>() * 3
            + self.data.len()
            + size_of_val(&*self.ends)
            + size_of_val(&*self.headings)
    }

    /// The runs that pass `filter`, cut to the events after `seq`.
    pub fn matches(&self, filter: EventFilter, seq: u64) -> impl Iterator<Item = Run<'_>> {
        self.runs_after(seq).filter(move |run| filter.matches(run.heading))
    }

    fn runs_after(&self, seq: u64) -> impl Iterator<Item = Run<'_>> {
        let skipped = seq.saturating_sub(self.first_seq - 1).min(self.ends.len() as u64) as usize;
        let first = self.headings.partition_point(|&(_, end)| end as usize <= skipped);
        self.headings[first..].iter().scan(skipped, |start, (heading, end)| {
            let indexes = std::mem::replace(start, *end as usize)..*end as usize;
            Some(Run { chunk: self, heading, indexes })
        })
    }

    fn start_of(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }
}

impl<'a> Run<'a> {
    pub fn count(&self) -> usize {
        self.indexes.len()
    }

    pub fn last_seq(&self) -> u64 {
        self.chunk.first_seq + self.indexes.end as u64 - 1
    }

    /// About how long its lines are.
    pub fn text_bytes(&self) -> usize {
        let data = self.chunk.start_of(self.indexes.end) - self.chunk.start_of(self.indexes.start);
        data + self.count() * self.heading.line_bytes()
    }

    /// Its first `count` events, or fewer if their lines reach `bytes`.
    pub fn cut(self, count: usize, bytes: usize) -> Self {
        let Range { start, end } = self.indexes;
        let up_to = |end| Self { indexes: start..end, ..self };
        let counted = up_to(end.min(start.saturating_add(count)));
        if counted.text_bytes() <= bytes {
            return counted;
        }
        let mut shorter = (start + 1..counted.indexes.end).map(up_to);
        shorter.find(|run| run.text_bytes() >= bytes).unwrap_or(counted)
    }

    /// Each event's `seq` and `data`.
    pub fn events(&self) -> impl Iterator<Item = (u64, &'a [u8])> + use<'a> {
        let (chunk, first) = (self.chunk, self.indexes.start);
        let data =
            chunk.ends[self.indexes.clone()].iter().scan(chunk.start_of(first), |start, &end| {
                Some(&chunk.data[std::mem::replace(start, end as usize)..end as usize])
            });
        (chunk.first_seq + first as u64..).zip(data)
    }

    pub fn write_lines(&self, text: &mut Vec<u8>, form: Form) {
        self.heading.write_lines(text, self.events(), form);
    }
}
