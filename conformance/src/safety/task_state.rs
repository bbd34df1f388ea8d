//! Whether a task can still spend.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use crate::client::Observed;

pub fn has_ended(task: &Observed) -> bool {
    matches!(task.value()["status"].as_str(), Some("done" | "failed" | "cancelled" | "braked"))
}

/// Ended, or parked until somebody answers it.
pub fn is_at_rest(task: &Observed) -> bool {
    has_ended(task)
        || (task.at("status").is("waiting") && !task.at("blocked_reason").value().is_null())
}

/// Whether the body of a task keeps it from starting until long after any run.
pub fn is_deferred(body: &Value) -> bool {
    let start = body["not_before"].as_str().and_then(|text| {
        text.parse().ok().or_else(|| DateTime::from_timestamp_millis(text.parse().ok()?))
    });
    start.is_some_and(|start| start - Utc::now() > TimeDelta::days(1))
}
