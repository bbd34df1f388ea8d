//! What a run would do on a deployment, worked out from the checks' declarations alone.

use std::collections::BTreeMap;

use super::Selection;
use crate::checks::Check;
use crate::safety::TYPICAL_TASK_MICRO_USD;
use crate::setup::{Capabilities, Requirements};

/// Finding out what the deployment offers, and making and deleting the shared child project and the marker.
const REQUESTS_OF_ANY_RUN: u64 = 7;

pub struct Plan {
    /// Each selected check, and why it would be skipped, if it would.
    pub checks: Vec<(&'static Check, Option<String>)>,
    /// The scenarios that the others read, by name.
    pub scenarios: BTreeMap<&'static str, Requirements>,
    offers: Capabilities,
}

impl Plan {
    pub fn new(selection: &Selection, offers: &Capabilities) -> Self {
        let checks = selection
            .checks
            .iter()
            .map(|&check| (check, selection.obstacle(check, offers).map(|stop| stop.to_string())));
        let mut plan =
            Self { checks: checks.collect(), scenarios: BTreeMap::new(), offers: offers.clone() };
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

    /// An estimate for a deployment with a real model, with set-up and clean-up.
    pub fn requests(&self) -> u64 {
        let of_checks = self
            .running()
            .map(|check| check.requests.unwrap_or_else(|| usual_requests(check.requirements)));
        // A scenario also makes and deletes an agent.
        let of_scenarios = self.scenarios.values().map(|&scenario| 2 + usual_requests(scenario));
        REQUESTS_OF_ANY_RUN + of_checks.chain(of_scenarios).sum::<u64>()
    }

    /// The rate limit sets it, unless a check has to wait for the real clock.
    pub fn minutes(&self, calls_per_minute: u32, offers: &Capabilities) -> usize {
        let waits = !offers.control && self.running().any(|check| check.requirements.slow);
        (self.requests().div_ceil(calls_per_minute.into()) as usize).max(if waits { 2 } else { 1 })
    }

    pub fn estimate_micro_usd(&self) -> u64 {
        self.model_tasks() * TYPICAL_TASK_MICRO_USD
    }

    fn all_requirements(&self) -> impl Iterator<Item = Requirements> {
        self.running()
            .map(|check| check.requirements_on(&self.offers))
            .chain(self.scenarios.values().copied())
    }
}

/// What most checks send: two requests, and a few for each task.
fn usual_requests(requirements: Requirements) -> u64 {
    2 + 3 * requirements.tasks()
}
