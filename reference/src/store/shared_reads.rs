//! Lets requests that need rows of one kind at the same time share a query.
//!
//! A request joins only a query that has not begun, so what it gets is as fresh as a query of its own would be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::turns::{CurrentCompany, PerCompany};
use crate::domain::refusal::Result;

/// Each company has its own queries, so that its large rows delay no other.
pub(super) struct SharedReads<K, V>(PerCompany<Lane<K, V>>);

struct Lane<K, V> {
    next: Mutex<Arc<Query<K, V>>>,
    /// Held while a query runs. Meanwhile the next one gathers its keys.
    running: tokio::sync::Mutex<()>,
}

struct Query<K, V> {
    keys: Mutex<BTreeSet<K>>,
    found: OnceCell<Result<BTreeMap<K, V>>>,
}

impl<K, V> Query<K, V> {
    fn new() -> Arc<Self> {
        Arc::new(Self { keys: Mutex::default(), found: OnceCell::new() })
    }
}

impl<K: Ord + Copy, V: Clone> SharedReads<K, V> {
    pub fn new() -> Self {
        Self(PerCompany::default())
    }

    /// `load` may be given other requests' keys too. If the request that runs it is dropped, another takes over.
    pub async fn get<Load>(&self, key: K, load: impl FnOnce(Vec<K>) -> Load) -> Result<Option<V>>
    where
        Load: Future<Output = Result<Vec<(K, V)>>>,
    {
        let new_lane = || Lane { next: Mutex::new(Query::new()), running: Default::default() };
        let lane = self.0.get(CurrentCompany::get().unwrap_or_default(), new_lane);
        let query = {
            let next = lane.next.lock();
            next.keys.lock().insert(key);
            next.clone()
        };
        let run = async || {
            let _running = lane.running.lock().await;
            // Requests come in groups, as one query wakes them. The first lets the others join.
            tokio::task::yield_now().await;
            lane.close(&query);
            let keys = query.keys.lock().iter().copied().collect();
            // Boxed, so that it does not enlarge the future of every request that only waits.
            Ok(Box::pin(load(keys)).await?.into_iter().collect())
        };
        let found = query.found.get_or_init(run).await.as_ref().map_err(Clone::clone)?;
        Ok(found.get(&key).cloned())
    }
}

impl<K, V> Lane<K, V> {
    fn close(&self, query: &Arc<Query<K, V>>) {
        let mut next = self.next.lock();
        if Arc::ptr_eq(&next, query) {
            *next = Query::new();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, poll};
    use tokio::sync::Semaphore;

    use super::*;

    /// Each query waits for a permit, and answers with all the keys that it was given.
    async fn get(reads: &SharedReads<u8, Vec<u8>>, key: u8, permits: &Semaphore) -> Vec<u8> {
        let load = async |keys: Vec<u8>| {
            permits.acquire().await.unwrap().forget();
            Ok(keys.iter().map(|&key| (key, keys.clone())).collect())
        };
        reads.get(key, load).await.unwrap().unwrap()
    }

    #[tokio::test]
    async fn those_who_ask_during_a_query_share_the_next_even_if_its_runner_is_dropped() {
        let (reads, permits) = (SharedReads::new(), Semaphore::new(0));
        let mut asked = [1, 1, 2, 3].map(|key| get(&reads, key, &permits).boxed());
        // The first needs a second poll to begin its query.
        assert!(poll!(&mut asked[0]).is_pending());
        for request in &mut asked {
            assert!(poll!(request).is_pending());
        }
        let [first, mut runner, second, third] = asked;
        permits.add_permits(1);
        assert_eq!(first.await, [1]);
        assert!(poll!(&mut runner).is_pending());
        drop(runner);
        permits.add_permits(1);
        assert_eq!(tokio::join!(second, third), (vec![1, 2, 3], vec![1, 2, 3]));
    }
}
