//! The report of an earlier run, which a new one is compared with.

use std::str::FromStr;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::interval::MIN_ROUNDS;
use super::pair::MeasurementPair;
use super::results::SCHEMA_VERSION;
use super::{BenchPlan, BenchReport, Comparison, Load, Metric};

/// The JSON report of an earlier run.
pub struct EarlierReport(BenchReport);

impl FromStr for EarlierReport {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let json: Value = serde_json::from_str(text).context("it is not JSON")?;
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
        let conditions = |load: &Load, embedded: bool, simulated: bool, debug: bool| {
            let mut all = json!(Load { rounds: 0, ..load.clone() });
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
        ensure!(plan.load.rounds >= MIN_ROUNDS, "a comparison needs --rounds {MIN_ROUNDS} or more");
        let shared = earlier.workloads.iter().filter(|it| plan.workloads.contains(&it.workload));
        ensure!(
            shared.flat_map(|result| &result.measurement).any(|it| Metric::P50.of(it).is_ok()),
            "it measured none of these workloads, or with too small a sample or too few rounds"
        );
        Ok(())
    }

    /// Adds the comparison to the run, and with it perhaps another exit status.
    pub fn add_comparison(&self, run: &mut BenchReport, threshold_percent: f64) {
        let Self(earlier) = self;
        // A machine that nothing is known of is taken for a quiet one.
        let machine_free = (earlier.machine_free.unwrap_or(1.0), run.machine_free.unwrap_or(1.0));
        let pairs = earlier.workloads.iter().filter_map(|result| {
            let (workload, connections) = (result.workload, result.connections);
            let results = run.by_workload().find(|results| results[0].workload == workload)?;
            let now = results.iter().find(|result| result.connections == connections);
            Some(MeasurementPair {
                workload,
                connections,
                earlier: result.measurement.as_ref()?,
                now: now.and_then(|result| result.measurement.as_ref()),
                machine_free,
                threshold_percent,
            })
        });
        let changes = pairs.collect::<Vec<_>>().iter().flat_map(MeasurementPair::changes).collect();
        run.comparison = Some(Comparison {
            earlier_started_at: earlier.started_at,
            earlier_machine_free: earlier.machine_free,
            threshold_percent,
            changes,
        });
        run.set_exit_status();
    }
}
