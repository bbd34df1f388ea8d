//! Steps that write each combination of a few optional fields, since one field can hide or stand in for another.

use serde_json::{Value, json};

use super::draft::{Draft, StepBuilder};
use super::tasks::{await_rest, send_body, some_task};
use crate::setup::merged;

/// `base` with each subset of the fields of `optional`.
pub fn subsets(base: Value, optional: Value) -> Vec<Value> {
    optional.as_object().into_iter().flatten().fold(vec![base], |bodies, (name, value)| {
        let with_it = bodies.iter().map(|body| merged(body.clone(), json!({name: value})));
        with_it.chain(bodies.clone()).collect()
    })
}

/// They are fewer than a task may have.
pub fn of_a_manifest(draft: &mut Draft) {
    let base = json!({"agent_task_id": some_task(draft).id, "title": "Note"});
    let optional = json!({"final": true, "summary": "In short.", "kind": "report", "no_artifact_reason": "None."});
    let with_text = json!({"final": true, "text": "hello", "bytes": 5, "summary": "In short."});
    for body in subsets(base.clone(), optional).into_iter().chain([merged(base, with_text)]) {
        draft.add(draft.step("POST /deliverables", "Record a deliverable.").body(body));
    }
    draft.add(draft.step("GET /deliverables", "List the deliverables."));
}

/// Each task runs, and the log shows with what.
pub fn of_a_task(draft: &mut Draft) {
    let window = draft.dice.pick(&["standard", "flex"]);
    let optional =
        json!({"mode": "ask", "priority": "low", "window": window, "metadata": {"team": "a"}});
    let bodies = draft.dice.shuffled(subsets(json!({"text": "Say ok."}), optional));
    let tasks: Vec<_> = bodies.into_iter().map(|it| send_body(draft, "Send a task.", it)).collect();
    tasks.last().into_iter().for_each(|task| await_rest(draft, task));
    draft.add(draft.step("GET /events?limit=1000", "Read the log."));
}
