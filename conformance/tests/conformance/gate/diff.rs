use agents_conformance::outcome::Verdict::{self, Error, Fail, Inconclusive, Pass, Skip};
use agents_conformance::outcome::{Audit, CheckResult, Exploration, RecordCounts, Run};
use agents_conformance::report::diff::Diff;
use rstest::rstest;
use serde_json::{Value, json};

use super::{harness_in, refusal};
use crate::reports::sample::{HOSTILE, check, failure, hostile, mixed};
use crate::support::binary::finish;
use crate::support::browser;

const ID: &str = "events/kind-filter";
const DEFECT: &str = "kind-filter-ignored";
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/format_1");

fn run_of(results: impl IntoIterator<Item = CheckResult>) -> Run {
    Run::of(results.into_iter().chain([check("tasks/body", "TASK-1", Pass)]).collect())
}

fn ending(verdict: Verdict) -> CheckResult {
    if verdict == Fail {
        failure(ID, "EVENT-3", Some(DEFECT))
    } else {
        check(ID, "EVENT-3", verdict)
    }
}

/// The exit status, and the changes of the defects, of the clauses and of the checks.
fn changes(diff: &Value) -> (u64, [String; 3]) {
    let of = |section: &str| {
        let changes =
            diff[section].as_array().unwrap().iter().map(|row| row["change"].as_str().unwrap());
        changes.collect::<Vec<_>>().join(" ")
    };
    (diff["exit_status"].as_u64().unwrap(), ["defects", "clauses", "checks"].map(of))
}

fn compared(old: &Run, new: &Run) -> (u64, [String; 3]) {
    changes(&json!(Diff::of(old, new)))
}

#[rstest]
#[case(Some(Pass), Some(Fail), 1, "new")]
#[case(Some(Skip), Some(Fail), 1, "new")]
#[case(None, Some(Fail), 1, "new")]
#[case(Some(Fail), Some(Fail), 0, "unchanged")]
#[case(Some(Fail), Some(Pass), 0, "fixed")]
#[case(Some(Fail), Some(Skip), 3, "no_longer_checked")]
#[case(Some(Fail), Some(Inconclusive), 3, "no_longer_checked")]
#[case(Some(Fail), Some(Error), 3, "no_longer_checked")]
#[case(Some(Fail), None, 0, "no_longer_checked")]
fn only_a_verdict_fixes_a_fault(
    #[case] before: Option<Verdict>,
    #[case] now: Option<Verdict>,
    #[case] status: u64,
    #[case] change: &str,
) {
    let diff = compared(&run_of(before.map(ending)), &run_of(now.map(ending)));
    assert_eq!(diff, (status, [change; 3].map(String::from)));
}

#[test]
fn a_check_that_fails_in_a_new_way_is_new_and_proves_nothing_fixed() {
    let diff = compared(&run_of([ending(Fail)]), &run_of([failure(ID, "EVENT-3", None)]));
    assert_eq!(diff, (1, ["no_longer_checked", "new", "new"].map(String::from)));
}

#[test]
fn runs_that_share_no_verdict_or_were_interrupted_establish_nothing() {
    let old = Run::of(vec![ending(Pass)]);
    assert_eq!(compared(&old, &run_of(None)).0, 3);
    assert_eq!(compared(&old, &Run { interrupted: true, ..old.clone() }).0, 3);
}

#[test]
fn what_the_oracle_found_is_fixed_only_under_the_same_traffic() {
    let (found, silent) =
        (failure("traffic/tasks", "TASK-2", None), check("traffic/tasks", "TASK-2", Pass));
    let clause = |old: &Run, new: &Run| compared(old, new).1[1].clone();
    let old = run_of([found.clone(), ending(Pass)]);
    assert_eq!(clause(&old, &run_of([silent.clone(), ending(Pass)])), "fixed");
    assert_eq!(clause(&old, &run_of([silent.clone()])), "no_longer_checked");

    let explored = |result: &CheckResult, seed, sent| {
        let mut run = Run::of(vec![result.clone()]);
        (run.exploration, run.requests.sent) =
            (Some(Exploration { seed, ..Default::default() }), sent);
        run
    };
    let old = explored(&found, 7, 1_000);
    assert_eq!(clause(&old, &explored(&silent, 7, 990)), "fixed");
    for new in [explored(&silent, 8, 1_000), explored(&silent, 7, 250), run_of([silent])] {
        assert_eq!(clause(&old, &new), "no_longer_checked");
    }
}

#[test]
fn an_audit_that_reads_less_fixes_nothing() {
    let audited = |result, tasks| {
        let read = RecordCounts { tasks, ..RecordCounts::default() };
        Run { audit: Some(Audit { read, ..Audit::default() }), ..Run::of(vec![result]) }
    };
    let old = audited(failure("traffic/tasks", "TASK-2", None), 100);
    for (tasks, change) in [(120, "fixed"), (10, "no_longer_checked")] {
        let new = audited(check("traffic/tasks", "TASK-2", Pass), tasks);
        assert_eq!(compared(&old, &new).1[1], change);
    }
}

#[tokio::test]
async fn a_report_of_format_1_compares_with_todays() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(format!("{FORMAT_1}/check.json"), folder.path().join("old.json")).unwrap();
    let today = "check --defect mode-coerced --only mode-coerced --only kind-filter-ignored --json new.json";
    finish(harness_in(folder.path(), today)).await;

    let ended = finish(harness_in(folder.path(), "diff old.json new.json")).await;

    let lines: Vec<_> = ended.stdout.lines().collect();
    assert_eq!((ended.status, lines[0]), (Some(1), "DEFECTS  1 new, 1 fixed."), "{ended:#?}");
    assert!(lines[1].starts_with("  new: mode-coerced"), "{ended:#?}");
    assert!(ended.stdout.contains("  fixed: kind-filter-ignored"), "{ended:#?}");
}

#[rstest]
#[case("diff check.json bench.json", "bench.json: it is one of `bench`")]
#[case("diff baseline.toml check.json", "baseline.toml: it is not what --json of `check`")]
#[case("diff check.json absent.json", "cannot read the report absent.json")]
#[case("diff check.json bench.json --html ./check.json", "named twice")]
#[tokio::test]
async fn another_file_is_refused_for_what_it_is(#[case] words: &str, #[case] cause: &str) {
    let folder = tempfile::tempdir().unwrap();
    for name in ["check.json", "bench.json", "baseline.toml"] {
        std::fs::copy(format!("{FORMAT_1}/{name}"), folder.path().join(name)).unwrap();
    }
    let said = refusal(harness_in(folder.path(), words)).await;
    assert!(said.contains(cause), "{said}");
}

/// A report is a file from anywhere, so even its ids are a stranger's.
fn hostile_diff() -> Diff {
    let mut new = hostile();
    new.checks.push(failure(HOSTILE, HOSTILE, Some(HOSTILE)));
    Diff::of(&run_of([check("tasks/reply", "TASK-13", Pass)]), &new)
}

#[test]
fn hostile_text_stays_text() {
    let diff = hostile_diff();
    let terminal = anstream::adapter::strip_str(&diff.to_terminal()).to_string();
    assert!(terminal.contains(r"\u{1b}[2J") && !terminal.contains("##["), "{terminal}");
    assert!(!terminal.lines().any(|line| line.trim_start().starts_with("::")), "{terminal}");
    for text in [diff.to_markdown().unwrap(), diff.to_html().unwrap()] {
        assert!(!text.contains("<script>") && !text.contains(['\x1b', '\0']), "{text}");
    }
}

#[test]
#[ignore = "second tier: needs chromium"]
fn the_page_shows_hostile_text_as_text_and_fits_its_window() {
    let seen = browser::evaluate(
        &hostile_diff().to_html().unwrap(),
        "return [document.title, document.images.length, $$('h2').map((it) => it.innerText),
            $('#compared-defects code').innerText.includes('<script>'),
            document.documentElement.scrollWidth <= innerWidth];",
    );
    let title = "Something is new · Agents API conformance";
    assert_eq!(seen, json!([title, 0, ["Defects", "Clauses", "Checks"], true, true]));
}

#[test]
fn defects_and_clauses_come_before_checks() {
    let old = run_of([
        failure("tasks/mode", "TASK-2", Some("mode-coerced")),
        ending(Fail),
        failure("spend/components", "SPEND-1", None),
    ]);
    let diff = Diff::of(&Run { target: mixed().target, ..old }, &mixed());
    insta::assert_snapshot!("terminal", anstream::adapter::strip_str(&diff.to_terminal()));
    insta::assert_snapshot!("markdown", diff.to_markdown().unwrap());
}
