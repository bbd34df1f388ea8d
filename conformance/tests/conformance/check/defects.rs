//! The harness names the defects that a deployment has, and no other.

use agents_conformance::checks::catalogue;
use agents_conformance::outcome::{CheckResult, ExitStatus, Run, Verdict};
use agents_conformance::report::Format;
use agents_reference::Embedded;
use futures_util::{StreamExt, stream};

use crate::reports::render;
use crate::support::binary::{finish, harness, harness_at, report};
use crate::support::reference::{reference, staging};
use crate::support::troubles;

/// Over `--url`, so that the harness is not told what the server has.
async fn check(server: &Embedded, only: &[&str]) -> Run {
    let mut command = harness_at(server.url(), server.key(), &["check"]);
    command
        .args(only.iter().flat_map(|glob| ["--only", glob]))
        .env("NAIVE_OTHER_API_KEY", server.other_key());
    report(command).await
}

/// What keeps a run from naming exactly these defects, with nothing else amiss.
fn fault(run: &Run, defects: &[&str]) -> Option<String> {
    let troubles = troubles(run);
    let is_right =
        run.defects == defects && run.exit_status == ExitStatus::Failed && troubles.is_empty();
    (!is_right).then(|| format!("with {defects:?} it named {:?}\n{troubles}", run.defects))
}

fn assert_names_the_staging_defects(run: &Run) {
    let staging = agents_fixtures::defects().iter().filter(|defect| defect.staging);
    let mut ids: Vec<_> = staging.map(|defect| defect.id.as_str()).collect();
    ids.sort_unstable();
    assert_eq!(ids.len(), 16);
    fault(run, &ids).inspect(|fault| panic!("{fault}"));
}

async fn assert_each_defect_alone_is_named(only: &[&str]) {
    let trials = stream::iter(agents_fixtures::defects()).map(|defect| async {
        fault(&check(&reference(&[&defect.id]).await, only).await, &[&defect.id])
    });
    let faults: Vec<_> = trials.buffered(3).filter_map(std::future::ready).collect().await;
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn the_reference_passes_every_check_without_a_warning() {
    let run = report(harness(&["check"])).await;
    // The built-in reference has no sandbox.
    let lacks_a_sandbox = |check: &&CheckResult| {
        check.verdict == Verdict::Skip && check.tags.iter().any(|tag| tag == "sandbox")
    };
    let flawed = run
        .checks
        .iter()
        .filter(|check| !lacks_a_sandbox(check))
        .filter(|check| check.verdict != Verdict::Pass || !check.warnings.is_empty());
    let flawed: Vec<_> = flawed.map(crate::support::describe).collect();
    assert!(flawed.is_empty(), "{}", flawed.join("\n"));
    assert_eq!(
        (run.exit_status, run.checks.len()),
        (ExitStatus::Conforms, catalogue().len()),
        "{:?}",
        run.leftovers
    );
}

#[tokio::test]
async fn the_staging_profile_gives_exactly_its_16_defects() {
    let run = report(harness(&["check", "--profile", "staging"])).await;
    assert_names_the_staging_defects(&run);
    let summary = render(Format::Terminal, &run);
    assert!(
        summary.lines().count() <= 30 && run.defects.iter().all(|id| summary.contains(id)),
        "{summary}"
    );
    assert!(!summary.contains("WARNING"), "{summary}");
    assert_eq!(run.window_matrix.unwrap().cells.len(), 9);
}

#[tokio::test]
async fn a_hidden_check_is_skipped_even_when_it_runs_alone() {
    let hidden = catalogue().iter().find(|check| {
        check.recognises == ["deliverable-kind-dropped"]
            && check.hidden_by.contains(&"inline-delivery-unrecorded")
    });
    let args = ["check", "--defect", "inline-delivery-unrecorded", "--only", &hidden.unwrap().id];
    let run = report(harness(&args)).await;
    let reason = run.checks[0].reason.as_deref();
    assert_eq!(
        (run.checks[0].verdict, reason),
        (Verdict::Skip, Some("hidden by inline-delivery-unrecorded"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_staging_server_at_a_url_gives_the_same_16() {
    assert_names_the_staging_defects(&check(&staging().await, &[]).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tag_defects_names_each_defect_alone_and_no_other() {
    assert_each_defect_alone_is_named(&["tag:defects"]).await;
}

#[tokio::test]
async fn the_headline_is_run_and_printed_first() {
    let ended =
        finish(harness(&["check", "--profile", "staging", "--only", "tag:defects", "--jobs", "1"]))
            .await;

    let found = ended.stderr.lines().filter_map(|line| line.strip_prefix("DEFECT "));
    let mut first: Vec<_> = found.take(4).filter_map(|line| line.split(' ').next()).collect();
    first.sort_unstable();
    assert_eq!(
        first,
        [
            "final-deliverable-500",
            "kind-filter-ignored",
            "standard-window-replaced",
            "task-ceiling-unenforced"
        ]
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "second tier: needs time for 27 whole runs"]
async fn each_defect_alone_explains_all_that_goes_wrong_in_a_whole_run() {
    assert_each_defect_alone_is_named(&[]).await;
}
