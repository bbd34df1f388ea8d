//! `cleanup`: deletes what earlier runs left on a deployment.

use std::time::Duration;

use anyhow::Context;
use chrono::TimeDelta;

use super::connection::{ConnectionArgs, duration, required_key};
use super::outputs::print;
use super::{Failure, usage};
use crate::outcome::ExitStatus;
use crate::report::text::{count, visible};
use crate::safety::{RunId, Sweep};

/// Six beats of a run in progress.
const HEARTBEAT_LOOKS: u32 = 30;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("runs").required(true))]
pub struct CleanupArgs {
    /// Delete what this run made. `check` prints the id when it starts
    #[arg(long, value_name = "ID", group = "runs")]
    run: Option<RunId>,
    /// Delete what was made by runs that started this long ago, such as 2h, and are no longer in progress.
    /// Telling that a recent run has died takes half a minute
    #[arg(long, value_name = "DURATION", group = "runs", value_parser = duration)]
    older_than: Option<Duration>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

pub async fn run(args: CleanupArgs) -> Result<ExitStatus, Failure> {
    let url = args.connection.url.as_ref().context("pass the deployment's --url").map_err(usage)?;
    let client = args.connection.client(url, &required_key().map_err(usage)?).map_err(usage)?;
    let sweep = match args.run {
        Some(run_id) => Sweep::Run(run_id),
        None => {
            let age = TimeDelta::from_std(args.older_than.unwrap_or_default()).map_err(usage)?;
            Sweep::OlderThan { age, looks: HEARTBEAT_LOOKS }
        }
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
