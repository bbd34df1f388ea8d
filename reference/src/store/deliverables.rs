//! Reading deliverables. They are written as part of a change.

use uuid::Uuid;

use super::columns::Row;
use super::sql::sql;
use super::{Cursor, Listing, Paging, Store};
use crate::domain::deliverable::{Deliverable, Manifest};
use crate::domain::refusal::{Refusal, Result};

impl Store {
    pub async fn deliverable(&self, agent_id: Uuid, id: Uuid) -> Result<Deliverable> {
        let select = sql!(
            "SELECT manifest, content FROM deliverables WHERE id = ? AND agent_id = ?",
            id,
            agent_id
        );
        let read = |row: &mut Row| Ok(Deliverable { manifest: row.json()?, content: row.json()? });
        self.readers.first(select, read).await?.ok_or_else(|| Refusal::not_found("deliverable"))
    }

    pub async fn manifests(
        &self,
        agent_id: Uuid,
        task_id: Option<Uuid>,
        paging: Paging,
    ) -> Result<Listing<Manifest>> {
        let select = sql!("SELECT t.manifest FROM deliverables t WHERE t.agent_id = ?", agent_id)
            .then_some("AND t.task_id = ?", task_id)
            .then(paging.clause());
        let manifests = self.readers.all(select, Row::json).await?;
        Ok(paging
            .listing(manifests, |manifest: &Manifest| Cursor(manifest.created_at, manifest.id)))
    }
}
