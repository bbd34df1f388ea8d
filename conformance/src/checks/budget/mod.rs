//! The budget: the cap, the per-task ceiling, and the gate that holds each call to them.

mod braking;
mod cap;
mod ceiling;
mod gate_events;
mod periods;
mod reserve;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [
        cap::checks(),
        braking::checks(),
        ceiling::checks(),
        reserve::checks(),
        gate_events::checks(),
        periods::checks(),
    ];
    subjects.into_iter().flatten().collect()
}

/// Expects a task's `error` to name each figure and a reserve. Neither its shape nor its unit is documented, so one
/// of a figure's words will do in its place, and any further number counts as the reserve.
fn expect_named(cx: &Cx, error: &Seen, figures: &[(&[&str], i64)]) {
    let text = error.value().to_string();
    let mut numbers: Vec<i64> = (text.replace(',', "").split(|c: char| !c.is_ascii_digit()))
        .chain(text.split(|c: char| !c.is_ascii_digit()))
        .filter_map(|digits| digits.parse().ok())
        .collect();
    for (words, figure) in figures {
        let is_named = numbers.contains(figure) || words.iter().any(|word| error.mentions(word));
        cx.expect(error).to_be(format!("a mention of the {}, {figure}", words[0]), is_named);
    }
    numbers.retain(|number| figures.iter().all(|(_, figure)| figure != number));
    cx.expect(error)
        .to_be("a mention of the reserve", error.mentions("reserve") || !numbers.is_empty());
}
