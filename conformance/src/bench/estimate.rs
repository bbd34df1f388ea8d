//! What a run would send and spend, worked out from its load alone.

use std::time::Duration;

use super::measurement::MIN_OPERATIONS;
use super::prepare::{EVENTS_PER_TURN, obstacle, tasks_per_log, turns_per_task};
use super::{BenchPlan, Workload};

/// Finding out what the deployment offers, and making and deleting a child project and the run's marker.
const REQUESTS_OF_ANY_RUN: u64 = 9;
/// Making it, counting what it spent, and deleting it.
const REQUESTS_PER_AGENT: u64 = 4;
/// Sending it, and seeing it end.
const REQUESTS_PER_TASK: u64 = 3;
/// Of a first listing, or of a board.
const ROWS_PER_PAGE: u64 = 100;
/// What a real model's short answer leaves in the log.
const EVENTS_PER_REAL_TASK: u64 = 10;

#[derive(Default)]
pub struct Estimate {
    /// The reason of each workload that would be skipped.
    pub skips: Vec<String>,
    pub requests: EstimatedCount,
    pub model_tasks: EstimatedCount,
    /// Of all warm-ups and rounds, if no count ends them sooner.
    pub measuring: Duration,
}

#[derive(Clone, Copy, Default)]
pub struct EstimatedCount {
    pub known: u64,
    /// Whether there are also as many as the deployment answers in the time.
    pub is_open: bool,
}

impl EstimatedCount {
    fn add(&mut self, count: Option<u64>) {
        self.known = self.known.saturating_add(count.unwrap_or_default());
        self.is_open |= count.is_none();
    }
}

impl Estimate {
    pub fn new(plan: &BenchPlan, calls_per_minute: Option<u32>) -> Self {
        let mut estimate = Self::default();
        estimate.requests.known = REQUESTS_OF_ANY_RUN;
        for group in plan.groups() {
            if let Some(stop) = obstacle(plan, &plan.capabilities, &[group]) {
                estimate.skips.extend(vec![stop.to_string(); group.len()]);
                continue;
            }
            estimate.add_set_up(plan, group);
            for &workload in group {
                for _ in plan.connection_counts(workload) {
                    estimate.add_measurement(plan, workload, calls_per_minute);
                }
            }
        }
        estimate
    }

    fn add_set_up(&mut self, plan: &BenchPlan, group: &[Workload]) {
        let (load, agents) = (&plan.load, plan.agents_of(group[0]) as u64);
        let events_per_task = match plan.capabilities.simulated_model {
            true => turns_per_task(load) * EVENTS_PER_TURN,
            false => EVENTS_PER_REAL_TASK,
        };
        // Each reader adds a short listing at most, to that of the whole log.
        let listing = |events: u64| events / ROWS_PER_PAGE + 2 * group.len() as u64;
        let requests = match group[0] {
            // Its log is taken to be full.
            _ if load.agent.is_some() => listing(load.events),
            Workload::FanOut => REQUESTS_PER_AGENT + load.followers as u64,
            Workload::Produce | Workload::Enqueue => agents * (REQUESTS_PER_AGENT + 2),
            _ => {
                let tasks = tasks_per_log(load);
                self.model_tasks.add(Some(agents * tasks));
                let filling = REQUESTS_PER_AGENT + tasks * REQUESTS_PER_TASK;
                agents * (filling + listing(tasks * events_per_task))
            }
        };
        self.requests.add(Some(requests));
    }

    fn add_measurement(&mut self, plan: &BenchPlan, workload: Workload, limit: Option<u32>) {
        let load = &plan.load;
        let time = Duration::from_millis(load.warm_up_ms + load.duration_ms);
        let in_time = |per_second: f64| (per_second * time.as_secs_f64()).ceil() as u64;
        let spaced = limit.map(|limit| in_time(f64::from(limit) / 60.0).max(MIN_OPERATIONS));
        // Each new window of a rate limit lets a burst through, which can double that.
        let admitted = spaced.map(|operations| operations.saturating_mul(2));
        let bounds = [load.max_operations(workload), load.rate.map(in_time), admitted];
        let operations = bounds.into_iter().flatten().min();
        self.measuring += time;
        if workload.runs_tasks() {
            self.model_tasks.add(operations);
            self.requests.add(operations.map(|tasks| tasks.saturating_mul(REQUESTS_PER_TASK)));
        } else {
            self.requests.add(operations);
        }
    }
}
