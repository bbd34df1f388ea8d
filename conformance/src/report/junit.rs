//! JUnit XML: a suite per area and a case per check. A case is red if it keeps the run from exiting 0, unless
//! a red case is its cause.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{RunView, conversation, evidence};
use crate::outcome::{
    Change, ChangeKind, CheckResult, Difference, DifferenceKind, ExitStatus, RunFinding, Verdict,
};

pub fn render(view: &RunView) -> anyhow::Result<String> {
    let mut suites: Vec<TestSuite> = Vec::new();
    for (suite, mut case) in cases(view) {
        case.set_classname(suite);
        match suites.iter_mut().find(|known| known.name == *suite) {
            Some(known) => _ = known.add_test_case(case),
            None => _ = suites.push_mut(TestSuite::new(suite)).add_test_case(case),
        }
    }
    let mut report = Report::new("agents-conformance");
    report.set_time(Duration::from_millis(view.run.duration_ms)).add_test_suites(suites);
    // The common schema allows `skipped` on a suite but not on the root, where quick-junit always writes it.
    Ok(report.to_string()?.replacen(&format!(" skipped=\"{}\"", report.skipped), "", 1))
}

/// Each case, after the name of its suite.
fn cases(view: &RunView) -> Vec<(&str, TestCase)> {
    let mut cases: Vec<_> =
        view.run.checks.iter().map(|check| (check.area(), case(view, check))).collect();
    for difference in
        view.differences().iter().filter(|each| each.kind == DifferenceKind::UnknownCheck)
    {
        cases.push(("baseline", TestCase::new(&difference.check, of_difference(difference))));
    }
    // What is new or missing has made a check's own case red.
    let has_lapsed = |it: &&Change| matches!(it.kind, ChangeKind::Fixed | ChangeKind::Expired);
    for change in view.run.baseline.iter().flat_map(|review| &review.changes).filter(has_lapsed) {
        let words = format!("{}: {}", change.kind, super::changes::subject(change));
        let status =
            described(TestCaseStatus::non_success(NonSuccessKind::Failure), "baseline", &words);
        cases.push(("baseline", TestCase::new(words, status)));
    }
    let all_green =
        !cases.iter().any(|(_, case)| matches!(case.status, TestCaseStatus::NonSuccess { .. }));
    if all_green && view.run.exit_status != ExitStatus::Conforms {
        let summary = format!("{} {}", view.summary(), view.coverage.summary());
        let status = described(TestCaseStatus::non_success(NonSuccessKind::Error), "run", &summary);
        cases.push(("run", TestCase::new("established", status)));
    }
    cases
}

fn case(view: &RunView, check: &CheckResult) -> TestCase {
    let mut status = status(view, check);
    if check.verdict == Verdict::Fail {
        let defects = check.defects.iter().filter_map(|id| agents_fixtures::defect(id));
        let measured: String =
            defects.map(|defect| format!("\n{}: {}\n", defect.id, defect.measured)).collect();
        let introduction = if measured.is_empty() { "" } else { "\nWhat the vendor saw:" };
        status.set_description(format!(
            "{}\n\n{}{introduction}{measured}",
            check.title,
            evidence::plain(check, "")
        ));
    }
    let mut case = TestCase::new(&check.id, status);
    case.set_time(Duration::from_millis(check.duration_ms));
    let warnings = check.warnings.iter().map(|warning| format!("warning: {warning}\n"));
    let figures =
        check.figures.iter().map(|figure| format!("{}: {}\n", figure.label, figure.value));
    let retries = view.retries_of(check).map(|error| format!("retried after: {error}\n"));
    let told = conversation::of_check(check)
        .into_iter()
        .map(|(label, words)| format!("{label}: {words}\n"));
    let output: String = retries.chain(warnings).chain(figures).chain(told).collect();
    if !output.is_empty() {
        case.set_system_out(output);
    }
    case
}

fn status(view: &RunView, check: &CheckResult) -> TestCaseStatus {
    if let Some(reason) = view.accepted(check) {
        return described(
            TestCaseStatus::skipped(),
            "baseline",
            &format!("Known {}: {reason}", check.verdict),
        );
    }
    if let Some(RunFinding { clause, check, .. }) = view.diagnosis.hidden_by(check) {
        let message = format!("Hidden by {clause}, which {check} shows to be broken");
        return described(TestCaseStatus::skipped(), "hidden", &message);
    }
    let difference = view.differences().iter().find(|difference| difference.check == check.id);
    let reason = check.reason.as_deref().unwrap_or_default();
    let error = TestCaseStatus::non_success(NonSuccessKind::Error);
    match (check.verdict, difference) {
        (Verdict::Pass, Some(difference)) => of_difference(difference),
        (Verdict::Pass, None) => TestCaseStatus::success(),
        (Verdict::Fail, _) => of_failure(check),
        (Verdict::Skip, Some(_)) => described(error, "new-skip", reason),
        (Verdict::Skip, None) => described(TestCaseStatus::skipped(), "skip", reason),
        (Verdict::Inconclusive | Verdict::Error, _) => {
            described(error, check.verdict.into(), reason)
        }
    }
}

fn of_failure(check: &CheckResult) -> TestCaseStatus {
    let kind = if check.has_new_deviation() {
        "new-deviation".to_owned()
    } else {
        check.defects.join(" ")
    };
    let message = check.mismatches.first().map_or_else(String::new, |first| {
        format!(
            "{}: {}: expected {}, got {}",
            first.clause, first.subject, first.expected, first.actual
        )
    });
    described(TestCaseStatus::non_success(NonSuccessKind::Failure), &kind, &message)
}

fn of_difference(Difference { check, kind }: &Difference) -> TestCaseStatus {
    if kind.exit_status() == ExitStatus::Conforms {
        return TestCaseStatus::success();
    }
    described(
        TestCaseStatus::non_success(NonSuccessKind::Failure),
        "baseline",
        &format!("{check} {kind}"),
    )
}

fn described(mut status: TestCaseStatus, kind: &str, message: &str) -> TestCaseStatus {
    status.set_type(kind).set_message(message);
    status
}
