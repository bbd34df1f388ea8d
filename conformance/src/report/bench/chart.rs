//! A line chart or a bar chart, which displays as SVG.

use askama::Template;

use super::numbers::{amount, time};
use crate::bench::{Latency, Measurement, WorkloadResult};
use crate::report::axis::{Axis, Span, trim_zeros};

const WIDTH: f64 = 560.0;
/// The edges of the area inside a line chart's axes.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 536.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 204.0;
/// Bars leave room for their names on the left, and for their values on the right.
const BAR_EDGES: Span = (150.0, 505.0);
const BAR_SPACING: f64 = 18.0;

#[derive(Template)]
#[template(path = "bench/chart.svg")]
pub struct Chart {
    title: String,
    x: Axis,
    y: Axis,
    lines: Vec<Line>,
    has_bars: bool,
}

struct Line {
    /// For the legend, if there are several.
    name: Option<&'static str>,
    points: Vec<Point>,
}

struct Point {
    x: f64,
    y: f64,
    /// Shown under the pointer, or beside a bar.
    label: String,
    /// Always shown.
    caption: Option<String>,
}

impl Chart {
    /// None if it has no throughput.
    pub(super) fn throughput(measured: &Measurement, unit: &str) -> Option<Self> {
        let intervals = &measured.timeline;
        let &(end, _) = intervals.last()?;
        let seconds = |at: f64| if at == 0.0 { "0".to_owned() } else { time(at * 1e6) };
        let x = Axis::linear((LEFT, RIGHT), end, seconds);
        let y = Axis::linear((BOTTOM, TOP), peak_of(intervals), amount);
        let points = intervals.iter().map(|&(at, rate)| {
            (at, rate, format!("{} {unit}/s at {}", amount(rate), time(at * 1e6)))
        });
        Some(Self::new(format!("Throughput round by round, in {unit} a second"), x, y, points))
    }

    /// Both axes are logarithmic, so that the tail has as much room as the median.
    pub(super) fn latency(latency: &Latency) -> Self {
        let nines = |quantile: f64| -(1.0 - quantile).log10();
        let &(_, fastest) = latency.curve.first().unwrap_or(&(0.0, 1));
        let &(last_quantile, slowest) = latency.curve.last().unwrap_or(&(0.0, 1));
        let x = Axis::new((LEFT, RIGHT), (0.0, nines(last_quantile)), 1.0, percentile);
        let y = latency_axis(fastest, slowest);
        let points = latency.curve.iter().map(|&(quantile, micros)| {
            let label = format!("{}: {}", percentile(nines(quantile)), time(micros as f64));
            (nines(quantile), decades(micros), label)
        });
        Self::new("Latency by percentile".to_owned(), x, y, points)
    }

    /// Latency against throughput, and throughput against connections, from the results of one workload. None unless
    /// several of them have a throughput.
    pub(super) fn across_connections(results: &[WorkloadResult]) -> Option<[Self; 2]> {
        let figures = results.iter().filter_map(|result| {
            let measured = result.measurement.as_ref()?;
            Some((format!("×{}", result.connections?), measured.items_per_s?, &measured.latency_us))
        });
        let figures = Some(Vec::from_iter(figures)).filter(|figures| figures.len() > 1)?;
        let unit = results[0].workload.unit();
        let rates: Vec<_> = figures.iter().map(|(name, rate, _)| (name.as_str(), *rate)).collect();
        let x = Axis::linear((LEFT, RIGHT), peak_of(&rates), amount);
        let latencies = || figures.iter().flat_map(|(_, _, latency)| [latency.p50, latency.p99]);
        let y = latency_axis(latencies().min()?, latencies().max()?);
        let line = |name, percentile: fn(&Latency) -> u64| {
            let points = figures.iter().map(|(connections, rate, latency)| {
                let micros = percentile(latency);
                let label = format!("{} {unit}/s, {name} {}", amount(*rate), time(micros as f64));
                let caption = (name == "p50").then(|| connections.clone());
                Point { x: x.place(*rate), y: y.place(decades(micros)), label, caption }
            });
            Line { name: Some(name), points: points.collect() }
        };
        let lines = vec![line("p50", |latency| latency.p50), line("p99", |latency| latency.p99)];
        let title = format!("Latency against throughput, in {unit} a second");
        let bars = Self::bars(&format!("Throughput by connections, in {unit} a second"), &rates);
        Some([Self { title, x, y, lines, has_bars: false }, bars])
    }

    /// A bar for each name and its rate a second. The first is highlighted.
    pub fn bars(title: &str, rates: &[(&str, f64)]) -> Self {
        let (rows, count) = ((0..).map(f64::from).zip(rates), rates.len() as f64);
        let x = Axis::linear(BAR_EDGES, peak_of(rates), amount);
        let names = rows.clone().map(|(row, &(name, _))| (row, name.to_owned()));
        let y = Axis::with_ticks((TOP + count * BAR_SPACING, TOP), (count - 0.5, -0.5), names);
        let points = rows.map(|(row, &(_, rate))| (rate, row, format!("{}/s", amount(rate))));
        Self { has_bars: true, ..Self::new(title.to_owned(), x, y, points) }
    }

    /// One SVG file, with the charts below each other.
    pub fn stack(charts: impl Iterator<Item = Self>) -> String {
        let (mut body, mut height) = (String::new(), 0.0);
        for chart in charts {
            body += &format!("<g transform=\"translate(0 {height})\">\n{chart}\n</g>\n");
            height += chart.height();
        }
        let size = format!(r#"width="{WIDTH}" height="{height}""#);
        let root = format!(r#"<svg xmlns="http://www.w3.org/2000/svg" {size}>"#);
        format!("{root}\n<rect {size} fill=\"#fff\"/>\n{body}</svg>\n")
    }

    fn new(
        title: String,
        x: Axis,
        y: Axis,
        data: impl Iterator<Item = (f64, f64, String)>,
    ) -> Self {
        let place = |(across, up, label)| Point {
            x: x.place(across),
            y: y.place(up),
            label,
            caption: None,
        };
        let lines = vec![Line { name: None, points: data.map(place).collect() }];
        Self { title, x, y, lines, has_bars: false }
    }

    fn height(&self) -> f64 {
        self.y.edges.0 + 26.0
    }
}

fn peak_of<T>(rates: &[(T, f64)]) -> f64 {
    rates.iter().map(|(_, rate)| *rate).fold(0.0, f64::max)
}

/// Upright and logarithmic. Place [`decades`] on it.
fn latency_axis(fastest: u64, slowest: u64) -> Axis {
    let powers = (decades(fastest), decades(slowest));
    Axis::new((BOTTOM, TOP), powers, 1.0, |power| time(10_f64.powf(power)))
}

fn decades(micros: u64) -> f64 {
    (micros.max(1) as f64).log10()
}

/// `p99.9` for three nines.
fn percentile(nines: f64) -> String {
    let decimals = (nines - 1.0).max(0.0) as usize;
    trim_zeros(&format!("p{:.decimals$}", 100.0 * (1.0 - 0.1_f64.powf(nines))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<&str> {
        axis.ticks.iter().map(|(_, label)| label.as_str()).collect()
    }

    #[test]
    fn axes_have_round_ticks_and_hold_every_point() {
        let chart = Chart::latency(&Latency {
            curve: vec![(0.0, 250), (0.9, 1_000), (0.999, 10_000)],
            ..Latency::default()
        });
        assert_eq!(labels(&chart.x), ["p0", "p90", "p99", "p99.9"]);
        assert_eq!(labels(&chart.y), ["100 µs", "1 ms", "10 ms"]);
        let last = &chart.lines[0].points[2];
        assert_eq!((last.x, last.y), (RIGHT, TOP));

        let timeline = vec![(0.5, 0.0), (1.0, 1.7e6)];
        let measured = Measurement { timeline, ..Measurement::default() };
        let chart = Chart::throughput(&measured, "events").unwrap();
        assert_eq!(labels(&chart.y), ["0", "500k", "1M", "1.5M", "2M"]);
        assert_eq!(chart.lines[0].points[0].y, BOTTOM);
    }
}
