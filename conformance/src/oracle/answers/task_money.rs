//! What a task may have spent: the cap, the ceiling and the window gate.

use serde_json::Value;

use super::case::Case;
use super::task_stopped;
use crate::oracle::json::{integer, mentions};
use crate::oracle::judge::{Judge, Ruling};
use crate::oracle::state::KnownTask;
use crate::oracle::vocabulary::WINDOW_MODEL;

/// The task is not on its agent's board meanwhile.
pub fn read(case: &mut Case, task: &mut KnownTask, record: &Value, status: &str) {
    let Some(spent) = integer(&record["spent_micro_usd"]) else { return };
    let exchange = case.exchange;
    if task.has_its_final_cost && task.ended_before(exchange.settled()).is_some() {
        let most = task.spent.highest();
        let expected = format_args!("{most}, since an ended task spends no more");
        case.judge.field("SPEND-4", (record, "spent_micro_usd"), spent <= most, expected);
    }
    task.has_its_final_cost |= task.ending.is_some() && exchange.lag.is_zero()
        || task.ended_before(exchange.settled()).is_some();
    window_gate(case, task, record, spent);
    if !had_room(case, task, record, spent) {
        return;
    }
    match status {
        "done" if case.agent.was_made_in_sight => within_budget(case, task, record, spent),
        "failed" => task_stopped::read_failed(case, task, record, spent),
        "braked" => task_stopped::read_braked(case, task, record, spent),
        _ => {}
    }
}

/// Against what the tasks that had ended before it was sent have spent.
fn had_room(case: &mut Case, task: &KnownTask, record: &Value, spent: i64) -> bool {
    let Case { agent, exchange, judge, .. } = case;
    let cap = agent.setting("budget.cap_micro_usd").bounds(task.settings_span(exchange));
    let Some((_, cap)) = cap.filter(|_| spent > 0 && agent.has_one_period_for(task, exchange))
    else {
        return true;
    };
    let earlier = agent.spent_before(task.made.from);
    let expected = format_args!("0, since earlier tasks had spent {earlier} under a cap of {cap}");
    judge.field("BUDGET-4", (record, "spent_micro_usd"), earlier < cap, expected).held() && {
        let total = earlier.saturating_add(spent);
        let expected =
            format_args!("\"braked\", since it takes the spend to {total} under a cap of {cap}");
        let ruling = judge.field(
            "BUDGET-3",
            (record, "status"),
            total <= cap || record["status"] != "done",
            expected,
        );
        ruling.defect("cap-admission-only", true).held()
    }
}

fn within_budget(case: &mut Case, task: &KnownTask, record: &Value, spent: i64) {
    let Case { agent, exchange, judge, .. } = case;
    let (life, field) = (exchange.span.since(task.made.from), (record, "status"));
    let most = |path, span| agent.setting(path).bounds(span).map(|(_, most)| most);
    let is_done = |other: &&KnownTask| {
        agent.period.holds(other) && other.ended_before(exchange.span.to) == Some("done")
    };
    let others = agent.board.tasks.values().filter(is_done).map(|other| other.spent.highest());
    let (sum, largest) = others
        .fold((spent, spent), |(sum, largest), cost| (sum.saturating_add(cost), largest.max(cost)));
    // The caps of other periods, and of earlier tasks, may have been higher.
    let totals = [(spent, spent, life), (sum, largest, exchange.ever())];
    for (total, largest, span) in
        totals.into_iter().take(1 + usize::from(agent.has_one_period_for(task, exchange)))
    {
        let Some(cap) = most("budget.cap_micro_usd", span) else { continue };
        let had_room_to_start = total.saturating_sub(largest) < cap;
        if !done_within_the_cap(judge, field, (total, cap), had_room_to_start).held() {
            return;
        }
    }
    if let Some(ceiling) = most("budget.max_task_micro_usd", life) {
        done_within_the_ceiling(judge, field, (spent, ceiling));
    }
}

/// `field` is the status of a task that is done.
pub fn done_within_the_cap<'a>(
    judge: &'a mut Judge,
    field: (&Value, &str),
    (total, cap): (i64, i64),
    had_room_to_start: bool,
) -> Ruling<'a> {
    let expected =
        format_args!("\"braked\", since finished tasks have spent {total} under a cap of {cap}");
    judge
        .field("BUDGET-3", field, total <= cap, expected)
        .defect("cap-admission-only", had_room_to_start)
}

pub fn done_within_the_ceiling<'a>(
    judge: &'a mut Judge,
    field: (&Value, &str),
    (spent, ceiling): (i64, i64),
) -> Ruling<'a> {
    let expected =
        format_args!("\"failed\", since it has spent {spent} under a ceiling of {ceiling}");
    judge
        .field("BUDGET-6", field, spent <= ceiling, expected)
        .defect("task-ceiling-unenforced", true)
}

/// For a task in a window that its model lacks.
pub fn was_not_served(judge: &mut Judge, field: (&Value, &str), is_served: bool) {
    let expected = "\"failed\" with nothing spent, since its model does not serve its window";
    judge.field("WINDOW-4", field, !is_served, expected).defect("window-gate-bypassed", true);
}

fn window_gate(case: &mut Case, task: &KnownTask, record: &Value, spent: i64) {
    let Case { world, agent, exchange, judge } = case;
    let Some(models) = agent.setting("model").possible(exchange.span.since(task.made.from)) else {
        return;
    };
    let is_gated = record["window"] == "standard" || record["window"] == "flex";
    let may_serve = |model: &&Value| world.serves_every_window(model);
    let lately = task.settings_span(exchange);
    let has_always_served = agent
        .setting("model")
        .possible(lately)
        .is_some_and(|it| it.iter().all(|model| *model == WINDOW_MODEL));
    if is_gated && !models.iter().any(may_serve) && task.started.is_some() {
        was_not_served(judge, (record, "status"), spent > 0 || record["status"] == "done");
    } else if record["window"] == "asap" || has_always_served {
        let holds = !mentions(&record["error"], "window_unavailable");
        judge.field(
            "WINDOW-4",
            (record, "error"),
            holds,
            "no window_unavailable, since its model serves its window",
        );
    }
}
