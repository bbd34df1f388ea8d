//! The start of a budget's period, as an agent and its spend show it.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use super::case::Case;
use crate::oracle::json::{at, compact, instant};
use crate::oracle::route::Route;
use crate::oracle::state::{KnownPeriod, midnight_of};

/// The fewest days and the most that each kind of period has.
const LENGTHS: [(&str, i64, i64); 4] =
    [("day", 1, 1), ("week", 7, 7), ("month", 28, 31), ("year", 365, 366)];

pub fn read_start(case: &mut Case, field: (&Value, &str), kind: &Value) {
    let exchange = case.exchange;
    let clause = if exchange.target.route == Route::Spend { "SPEND-3" } else { "AGENT-9" };
    let days = LENGTHS.into_iter().find(|(name, ..)| kind == name);
    let shown = at(field.0, field.1);
    let holds = match (shown.and_then(instant), days) {
        (Some(start), Some((_, _, most))) => {
            let length = TimeDelta::days(most) + TimeDelta::hours(1);
            start <= exchange.clock.latest && exchange.clock.earliest - start <= length
        }
        (Some(start), None) => start <= exchange.clock.latest,
        (None, days) => days.is_none() && shown.is_some_and(Value::is_null),
    };
    if !case.judge.field(clause, field, holds, "the start of the period that is under way").held() {
        return;
    }
    if let Some((start, (_, fewest, _))) = shown.and_then(instant).zip(days)
        && case.agent.kind_of_period(&exchange) == Some(kind)
    {
        follow(case, start, TimeDelta::days(fewest));
    }
    if case.agent.is_in_known_period(&exchange) {
        let history = (&mut case.agent.period.shown_start, exchange.span);
        let because = "since no new period has begun";
        case.judge.agrees(clause, field, shown.map(compact), history, because);
    }
}

/// Only a period that begins at midnight is taken to have its whole length: another may be cut short by the calendar.
fn follow(case: &mut Case, start: DateTime<Utc>, length: TimeDelta) {
    let Case { agent, exchange, .. } = case;
    if start != midnight_of(start) {
        return;
    }
    if agent.is_in_known_period(exchange) {
        agent.period.lasts_until = agent.period.lasts_until.max(start + length);
    } else if (agent.period.lasts_until..=exchange.clock.earliest).contains(&start) {
        agent.period = KnownPeriod {
            start: Some(start),
            lasts_until: start + length,
            known_since: exchange.span.from,
            ..KnownPeriod::default()
        };
    }
}
