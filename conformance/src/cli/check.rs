//! `check`: runs the checks and reports.

use std::net::SocketAddr;

use tokio_util::sync::CancellationToken;
use url::Url;

use super::connection::ConnectionArgs;
use super::outputs::{OutputArgs, Outputs, print};
use super::run_options::RunArgs;
use super::target::{Launcher, Target, TargetArgs};
use super::{Failure, dry_run, interrupt, usage};
use crate::checks;
use crate::outcome::{ExitStatus, Run};
use crate::report::Progress;
use crate::runner::{self, Plan, RunEvent, Selection};
use crate::setup::{Callback, Capabilities, Deployment, Settings};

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
    connection: ConnectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub async fn run(args: CheckArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let selection = Selection::new(&args.only, &args.skip).map_err(usage)?.extended(args.extended);
    let outputs = args.outputs.clone().prepare().map_err(usage)?;
    let interrupt = interrupt::on_signal()?;
    let command = CheckCommand { args, selection, outputs, interrupt };
    let starting = Target::start(&command.args.connection, &command.args.target, launcher);
    let target = match command.interrupt.run_until_cancelled(starting).await {
        Some(Ok(target)) => target,
        Some(Err(Failure::NotEstablished(error))) => {
            return Err(command.unstarted(None, error).into());
        }
        Some(Err(usage)) => return Err(usage),
        None => return Ok(ExitStatus::NotEstablished),
    };
    let status = if command.args.dry_run {
        command.plan(&target).await
    } else {
        command.check(&target).await
    };
    target.stop().await?;
    Ok(status?)
}

struct CheckCommand {
    args: CheckArgs,
    selection: Selection,
    outputs: Outputs,
    interrupt: CancellationToken,
}

impl CheckCommand {
    async fn plan(&self, target: &Target) -> anyhow::Result<ExitStatus> {
        let offers =
            Capabilities::discover(&target.client, &settings(&self.args, Some(target))).await?;
        let calls_per_minute = target.client.pacer().calls_per_minute();
        print(&dry_run::render(&Plan::new(&self.selection, &offers), &offers, calls_per_minute))?;
        Ok(ExitStatus::Conforms)
    }

    async fn check(&self, target: &Target) -> anyhow::Result<ExitStatus> {
        let opening = Deployment::open(
            target.client.clone(),
            settings(&self.args, Some(target)),
            self.interrupt.clone(),
        );
        let deployment = opening.await.map_err(|error| self.unstarted(Some(target), error))?;
        target.announce(&deployment.run_id);
        let progress = Progress::new(self.selection.checks.len());
        target.client.pacer().report_waits(progress.notes());
        let tell = |event: RunEvent| match event {
            RunEvent::Finished(result) => progress.finished(result),
            RunEvent::Unfinished(run) => {
                self.outputs
                    .write_early(&self.of(Some(target), run.clone()), deployment.is_interrupted());
            }
        };
        let run = runner::run(&deployment, &self.selection, self.args.jobs.into(), tell).await;
        drop(progress);
        self.outputs.deliver(self.of(Some(target), run), |id| checks::check(id).is_some())
    }

    /// Writes reports that say why no check could run, so that a pipeline does not show older ones, or none.
    fn unstarted(&self, target: Option<&Target>, error: anyhow::Error) -> anyhow::Error {
        let (client, settings) =
            (target.map(|target| &target.client), settings(&self.args, target));
        let run = runner::unstarted(
            client,
            &settings,
            &self.selection,
            self.args.jobs.into(),
            &format!("{error:#}"),
        );
        match self.args.dry_run || self.outputs.write_reports(&self.of(target, run)).is_ok() {
            true => error,
            false => error.context("the reports could not be written either"),
        }
    }

    fn of(&self, target: Option<&Target>, mut run: Run) -> Run {
        run.target.embedded = target.is_some_and(Target::is_embedded);
        run.target.image = self.args.target.image.clone();
        run
    }
}

fn settings(args: &CheckArgs, target: Option<&Target>) -> Settings {
    let mut settings = args.run.settings(&args.connection, target);
    if let Some(url) = &args.callback_url {
        let own_port =
            || SocketAddr::from(([127, 0, 0, 1], url.port_or_known_default().unwrap_or_default()));
        let listen = args.callback_listen.unwrap_or_else(own_port);
        settings.callback = Some(Callback { listen, url: Some(url.clone()) });
    }
    settings
}
