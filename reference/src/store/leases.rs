//! Claiming agents that are due. A lease that runs out makes its agent due again.

use uuid::Uuid;

use super::Store;
use super::sql::sql;
use crate::clock;
use crate::domain::refusal::Result;
use crate::domain::time::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct GrantedLease {
    pub agent_id: Uuid,
    pub fence: i64,
}

impl Store {
    pub async fn claim_due_agents(
        &self,
        until: Timestamp,
        most: usize,
    ) -> Result<Vec<GrantedLease>> {
        let claim = sql!(
            "WITH due AS MATERIALIZED
                 (SELECT id FROM agents WHERE due_at <= ? ORDER BY due_at LIMIT ? {FOR UPDATE SKIP LOCKED})
             UPDATE agents SET fence = fence + 1, leased_until = ?, due_at = ?
             WHERE id IN (SELECT id FROM due) RETURNING id, fence",
            clock::now(),
            most as u64,
            until,
            until,
        );
        self.writers
            .all(claim, |row| Ok(GrantedLease { agent_id: row.get()?, fence: row.get()? }))
            .await
    }

    pub async fn next_agent_due(&self) -> Result<Option<Timestamp>> {
        let select =
            sql!("SELECT due_at FROM agents WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1");
        self.readers.first(select, |row| row.time()).await
    }

    /// For a server that has the database to itself: any lease there is a dead process's.
    pub async fn expire_leases(&self) -> Result<()> {
        let update = sql!(
            "UPDATE agents SET due_at = 0 WHERE due_at IS NOT NULL AND leased_until IS NOT NULL"
        );
        self.writers.execute(update).await.map(drop)
    }
}
