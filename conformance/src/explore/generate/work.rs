//! Steps that have a simulated model do work, and those that read what it cost.

use serde_json::{Value, json};

use super::draft::{Draft, PlannedTask, StepBuilder};
use super::tasks::{self, await_rest, cancel_task, read_board, reply_to, send_body, some_task};
use super::{agent_fields, agents, values};
use crate::setup::merged;

pub fn delivery(draft: &Draft) -> Value {
    let dice = &draft.dice;
    let mut arguments = dice.some_fields(70, &["kind", "final"], |key| match key {
        "kind" => json!(dice.pick(&["report", "code", "dataset", "pr", "poem"])),
        _ => json!(dice.chance(50)),
    });
    arguments["title"] = json!(format!("Note {}", dice.between(0..=999)));
    arguments["text"] = json!(values::text(dice));
    json!({"name": "deliver", "arguments": arguments})
}

fn turn(draft: &Draft) -> Value {
    match draft.dice.between(0..=9) {
        0..=4 => json!({"calls": [delivery(draft)]}),
        5 => json!({"calls": [delivery(draft), delivery(draft), delivery(draft)]}),
        6 => json!({"calls": [delegation(draft)]}),
        // More events than a page holds by default.
        7 => json!({"text": "tok ", "deltas": 120}),
        8 => json!({"text": values::long_text(&draft.dice, 8_192)}),
        _ => json!({"text": values::text(&draft.dice), "deltas": 3}),
    }
}

pub fn scripted(draft: &Draft, script: Value) -> Value {
    let mut body =
        draft.dice.some_fields(15, &["window", "mode", "priority"], |key| tasks::field(draft, key));
    if draft.dice.chance(60) {
        body["idempotency_key"] = json!(draft.new_key());
        body["metadata"] = json!({"step": draft.steps.len().to_string()});
    }
    body["text"] = json!("Play the script.");
    body["payload"] = json!({"script": script});
    body
}

/// On an agent that is awake.
pub fn start(draft: &mut Draft, say: &str, script: Value) -> PlannedTask {
    if draft.agent().is_paused {
        agents::set_paused(draft, false);
    }
    send_body(draft, say, scripted(draft, script))
}

pub fn several_turns(draft: &Draft) -> Value {
    (0..draft.dice.between(1..=4)).map(|_| turn(draft)).collect()
}

pub fn run(draft: &mut Draft) {
    let task = start(draft, "Send a task of several turns.", several_turns(draft));
    await_rest(draft, &task);
    let (below, say) = draft.dice.pick(&[
        (format!("/events?task={}&limit=1000", task.id), "Read its events."),
        ("/events?limit=1000".to_owned(), "Read the log."),
        ("/deliverables".to_owned(), "List the deliverables."),
        ("/spend".to_owned(), "Read the spend."),
        (String::new(), "Read the agent."),
    ]);
    draft.add(draft.step(format!("GET {below}").trim_end(), say));
}

/// A new budget counts from the spend so far, and holds for the next task and for no earlier one.
pub fn run_under_another_budget(draft: &mut Draft) {
    read_spend(draft);
    let changes = json!({"budget": agent_fields::budget(draft)});
    draft.add(draft.step("PATCH", "Give the agent another budget.").body(changes));
    run_once_settled(draft);
    read_board(draft);
    read_spend(draft);
    agents::read(draft);
}

/// What an agent may do has changed since its first task.
pub fn run_under_other_settings(draft: &mut Draft) {
    let fields = ["model", "completion_window", "delegate_models"];
    let changes = draft.dice.some_fields(70, &fields, |field| match field {
        "delegate_models" => {
            draft.dice.pick(&[json!([]), json!(["$model"]), json!(["$window_model"])])
        }
        _ => agent_fields::value(draft, field, true),
    });
    draft.add(draft.step("PATCH", "Change what the agent may do.").body(changes));
    run_once_settled(draft);
}

/// Until then a task may still run under the settings that were.
fn run_once_settled(draft: &mut Draft) {
    let next = draft.steps.len();
    run(draft);
    draft.steps[next].waits_out_lag = draft.dice.chance(60);
}

/// To the first of its models, or to one that it may or may not have.
pub fn delegation(draft: &Draft) -> Value {
    let model = |_: &str| json!(draft.dice.pick(&["$model", "$window_model"]));
    let arguments =
        merged(draft.dice.some_fields(50, &["model"], model), json!({"text": "Say ok."}));
    json!({"name": "delegate", "arguments": arguments})
}

pub fn run_streamed(draft: &mut Draft) {
    let body = if draft.scope.runs_tasks {
        let scripts =
            [questions(draft), several_turns(draft), several_turns(draft), slow_turns(draft)];
        merged(tasks::body(draft), scripted(draft, draft.dice.pick(&scripts)))
    } else {
        tasks::body(draft)
    };
    draft.add(
        draft.watched(draft.step("POST /tasks", "Send a task, and follow it.").body(body.clone())),
    );
    tasks::note_streamed(draft, body);
}

pub fn question() -> Value {
    json!({"calls": [{"name": "message_user", "arguments": {"text": "Go on?"}}]})
}

/// A script that asks once or twice, with work before and after.
pub fn questions(draft: &Draft) -> Value {
    let work = |most| vec![json!({"calls": [delivery(draft)]}); draft.dice.between(0..=most)];
    let again = Vec::from_iter(draft.dice.chance(25).then(question));
    [work(2), vec![question()], work(3), again].concat().into()
}

pub fn ask(draft: &mut Draft) {
    let task = start(draft, "Send a task that asks a question.", questions(draft));
    await_rest(draft, &task);
    agents::read(draft);
    match draft.dice.between(0..=9) {
        // Later steps meet a task that waits.
        0..=2 => return,
        3 => cancel_task(draft, &task),
        4 => draft.add(reply_to(draft, &task).body(json!({"text": 7}))),
        _ => {}
    }
    draft.add(reply_to(draft, &task));
    if draft.dice.chance(40) {
        draft.add_racing(reply_to(draft, &task));
    }
    await_rest(draft, &task);
    agents::read(draft);
}

/// A turn of some is silent for longer than a reader waits.
fn slow_turns(draft: &Draft) -> Value {
    let (deltas, delay) = draft.dice.pick(&[(4, 5), (1, 70)]);
    let slow =
        json!({"text": "tok ", "deltas": deltas, "delay_ms": delay, "calls": [delivery(draft)]});
    json!([slow, slow, slow])
}

pub fn start_slowly(draft: &mut Draft) -> PlannedTask {
    let task = start(draft, "Send a slow task.", slow_turns(draft));
    agents::read(draft);
    task
}

/// Does something to a task, or to its agent, while it runs.
pub fn interrupt(draft: &mut Draft) {
    let task = start_slowly(draft);
    match draft.dice.between(0..=3) {
        0 => agents::update(draft),
        1 => agents::set_paused(draft, true),
        _ => cancel_task(draft, &task),
    }
    await_rest(draft, &task);
    read_spend(draft);
}

/// Tasks that were queued together show the order in which they are taken.
pub fn resume_a_queue(draft: &mut Draft) {
    agents::set_paused(draft, true);
    let queued: Vec<_> = (0..3)
        .map(|_| {
            let mut body = draft
                .dice
                .some_fields(30, &["mode", "idempotency_key"], |key| tasks::field(draft, key));
            (body["text"], body["priority"]) =
                (json!("Say ok."), json!(draft.dice.pick(&["low", "normal"])));
            send_body(draft, "Queue a task.", body)
        })
        .collect();
    if draft.dice.chance(40) {
        cancel_task(draft, &draft.dice.pick(&queued));
    }
    agents::set_paused(draft, false);
    queued.iter().for_each(|task| await_rest(draft, task));
    draft.add(draft.step("GET /events?kind=task_started", "Read the order in which they started."));
}

pub fn read_spend(draft: &mut Draft) {
    let mut step = draft.step("GET /spend", "Read the spend.");
    if draft.dice.chance(55) {
        step = step.query("by", draft.dice.pick(&["task", "task", "component"]));
    }
    if draft.dice.chance(30) {
        step = step.query("task", some_task(draft).id);
    }
    draft.add(step);
}
