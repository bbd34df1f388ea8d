//! API keys, stored as digests, and the server's own secret.

use uuid::Uuid;

use super::columns::Row;
use super::sql::{Statement, sql};
use super::{CurrentCompany, Store};
use crate::clock;
use crate::domain::kit::{Kit, KitConfig};
use crate::domain::refusal::{Refusal, Result};
use crate::domain::secret::{self, KEY_PREFIX, digest};
use crate::domain::tenant::{Caller, User};

impl Store {
    pub async fn caller(&self, key: &str) -> Result<Option<Caller>> {
        let key = digest(key);
        let read = |row: &mut Row| {
            let (company_id, default_user_id) = (row.get()?, row.get()?);
            Ok((key, Caller { company_id, default_user_id, sealed_to: row.get()? }))
        };
        let select = "SELECT company_id, default_user_id, sealed_to FROM api_keys WHERE digest = ?";
        let load = |_| self.readers.all(sql!(select, key), read);
        // The company is not known yet, so the key stands for it, and shares a query with no other key.
        let queue = Uuid::from_slice(&key[..16]).ok();
        CurrentCompany::scope(queue, self.callers.get(key, load)).await
    }

    /// Founds a company for `key`, with its default kit and user, unless the key is known.
    pub async fn ensure_company(&self, key: &str) -> Result<Uuid> {
        let kit = Kit { id: Uuid::now_v7(), is_default: true, config: KitConfig::default_kit() };
        let mut user = User::new(Uuid::now_v7(), Uuid::now_v7(), &kit, clock::now());
        user.is_default = true;
        user.profile.names.label = Some("Default".to_owned());
        let caller =
            Caller { company_id: user.company_id, default_user_id: user.id, sealed_to: None };

        let mut transaction = self.begin().await?;
        if transaction.execute(insert(key, caller)).await? == 1 {
            transaction.execute(super::kits::insert(user.company_id, &kit)).await?;
            transaction.execute(super::users::insert(&user)).await?;
        }
        transaction.commit().await?;
        Ok(self.caller(key).await?.ok_or_else(Refusal::internal)?.company_id)
    }

    /// Founds the first company, and returns its key, if there is none. Of nodes that start together, one does.
    pub async fn ensure_first_company(&self) -> Result<Option<String>> {
        let any_key =
            self.readers.first(sql!("SELECT 1 FROM api_keys LIMIT 1"), |_| Ok(())).await?;
        let key = secret::mint(KEY_PREFIX);
        let mark = secret::hex_digest(&key);
        if any_key.is_some() || self.setting("first_key", mark.clone()).await? != mark {
            return Ok(None);
        }
        self.ensure_company(&key).await?;
        Ok(Some(key))
    }

    pub async fn mint_sealed_key(&self, caller: Caller, user_id: Uuid) -> Result<String> {
        let key = secret::mint(KEY_PREFIX);
        self.writers.execute(insert(&key, Caller { sealed_to: Some(user_id), ..caller })).await?;
        Ok(key)
    }

    /// Signs the local sink's URLs. It is stored so that they outlive a restart and work on every node.
    pub async fn url_secret(&self) -> Result<String> {
        self.setting("url_secret", secret::mint("")).await
    }

    /// The stored value of a setting, which becomes `proposal` if there was none.
    async fn setting(&self, name: &'static str, proposal: String) -> Result<String> {
        let select = "SELECT value FROM settings WHERE name = ?";
        let select = || self.readers.first(sql!(select, name), |row| row.get());
        if let Some(value) = select().await? {
            return Ok(value);
        }
        let insert = "INSERT INTO settings (name, value) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.writers.execute(sql!(insert, name, proposal)).await?;
        select().await?.ok_or_else(Refusal::internal)
    }
}

fn insert(key: &str, caller: Caller) -> Statement {
    sql!(
        "INSERT INTO api_keys (digest, company_id, default_user_id, sealed_to) VALUES (?, ?, ?, ?)
         ON CONFLICT DO NOTHING",
        digest(key),
        caller.company_id,
        caller.default_user_id,
        caller.sealed_to,
    )
}
