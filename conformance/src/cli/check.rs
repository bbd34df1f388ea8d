//! `check`: runs the checks and reports.

use std::net::SocketAddr;

use url::Url;

use super::judging::{Judging, JudgingArgs};
use super::outputs::print;
use super::target::{Launcher, Target};
use super::{Failure, dry_run, usage};
use crate::outcome::ExitStatus;
use crate::report::Progress;
use crate::report::invocation::{option, words};
use crate::runner::{self, Plan, RunEvent, Selection};
use crate::setup::{Callback, Capabilities};

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Run only the checks whose id, clause, defect or tag:NAME matches, such as 'events/*' or 'BUDGET-?'. Repeatable
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Leave out the checks that match. Repeatable
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,
    /// Also run the checks that cost more or disturb others (tag:extended)
    #[arg(long)]
    extended: bool,
    /// Print how many requests, minutes and dollars the run would take, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How many checks run at once
    #[arg(long, short, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
    /// The address at which the deployment can reach the harness, for the checks of outbound notifications
    #[arg(long, value_name = "URL")]
    callback_url: Option<Url>,
    /// The socket that --callback-url leads to [default: 127.0.0.1 and that URL's port]
    #[arg(long, value_name = "ADDRESS", requires = "callback_url")]
    callback_listen: Option<SocketAddr>,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub async fn run(args: CheckArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let selection = Selection::new(&args.only, &args.skip).map_err(usage)?.extended(args.extended);
    let mut judging = Judging::new(args.judging, selection)?;
    (judging.jobs, judging.writes_reports) = (args.jobs.into(), !args.dry_run);
    judging.invocation().opt_ins = words(&[
        &option("callback-url", &args.callback_url),
        &option("callback-listen", args.callback_listen),
    ]);
    judging.callback = args.callback_url.map(|url| {
        let own_port =
            SocketAddr::from(([127, 0, 0, 1], url.port_or_known_default().unwrap_or_default()));
        Callback { listen: args.callback_listen.unwrap_or(own_port), url: Some(url) }
    });
    let work = async |target: &Target| match args.dry_run {
        true => plan(&judging, target).await,
        false => check(&judging, target).await,
    };
    judging.on_target(launcher, work).await
}

async fn plan(judging: &Judging, target: &Target) -> anyhow::Result<ExitStatus> {
    let offers = Capabilities::discover(&target.client, &judging.settings(Some(target))).await?;
    let calls_per_minute = target.client.pacer().calls_per_minute();
    print(&dry_run::render(&Plan::new(&judging.selection, &offers), &offers, calls_per_minute))?;
    Ok(ExitStatus::Conforms)
}

async fn check(judging: &Judging, target: &Target) -> anyhow::Result<ExitStatus> {
    let deployment = judging.open(target).await?;
    let progress = Progress::new(judging.selection.checks.len());
    target.client.pacer().report_waits(progress.notes());
    let tell = |event: RunEvent| match event {
        RunEvent::Finished(result) => progress.finished(result),
        RunEvent::Unfinished(run) => judging.write_early(target, run),
    };
    let run = runner::run(&deployment, &judging.selection, judging.jobs, tell).await;
    drop(progress);
    judging.deliver(target, run)
}
