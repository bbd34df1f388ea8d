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
use crate::outcome::ExitStatus;
use crate::report::Progress;
use crate::runner::{self, Plan, Selection};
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
    /// Print what would run and what it would cost, and change nothing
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
    let starting =
        interrupt.run_until_cancelled(Target::start(&args.connection, &args.target, launcher));
    let Some(target) = starting.await.transpose()? else { return Ok(ExitStatus::NotEstablished) };
    let status = check(&args, &target, &selection, outputs, interrupt).await;
    target.stop().await?;
    Ok(status?)
}

async fn check(
    args: &CheckArgs,
    target: &Target,
    selection: &Selection,
    outputs: Outputs,
    interrupt: CancellationToken,
) -> anyhow::Result<ExitStatus> {
    let settings = settings(args, target);
    if args.dry_run {
        let offers = Capabilities::discover(&target.client, &settings).await?;
        print(&dry_run::render(&Plan::new(selection, &offers), &offers))?;
        return Ok(ExitStatus::Conforms);
    }
    let deployment = Deployment::open(target.client.clone(), settings, interrupt).await?;
    target.announce(&deployment.run_id);
    let progress = Progress::new(selection.checks.len());
    let mut run =
        runner::run(&deployment, selection, args.jobs.into(), |result| progress.finished(result))
            .await;
    drop(progress);
    run.target.embedded = target.is_embedded();
    run.target.image = args.target.image.clone();
    outputs.deliver(run, |id| checks::check(id).is_some())
}

fn settings(args: &CheckArgs, target: &Target) -> Settings {
    let mut settings = args.run.settings(&args.connection, target);
    if let Some(url) = &args.callback_url {
        let own_port =
            || SocketAddr::from(([127, 0, 0, 1], url.port_or_known_default().unwrap_or_default()));
        let listen = args.callback_listen.unwrap_or_else(own_port);
        settings.callback = Some(Callback { listen, url: Some(url.clone()) });
    }
    settings
}
