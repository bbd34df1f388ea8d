//! Holds a run to an earlier one.

use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::results::SCHEMA_VERSION;
use super::{Bench, Benchmark, Limit, Measurement, Workload};

/// A figure from fewer operations is chance, and no standard for a later run.
const MIN_OPERATIONS: u64 = 20;
/// With fewer samples, p99 is a handful of them and mostly noise.
const SAMPLES_FOR_P99: u64 = 1_000;
/// Operations whose sizes differ by more than this factor are not the same work.
const SAME_WORK: f64 = 1.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub earlier_started_at: DateTime<Utc>,
    pub threshold_percent: f64,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub workload: Workload,
    pub metric: Metric,
    pub earlier: f64,
    /// None if this run did not measure the workload.
    pub now: Option<f64>,
    pub finding: Finding,
    /// Why it is inconclusive or unjudged.
    pub reason: Option<String>,
}

impl Change {
    pub fn percent(&self) -> Option<f64> {
        Some((self.now? / self.earlier - 1.0) * 100.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Metric {
    Throughput,
    P50,
    P99,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Finding {
    Steady,
    Improved,
    Regressed,
    Inconclusive,
    Unjudged,
}

/// The JSON report of an earlier run.
pub struct Earlier(Benchmark);

impl FromStr for Earlier {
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

impl Earlier {
    /// Refuses, before it costs anything, a run whose figures would not mean what these do.
    pub fn admit(&self, bench: &Bench, embedded: bool) -> anyhow::Result<()> {
        let Self(earlier) = self;
        let conditions = |load, embedded: bool, simulated: bool, debug: bool| {
            let setting =
                json!({"embedded": embedded, "simulated_model": simulated, "debug_build": debug});
            crate::setup::merged(json!(load), setting)
        };
        let target = &earlier.target;
        let then =
            conditions(&earlier.load, target.embedded, target.simulated_model, earlier.debug_build);
        let now = conditions(
            &bench.load,
            embedded,
            bench.capabilities.simulated_model,
            cfg!(debug_assertions),
        );
        let differences: Vec<_> = (then.as_object().into_iter().flatten())
            .filter(|&(name, value)| now[name] != *value)
            .map(|(name, value)| format!("{name} was {value} and is {}", now[name]))
            .collect();
        if !differences.is_empty() {
            bail!("{}", differences.join("; "));
        }
        let mut shared = bench.workloads.iter().filter_map(|&each| earlier.measurement(each));
        ensure!(
            shared.any(|measured| measured.operations >= MIN_OPERATIONS),
            "it measured none of these workloads over {MIN_OPERATIONS} operations or more"
        );
        Ok(())
    }

    /// Adds the comparison to the run, and with it perhaps another exit status.
    pub fn judge(&self, run: &mut Benchmark, threshold_percent: f64) {
        let mut changes = Vec::new();
        for result in &run.workloads {
            if let Some(earlier) = self.0.measurement(result.workload) {
                let now = result.measurement.as_ref();
                changes.extend(compare(result.workload, earlier, now, threshold_percent));
            }
        }
        run.comparison =
            Some(Comparison { earlier_started_at: self.0.started_at, threshold_percent, changes });
        run.conclude();
    }
}

fn compare(
    workload: Workload,
    earlier: &Measurement,
    now: Option<&Measurement>,
    threshold: f64,
) -> Vec<Change> {
    let change = |metric: Metric| {
        let (before, finding) = (metric.of(earlier)?, Finding::Inconclusive);
        let mut change =
            Change { workload, metric, earlier: before, now: None, finding, reason: None };
        if earlier.operations < MIN_OPERATIONS {
            let (now, reason) = (now.and_then(|now| metric.of(now)), "too few operations");
            let (finding, reason) = (Finding::Unjudged, Some(reason.to_owned()));
            return Some(Change { now, finding, reason, ..change });
        }
        let Some(now) = now else {
            change.reason = Some("this run did not measure it".to_owned());
            return (metric == Metric::Throughput).then_some(change);
        };
        change.now = Some(metric.of(now)?);
        let gain = change.percent()? * if metric == Metric::Throughput { 1.0 } else { -1.0 };
        match doubt(earlier, now, gain < -threshold) {
            Some(doubt) => change.reason = Some(doubt.to_owned()),
            None if gain < -threshold => change.finding = Finding::Regressed,
            None if gain > threshold => change.finding = Finding::Improved,
            None => change.finding = Finding::Steady,
        }
        Some(change)
    };
    [Metric::Throughput, Metric::P50, Metric::P99].into_iter().filter_map(change).collect()
}

/// Why a difference cannot be put down to the server's speed.
fn doubt(earlier: &Measurement, now: &Measurement, is_worse: bool) -> Option<&'static str> {
    let size = |measured: &Measurement| measured.items as f64 / measured.operations as f64;
    if !(1.0 / SAME_WORK..=SAME_WORK).contains(&(size(now) / size(earlier))) {
        return Some("an operation brought another number of events");
    }
    match now.limited_by {
        _ if earlier.limited_by == Limit::RateLimit => Some("the earlier run was throttled"),
        Limit::RateLimit if is_worse => Some("this run was throttled"),
        Limit::Client if is_worse => Some("the client was the limit"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Finding::{Improved, Inconclusive, Regressed, Steady, Unjudged};
    use super::*;
    use crate::bench::Latency;

    fn measured(items_per_s: f64, micros: u64, samples: u64) -> Measurement {
        let latency_us = Latency { samples, p50: 100, p99: micros, ..Latency::default() };
        Measurement {
            operations: MIN_OPERATIONS,
            items: 1_000,
            items_per_s,
            latency_us,
            ..Measurement::default()
        }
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
        Some(Measurement { limited_by: Limit::Client, ..measured(50.0, 1_000, 1_000) }),
        &[Inconclusive, Steady, Steady]
    )]
    #[case::other_work(Some(Measurement { items: 500, ..measured(100.0, 0, 1) }), &[Inconclusive; 2])]
    #[case::not_measured(None, &[Inconclusive])]
    fn each_metric_is_held_to_the_threshold(
        #[case] now: Option<Measurement>,
        #[case] expected: &[Finding],
    ) {
        let changes = compare(Workload::Replay, &measured(100.0, 1_000, 1_000), now.as_ref(), 20.0);
        assert_eq!(changes.iter().map(|change| change.finding).collect::<Vec<_>>(), expected);
    }
}
