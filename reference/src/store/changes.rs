//! Writes what the changes of one commit have made, with one statement for each table.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::columns::{compress, json, message_json, row};
use super::sql::sql;
use super::{Store, Transaction};
use crate::domain::agent::Agent;
use crate::domain::change::{Charge, NewRow};
use crate::domain::deliverable::{Deliverable, Manifest};
use crate::domain::meter::{SpendComponent, SpendTally};
use crate::domain::money::MicroUsd;
use crate::domain::refusal::Result;
use crate::domain::task::{Task, TaskInput};

#[derive(Default)]
pub struct Changes<'a> {
    /// Each with whether its configuration has changed.
    pub agents: Vec<(&'a Agent, bool)>,
    pub deleted_agents: &'a [Uuid],
    pub new_tasks: Vec<(&'a Task, &'a TaskInput)>,
    /// Each with whether its status has changed.
    pub tasks: Vec<(&'a Task, bool)>,
    pub new_rows: Vec<NewRow>,
    /// One of the commit's agents is leased, so its wake may read the queue next.
    pub has_awake_agent: bool,
}

/// What is left to do once the changes are committed.
#[derive(Default)]
pub struct WrittenChanges {
    pub filled_outbox: bool,
    pub(super) drew_on_balance: bool,
    deleted_an_agent: bool,
    new_tasks: usize,
    indexed_all_tasks: bool,
}

impl Store {
    pub async fn write_changes(
        &self,
        transaction: &mut Transaction,
        changes: Changes<'_>,
    ) -> Result<WrittenChanges> {
        let deleted_an_agent = !changes.deleted_agents.is_empty();
        let needs_indexes = deleted_an_agent || changes.has_awake_agent;
        transaction.update_agents(&changes.agents).await?;
        let indexed_all_tasks = self.unindexed.index_if_due(transaction, needs_indexes).await?;
        transaction.insert_tasks(&changes.new_tasks, indexed_all_tasks).await?;
        let written = insert_rows(transaction, changes.new_rows).await?;
        transaction.update_tasks(&changes.tasks).await?;
        for &agent_id in changes.deleted_agents {
            transaction.purge_agent(agent_id).await?;
        }
        let new_tasks = changes.new_tasks.len();
        Ok(WrittenChanges { deleted_an_agent, new_tasks, indexed_all_tasks, ..written })
    }

    /// Brings what the store remembers up to date.
    pub fn changes_committed(&self, written: &WrittenChanges) {
        self.unindexed.committed(written.new_tasks, written.indexed_all_tasks);
        if written.deleted_an_agent {
            self.live_agents.forget();
        }
        if written.drew_on_balance {
            self.users.forget();
        }
    }
}

async fn insert_rows(transaction: &mut Transaction, rows: Vec<NewRow>) -> Result<WrittenChanges> {
    let (mut messages, mut charges, mut deliverables) = (vec![], vec![], vec![]);
    let (mut hook_events, mut notifications) = (vec![], vec![]);
    // In the order of the users' ids, so that two nodes cannot deadlock.
    let mut draws = BTreeMap::<Uuid, MicroUsd>::new();
    for new_row in rows {
        match new_row {
            NewRow::Message { task_id, position, message } => {
                messages.push(row![task_id, position, compress(&message_json(&message))]);
            }
            NewRow::Charge(Charge { agent_id, user_id, task_id, at, component, tally }) => {
                let SpendTally { micro_usd, calls, unpriced_calls } = tally;
                let (name, amount) = (component.as_str(), micro_usd.0);
                charges.push(row![agent_id, task_id, at, name, amount, calls, unpriced_calls]);
                if component != SpendComponent::Inference {
                    *draws.entry(user_id).or_default() += micro_usd;
                }
            }
            NewRow::Deliverable(deliverable) => {
                let Deliverable { manifest, content } = *deliverable;
                let Manifest { id, agent_id, agent_task_id: task_id, created_at, .. } = manifest;
                let (manifest, content) = (json(&manifest), json(&content));
                deliverables.push(row![id, agent_id, task_id, created_at, manifest, content]);
            }
            NewRow::HookEvent { hook_id, at } => hook_events.push(row![hook_id, at]),
            NewRow::Notification(notification) => notifications.push(notification),
        }
    }

    let drew_on_balance = !draws.is_empty();
    let draw = "UPDATE users SET drawn = drawn + ? WHERE id = ?";
    let statements = [
        sql!("INSERT INTO transcripts (task_id, position, message) VALUES …").for_rows(messages),
        sql!("INSERT INTO charges (agent_id, task_id, charged_at, component, micro_usd, calls, unpriced_calls) VALUES …")
            .for_rows(charges),
        sql!("INSERT INTO deliverables (id, agent_id, task_id, created_at, manifest, content) VALUES …")
            .for_rows(deliverables),
        sql!("UPDATE hooks SET last_event_at = v.column2 FROM (VALUES …) AS v WHERE hooks.id = v.column1")
            .for_rows(hook_events),
        draws.into_iter().map(|(user_id, amount)| sql!(draw, amount.0, user_id)).collect(),
    ];
    transaction.execute_all(statements.into_iter().flatten().collect()).await?;
    let filled_outbox = transaction.fill_outbox(notifications).await?;
    Ok(WrittenChanges { filled_outbox, drew_on_balance, ..WrittenChanges::default() })
}
