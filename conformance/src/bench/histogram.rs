//! The distribution of latencies, to three significant digits.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// The curve has this many points for each further nine in 0.9, 0.99, 0.999.
const POINTS_PER_NINE: f64 = 10.0;

pub struct LatencyHistogram(Histogram<u64>);

/// In microseconds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Latency {
    pub samples: u64,
    pub p50: u64,
    pub p99: u64,
    pub p99_9: u64,
    pub max: u64,
    /// Pairs of a quantile and its latency, as far into the tail as the samples reach.
    pub curve: Vec<(f64, u64)>,
}

impl Default for LatencyHistogram {
    fn default() -> Self {
        Self(Histogram::new(3).expect("the precision is within bounds"))
    }
}

impl LatencyHistogram {
    pub fn record(&mut self, latency: Duration, samples: u64) {
        self.0.record_n(latency.as_micros() as u64, samples).expect("the histogram grows to fit");
    }

    pub fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("the histogram grows to fit");
    }

    pub fn percentiles(&self) -> Latency {
        let (samples, at) = (self.0.len(), |quantile| self.0.value_at_quantile(quantile));
        let points = ((samples as f64).log10() * POINTS_PER_NINE) as u32;
        let quantile = |point| 1.0 - 0.1_f64.powf(f64::from(point) / POINTS_PER_NINE);
        let curve = (0..=points).map(quantile).map(|quantile| (quantile, at(quantile))).collect();
        Latency { samples, p50: at(0.5), p99: at(0.99), p99_9: at(0.999), max: self.0.max(), curve }
    }
}
