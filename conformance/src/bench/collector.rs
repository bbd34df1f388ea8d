//! Collects the workloads' results as they come, so that an interrupt loses none.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::verify::{Result, WorkloadError};
use super::{BenchPlan, Measurement, Workload, WorkloadResult, WorkloadStatus};
use crate::outcome::Stop;

pub(super) struct ResultCollector<'a> {
    pub plan: &'a BenchPlan,
    pub progress: &'a dyn Fn(&str),
    results: Mutex<BTreeMap<Workload, Result<Measurement>>>,
}

impl<'a> ResultCollector<'a> {
    pub fn new(plan: &'a BenchPlan, progress: &'a dyn Fn(&str)) -> Self {
        Self { plan, progress, results: Mutex::default() }
    }

    pub async fn measure(
        &self,
        workload: Workload,
        work: impl Future<Output = Result<Measurement>>,
    ) {
        (self.progress)(&format!("Measuring {workload}"));
        let result = work.await;
        self.results.lock().insert(workload, result);
    }

    /// Gives the `error` to those of the workloads that have no result yet.
    pub fn end_unmeasured(&self, workloads: &[Workload], error: WorkloadError) {
        for &workload in workloads {
            self.results.lock().entry(workload).or_insert_with(|| Err(error.clone()));
        }
    }

    pub fn finish(self) -> Vec<WorkloadResult> {
        self.end_unmeasured(&self.plan.workloads, Stop::error("the run was interrupted").into());
        self.results.into_inner().into_iter().map(to_result).collect()
    }
}

fn to_result((workload, result): (Workload, Result<Measurement>)) -> WorkloadResult {
    let (status, reason, fault) = match &result {
        Ok(_) => (WorkloadStatus::Measured, None, None),
        Err(WorkloadError::Fault(fault)) => (WorkloadStatus::Failed, None, Some(fault.clone())),
        Err(WorkloadError::Stop(Stop::Skip(why) | Stop::Lacks(_, why))) => {
            (WorkloadStatus::Skipped, Some(why.clone()), None)
        }
        Err(WorkloadError::Stop(stop)) => (WorkloadStatus::Error, Some(stop.to_string()), None),
    };
    WorkloadResult { workload, status, reason, fault, measurement: result.ok() }
}
