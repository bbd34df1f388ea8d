//! `repro`: a documented defect or any failure in a report, played beside a conforming server or printed as a script.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use agents_fixtures::Repro;
use anyhow::bail;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use tokio_util::sync::CancellationToken;

use super::connection::{ConnectionArgs, key_in};
use super::destinations::print;
use super::report_file::read_report;
use super::run_options::RunArgs;
use super::target::{Launcher, Target};
use super::{Failure, interrupt, note, usage};
use crate::checks::catalogue;
use crate::outcome::ExitStatus;
use crate::report::kept;
use crate::report::style::TerminalText;
use crate::repro::{
    Fault, ReproResult, ReproVerdict, find_failure, listing, play, script, transcript,
};
use crate::runner::did_you_mean;
use crate::setup::{Deployment, Settings};

pub const AFTER_HELP: &str = "\
Examples:
  agents-conformance repro mode-coerced                      see it on the built-in reference
  agents-conformance repro mode-coerced --url URL            test a deployment for it
  agents-conformance repro mode-coerced --script > bug.sh    write it down for a bug report
  agents-conformance repro events/after --report run.json    the steps that led to a failed check

Exit status with --url, and of the script:
  0  the deployment does not have the defect
  1  it has the defect
  3  cannot tell";

#[derive(clap::Args)]
pub struct ReproArgs {
    /// The defect, as `list defects` names it. With --report, the check that failed, or a glob or clause that matches one
    #[arg(value_parser = AnyId)]
    id: String,
    /// Take the steps from this JSON report of `check` or `explore`
    #[arg(long, value_name = "PATH")]
    report: Option<PathBuf>,
    /// Which of that check's findings, from 1 [default: the first that can judge itself]
    #[arg(long, value_name = "N", requires = "report")]
    finding: Option<usize>,
    /// Send nothing, and print a stand-alone script for bash, curl and jq
    #[arg(long, conflicts_with_all = ["ConnectionArgs", "RunArgs"])]
    script: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: ReproArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let fault = fault(&args).map_err(usage)?;
    let (repro, is_documented) = (&fault.repro, agents_fixtures::defect(&fault.id).is_some());
    let is_remote = args.connection.url.is_some();
    // The reference cannot exhibit what is not documented.
    if args.script || !(is_remote || is_documented) {
        print(&if args.script { script(&fault) } else { listing(&fault) + &hint(&args) })?;
        return Ok(ExitStatus::Conforms);
    }
    let interrupt = interrupt::on_signal()?;
    let sealed_key = if is_remote { key_in("NAIVE_SEALED_KEY").map_err(usage)? } else { None };
    let tested = match &args.connection.url {
        Some(url) => Target::remote(&args.connection, url)?,
        None => Target::embedded(&args.connection, vec![fault.id.clone()], launcher).await?,
    };
    if let Some(caution) = repro.caution.as_ref().filter(|_| is_remote) {
        note(caution);
    }
    let settings = args.run.settings(&args.connection, Some(&tested));
    let (played, is_tidy, deployment) =
        play_on(&tested, settings, repro, sealed_key, &interrupt).await?;

    let mut conforming = None;
    // Steps that wait for a time would take as long again.
    let is_brief = repro.steps.iter().all(|step| step.pause_seconds == 0);
    if launcher.is_some() && is_brief && !interrupt.is_cancelled() {
        // The options describe the user's deployment, so the reference gets none of them.
        let reference = Target::embedded(&ConnectionArgs::default(), Vec::new(), launcher).await?;
        conforming =
            Some(play_on(&reference, Settings::default(), repro, None, &interrupt).await?.0);
    }
    let name = if is_remote { "deployment" } else { "defective" };
    print(&(transcript(&fault, (name, &played), conforming.as_ref()) + &hint(&args)))?;
    if is_remote {
        let (run_id, invocation) = (deployment.run_id.to_string(), args.connection.invocation(""));
        print(&kept::text(&deployment.kept(&[]), &run_id, invocation))?;
    }
    Ok(match played.verdict {
        ReproVerdict::Present if is_remote => ExitStatus::Failed,
        ReproVerdict::Present => ExitStatus::Conforms,
        ReproVerdict::Fixed if is_remote && is_tidy => ExitStatus::Conforms,
        _ => ExitStatus::NotEstablished,
    })
}

/// Takes any text, since a report may name anything. Help and completions offer the defects.
#[derive(Clone)]
struct AnyId;

impl TypedValueParser for AnyId {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(agents_fixtures::defects().iter().map(|it| PossibleValue::new(&*it.id))))
    }
}

fn fault(args: &ReproArgs) -> anyhow::Result<Fault> {
    if let Some(path) = &args.report {
        let run = read_report(path)?;
        let (check, mismatch) = find_failure(&run, &args.id, args.finding)?;
        return Fault::of(&run, check, mismatch);
    }
    let id = args.id.to_lowercase();
    if let Some((defect, repro)) = agents_fixtures::defect(&id).zip(agents_fixtures::repro(&id)) {
        return Ok(Fault::documented(defect, repro));
    } else if catalogue().iter().any(|check| check.id == id)
        || agents_fixtures::clause(&id.to_uppercase()).is_some()
    {
        bail!(
            "the steps of a failed check are in its run's report: write one with `check --json PATH`, and pass --report PATH"
        );
    }
    let hint = did_you_mean(&id, agents_fixtures::defects().iter().map(|defect| &defect.id));
    bail!("{id:?} is no documented defect, and no --report was given{hint}")
}

fn hint(args: &ReproArgs) -> String {
    let mut screen = TerminalText::default();
    match args.report {
        Some(_) => screen.field("next", "add --script for a script, or --url to play the steps"),
        None => screen.field(
            "as a script",
            format!("agents-conformance repro {} --script", args.id.to_lowercase()),
        ),
    }
    screen.finish()
}

/// Also says whether all that it should delete is gone.
async fn play_on(
    target: &Target,
    settings: Settings,
    repro: &Repro,
    sealed_key: Option<String>,
    interrupt: &CancellationToken,
) -> anyhow::Result<(ReproResult, bool, Arc<Deployment>)> {
    let deployment = Deployment::open(target.client.clone(), settings, interrupt.clone()).await?;
    target.announce(&deployment.run_id);
    let played = play(&deployment, repro, sealed_key).await;
    for retry in deployment.retries() {
        note(&format!("Tried {} again, after: {}", retry.subject, retry.error));
    }
    let leftovers = deployment.close().await;
    leftovers.iter().for_each(|leftover| note(&format!("Could not delete {leftover}")));
    Ok((played, leftovers.is_empty(), deployment))
}
