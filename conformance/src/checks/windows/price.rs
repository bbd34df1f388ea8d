//! The task's window picks the price of its input.

use super::relying_on;
use crate::checks::prelude::*;
use crate::checks::reading::token_counts;
use crate::checks::scenarios::{TASK_PER_WINDOW, TaskWithEvents, WINDOWS};

/// The input rate of each of the [`WINDOWS`].
const RATES: [f64; 3] = [1.0, 0.625, 0.5];
/// The vendor realised 0.626 for 0.625.
const RATE_TOLERANCE: f64 = 0.005;
/// Two tasks did the same work if no token count differs by more than this share of all their tokens.
const SAME_WORK: f64 = 0.02;

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for (index, window) in WINDOWS.into_iter().enumerate().skip(1) {
        let cheaper = Check::new(
            format!("windows/price/{window}-is-cheaper"),
            format!("The same work costs less in `{window}` than in `asap`"),
            ["WINDOW-5"],
            move |cx| cheaper(cx, index),
        );
        let rate = Check::new(
            format!("windows/price/{window}-rate"),
            format!("Input in `{window}` costs {} of what it does in `asap`", RATES[index]),
            ["WINDOW-5"],
            move |cx| rate(cx, "asap", index),
        );
        checks.extend(
            [cheaper.uses(&TASK_PER_WINDOW), exact(rate)].map(|check| relying_on(window, check)),
        );
    }
    checks.push(exact(Check::new(
        "windows/price/not-the-agents",
        "An `asap` task of a `flex` agent pays twice the rate of a `flex` one",
        ["WINDOW-5"],
        |cx| rate(cx, "flex", 2),
    )));
    checks
}

/// Only a script holds the output still while the input grows.
fn exact(check: Check) -> Check {
    check.needs(Need::SimulatedModel).needs(Need::WindowModel).model_tasks(4)
}

async fn cheaper(cx: Cx, index: usize) -> Checked {
    let windowed = cx.shared(&TASK_PER_WINDOW)?;
    let (asap, other) = (&windowed.tasks[0].job, &windowed.tasks[index].job);
    let full_price = asap.spent().int()?;

    let spent = other.spent().int()?;
    if spent == 0 || (spent >= full_price && !did_the_same_work(asap, other)) {
        return Err(Stop::inconclusive("the two tasks used different numbers of tokens"));
    }
    cx.expect(other.spent()).is_at_most(full_price - 1);
    Ok(())
}

fn did_the_same_work(one: &TaskWithEvents, other: &TaskWithEvents) -> bool {
    let ([one], [other]) = (&one.events("usage")[..], &other.events("usage")[..]) else {
        return false;
    };
    let (one, other) = (token_counts(one), token_counts(other));
    let slack = SAME_WORK * one.values().sum::<f64>();
    slack > 0.0
        && one.keys().eq(other.keys())
        && one.values().zip(other.values()).all(|(one, other)| (one - other).abs() <= slack)
}

/// Output rates are not published, so the rate is taken from what a longer prompt adds to the same answer.
async fn rate(cx: Cx, default: &str, index: usize) -> Checked {
    let cost = async |window: &str, words: usize| {
        let changes = json!({"model": cx.settings().window_model, "completion_window": default});
        let agent = cx.agent(changes).await?;
        let task = scripted(&"word ".repeat(words), json!([{"text": "ok"}]));
        let task = agent.complete(merged(task, json!({"window": window}))).await?;
        agent.delete().read().await?;
        Ok::<_, Stop>(task.at("spent_micro_usd"))
    };
    let full = cost("asap", 8_000).await?.number()? - cost("asap", 1).await?.number()?;

    let long = cost(WINDOWS[index], 8_000).await?;
    let rate = (long.number()? - cost(WINDOWS[index], 1).await?.number()?) / full;

    let is_right = (rate - RATES[index]).abs() <= RATE_TOLERANCE;
    cx.expect(long.derive("the input rate, against that of asap", rate))
        .to_be(RATES[index], is_right);
    Ok(())
}
