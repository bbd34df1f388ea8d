//! Remembers who may see what, so that reading a log costs no query. What can change is not remembered when
//! the database is shared.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::RwLock;

use super::shared_reads::SharedReads;
use crate::domain::refusal::Result;
use crate::domain::{KB, MB};

const MOST_BYTES: usize = 32 * MB;
/// About what an entry takes, besides what users wrote in it.
const ENTRY_BYTES: usize = KB / 2;

pub(super) struct LookupCache<K, V> {
    is_enabled: bool,
    users_bytes: fn(&V) -> usize,
    state: RwLock<Entries<K, V>>,
    reads: SharedReads<K, V>,
}

struct Entries<K, V> {
    entries: HashMap<K, V>,
    bytes: usize,
    /// Tells a load that was overtaken by a write not to keep what it read.
    generation: u64,
}

impl<K, V> Entries<K, V> {
    fn clear(&mut self) {
        self.entries.clear();
        self.bytes = 0;
    }
}

impl<K: Ord + Copy + Hash, V: Clone> LookupCache<K, V> {
    pub fn new(is_enabled: bool, users_bytes: fn(&V) -> usize) -> Self {
        let state = RwLock::new(Entries { entries: HashMap::new(), bytes: 0, generation: 0 });
        Self { is_enabled, users_bytes, state, reads: SharedReads::new() }
    }

    pub async fn get<Load>(&self, key: K, load: impl FnOnce(Vec<K>) -> Load) -> Result<Option<V>>
    where
        Load: Future<Output = Result<Vec<(K, V)>>>,
    {
        let generation = {
            let state = self.state.read();
            if let Some(value) = state.entries.get(&key) {
                return Ok(Some(value.clone()));
            }
            state.generation
        };
        // Boxed, so that the rare miss does not enlarge every request's future.
        let loaded = Box::pin(self.reads.get(key, load)).await?;
        if let Some(value) = loaded.as_ref().filter(|_| self.is_enabled) {
            let bytes = ENTRY_BYTES + (self.users_bytes)(value);
            let mut state = self.state.write();
            if state.bytes >= MOST_BYTES {
                state.clear();
            }
            if state.generation == generation {
                state.entries.insert(key, value.clone());
                state.bytes += bytes;
            }
        }
        Ok(loaded)
    }

    /// Call after the write has committed.
    pub fn forget(&self) {
        let mut state = self.state.write();
        state.clear();
        state.generation += 1;
    }
}
