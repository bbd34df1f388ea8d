//! Account Kits.

use uuid::Uuid;

use super::Store;
use super::columns::{Row, json};
use super::sql::{Statement, sql};
use crate::domain::kit::Kit;
use crate::domain::refusal::{Refusal, Result};

impl Store {
    pub async fn create_kit(&self, company_id: Uuid, kit: &Kit) -> Result<()> {
        self.writers.execute(insert(company_id, kit)).await.map(drop)
    }

    pub async fn kits(&self, company_id: Uuid) -> Result<Vec<Kit>> {
        self.readers.all(select(company_id).then(sql!("ORDER BY id")), read).await
    }

    /// The kit with this id, or without one the company's default.
    pub async fn kit(&self, company_id: Uuid, id: Option<Uuid>) -> Result<Kit> {
        let which = id.map_or(sql!("AND is_default = 1"), |id| sql!("AND id = ?", id));
        let kit = self.readers.first(select(company_id).then(which), read).await?;
        kit.ok_or_else(|| Refusal::not_found("kit"))
    }

    pub async fn update_kit(&self, kit: &Kit) -> Result<()> {
        let allows_agents = kit.config.primitives_config.allows("agents");
        let update = "UPDATE kits SET allows_agents = ?, config = ? WHERE id = ?";
        self.writers.execute(sql!(update, allows_agents, json(&kit.config), kit.id)).await?;
        self.users.forget();
        Ok(())
    }

    /// The schema refuses to delete a kit that is in use.
    pub async fn delete_kit(&self, id: Uuid) -> Result<()> {
        self.writers.execute(sql!("DELETE FROM kits WHERE id = ?", id)).await.map(drop)
    }
}

pub(super) fn insert(company_id: Uuid, kit: &Kit) -> Statement {
    sql!(
        "INSERT INTO kits (id, company_id, is_default, allows_agents, config) VALUES (?, ?, ?, ?, ?)",
        kit.id,
        company_id,
        kit.is_default,
        kit.config.primitives_config.allows("agents"),
        json(&kit.config),
    )
}

fn select(company_id: Uuid) -> Statement {
    sql!("SELECT id, is_default, config FROM kits WHERE company_id = ?", company_id)
}

fn read(row: &mut Row) -> Result<Kit> {
    Ok(Kit { id: row.get()?, is_default: row.flag()?, config: row.json()? })
}
