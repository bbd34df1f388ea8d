//! Collects the workloads' results as they come, so that an interrupt loses none.

use parking_lot::Mutex;

use super::verify::Halt;
use super::{Bench, Measurement, Status, Workload, WorkloadResult};
use crate::outcome::Stop;

pub(super) struct Session<'a> {
    pub bench: &'a Bench,
    pub progress: &'a dyn Fn(&str),
    results: Mutex<Vec<WorkloadResult>>,
}

impl<'a> Session<'a> {
    pub fn new(bench: &'a Bench, progress: &'a dyn Fn(&str)) -> Self {
        Self { bench, progress, results: Mutex::default() }
    }

    /// The selected workloads that need only a log.
    pub fn readers(&self) -> Vec<Workload> {
        self.bench.workloads.iter().copied().filter(|workload| workload.only_reads()).collect()
    }

    pub async fn measure(
        &self,
        workload: Workload,
        work: impl Future<Output = Result<Measurement, Halt>>,
    ) {
        (self.progress)(&format!("Measuring {workload}"));
        let outcome = work.await;
        self.results.lock().push(result(workload, outcome));
    }

    /// Gives this ending to those of the workloads that have none.
    pub fn settle(&self, workloads: &[Workload], halt: Halt) {
        self.results
            .lock()
            .extend(workloads.iter().map(|&workload| result(workload, Err(halt.clone()))));
    }

    /// In the order of the selection.
    pub fn results(&self) -> Vec<WorkloadResult> {
        self.settle(&self.bench.workloads, Stop::error("the run was interrupted").into());
        let results = self.results.lock();
        let first = |&workload| results.iter().find(|result| result.workload == workload).cloned();
        self.bench.workloads.iter().filter_map(first).collect()
    }
}

fn result(workload: Workload, outcome: Result<Measurement, Halt>) -> WorkloadResult {
    let bare =
        |status| WorkloadResult { workload, status, reason: None, fault: None, measurement: None };
    match outcome {
        Ok(measured) => WorkloadResult { measurement: Some(measured), ..bare(Status::Measured) },
        Err(Halt::Fault(fault)) => WorkloadResult { fault: Some(fault), ..bare(Status::Failed) },
        Err(Halt::Stop(stop)) => {
            let status =
                if matches!(stop, Stop::Skip(_)) { Status::Skipped } else { Status::Error };
            WorkloadResult { reason: Some(stop.to_string()), ..bare(status) }
        }
    }
}
