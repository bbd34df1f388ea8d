//! The command line: one file per command.

mod atomic_file;
mod audit;
mod bench;
mod check;
mod cleanup;
mod completions;
mod config;
mod connection;
mod destinations;
mod diff;
mod dry_run;
mod explain;
mod explore;
mod failure;
mod har_file;
mod image;
mod input;
mod inspect;
mod interrupt;
mod judging;
mod list;
mod outputs;
mod report_file;
mod repro;
mod run_options;
mod target;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use destinations::note;
use failure::{Failure, usage};
pub use target::{LaunchedServer, Launcher};

use crate::outcome::ExitStatus;

const AFTER_HELP: &str = "\
Examples:
  agents-conformance check --profile staging                  see failures, at no cost
  agents-conformance check --url URL --dry-run                see what a run would cost
  agents-conformance check --url URL --only tag:headline      the four headline measurements
  agents-conformance check --url URL --only 'events/*'        check one area of a deployment
  agents-conformance check --url URL --baseline known.toml    fail only on what is new
  agents-conformance explore --url URL                        try what no check names, at no cost
  agents-conformance audit --url URL                          judge production, by GET alone

Environment:
  NAIVE_API_KEY        The key for the deployment that --url or --image names
  NAIVE_OTHER_API_KEY  A second company's key, for the tenancy checks

Exit status:
  0  the deployment conforms
  1  a check failed
  2  bad usage
  3  not established: an error, an inconclusive check, something left behind, or no check ran";

/// Checks a deployment of the Naive agents API against its documented contract
#[derive(Parser)]
#[command(name = "agents-conformance", version, after_help = AFTER_HELP, max_term_width = 110)]
#[command(mut_subcommands(config::offer))]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the checks against a deployment, or against the built-in reference server
    #[command(after_help = AFTER_HELP)]
    Check(Box<check::CheckArgs>),
    /// Send seeded random sequences of requests, judge every answer, and shrink each finding to a few steps
    #[command(after_help = explore::AFTER_HELP)]
    Explore(Box<explore::ExploreArgs>),
    /// Judge the agents that already exist, by GET alone and at no cost, or the exchanges in a HAR file
    #[command(after_help = audit::AFTER_HELP)]
    Audit(Box<audit::AuditArgs>),
    /// Compare two JSON reports: which defects, clauses and checks are new, fixed or unchanged
    #[command(after_help = diff::AFTER_HELP)]
    Diff(diff::DiffArgs),
    /// Show an agent's state, board, spend and log, by GET alone
    #[command(after_help = inspect::AFTER_HELP)]
    Inspect(Box<inspect::InspectArgs>),
    /// Delete what a killed or kept run left on a deployment
    Cleanup(Box<cleanup::CleanupArgs>),
    /// List the checks, the clauses of the contract, or the documented defects
    List(list::ListArgs),
    /// Describe a check, a clause or a documented defect
    Explain(explain::ExplainArgs),
    /// Show a documented defect or any failure in a report step by step, test a deployment for it, or print a script that does
    #[command(after_help = repro::AFTER_HELP)]
    Repro(Box<repro::ReproArgs>),
    /// Measure the event log's throughput and latency, and verify every event that is read
    #[command(after_help = bench::AFTER_HELP)]
    Bench(Box<bench::BenchArgs>),
    /// Print completions for a shell
    #[command(after_help = completions::AFTER_HELP)]
    Completions(completions::CompletionsArgs),
}

/// Runs the command in the process's arguments. `launcher` starts the reference server, in a build that has one.
///
/// It owns the runtime, because a future is compiled by the crate that awaits it, and the binary would repeat that work.
#[tokio::main]
pub async fn run(launcher: Option<Launcher>) -> ExitCode {
    let (status, error) = match perform(launcher).await {
        Ok(status) => return status.into(),
        Err(Failure::Usage(error)) => (ExitStatus::Usage, error),
        Err(Failure::NotEstablished(error)) => (ExitStatus::NotEstablished, error),
    };
    note(&format!("error: {error:#}"));
    status.into()
}

async fn perform(launcher: Option<Launcher>) -> Result<ExitStatus, Failure> {
    match config::parse::<Cli>().map_err(usage)?.command {
        Command::Check(args) => check::run(*args, launcher).await,
        Command::Explore(args) => explore::run(*args, launcher).await,
        Command::Audit(args) => audit::run(*args).await,
        Command::Bench(args) => bench::run(*args, launcher).await,
        Command::Inspect(args) => inspect::run(*args).await,
        Command::Cleanup(args) => cleanup::run(*args).await,
        Command::Diff(args) => diff::run(&args),
        Command::List(args) => list::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Repro(args) => repro::run(*args, launcher).await,
        Command::Completions(args) => completions::run(&args, Cli::command()),
    }
}
