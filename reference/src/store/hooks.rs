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
        self.writers
            .execute(sql!(insert, hook.id, hook.agent_id, digest(&hook.slug), json(hook)))
            .await
            .map(drop)
    }

    /// Each with the time of its last delivery.
    pub async fn hooks(&self, agent_id: Uuid) -> Result<Vec<(Hook, Option<Timestamp>)>> {
        let select = sql!(
            "SELECT hook, last_event_at FROM hooks WHERE agent_id = ? ORDER BY id DESC",
            agent_id
        );
        self.readers.all(select, |row| Ok((row.json()?, row.optional_time()?))).await
    }

    pub async fn hook_by_slug(&self, slug: &str) -> Result<Option<Hook>> {
        self.readers
            .first(sql!("SELECT hook FROM hooks WHERE slug_digest = ?", digest(slug)), Row::json)
            .await
    }

    /// Whether there was one to delete.
    pub async fn delete_hook(&self, agent_id: Uuid, id: Uuid) -> Result<bool> {
        let delete = sql!("DELETE FROM hooks WHERE id = ? AND agent_id = ?", id, agent_id);
        Ok(self.writers.execute(delete).await? > 0)
    }
}
