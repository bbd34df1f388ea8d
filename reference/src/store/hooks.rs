//! Inbound webhooks.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Store;
use super::columns::{Row, json};
use super::sql::sql;
use crate::domain::refusal::Result;
use crate::domain::secret::digest;
use crate::domain::time::Timestamp;

#[derive(Clone, Serialize, Deserialize)]
pub struct Hook {
    pub id: Uuid,
    pub agent_id: Uuid,
    pub subscription_id: Uuid,
    pub name: String,
    pub slug: String,
    pub secret: String,
    pub created_at: Timestamp,
}

impl Store {
    pub async fn create_hook(&self, hook: &Hook) -> Result<()> {
        let insert = "INSERT INTO hooks (id, agent_id, slug_digest, hook) VALUES (?, ?, ?, ?)";
        let insert = sql!(insert, hook.id, hook.agent_id, digest(&hook.slug), json(hook));
        self.writers.execute(insert).await.map(drop)
    }

    /// Each with the time of its last delivery.
    pub async fn hooks(&self, agent_id: Uuid) -> Result<Vec<(Hook, Option<Timestamp>)>> {
        let select = "SELECT hook, last_event_at FROM hooks WHERE agent_id = ? ORDER BY id DESC";
        let read = |row: &mut Row| Ok((row.json()?, row.optional_time()?));
        self.readers.all(sql!(select, agent_id), read).await
    }

    pub async fn hook_by_slug(&self, slug: &str) -> Result<Option<Hook>> {
        let select = sql!("SELECT hook FROM hooks WHERE slug_digest = ?", digest(slug));
        self.readers.first(select, Row::json).await
    }

    /// Whether there was one to delete.
    pub async fn delete_hook(&self, agent_id: Uuid, id: Uuid) -> Result<bool> {
        let delete = sql!("DELETE FROM hooks WHERE id = ? AND agent_id = ?", id, agent_id);
        Ok(self.writers.execute(delete).await? > 0)
    }
}
