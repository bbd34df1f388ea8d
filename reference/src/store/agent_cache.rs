//! The agents that the writer has read lately.
//!
//! A configuration is read again only when the version in its agent's row has changed, so a commit costs the same
//! whatever its size. On SQLite the row is not read again either, for as long as the writer keeps its connection.

use std::collections::HashMap;
use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::unsync::Cache;
use uuid::Uuid;

use super::Transaction;
use super::changes::WrittenChanges;
use crate::domain::agent::Agent;
use crate::domain::config::AgentConfig;
use crate::domain::refusal::Result;
use crate::domain::{KB, MB};

const CAPACITY_BYTES: usize = 32 * MB;
/// What an agent takes in memory beyond the text of its configuration.
const OVERHEAD_BYTES: usize = 2 * KB;

pub struct AgentCache {
    agents: Cache<Uuid, CachedAgent, AgentSize>,
    /// Rises whenever rows may have changed unseen.
    epoch: u64,
}

struct CachedAgent {
    agent: Agent,
    epoch: u64,
    config_version: i64,
    config_bytes: usize,
}

struct AgentSize;

impl Weighter<Uuid, CachedAgent> for AgentSize {
    fn weight(&self, _: &Uuid, cached: &CachedAgent) -> u64 {
        (cached.config_bytes + OVERHEAD_BYTES) as u64
    }
}

impl Default for AgentCache {
    fn default() -> Self {
        let agents = Cache::with_weighter(CAPACITY_BYTES as u64, AgentSize);
        Self { agents, epoch: 0 }
    }
}

impl AgentCache {
    /// Call whenever others may have written.
    pub fn forget_rows(&mut self) {
        self.epoch += 1;
    }

    /// `ids` must be sorted, so that two nodes cannot deadlock.
    pub async fn lock(
        &mut self,
        transaction: &mut Transaction,
        ids: &[Uuid],
    ) -> Result<Vec<Agent>> {
        let (mut agents, mut unknown) = (Vec::with_capacity(ids.len()), Vec::new());
        for id in ids {
            match self.agents.get(id).filter(|cached| cached.epoch == self.epoch) {
                Some(cached) => agents.push(cached.agent.clone()),
                None => unknown.push(*id),
            }
        }
        let rows = transaction.lock_agent_rows(&unknown).await?;
        let versions = rows.iter().map(|row| (row.id, row.config_version));
        let configs = self.configs(transaction, versions.collect()).await?;
        for row in rows {
            let (config, config_bytes) = configs[&row.id].clone();
            let (config_version, agent) = (row.config_version, (row.complete)(config));
            agents.push(agent.clone());
            let cached = CachedAgent { agent, epoch: self.epoch, config_version, config_bytes };
            self.agents.insert(row.id, cached);
        }
        Ok(agents)
    }

    /// Takes the agents that the transaction has changed, each with whether its configuration is among the changes.
    pub fn committed(
        &mut self,
        changed: impl Iterator<Item = (Agent, bool)>,
        written: &WrittenChanges,
    ) {
        for (agent, is_reconfigured) in changed {
            if is_reconfigured {
                self.agents.remove(&agent.id);
            } else if let Some(mut cached) = self.agents.get_mut(&agent.id) {
                (cached.agent.state, cached.agent.leased_until) = (agent.state, agent.leased_until);
            }
        }
        // A balance is part of every agent of its child project.
        if written.drew_on_balance {
            self.forget_rows();
        }
    }

    /// Each with the length of its text. The versions are those of locked rows, so none can be stale.
    async fn configs(
        &mut self,
        transaction: &mut Transaction,
        versions: Vec<(Uuid, i64)>,
    ) -> Result<HashMap<Uuid, (Arc<AgentConfig>, usize)>> {
        let (mut configs, mut missing) = (HashMap::new(), Vec::new());
        for (id, version) in versions {
            match self.agents.peek(&id).filter(|cached| cached.config_version == version) {
                Some(cached) => {
                    _ = configs.insert(id, (cached.agent.config.clone(), cached.config_bytes))
                }
                None => missing.push(id),
            }
        }
        configs.extend(transaction.agent_configs(&missing).await?);
        Ok(configs)
    }
}
