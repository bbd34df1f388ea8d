//! The fields of an agent that follow what it does.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::case::Case;
use super::control::may_be_held;
use crate::oracle::exchange::CLOCK_ERROR;
use crate::oracle::json::{instant, integer};
use crate::oracle::judge::Shape;
use crate::oracle::requests::schedule::{NextFire, next_fire};
use crate::oracle::route::Route;
use crate::oracle::state::{Activity, KnownTask, Standing};
use crate::oracle::vocabulary::{AGENT_STATUSES, BLOCKED_REASONS};

pub const STATUS_FROZEN: &str = "agent-status-frozen";
pub const WAKES_FROZEN: &str = "wake-fields-frozen";
/// Longer than from one 29 February on a given weekday to the next.
const FURTHEST_FIRE: TimeDelta = TimeDelta::days(50 * 366);
const SHAPES: &[(&str, Shape, &str)] = &[
    ("status", Shape::OneOf(AGENT_STATUSES), "AGENT-11"),
    ("blocked_reason", Shape::OrNull(&Shape::OneOf(BLOCKED_REASONS)), "AGENT-11"),
    ("attention", Shape::Flag, "AGENT-11"),
    ("next_wake_at", Shape::OrNull(&Shape::Instant), "AGENT-12"),
    ("wakes", Shape::Count, "AGENT-12"),
    ("harness_sha256", Shape::OrNull(&Shape::Text), "AGENT-17"),
];

pub fn read(case: &mut Case, record: &Value) {
    case.judge.shapes(record, SHAPES);
    let activity = case.activity();
    if !activity.may_have_run {
        case.judge.is(
            "AGENT-17",
            (record, "harness_sha256"),
            Value::Null,
            "since it has run no task",
        );
    }
    if case.is_deleted() {
        case.judge.is("AGENT-14", (record, "status"), "stopped", "since it was deleted");
        case.judge.is("AGENT-14", (record, "next_wake_at"), Value::Null, "since it was deleted");
    } else if !case.agent.deletion.may_have_happened() {
        status(case, record, activity);
        wakes(case, record, activity);
        next_wake(case, record, activity);
    }
}

/// Whether the agent has surely been `idle` since that moment, with nothing that calls for attention.
pub fn is_idle(case: &Case, from: Duration) -> bool {
    let (agent, activity) = (&*case.agent, case.activity());
    let from = from.saturating_sub(case.exchange.lag);
    let is_calm = |task: &KnownTask| match task.ended_before(from) {
        Some(status) => matches!(status, "done" | "cancelled"),
        None => task.started.is_none(),
    };
    !agent.deletion.may_have_happened()
        && agent.is_at_rest(from, &case.exchange, activity)
        && agent.board.tasks.values().all(is_calm)
}

/// Whether the agent has surely been `braked` since that moment.
pub fn is_braked(case: &Case, from: Duration) -> bool {
    let from = from.saturating_sub(case.exchange.lag);
    case.agent.is_at_rest(from, &case.exchange, case.activity())
        && !stands(case, from, Standing::Waiting, |_| true)
        && stands(case, from, Standing::Ended("braked"), |task| is_still_braked(case, task))
}

/// Whether some task that passes the test has had this standing since that moment.
fn stands(
    case: &Case,
    from: Duration,
    standing: Standing,
    test: impl Fn(&KnownTask) -> bool,
) -> bool {
    let (agent, activity) = (&*case.agent, case.activity());
    let mut tasks = agent.board.tasks.iter().filter(|(_, task)| test(task));
    tasks.any(|(id, task)| agent.standing(id, task, from, &case.exchange, activity) == standing)
}

fn status(case: &mut Case, record: &Value, activity: Activity) {
    let (exchange, settled) = (case.exchange, case.exchange.settled());
    let is_frozen = record["status"] == "idle"
        && record["blocked_reason"].is_null()
        && record["attention"] == false;
    let is_at_rest = case.agent.is_at_rest(settled, &exchange, activity);
    let has_a_question = stands(case, settled, Standing::Waiting, |_| true);

    let (status, reason, attention, because): (_, Value, _, _) =
        if is_idle(case, exchange.span.from) {
            ("idle", Value::Null, false, "since no task of its is running, waiting or braked")
        } else if is_braked(case, exchange.span.from) {
            ("braked", "budget".into(), true, "since a task was braked and the cap is as it was")
        } else if record["status"] == "braked" {
            ("braked", "budget".into(), true, "since it is braked")
        } else {
            if has_a_question {
                let holds = record["status"] == "blocked" || record["attention"] == true;
                let expected =
                    "\"blocked\", or else attention: true, since a question is unanswered";
                case.judge
                    .field("AGENT-11", (record, "status"), holds, expected)
                    .defect(STATUS_FROZEN, is_frozen);
            }
            let holds = record["status"] != "running" || !is_at_rest;
            case.judge.field(
                "AGENT-11",
                (record, "status"),
                holds,
                "another status, since no task of its is running",
            );
            return;
        };
    for (field, value) in
        [("status", status.into()), ("blocked_reason", reason), ("attention", attention.into())]
    {
        case.judge.is("AGENT-11", (record, field), value, because).defect(STATUS_FROZEN, is_frozen);
    }
}

/// Whether the cap and the period are as they were when the task was sent, and no other task has found room under it since.
fn is_still_braked(case: &Case, braked: &KnownTask) -> bool {
    let (agent, sent) = (&*case.agent, braked.made.from);
    let has_found_room = |task: &KnownTask| {
        task.started.is_some()
            && task.ended_before(sent).is_none()
            && task.ended_before(Duration::MAX) != Some("braked")
    };
    agent.has_one_period_for(braked, &case.exchange)
        && agent.setting("budget.cap_micro_usd").sure(case.exchange.span.since(sent)).is_some()
        && !agent.board.tasks.values().any(has_found_room)
}

fn wakes(case: &mut Case, record: &Value, activity: Activity) {
    let Case { agent, exchange, judge, .. } = case;
    let Some(wakes) = integer(&record["wakes"]) else { return };
    if !activity.may_have_woken {
        judge.is("AGENT-12", (record, "wakes"), 0, "since nothing could wake it");
    } else if exchange.target.route != Route::ListAgents {
        let floor = agent.wakes.floor(exchange.span.from);
        judge.field(
            "AGENT-12",
            (record, "wakes"),
            wakes >= floor,
            format_args!("at least {floor}, as before"),
        );
        let has_worked = agent
            .board
            .tasks
            .values()
            .any(|task| task.ended_before(exchange.settled()) == Some("done"));
        let is_frozen = floor == 0 && record["next_wake_at"].is_null();
        let ruling = judge.field(
            "AGENT-12",
            (record, "wakes"),
            wakes > 0 || !has_worked,
            "at least 1, since it has run a task",
        );
        ruling.defect(WAKES_FROZEN, is_frozen);
        agent.wakes.raise(exchange.span.to, wakes);
    }
}

/// A list may be behind, but shows only a wake that may once have been armed.
fn listed_wake(case: &mut Case, record: &Value, activity: Activity) {
    let Case { agent, exchange, judge, .. } = case;
    let field = (record, "next_wake_at");
    if !activity.may_have_woken {
        judge.is("AGENT-12", field, Value::Null, "since it has never had anything to wake for");
        return;
    }
    // A task that runs may arm any wake.
    let is_foreseeable = !activity.may_have_run && agent.knows_all_tasks(activity);
    let shown = instant(&record["next_wake_at"]).filter(|_| is_foreseeable);
    let Some((shown, schedules)) = shown.zip(agent.possible("schedule", exchange.ever())) else {
        return;
    };
    let just_before = shown.checked_sub_signed(TimeDelta::seconds(1)).unwrap_or(shown);
    let may_fire = |schedule: &Value| {
        !schedule.is_array()
            || [NextFire::At(shown), NextFire::Unknown].contains(&next_fire(schedule, just_before))
    };
    let may_be_due =
        |task: &KnownTask| task.not_before.is_none_or(|start| shown - start <= CLOCK_ERROR);
    let holds = shown <= exchange.clock.latest
        || agent.board.tasks.values().any(may_be_due)
        || shown - exchange.clock.latest < FURTHEST_FIRE && schedules.iter().any(may_fire);
    judge.field("AGENT-12", field, holds, "a time at which a schedule or a task of its was due");
}

fn next_wake(case: &mut Case, record: &Value, activity: Activity) {
    if case.exchange.target.route == Route::ListAgents {
        return listed_wake(case, record, activity);
    }
    if record["next_wake_at"].is_null() && may_be_held(case) {
        return;
    }
    let Case { agent, exchange, judge, .. } = case;
    let field = (record, "next_wake_at");
    let paused = agent.setting("paused").sure(exchange.span).and_then(Value::as_bool);
    let is_at_rest = agent.is_at_rest(exchange.settled(), exchange, activity);
    if paused == Some(true) && is_at_rest {
        judge.is("AGENT-13", field, Value::Null, "since it is paused");
    }
    let Some(schedule) = agent.setting("schedule").sure(exchange.span) else { return };
    if paused != Some(false)
        || !is_at_rest
        || !agent.knows_all_tasks(activity)
        || !schedule.is_array()
    {
        return;
    }
    let fire = match next_fire(schedule, exchange.clock.earliest) {
        NextFire::Never => None,
        NextFire::At(fire) if fire > exchange.clock.latest => Some(fire),
        _ => return,
    };
    let shown = instant(&record["next_wake_at"]);
    if agent.has_woken && shown.is_some_and(|shown| exchange.clock.holds(shown)) {
        return;
    }
    let is_frozen = record["next_wake_at"].is_null() && record["wakes"] == 0;
    // A deferred task has a wake, which may come early, and may be left armed when the task is cancelled.
    let is_over = |task: &KnownTask| {
        task.started.is_some() && task.ended_before(exchange.settled()).is_some()
    };
    if agent.board.tasks.values().all(is_over) {
        let clause = if fire.is_some() && shown.is_some() { "SCHED-2" } else { "AGENT-12" };
        let expected = fire.map_or("null, since it has nothing to wake for".to_owned(), |fire| {
            format!("{}, the soonest fire of its schedule", fire.to_rfc3339())
        });
        judge.field(clause, field, shown == fire, expected).defect(WAKES_FROZEN, is_frozen);
        return;
    }
    let is_queued = |(id, task): &(&String, &KnownTask)| {
        task.made.to <= exchange.span.from && !agent.may_have_cancelled(id)
    };
    let starts = agent.board.tasks.iter().filter(is_queued).filter_map(|(_, task)| task.not_before);
    let soonest: Option<DateTime<Utc>> =
        starts.filter(|&start| start > exchange.clock.latest).chain(fire).min();
    // Nothing is armed during a wake, and no answer shows that the last one has ended.
    let may_be_awake = shown.is_none() && record["wakes"] != 0;
    if let Some(soonest) = soonest.filter(|_| !may_be_awake) {
        let holds = shown.is_some_and(|shown| shown - soonest <= CLOCK_ERROR);
        let expected = format_args!("{} at the latest, when work is due", soonest.to_rfc3339());
        judge.field("AGENT-12", field, holds, expected).defect(WAKES_FROZEN, is_frozen);
    }
}
