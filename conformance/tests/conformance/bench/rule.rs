//! When a comparison passes, fails, or says that it cannot tell.

use agents_conformance::bench::MetricVerdict::{self, *};
use agents_conformance::bench::{BenchReport, Bottleneck, Measurement, Shortfall};
use agents_conformance::outcome::ExitStatus::{self, Conforms, Failed, NotEstablished};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rstest::rstest;

use super::synthetic::{compared, edited, run_at, steady_run};

/// Of throughput, p50 and p99.
fn findings(run: &BenchReport) -> Vec<MetricVerdict> {
    run.comparison.iter().flat_map(|it| &it.changes).map(|change| change.finding).collect()
}

fn first_reason(run: &BenchReport) -> &str {
    run.comparison.as_ref().unwrap().changes[0].reason.as_deref().unwrap()
}

fn beside_a_busy_core(run: BenchReport) -> BenchReport {
    BenchReport { machine_free: Some(0.55), ..run }
}

fn slow(edit: impl FnOnce(&mut Measurement)) -> BenchReport {
    edited(steady_run(0.5), edit)
}

#[rstest]
#[case(1.0, 25.0, Steady, Conforms)]
#[case(0.5, 25.0, Regressed, Failed)]
#[case(0.5, 120.0, Steady, Conforms)]
#[case(2.0, 25.0, Improved, Conforms)]
fn a_clear_change_is_held_to_the_threshold(
    #[case] speed: f64,
    #[case] threshold: f64,
    #[case] finding: MetricVerdict,
    #[case] status: ExitStatus,
) {
    let run = compared(&steady_run(1.0), steady_run(speed), threshold);
    assert_eq!((findings(&run), run.exit_status), (vec![finding; 3], status));
}

#[rstest]
#[case::wide_rounds(run_at(&[0.3, 1.1, 0.4, 0.9, 0.5, 1.0, 0.35, 0.95]), "spans the threshold")]
#[case::stalls_that_ranks_overlook(
    run_at(&[&[1.0; 22][..], &[0.01; 8]].concat()), "spans the threshold"
)]
#[case::a_busy_core(beside_a_busy_core(steady_run(0.45)), "this machine was busy")]
#[case::the_client(slow(|it| it.limited_by = Some(Bottleneck::Client)), "the client")]
#[case::a_rate_limit(slow(|it| it.limited_by = Some(Bottleneck::RateLimit)), "throttled")]
#[case::other_work(slow(|it| it.items /= 2), "another number of events")]
#[case::three_rounds(run_at(&[0.5; 3]), "this run has too few rounds")]
#[case::a_small_sample(
    slow(|it| (it.too_small, it.items_per_s) = (Some(Shortfall::Time), None)), "too small a sample"
)]
fn a_slower_run_that_proves_nothing_neither_passes_nor_fails(
    #[case] now: BenchReport,
    #[case] words: &str,
) {
    let run = compared(&steady_run(1.0), now, 25.0);
    assert!(run.exit_status == NotEstablished && first_reason(&run).contains(words), "{run:#?}");
}

#[rstest]
#[case::no_slower(1.0, Conforms)]
#[case::slower_than_any_neighbour_explains(0.15, Failed)]
fn a_busy_machine_can_still_tell(#[case] speed: f64, #[case] status: ExitStatus) {
    let run = compared(&steady_run(1.0), beside_a_busy_core(steady_run(speed)), 25.0);
    assert_eq!(run.exit_status, status);
    assert_ne!(findings(&run)[2], Regressed, "p99 is the scheduler's");
}

#[test]
fn a_baseline_from_a_busy_machine_does_not_let_a_slower_server_pass() {
    let run = compared(&beside_a_busy_core(steady_run(0.5)), steady_run(0.5), 25.0);
    assert_eq!(run.exit_status, NotEstablished);
}

#[test]
fn a_comparison_that_judged_nothing_is_no_pass() {
    let run = compared(&run_at(&[1.0; 3]), steady_run(1.0), 25.0);
    assert_eq!((findings(&run), run.exit_status), (vec![Unjudged; 3], NotEstablished));
}

#[test]
fn a_workload_that_is_no_longer_measured_is_no_pass() {
    let mut now = steady_run(1.0);
    now.workloads[0].measurement = None;
    assert_eq!(findings(&compared(&steady_run(1.0), now, 25.0)), [Inconclusive; 2]);
}

#[rstest]
#[case(steady_run(1.0), Conforms)]
#[case(steady_run(0.5), Failed)]
#[case(run_at(&[0.3, 1.1, 0.4, 0.9, 0.5, 1.0]), NotEstablished)]
#[case(beside_a_busy_core(steady_run(0.5)), NotEstablished)]
fn a_baseline_without_rounds_is_held_to_the_same_rule(
    #[case] now: BenchReport,
    #[case] status: ExitStatus,
) {
    let earlier = edited(steady_run(1.0), |measured| measured.rounds.clear());
    let earlier = BenchReport { machine_free: None, ..earlier };
    assert_eq!(compared(&earlier, now, 25.0).exit_status, status);
}

#[test]
fn noise_and_slow_spells_cause_no_false_alarm_and_no_false_pass() {
    let mut random = StdRng::seed_from_u64(14);
    let mut noisy_run = |speed: f64| {
        let level = speed * random.random_range(0.93..1.07);
        run_at(&[(); 10].map(|()| {
            let spell = if random.random_bool(0.1) { 0.4 } else { 1.0 };
            level * spell * random.random_range(0.9..1.1)
        }))
    };
    let mut tally = |speed| {
        let statuses = [(); 200].map(|()| compared(&noisy_run(1.0), noisy_run(speed), 25.0));
        [Conforms, Failed].map(|it| statuses.iter().filter(|run| run.exit_status == it).count())
    };
    let (unchanged, halved) = (tally(1.0), tally(0.5));
    assert!(
        matches!((unchanged, halved), ([150..=200, 0], [0, 180..=200])),
        "{unchanged:?} {halved:?}"
    );
}
