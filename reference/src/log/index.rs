//! What is known in memory of one log. It holds only what has been committed.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;
use uuid::Uuid;

use super::chunk::Chunk;
use super::retention::floor;
use crate::store::ChunkSummary;

pub struct Log {
    pub agent_id: Uuid,
    index: Mutex<LogIndex>,
    /// Wakes the followers. They keep their own positions, so a slow one holds up nobody.
    changed: watch::Sender<()>,
    is_loaded: AtomicBool,
    was_touched: AtomicBool,
}

pub struct LogIndex {
    pub chunks: VecDeque<ChunkSummary>,
    /// The events after the last chunk, which are durable in the journal.
    pub tail: Chunk,
    /// The agent has been deleted.
    pub is_closed: bool,
}

impl Log {
    pub fn new(agent_id: Uuid) -> Self {
        let index = LogIndex { chunks: VecDeque::new(), tail: Chunk::new(1), is_closed: false };
        Self {
            agent_id,
            index: Mutex::new(index),
            changed: watch::Sender::new(()),
            is_loaded: AtomicBool::new(false),
            was_touched: AtomicBool::new(true),
        }
    }

    pub fn index(&self) -> MutexGuard<'_, LogIndex> {
        self.index.lock()
    }

    pub fn head(&self) -> u64 {
        self.index().tail.last_seq()
    }

    /// Marks it as in use, and tells whether its index has been read from the database yet.
    pub fn touch(&self) -> bool {
        self.was_touched.store(true, Relaxed);
        self.is_loaded.load(Relaxed)
    }

    pub fn take_touch(&self) -> bool {
        self.was_touched.swap(false, Relaxed)
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    pub fn is_followed(&self) -> bool {
        self.changed.receiver_count() > 0
    }

    pub fn add_to_tail(&self, events: &Chunk) {
        self.index().tail.extend(events);
        self.wake_followers();
    }

    /// Returns the last `seq` of each chunk that has now fallen below the floor.
    pub fn add_chunks(&self, summaries: &[ChunkSummary]) -> Vec<u64> {
        let mut index = self.index();
        let head = index.tail.last_seq();
        // Two refreshes can race, and bring the same chunks.
        let known = index.chunks.back().map_or(0, |chunk| chunk.last_seq);
        for summary in summaries.iter().filter(|summary| summary.last_seq > known) {
            index.chunks.push_back(*summary);
            index.tail = Chunk::new(summary.last_seq + 1);
        }
        let new_head = index.tail.last_seq();
        let trimmed = index.chunks.partition_point(|chunk| chunk.last_seq < floor(new_head));
        let trimmed = index.chunks.drain(..trimmed).map(|chunk| chunk.last_seq).collect();
        self.is_loaded.store(true, Relaxed);
        drop(index);
        if new_head > head {
            self.wake_followers();
        }
        trimmed
    }

    /// Returns the last `seq` of each chunk that it had.
    pub fn close(&self) -> Vec<u64> {
        let mut index = self.index();
        index.is_closed = true;
        let dropped = index.chunks.drain(..).map(|chunk| chunk.last_seq).collect();
        drop(index);
        self.wake_followers();
        dropped
    }

    fn wake_followers(&self) {
        // This fails, cheaply, when there are none.
        _ = self.changed.send(());
    }
}
