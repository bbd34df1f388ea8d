//! The rounds of one workload at one count of connections, and the measurement that they add up to.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use super::budget::RoundBudget;
use super::driver::Connections;
use super::recorder::Recorder;
use super::verify::Result;
use super::{BenchPlan, Bottleneck, Latency, Measurement, Round, Schedule, Shortfall, Workload};

/// A client that is busier than this keeps answers waiting.
const MAX_CLIENT_BUSY: f64 = 0.85;
/// The share of its operations that may be left unsent while a rate still counts as kept.
const RATE_TOLERANCE: f64 = 0.02;

pub(super) struct Series<'a> {
    plan: &'a BenchPlan,
    connections: usize,
    pub budget: RoundBudget,
    pub rounds: Vec<Round>,
    total: Recorder,
    client_busy: Duration,
    unsent: u64,
    throttled: u64,
    was_held_back: bool,
}

impl<'a> Series<'a> {
    /// The warm-up takes up to a tenth of the workload's count.
    pub async fn warm_up(
        plan: &'a BenchPlan,
        workload: Workload,
        pool: &mut dyn Connections,
        connections: usize,
    ) -> Result<Self> {
        let (load, most) = (&plan.load, plan.load.max_operations(workload));
        let mut series = Self {
            plan,
            connections,
            budget: RoundBudget::new(load, connections, most),
            rounds: Vec::new(),
            total: Recorder::default(),
            client_busy: Duration::ZERO,
            unsent: 0,
            throttled: 0,
            was_held_back: false,
        };
        if load.warm_up_ms > 0 && most != Some(1) {
            // It must not use up the spend limit.
            let is_paid = workload.runs_tasks() && plan.has_spend_limit();
            let share = if is_paid { Some(1) } else { most.map(|most| most.div_ceil(10)) };
            let schedule = Schedule::new(Duration::from_millis(load.warm_up_ms), load.rate, share);
            let used = series.drive(pool, Arc::new(schedule)).await?.operations;
            series.budget = RoundBudget::new(load, connections, most.map(|most| most - used));
        }
        Ok(series)
    }

    /// Returns false if it has had all its rounds.
    pub async fn run_round(&mut self, pool: &mut dyn Connections) -> Result<bool> {
        let next = self.budget.next_round(&self.rounds, self.was_held_back);
        let Some(schedule) = next.map(Arc::new) else { return Ok(false) };
        let busy = busy_time();
        let recorder = self.drive(pool, Arc::clone(&schedule)).await?;
        // Under a rate, the interval after the last operation counts too.
        let elapsed = schedule.started.elapsed().max(schedule.offset(recorder.operations));
        if recorder.operations == 0 {
            return Ok(false);
        }
        self.client_busy += busy_time().saturating_sub(busy);
        if pool.stop_reason().is_none() {
            self.unsent += schedule.planned().saturating_sub(recorder.operations);
        }
        let Latency { p50: p50_us, p99: p99_us, .. } = recorder.latencies.percentiles();
        let (elapsed_s, operations) = (elapsed.as_secs_f64(), recorder.operations);
        self.rounds.push(Round { elapsed_s, operations, items: recorder.items, p50_us, p99_us });
        self.total.add(&recorder);
        if self.rounds.len() < self.budget.rounds {
            // Or else the rounds together would pass the rate.
            tokio::time::sleep_until((schedule.started + elapsed).into()).await;
        }
        Ok(true)
    }

    /// Of its rounds so far, of which there must be one.
    pub fn measurement(&self, is_log_short: bool, notes: Vec<String>) -> Measurement {
        let Recorder { operations, items, bytes, .. } = self.total;
        let (mut elapsed_s, mut timeline) = (0.0, Vec::new());
        for round in &self.rounds {
            elapsed_s += round.elapsed_s;
            timeline.push((elapsed_s, round.items_per_s()));
        }
        let too_small = Shortfall::of(operations, elapsed_s, is_log_short);
        let client_busy = (self.client_busy.as_secs_f64() / elapsed_s).min(1.0);
        let unsent = self.plan.load.rate.map(|_| self.unsent as f64 / operations as f64);
        let limited_by = match too_small {
            _ if self.was_held_back => Some(Bottleneck::RateLimit),
            Some(_) => None,
            None => Some(bottleneck(client_busy, unsent)),
        };
        Measurement {
            elapsed_s,
            operations,
            items,
            too_small,
            items_per_s: too_small.is_none().then(|| items as f64 / elapsed_s),
            bytes,
            latency_us: self.total.latencies.percentiles(),
            limited_by,
            client_busy,
            throttled: self.throttled,
            unsent: self.unsent,
            rounds: self.rounds.clone(),
            timeline: if too_small.is_none() { timeline } else { Vec::new() },
            notes,
        }
    }

    async fn drive(
        &mut self,
        pool: &mut dyn Connections,
        schedule: Arc<Schedule>,
    ) -> Result<Recorder> {
        let client = &self.plan.client;
        let (throttled, held_back) = (client.throttled(), client.pacer().held_back());
        let recorder = pool.drive(self.connections, schedule).await?;
        self.throttled += client.throttled() - throttled;
        // An announced limit is kept to without any refusal.
        self.was_held_back |= self.throttled > 0 || client.pacer().held_back() > held_back;
        Ok(recorder)
    }
}

/// `unsent` is the share of the operations by which it fell behind `--rate`, if there is one.
fn bottleneck(client_busy: f64, unsent: Option<f64>) -> Bottleneck {
    match unsent {
        _ if client_busy >= MAX_CLIENT_BUSY => Bottleneck::Client,
        Some(share) if share <= RATE_TOLERANCE => Bottleneck::RequestedRate,
        _ => Bottleneck::Server,
    }
}

/// The mean, over this runtime's threads, of the time that they have had work.
fn busy_time() -> Duration {
    let metrics = Handle::current().metrics();
    let threads =
        (0..metrics.num_workers()).map(|thread| metrics.worker_total_busy_duration(thread));
    threads.sum::<Duration>() / metrics.num_workers() as u32
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(0.3, None, Bottleneck::Server)]
    #[case(0.9, None, Bottleneck::Client)]
    #[case(0.3, Some(0.01), Bottleneck::RequestedRate)]
    #[case(0.3, Some(0.4), Bottleneck::Server)]
    #[case(0.9, Some(0.4), Bottleneck::Client)]
    fn the_bottleneck_is_named(
        #[case] client_busy: f64,
        #[case] unsent: Option<f64>,
        #[case] expected: Bottleneck,
    ) {
        assert_eq!(bottleneck(client_busy, unsent), expected);
    }
}
