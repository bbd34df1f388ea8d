//! What a request to an agent must know first: that it is not deleted, whose it is, and how far its log reaches.

use uuid::Uuid;

use super::columns::Row;
use super::sql::{Statement, sql};
use super::{Store, Transaction};
use crate::domain::refusal::Result;

#[derive(Clone, Copy)]
pub struct LiveAgent {
    pub id: Uuid,
    /// Its child project.
    pub owner_id: Uuid,
    /// The last `seq` of its chunks. It is current only on a shared database, where nothing else tells it.
    pub stored_head: u64,
}

impl Store {
    pub async fn live_agent(&self, id: Uuid) -> Result<Option<LiveAgent>> {
        let load = async |ids: Vec<_>| {
            Ok(self.live_agents(&ids).await?.into_iter().map(|agent| (agent.id, agent)).collect())
        };
        self.live_agents.get(id, load).await
    }

    pub async fn live_agents(&self, ids: &[Uuid]) -> Result<Vec<LiveAgent>> {
        self.readers.all_of(select(ids), read).await
    }
}

impl Transaction {
    /// Under the agents' row locks, no other node can move their heads.
    pub async fn live_agents(&mut self, ids: &[Uuid]) -> Result<Vec<LiveAgent>> {
        self.all_of(select(ids), read).await
    }
}

fn select(ids: &[Uuid]) -> Vec<Statement> {
    let select = sql!(
        "SELECT a.id, a.user_id, COALESCE((SELECT MAX(last_seq) FROM chunks WHERE agent_id = a.id), 0)
         FROM agents a WHERE a.status <> 'stopped' AND a.id IN (…)"
    );
    select.for_ids(ids)
}

fn read(row: &mut Row) -> Result<LiveAgent> {
    Ok(LiveAgent { id: row.get()?, owner_id: row.get()?, stored_head: row.unsigned()? })
}
