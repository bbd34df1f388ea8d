//! Collects the workloads' results as they come, so that an interrupt loses none.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::verify::{Result, WorkloadError};
use super::{BenchPlan, Measurement, Workload, WorkloadResult, WorkloadStatus};
use crate::outcome::Stop;

pub(super) struct ResultCollector<'a> {
    pub plan: &'a BenchPlan,
    pub progress: &'a dyn Fn(&str),
    /// A workload has one measurement for each of the plan's counts of connections.
    results: Mutex<BTreeMap<Workload, Result<Vec<Measurement>>>>,
    free_shares: Mutex<Vec<f64>>,
}

impl<'a> ResultCollector<'a> {
    pub fn new(plan: &'a BenchPlan, progress: &'a dyn Fn(&str)) -> Self {
        Self { plan, progress, results: Mutex::default(), free_shares: Mutex::default() }
    }

    pub fn set(&self, workload: Workload, result: Result<Vec<Measurement>>) {
        self.results.lock().insert(workload, result);
    }

    pub fn has_all(&self, workloads: &[Workload]) -> bool {
        workloads.iter().all(|workload| self.results.lock().contains_key(workload))
    }

    /// Gives the `error` to those of the workloads that have no result yet.
    pub fn end_unmeasured(&self, workloads: &[Workload], error: WorkloadError) {
        for &workload in workloads {
            self.results.lock().entry(workload).or_insert_with(|| Err(error.clone()));
        }
    }

    pub fn note_machine(&self, free_share: f64) {
        self.free_shares.lock().push(free_share);
    }

    pub fn machine_free(&self) -> Option<f64> {
        let shares = self.free_shares.lock();
        (!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64)
    }

    pub fn finish(self) -> Vec<WorkloadResult> {
        self.end_unmeasured(&self.plan.workloads, Stop::error("the run was interrupted").into());
        let mut all = Vec::new();
        for (workload, result) in self.results.into_inner() {
            match result {
                Ok(measurements) => all.extend(
                    (self.plan.connection_counts(workload).into_iter().zip(measurements))
                        .map(|(count, measured)| to_result(workload, count, Ok(measured))),
                ),
                Err(error) => all.push(to_result(workload, None, Err(error))),
            }
        }
        all
    }
}

fn to_result(
    workload: Workload,
    connections: Option<usize>,
    result: Result<Measurement>,
) -> WorkloadResult {
    let (status, reason, fault) = match &result {
        Ok(_) => (WorkloadStatus::Measured, None, None),
        Err(WorkloadError::Fault(fault)) => (WorkloadStatus::Failed, None, Some(fault.clone())),
        Err(WorkloadError::Stop(Stop::Skip(why) | Stop::Lacks(_, why))) => {
            (WorkloadStatus::Skipped, Some(why.clone()), None)
        }
        Err(WorkloadError::Stop(stop)) => (WorkloadStatus::Error, Some(stop.to_string()), None),
    };
    WorkloadResult { workload, connections, status, reason, fault, measurement: result.ok() }
}
