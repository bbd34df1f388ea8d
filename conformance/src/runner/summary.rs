//! Gathers results into a [`Run`]: of a run that has ended, of one that is under way, or of one that could not start.

use std::time::Instant;

use chrono::Utc;

use super::Selection;
use super::execution::Execution;
use super::senders::with_senders;
use crate::checks::Check;
use crate::client::Client;
use crate::outcome::{CheckResult, Options, Run, TargetInfo, Verdict, WindowMatrix};
use crate::setup::{Deployment, Settings};

pub(super) fn of_execution(execution: &Execution, leftovers: Vec<String>) -> Run {
    let Execution { deployment, selection, .. } = execution;
    let results = selection.checks.iter().map(|check| {
        let unfinished = || unjudged(check, Verdict::Inconclusive, "the run was interrupted");
        execution.finished(check).unwrap_or_else(unfinished)
    });
    let cells = execution.window_cells();
    let run = summary(deployment, with_senders(results.collect()), execution.started, leftovers);
    Run {
        options: with_selection(run.options, selection, execution.job_count),
        window_matrix: (!cells.is_empty()).then_some(WindowMatrix { cells }),
        ..run
    }
}

/// A run with these results, and all that the deployment knows of it.
pub fn summary(
    deployment: &Deployment,
    results: Vec<CheckResult>,
    started: Instant,
    leftovers: Vec<String>,
) -> Run {
    let run = Run {
        run_id: deployment.run_id.to_string(),
        target: deployment.capabilities.target(deployment.client()),
        options: Options {
            max_spend_micro_usd: deployment.capabilities.max_spend_micro_usd,
            ..options(&deployment.settings)
        },
        started_at: deployment.run_id.started,
        duration_ms: started.elapsed().as_millis() as u64,
        spent_micro_usd: deployment.guard.spent_micro_usd(),
        presumed_micro_usd: deployment.guard.presumed_micro_usd(),
        model_tasks: deployment.guard.model_tasks(),
        requests: deployment.client().counts(),
        retries: deployment.retries(),
        interrupted: deployment.is_interrupted(),
        leftovers,
        kept: deployment.kept(&results),
        ..Run::of(results)
    };
    run.concluded()
}

/// Does the `work`, which closes the deployment and returns what is left on it, and gives the `report` of it.
///
/// The process may not live to see the end, so `tell` gets the report as it stands at the start and on an interrupt.
pub async fn reported(
    deployment: &Deployment,
    work: impl Future<Output = Vec<String>>,
    report: impl Fn(Vec<String>) -> Run,
    tell: impl Fn(&Run),
) -> Run {
    let leftover = "perhaps all that the run made: this was written before its clean-up";
    let tell_unfinished = || tell(&Run { interrupted: true, ..report(vec![leftover.to_owned()]) });
    tell_unfinished();
    tokio::pin!(work);
    report(tokio::select! {
        biased;
        () = deployment.interrupt.cancelled() => {
            tell_unfinished();
            work.await
        }
        leftovers = &mut work => leftovers,
    })
}

/// The report of a run that `error` kept from starting. `client` is None if there was no deployment to reach.
pub fn unstarted(
    client: Option<&Client>,
    settings: &Settings,
    selection: &Selection,
    jobs: usize,
    error: &str,
) -> Run {
    let results = selection.checks.iter().map(|check| unjudged(check, Verdict::Error, error));
    let url = client.map(|client| client.redactor().line(client.url())).unwrap_or_default();
    Run {
        target: TargetInfo { url, ..TargetInfo::default() },
        options: with_selection(options(settings), selection, jobs),
        started_at: Utc::now(),
        requests: client.map(Client::counts).unwrap_or_default(),
        ..Run::of(results.collect())
    }
}

fn unjudged(check: &Check, verdict: Verdict, reason: &str) -> CheckResult {
    CheckResult { verdict, reason: Some(reason.to_owned()), ..check.blank_result() }
}

fn with_selection(options: Options, selection: &Selection, jobs: usize) -> Options {
    let Selection { only, skip, extended, .. } = selection.clone();
    Options { only, skip, extended, jobs, ..options }
}

fn options(settings: &Settings) -> Options {
    Options {
        model: settings.model.clone(),
        window_model: settings.window_model.clone(),
        max_spend_micro_usd: settings.max_spend_micro_usd,
        keep: settings.keep,
        ..Options::default()
    }
}
