//! The baseline and the reports in this folder were written by release 0.1.0, and must open in every later one.

use agents_conformance::bench::{BenchReport, EarlierReport};
use agents_conformance::outcome::{ExitStatus, Run, Verdict};

use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::reference::reference;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/format_1");

#[tokio::test]
async fn the_baseline_accepts_the_failures_that_it_knows() {
    let mut command = harness(&["check", "--defect", "kind-filter-ignored"]);
    command.args(["--only", "kind-filter-ignored", "--only", "spend/sandbox"]);
    command.args(["--baseline", "baseline.toml"]).current_dir(FOLDER);

    let run = report(command).await;

    assert_eq!(run.defects, ["kind-filter-ignored"]);
    assert_eq!(run.exit_status, ExitStatus::Conforms, "{:#?}", run.baseline);
}

#[tokio::test]
async fn the_report_of_check_keeps_its_verdicts_and_names_its_run_for_cleanup() {
    let run: Run = serde_json::from_str(include_str!("check.json")).unwrap();
    let verdicts: Vec<_> = run.checks.iter().map(|check| check.verdict).collect();
    assert_eq!(
        verdicts,
        [Verdict::Pass, Verdict::Skip, Verdict::Fail, Verdict::Fail, Verdict::Fail]
    );
    assert_eq!(run.defects, ["kind-filter-ignored"]);

    let server = reference(&[]).await;
    let mut cleanup =
        harness_at(server.url(), server.key(), &["cleanup", "--report", "check.json"]);
    cleanup.current_dir(FOLDER);
    let ended = finish(cleanup).await;
    assert_eq!(ended.status, Some(0), "{ended:#?}");
}

#[test]
fn the_report_of_bench_is_a_standard_for_a_later_run() {
    let text = include_str!("bench.json");
    let earlier: EarlierReport = text.parse().unwrap();
    let mut later: BenchReport = serde_json::from_str(text).unwrap();

    earlier.add_comparison(&mut later, 25.0);
    assert_eq!(later.exit_status, ExitStatus::Conforms);

    let replay = later.workloads[0].measurement.as_mut().unwrap();
    replay.items_per_s = replay.items_per_s.map(|rate| rate / 2.0);
    earlier.add_comparison(&mut later, 25.0);
    assert_eq!(later.exit_status, ExitStatus::Failed);
}
