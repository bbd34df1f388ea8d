//! Outbound notifications, and the subscriptions that receive them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscription {
    pub id: Uuid,
    pub url: String,
    pub topics: Vec<Topic>,
    pub secret: String,
}

pub struct Notification {
    pub company_id: Uuid,
    pub user_id: Uuid,
    pub topic: Topic,
    pub body: String,
}

/// What an outbound webhook can subscribe to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
pub enum Topic {
    #[serde(rename = "agent.job_complete")]
    #[strum(serialize = "agent.job_complete")]
    JobComplete,
    #[serde(rename = "agent.budget_reached")]
    #[strum(serialize = "agent.budget_reached")]
    BudgetReached,
}

pub fn body(event: &str, data: Value) -> String {
    json!({"event": event, "data": data, "ts": Timestamp::now().millis()}).to_string()
}

impl Topic {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Stored subscriptions note their topics as one bit each, by position: add new topics at the end.
    pub fn bit(self) -> i64 {
        1 << self as u8
    }
}
