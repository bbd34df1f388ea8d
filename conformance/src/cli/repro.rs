//! `repro`: one documented defect, played beside a conforming server or printed as a script.

use agents_fixtures::Repro;
use anyhow::Context;
use clap::builder::PossibleValuesParser;
use tokio_util::sync::CancellationToken;

use super::connection::{ConnectionArgs, key_in};
use super::outputs::print;
use super::run_options::RunArgs;
use super::target::{Launcher, Target};
use super::{Failure, interrupt, note, usage};
use crate::outcome::ExitStatus;
use crate::repro::{ReproResult, ReproVerdict, play, script, transcript};
use crate::setup::{Deployment, Settings};

pub const AFTER_HELP: &str = "\
Examples:
  agents-conformance repro mode-coerced                      see it on the built-in reference
  agents-conformance repro mode-coerced --url URL            test a deployment for it
  agents-conformance repro mode-coerced --script > bug.sh    write it down for a bug report

Exit status with --url, and of the script:
  0  the deployment does not have the defect
  1  it has the defect
  3  cannot tell";

#[derive(clap::Args)]
pub struct ReproArgs {
    /// The defect. `list defects` says what each one is
    #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(agents_fixtures::defects().iter().map(|defect| &*defect.id)))]
    defect: String,
    /// Send nothing, and print a stand-alone script for bash, curl and jq
    #[arg(long, conflicts_with_all = ["ConnectionArgs", "RunArgs"])]
    script: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: ReproArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let id = args.defect.to_lowercase();
    let found = agents_fixtures::defect(&id).zip(agents_fixtures::repro(&id));
    let (defect, repro) = found.context("there is no such defect").map_err(usage)?;
    if args.script {
        print(&script(defect, repro))?;
        return Ok(ExitStatus::Conforms);
    }
    let interrupt = interrupt::on_signal()?;
    let is_remote = args.connection.url.is_some();
    let sealed_key = if is_remote { key_in("NAIVE_SEALED_KEY").map_err(usage)? } else { None };
    let tested = match &args.connection.url {
        Some(url) => Target::remote(&args.connection, url)?,
        None => Target::embedded(&args.connection, None, &[id], launcher).await?,
    };
    if let Some(caution) = repro.caution.as_ref().filter(|_| is_remote) {
        note(caution);
    }
    let settings = args.run.settings(&args.connection, Some(&tested));
    let (played, is_tidy) = play_on(&tested, settings, repro, sealed_key, &interrupt).await?;

    let mut conforming = None;
    if launcher.is_some() && !interrupt.is_cancelled() {
        // The options describe the user's deployment, so the reference gets none of them.
        let reference = Target::embedded(&ConnectionArgs::default(), None, &[], launcher).await?;
        conforming =
            Some(play_on(&reference, Settings::default(), repro, None, &interrupt).await?.0);
    }
    let name = if is_remote { "deployment" } else { "defective" };
    print(&transcript(defect, repro, (name, &played), conforming.as_ref()))?;
    Ok(match played.verdict {
        ReproVerdict::Present if is_remote => ExitStatus::Failed,
        ReproVerdict::Present => ExitStatus::Conforms,
        ReproVerdict::Fixed if is_remote && is_tidy => ExitStatus::Conforms,
        _ => ExitStatus::NotEstablished,
    })
}

/// Also says whether all that it made is gone.
async fn play_on(
    target: &Target,
    settings: Settings,
    repro: &Repro,
    sealed_key: Option<String>,
    interrupt: &CancellationToken,
) -> anyhow::Result<(ReproResult, bool)> {
    let deployment = Deployment::open(target.client.clone(), settings, interrupt.clone()).await?;
    target.announce(&deployment.run_id);
    let played = play(&deployment, repro, sealed_key).await;
    for retry in deployment.retries() {
        note(&format!("Tried {} again, after: {}", retry.subject, retry.error));
    }
    let leftovers = deployment.close().await;
    leftovers.iter().for_each(|leftover| note(&format!("Could not delete {leftover}")));
    Ok((played, leftovers.is_empty()))
}
