//! Writes the rows that changes have added, with one statement for each table.

use uuid::Uuid;

use super::Transaction;
use super::chunks::compress;
use super::columns::{json, row};
use super::sql::sql;
use crate::domain::change::{Charge, NewRow};
use crate::domain::deliverable::Manifest;
use crate::domain::meter::{Component, SpendTally};
use crate::domain::notification::Notification;
use crate::domain::refusal::Result;
use crate::domain::time::Timestamp;

/// What must follow the commit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Inserted {
    pub drew_on_balance: bool,
    pub filled_outbox: bool,
}

impl Transaction {
    pub async fn insert_new_rows(&mut self, new_rows: Vec<NewRow>) -> Result<Inserted> {
        let (mut messages, mut charges, mut deliverables, mut notifications) =
            (vec![], vec![], vec![], vec![]);
        let (mut hook_events, mut draws) = (vec![], vec![]);
        for record in new_rows {
            match record {
                NewRow::Message { task_id, position, message } => {
                    messages.push(row![task_id, position, compress(json(&message).as_bytes())]);
                }
                NewRow::Charge(Charge { agent_id, user_id, task_id, at, component, tally }) => {
                    let SpendTally { micro_usd, calls, unpriced_calls } = tally;
                    charges.push(row![
                        agent_id,
                        task_id,
                        at,
                        component.as_str(),
                        micro_usd.0,
                        calls,
                        unpriced_calls
                    ]);
                    if component != Component::Inference {
                        draws.push(sql!(
                            "UPDATE users SET drawn = drawn + ? WHERE id = ?",
                            micro_usd.0,
                            user_id
                        ));
                    }
                }
                NewRow::Deliverable(deliverable) => {
                    let Manifest { id, agent_id, agent_task_id, created_at, .. } =
                        deliverable.manifest;
                    let (manifest, content) =
                        (json(&deliverable.manifest), json(&deliverable.content));
                    deliverables.push(row![
                        id,
                        agent_id,
                        agent_task_id,
                        created_at,
                        manifest,
                        content
                    ]);
                }
                NewRow::HookEvent { hook_id, at } => hook_events.push(row![hook_id, at]),
                NewRow::Notification(Notification { company_id, user_id, topic, body }) => {
                    notifications.push(row![
                        Uuid::now_v7(),
                        company_id,
                        user_id,
                        topic.bit(),
                        topic.as_str(),
                        body
                    ]);
                }
            }
        }

        let drew_on_balance = !draws.is_empty();
        let statements = [
            sql!("INSERT INTO transcripts (task_id, position, message) VALUES …").for_rows(messages),
            sql!("INSERT INTO charges (agent_id, task_id, charged_at, component, micro_usd, calls, unpriced_calls) VALUES …")
                .for_rows(charges),
            sql!("INSERT INTO deliverables (id, agent_id, task_id, created_at, manifest, content) VALUES …")
                .for_rows(deliverables),
            sql!("UPDATE hooks SET last_event_at = v.column2 FROM (VALUES …) AS v WHERE hooks.id = v.column1")
                .for_rows(hook_events),
            draws,
        ];
        self.execute_all(statements.into_iter().flatten().collect()).await?;

        let to_subscribers = sql!(
            "INSERT INTO outbox (notification_id, subscription_id, due_at, topic, body)
             SELECT v.column1, s.id, ?, v.column5, v.column6 FROM (VALUES …) AS v CROSS JOIN subscriptions s
             WHERE s.owner_id IN (v.column2, v.column3) AND (s.topics & v.column4) <> 0",
            Timestamp::now(),
        );
        let filled_outbox = self.execute_all(to_subscribers.for_rows(notifications)).await? > 0;
        Ok(Inserted { drew_on_balance, filled_outbox })
    }
}
