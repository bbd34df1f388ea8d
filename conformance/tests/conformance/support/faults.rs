//! Mutants that need a memory, for faults that depend on what came before.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::mutant::{Mutant, on};

/// An agent shows the `instructions` of a `PATCH` that was answered with 400.
pub fn applies_part_of_a_refused_patch() -> Mutant {
    let applied = Arc::new(Mutex::new(Value::Null));
    let noted = Arc::clone(&applied);
    on("PATCH /agents/*")
        .when_status(400)
        .response(move |request, _| *noted.lock() = request.json["instructions"].clone())
        .and(
            on("GET /agents/*")
                .edit("agent.instructions", move |shown| *shown = applied.lock().clone()),
        )
}

/// A key counts only once the first send with it has been answered.
pub fn loses_the_race_for_a_key() -> Mutant {
    let stored = Arc::new(Mutex::new(HashSet::new()));
    let (seen, answered) = (Mutex::new(HashSet::new()), Arc::clone(&stored));
    on("POST /agents/*/tasks")
        .request(move |request| {
            let key = request.json["idempotency_key"].to_string();
            if !seen.lock().insert(key.clone()) && !stored.lock().contains(&key) {
                request.json.as_object_mut().map(|body| body.remove("idempotency_key"));
            }
        })
        // Long enough for sends to overlap on a busy machine.
        .delay(Duration::from_millis(500))
        .response(move |request, _| {
            _ = answered.lock().insert(request.json["idempotency_key"].to_string())
        })
}

/// The spend route reads zero once `cause` has met a request.
fn zeroes_the_meter_after(cause: Mutant) -> Mutant {
    let is_zeroed = Arc::new(AtomicBool::new(false));
    let zero = Arc::clone(&is_zeroed);
    let nothing = json!({"spent_micro_usd": 0, "groups": [{"key": "inference", "micro_usd": 0}]});
    cause
        .request(move |_| zero.store(true, Relaxed))
        .and(on("GET /agents/*/spend").when(move |_| is_zeroed.load(Relaxed)).answer(200, nothing))
}

pub fn zeroes_the_meter_on_a_new_budget() -> Mutant {
    zeroes_the_meter_after(
        on("PATCH /agents/*").when(|request| request.json.get("budget").is_some()),
    )
}

/// And the spend of a deleted agent can still be read.
pub fn zeroes_the_meter_on_deletion() -> Mutant {
    zeroes_the_meter_after(on("DELETE /agents/*"))
}
