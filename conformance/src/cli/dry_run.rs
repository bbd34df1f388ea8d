//! The summaries that `--dry-run` prints, for `check` and for `bench`.

use std::collections::BTreeMap;

use crate::bench::{BenchPlan, Estimate, EstimatedCount};
use crate::report::style::{DOUBT, TerminalText, paint};
use crate::report::text::count;
use crate::runner::Plan;
use crate::safety::TYPICAL_TASK_MICRO_USD;
use crate::setup::Capabilities;

/// The vendor's two tiers, in calls a minute.
const TIERS: [u32; 2] = [60, 300];

pub fn render(plan: &Plan, offers: &Capabilities, calls_per_minute: Option<u32>) -> String {
    let skips = plan.checks.iter().filter_map(|(_, obstacle)| obstacle.as_deref());
    let mut text = opening(plan.running().count(), "check", skips.collect());
    text.field("requests", format!("about {}", plan.requests()));
    text.field("time", minutes(calls_per_minute, |rate| plan.minutes(rate, offers)));
    let tasks = count(plan.model_tasks() as usize, "task");
    text.field(
        "model",
        format!("{tasks}; on a broken deployment, up to {} more", plan.risky_tasks()),
    );
    add_cost(&mut text, plan.estimate_micro_usd(), offers, "some checks would be inconclusive");
    text.finish()
}

pub fn render_bench(plan: &BenchPlan, calls_per_minute: Option<u32>) -> String {
    let (estimate, offers) = (Estimate::new(plan, calls_per_minute), &plan.capabilities);
    let skips = Vec::from_iter(estimate.skips.iter().map(String::as_str));
    let mut text = opening(plan.workloads.len() - skips.len(), "workload", skips);
    let more = |number: EstimatedCount| match number.is_open {
        true => ", and then as many as the deployment takes in the time",
        false => "",
    };
    let Estimate { requests, model_tasks, measuring, .. } = estimate;
    text.field("requests", format!("about {}{}", requests.known, more(requests)));
    let seconds = measuring.as_secs_f64().ceil();
    text.field("measuring", format!("up to {seconds} s, beside set-up and any rate limit"));
    if calls_per_minute.is_some() || !offers.simulated_model {
        let at = |rate: u32| {
            let paced = Estimate::new(plan, Some(rate)).requests.known;
            paced.div_ceil(rate.into()) as usize
        };
        text.field("time", minutes(calls_per_minute, at));
    }
    let tasks = count(model_tasks.known as usize, "task");
    text.field("model", format!("{tasks}{}", more(model_tasks)));
    match offers.max_spend_micro_usd {
        None => text.field("cost", "none, since the model is simulated"),
        Some(limit) if model_tasks.is_open => text.field("cost", format!("up to {}", usd(limit))),
        Some(_) => {
            let cost = model_tasks.known.saturating_mul(TYPICAL_TASK_MICRO_USD);
            add_cost(&mut text, cost, offers, "some workloads would end early or be skipped");
        }
    }
    text.finish()
}

/// `skips` has the reason of each that would be skipped.
fn opening(running: usize, noun: &str, skips: Vec<&str>) -> TerminalText {
    let mut text = TerminalText::default();
    text.line(format!("Would run {} and skip {}.", count(running, noun), skips.len()));
    let mut by_reason = BTreeMap::<&str, usize>::new();
    for reason in skips {
        *by_reason.entry(reason).or_default() += 1;
    }
    for (reason, number) in by_reason {
        text.field(&format!("skip {number}"), reason);
    }
    text
}

fn minutes(calls_per_minute: Option<u32>, minutes_at: impl Fn(u32) -> usize) -> String {
    let at = |rate| format!("{} at {rate} calls a minute", count(minutes_at(rate), "minute"));
    match calls_per_minute {
        Some(rate) => format!("about {}", at(rate)),
        None => format!("no rate limit is announced; about {}", TIERS.map(at).join(", or ")),
    }
}

/// `effect` is what an estimate above the limit leads to.
fn add_cost(text: &mut TerminalText, estimate: u64, offers: &Capabilities, effect: &str) {
    text.field(
        "cost",
        format!("about {}, at {} a task", usd(estimate), usd(TYPICAL_TASK_MICRO_USD)),
    );
    let limit = offers.max_spend_micro_usd;
    text.field("limit", limit.map_or("none, since the model is simulated".to_owned(), usd));
    if limit.is_some_and(|limit| estimate > limit) {
        let advice = format!("The estimate passes the limit, so {effect}. See --max-spend-usd.");
        text.heading(format!("{}  {advice}", paint(DOUBT, "WARNING")));
    }
}

fn usd(micro_usd: u64) -> String {
    format!("{:.2} USD", micro_usd as f64 / 1e6)
}
