//! Conforming records, for a test to change.

use serde_json::{Value, json};

pub const NOW: &str = "2027-03-10T12:00:00Z";

pub fn budget() -> Value {
    json!({"cap_micro_usd": 1_000, "max_task_micro_usd": 500, "period": "total"})
}

pub fn agent(changes: Value) -> Value {
    let agent = json!({
        "id": "a", "tenant_user_id": "u", "project_id": "p", "name": "first", "model": "example/model-1",
        "budget": with(budget(), json!({"hard": true, "period_start": NOW})),
        "completion_window": "asap", "delegate_models": [], "secrets": [], "connections": [], "metadata": {},
        "tools": {}, "paused": false, "status": "idle", "blocked_reason": null, "attention": false,
        "next_wake_at": null, "wakes": 0, "harness_sha256": null,
        "limits": {
            "sliceWallMs": 600_000, "turnWallMs": 300_000, "maxTurnsPerSlice": 40, "maxToolCallsPerTurn": 8,
            "toolTimeoutMs": 120_000, "maxTurnsPerTask": 200, "taskWallMs": 3_600_000, "maxSubrequestsPerSlice": 900,
            "maxDepth": 1, "deferredMaxMs": 3_600_000, "maxPollAttempts": 30,
        },
    });
    let mut agent = with(agent, changes);
    agent["budget"]["alert_at"] = Value::Null;
    agent
}

pub fn task(id: &str, changes: Value) -> Value {
    let task = json!({
        "id": id, "status": "queued", "source": "api", "text": "Work.", "payload": null, "mode": "act",
        "priority": "normal", "window": "asap", "metadata": {}, "turns": 0, "wakes": 0, "spent_micro_usd": 0,
        "blocked_reason": null, "error": null, "cancel_requested_at": null, "missed_fires": 0, "created_at": NOW,
        "ended_at": null,
    });
    with(task, changes)
}

pub fn done(id: &str, spent: i64) -> Value {
    task(
        id,
        json!({"status": "done", "turns": 1, "wakes": 1, "spent_micro_usd": spent, "ended_at": NOW}),
    )
}

/// With `by=task`.
pub fn spend(task: &str, spent: i64) -> Value {
    let credits = format!("{:.4}", spent as f64 / 50_000.0);
    let spend = json!({
        "period_start": NOW, "hard": true, "spent_credits": credits, "spent_micro_usd": spent,
        "billed_credits": "0.0000", "by": "task",
        "metered": {"available": true, "calls": 1, "unpriced_calls": 0, "authority": "runtime"},
        "groups": [{"key": task, "credits": credits, "calls": 1, "source": "meter", "micro_usd": spent, "unpriced_calls": 0}],
    });
    with(spend, budget())
}

pub fn page(items: impl Into<Value>, cursor: Option<&str>) -> Value {
    json!({"items": items.into(), "next_cursor": cursor})
}

pub fn event(seq: i64) -> Value {
    json!({"seq": seq, "kind": "text_delta", "data": {"text": "tok"}})
}

pub fn events(positions: &[i64]) -> Value {
    let items: Value = positions.iter().copied().map(event).collect();
    let cursor = positions.last().map(i64::to_string);
    with(page(items, cursor.as_deref()), json!({"earliest_seq": 10, "truncated": false}))
}

pub fn refusal(code: &str, field: &str) -> Value {
    json!({"error": {"code": code, "message": "No.", "request_id": "r", "details": {"field": field}}})
}

pub fn with(mut record: Value, changes: Value) -> Value {
    changes.as_object().unwrap().iter().for_each(|(key, value)| record[key] = value.clone());
    record
}
