//! Steps that send, repeat, cancel, answer and list tasks.

use agents_fixtures::{Patience, Resource, Step, Verb};
use serde_json::{Value, json};

use super::draft::{Draft, PlannedTask, StepBuilder};
use super::paging::{follow_pages, read_pages};
use super::spoil::spoil;
use super::values;
use crate::oracle::TASK_STATUSES;
use crate::outcome::WINDOWS;

const OPTIONS: [&str; 6] = ["payload", "mode", "priority", "window", "idempotency_key", "metadata"];
/// Keys that differ only in what a careless comparison overlooks.
const LOOKALIKE_KEYS: [&str; 6] = ["key", "KEY", "key ", "ke\u{301}y", "k\u{e9}y", "key/1"];

pub fn field(draft: &Draft, name: &str) -> Value {
    let dice = &draft.dice;
    match name {
        "text" => json!(values::text_within(dice, 262_144)),
        "payload" if dice.chance(20) => values::any(dice, 2),
        "payload" => values::object(dice, 3),
        "mode" => json!(dice.pick(&["act", "ask"])),
        "priority" => json!(dice.pick(&["normal", "low"])),
        "window" => json!(dice.pick(&WINDOWS)),
        "idempotency_key" => json!(match dice.between(0..=9) {
            0..=2 => dice.pick(&LOOKALIKE_KEYS).to_owned(),
            3 => format!("{}{}", "k".repeat(dice.pick(&[64, 128])), dice.between(0..=9)),
            _ => draft.new_key(),
        }),
        "metadata" => values::labels(dice),
        _ => json!(values::distant_instant(dice)),
    }
}

pub fn body(draft: &Draft) -> Value {
    let dice = &draft.dice;
    let mut body = dice.some_fields(dice.pick(&[15, 50]), &OPTIONS, |name| field(draft, name));
    body["text"] = field(draft, "text");
    match if draft.scope.runs_tasks { dice.between(0..=9) } else { 0 } {
        0..=2 => body["not_before"] = field(draft, "not_before"),
        3 => body["not_before"] = json!("$hour_ahead"),
        4 => body["not_before"] = json!(values::past_instant(dice)),
        _ => {}
    }
    body
}

/// Adds a send, and returns its task.
pub fn send_body(draft: &mut Draft, say: &str, body: Value) -> PlannedTask {
    draft.add(draft.step("POST /tasks", say).body(body.clone()));
    let id = draft.keep("task", "id");
    note_task(draft, id, body)
}

/// The last step sent it as a stream.
pub fn note_streamed(draft: &mut Draft, body: Value) -> PlannedTask {
    let id = draft.keep("task", "items.0.task_id");
    draft.add(draft.step(&format!("GET /tasks/{id}"), "Read the task."));
    note_task(draft, id, body)
}

/// The last step shows its record.
pub fn note_task(draft: &mut Draft, id: String, body: Value) -> PlannedTask {
    let start = body["not_before"].as_str().unwrap_or_default();
    let is_deferred = start == "$hour_ahead" || crate::safety::is_deferred(&body);
    let task =
        PlannedTask { id, created_at: draft.keep("created", "created_at"), body, is_deferred };
    draft.agent_mut().tasks.push(task.clone());
    task
}

/// One of the current agent's, which gets one if it has none.
pub fn some_task(draft: &mut Draft) -> PlannedTask {
    match &draft.agent().tasks[..] {
        [] => send_body(draft, "Send a task.", body(draft)),
        tasks => draft.dice.pick(tasks),
    }
}

pub fn read_task(draft: &mut Draft, task: &PlannedTask) {
    draft.add(draft.step(&format!("GET /tasks/{}", task.id), "Read the task."));
}

/// Reads the task, and goes on reading for a moment if it should be about to end or to ask.
pub fn await_rest(draft: &mut Draft, task: &PlannedTask) {
    if task.is_deferred || draft.agent().is_paused {
        return read_task(draft, task);
    }
    let at_rest = TASK_STATUSES[2..].iter().map(|status| format!(r#"* status="{status}""#));
    draft.add(Step {
        look: vec!["status".to_owned()],
        until: at_rest.chain(["4*".to_owned()]).collect(),
        patience: Patience::Lag,
        ..draft.step(&format!("GET /tasks/{}", task.id), "Wait until the task is at rest.")
    });
}

pub fn send(draft: &mut Draft) {
    let task = send_body(draft, "Send a task.", body(draft));
    match draft.dice.between(0..=9) {
        0..=4 => await_rest(draft, &task),
        5 | 6 => read_board(draft),
        _ => {}
    }
}

/// Enough for pages, and for several tasks with one timestamp.
pub fn send_many(draft: &mut Draft) {
    for index in 0..draft.dice.between(3..=5) {
        send_body(draft, "Send a task.", body(draft));
        draft.steps.last_mut().into_iter().for_each(|step| step.races = index > 0);
    }
    list(draft);
}

pub fn send_wrongly(draft: &mut Draft) {
    let mut valid = body(draft);
    valid["idempotency_key"] = field(draft, "idempotency_key");
    let spared = if draft.scope.runs_tasks { &[][..] } else { &["not_before"] };
    let mut wrong = spoil(&draft.dice, valid.clone(), Resource::Task, Verb::Post, spared);
    if draft.scope.runs_tasks && draft.dice.chance(25) {
        wrong = valid.clone();
        wrong["not_before"] = json!(values::impossible_instant(&draft.dice));
    }
    let step =
        draft.step("POST /tasks", "Send a task, with one field that may be wrong.").body(wrong);
    draft.add(if draft.dice.chance(15) { step.streamed() } else { step });
    if draft.dice.chance(50) {
        read_board(draft);
    } else {
        send_body(draft, "Send it without the mistake, under the same key.", valid);
    }
}

/// The same body, the same in another order, or one that differs in one field.
fn again(draft: &Draft, original: &Value) -> Value {
    let dice = &draft.dice;
    let mut body = original.clone();
    match dice.between(0..=9) {
        0..=2 => {}
        3 | 4 => body = reversed(&body),
        5 | 6 => {
            let was_sent = |name: &&str| body.get(name).is_some();
            let name = dice.pick(&Vec::from_iter(
                ["text", "payload", "metadata"].into_iter().filter(was_sent),
            ));
            body[name] = values::slightly_changed(dice, &body[name]);
        }
        _ => {
            let name = dice.pick(&[
                "text",
                "payload",
                "mode",
                "priority",
                "window",
                "metadata",
                "not_before",
            ]);
            body[name] = field(draft, name);
        }
    }
    body
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().rev().map(|(key, it)| (key, reversed(it))).collect(),
        other => other.clone(),
    }
}

pub fn replay(draft: &mut Draft) {
    let keyed: Vec<_> = draft.agent().keyed_tasks().cloned().collect();
    let task = if keyed.is_empty() { send_under_a_key(draft) } else { draft.dice.pick(&keyed) };
    if draft.dice.chance(25) {
        cancel_task(draft, &task);
    }
    for _ in 0..draft.dice.between(1..=2) {
        let step = draft.step("POST /tasks", "Use the key again.").body(again(draft, &task.body));
        draft.add(if draft.dice.chance(20) { step.streamed() } else { step });
    }
    if draft.dice.chance(50) { read_board(draft) } else { read_task(draft, &task) }
}

/// The stream owes it what the task has logged already.
pub fn follow_a_replay(draft: &mut Draft) {
    let body = json!({"text": "Say ok.", "idempotency_key": draft.new_key()});
    let task = send_body(draft, "Send a task under a new key.", body.clone());
    await_rest(draft, &task);
    let replay = draft.step("POST /tasks", "Use the key again, and follow the task.").body(body);
    draft.add(Step { stays_open: true, ..replay.streamed() });
}

pub fn send_under_a_key(draft: &mut Draft) -> PlannedTask {
    let mut body = body(draft);
    body["idempotency_key"] = json!(draft.new_key());
    if draft.dice.chance(50) {
        (body["payload"], body["metadata"]) = (field(draft, "payload"), field(draft, "metadata"));
    }
    send_body(draft, "Send a task under a new key.", body)
}

pub fn race_sends(draft: &mut Draft) {
    let task = send_under_a_key(draft);
    for _ in 0..draft.dice.between(1..=3) {
        let body = if draft.dice.chance(70) { task.body.clone() } else { again(draft, &task.body) };
        let step = draft.step("POST /tasks", "Use the same key.").body(body);
        draft.add_racing(if draft.dice.chance(15) { step.streamed() } else { step });
        draft.keep("task", "id");
    }
    read_board(draft);
}

pub fn cancel_task(draft: &mut Draft, task: &PlannedTask) {
    draft.add(draft.step(&format!("POST /tasks/{}/cancel", task.id), "Cancel the task."));
}

pub fn cancel(draft: &mut Draft) {
    let task = some_task(draft);
    cancel_task(draft, &task);
    if draft.dice.chance(30) {
        cancel_task(draft, &task);
        draft.steps.last_mut().into_iter().for_each(|step| step.races = draft.dice.chance(50));
    }
    await_rest(draft, &task);
}

pub fn reply_to(draft: &Draft, task: &PlannedTask) -> Step {
    let step = draft.step(&format!("POST /tasks/{}/reply", task.id), "Reply to the task.");
    step.body(json!({"text": values::text(&draft.dice)}))
}

pub fn reply(draft: &mut Draft) {
    let task = some_task(draft);
    draft.add(reply_to(draft, &task));
    if draft.dice.chance(25) {
        draft.add_racing(reply_to(draft, &task));
    }
    await_rest(draft, &task);
}

pub fn read_board(draft: &mut Draft) {
    draft.add(draft.step("GET /tasks", "List the tasks."));
}

/// In pages so short that one filter alone would fill them.
pub fn list_by_both_filters(draft: &mut Draft) {
    read_board(draft);
    for source in ["api", "webhook"] {
        let listing =
            draft.step("GET /tasks?status=queued", "List the tasks.").query("source", source);
        follow_pages(draft, listing.query("limit", draft.dice.between(1..=2)), "cursor", |_| {});
    }
}

pub fn list(draft: &mut Draft) {
    let (task, mut listing) = (some_task(draft), draft.step("GET /tasks", "List the tasks."));
    let dice = &draft.dice;
    if dice.chance(45) {
        listing =
            listing.query("status", dice.pick(&[&TASK_STATUSES[..], &["queued", "done"]].concat()));
    }
    if dice.chance(40) {
        let sources =
            ["api", "api", "api", "webhook", "webhook", "schedule", "agent", "self", "API", "cron"];
        listing = listing.query("source", dice.pick(&sources));
    }
    if dice.chance(40) {
        let instants =
            [&task.created_at, &task.created_at, "$hour_ahead", values::past_instant(dice)];
        listing = listing.query("since", dice.pick(&instants));
    }
    read_pages(draft, listing, "cursor", if draft.dice.chance(50) { send } else { cancel });
}
