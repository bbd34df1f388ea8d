//! The plan that `check --dry-run` prints.

use crate::report::text::count;
use crate::runner::Plan;
use crate::safety::TYPICAL_TASK_MICRO_USD;
use crate::setup::{Capabilities, Requirements};

pub fn render(plan: &Plan, offers: &Capabilities) -> String {
    let checks = plan.checks.iter().map(|(check, obstacle)| match obstacle {
        Some(reason) => format!("skip   {} ({reason})", check.id),
        None => format!("run    {}{}", check.id, tasks(check.requirements)),
    });
    let scenarios = plan
        .scenarios
        .iter()
        .map(|(name, &requirements)| format!("share  {name}{}", tasks(requirements)));
    let running = plan.running().count();
    let limit =
        offers.max_spend_micro_usd.map_or("none, since the model is simulated".to_owned(), usd);
    let summary = [
        String::new(),
        format!("Would run {} and skip {}.", count(running, "check"), plan.checks.len() - running),
        format!(
            "Tasks that call the model: {}. On a broken deployment, up to {} more.",
            plan.model_tasks(),
            plan.risky_tasks()
        ),
        format!(
            "Estimate: {}, at {} a task. Limit: {limit}.",
            usd(plan.estimate_micro_usd()),
            usd(TYPICAL_TASK_MICRO_USD)
        ),
    ];
    checks.chain(scenarios).chain(summary).map(|line| line + "\n").collect()
}

fn tasks(requirements: Requirements) -> String {
    match requirements.model_tasks {
        0 => String::new(),
        tasks => format!(" ({})", count(tasks as usize, "model task")),
    }
}

fn usd(micro_usd: u64) -> String {
    format!("{:.2} USD", micro_usd as f64 / 1e6)
}
