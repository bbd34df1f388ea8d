//! What `check` and `explore` share: finding their deployment, and reports that are written whatever becomes of the run.

use std::path::Path;
use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::connection::ConnectionArgs;
use super::har_file::HarFile;
use super::outputs::{OutputArgs, Outputs};
use super::report_file::read_run;
use super::run_options::RunArgs;
use super::target::{Launcher, Target, TargetArgs};
use super::{Failure, interrupt, usage};
use crate::checks;
use crate::outcome::{ExitStatus, Run};
use crate::report::invocation::{Invocation, words};
use crate::runner::{self, Rerun, Selection};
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
    /// Record every request and answer as a HAR file, redacted
    #[arg(long, value_name = "PATH", help_heading = "Reports and baseline")]
    har: Option<PathBuf>,
}

impl JudgingArgs {
    /// Reads the report of a run that is to be repeated, and takes that run's options where none is given.
    pub fn resume(&mut self, report: &Path) -> Result<Run, Failure> {
        let earlier = read_run(report).map_err(usage)?;
        if earlier.command() != "check" {
            let command = earlier.command();
            return Err(usage(anyhow::anyhow!(
                "--rerun takes a report of `check`, not of `{command}`"
            )));
        }
        self.outputs.spare(report).map_err(usage)?;
        self.target.resume(&self.connection, &earlier)?;
        self.run.inherit(&earlier.options);
        Ok(earlier)
    }
}

pub struct Judging {
    pub selection: Selection,
    pub jobs: usize,
    pub callback: Option<Callback>,
    /// False for a dry run.
    pub writes_reports: bool,
    /// Every report is merged with that of the run which this one repeats.
    pub rerun: Option<Rerun>,
    pub outputs: Outputs,
    pub interrupt: CancellationToken,
    args: JudgingArgs,
}

impl Judging {
    pub fn new(args: JudgingArgs, selection: Selection) -> Result<Self, Failure> {
        let reaching = args.connection.invocation("check");
        let target = words(&[&reaching.target, &args.target.words()]);
        let invocation = Invocation { target, limits: args.run.words(), ..reaching };
        let mut outputs = args.outputs.clone().prepare(invocation).map_err(usage)?;
        args.har.iter().try_for_each(|path| outputs.destinations.reserve(path)).map_err(usage)?;
        let interrupt = interrupt::on_signal()?;
        Ok(Self {
            selection,
            jobs: 1,
            callback: None,
            writes_reports: true,
            rerun: None,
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
        let status = self.recording(&target, work(&target)).await;
        target.stop().await?;
        Ok(status?)
    }

    async fn recording(
        &self,
        target: &Target,
        work: impl Future<Output = anyhow::Result<ExitStatus>>,
    ) -> anyhow::Result<ExitStatus> {
        match self.args.har.clone().filter(|_| self.writes_reports) {
            Some(path) => {
                HarFile::record(&target.client, path)?.written_after(work, &self.interrupt).await
            }
            None => work.await,
        }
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
        run.target.defects = self.args.target.chosen_defects().ok().filter(|_| run.target.embedded);
        run.target.image = self.args.target.image.clone();
        if self.args.connection.url.is_none() {
            // It ends with the deployment.
            run.kept.clear();
        }
        match &self.rerun {
            Some(rerun) => rerun.merged(run),
            None => run,
        }
    }
}
