//! A task's record, on whichever route it is shown.

use chrono::TimeDelta;
use serde_json::Value;

use super::case::Case;
use super::{shown_state, task_cancel, task_inputs, task_log, task_money, task_origin};
use crate::oracle::json::{compact, instant, integer};
use crate::oracle::judge::Shape;
use crate::oracle::route::Route;
use crate::oracle::state::{Ending, KnownTask, Standing};
use crate::oracle::vocabulary::{
    BLOCKED_REASONS, ENDED_STATUSES, MODES, PRIORITIES, SOURCES, TASK_STATUSES, WINDOWS, word_of,
};

const SHAPES: &[(&str, Shape, &str)] = &[
    ("status", Shape::OneOf(&TASK_STATUSES), "TASK-9"),
    ("source", Shape::OneOf(&SOURCES), "TASK-6"),
    ("mode", Shape::OneOf(MODES), "TASK-2"),
    ("priority", Shape::OneOf(PRIORITIES), "TASK-2"),
    ("window", Shape::OneOf(WINDOWS), "WINDOW-2"),
    ("turns", Shape::Count, "TASK-9"),
    ("wakes", Shape::Count, "TASK-15"),
    ("spent_micro_usd", Shape::Count, "SPEND-4"),
    ("blocked_reason", Shape::OrNull(&Shape::OneOf(BLOCKED_REASONS)), "TASK-13"),
    ("error", Shape::Anything, "TASK-9"),
    ("cancel_requested_at", Shape::OrNull(&Shape::Instant), "TASK-12"),
    ("missed_fires", Shape::Count, "SCHED-5"),
    ("created_at", Shape::Instant, "TASK-5"),
    ("ended_at", Shape::OrNull(&Shape::Instant), "TASK-9"),
];
const FINAL_FIELDS: [&str; 6] = ["status", "ended_at", "error", "blocked_reason", "turns", "wakes"];

pub fn read(case: &mut Case, id: &str, record: &Value) {
    let known = case.agent.board.tasks.remove(id);
    let mut task = known.unwrap_or_else(|| task_origin::explain(case, record));
    case.judge.shapes(record, SHAPES);
    task_inputs::read(case, &mut task, record);
    if let Some(status) = word_of(&TASK_STATUSES, record["status"].as_str()) {
        if standing(case, id, &task, record) {
            fields_of_status(case, &task, record, status);
            note_status(case, &mut task, record, status);
            task_money::read(case, &mut task, record, status);
        }
        task_cancel::read(case, id, &mut task, record);
    }
    counters(case, &mut task, record);
    if case.world.is_shared {
        task_log::read_record(case, id, &task, record);
        shown_state::read_task(case, &mut task, record);
    }
    case.world.note_holder(id, case.agent);
    case.agent.keep_task(id, task);
}

/// Whether the task can have the status that it shows.
fn standing(case: &mut Case, id: &str, task: &KnownTask, record: &Value) -> bool {
    let (activity, is_deleted) = (case.activity(), case.is_deleted());
    let Case { agent, exchange, judge, .. } = case;
    let (field, status) = ((record, "status"), &record["status"]);
    if let Some(ending) = &task.ending
        && (ending.at <= exchange.span.from || ENDED_STATUSES.iter().any(|ended| status == ended))
    {
        return FINAL_FIELDS.iter().all(|&name| {
            let expected =
                format_args!("{}, since an ended task stays as it is", ending.fields[name]);
            judge
                .field(
                    "TASK-9",
                    (record, name),
                    compact(&record[name]) == ending.fields[name],
                    expected,
                )
                .held()
        });
    }
    if status == "cancelled" {
        let holds = agent.may_have_cancelled(id);
        return judge
            .field("TASK-12", field, holds, "another status, since it was not cancelled")
            .held();
    }
    if let Some(logged) =
        task.finished_as.filter(|_| ENDED_STATUSES.iter().any(|ended| status == ended))
    {
        judge.is("TASK-9", field, logged, "as its `task_finished` event says");
    }
    match agent.standing(id, task, exchange.span.from, exchange, activity) {
        Standing::Held if is_deleted => {
            judge.is("AGENT-14", field, "cancelled", "since its agent was deleted").held()
        }
        Standing::Held => {
            let is_deferred = task.not_before.is_some_and(|start| start > exchange.clock.latest);
            let (clause, because) = if is_deferred {
                ("TASK-4", "since its `not_before` has not come")
            } else {
                ("AGENT-13", "since its agent is paused")
            };
            if judge.is(clause, field, "queued", because).held() {
                for name in ["turns", "wakes", "spent_micro_usd"] {
                    judge.is(
                        if name == "spent_micro_usd" { "SPEND-7" } else { "TASK-9" },
                        (record, name),
                        0,
                        "since it has not started",
                    );
                }
                judge.is("TASK-9", (record, "error"), Value::Null, "since it has not started");
                return true;
            }
            false
        }
        Standing::Waiting => {
            judge.is("TASK-13", field, "waiting", "since its question has had no reply").held()
        }
        _ => true,
    }
}

fn fields_of_status(case: &mut Case, task: &KnownTask, record: &Value, status: &str) {
    let Case { exchange, judge, .. } = case;
    let because = &format!("since it is {status}");
    if ENDED_STATUSES.contains(&status) {
        let ended_at = instant(&record["ended_at"]);
        // Two of a deployment's machines may be a moment apart.
        let is_after = |start| ended_at.is_some_and(|end| start - end <= TimeDelta::seconds(2));
        let holds = ended_at.is_some_and(|end| end <= exchange.clock.latest)
            && task.created_at.is_none_or(is_after);
        judge.field(
            "TASK-9",
            (record, "ended_at"),
            holds,
            "an instant between its creation and now",
        );
        if let Some(start) = task.not_before.filter(|_| status == "done" && holds) {
            judge.field(
                "TASK-4",
                (record, "ended_at"),
                is_after(start),
                "an instant after its `not_before`",
            );
        }
    } else {
        judge.is("TASK-9", (record, "ended_at"), Value::Null, because);
    }
    match status {
        "queued" | "running" | "done" => {
            _ = judge.is("TASK-13", (record, "blocked_reason"), Value::Null, because)
        }
        "braked" => _ = judge.is("BUDGET-2", (record, "blocked_reason"), "budget", because),
        _ => {}
    }
    let (has_an_error, turns) = (!record["error"].is_null(), integer(&record["turns"]));
    match status {
        "done" => {
            judge.is("TASK-9", (record, "error"), Value::Null, because);
            judge.field(
                "TASK-9",
                (record, "turns"),
                turns != Some(0),
                "at least 1, since it is done",
            );
            judge.field(
                "TASK-15",
                (record, "wakes"),
                record["wakes"] != 0,
                "at least 1, since it is done",
            );
        }
        // A later turn may have left it waiting again, and so may a second question.
        "waiting" if exchange.target.route == Route::ReplyToTask => {
            let holds = !record["blocked_reason"].is_null() || turns != Some(task.turns.highest());
            judge.field(
                "TASK-13",
                (record, "status"),
                holds,
                "another, since a reply sets it going",
            );
        }
        "failed" => _ = judge.field("TASK-9", (record, "error"), has_an_error, "why it failed"),
        "braked" => {
            _ = judge.field("BUDGET-2", (record, "error"), has_an_error, "the cap and the reserve")
        }
        _ => {}
    }
}

fn note_status(case: &mut Case, task: &mut KnownTask, record: &Value, status: &'static str) {
    let now = case.exchange.span.to;
    if !matches!(status, "queued" | "cancelled") || integer(&record["turns"]) > Some(0) {
        task.started.get_or_insert(now);
        case.agent.has_run = true;
    }
    if status == "waiting" && record["blocked_reason"] == "needs_input" {
        task.asked.get_or_insert(now);
    }
    if ENDED_STATUSES.contains(&status) {
        let fields =
            || FINAL_FIELDS.into_iter().map(|name| (name, compact(&record[name]))).collect();
        let at = case.known_since(instant(&record["ended_at"]));
        task.ending.get_or_insert_with(|| Ending { at, status, fields: fields() });
    }
}

fn counters(case: &mut Case, task: &mut KnownTask, record: &Value) {
    let (span, shown_at) = (case.exchange.span, case.known_since(instant(&record["ended_at"])));
    if let Some((since, turns)) = task.replied_while_paused
        && case.agent.setting("paused").sure(span.since(since)).is_some_and(|it| it == true)
    {
        case.judge.is("AGENT-13", (record, "turns"), turns, "since its agent is still paused");
    }
    for (name, clause, counter) in [
        ("turns", "TASK-9", &mut task.turns),
        ("wakes", "TASK-15", &mut task.wakes),
        ("spent_micro_usd", "SPEND-4", &mut task.spent),
    ] {
        if let Some(shown) = integer(&record[name]) {
            let floor = counter.floor(span.from);
            case.judge.field(
                clause,
                (record, name),
                shown >= floor,
                format_args!("at least {floor}, as before"),
            );
            counter.raise(shown_at, shown);
        }
    }
}
