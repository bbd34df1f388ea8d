//! What a run would do on a deployment, worked out from the checks' declarations alone.

use std::collections::BTreeMap;

use super::Selection;
use crate::checks::Check;
use crate::deployment::{Capabilities, Demand, TYPICAL_TASK_MICRO_USD};

pub struct Plan {
    /// Each selected check, and why it would be skipped, if it would.
    pub checks: Vec<(&'static Check, Option<String>)>,
    /// The scenarios that the others read, by name.
    pub scenarios: BTreeMap<&'static str, Demand>,
}

impl Plan {
    pub fn new(selection: &Selection, offers: &Capabilities) -> Self {
        let checks =
            selection.checks.iter().map(|&check| (check, selection.obstacle(check, offers)));
        let mut plan = Self { checks: checks.collect(), scenarios: BTreeMap::new() };
        let scenarios = plan.running().flat_map(Check::all_scenarios);
        plan.scenarios = scenarios.map(|scenario| (scenario.name(), scenario.demand())).collect();
        plan
    }

    pub fn running(&self) -> impl Iterator<Item = &'static Check> {
        self.checks.iter().filter(|(_, obstacle)| obstacle.is_none()).map(|&(check, _)| check)
    }

    /// The tasks that call the model on a conforming deployment.
    pub fn model_tasks(&self) -> u64 {
        self.demands().map(|demand| demand.model_tasks).sum()
    }

    /// The further tasks that could on a broken one.
    pub fn risky_tasks(&self) -> u64 {
        self.demands().map(|demand| demand.risky_tasks).sum()
    }

    pub fn estimate_micro_usd(&self) -> u64 {
        self.model_tasks() * TYPICAL_TASK_MICRO_USD
    }

    fn demands(&self) -> impl Iterator<Item = Demand> {
        self.running().map(|check| check.demand).chain(self.scenarios.values().copied())
    }
}
