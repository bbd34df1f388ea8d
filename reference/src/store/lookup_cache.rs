//! Remembers who may see what, so that reading a log costs no query. Off when the database is shared.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::RwLock;

use crate::domain::refusal::Result;

const MOST_ENTRIES: usize = 50_000;

pub(super) struct LookupCache<K, V> {
    is_enabled: bool,
    state: RwLock<Entries<K, V>>,
}

struct Entries<K, V> {
    entries: HashMap<K, V>,
    /// Tells a load that was overtaken by a write not to keep what it read.
    generation: u64,
}

impl<K: Eq + Hash, V: Clone> LookupCache<K, V> {
    pub fn new(is_enabled: bool) -> Self {
        Self { is_enabled, state: RwLock::new(Entries { entries: HashMap::new(), generation: 0 }) }
    }

    pub async fn get<Load>(&self, key: K, load: impl FnOnce() -> Load) -> Result<Option<V>>
    where
        Load: Future<Output = Result<Option<V>>>,
    {
        let generation = {
            let state = self.state.read();
            if let Some(value) = state.entries.get(&key) {
                return Ok(Some(value.clone()));
            }
            state.generation
        };
        // Boxed, so that the rare miss does not enlarge every request's future.
        let loaded = Box::pin(load()).await?;
        if let Some(value) = loaded.as_ref().filter(|_| self.is_enabled) {
            let mut state = self.state.write();
            if state.entries.len() >= MOST_ENTRIES {
                state.entries.clear();
            }
            if state.generation == generation {
                state.entries.insert(key, value.clone());
            }
        }
        Ok(loaded)
    }

    /// Call after the write has committed.
    pub fn forget(&self) {
        let mut state = self.state.write();
        state.entries.clear();
        state.generation += 1;
    }
}
