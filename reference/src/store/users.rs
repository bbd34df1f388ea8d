//! Child projects. One that was deleted under format 1 has no kit, so joining to the kit leaves it out.

use std::sync::Arc;

use uuid::Uuid;

use super::columns::{Row, json};
use super::paging::{ListQuery, Order};
use super::sql::{Statement, sql};
use super::{Listing, Paging, Store, Transaction};
use crate::domain::conditions::ProjectConditions;
use crate::domain::kit::KitConfig;
use crate::domain::money::MicroUsd;
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::{Digest, digest};
use crate::domain::suspension::Suspension;
use crate::domain::tenant::User;

const SELECT: &str = "
    SELECT u.id, u.company_id, u.kit_id, u.is_default, u.created_at, u.profile, u.conditions, u.drawn,
           u.suspended_at, u.suspended_ms, k.config
    FROM users u JOIN kits k ON k.id = u.kit_id";

impl Store {
    pub async fn create_user(&self, user: &User) -> Result<()> {
        self.writers.execute(insert(user)).await.map(drop)
    }

    pub async fn user(&self, id: Uuid) -> Result<Option<Arc<User>>> {
        let load = |ids: Vec<_>| {
            let select = sql!(SELECT).then(sql!("WHERE u.id IN (…)")).for_ids(&ids);
            self.readers.all_of(select, |row| read(row).map(|user| (user.id, Arc::new(user))))
        };
        self.users.get(id, load).await
    }

    pub async fn users(&self, company_id: Uuid, paging: Paging) -> Result<Listing<User>> {
        let sizes =
            "SELECT t.id, t.created_at, octet_length(t.profile) + octet_length(k.config) AS bytes
                     FROM users t JOIN kits k ON k.id = t.kit_id WHERE t.company_id = ?";
        let (sizes, rows) = (sql!(sizes, company_id), sql!(SELECT));
        self.list(ListQuery { sizes, rows, order: Order::RisingId }, paging, read).await
    }

    pub async fn update_user(
        &self,
        id: Uuid,
        change: impl FnOnce(&mut User) -> Result<()>,
    ) -> Result<User> {
        let mut transaction = self.begin().await?;
        let mut user = transaction.lock_user(id).await?;
        change(&mut user)?;
        let update = sql!(
            "UPDATE users SET kit_id = ?, external_digest = ?, profile = ?, conditions = ?, drawn = 0,
                    suspended_at = ?, suspended_ms = ?
             WHERE id = ?",
            user.kit_id,
            external_digest(&user),
            json(&user.profile),
            json(&user.conditions),
            user.suspension.since,
            user.suspension.past_ms,
            id,
        );
        transaction.execute(update).await?;
        transaction.commit().await?;
        self.users.forget();
        Ok(user)
    }
}

impl Transaction {
    pub(super) async fn lock_user(&mut self, id: Uuid) -> Result<User> {
        let select = sql!(SELECT).then(sql!("WHERE u.id = ? {FOR UPDATE OF u}", id));
        self.first(select, read).await?.ok_or_else(|| Refusal::not_found("user"))
    }
}

pub(super) fn insert(user: &User) -> Statement {
    sql!(
        "INSERT INTO users (id, company_id, kit_id, is_default, created_at, external_digest, profile, conditions)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        user.id,
        user.company_id,
        user.kit_id,
        user.is_default,
        user.created_at,
        external_digest(user),
        json(&user.profile),
        json(&user.conditions),
    )
}

fn external_digest(user: &User) -> Option<Digest> {
    user.profile.names.external_id.as_ref().map(digest)
}

fn read(row: &mut Row) -> Result<User> {
    Ok(User {
        id: row.get()?,
        company_id: row.get()?,
        kit_id: row.get()?,
        is_default: row.flag()?,
        created_at: row.time()?,
        profile: row.json()?,
        conditions: read_conditions(row)?,
        suspension: read_suspension(row)?,
        primitives: row.json::<KitConfig>()?.primitives_config,
    })
}

/// Reads the columns `conditions` and `drawn`.
pub(super) fn read_conditions(row: &mut Row) -> Result<ProjectConditions> {
    let mut conditions: ProjectConditions = row.json()?;
    let drawn = MicroUsd(row.get()?);
    conditions.balance_micro_usd = conditions.balance_micro_usd.map(|balance| balance - drawn);
    Ok(conditions)
}

/// Reads the columns `suspended_at` and `suspended_ms`.
pub(super) fn read_suspension(row: &mut Row) -> Result<Suspension> {
    Ok(Suspension { since: row.optional_time()?, past_ms: row.get()? })
}
