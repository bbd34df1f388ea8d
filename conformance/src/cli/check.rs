//! `check`: runs the checks and reports.

use std::net::SocketAddr;
use std::path::PathBuf;

use url::Url;

use super::judging::{Judging, JudgingArgs};
use super::target::{Launcher, Target};
use super::{Failure, dry_run, note, usage};
use crate::outcome::ExitStatus;
use crate::report::Progress;
use crate::report::invocation::{option, words};
use crate::report::text::count;
use crate::runner::{self, Plan, Rerun, RunEvent, Selection};
use crate::setup::{Callback, Capabilities};

const DEFAULT_JOBS: u16 = 8;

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
    /// Repeat what did not pass in this JSON report, on the same deployment, and report the two runs as one
    #[arg(long, value_name = "REPORT")]
    rerun: Option<PathBuf>,
    /// Print how many requests, minutes and dollars the run would take, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// How many checks run at once [default: 8]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
    /// The address at which the deployment can reach the harness, for the checks of outbound notifications
    #[arg(long, value_name = "URL")]
    callback_url: Option<Url>,
    /// The socket that --callback-url leads to [default: 127.0.0.1 and that URL's port]
    #[arg(long, value_name = "ADDRESS", requires = "callback_url")]
    callback_listen: Option<SocketAddr>,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub async fn run(mut args: CheckArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let wanted = Selection::new(&args.only, &args.skip).map_err(usage)?.extended(args.extended);
    let earlier = args.rerun.map(|report| args.judging.resume(&report)).transpose()?;
    let jobs = args.jobs.or_else(|| earlier.as_ref()?.options.jobs.max(1).try_into().ok());
    let rerun = earlier.map(|earlier| Rerun::new(earlier, &wanted));
    let selection = rerun.as_ref().map_or(wanted, |rerun| rerun.selection.clone());
    let mut judging = Judging::new(args.judging, selection)?;
    judging.jobs = jobs.unwrap_or(DEFAULT_JOBS).into();
    (judging.rerun, judging.writes_reports) = (rerun, !args.dry_run);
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
    let plan = dry_run::render(&Plan::new(&judging.selection, &offers), &offers, calls_per_minute);
    judging.outputs.destinations.print(&plan)?;
    Ok(ExitStatus::Conforms)
}

async fn check(judging: &Judging, target: &Target) -> anyhow::Result<ExitStatus> {
    if let Some(rerun) = &judging.rerun {
        let (repeated, earlier) = (rerun.selection.checks.len(), &rerun.earlier);
        let all = count(earlier.checks.len(), "check");
        note(&format!("Repeating {repeated} of the {all} of run {}", earlier.run_id));
        let user_id = judging.settings(Some(target)).user_id;
        let cleaning = rerun.finish_clean_up(&target.client, user_id.as_deref());
        judging.interrupt.run_until_cancelled(cleaning).await;
        if repeated == 0 {
            return judging.deliver(target, rerun.without_checks(&target.client));
        }
    }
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
