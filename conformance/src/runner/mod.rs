//! Selects checks, runs them, and judges a run against a baseline.

pub mod baseline;
mod execution;
mod plan;
mod selection;

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::outcome::{CheckResult, ExitStatus, Options, Run, WindowMatrix};
use crate::setup::Deployment;
use execution::Execution;
pub use plan::Plan;
pub use selection::{Selection, did_you_mean};

/// Runs the selected checks, `jobs` at a time, and closes the deployment. `finished` hears of each result as it comes.
pub async fn run(
    deployment: &Arc<Deployment>,
    selection: &Selection,
    jobs: usize,
    mut finished: impl FnMut(&CheckResult),
) -> Run {
    let started = Instant::now();
    let execution = Execution::new(deployment, selection, jobs);
    for last in [false, true] {
        let phase = selection.checks.iter().filter(|check| check.runs_last == last);
        let mut running: FuturesUnordered<_> =
            phase.map(|check| execution.result_of(check)).collect();
        while let Some(result) = running.next().await {
            // After an interrupt the rest end at once, and are no news.
            if !deployment.is_interrupted() {
                finished(&result);
            }
        }
    }
    let mut results = Vec::new();
    for check in &selection.checks {
        results.push(execution.result_of(check).await);
    }
    let leftovers = deployment.close().await;

    let (cells, interrupted) = (execution.window_cells(), deployment.is_interrupted());
    let mut run = Run {
        run_id: deployment.run_id.to_string(),
        target: deployment.capabilities.target(deployment.client()),
        options: options(deployment, selection, jobs),
        started_at: deployment.run_id.started,
        duration_ms: started.elapsed().as_millis() as u64,
        spent_micro_usd: deployment.guard.spent_micro_usd(),
        model_tasks: deployment.guard.model_tasks(),
        window_matrix: (!cells.is_empty()).then_some(WindowMatrix { cells }),
        interrupted,
        leftovers,
        ..Run::of(results)
    };
    // What is left behind may go on spending, so it must not pass unnoticed.
    if run.exit_status == ExitStatus::Conforms && (interrupted || !run.leftovers.is_empty()) {
        run.exit_status = ExitStatus::NotEstablished;
    }
    run
}

fn options(deployment: &Deployment, selection: &Selection, jobs: usize) -> Options {
    Options {
        only: selection.only.clone(),
        skip: selection.skip.clone(),
        model: deployment.settings.model.clone(),
        window_model: deployment.settings.window_model.clone(),
        max_spend_micro_usd: deployment.capabilities.max_spend_micro_usd,
        jobs,
        keep: deployment.settings.keep,
    }
}
