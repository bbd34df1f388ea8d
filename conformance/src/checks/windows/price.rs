//! The task's window picks the price of its input.

use super::relying_on;
use crate::checks::prelude::*;
use crate::checks::reading::{cached_tokens, output_tokens, prompt_tokens};
use crate::checks::scenarios::{FLEX_AGENT, TASK_PER_WINDOW, TaskWithEvents};
use crate::outcome::WINDOWS;

/// The input rate of each of the [`WINDOWS`].
const RATES: [f64; 3] = [1.0, 0.625, 0.5];
/// The vendor realised 0.626 for 0.625.
const RATE_TOLERANCE: f64 = 0.005;
/// No rate of output is published. A token of it is taken to cost at most as much as so many of input.
const DEAREST_OUTPUT: f64 = 10.0;

pub fn checks() -> Vec<Check> {
    let mut checks = Vec::new();
    for (index, window) in WINDOWS.into_iter().enumerate().skip(1) {
        let cheaper = Check::new(
            format!("windows/price/{window}-is-cheaper"),
            format!("A token of input costs less in `{window}` than in `asap`"),
            ["WINDOW-5"],
            move |cx| cheaper(cx, index),
        );
        let rate = Check::new(
            format!("windows/price/{window}-rate"),
            format!("Input in `{window}` costs {} of what it does in `asap`", RATES[index]),
            ["WINDOW-5"],
            move |cx| rate(cx, index),
        );
        checks.extend(
            [cheaper, exact(rate)].map(|check| relying_on(window, check.uses(&TASK_PER_WINDOW))),
        );
    }
    let title = "An `asap` task of a `flex` agent pays twice the rate of a `flex` one";
    checks.push(
        exact(Check::new("windows/price/not-the-agents", title, ["WINDOW-5"], not_the_agents))
            .uses(&FLEX_AGENT),
    );
    checks
}

/// Only a script holds the output still while the input grows.
fn exact(check: Check) -> Check {
    check.does_more_with(&[Need::SimulatedModel], 4)
}

/// What one task paid for a token of input, as a share of what another did. Some prices are unknown, so it is a range.
struct RelativeRate {
    least: f64,
    most: f64,
    seen: Observed,
}

impl RelativeRate {
    fn of(job: &TaskWithEvents, full_price: &TaskWithEvents) -> Result<Self, Stop> {
        let mut shares = Vec::new();
        // A cached token costs from a twentieth of a fresh one to the same, and may be counted among the fresh too.
        let calls = [job, full_price].map(|job| job.events("usage")).concat();
        let may_be_twice = calls
            .iter()
            .all(|call| prompt_tokens(call).is_ok_and(|all| all >= 2.0 * cached_tokens(call)));
        for cached in [if may_be_twice { -0.95 } else { 0.05 }, 1.0] {
            for (own, other) in [(0.0, DEAREST_OUTPUT), (DEAREST_OUTPUT, 0.0)] {
                shares.push(price(job, cached, own)? / price(full_price, cached, other)?);
            }
        }
        let least = shares.iter().copied().fold(f64::INFINITY, f64::min);
        let most = shares.into_iter().fold(0.0, f64::max);
        let seen = job.task.derive(
            "the price of a token, against that in asap",
            format!("{least:.3} to {most:.3}"),
        );
        Ok(Self { least: least - RATE_TOLERANCE, most: most + RATE_TOLERANCE, seen })
    }

    fn allows(&self, rate: f64) -> bool {
        (self.least..=self.most).contains(&rate)
    }

    fn too_wide(&self) -> Stop {
        Stop::inconclusive(format!(
            "output and cached tokens leave the rate anywhere from {}",
            self.seen
        ))
    }

    /// It holds only if the rate of no other window would explain the costs too.
    fn expect(&self, cx: &Cx, rate: f64) -> Checked {
        cx.expect(&self.seen).to_be(rate, self.allows(rate)).or_stop()?;
        if RATES.into_iter().any(|other| other != rate && self.allows(other)) {
            return Err(self.too_wide());
        }
        Ok(())
    }
}

/// What a task paid for a fresh token of input, if a cached one and one of output cost so many times as much.
fn price(job: &TaskWithEvents, cached: f64, output: f64) -> Result<f64, Stop> {
    let mut tokens = 0.0;
    for call in job.events("usage") {
        tokens += prompt_tokens(&call)?
            + (cached - 1.0) * cached_tokens(&call)
            + output * output_tokens(&call);
    }
    let spent = job.spent().number()?;
    if spent == 0.0 || tokens <= 0.0 {
        return Err(Stop::inconclusive("a task shows no cost, or no tokens"));
    }
    Ok(spent / tokens)
}

fn against_asap(cx: &Cx, index: usize) -> Result<RelativeRate, Stop> {
    let tasks = &cx.shared(&TASK_PER_WINDOW)?.tasks;
    RelativeRate::of(&tasks[index].job, &tasks[0].job)
}

async fn cheaper(cx: Cx, index: usize) -> Checked {
    let rate = against_asap(&cx, index)?;
    cx.expect(&rate.seen)
        .to_be(format!("as little as {}", RATES[index]), rate.least <= RATES[index])
        .or_stop()?;
    if rate.most >= RATES[0] { Err(rate.too_wide()) } else { Ok(()) }
}

async fn rate(cx: Cx, index: usize) -> Checked {
    if cx.has(Need::SimulatedModel) {
        return scripted_rate(&cx, "asap", index).await;
    }
    against_asap(&cx, index)?.expect(&cx, RATES[index])
}

async fn not_the_agents(cx: Cx) -> Checked {
    if cx.has(Need::SimulatedModel) {
        return scripted_rate(&cx, "flex", 2).await;
    }
    let agent = cx.shared(&FLEX_AGENT)?;
    let rate = RelativeRate::of(&agent.flex, &agent.asap)?;
    // The agent's window would give both tasks one price.
    cx.expect(&rate.seen).to_be(RATES[2], rate.allows(RATES[2])).or_stop()?;
    if rate.allows(RATES[0]) { Err(rate.too_wide()) } else { Ok(()) }
}

/// Output rates are not published, so the rate is taken from what a longer prompt adds to the same answer.
async fn scripted_rate(cx: &Cx, default: &str, index: usize) -> Checked {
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
