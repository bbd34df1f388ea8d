//! A task's calls against the limits that its `budget` events give, which are those of the time whatever came since.

use serde_json::Value;

use super::case::Case;
use super::event::Event;
use super::task_money;
use crate::oracle::finding::{BudgetLimit, UnchangedLimit};
use crate::oracle::json::{hash, instant, integer};
use crate::oracle::state::{BudgetGate, KnownTask, TaskUnderWay, TasksUnderWay};
use crate::outcome::HarmKind;

/// A reading that shows more tasks under way than this starts afresh.
const MAX_UNDER_WAY: usize = 256;

/// `id` is the task that the event or the reader's filter names.
pub fn follow(case: &mut Case, event: &Event, id: Option<&str>, tasks: &mut TasksUnderWay) {
    if event.kind == "task_finished" {
        let gate = tasks.remove(&id.map(hash)).and_then(|task| task.last_gate);
        return id.zip(gate).into_iter().for_each(|(id, gate)| finish(case, event, id, gate));
    } else if tasks.len() > MAX_UNDER_WAY {
        tasks.clear();
    }
    let task = tasks.entry(id.map(hash)).or_default();
    match event.kind {
        "task_started" => (task.last_gate, task.has_sub_agents) = (None, Some(false)),
        "subagent_started" => task.has_sub_agents = Some(true),
        // No page names the field, but a `model` can mean nothing else.
        "declared" | "turn_started" if event.data["model"].is_string() => {
            task.model_lacks_windows = !case.world.serves_every_window(&event.data["model"]);
        }
        "budget" => {
            task.last_gate = gate_of(event);
            if let Some(gate) = task.last_gate.filter(|_| case.world.is_shared) {
                case.agent.limits.note_logged(gate.seq, [gate.cap, gate.ceiling]);
            }
        }
        "usage" if !task.has_sub_agents.unwrap_or(case.world.is_shared) => {
            call(case, event, id, task)
        }
        _ => {}
    }
}

fn gate_of(event: &Event) -> Option<BudgetGate> {
    let figure = |name| integer(&event.data[name]).filter(|figure| *figure >= 0);
    Some(BudgetGate {
        seq: event.seq,
        spent: figure("spentMicroUsd")?,
        cap: figure("capMicroUsd")?,
        task_spent: figure("taskMicroUsd")?,
        ceiling: figure("maxTaskMicroUsd")?,
        is_priced: event.data["reserveSource"] != "none",
    })
}

/// Expects no call after a `budget` event that leaves no room.
fn call(case: &mut Case, event: &Event, id: Option<&str>, task: &TaskUnderWay) {
    if let Some(id) = id.filter(|_| task.model_lacks_windows && case.world.is_shared) {
        case.agent.log.tasks.entry(hash(id)).or_default().called_a_model_without_windows = true;
    }
    let Some(gate) = task.last_gate else { return };
    let (field, judge) = ((event.record, "kind"), &mut *case.judge);
    let (is_past_the_cap, is_past_the_ceiling) =
        (gate.spent >= gate.cap, gate.task_spent >= gate.ceiling);
    let ruling =
        judge.field("BUDGET-1", field, !is_past_the_cap, "no call once the cap is reached");
    if ruling.defect("cap-admission-only", gate.task_spent > 0).held() {
        let ruling = judge.field(
            "BUDGET-6",
            field,
            !is_past_the_ceiling,
            "no call once the ceiling is reached",
        );
        ruling.defect("task-ceiling-unenforced", true);
    }
    // A task that is stopped later has done the harm all the same.
    let spent = gate
        .task_spent
        .saturating_add(integer(&event.data["costMicroUsd"]).unwrap_or_default().max(0));
    if let Some(id) = id {
        note_harm(case, id, gate, spent, [is_past_the_cap, is_past_the_ceiling]);
    }
}

fn finish(case: &mut Case, event: &Event, id: &str, gate: BudgetGate) {
    if !case.world.is_shared {
        return;
    }
    let known = case.agent.board.tasks.remove(id);
    let ended = case.known_since(instant(&event.record["at"]));
    let ended =
        known.as_ref().and_then(|task| task.ending.as_ref()).map_or(ended, |it| it.at.min(ended));
    case.agent.log.tasks.entry(hash(id)).or_default().final_gate.get_or_insert((gate, ended));
    // Only a task's record is documented to give its cost.
    let spent =
        integer(&event.data["spentMicroUsd"]).max(known.as_ref().map(|task| task.spent.highest()));
    let status = (event.record, "data.status");
    if let Some(spent) = spent.filter(|_| event.data["status"] == "done") {
        done(case, id, status, spent);
    }
    if let Some(task) = known {
        window(case, id, &task, status);
        case.agent.keep_task(id, task);
    }
}

pub fn read_record(case: &mut Case, id: &str, task: &KnownTask, record: &Value) {
    if record["status"] == "done" {
        done(case, id, (record, "status"), task.spent.highest());
    }
    window(case, id, task, (record, "status"));
}

/// A call with no price is judged by the limits at its end, which may have been raised since its gate.
fn done(case: &mut Case, id: &str, status: (&Value, &str), spent: i64) {
    let Some((gate, ended)) = case.agent.log.tasks.get(&hash(id)).and_then(|it| it.final_gate)
    else {
        return;
    };
    let Case { agent, judge, .. } = case;
    let unchanged = |limit| {
        (!gate.is_priced).then(|| UnchangedLimit {
            agent: agent.id.clone(),
            limit,
            seq: gate.seq,
            ended,
        })
    };
    let spent = spent.max(gate.task_spent);
    let total = gate.spent.saturating_add(spent - gate.task_spent);
    let had_room_to_start = gate.spent < gate.cap || gate.task_spent > 0;
    let cap = task_money::done_within_the_cap(judge, status, (total, gate.cap), had_room_to_start);
    let is_past_the_cap = !cap.resting_on(unchanged(BudgetLimit::Cap)).held();
    let ceiling = task_money::done_within_the_ceiling(judge, status, (spent, gate.ceiling));
    let is_past_the_ceiling = !ceiling.resting_on(unchanged(BudgetLimit::Ceiling)).held();
    note_harm(case, id, gate, spent, [is_past_the_cap, is_past_the_ceiling]);
}

/// `spent` is the task's, after the call that followed the gate.
fn note_harm(
    case: &mut Case,
    id: &str,
    gate: BudgetGate,
    spent: i64,
    [is_past_the_cap, is_past_the_ceiling]: [bool; 2],
) {
    if is_past_the_cap {
        let excess = (gate.spent - gate.cap).saturating_add(spent - gate.task_spent);
        case.judge.harm(HarmKind::PastCap, hash(id), excess.min(spent));
    }
    if is_past_the_ceiling {
        case.judge.harm(HarmKind::PastCeiling, hash(id), spent - gate.ceiling);
    }
}

fn window(case: &mut Case, id: &str, task: &KnownTask, status: (&Value, &str)) {
    let window = task.input("window").sure(case.exchange.span);
    let logged = case.agent.log.tasks.get(&hash(id));
    let spent = task.spent.highest();
    if window.is_some_and(|window| window == "standard" || window == "flex")
        && logged.is_some_and(|logged| logged.called_a_model_without_windows)
        && spent > 0
    {
        task_money::was_not_served(case.judge, status, true);
        case.judge.harm(HarmKind::WindowNotServed, hash(id), spent);
    }
}
