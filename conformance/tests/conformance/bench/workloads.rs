//! What is measured, and in which order.

use agents_conformance::bench::Workload::{Enqueue, FanOut, Replay};
use agents_conformance::bench::WorkloadStatus::{Measured, Skipped};
use rstest::rstest;

use super::{TINY, command, measurements, report, request_recorder, run_behind, statuses};
use crate::support::binary::{finish, harness};
use crate::support::mutant::{Mutant, on};
use crate::support::reference::reference;

#[tokio::test]
async fn every_workload_is_measured_on_the_built_in_reference_and_the_warm_up_is_left_out() {
    let mut command = harness(&["bench", "--logs=2", "--events=200"]);
    command.args(TINY);
    let (run, ended) = report(command).await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured; 7]), "{ended:#?}");
    assert!(run.target.embedded && ended.stdout.contains("7 workloads verified"));

    let measured = measurements(&run);
    let counts: Vec<_> =
        measured.iter().map(|each| (each.operations, each.latency_us.samples)).collect();
    assert_eq!(counts, [(9, 9), (9, 9), (9, 9), (9, 9), (2, 6), (2, 2), (9, 9)]);
    let [.., catch_up, fan_out, produce, enqueue] = measured[..] else { unreachable!() };
    assert_eq!(catch_up.items / 9, produce.items / 2, "a log holds one task");
    assert!(produce.items > 2 * 192 && fan_out.items > 6 * 96 && enqueue.items == 9);
}

#[tokio::test]
async fn workloads_take_turns_and_their_rounds_add_up_to_the_count() {
    let (recording, seen) = request_recorder();
    let (run, _) = run_behind(recording, "-w replay,enqueue --requests=24 --warm-up=0s").await;
    let seen = seen.lock();
    let mut turns =
        Vec::from_iter(seen.iter().filter_map(|request| match request.query("limit") {
            Some("40") => Some(Replay),
            _ => request.json["not_before"].is_string().then_some(Enqueue),
        }));
    turns.dedup();
    assert_eq!(turns, [Replay, Enqueue].repeat(4));
    for measured in measurements(&run) {
        assert_eq!(Vec::from_iter(measured.rounds.iter().map(|round| round.operations)), [6; 4]);
    }
    assert!(run.machine_free.is_some_and(|share| share > 0.0 && share <= 1.0));
}

#[tokio::test]
async fn workloads_whose_agents_do_not_fit_together_are_measured_one_after_the_other() {
    let full = on("POST /agents").nth(2).refuse(403, "forbidden");
    let (run, ended) = run_behind(full, "-w replay,fan-out,enqueue").await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured; 3]), "{ended:#?}");
}

#[tokio::test]
async fn each_count_of_connections_is_measured_once_and_fan_out_has_only_one() {
    let (run, ended) =
        run_behind(Mutant::default(), "-w replay,fan-out --connections=4,1,4 -c 2").await;
    let rows = Vec::from_iter(run.workloads.iter().map(|it| (it.workload, it.connections)));
    assert_eq!(rows, [(Replay, Some(1)), (Replay, Some(2)), (Replay, Some(4)), (FanOut, None)]);
    assert!(run.load.connections == 4 && ended.stdout.contains("replay ×2"), "{ended:#?}");
}

#[tokio::test]
async fn more_logs_than_one_child_project_holds_are_spread_over_several() {
    let (run, ended) = run_behind(Mutant::default(), "-w replay --logs=26 --events=1").await;
    assert_eq!((statuses(&run), run.model_tasks), (vec![Measured], 26), "{ended:#?}");
}

#[tokio::test]
async fn a_rate_caps_the_throughput() {
    let args = "-w enqueue --rate=40 --requests=24 --warm-up=0s";
    let (run, _) = run_behind(Mutant::default(), args).await;
    let measured = measurements(&run)[0];
    assert!(measured.items == 24 && measured.items_per_s.unwrap() <= 40.001, "{measured:?}");
    assert!(run.duration_ms >= 575, "the rounds together keep to it too");
}

#[tokio::test]
async fn a_kind_filter_that_is_ignored_is_not_measured_as_if_it_worked() {
    let server = reference(&["kind-filter-ignored"]).await;
    let (run, ended) = report(command(server.url(), server.key(), "-w replay,replay-kind")).await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured, Skipped]));
    assert!(ended.stdout.contains("lets other kinds through"), "{ended:#?}");
}

#[rstest]
#[case::a_refusal(|pages: Mutant| pages.refuse(500, "internal_error"), "500")]
#[case::no_page(|pages: Mutant| pages.set("items", "nv_sk_leaked"), "is no page of events")]
#[case::no_end(|pages: Mutant| pages.flood("application/json", "[0,"), "longer than 4 MB")]
#[tokio::test]
async fn an_answer_that_cannot_be_used_is_an_error(
    #[case] corrupt: fn(Mutant) -> Mutant,
    #[case] words: &str,
) {
    let (run, ended) = run_behind(corrupt(on("GET /agents/*/events").after(6)), "-w replay").await;
    assert!(run.workloads[0].reason.as_ref().unwrap().contains(words), "{ended:#?}");
    assert!(ended.status == Some(3) && !ended.stdout.contains("nv_sk_"));
}

#[rstest]
#[case(&["--agent", "a"], "--url")]
#[case(&["--rate", "NaN"], "--rate")]
#[case(&["--connections", "0"], "--connections")]
#[case(&["--connections", "4,,8"], "--connections")]
#[case(&["--rounds", "0"], "--rounds")]
#[case(&["--markdown", "same", "--html", "same"], "named twice")]
#[case(&["-w", "replai"], "replay")]
#[case(&["--json", "no/such/folder.json"], "cannot write")]
#[tokio::test]
async fn bad_usage_is_refused_before_any_work(#[case] args: &[&str], #[case] words: &str) {
    let ended = finish(harness(&[&["bench"], args].concat())).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
}
