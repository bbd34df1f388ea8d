//! Outbound notifications, and the subscriptions that receive them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::money::MicroUsd;
use super::string_enum::string_enum;
use super::task::TaskStatus;
use super::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscription {
    pub id: Uuid,
    pub url: String,
    pub topics: Vec<Topic>,
    pub secret: String,
}

/// The facts alone. Most notifications have no subscriber, and are never rendered.
pub struct Notification {
    pub topic: Topic,
    pub company_id: Uuid,
    pub user_id: Uuid,
    pub agent_id: Uuid,
    pub task_id: Uuid,
    pub status: TaskStatus,
    pub spent: MicroUsd,
    /// The fields that are particular to the topic.
    pub details: Value,
}

impl Notification {
    pub fn render(&self, real_now: Timestamp) -> String {
        let mut data = self.details.clone();
        data["tenant_user_id"] = json!(self.user_id);
        data["agent_id"] = json!(self.agent_id);
        data["task_id"] = json!(self.task_id);
        data["status"] = json!(self.status);
        data["spent_micro_usd"] = json!(self.spent);
        body(self.topic.as_str(), data, real_now)
    }
}

pub fn body(event: &str, data: Value, real_now: Timestamp) -> String {
    json!({"event": event, "data": data, "ts": real_now.millis()}).to_string()
}

string_enum! {
    /// What an outbound webhook can subscribe to.
    pub enum Topic {
        #[serde(rename = "agent.job_complete")]
        #[strum(serialize = "agent.job_complete")]
        JobComplete,
        #[serde(rename = "agent.budget_reached")]
        #[strum(serialize = "agent.budget_reached")]
        BudgetReached,
    }
}

impl Topic {
    /// Stored subscriptions note their topics as one bit each, by position: add new topics at the end.
    pub fn bit(self) -> i64 {
        1 << self as u8
    }
}
