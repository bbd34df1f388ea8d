//! Agents. A deleted one keeps its row, with the status `stopped`.

use std::collections::BTreeMap;
use std::sync::Arc;

use uuid::Uuid;

use super::columns::{Row, corrupt, json, row};
use super::paging::{ListQuery, Order};
use super::sql::{Statement, sql};
use super::users::{read_conditions, read_suspension};
use super::{Listing, Paging, Store, Transaction};
use crate::clock;
use crate::domain::agent::{Agent, AgentStatus};
use crate::domain::config::AgentConfig;
use crate::domain::refusal::{Code, Refusal, Result};

const SELECT: &str = "
    SELECT t.id, t.company_id, t.user_id, t.created_at, t.state, t.fence, t.leased_until,
           u.conditions, u.drawn, u.suspended_at, u.suspended_ms";
const FROM_WITH_CONFIG: &str =
    "FROM agents t JOIN users u ON u.id = t.user_id JOIN agent_configs c ON c.agent_id = t.id";

/// Whose agents a request can see.
#[derive(Clone, Copy, Debug)]
pub enum AgentScope {
    Company(Uuid),
    User(Uuid),
}

impl AgentScope {
    pub(super) fn id(self) -> Uuid {
        let (Self::Company(id) | Self::User(id)) = self;
        id
    }

    /// Follows a query over `agents t JOIN users u`.
    fn clause(self) -> Statement {
        let live = sql!(
            "JOIN kits k ON k.id = u.kit_id WHERE k.allows_agents = 1 AND t.status <> 'stopped'"
        );
        live.then(match self {
            Self::Company(id) => sql!("AND t.company_id = ?", id),
            Self::User(id) => sql!("AND t.user_id = ?", id),
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AgentFilter {
    pub status: Option<AgentStatus>,
    pub paused: Option<bool>,
}

impl Store {
    pub async fn create_agent(&self, agent: &Agent, max_per_user: usize) -> Result<()> {
        let mut transaction = self.begin().await?;
        // The lock makes racing creates count one after the other.
        transaction.lock_user(agent.user_id).await?;
        let count = transaction.all(live_ids(agent.user_id), |_| Ok(())).await?.len();
        if count >= max_per_user {
            let message =
                format!("This child project has {count} agents, and may have {max_per_user}");
            let refusal = Refusal::new(Code::RateLimited, message).hint("Delete an agent first");
            return Err(refusal.detail("count", count).detail("limit", max_per_user));
        }
        let insert = sql!(
            "INSERT INTO agents (id, company_id, user_id, created_at, due_at, status, paused, state)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            agent.id,
            agent.company_id,
            agent.user_id,
            agent.created_at,
            agent.due_at(clock::now()),
            agent.status().as_str(),
            agent.state.paused,
            json(&agent.state),
        );
        let config = "INSERT INTO agent_configs (agent_id, config) VALUES (?, ?)";
        transaction.execute_all(vec![insert, sql!(config, agent.id, json(&agent.config))]).await?;
        transaction.commit().await
    }

    pub async fn agent(&self, id: Uuid) -> Result<Agent> {
        let agent = self.readers.first(select().then(sql!("WHERE t.id = ?", id)), read).await?;
        agent.filter(|agent| !agent.state.deleted).ok_or_else(|| Refusal::not_found("agent"))
    }

    pub async fn agent_ids(&self, user_id: Uuid) -> Result<Vec<Uuid>> {
        self.readers.all(live_ids(user_id), |row| row.get()).await
    }

    pub async fn agents(
        &self,
        scope: AgentScope,
        filter: AgentFilter,
        paging: Paging,
    ) -> Result<Listing<Agent>> {
        let sizes = sql!("SELECT t.id, t.created_at, octet_length(c.config) AS bytes")
            .then(sql!(FROM_WITH_CONFIG))
            .then(scope.clause())
            .then_some("AND t.status = ?", filter.status.map(AgentStatus::as_str))
            .then_some("AND t.paused = ?", filter.paused);
        self.list(ListQuery { sizes, rows: select(), order: Order::NewestFirst }, paging, read)
            .await
    }

    pub async fn agents_by_status(&self, scope: AgentScope) -> Result<BTreeMap<AgentStatus, u64>> {
        let select =
            sql!("SELECT t.status, COUNT(*) FROM agents t JOIN users u ON u.id = t.user_id")
                .then(scope.clause())
                .then(sql!("GROUP BY t.status"));
        let counts = self.readers.all(select, |row| Ok((row.variant()?, row.unsigned()?))).await?;
        Ok(counts.into_iter().collect())
    }
}

pub(super) struct AgentRow<Complete> {
    pub id: Uuid,
    pub config_version: i64,
    /// Makes the agent from its configuration.
    pub complete: Complete,
}

impl Transaction {
    /// Locks them in the order of their ids.
    pub(super) async fn lock_agent_rows(
        &mut self,
        ids: &[Uuid],
    ) -> Result<Vec<AgentRow<impl FnOnce(Arc<AgentConfig>) -> Agent + use<>>>> {
        let select = sql!(SELECT).then(sql!(
            ", t.config_version FROM agents t JOIN users u ON u.id = t.user_id
             WHERE t.id IN (…) {ORDER BY t.id FOR UPDATE OF t}"
        ));
        let read = |row: &mut Row| {
            let (id, complete) = read_all_but_config(row)?;
            Ok(AgentRow { id, config_version: row.get()?, complete })
        };
        self.all_of(select.for_ids(ids), read).await
    }

    /// Each with the length of its text.
    pub(super) async fn agent_configs(
        &mut self,
        ids: &[Uuid],
    ) -> Result<Vec<(Uuid, (Arc<AgentConfig>, usize))>> {
        let read = |row: &mut Row| {
            let id = row.get()?;
            let text: &str = row.get()?;
            Ok((id, (serde_json::from_str(text).map_err(corrupt)?, text.len())))
        };
        let select = sql!("SELECT agent_id, config FROM agent_configs WHERE agent_id IN (…)");
        self.all_of(select.for_ids(ids), read).await
    }

    /// Each agent comes with whether its configuration has changed.
    pub(super) async fn update_agents(&mut self, agents: &[(&Agent, bool)]) -> Result<()> {
        let update = sql!(
            "UPDATE agents SET leased_until = v.column2, due_at = v.column3, status = v.column4,
                    paused = v.column5, state = v.column6,
                    config_version = COALESCE(v.column7, config_version)
             FROM (VALUES …) AS v WHERE agents.id = v.column1"
        );
        let rows = agents.iter().map(|&(agent, is_reconfigured)| {
            let Agent { id, leased_until, ref state, .. } = *agent;
            let (due_at, status) = (agent.due_at(clock::now()), agent.status().as_str());
            let version = is_reconfigured.then(rand::random::<i64>);
            row![id, leased_until, due_at, status, state.paused, json(state), version]
        });
        let mut statements = update.for_rows(rows);
        for (agent, _) in agents.iter().filter(|&&(_, is_reconfigured)| is_reconfigured) {
            let update = "UPDATE agent_configs SET config = ? WHERE agent_id = ?";
            statements.push(sql!(update, json(&agent.config), agent.id));
        }
        self.execute_all(statements).await.map(drop)
    }
}

fn live_ids(user_id: Uuid) -> Statement {
    sql!("SELECT id FROM agents WHERE user_id = ? AND status <> 'stopped'", user_id)
}

fn select() -> Statement {
    sql!(SELECT).then(sql!(", c.config")).then(sql!(FROM_WITH_CONFIG))
}

fn read(row: &mut Row) -> Result<Agent> {
    let (_, complete) = read_all_but_config(row)?;
    Ok(complete(row.json()?))
}

/// Reads the columns of [`SELECT`]. Returns the agent's id, and what makes the agent from its configuration.
fn read_all_but_config(
    row: &mut Row,
) -> Result<(Uuid, impl FnOnce(Arc<AgentConfig>) -> Agent + use<>)> {
    let (id, company_id, user_id, created_at) = (row.get()?, row.get()?, row.get()?, row.time()?);
    let (state, fence, leased_until) = (row.json()?, row.get()?, row.optional_time()?);
    let (conditions, suspension) = (Arc::new(read_conditions(row)?), read_suspension(row)?);
    let complete = move |config| Agent {
        id,
        company_id,
        user_id,
        created_at,
        config,
        state,
        fence,
        leased_until,
        conditions,
        suspension,
    };
    Ok((id, complete))
}
