//! Compares a run with an earlier one.

use std::str::FromStr;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::MetricVerdict::{Improved, Inconclusive, Regressed, Steady, Unjudged};
use super::results::SCHEMA_VERSION;
use super::{
    BenchPlan, BenchReport, Bottleneck, Comparison, Measurement, Metric, MetricChange, Workload,
};

/// A figure from fewer operations is chance, and no standard for a later run.
const MIN_OPERATIONS: u64 = 20;
/// With fewer samples, p99 is a handful of them and mostly noise.
const SAMPLES_FOR_P99: u64 = 1_000;
/// Operations whose sizes differ by more than this factor are not the same work.
const MAX_SIZE_RATIO: f64 = 1.25;

/// The JSON report of an earlier run.
pub struct EarlierReport(BenchReport);

impl FromStr for EarlierReport {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let json: Value =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is not JSON")?;
        ensure!(json["workloads"].is_array(), "it was not written by `bench --json`");
        let version = &json["schema_version"];
        ensure!(
            *version == SCHEMA_VERSION,
            "it has schema version {version}, and this release reads version {SCHEMA_VERSION}"
        );
        Ok(Self(serde_json::from_value(json)?))
    }
}

impl EarlierReport {
    /// Refuses, before it costs anything, a run whose figures would not mean what these do.
    pub fn check_comparable(&self, plan: &BenchPlan, embedded: bool) -> anyhow::Result<()> {
        let Self(earlier) = self;
        let conditions = |load, embedded: bool, simulated: bool, debug: bool| {
            let mut all = json!(load);
            all["embedded"] = embedded.into();
            all["simulated_model"] = simulated.into();
            all["debug_build"] = debug.into();
            all
        };
        let (target, simulated) = (&earlier.target, plan.capabilities.simulated_model);
        let then =
            conditions(&earlier.load, target.embedded, target.simulated_model, earlier.debug_build);
        let now = conditions(&plan.load, embedded, simulated, cfg!(debug_assertions));
        let differences: Vec<_> = (then.as_object().into_iter().flatten())
            .filter(|&(name, value)| now[name] != *value)
            .map(|(name, value)| format!("{name} was {value} and is {}", now[name]))
            .collect();
        ensure!(differences.is_empty(), "{}", differences.join("; "));
        let mut shared = plan.workloads.iter().filter_map(|&each| earlier.measurement(each));
        ensure!(
            shared.any(|measured| measured.operations >= MIN_OPERATIONS),
            "it measured none of these workloads over {MIN_OPERATIONS} operations or more"
        );
        Ok(())
    }

    /// Adds the comparison to the run, and with it perhaps another exit status.
    pub fn add_comparison(&self, run: &mut BenchReport, threshold_percent: f64) {
        let mut changes = Vec::new();
        for result in &run.workloads {
            if let Some(earlier) = self.0.measurement(result.workload) {
                let now = result.measurement.as_ref();
                changes.extend(compare(result.workload, earlier, now, threshold_percent));
            }
        }
        run.comparison =
            Some(Comparison { earlier_started_at: self.0.started_at, threshold_percent, changes });
        run.set_exit_status();
    }
}

impl Metric {
    fn of(self, measured: &Measurement) -> Option<f64> {
        let latency = &measured.latency_us;
        match self {
            Self::Throughput => Some(measured.items_per_s),
            Self::P50 => Some(latency.p50 as f64),
            Self::P99 => (latency.samples >= SAMPLES_FOR_P99).then_some(latency.p99 as f64),
        }
    }
}

fn compare(
    workload: Workload,
    earlier: &Measurement,
    now: Option<&Measurement>,
    threshold: f64,
) -> Vec<MetricChange> {
    let change = |metric: Metric| {
        let (before, after) = (metric.of(earlier)?, now.and_then(|now| metric.of(now)));
        let (finding, reason) = match now {
            _ if earlier.operations < MIN_OPERATIONS => (Unjudged, Some("too few operations")),
            None if metric == Metric::Throughput => {
                (Inconclusive, Some("this run did not measure it"))
            }
            None => return None,
            Some(now) => {
                let sign = if metric == Metric::Throughput { 1.0 } else { -1.0 };
                let gain = (after? / before - 1.0) * 100.0 * sign;
                match why_inconclusive(earlier, now, gain < -threshold) {
                    Some(why) => (Inconclusive, Some(why)),
                    None if gain < -threshold => (Regressed, None),
                    None if gain > threshold => (Improved, None),
                    None => (Steady, None),
                }
            }
        };
        let reason = reason.map(str::to_owned);
        Some(MetricChange { workload, metric, earlier: before, now: after, finding, reason })
    };
    [Metric::Throughput, Metric::P50, Metric::P99].into_iter().filter_map(change).collect()
}

/// Why a difference cannot be put down to the server's speed.
fn why_inconclusive(
    earlier: &Measurement,
    now: &Measurement,
    is_worse: bool,
) -> Option<&'static str> {
    let size = |measured: &Measurement| measured.items as f64 / measured.operations as f64;
    if !(1.0 / MAX_SIZE_RATIO..=MAX_SIZE_RATIO).contains(&(size(now) / size(earlier))) {
        return Some("an operation brought another number of events");
    }
    match now.limited_by {
        _ if earlier.limited_by == Bottleneck::RateLimit => Some("the earlier run was throttled"),
        Bottleneck::RateLimit if is_worse => Some("this run was throttled"),
        Bottleneck::Client if is_worse => Some("the client was the limit"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::bench::{Latency, MetricVerdict};

    fn measured(items_per_s: f64, micros: u64, samples: u64) -> Measurement {
        let latency_us = Latency { samples, p50: 100, p99: micros, ..Latency::default() };
        let (operations, items) = (MIN_OPERATIONS, 1_000);
        Measurement { operations, items, items_per_s, latency_us, ..Measurement::default() }
    }

    #[test]
    fn a_handful_of_operations_is_no_standard() {
        let earlier = Measurement { operations: 3, ..measured(100.0, 100, 3) };
        let now = Measurement { items_per_s: 10.0, ..earlier.clone() };
        let changes = compare(Workload::Produce, &earlier, Some(&now), 20.0);
        assert_eq!(changes.iter().map(|change| change.finding).collect::<Vec<_>>(), [Unjudged; 2]);
    }

    #[rstest]
    #[case::within_the_threshold(Some(measured(81.0, 1_190, 1_000)), &[Steady, Steady, Steady])]
    #[case::slower(Some(measured(79.0, 1_210, 1_000)), &[Regressed, Steady, Regressed])]
    #[case::faster(Some(measured(121.0, 790, 1_000)), &[Improved, Steady, Improved])]
    #[case::too_few_samples_for_p99(Some(measured(100.0, 9_000, 999)), &[Steady, Steady])]
    #[case::by_the_clients_fault(
        Some(Measurement { limited_by: Bottleneck::Client, ..measured(50.0, 1_000, 1_000) }),
        &[Inconclusive, Steady, Steady]
    )]
    #[case::other_work(Some(Measurement { items: 500, ..measured(100.0, 0, 1) }), &[Inconclusive; 2])]
    #[case::not_measured(None, &[Inconclusive])]
    fn each_metric_is_held_to_the_threshold(
        #[case] now: Option<Measurement>,
        #[case] expected: &[MetricVerdict],
    ) {
        let changes = compare(Workload::Replay, &measured(100.0, 1_000, 1_000), now.as_ref(), 20.0);
        assert_eq!(changes.iter().map(|change| change.finding).collect::<Vec<_>>(), expected);
    }
}
