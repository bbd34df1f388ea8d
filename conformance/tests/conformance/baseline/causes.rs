//! Defects and missing capabilities, each accepted once.

use agents_conformance::outcome::Verdict::{Fail, Inconclusive, Pass, Skip};
use agents_conformance::outcome::{Capability, CheckResult, Run};
use agents_conformance::report::Format;
use agents_conformance::runner::baseline::Baseline;
use rstest::rstest;

use super::{DEFECT, ID, changes, ending, judged, run_of};
use crate::reports::render;
use crate::reports::sample::{check, failure};

const OTHER: &str = "events/each-kind";

fn accepting(entries: &str) -> Baseline {
    format!("version = 2\n{entries}").parse().unwrap()
}

fn the_defect_and_no_sandbox() -> Baseline {
    accepting(
        "defects.kind-filter-ignored.reason = 'Ticket 12'\nmissing.sandbox.reason = 'Ticket 13'",
    )
}

fn hidden_by(defect: &str) -> CheckResult {
    CheckResult { hidden_by: Some(defect.into()), ..check("events/combined", "EVENT-3", Skip) }
}

fn lacking(capability: Capability) -> CheckResult {
    CheckResult { lacks: Some(capability), ..check("spend/sandbox", "SPEND-1", Skip) }
}

fn with_a_deviation(mut result: CheckResult) -> CheckResult {
    result.mismatches.extend(failure(ID, "EVENT-2", None).mismatches);
    result
}

#[rstest]
#[case::the_defect(ending(Fail), 0, "")]
#[case::in_another_check(failure(OTHER, "EVENT-3", Some(DEFECT)), 0, "")]
#[case::what_it_hides(hidden_by(DEFECT), 0, "")]
#[case::the_lack(lacking(Capability::Sandbox), 0, "")]
#[case::beside_a_deviation(with_a_deviation(ending(Fail)), 1, "new: EVENT-2")]
#[case::another_defect(failure(OTHER, "TASK-2", Some("mode-coerced")), 1, "new: mode-coerced")]
#[case::hidden_by_another(hidden_by("mode-coerced"), 3, "")]
#[case::another_lack(lacking(Capability::CompanyKey), 3, "missing: company-key")]
#[case::another_skip(check("spend/sandbox", "SPEND-1", Skip), 3, "")]
#[case::its_own_check_passes(ending(Pass), 1, "fixed: kind-filter-ignored")]
#[case::a_lesser_check_passes(check(OTHER, "EVENT-3", Pass), 0, "")]
#[case::its_own_check_cannot_tell(ending(Inconclusive), 3, "")]
#[case::the_lack_is_gone(check("spend/sandbox", "SPEND-1", Pass), 0, "no longer missing: sandbox")]
fn a_cause_covers_what_it_causes_and_nothing_else(
    #[case] now: CheckResult,
    #[case] status: u8,
    #[case] lead: &str,
) {
    let run = judged(&the_defect_and_no_sandbox(), run_of(now));
    assert_eq!((u8::from(run.exit_status), &*changes(&run)), (status, lead));
}

#[rstest]
#[case("defects.kind-filter-ignored = {reason = 'a', expires = 2027-03-01}", DEFECT)]
#[case("[missing.sandbox]\nreason = 'a'\nexpires = '2027-03-01'", "sandbox")]
#[case("known = [{check = 'a/b', verdict = 'skip', reason = 'a', expires = 2027-03-01}]", "a/b")]
fn an_entry_holds_through_its_last_day_and_rewriting_does_not_renew_it(
    #[case] entry: &str,
    #[case] subject: &str,
) {
    let at = |time: &str| Run {
        started_at: time.parse().unwrap(),
        ..run_of(check("tasks/mode", "TASK-2", Pass))
    };
    let rewritten =
        accepting(entry).updated(&at("2030-01-01T00:00:00Z"), |_| true).to_toml().unwrap();
    assert!(rewritten.contains("\nexpires = 2027-03-01\n"), "{rewritten}");
    let baseline = rewritten.parse().unwrap();

    assert_eq!(u8::from(judged(&baseline, at("2027-03-01T23:59:59Z")).exit_status), 0);
    let late = judged(&baseline, at("2027-03-02T00:00:00Z"));
    assert_eq!(u8::from(late.exit_status), 1);
    assert_eq!(changes(&late), format!("expired: {subject} (accepted until 2027-03-01)"));
}

#[rstest]
fn each_report_says_what_changed_before_it_shows_a_failure(
    #[values(Format::Terminal, Format::Markdown, Format::Html)] format: Format,
) {
    let run = Run::of(vec![failure("tasks/mode", "TASK-2", Some("mode-coerced")), ending(Pass)]);
    let text = render(format, &judged(&the_defect_and_no_sandbox(), run)).replace("\\:", ":");
    let at = |words| text.find(words).unwrap_or_else(|| panic!("no {words:?} in {text}"));
    assert!(at("new: mode-coerced") < at("fixed: kind-filter-ignored"));
    assert!(at("fixed: kind-filter-ignored") < at("tasks/mode"));
}

#[test]
fn version_1_accepts_a_defect_only_in_the_checks_that_it_lists() {
    let text = format!(
        "version = 1\nknown = [{{check = '{ID}', verdict = 'fail', defects = ['{DEFECT}'], reason = 'a'}}]"
    );
    let outcome = |now| {
        let run = judged(&text.parse().unwrap(), run_of(now));
        (u8::from(run.exit_status), changes(&run))
    };
    assert_eq!(outcome(ending(Fail)), (0, String::new()));
    assert_eq!(outcome(failure(OTHER, "EVENT-3", Some(DEFECT))), (1, String::new()));
    assert_eq!(outcome(hidden_by(DEFECT)), (3, String::new()));
    assert_eq!(outcome(ending(Pass)), (1, format!("fixed: {DEFECT}")));
}

#[test]
fn rewriting_version_1_says_each_cause_once_and_keeps_every_written_reason() {
    let fails = |check: &str, reason: &str| {
        format!(
            "{{check = '{check}', verdict = 'fail', defects = ['{DEFECT}'], reason = '{reason}'}}"
        )
    };
    let skips = |check: &str, reason: &str| {
        format!("{{check = '{check}', verdict = 'skip', reason = '{reason}'}}")
    };
    let entries = [
        fails(ID, "Ticket 12"),
        fails(OTHER, "Ticket 12"),
        fails("events/stock", "The event log ignores `kind`."),
        fails("events/unselected", "Ticket 14, on streams only"),
        skips("events/combined", "what led to this skip"),
        skips("spend/sandbox", "We sell no sandbox"),
        skips("tasks/unselected", "Ticket 15"),
    ];
    let earlier: Baseline =
        format!("version = 1\nknown = [{}]", entries.join(",")).parse().unwrap();
    let failures = [ID, OTHER, "events/stock"].map(|id| failure(id, "EVENT-3", Some(DEFECT)));
    let run = Run::of([&failures[..], &[hidden_by(DEFECT), lacking(Capability::Sandbox)]].concat());

    let rewritten = earlier.updated(&run, |_| true);

    insta::assert_snapshot!("from_version_1", rewritten.to_toml().unwrap());
    assert_eq!(rewritten.updated(&run, |_| true), rewritten);
    assert_eq!(u8::from(judged(&rewritten, run).exit_status), 0);
}
