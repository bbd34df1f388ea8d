//! Selects checks, runs them, and judges a run against a baseline.

mod attribution;
pub mod baseline;
mod conclusions;
mod execution;
mod jobs;
mod plan;
mod repetition;
mod rerun;
mod selection;
mod senders;
mod signature;
mod summary;
mod toml_text;

use std::sync::Arc;
use std::time::Duration;

pub use attribution::Attribution;
use execution::Execution;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
pub use plan::Plan;
pub use repetition::{Repetition, is_the_oracles};
pub use rerun::Rerun;
pub use selection::{Selection, did_you_mean};
pub use signature::signature;
pub use summary::{reported, summary, unstarted};
pub use toml_text::from_toml;

use crate::checks::Check;
use crate::client::Priority;
use crate::outcome::{CheckResult, Run};
use crate::setup::Deployment;

/// How long the checks of one rank have the deployment to themselves, unless they end sooner.
const HEAD_START: Duration = Duration::from_secs(10);
/// The check that a refusal is provoked for.
const JUDGES_A_REFUSAL: &str = "traffic/rate-limit-envelope";

/// What a run tells while it goes.
pub enum RunEvent<'a> {
    Finished(&'a CheckResult),
    /// The run as it stands when it starts and when it is interrupted: the process may not live to see its end.
    Unfinished(&'a Run),
}

/// Runs the selected checks, `jobs` at a time, and closes the deployment.
pub async fn run(
    deployment: &Arc<Deployment>,
    selection: &Selection,
    jobs: usize,
    tell: impl Fn(RunEvent),
) -> Run {
    deployment.client().keep_a_journal();
    let execution = Execution::new(deployment, selection, jobs);
    if selection.checks.iter().any(|check| check.id == JUDGES_A_REFUSAL) {
        deployment.client().pacer().provoke_one_refusal();
    }
    let working = async {
        perform(&execution, &tell).await;
        deployment.close().await
    };
    let report = |leftovers| summary::of_execution(&execution, leftovers);
    reported(deployment, working, report, |run| tell(RunEvent::Unfinished(run))).await
}

async fn perform(execution: &Arc<Execution>, tell: &impl Fn(RunEvent)) {
    let mut running = FuturesUnordered::new();
    let checks = || execution.selection.checks.iter().copied();
    let announce = |result: &CheckResult| {
        // After an interrupt the rest end at once, and are no news.
        if !execution.deployment.is_interrupted() {
            tell(RunEvent::Finished(result));
        }
    };
    for rank in [Priority::Headline, Priority::Defects, Priority::Ordinary] {
        let starts = |check: &&Check| check.requirements.rank == rank && !check.runs_last;
        running.extend(checks().filter(starts).map(|check| execution.result_of(check)));
        let ending = running.by_ref().for_each(async |result| announce(&result));
        if rank == Priority::Ordinary {
            ending.await;
        } else {
            _ = tokio::time::timeout(HEAD_START, ending).await;
        }
    }
    // One at a time, since each judges the traffic of all before it.
    for check in checks().filter(|check| check.runs_last) {
        announce(&execution.result_of(check).await);
    }
}
