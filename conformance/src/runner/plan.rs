//! What a run would do on a deployment, worked out from the checks' declarations alone.

use std::collections::BTreeMap;

use super::Selection;
use crate::checks::Check;
use crate::safety::TYPICAL_TASK_MICRO_USD;
use crate::setup::{Capabilities, Requirements};

pub struct Plan {
    /// Each selected check, and why it would be skipped, if it would.
    pub checks: Vec<(&'static Check, Option<String>)>,
    /// The scenarios that the others read, by name.
    pub scenarios: BTreeMap<&'static str, Requirements>,
}

impl Plan {
    pub fn new(selection: &Selection, offers: &Capabilities) -> Self {
        let checks =
            selection.checks.iter().map(|&check| (check, selection.obstacle(check, offers)));
        let mut plan = Self { checks: checks.collect(), scenarios: BTreeMap::new() };
        let scenarios = plan.running().flat_map(Check::all_scenarios);
        plan.scenarios =
            scenarios.map(|scenario| (scenario.name(), scenario.requirements())).collect();
        plan
    }

    pub fn running(&self) -> impl Iterator<Item = &'static Check> {
        self.checks.iter().filter(|(_, obstacle)| obstacle.is_none()).map(|&(check, _)| check)
    }

    /// The tasks that call the model on a conforming deployment.
    pub fn model_tasks(&self) -> u64 {
        self.all_requirements().map(|requirements| requirements.model_tasks).sum()
    }

    /// The further tasks that could on a broken one.
    pub fn risky_tasks(&self) -> u64 {
        self.all_requirements().map(|requirements| requirements.risky_tasks).sum()
    }

    pub fn estimate_micro_usd(&self) -> u64 {
        self.model_tasks() * TYPICAL_TASK_MICRO_USD
    }

    fn all_requirements(&self) -> impl Iterator<Item = Requirements> {
        self.running().map(|check| check.requirements).chain(self.scenarios.values().copied())
    }
}
