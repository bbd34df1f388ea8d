//! Repeats an operation on several connections, first to warm up and then to measure, and says what limited it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::recorder::Recorder;
use super::verify::Result;
use super::{BenchPlan, Bottleneck, Measurement, Schedule};
use crate::outcome::Stop;

/// A client that is busier than this keeps answers waiting.
const MAX_CLIENT_BUSY: f64 = 0.85;
/// The share of its operations that may be left unsent while a rate still counts as kept.
const RATE_TOLERANCE: f64 = 0.02;

/// What one connection does, again and again.
pub(super) trait Operation: Send + 'static {
    /// Does it once, verifies it, and records it as begun at `due`.
    fn run(
        &mut self,
        due: Instant,
        recorder: &mut Recorder,
    ) -> impl Future<Output = Result<()>> + Send;

    fn costs_money(&self) -> bool {
        false
    }

    /// Why it cannot be done again, if it cannot.
    fn stop_reason(&self) -> Option<String> {
        None
    }
}

/// Measures up to `max_operations`, less the tenth that may go to the warm-up. Hands the connections back.
pub(super) async fn drive<O: Operation>(
    plan: &BenchPlan,
    mut connections: Vec<O>,
    mut max_operations: Option<u64>,
) -> Result<(Measurement, Vec<O>)> {
    let (load, pacer) = (&plan.load, plan.client.pacer());
    let (throttled, held_back) = (plan.client.throttled(), pacer.held_back());
    let new_schedule = |ms, max| Arc::new(Schedule::new(Duration::from_millis(ms), load.rate, max));
    if load.warm_up_ms > 0 && max_operations != Some(1) {
        // The warm-up must not use up the spend limit.
        let paid = connections.iter().any(O::costs_money);
        let share = if paid { Some(1) } else { max_operations.map(|max| max.div_ceil(10)) };
        let warmed = run_all(&new_schedule(load.warm_up_ms, share), &mut connections).await?;
        max_operations = max_operations.map(|max| max - warmed.operations);
    }
    let (schedule, busy) = (new_schedule(load.duration_ms, max_operations), busy_time());
    let recorder = run_all(&schedule, &mut connections).await?;
    let (elapsed, busy) = (schedule.started.elapsed(), busy_time().saturating_sub(busy));

    let stop_reason = connections.iter().find_map(O::stop_reason);
    if recorder.operations == 0 {
        return Err(Stop::Skip(stop_reason.unwrap_or_default()).into());
    }
    // Under a rate, the interval after the last operation counts too.
    let mut measured = recorder.measurement(elapsed.max(schedule.offset(recorder.operations)));
    measured.client_busy = busy.div_duration_f64(elapsed).min(1.0);
    measured.throttled = plan.client.throttled() - throttled;
    if stop_reason.is_none() {
        measured.unsent = schedule.planned().saturating_sub(recorder.operations);
    }
    // An announced limit is kept to without any refusal.
    measured.limited_by = if pacer.held_back() > held_back {
        Bottleneck::RateLimit
    } else {
        bottleneck(&measured, load.rate.is_some())
    };
    measured.notes.extend(stop_reason.map(|why| format!("Ended early: {why}.")));
    Ok((measured, connections))
}

fn bottleneck(measured: &Measurement, paced: bool) -> Bottleneck {
    if measured.throttled > 0 {
        Bottleneck::RateLimit
    } else if measured.client_busy >= MAX_CLIENT_BUSY {
        Bottleneck::Client
    } else if paced && measured.unsent as f64 <= measured.operations as f64 * RATE_TOLERANCE {
        Bottleneck::RequestedRate
    } else {
        Bottleneck::Server
    }
}

/// The mean, over this runtime's threads, of the time that they have had work.
fn busy_time() -> Duration {
    let metrics = Handle::current().metrics();
    let threads =
        (0..metrics.num_workers()).map(|thread| metrics.worker_total_busy_duration(thread));
    threads.sum::<Duration>() / metrics.num_workers() as u32
}

/// Each connection is a task, so that they spread over the runtime's threads. The first error ends them all.
async fn run_all<O: Operation>(
    schedule: &Arc<Schedule>,
    connections: &mut Vec<O>,
) -> Result<Recorder> {
    let mut running: JoinSet<_> =
        connections.drain(..).map(|connection| repeat(Arc::clone(schedule), connection)).collect();
    let mut sum = Recorder::new(schedule.started, schedule.duration);
    while let Some(ended) = running.join_next().await {
        let (connection, recorder) = ended.map_err(|panic| Stop::Error(panic.to_string()))??;
        connections.push(connection);
        sum.add(&recorder);
    }
    Ok(sum)
}

async fn repeat<O: Operation>(schedule: Arc<Schedule>, mut connection: O) -> Result<(O, Recorder)> {
    let mut recorder = Recorder::new(schedule.started, schedule.duration);
    while connection.stop_reason().is_none()
        && let Some(due) = schedule.next().await
    {
        recorder.begin(Instant::now());
        connection.run(due, &mut recorder).await?;
    }
    Ok((connection, recorder))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(0.3, 0, None, Bottleneck::Server)]
    #[case(0.9, 0, None, Bottleneck::Client)]
    #[case(0.9, 1, None, Bottleneck::RateLimit)]
    #[case(0.3, 0, Some(1), Bottleneck::RequestedRate)]
    #[case(0.3, 0, Some(40), Bottleneck::Server)]
    #[case(0.9, 0, Some(40), Bottleneck::Client)]
    fn the_bottleneck_is_named(
        #[case] client_busy: f64,
        #[case] throttled: u64,
        #[case] unsent_under_a_rate: Option<u64>,
        #[case] expected: Bottleneck,
    ) {
        let unsent = unsent_under_a_rate.unwrap_or_default();
        let plain = Measurement { operations: 100, ..Measurement::default() };
        let measured = Measurement { client_busy, throttled, unsent, ..plain };
        assert_eq!(bottleneck(&measured, unsent_under_a_rate.is_some()), expected);
    }
}
