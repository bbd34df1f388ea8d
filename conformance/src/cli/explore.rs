//! `explore`: plays random sequences and reports what the oracle finds.

use std::time::Duration;

use anyhow::anyhow;
use strum::IntoEnumIterator;

use super::judging::{Judging, JudgingArgs};
use super::target::{Launcher, Target};
use super::{Failure, note, usage};
use crate::explore::{self, ExploreEvent, Limit, Options};
use crate::oracle::Rule;
use crate::outcome::ExitStatus;
use crate::report::invocation::{option, words};
use crate::runner::Selection;

const REQUESTS_TO_A_URL: u64 = 250;
const TIME_ON_THE_REFERENCE: Duration = Duration::from_secs(10);
/// Fewer would be spent on set-up and clean-up alone.
const LEAST_REQUESTS: u64 = 50;

pub const AFTER_HELP: &str = "\
It calls no real model: there, every agent is paused. Its exit statuses are those of `check`.

Examples:
  agents-conformance explore --profile staging                          see findings, at no cost
  agents-conformance explore --url URL --json found.json                250 requests
  agents-conformance explore --url URL --seed 7 --requests 5000         go further, repeatably
  agents-conformance repro traffic/tasks --report found.json --script   a finding, as a script";

#[derive(clap::Args)]
#[command(mut_arg("keep", |keep| keep.hide(true)))]
pub struct ExploreArgs {
    /// Decides the sequences, so that a run can be repeated [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    /// How many requests to send; shrinking what they find may take as many again [default: 250, or ten seconds' worth to the built-in reference]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(LEAST_REQUESTS..))]
    requests: Option<u64>,
    #[command(flatten)]
    judging: JudgingArgs,
}

pub async fn run(args: ExploreArgs, launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    let rules: Vec<_> = Rule::iter().map(|rule| rule.id().to_owned()).collect();
    let mut judging = Judging::new(args.judging, Selection::new(&rules, &[])?)?;
    if judging.settings(None).keep {
        return Err(usage(anyhow!(
            "explore keeps nothing: `repro --report` plays a finding again, and takes --keep"
        )));
    }
    let seed = args.seed.unwrap_or_else(rand::random);
    judging.invocation().command =
        words(&["explore", &option("seed", [seed]), &option("requests", args.requests)]);
    let work = async |target: &Target| {
        let limit = match args.requests {
            None if target.is_embedded() => Limit::Time(TIME_ON_THE_REFERENCE),
            requests => Limit::Requests(requests.unwrap_or(REQUESTS_TO_A_URL)),
        };
        let deployment = judging.open(target).await?;
        note(&format!("Exploring with seed {seed}"));
        target.client.pacer().report_waits(note);
        let tell = |event: ExploreEvent| match event {
            ExploreEvent::Found(finding) => {
                let cause = target.client.redactor().line(&finding.cause.to_string());
                note(&format!("Found {}: {cause}", finding.cause.clause));
            }
            ExploreEvent::Unfinished(run) => judging.write_early(target, run),
        };
        let run = explore::run(&deployment, Options { seed, limit, shrinks: true }, tell).await;
        judging.deliver(target, run)
    };
    judging.on_target(launcher, work).await
}
