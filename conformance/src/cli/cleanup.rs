//! `cleanup`: deletes what earlier runs left on a deployment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use chrono::TimeDelta;

use super::connection::{ConnectionArgs, duration};
use super::destinations::print;
use super::report_file::read_report;
use super::{Failure, usage};
use crate::outcome::{EarlierRun, ExitStatus};
use crate::report::text::{count, visible};
use crate::safety::{RunId, SweepScope};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("runs").required(true))]
pub struct CleanupArgs {
    /// Delete what this run made. `check` prints the id when it starts
    #[arg(long, value_name = "ID", group = "runs")]
    run: Option<RunId>,
    /// Delete what the run of this JSON report made. `check --json` writes one as soon as it starts
    #[arg(long, value_name = "PATH", group = "runs")]
    report: Option<PathBuf>,
    /// Delete what was made by runs that started this long ago, such as 2h, and are no longer in progress.
    /// Telling that a recent run has died takes up to three minutes
    #[arg(long, value_name = "DURATION", group = "runs", value_parser = duration)]
    older_than: Option<Duration>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn run(args: CleanupArgs) -> Result<ExitStatus, Failure> {
    let client = args.connection.required_client().map_err(usage)?;
    let sweep = match (args.run, &args.report) {
        (Some(run_id), _) => SweepScope::Runs(vec![run_id]),
        (_, Some(path)) => match runs_of(path).map_err(usage)? {
            runs if runs.is_empty() => {
                return Ok(print("That run never started.\n").map(|()| ExitStatus::Conforms)?);
            }
            runs => SweepScope::Runs(runs),
        },
        _ => SweepScope::OlderThan(
            TimeDelta::from_std(args.older_than.unwrap_or_default()).map_err(usage)?,
        ),
    };
    let swept = sweep.run(&client, args.connection.user_id.as_deref()).await?;

    let mut lines = vec![format!(
        "Deleted {} of {}.",
        count(swept.removed, "thing"),
        count(swept.runs.len(), "run")
    )];
    lines.extend(swept.spared.iter().map(|id| format!("Spared {id}, which is in progress.")));
    lines.extend(swept.left.iter().map(|thing| format!("Could not delete {}", visible(thing))));
    print(&(lines.join("\n") + "\n"))?;
    Ok(if swept.left.is_empty() { ExitStatus::Conforms } else { ExitStatus::NotEstablished })
}

/// A report of `--rerun` is of several runs.
fn runs_of(report: &Path) -> anyhow::Result<Vec<RunId>> {
    #[derive(serde::Deserialize)]
    struct Identified {
        run_id: String,
        #[serde(default)]
        earlier_runs: Vec<EarlierRun>,
    }
    let read = || -> anyhow::Result<_> {
        let Identified { run_id, earlier_runs } = read_report(report)?;
        let ids = earlier_runs.into_iter().map(|run| run.run_id).chain([run_id]);
        ids.filter(|id| !id.is_empty()).map(|id| id.parse().map_err(anyhow::Error::msg)).collect()
    };
    read().with_context(|| format!("cannot take a run's id from {}", report.display()))
}
