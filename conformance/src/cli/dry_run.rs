//! The summary that `check --dry-run` prints.

use std::collections::BTreeMap;

use crate::report::style::{DOUBT, TerminalText, paint};
use crate::report::text::count;
use crate::runner::Plan;
use crate::safety::TYPICAL_TASK_MICRO_USD;
use crate::setup::Capabilities;

/// The vendor's two tiers, in calls a minute.
const TIERS: [u32; 2] = [60, 300];

pub fn render(plan: &Plan, offers: &Capabilities, calls_per_minute: Option<u32>) -> String {
    let (mut text, running) = (TerminalText::default(), plan.running().count());
    text.line(format!(
        "Would run {} and skip {}.",
        count(running, "check"),
        plan.checks.len() - running
    ));
    let mut skips = BTreeMap::<&str, usize>::new();
    for reason in plan.checks.iter().filter_map(|(_, obstacle)| obstacle.as_deref()) {
        *skips.entry(reason).or_default() += 1;
    }
    for (reason, number) in skips {
        text.field(&format!("skip {number}"), reason);
    }

    text.field("requests", format!("about {}", plan.requests()));
    let at = |rate: u32| {
        format!("{} at {rate} calls a minute", count(plan.minutes(rate, offers), "minute"))
    };
    text.field(
        "time",
        match calls_per_minute {
            Some(rate) => format!("about {}", at(rate)),
            None => format!("no rate limit is announced; about {}", TIERS.map(at).join(", or ")),
        },
    );
    let (estimate, limit) = (plan.estimate_micro_usd(), offers.max_spend_micro_usd);
    let tasks = count(plan.model_tasks() as usize, "task");
    text.field(
        "model",
        format!("{tasks}; on a broken deployment, up to {} more", plan.risky_tasks()),
    );
    text.field(
        "cost",
        format!("about {}, at {} a task", usd(estimate), usd(TYPICAL_TASK_MICRO_USD)),
    );
    text.field("limit", limit.map_or("none, since the model is simulated".to_owned(), usd));
    if limit.is_some_and(|limit| estimate > limit) {
        let advice = "The estimate passes the limit, so some checks would be inconclusive. See --max-spend-usd.";
        text.heading(format!("{}  {advice}", paint(DOUBT, "WARNING")));
    }
    text.finish()
}

fn usd(micro_usd: u64) -> String {
    format!("{:.2} USD", micro_usd as f64 / 1e6)
}
