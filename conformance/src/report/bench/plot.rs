//! The geometry of a line plot. The template draws it, as inline SVG.

use super::figures::{amount, terse, time};
use crate::bench::{Latency, Measurement};

/// The edges of the area inside the axes, in a view box of 560 by 210.
pub const LEFT: f64 = 56.0;
pub const RIGHT: f64 = 536.0;
pub const TOP: f64 = 10.0;
pub const BOTTOM: f64 = 184.0;
const MAX_INTERVALS: f64 = 5.0;

pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub points: Vec<Point>,
}

pub struct Point {
    pub x: f64,
    pub y: f64,
    pub label: String,
}

pub struct Axis {
    range: (f64, f64),
    edges: (f64, f64),
    /// Positions in the view box, and their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Covers `low` to `high` in whole steps.
    fn new(
        edges: (f64, f64),
        low: f64,
        high: f64,
        step: f64,
        label: impl Fn(f64) -> String,
    ) -> Self {
        let first = (low / step).floor() as i32;
        let last = ((high / step - 1e-9).ceil() as i32).max(first + 1);
        let value = |tick| f64::from(tick) * step;
        let axis = Self { range: (value(first), value(last)), edges, ticks: Vec::new() };
        Self {
            ticks: (first..=last).map(value).map(|at| (axis.place(at), label(at))).collect(),
            ..axis
        }
    }

    /// From zero, in steps of 1, 2 or 5 times a power of ten.
    fn linear(edges: (f64, f64), high: f64, label: impl Fn(f64) -> String) -> Self {
        let least = if high > 0.0 { high / MAX_INTERVALS } else { 1.0 };
        let power = 10_f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0);
        Self::new(edges, 0.0, high, step * power, label)
    }

    fn place(&self, value: f64) -> f64 {
        let share = (value - self.range.0) / (self.range.1 - self.range.0);
        ((self.edges.0 + share * (self.edges.1 - self.edges.0)) * 10.0).round() / 10.0
    }
}

impl Plot {
    pub fn throughput(measured: &Measurement, unit: &str) -> Self {
        // A run that ended within its first slice has only its mean.
        let whole = [(measured.elapsed_s, measured.items_per_s)];
        let slices = if measured.timeline.is_empty() { &whole[..] } else { &measured.timeline };
        let (end, peak) =
            slices.iter().fold((0.0, 0.0), |(_, peak), &(at, rate)| (at, rate.max(peak)));
        let x = Axis::linear((LEFT, RIGHT), end, |at| {
            if at == 0.0 { "0".to_owned() } else { terse(&time(at * 1e6)) }
        });
        let y = Axis::linear((BOTTOM, TOP), peak, |rate| terse(&amount(rate)));
        let points = slices.iter().map(|&(at, rate)| {
            (at, rate, format!("{} {unit}/s at {}", amount(rate), time(at * 1e6)))
        });
        Self::new(format!("Throughput over time, in {unit} a second"), x, y, points)
    }

    /// Both axes are logarithmic, so that the tail has as much room as the median.
    pub fn latency(latency: &Latency) -> Self {
        let nines = |quantile: f64| -(1.0 - quantile).log10();
        let decades = |micros: u64| (micros.max(1) as f64).log10();
        let (first, last) = (latency.curve.first(), latency.curve.last());
        let ((_, fastest), (reach, slowest)) =
            (*first.unwrap_or(&(0.0, 1)), *last.unwrap_or(&(0.0, 1)));
        let x = Axis::new((LEFT, RIGHT), 0.0, nines(reach), 1.0, percentile);
        let y = Axis::new((BOTTOM, TOP), decades(fastest), decades(slowest), 1.0, |power| {
            terse(&time(10_f64.powf(power)))
        });
        let points = latency.curve.iter().map(|&(quantile, micros)| {
            let label = format!("{}: {}", percentile(nines(quantile)), time(micros as f64));
            (nines(quantile), decades(micros), label)
        });
        Self::new("Latency by percentile".to_owned(), x, y, points)
    }

    fn new(
        title: String,
        x: Axis,
        y: Axis,
        values: impl Iterator<Item = (f64, f64, String)>,
    ) -> Self {
        let points = values
            .map(|(across, up, label)| Point { x: x.place(across), y: y.place(up), label })
            .collect();
        Self { title, x, y, points }
    }
}

/// `p99.9` for three nines.
fn percentile(nines: f64) -> String {
    let decimals = (nines - 1.0).max(0.0) as usize;
    terse(&format!("p{:.decimals$}", 100.0 * (1.0 - 0.1_f64.powf(nines))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn axes_have_round_ticks_and_hold_every_point() {
        let plot = Plot::latency(&Latency {
            curve: vec![(0.0, 250), (0.9, 1_000), (0.999, 10_000)],
            ..Latency::default()
        });
        assert_eq!(labels(&plot.x), ["p0", "p90", "p99", "p99.9"]);
        assert_eq!(labels(&plot.y), ["100 µs", "1 ms", "10 ms"]);
        assert_eq!((plot.points[2].x, plot.points[2].y), (RIGHT, TOP));

        let timeline = vec![(0.5, 0.0), (1.0, 1.7e6)];
        let plot = Plot::throughput(&Measurement { timeline, ..Measurement::default() }, "events");
        assert_eq!(labels(&plot.y), ["0", "500k", "1M", "1.5M", "2M"]);
        assert_eq!(plot.points[0].y, BOTTOM);
    }
}
