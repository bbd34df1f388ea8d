//! What `--rerun` repeats, and what it makes of two results.

use agents_conformance::outcome::Verdict::{self, Error, Fail, Inconclusive, Pass, Skip};
use agents_conformance::outcome::{Capability, CheckResult, ExitStatus, Run};
use agents_conformance::runner::Rerun;
use rstest::rstest;

use super::QUICK;
use crate::reports::sample::{check, failure};
use crate::support::reference::select;

const ID: &str = "events/kind-filter";
const ORACLE: &str = "traffic/events";

fn ending(id: &str, verdict: Verdict) -> CheckResult {
    if verdict == Fail { failure(id, "EVENT-3", None) } else { check(id, "EVENT-3", verdict) }
}

fn rerun_of(results: impl IntoIterator<Item = CheckResult>) -> Rerun {
    Rerun::new(Run::of(results.into_iter().collect()), &select(&[]))
}

fn repeated(rerun: &Rerun) -> Vec<&str> {
    rerun.selection.checks.iter().map(|check| &*check.id).collect()
}

#[rstest]
#[case(Fail, Pass, Pass)]
#[case(Fail, Skip, Fail)]
#[case(Fail, Error, Fail)]
#[case(Fail, Inconclusive, Fail)]
#[case(Error, Pass, Pass)]
#[case(Error, Skip, Skip)]
#[case(Skip, Error, Error)]
#[case(Pass, Fail, Fail)]
#[case(Pass, Error, Pass)]
fn only_a_verdict_replaces_a_verdict(
    #[case] before: Verdict,
    #[case] now: Verdict,
    #[case] merged: Verdict,
) {
    let run = rerun_of([ending(ID, before)]).merged(Run::of(vec![ending(ID, now)]));
    assert_eq!(run.checks[0].verdict, merged);
    assert_eq!(run.earlier_runs[0].repeated[ID], before);
}

#[test]
fn a_doubt_does_not_become_a_skip_because_the_rerun_may_not_spend() {
    let paid = "budget/ceiling/enforced";
    let rerun = rerun_of([ending(paid, Pass), ending(ID, Inconclusive)]);
    let unpaid = CheckResult { lacks: Some(Capability::Spending), ..ending(ID, Skip) };
    assert_eq!(rerun.merged(Run::of(vec![unpaid])).exit_status, ExitStatus::NotEstablished);
}

#[test]
fn a_check_that_a_fixed_defect_hid_must_be_repeated_too() {
    let defect = "kind-filter-ignored";
    let hidden = CheckResult { hidden_by: Some(defect.into()), ..ending(QUICK, Skip) };
    let earlier = Run::of(vec![hidden, failure(ID, "EVENT-3", Some(defect))]);
    assert_eq!(repeated(&Rerun::new(earlier.clone(), &select(&[]))), [QUICK, ID]);

    let narrowed = Rerun::new(earlier, &select(&[ID]));
    assert_eq!(repeated(&narrowed), [ID]);
    assert_eq!(narrowed.merged(Run::of(vec![ending(ID, Pass)])).checks[0].verdict, Inconclusive);
}

#[rstest]
#[case::its_sender_is_known(Fail, Some(ID), &[ID, ORACLE])]
#[case::its_sender_is_unknown(Fail, None, &[QUICK, ID, ORACLE])]
#[case::it_never_reported(Inconclusive, None, &[QUICK, ID, ORACLE])]
fn the_oracle_passes_only_on_the_traffic_that_it_did_not_pass_before(
    #[case] before: Verdict,
    #[case] sender: Option<&str>,
    #[case] expected: &[&str],
) {
    let mut oracle = ending(ORACLE, before);
    oracle.mismatches.iter_mut().for_each(|it| it.provoked_by = sender.map(Into::into));
    let rerun = rerun_of([ending(QUICK, Pass), ending(ID, Pass), oracle]);
    assert_eq!(repeated(&rerun), expected);

    let oracle_after = |sender: Verdict| {
        let verdict = |id| if id == ID { sender } else { Pass };
        let later = Run::of(expected.iter().map(|id| ending(id, verdict(*id))).collect());
        rerun.merged(later).checks[2].verdict
    };
    assert_eq!(
        [oracle_after(Pass), oracle_after(Error), oracle_after(Skip)],
        [Pass, before, before]
    );
}

#[test]
fn the_oracle_judges_the_new_traffic_too() {
    let rerun = rerun_of([ending(QUICK, Pass), ending(ID, Error), ending(ORACLE, Pass)]);
    assert_eq!(repeated(&rerun), [ID, ORACLE]);
    for (now, merged) in [(Fail, Fail), (Skip, Pass), (Inconclusive, Inconclusive)] {
        let run = rerun.merged(Run::of(vec![ending(ID, Pass), ending(ORACLE, now)]));
        assert_eq!(run.checks[2].verdict, merged);
    }
}

#[test]
fn what_the_first_run_left_keeps_the_report_from_passing() {
    let earlier =
        Run { leftovers: vec!["agent a1: 503".into()], ..Run::of(vec![ending(ID, Error)]) };
    let run = Rerun::new(earlier, &select(&[])).merged(Run::of(vec![ending(ID, Pass)]));
    assert_eq!((run.exit_status, run.leftovers.len()), (ExitStatus::NotEstablished, 1));
}
