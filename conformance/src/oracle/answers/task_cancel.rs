//! What a task shows of a cancel, and how far it may go after one.

use chrono::TimeDelta;
use serde_json::Value;

use super::case::Case;
use crate::oracle::json::{compact, instant, integer};
use crate::oracle::state::KnownTask;

pub fn read(case: &mut Case, id: &str, task: &mut KnownTask, record: &Value) {
    let Case { agent, exchange, judge, .. } = case;
    let (field, shown) = ((record, "cancel_requested_at"), &record["cancel_requested_at"]);
    // A cancel that comes too late may leave the task as it is.
    let was_in_time = !matches!(record["status"].as_str(), Some("done" | "failed" | "braked"));
    let is_cancelled =
        agent.board.cancels.get(id).is_some_and(|it| it.happened_before(exchange.span.from));
    match &task.cancel_noted {
        _ if !agent.may_have_cancelled(id) => {
            judge.is("TASK-12", field, Value::Null, "since it was not cancelled");
        }
        Some((at, first))
            if *at <= exchange.span.from
                && agent.was_made_in_sight
                && agent.board.cancels_of(id) == 1 =>
        {
            judge.is("TASK-12", field, first.clone(), "as it was shown before");
        }
        _ if is_cancelled && was_in_time => {
            let asked = instant(shown);
            let is_in_its_life = |asked| {
                asked <= exchange.clock.latest
                    && task.created_at.is_none_or(|it| it - asked <= TimeDelta::seconds(2))
            };
            judge.field(
                "TASK-12",
                field,
                asked.is_some_and(is_in_its_life),
                "the time of the cancel",
            );
        }
        _ => {}
    }
    if let Some(turns) = task.turns_when_cancelled {
        let most = turns.saturating_add(1);
        let expected = format_args!("{most} at the most, since it was cancelled after {turns}");
        judge.field(
            "TASK-12",
            (record, "turns"),
            integer(&record["turns"]) <= Some(most),
            expected,
        );
    }
    if instant(shown).is_some() {
        task.cancel_noted.get_or_insert_with(|| (exchange.span.to, compact(shown)));
    }
}
