//! Steps that send tasks as streams, which servers tend to handle apart from plain sends.

use serde_json::{Value, json};

use super::draft::{Draft, PlannedTask, StepBuilder};
use super::tasks::{self, await_rest};
use super::work::delivery;
use crate::setup::merged;

/// Longer than a reader waits for the next frame.
const SILENCE_MS: u32 = 150;
/// More than a page of the default size, or a buffer of a few hundred, holds.
const LONG_ANSWER_DELTAS: u32 = 600;

/// The stream is closed at its first silence.
fn send(draft: &mut Draft, say: &str, body: Value) -> PlannedTask {
    draft.add(draft.step("POST /tasks", say).body(body.clone()).streamed());
    tasks::note_streamed(draft, body)
}

/// Each option must bear on the work as it does in a plain send, with a key and without.
pub fn with_each_option(draft: &mut Draft) {
    let options = [
        json!({"mode": "ask"}),
        json!({"window": "flex"}),
        json!({"window": "standard", "priority": "low"}),
        json!({"not_before": "$hour_ahead", "metadata": {"team": "a"}}),
    ];
    for option in options {
        for key in [json!({}), json!({"idempotency_key": draft.new_key()})] {
            let body = merged(merged(json!({"text": "Say ok."}), option.clone()), key);
            send(draft, "Send a task with an option, and follow it.", body);
        }
    }
    let script = json!([{"text": "tok ", "deltas": LONG_ANSWER_DELTAS}]);
    let body = json!({"text": "Play the script.", "payload": {"script": script}});
    send(draft, "Send a task with a long answer, and follow it.", body);
    draft.add(draft.step("GET /events?limit=1000", "Read the log."));
}

/// The caller leaves before any text, after some, and after a tool has run. Each task must go on.
pub fn hang_up_at_each_stage(draft: &mut Draft) {
    let slow = json!({"text": "tok ", "delay_ms": SILENCE_MS});
    for before in [vec![], vec![json!({"text": "tok "})], vec![json!({"calls": [delivery(draft)]})]]
    {
        let script = [before, vec![slow.clone(), json!({"text": "ok"})]].concat();
        let body = json!({"text": "Play the script.", "payload": {"script": script}});
        let task = send(draft, "Send a slow task, and close its stream early.", body);
        await_rest(draft, &task);
    }
}
