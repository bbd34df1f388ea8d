//! On a shared database, brings other nodes' appends to this node's followers.
//!
//! A notice is only a hint. Followed logs are also compared with the database every second, so a lost
//! notice delays a follower and loses nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::sleep;
use uuid::Uuid;

use super::Logs;
use super::index::Log;
use crate::domain::refusal::Result;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
const CONCURRENT_REFRESHES: usize = 4;

impl Logs {
    /// Runs until dropped. The store logs its failures, and both loops try again.
    pub async fn relay(&self) {
        let notices = async {
            while self.relay_notices().await.is_err() {
                sleep(POLL_INTERVAL).await;
            }
        };
        let polls = async {
            while self.store.is_shared() {
                sleep(POLL_INTERVAL).await;
                _ = self.catch_up().await;
            }
        };
        tokio::join!(notices, polls);
    }

    async fn relay_notices(&self) -> Result<()> {
        let Some(mut listener) = self.store.listen_for_appends().await? else { return Ok(()) };
        loop {
            let agent_ids: HashSet<Uuid> = listener.next().await?.into_iter().collect();
            let followed = |id| self.open.read().get(id).filter(|log| log.is_followed()).cloned();
            self.refresh_all(agent_ids.iter().filter_map(followed).collect()).await;
        }
    }

    async fn catch_up(&self) -> Result<()> {
        let mut logs: Vec<_> =
            self.open.read().values().filter(|log| log.is_followed()).cloned().collect();
        let agent_ids: Vec<_> = logs.iter().map(|log| log.agent_id).collect();
        let live = self.store.live_agents(&agent_ids).await?;
        let heads: HashMap<_, _> = live.iter().map(|agent| (agent.id, agent.stored_head)).collect();
        logs.retain(|log| heads.get(&log.agent_id).is_none_or(|&head| head > log.head()));
        self.refresh_all(logs).await;
        Ok(())
    }

    async fn refresh_all(&self, logs: Vec<Arc<Log>>) {
        let refresh = |log: Arc<Log>| async move { _ = self.refresh(&log).await };
        stream::iter(logs).for_each_concurrent(CONCURRENT_REFRESHES, refresh).await;
    }
}
