//! Repeats an operation on several connections, first to warm up and then to measure, and says what limited it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::meter::Meter;
use super::verify::Halt;
use super::{Bench, Limit, Measurement};
use crate::outcome::Stop;

/// A client that is busier than this keeps answers waiting.
const SATURATED: f64 = 0.85;
/// The share of its operations that may be left unsent while a rate still counts as kept.
const RATE_TOLERANCE: f64 = 0.02;
/// Tokio's timer may be this late.
const TIMER_GRAIN: Duration = Duration::from_millis(2);

/// What one connection does, again and again.
pub(super) trait Operation: Send + 'static {
    /// Does it once, verifies it, and records it as begun at `due`.
    fn perform(
        &mut self,
        due: Instant,
        meter: &mut Meter,
    ) -> impl Future<Output = Result<(), Halt>> + Send;

    fn costs_money(&self) -> bool {
        false
    }

    /// Why it cannot be done again, if it cannot.
    fn obstacle(&self) -> Option<String> {
        None
    }
}

/// Measures at most `most` operations, less the tenth that may go to the warm-up. Hands the connections back.
pub(super) async fn drive<O: Operation>(
    bench: &Bench,
    mut connections: Vec<O>,
    mut most: Option<u64>,
) -> Result<(Measurement, Vec<O>), Halt> {
    let (load, throttled) = (&bench.load, bench.client.throttled());
    if load.warm_up_ms > 0 && most != Some(1) {
        // The warm-up must not use up the spend limit.
        let paid = connections.iter().any(O::costs_money);
        let share = if paid { Some(1) } else { most.map(|most| most.div_ceil(10)) };
        let schedule = Schedule::new(load.warm_up_ms, load.rate, share);
        let warmed = schedule.run(&mut connections).await?;
        most = most.map(|most| most - warmed.operations);
    }
    let (schedule, busy) = (Schedule::new(load.duration_ms, load.rate, most), busy_time());
    let meter = schedule.run(&mut connections).await?;
    let (elapsed, busy) = (schedule.started.elapsed(), busy_time().saturating_sub(busy));

    let obstacle = connections.iter().find_map(O::obstacle);
    if meter.operations == 0 {
        return Err(Stop::Skip(obstacle.unwrap_or_default()).into());
    }
    // Under a rate, the last operation owns the interval that follows it.
    let mut measured = meter.measurement(elapsed.max(schedule.offset(meter.operations)));
    measured.client_busy = busy.div_duration_f64(elapsed).min(1.0);
    measured.throttled = bench.client.throttled() - throttled;
    if obstacle.is_none() {
        measured.unsent = schedule.planned().saturating_sub(meter.operations);
    }
    measured.limited_by = limit(&measured, load.rate.is_some());
    measured.notes.extend(obstacle.map(|obstacle| format!("Ended early: {obstacle}.")));
    Ok((measured, connections))
}

fn limit(measured: &Measurement, paced: bool) -> Limit {
    if measured.throttled > 0 {
        Limit::RateLimit
    } else if measured.client_busy >= SATURATED {
        Limit::Client
    } else if paced && measured.unsent as f64 <= measured.operations as f64 * RATE_TOLERANCE {
        Limit::RequestedRate
    } else {
        Limit::Server
    }
}

/// The mean, over this runtime's threads, of the time that they have had work.
fn busy_time() -> Duration {
    let metrics = Handle::current().metrics();
    let threads =
        (0..metrics.num_workers()).map(|thread| metrics.worker_total_busy_duration(thread));
    threads.sum::<Duration>() / metrics.num_workers() as u32
}

/// Hands out turns to whichever connection is free.
struct Schedule {
    started: Instant,
    window: Duration,
    rate: Option<f64>,
    most: u64,
    taken: AtomicU64,
}

impl Schedule {
    fn new(window_ms: u64, rate: Option<f64>, most: Option<u64>) -> Arc<Self> {
        let (window, most) = (Duration::from_millis(window_ms), most.unwrap_or(u64::MAX));
        Arc::new(Self { started: Instant::now(), window, rate, most, taken: AtomicU64::new(0) })
    }

    /// When a turn is due under the rate.
    fn offset(&self, turn: u64) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(turn as f64 / rate))
    }

    /// How many turns the rate asks for.
    fn planned(&self) -> u64 {
        self.rate.map_or(0, |rate| (self.window.as_secs_f64() * rate).ceil() as u64).min(self.most)
    }

    /// When the next turn is due. Under a rate that may be long past, and the wait counts as latency: or else a
    /// stall would hide all the requests that it held back.
    fn next(&self, now: Instant) -> Option<Instant> {
        let turn = self.taken.fetch_add(1, Ordering::Relaxed);
        let due = if self.rate.is_some() { self.started + self.offset(turn) } else { now };
        (turn == 0 || (turn < self.most && due.max(now) < self.started + self.window))
            .then_some(due)
    }

    /// The first halt ends all connections.
    async fn run<O: Operation>(self: &Arc<Self>, connections: &mut Vec<O>) -> Result<Meter, Halt> {
        let mut running: JoinSet<_> =
            connections.drain(..).map(|connection| Arc::clone(self).repeat(connection)).collect();
        let mut sum = Meter::new(self.started, self.window);
        while let Some(ended) = running.join_next().await {
            let (connection, meter) = ended.map_err(|panic| Stop::Error(panic.to_string()))??;
            connections.push(connection);
            sum.add(&meter);
        }
        Ok(sum)
    }

    async fn repeat<O: Operation>(self: Arc<Self>, mut connection: O) -> Result<(O, Meter), Halt> {
        let mut meter = Meter::new(self.started, self.window);
        while connection.obstacle().is_none()
            && let Some(due) = self.next(Instant::now())
        {
            wait_until(due).await;
            meter.begin(Instant::now());
            connection.perform(due, &mut meter).await?;
        }
        Ok((connection, meter))
    }
}

/// Lateness counts as latency, so the last stretch is left to the system's finer timer.
async fn wait_until(due: Instant) {
    let left = move || due.saturating_duration_since(Instant::now());
    if left() > TIMER_GRAIN {
        tokio::time::sleep_until((due - TIMER_GRAIN).into()).await;
    }
    if !left().is_zero() {
        _ = tokio::task::spawn_blocking(move || std::thread::sleep(left())).await;
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn under_a_rate_turns_stay_due_when_they_were_meant_however_late_they_are_taken() {
        let schedule = Schedule::new(1_000, Some(4.0), None);
        let late = schedule.started + Duration::from_millis(900);
        let turns = std::iter::from_fn(|| schedule.next(late));
        let due: Vec<_> = turns.map(|due| (due - schedule.started).as_millis()).collect();
        assert_eq!((due, schedule.planned()), (vec![0, 250, 500, 750], 4));
    }

    #[test]
    fn without_a_rate_turns_are_due_at_once_until_the_count_or_the_window_runs_out() {
        let (counted, timed) =
            (Schedule::new(1_000, None, Some(2)), Schedule::new(1_000, None, None));
        let now = counted.started + Duration::from_millis(5);
        assert_eq!([(); 3].map(|()| counted.next(now)), [Some(now), Some(now), None]);
        let late = timed.started + timed.window;
        assert_eq!([(); 2].map(|()| timed.next(late)), [Some(late), None]);
    }

    #[rstest]
    #[case(0.3, 0, None, Limit::Server)]
    #[case(0.9, 0, None, Limit::Client)]
    #[case(0.9, 1, None, Limit::RateLimit)]
    #[case(0.3, 0, Some(1), Limit::RequestedRate)]
    #[case(0.3, 0, Some(40), Limit::Server)]
    #[case(0.9, 0, Some(40), Limit::Client)]
    fn the_limit_is_named(
        #[case] client_busy: f64,
        #[case] throttled: u64,
        #[case] unsent_under_a_rate: Option<u64>,
        #[case] expected: Limit,
    ) {
        let unsent = unsent_under_a_rate.unwrap_or_default();
        let measured = Measurement {
            operations: 100,
            client_busy,
            throttled,
            unsent,
            ..Measurement::default()
        };
        assert_eq!(limit(&measured, unsent_under_a_rate.is_some()), expected);
    }
}
