//! An axis of a chart: where a value is drawn, and its round ticks.

pub type Span = (f64, f64);

const MAX_INTERVALS: f64 = 5.0;

pub struct Axis {
    range: Span,
    /// Where the two ends of the range are drawn.
    pub edges: Span,
    /// Where each is drawn, and its label.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// Covers `low` to `high` in whole steps.
    pub fn new(edges: Span, (low, high): Span, step: f64, label: fn(f64) -> String) -> Self {
        let first = (low / step).floor() as i32;
        let last = ((high / step - 1e-9).ceil() as i32).max(first + 1);
        let value = |tick| f64::from(tick) * step;
        let ticks = (first..=last).map(value).map(|at| (at, trim_zeros(&label(at))));
        Self::with_ticks(edges, (value(first), value(last)), ticks)
    }

    pub fn with_ticks(
        edges: Span,
        range: Span,
        ticks: impl Iterator<Item = (f64, String)>,
    ) -> Self {
        let axis = Self { range, edges, ticks: Vec::new() };
        Self { ticks: ticks.map(|(value, label)| (axis.place(value), label)).collect(), ..axis }
    }

    /// From zero, in steps of 1, 2 or 5 times a power of ten.
    pub fn linear(edges: Span, high: f64, label: fn(f64) -> String) -> Self {
        let least = if high > 0.0 { high / MAX_INTERVALS } else { 1.0 };
        let power = 10_f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= least).unwrap_or(10.0);
        Self::new(edges, (0.0, high), step * power, label)
    }

    pub fn place(&self, value: f64) -> f64 {
        let share = (value - self.range.0) / (self.range.1 - self.range.0);
        ((self.edges.0 + share * (self.edges.1 - self.edges.0)) * 10.0).round() / 10.0
    }
}

/// For a round number on an axis: `2.5 ms`, not `2.50 ms`.
pub fn trim_zeros(figure: &str) -> String {
    let digits = figure.trim_end_matches(|c: char| !c.is_ascii_digit());
    let trimmed = digits.trim_end_matches('0').trim_end_matches('.');
    let kept = if digits.contains('.') { trimmed } else { digits };
    format!("{kept}{}", &figure[digits.len()..])
}
