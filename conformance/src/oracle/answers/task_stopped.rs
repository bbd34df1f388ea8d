//! A task that the cap or the ceiling stopped: whether that limit was in its way.

use serde_json::Value;

use super::case::Case;
use super::meter;
use crate::oracle::json::mentions;
use crate::oracle::state::KnownTask;

const CAP: &str = "budget.cap_micro_usd";
const CEILING: &str = "budget.max_task_micro_usd";
/// No call reserves a thousand dollars.
const AMPLE_ROOM: i64 = 1_000_000_000;
/// A smaller number in an error may be anything, such as a status.
const LEAST_FIGURE: i64 = 1_000;

/// The task is not on its agent's board meanwhile.
pub fn read_braked(case: &mut Case, task: &KnownTask, record: &Value, spent: i64) {
    names_the_present_limit(case, task, record, ("BUDGET-2", CAP));
    let exchange = case.exchange;
    let cap = case.agent.setting(CAP).bounds(exchange.span.since(task.made.from));
    let is_far_off = cap.is_some_and(|(least, _)| least > AMPLE_ROOM)
        && case.agent.spent_before(exchange.span.to).max(spent) < AMPLE_ROOM / 100;
    let expected = "another status, since the cap is far off";
    if case.judge.field("BUDGET-1", (record, "status"), !is_far_off, expected).held()
        && case.agent.has_one_period_for(task, &exchange)
        && let Some(others) = meter::most_spent(case)
    {
        had_no_room(case, task, record, ("BUDGET-1", CAP), others.saturating_add(spent));
    }
}

pub fn read_failed(case: &mut Case, task: &KnownTask, record: &Value, spent: i64) {
    blames_the_right_limit(case, task, record);
    if mentions(&record["error"], "reserve") {
        names_the_present_limit(case, task, record, ("BUDGET-6", CEILING));
        had_no_room(case, task, record, ("BUDGET-6", CEILING), spent);
    }
}

/// An `error` has no documented form, so this looks for amounts among its words.
fn figures(record: &Value) -> Vec<i64> {
    let error = record["error"].to_string();
    let words = error.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter_map(|word| word.parse().ok()).filter(|&it| it >= LEAST_FIGURE).collect()
}

/// The one value that the limit had for the task, if its error gives that.
fn named_limit(case: &Case, task: &KnownTask, record: &Value, path: &str) -> Option<i64> {
    let limit = case.agent.setting(path).sure(task.settings_span(&case.exchange))?.as_i64();
    limit.filter(|limit| figures(record).contains(limit))
}

/// The error gives the reserve, which is therefore no more than the largest of its other figures.
fn had_no_room(
    case: &mut Case,
    task: &KnownTask,
    record: &Value,
    (clause, path): (&'static str, &str),
    most_spent: i64,
) {
    let Some(limit) = named_limit(case, task, record, path) else { return };
    let reserve = figures(record).into_iter().filter(|&figure| figure != limit).max();
    // A call that broke off may count against a limit though no record shows it. A simulated one never does.
    let is_all_metered = case.world.patience.is_some() && !case.world.has_conditions(case.agent);
    if let Some(reserve) = reserve.filter(|_| is_all_metered && task.has_its_final_cost) {
        let expected = format_args!(
            "another status, since a spend of {most_spent} and a reserve of {reserve} fit in {limit}"
        );
        let holds = most_spent.saturating_add(reserve) > limit;
        case.judge.field(clause, (record, "status"), holds, expected);
    }
}

/// With no more room under the cap than under the ceiling, a call that crosses the ceiling crosses both.
fn blames_the_right_limit(case: &mut Case, task: &KnownTask, record: &Value) {
    let cap = case.agent.setting(CAP).sure(task.settings_span(&case.exchange));
    if let Some((cap, ceiling)) =
        cap.and_then(Value::as_i64).zip(named_limit(case, task, record, CEILING))
        && case.agent.has_one_period_for(task, &case.exchange)
    {
        let room = cap.saturating_sub(case.agent.spent_before(task.made.from));
        let expected =
            format_args!("\"braked\", since the cap left {room} and the ceiling is {ceiling}");
        case.judge.field("BUDGET-7", (record, "status"), room > ceiling, expected);
    }
}

fn names_the_present_limit(
    case: &mut Case,
    task: &KnownTask,
    record: &Value,
    (clause, path): (&'static str, &str),
) {
    let (Case { agent, exchange, judge, .. }, figures) = (case, figures(record));
    let is_given = |limit: &Value| limit.as_i64().is_some_and(|limit| figures.contains(&limit));
    let may_be_given = |limit: &Value| is_given(limit) || limit.as_i64() < Some(LEAST_FIGURE);
    let limits = |span| agent.setting(path).possible(span);
    if let Some((all, present)) = limits(exchange.ever()).zip(limits(task.settings_span(exchange)))
        && all.into_iter().any(is_given)
    {
        let expected = format_args!("the `{path}` that its agent has, and not an earlier one");
        judge.field(clause, (record, "error"), present.into_iter().any(may_be_given), expected);
    }
}
