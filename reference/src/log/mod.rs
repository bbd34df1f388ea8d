//! The event log.
//!
//! An event's `data` is rendered once, by its author. From then on it is bytes: numbered by the writer, stored in chunks,
//! cached after the commit, and copied into readers' answers.

mod append;
mod chunk;
mod filter;
mod follow;
mod index;
mod journal;
mod line;
mod page;
mod read;
mod relay;
mod retention;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use uuid::Uuid;

use self::chunk::{CHUNK_BYTES, Chunk};
pub use self::filter::EventFilter;
pub use self::follow::FollowUntil;
use self::index::Log;
pub use self::line::rendered_size;

pub use self::append::Appender;
use crate::domain::refusal::Result;
use crate::store::{LiveAgent, Store};

/// Every agent's log.
pub struct Logs {
    store: Arc<Store>,
    open: RwLock<HashMap<Uuid, Arc<Log>>>,
    /// By agent and last `seq`. A chunk never changes, so this is safe even on a shared database.
    chunks: Cache<(Uuid, u64), Arc<Chunk>, ChunkSize>,
}

#[derive(Clone)]
struct ChunkSize;

impl Weighter<(Uuid, u64), Arc<Chunk>> for ChunkSize {
    fn weight(&self, _: &(Uuid, u64), chunk: &Arc<Chunk>) -> u64 {
        chunk.footprint() as u64
    }
}

impl Logs {
    pub fn new(store: Arc<Store>, cache_bytes: usize) -> Self {
        let chunks = Cache::with_weighter(cache_bytes / CHUNK_BYTES, cache_bytes as u64, ChunkSize);
        Self { store, open: RwLock::default(), chunks }
    }

    pub async fn head(&self, agent: LiveAgent) -> Result<u64> {
        Ok(self.open(agent.id, agent.stored_head).await?.head())
    }

    /// The log, with all that this node has committed, and with other nodes' events up to `stored_head` at least.
    async fn open(&self, agent_id: Uuid, stored_head: u64) -> Result<Arc<Log>> {
        let known = self.open.read().get(&agent_id).cloned();
        let log = known.unwrap_or_else(|| {
            let new = || Arc::new(Log::new(agent_id));
            self.open.write().entry(agent_id).or_insert_with(new).clone()
        });
        if !log.touch() || self.store.is_shared() && stored_head > log.head() {
            Box::pin(self.refresh(&log)).await?;
        }
        Ok(log)
    }

    /// Adds to a log's index the chunks that the database has and it lacks.
    async fn refresh(&self, log: &Log) -> Result<()> {
        let head = log.head();
        match self.store.chunks_after(log.agent_id, head).await? {
            Some(summaries) => self.evict(log, log.add_chunks(&summaries)),
            None => self.evict(log, log.close()),
        }
        Ok(())
    }

    /// Keeps a clone, which has no spare room.
    fn cache(&self, agent_id: Uuid, chunk: &Chunk) -> Arc<Chunk> {
        let chunk = Arc::new(chunk.clone());
        self.chunks.insert((agent_id, chunk.last_seq()), chunk.clone());
        chunk
    }

    fn evict(&self, log: &Log, last_seqs: Vec<u64>) {
        for last_seq in last_seqs {
            self.chunks.remove(&(log.agent_id, last_seq));
        }
    }

    /// Forgets the indexes of logs that nobody has used since the last sweep.
    pub fn sweep(&self) {
        self.open.write().retain(|_, log| log.take_touch() || Arc::strong_count(log) > 1);
    }
}
