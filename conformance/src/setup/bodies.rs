//! Request bodies that are valid, tagged with the run's id and cheap.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::Settings;
use crate::safety::{RunId, TASK_CEILING_MICRO_USD};

pub const CAP_MICRO_USD: u64 = 1_000_000;
/// What a task says unless told otherwise: as little work as a real model can be given.
const BRIEF_TEXT: &str = "Reply with the one word: ok. Do not call any tool.";
/// A `not_before` that no run lives to see.
pub const DISTANT: &str = "2099-01-01T00:00:00Z";

pub(super) fn user_body(run_id: &RunId, kit_id: &str) -> Value {
    let name = run_id.unique_name();
    json!({"external_id": name, "label": name, "account_kit_id": kit_id})
}

pub(super) fn agent_body(settings: &Settings, run_id: &RunId, turns: u64, changes: Value) -> Value {
    let body = json!({
        "name": run_id.unique_name(),
        "model": settings.model,
        "budget": {"cap_micro_usd": CAP_MICRO_USD, "max_task_micro_usd": TASK_CEILING_MICRO_USD, "period": "total"},
        "limits": {"maxTurnsPerTask": turns},
        "metadata": {RunId::METADATA_KEY: run_id.to_string()},
    });
    merged(body, changes)
}

/// Objects merge by key, at any depth. Anything else in `changes`, null included, replaces what was there.
pub fn merged(base: Value, changes: Value) -> Value {
    match (base, changes) {
        (Value::Object(mut base), Value::Object(changes)) => {
            for (key, change) in changes {
                let field = base.entry(key).or_insert(Value::Null);
                *field = merged(field.take(), change);
            }
            Value::Object(base)
        }
        (_, change) => change,
    }
}

/// A UTC cron expression for one date and minute, so that a schedule that is left behind fires once a year at worst.
pub fn cron_at(instant: DateTime<Utc>) -> String {
    instant.format("%-M %-H %-d %-m *").to_string()
}

/// The body of a brief task, [`merged`] with `changes`.
pub fn brief(changes: Value) -> Value {
    merged(json!({"text": BRIEF_TEXT}), changes)
}

/// The body of a brief task that may not start for decades, [`merged`] with `changes`.
pub fn held(changes: Value) -> Value {
    merged(brief(json!({"not_before": DISTANT})), changes)
}

/// The body of a task that asks for something twice: in words, for a real model, and as a script, for a simulated one.
pub fn scripted(words: &str, script: Value) -> Value {
    json!({"text": words, "payload": {"script": script}})
}
