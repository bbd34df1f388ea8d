//! Decides when each operation of a load starts, and when the load is over. All its connections share one schedule.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// Tokio's timer may be this late.
const TIMER_RESOLUTION: Duration = Duration::from_millis(2);

pub struct Schedule {
    pub(super) started: Instant,
    duration: Duration,
    rate: Option<f64>,
    /// So many start even when the time is up.
    pub(super) min_operations: u64,
    max_operations: u64,
    taken: AtomicU64,
}

impl Schedule {
    /// Starts now. Without a `rate`, in operations a second, each is due as soon as a connection is free.
    pub fn new(duration: Duration, rate: Option<f64>, max_operations: Option<u64>) -> Self {
        let max_operations = max_operations.unwrap_or(u64::MAX);
        let (started, taken) = (Instant::now(), AtomicU64::new(0));
        Self { started, duration, rate, min_operations: 1, max_operations, taken }
    }

    /// Waits for the next operation, and returns when it was due. Under a rate that may be long past, and latency
    /// counts from then: or else a stall would hide all the requests that it held back.
    pub async fn next(&self) -> Option<Instant> {
        let now = Instant::now();
        let due = self.next_due(now)?;
        if due > now {
            wait_until(due).await;
        }
        Some(due)
    }

    /// How long after the start an operation is due under the rate.
    pub(super) fn offset(&self, index: u64) -> Duration {
        self.rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(index as f64 / rate))
    }

    /// How many operations the rate asks for.
    pub(super) fn planned(&self) -> u64 {
        let planned = |rate: f64| (self.duration.as_secs_f64() * rate).ceil() as u64;
        self.rate.map_or(0, planned).min(self.max_operations)
    }

    fn next_due(&self, now: Instant) -> Option<Instant> {
        let index = self.taken.fetch_add(1, Ordering::Relaxed);
        let due = if self.rate.is_some() { self.started + self.offset(index) } else { now };
        let is_in_time = due.max(now) < self.started + self.duration;
        (index < self.max_operations && (index < self.min_operations || is_in_time)).then_some(due)
    }
}

/// Lateness counts as latency, so the end of the wait is left to the system's finer timer.
async fn wait_until(due: Instant) {
    let left = move || due.saturating_duration_since(Instant::now());
    if left() > TIMER_RESOLUTION {
        tokio::time::sleep_until((due - TIMER_RESOLUTION).into()).await;
    }
    if !left().is_zero() {
        _ = tokio::task::spawn_blocking(move || std::thread::sleep(left())).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn under_a_rate_operations_stay_due_when_they_were_meant_however_late_they_are_taken() {
        let schedule = Schedule::new(SECOND, Some(4.0), None);
        let late = schedule.started + Duration::from_millis(900);
        let operations = std::iter::from_fn(|| schedule.next_due(late));
        let due: Vec<_> = operations.map(|due| (due - schedule.started).as_millis()).collect();
        assert_eq!((due, schedule.planned()), (vec![0, 250, 500, 750], 4));
    }

    #[test]
    fn without_a_rate_operations_are_due_at_once_until_the_count_or_the_time_runs_out() {
        let (counted, timed) =
            (Schedule::new(SECOND, None, Some(2)), Schedule::new(SECOND, None, None));
        let now = counted.started + Duration::from_millis(5);
        assert_eq!([(); 3].map(|()| counted.next_due(now)), [Some(now), Some(now), None]);
        let late = timed.started + timed.duration;
        assert_eq!([(); 2].map(|()| timed.next_due(late)), [Some(late), None]);
    }
}
