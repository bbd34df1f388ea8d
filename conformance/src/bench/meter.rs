//! Counts and times operations. Each connection has a meter of its own, and they are added up at the end.

use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::{Latency, Measurement};

const SIGNIFICANT_DIGITS: u8 = 3;
const SLICES_PER_WINDOW: u32 = 30;
/// An operation may end long after its window.
const MAX_SLICES: usize = 2_000;
/// The curve has this many points for each further nine in 0.9, 0.99, 0.999.
const POINTS_PER_NINE: f64 = 10.0;

pub(super) struct Meter {
    started: Instant,
    slice: Duration,
    micros: Histogram<u64>,
    items_by_slice: Vec<f64>,
    /// When the latest operation was in fact begun.
    begun: Instant,
    items: u64,
    pub operations: u64,
    bytes: u64,
}

impl Meter {
    pub fn new(started: Instant, window: Duration) -> Self {
        Self {
            started,
            slice: (window / SLICES_PER_WINDOW).max(Duration::from_millis(1)),
            micros: Histogram::new(SIGNIFICANT_DIGITS).expect("the precision is within bounds"),
            items_by_slice: Vec::new(),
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
        let micros = arrived.saturating_duration_since(due).as_micros() as u64;
        self.micros.record(micros).expect("the histogram grows to fit");
        self.spread(items as f64, arrived);
        self.items += items as u64;
        self.bytes += bytes as u64;
    }

    pub fn add(&mut self, other: &Self) {
        self.micros.add(&other.micros).expect("the histogram grows to fit");
        for (index, items) in other.items_by_slice.iter().enumerate() {
            *self.slice_at(index) += items;
        }
        self.operations += other.operations;
        self.items += other.items;
        self.bytes += other.bytes;
    }

    pub fn measurement(&self, elapsed: Duration) -> Measurement {
        let (items, slice) = (self.items, self.slice.as_secs_f64());
        // The last slice was cut short, and would read as a fall.
        let whole = (elapsed.div_duration_f64(self.slice) as usize).min(MAX_SLICES);
        let slices = self.items_by_slice.iter().take(whole).zip(1..);
        Measurement {
            elapsed_s: elapsed.as_secs_f64(),
            operations: self.operations,
            items,
            items_per_s: items as f64 / elapsed.as_secs_f64(),
            bytes: self.bytes,
            latency_us: self.latency(),
            timeline: slices.map(|(&items, nth)| (f64::from(nth) * slice, items / slice)).collect(),
            ..Measurement::default()
        }
    }

    fn latency(&self) -> Latency {
        let (samples, at) = (self.micros.len(), |quantile| self.micros.value_at_quantile(quantile));
        let points = ((samples as f64).log10() * POINTS_PER_NINE) as u32;
        let quantiles =
            (0..=points).map(|point| 1.0 - 0.1_f64.powf(f64::from(point) / POINTS_PER_NINE));
        Latency {
            samples,
            p50: at(0.5),
            p99: at(0.99),
            p99_9: at(0.999),
            max: self.micros.max(),
            curve: quantiles.map(|quantile| (quantile, at(quantile))).collect(),
        }
    }

    /// Over the slices that the operation took, or else long operations would plot as spikes.
    fn spread(&mut self, items: f64, arrived: Instant) {
        let [from, to] = [self.begun, arrived].map(|instant| {
            (instant - self.started).div_duration_f64(self.slice).min(MAX_SLICES as f64)
        });
        for index in from as usize..=to as usize {
            let overlap = to.min(index as f64 + 1.0) - from.max(index as f64);
            *self.slice_at(index) += if to > from { items * overlap / (to - from) } else { items };
        }
    }

    fn slice_at(&mut self, index: usize) -> &mut f64 {
        if index >= self.items_by_slice.len() {
            self.items_by_slice.resize(index + 1, 0.0);
        }
        &mut self.items_by_slice[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_operation_is_timed_from_when_it_was_due_and_plotted_where_it_ran() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs_f64(seconds);
        let mut meter = Meter::new(start, Duration::from_secs(SLICES_PER_WINDOW.into()));
        meter.begin(at(1.5));
        meter.record(start, at(3.5), 100, 0);
        let measured = meter.measurement(Duration::from_secs(4));
        assert_eq!(measured.timeline, [(1.0, 0.0), (2.0, 25.0), (3.0, 50.0), (4.0, 25.0)]);
        assert_eq!(measured.latency_us.max / 10_000, 350);
    }

    #[test]
    fn meters_add_up_to_one_distribution_and_one_rate() {
        let (start, window) = (Instant::now(), Duration::from_secs(2));
        let mut meters = [Meter::new(start, window), Meter::new(start, window)];
        for micros in 1..=1_000 {
            meters[micros as usize % 2].record(start, start + Duration::from_micros(micros), 3, 10);
        }
        let [mut sum, other] = meters;
        sum.add(&other);
        let Measurement { items_per_s, bytes, latency_us: latency, .. } = sum.measurement(window);
        assert_eq!((items_per_s, bytes), (1_500.0, 10_000));
        assert_eq!([latency.p50, latency.p99, latency.p99_9, latency.max], [500, 990, 999, 1_000]);
    }
}
