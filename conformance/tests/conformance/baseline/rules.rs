use agents_conformance::outcome::DifferenceKind::{self, *};
use agents_conformance::outcome::Verdict::{self, *};
use agents_conformance::outcome::{CheckResult, Run};
use agents_conformance::runner::baseline::Baseline;
use rstest::rstest;

use super::{ID, run_of, written_from};
use crate::reports::sample::{check, failure};

fn judged(baseline: &Baseline, run: Run) -> (u8, Option<DifferenceKind>) {
    let Run { exit_status, baseline, .. } = super::judged(baseline, run);
    (exit_status.into(), baseline.unwrap().differences.first().map(|difference| difference.kind))
}

/// A failure is one that no documented defect explains, which takes an entry of its own.
fn ending(verdict: Verdict) -> CheckResult {
    if verdict == Fail { failure(ID, "EVENT-3", None) } else { super::ending(verdict) }
}

#[rstest]
#[case(Pass, Pass, 0, None)]
#[case(Pass, Fail, 1, Some(NewFailure))]
#[case(Pass, Skip, 3, Some(NewSkip))]
#[case(Pass, Inconclusive, 3, Some(Unsettled))]
#[case(Fail, Fail, 0, None)]
#[case(Fail, Pass, 1, Some(StaleFailure))]
#[case(Fail, Skip, 3, Some(NewSkip))]
#[case(Fail, Inconclusive, 3, Some(Unsettled))]
#[case(Skip, Skip, 0, None)]
#[case(Skip, Pass, 0, Some(StaleSkip))]
#[case(Skip, Fail, 1, Some(NewFailure))]
#[case(Inconclusive, Inconclusive, 0, None)]
#[case(Inconclusive, Pass, 0, None)]
#[case(Inconclusive, Fail, 1, Some(NewFailure))]
#[case(Error, Error, 3, Some(Unsettled))]
fn a_verdict_is_judged_by_the_one_before(
    #[case] before: Verdict,
    #[case] now: Verdict,
    #[case] status: u8,
    #[case] difference: Option<DifferenceKind>,
) {
    assert_eq!(judged(&written_from(ending(before)), run_of(ending(now))), (status, difference));
}

#[test]
fn a_known_failure_that_gains_a_deviation_or_changes_its_defect_fails_the_run() {
    let mut worse = ending(Fail);
    worse.mismatches.extend(failure(ID, "EVENT-2", None).mismatches);
    for now in [worse, failure(ID, "EVENT-3", Some("mode-coerced"))] {
        assert_eq!(judged(&written_from(ending(Fail)), run_of(now)), (1, Some(ChangedFailure)));
    }
}

#[test]
fn a_deviation_is_the_same_under_other_ids_but_not_under_another_status() {
    let deviation = |subject: &str, status| -> CheckResult {
        let mut result = failure(ID, "EVENT-3", None);
        result.mismatches[0].subject = subject.into();
        result.mismatches[0].exchange.as_mut().unwrap().response.as_mut().unwrap().status = status;
        result
    };
    let baseline = written_from(deviation("the log of 7c9e6679-7425", 200));
    assert_eq!(judged(&baseline, run_of(deviation("the log of 16fd2706-8baf", 200))), (0, None));
    assert_eq!(
        judged(&baseline, run_of(deviation("the log of 16fd2706-8baf", 500))),
        (1, Some(ChangedFailure))
    );
    assert_eq!(
        judged(&baseline, run_of(deviation("the board of 16fd2706-8baf", 200))),
        (1, Some(ChangedFailure))
    );
}

#[test]
fn an_entry_for_no_check_fails_the_run_and_one_for_an_unselected_check_is_ignored() {
    let unrelated = || run_of(check("tasks/mode", "TASK-2", Pass));
    assert_eq!(judged(&written_from(ending(Fail)), unrelated()), (0, None));
    assert_eq!(
        judged(&written_from(failure("events/renamed", "EVENT-3", None)), unrelated()),
        (1, Some(UnknownCheck))
    );
}

#[test]
fn a_baseline_excuses_neither_an_empty_run_nor_an_interrupt_nor_a_leftover() {
    let baseline = written_from(ending(Skip));
    let leftovers = vec!["agent a1: 503".to_owned()];
    assert_eq!(judged(&baseline, Run { leftovers, ..run_of(ending(Skip)) }), (3, None));
    assert_eq!(judged(&baseline, Run::of(vec![ending(Skip)])), (3, None));
    assert_eq!(judged(&baseline, Run { interrupted: true, ..run_of(ending(Skip)) }), (3, None));
}

#[test]
fn a_check_may_be_known_both_to_fail_and_to_be_inconclusive() {
    let baseline = written_from(ending(Fail)).updated(&run_of(ending(Inconclusive)), |_| true);
    assert_eq!(judged(&baseline, run_of(ending(Fail))), (0, None));
    assert_eq!(judged(&baseline, run_of(ending(Inconclusive))), (0, None));
    assert_eq!(judged(&baseline, run_of(ending(Pass))), (1, Some(StaleFailure)));
}
