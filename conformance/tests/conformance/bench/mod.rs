//! The benchmark, run as a user would, with loads that are tiny and bounded by count, never by time.

mod comparison;
mod dry_run;
mod rate_limit;
mod reports;
mod rule;
mod safety;
mod synthetic;
mod verification;
mod workloads;

use std::sync::Arc;

use agents_conformance::bench::{BenchReport, Measurement, WorkloadStatus};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::binary::{Ended, finish, harness_at};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::wire::Request;

const TINY: [&str; 7] = [
    "--connections=2",
    "--followers=3",
    "--requests=10",
    "--tasks=3",
    "--page-size=40",
    "--duration=10m",
    "--warm-up=10m",
];

/// `args` are separated by spaces, and take the place of the same options of the tiny load.
fn command(url: &str, key: &str, args: &str) -> Command {
    let logs = if args.contains("--agent") { &[][..] } else { &["--logs=1", "--events=200"] };
    let is_kept = |option: &&&str| !args.contains(option.split('=').next().unwrap());
    let mut command = harness_at(url, key, &["bench"]);
    command.args(TINY.iter().chain(logs).filter(is_kept)).args(args.split_whitespace());
    command
}

/// Reads the JSON report, whose status must be the process's.
async fn report(mut command: Command) -> (BenchReport, Ended) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("bench.json");
    command.arg("--json").arg(&path);
    let ended = finish(command).await;
    let json = std::fs::read(&path).unwrap_or_else(|_| panic!("no report: {ended:#?}"));
    let run: BenchReport = serde_json::from_slice(&json).unwrap();
    assert_eq!(ended.status, Some(u8::from(run.exit_status).into()), "{ended:#?}");
    (run, ended)
}

/// Against a conforming server, seen through the mutant.
async fn run_behind(mutant: Mutant, args: &str) -> (BenchReport, Ended) {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), mutant).await;
    report(command(&proxy.url, server.key(), args)).await
}

fn statuses(run: &BenchReport) -> Vec<WorkloadStatus> {
    run.workloads.iter().map(|result| result.status).collect()
}

fn measurements(run: &BenchReport) -> Vec<&Measurement> {
    run.measurements().collect()
}

/// A mutant that changes nothing, and the requests that it has seen.
fn request_recorder() -> (Mutant, Arc<Mutex<Vec<Request>>>) {
    let seen = Arc::<Mutex<Vec<Request>>>::default();
    let record = Arc::clone(&seen);
    (on("* /**").request(move |request| record.lock().push(request.clone())), seen)
}
