//! Counts and times operations. Each connection has a recorder of its own, and they are added up at the end.

use std::time::{Duration, Instant};

use super::{LatencyHistogram, Measurement};

const TIMELINE_INTERVALS: u32 = 30;
/// An operation may end long after the load is over.
const MAX_INTERVALS: usize = 2_000;

pub(super) struct Recorder {
    started: Instant,
    interval: Duration,
    latencies: LatencyHistogram,
    items_by_interval: Vec<f64>,
    /// When the latest operation was in fact begun.
    begun: Instant,
    items: u64,
    pub operations: u64,
    bytes: u64,
}

impl Recorder {
    pub fn new(started: Instant, duration: Duration) -> Self {
        Self {
            started,
            interval: (duration / TIMELINE_INTERVALS).max(Duration::from_millis(1)),
            latencies: LatencyHistogram::default(),
            items_by_interval: Vec::new(),
            begun: started,
            items: 0,
            operations: 0,
            bytes: 0,
        }
    }

    pub fn begin(&mut self, now: Instant) {
        self.begun = now;
        self.operations += 1;
    }

    /// Notes an answer that was complete at `arrived`, to a request that was to be sent at `due`.
    pub fn record(&mut self, due: Instant, arrived: Instant, items: usize, bytes: usize) {
        self.latencies.record(arrived.saturating_duration_since(due), 1);
        self.spread(items as f64, arrived);
        self.items += items as u64;
        self.bytes += bytes as u64;
    }

    pub fn add(&mut self, other: &Self) {
        self.latencies.add(&other.latencies);
        for (index, items) in other.items_by_interval.iter().enumerate() {
            *self.interval_at(index) += items;
        }
        self.operations += other.operations;
        self.items += other.items;
        self.bytes += other.bytes;
    }

    pub fn measurement(&self, elapsed: Duration) -> Measurement {
        let (items, interval) = (self.items, self.interval.as_secs_f64());
        // The last interval was cut short, and would read as a fall.
        let whole = (elapsed.div_duration_f64(self.interval) as usize).min(MAX_INTERVALS);
        let point = |(items, nth): (&f64, u32)| (f64::from(nth) * interval, items / interval);
        Measurement {
            elapsed_s: elapsed.as_secs_f64(),
            operations: self.operations,
            items,
            items_per_s: items as f64 / elapsed.as_secs_f64(),
            bytes: self.bytes,
            latency_us: self.latencies.percentiles(),
            timeline: self.items_by_interval.iter().take(whole).zip(1..).map(point).collect(),
            ..Measurement::default()
        }
    }

    /// Shares the items among the intervals that the operation took, or else long operations would plot as spikes.
    fn spread(&mut self, items: f64, arrived: Instant) {
        let [from, to] = [self.begun, arrived].map(|instant| {
            (instant - self.started).div_duration_f64(self.interval).min(MAX_INTERVALS as f64)
        });
        for index in from as usize..=to as usize {
            let overlap = to.min(index as f64 + 1.0) - from.max(index as f64);
            *self.interval_at(index) +=
                if to > from { items * overlap / (to - from) } else { items };
        }
    }

    fn interval_at(&mut self, index: usize) -> &mut f64 {
        if index >= self.items_by_interval.len() {
            self.items_by_interval.resize(index + 1, 0.0);
        }
        &mut self.items_by_interval[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_operation_is_timed_from_when_it_was_due_and_plotted_where_it_ran() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs_f64(seconds);
        let mut recorder = Recorder::new(start, Duration::from_secs(TIMELINE_INTERVALS.into()));
        recorder.begin(at(1.5));
        recorder.record(start, at(3.5), 100, 0);
        let measured = recorder.measurement(Duration::from_secs(4));
        assert_eq!(measured.timeline, [(1.0, 0.0), (2.0, 25.0), (3.0, 50.0), (4.0, 25.0)]);
        assert_eq!(measured.latency_us.max / 10_000, 350);
    }

    #[test]
    fn recorders_add_up_to_one_distribution_and_one_rate() {
        let (start, duration) = (Instant::now(), Duration::from_secs(2));
        let mut recorders = [Recorder::new(start, duration), Recorder::new(start, duration)];
        for micros in 1..=1_000 {
            recorders[micros as usize % 2].record(
                start,
                start + Duration::from_micros(micros),
                3,
                10,
            );
        }
        let [mut sum, other] = recorders;
        sum.add(&other);
        let Measurement { items_per_s, bytes, latency_us: latency, .. } = sum.measurement(duration);
        assert_eq!((items_per_s, bytes), (1_500.0, 10_000));
        assert_eq!([latency.p50, latency.p99, latency.p99_9, latency.max], [500, 990, 999, 1_000]);
    }
}
