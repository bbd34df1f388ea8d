//! Judges each figure of a run against that of an earlier one.

use super::MetricVerdict::{Improved, Inconclusive, Regressed, Steady, Unjudged};
use super::comparison::percent;
use super::interval::{MIN_ROUNDS, ratio_interval};
use super::measurement::MIN_OPERATIONS;
use super::{Bottleneck, Measurement, Metric, MetricChange, MetricVerdict, Round, Workload};

/// With fewer samples, p99 is a handful of them and mostly noise.
const SAMPLES_FOR_P99: u64 = 1_000;
/// Operations whose sizes differ by more than this factor are not the same work.
const MAX_SIZE_RATIO: f64 = 1.25;
/// On a machine that is less free than this, p99 is the time slice of its scheduler.
const QUIET_MACHINE: f64 = 0.9;

impl Metric {
    /// The figure, if it can be compared. Otherwise what is wrong with the run.
    pub(super) fn of(self, measured: &Measurement) -> Result<f64, &'static str> {
        let figure = match self {
            Self::Throughput => measured.items_per_s,
            Self::P50 => measured.latency().map(|latency| latency.p50 as f64),
            Self::P99 => measured.latency().map(|latency| latency.p99 as f64),
        };
        // A report from before there were rounds gives figures for a sample of any size.
        let figure = figure.filter(|_| measured.operations >= MIN_OPERATIONS);
        match figure.ok_or("has too small a sample")? {
            _ if (1..MIN_ROUNDS).contains(&measured.rounds.len()) => Err("has too few rounds"),
            figure => Ok(figure),
        }
    }

    fn in_round(self, round: &Round) -> f64 {
        match self {
            Self::Throughput => round.items_per_s(),
            Self::P50 => round.p50_us as f64,
            Self::P99 => round.p99_us as f64,
        }
    }
}

/// Two measurements of one workload, and what they are judged under.
pub(super) struct MeasurementPair<'a> {
    pub workload: Workload,
    pub connections: Option<usize>,
    pub earlier: &'a Measurement,
    pub now: Option<&'a Measurement>,
    /// How free this machine was: earlier, and now.
    pub machine_free: (f64, f64),
    pub threshold_percent: f64,
}

impl MeasurementPair<'_> {
    pub fn changes(&self) -> impl Iterator<Item = MetricChange> {
        let has_tail = |measured: &Measurement| measured.latency_us.samples >= SAMPLES_FOR_P99;
        let judges_p99 = has_tail(self.earlier) && self.now.is_some_and(has_tail);
        let metrics = [Metric::Throughput, Metric::P50].into_iter();
        metrics.chain(judges_p99.then_some(Metric::P99)).map(|metric| self.change(metric))
    }

    fn change(&self, metric: Metric) -> MetricChange {
        let unjudged = |finding, reason: Option<String>| MetricChange {
            workload: self.workload,
            connections: self.connections,
            metric,
            earlier: None,
            now: None,
            interval_percent: None,
            finding,
            reason,
        };
        let before = match metric.of(self.earlier) {
            Ok(figure) => figure,
            Err(flaw) => return unjudged(Unjudged, Some(format!("the earlier run {flaw}"))),
        };
        let Some(now) = self.now else {
            let change = unjudged(Inconclusive, Some("this run did not measure it".to_owned()));
            return MetricChange { earlier: Some(before), ..change };
        };
        let after = match metric.of(now) {
            Ok(figure) => figure,
            Err(flaw) => return unjudged(Inconclusive, Some(format!("this run {flaw}"))),
        };
        let interval = self.interval(metric, now, after / before);
        let (finding, reason) = match self.judge(metric, now, interval) {
            Ok(finding) => (finding, None),
            // A tail seldom holds still, and would leave most comparisons open.
            Err(doubt) if metric == Metric::P99 => (Unjudged, Some(doubt.to_owned())),
            Err(doubt) => (Inconclusive, Some(doubt.to_owned())),
        };
        let interval_percent = Some(interval).filter(|(low, high)| (low + high).is_finite());
        let (earlier, now) = (Some(before), Some(after));
        MetricChange { earlier, now, interval_percent, ..unjudged(finding, reason) }
    }

    /// In percent. `overall` is the ratio of the two runs' figures.
    fn interval(&self, metric: Metric, now: &Measurement, overall: f64) -> (f64, f64) {
        let rounds = |measured: &Measurement| -> Vec<f64> {
            measured.rounds.iter().map(|round| metric.in_round(round)).collect()
        };
        let (low, high) = match (rounds(self.earlier), rounds(now)) {
            (_, now) if now.is_empty() => (overall, overall),
            // A run that has no rounds is taken to have varied as much as this one.
            (earlier, now) if earlier.is_empty() => {
                let (low, high) = ratio_interval(&now, &now);
                (overall * low, overall * high)
            }
            (earlier, now) => ratio_interval(&earlier, &now),
        };
        // A load needs both the client and the server to run, so it can lose the machine's share twice over.
        let speed = (self.machine_free.1 / self.machine_free.0).powi(2);
        let machine = if metric == Metric::Throughput { speed } else { 1.0 / speed };
        // Ranks overlook a stall in a few rounds, which the overall figure shows.
        (
            percent(low.min(overall) / machine.max(1.0)),
            percent(high.max(overall) / machine.min(1.0)),
        )
    }

    /// An error says why the runs cannot tell.
    fn judge(
        &self,
        metric: Metric,
        now: &Measurement,
        (low, high): (f64, f64),
    ) -> Result<MetricVerdict, &'static str> {
        let (least_gain, most_gain) =
            if metric == Metric::Throughput { (low, high) } else { (-high, -low) };
        let size = |measured: &Measurement| measured.items as f64 / measured.operations as f64;
        let is_same_work =
            (1.0 / MAX_SIZE_RATIO..=MAX_SIZE_RATIO).contains(&(size(now) / size(self.earlier)));
        let was_busy = self.machine_free.0.min(self.machine_free.1) < QUIET_MACHINE;
        let threshold = self.threshold_percent;
        match now.limited_by {
            _ if !is_same_work => Err("an operation brought another number of events"),
            _ if self.earlier.limited_by == Some(Bottleneck::RateLimit) => {
                Err("the earlier run was throttled")
            }
            _ if least_gain > threshold => Ok(Improved),
            _ if least_gain >= -threshold => Ok(Steady),
            Some(Bottleneck::RateLimit) => Err("this run was throttled"),
            _ if most_gain < -threshold && !(was_busy && metric == Metric::P99) => {
                let is_the_clients = now.limited_by == Some(Bottleneck::Client);
                if is_the_clients { Err("the client was the limit") } else { Ok(Regressed) }
            }
            _ if was_busy => Err("this machine was busy"),
            _ => Err("the interval spans the threshold"),
        }
    }
}
