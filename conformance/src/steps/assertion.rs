//! Whether an answer meets a step's expectation. The script's `comparisons` say the same in jq.

use agents_fixtures::{Assertion, Comparison, Step};
use serde_json::{Value, json};

use super::selector::{Selector, as_text, number};
use super::variables::Variables;
use crate::oracle::same;

/// A bad key, an empty balance, a limit or an outage can meet any request.
const CIRCUMSTANTIAL: [u16; 4] = [401, 402, 429, 503];
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// What the assertion is about. None if that is a row which is not there.
pub fn subject_of(
    assertion: &Assertion,
    (status, answer): (u16, &Value),
    variables: &Variables,
) -> Option<Value> {
    let read = |field: &String| Selector::parse(field).read(answer, variables);
    assertion.field.as_ref().map_or(Some(status.into()), read)
}

/// Whether it holds. None if the answer does not tell.
pub fn judge(assertion: &Assertion, answer: (u16, &Value), variables: &Variables) -> Option<bool> {
    let operand = variables.fill_json(&assertion.comparison.operand());
    Some(holds(&assertion.comparison, &subject_of(assertion, answer, variables)?, &operand))
}

fn holds(comparison: &Comparison, seen: &Value, operand: &Value) -> bool {
    let numbers = number(seen).zip(number(operand));
    let is_among = |item: &Value, list: &Value| {
        list.as_array().is_some_and(|list| list.iter().any(|other| same(item, other)))
    };
    let has = || is_among(operand, seen) || seen.get(as_text(operand)).is_some();
    let lowered = |value| as_text(value).to_ascii_lowercase();
    let mentions = || !seen.is_null() && lowered(seen).contains(&lowered(operand));
    match comparison {
        Comparison::Is(_) => same(seen, operand),
        Comparison::IsNot(_) => !same(seen, operand),
        Comparison::IsOneOf(_) => is_among(seen, operand),
        Comparison::IsAtLeast(_) => numbers.is_some_and(|(seen, least)| seen >= least),
        Comparison::IsAtMost(_) => numbers.is_some_and(|(seen, most)| seen <= most),
        Comparison::IsAbove(_) => numbers.is_some_and(|(seen, bound)| seen > bound),
        Comparison::IsWithin([least, most]) => {
            number(seen).is_some_and(|it| (f64::from(*least)..=f64::from(*most)).contains(&it))
        }
        Comparison::Has(_) => has(),
        Comparison::Lacks(_) => !has(),
        Comparison::Mentions(_) => mentions(),
        Comparison::Omits(_) => !mentions(),
        Comparison::IsRising(rises) => {
            let is_sorted = |all: &Vec<Value>| all.is_sorted_by(|a, b| number(a) < number(b));
            seen.as_array().is_some_and(is_sorted) == *rises
        }
        Comparison::Each(inner) => {
            seen.as_array().is_some_and(|all| all.iter().all(|item| holds(inner, item, operand)))
        }
    }
}

/// The script has a filter for each comparison, under the name that a report gives it.
pub fn jq_comparison(comparison: &Comparison) -> String {
    match comparison {
        Comparison::Each(inner) => format!("each({})", jq_comparison(inner)),
        _ => json!(comparison).as_object().into_iter().flatten().map(|(name, _)| &**name).collect(),
    }
}

pub fn is_circumstantial(status: u16) -> bool {
    CIRCUMSTANTIAL.contains(&status)
}

/// The circumstantial statuses that the step is not about. With one of them, it cannot tell.
pub fn doubtful_statuses(step: &Step) -> Vec<u16> {
    let Some(Assertion { comparison, .. }) = &step.expect else { return Vec::new() };
    let is_under_test = |status: &u16| match comparison {
        Comparison::IsWithin([least, most]) => *status != 402 && (least..=most).contains(&status),
        _ => comparison.operand() == *status,
    };
    let statuses = CIRCUMSTANTIAL.into_iter();
    statuses.filter(|status| step.require.is_empty() && !is_under_test(status)).collect()
}

/// Whether jq, which has only doubles, can compare it.
pub fn is_exact_in_jq(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.as_f64().is_some_and(|it| it.abs() < MAX_EXACT_INTEGER),
        Value::Array(items) => items.iter().all(is_exact_in_jq),
        Value::Object(fields) => fields.values().all(is_exact_in_jq),
        _ => true,
    }
}
