//! Counts and times operations. Each connection has a recorder of its own, and they are added up after each round.

use std::time::{Duration, Instant};

use super::LatencyHistogram;

#[derive(Default)]
pub(super) struct Recorder {
    pub latencies: LatencyHistogram,
    pub operations: u64,
    pub items: u64,
    pub bytes: u64,
    /// Whether a rate limit has held one of the operations back.
    pub was_held_back: bool,
}

/// An answer, once it is complete.
pub(super) struct Arrival {
    pub at: Instant,
    /// How much of the time until then went on a rate limit.
    pub held_back: Duration,
    pub bytes: usize,
}

impl Arrival {
    pub fn now(held_back: Duration, bytes: usize) -> Self {
        Self { at: Instant::now(), held_back, bytes }
    }
}

impl Recorder {
    /// Notes the answer to a request that was to be sent at `due`.
    pub fn record(&mut self, due: Instant, arrival: &Arrival, items: usize) {
        self.latencies.record(arrival.at.saturating_duration_since(due + arrival.held_back), 1);
        self.items += items as u64;
        self.bytes += arrival.bytes as u64;
        self.was_held_back |= !arrival.held_back.is_zero();
    }

    pub fn add(&mut self, other: &Self) {
        self.latencies.add(&other.latencies);
        self.operations += other.operations;
        self.items += other.items;
        self.bytes += other.bytes;
        self.was_held_back |= other.was_held_back;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recorders_add_up_to_one_distribution_without_the_waits_for_a_rate_limit() {
        let (due, mut recorders) = (Instant::now(), [Recorder::default(), Recorder::default()]);
        for micros in 1..=1_000 {
            let held_back = Duration::from_secs(micros % 2);
            let at = due + held_back + Duration::from_micros(micros);
            recorders[micros as usize % 2].record(due, &Arrival { at, held_back, bytes: 10 }, 3);
        }
        let [mut sum, other] = recorders;
        sum.add(&other);
        assert_eq!((sum.items, sum.bytes, sum.was_held_back), (3_000, 10_000, true));
        let latency = sum.latencies.percentiles();
        assert_eq!([latency.p50, latency.p99, latency.p99_9, latency.max], [500, 990, 999, 1_000]);
    }
}
