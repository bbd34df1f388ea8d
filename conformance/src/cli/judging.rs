//! What `check` and `explore` share: finding their deployment, and reports that are written whatever becomes of the run.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::connection::ConnectionArgs;
use super::outputs::{OutputArgs, Outputs};
use super::run_options::RunArgs;
use super::target::{Launcher, Target, TargetArgs};
use super::{Failure, interrupt, usage};
use crate::checks;
use crate::outcome::{ExitStatus, Run};
use crate::report::invocation::{Invocation, words};
use crate::runner::{self, Selection};
use crate::setup::{Callback, Deployment, Settings};

#[derive(clap::Args)]
pub struct JudgingArgs {
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub struct Judging {
    pub selection: Selection,
    pub jobs: usize,
    pub callback: Option<Callback>,
    /// False for a dry run.
    pub writes_reports: bool,
    args: JudgingArgs,
    outputs: Outputs,
    interrupt: CancellationToken,
}

impl Judging {
    pub fn new(args: JudgingArgs, selection: Selection) -> Result<Self, Failure> {
        let reaching = args.connection.invocation("check");
        let target = words(&[&reaching.target, &args.target.words()]);
        let invocation = Invocation { target, limits: args.run.words(), ..reaching };
        let outputs = args.outputs.clone().prepare(invocation).map_err(usage)?;
        let interrupt = interrupt::on_signal()?;
        Ok(Self {
            selection,
            jobs: 1,
            callback: None,
            writes_reports: true,
            args,
            outputs,
            interrupt,
        })
    }

    /// For a command to add what only it knows.
    pub fn invocation(&mut self) -> &mut Invocation {
        &mut self.outputs.invocation
    }

    /// Starts the deployment if that is ours to do, and stops it after the `work`.
    pub async fn on_target(
        &self,
        launcher: Option<Launcher>,
        work: impl AsyncFnOnce(&Target) -> anyhow::Result<ExitStatus>,
    ) -> Result<ExitStatus, Failure> {
        let starting = Target::start(&self.args.connection, &self.args.target, launcher);
        let target = match self.interrupt.run_until_cancelled(starting).await {
            Some(Ok(target)) => target,
            Some(Err(Failure::NotEstablished(error))) => {
                return Err(self.unstarted(None, error).into());
            }
            Some(Err(usage)) => return Err(usage),
            None => return Ok(ExitStatus::NotEstablished),
        };
        let status = work(&target).await;
        target.stop().await?;
        Ok(status?)
    }

    pub fn settings(&self, target: Option<&Target>) -> Settings {
        let settings = self.args.run.settings(&self.args.connection, target);
        Settings { callback: self.callback.clone().or(settings.callback), ..settings }
    }

    pub async fn open(&self, target: &Target) -> anyhow::Result<Arc<Deployment>> {
        let (client, settings) = (target.client.clone(), self.settings(Some(target)));
        let opening = Deployment::open(client, settings, self.interrupt.clone());
        let deployment = opening.await.map_err(|error| self.unstarted(Some(target), error))?;
        target.announce(&deployment.run_id);
        Ok(deployment)
    }

    pub fn write_early(&self, target: &Target, run: &Run) {
        self.outputs
            .write_early(&self.of(Some(target), run.clone()), self.interrupt.is_cancelled());
    }

    pub fn deliver(&self, target: &Target, run: Run) -> anyhow::Result<ExitStatus> {
        self.outputs.deliver(self.of(Some(target), run), |id| checks::check(id).is_some())
    }

    /// Writes reports that say why no check could run, so that a pipeline does not show older ones, or none.
    fn unstarted(&self, target: Option<&Target>, error: anyhow::Error) -> anyhow::Error {
        let (client, settings) = (target.map(|target| &target.client), self.settings(target));
        let reason = format!("{error:#}");
        let run = runner::unstarted(client, &settings, &self.selection, self.jobs, &reason);
        match !self.writes_reports || self.outputs.write_reports(&self.of(target, run)).is_ok() {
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
