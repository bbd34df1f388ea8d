//! What is measured, and how it is reported.

use agents_conformance::bench::WorkloadStatus::{Measured, Skipped};
use agents_conformance::bench::{Bottleneck, Fault, FaultKind};
use agents_conformance::report::bench::{html, table};
use rstest::rstest;
use serde_json::json;

use super::{TINY, command, measurements, report, run_behind, statuses};
use crate::support::binary::{finish, harness};
use crate::support::mutant::{Mutant, on};
use crate::support::reference::reference;

#[tokio::test]
async fn every_workload_is_measured_on_the_built_in_reference_and_the_warm_up_is_left_out() {
    let mut command = harness(&["bench", "--logs=2", "--events=200"]);
    command.args(TINY);
    let (run, ended) = report(command).await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured; 7]), "{ended:#?}");
    assert!(run.target.embedded && ended.stdout.contains("7 workloads measured and verified"));

    let measured = measurements(&run);
    let counts: Vec<_> =
        measured.iter().map(|each| (each.operations, each.latency_us.samples)).collect();
    assert_eq!(counts, [(9, 9), (9, 9), (9, 9), (9, 9), (2, 6), (2, 2), (9, 9)]);
    let [.., catch_up, fan_out, produce, enqueue] = measured[..] else { unreachable!() };
    assert_eq!(catch_up.items / 9, produce.items / 2, "a log holds one task");
    assert!(produce.items > 2 * 192 && fan_out.items > 6 * 96 && enqueue.items == 9);

    let page = html(&run).unwrap();
    assert_eq!(page.matches("<svg").count(), 14);
    assert!(!["NaN", "<script", "src=", "<link"].iter().any(|word| page.contains(word)));
}

#[tokio::test]
async fn more_logs_than_one_child_project_holds_are_spread_over_several() {
    let (run, ended) = run_behind(Mutant::default(), "-w replay --logs=26 --events=1").await;
    assert_eq!((statuses(&run), run.model_tasks), (vec![Measured], 26), "{ended:#?}");
}

#[tokio::test]
async fn a_rate_caps_the_throughput() {
    let (run, _) = run_behind(Mutant::default(), "-w enqueue --rate=200 --warm-up=0s").await;
    let measured = measurements(&run)[0];
    assert!(measured.items == 10 && measured.items_per_s <= 200.001, "{measured:?}");
}

#[tokio::test]
async fn a_kind_filter_that_is_ignored_is_not_measured_as_if_it_worked() {
    let server = reference(&["kind-filter-ignored"]).await;
    let (run, ended) = report(command(server.url(), server.key(), "-w replay,replay-kind")).await;
    assert_eq!((ended.status, statuses(&run)), (Some(0), vec![Measured, Skipped]));
    assert!(ended.stdout.contains("lets other kinds through"), "{ended:#?}");
}

#[tokio::test]
async fn a_429_is_waited_out_and_reported() {
    let refusal = json!({"error": {"code": "rate_limited", "details": {"retry_after_ms": 50}}});
    let seen = std::sync::atomic::AtomicUsize::new(0);
    let second = move |_: &_| seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 1;
    let throttling = on("POST /agents/*/tasks").when(second).answer(429, refusal);
    let (run, ended) = run_behind(throttling, "-w enqueue").await;
    let measured = measurements(&run)[0];
    assert_eq!(
        (measured.throttled, measured.limited_by, measured.items),
        (1, Bottleneck::RateLimit, 9)
    );
    assert!(measured.latency_us.max >= 50_000 && ended.stdout.contains("1 refusal"), "{ended:#?}");
}

#[tokio::test]
async fn a_rate_limit_that_is_kept_to_is_named_as_the_bottleneck() {
    let (run, _) = run_behind(Mutant::default(), "-w enqueue --calls-per-minute 1200").await;
    let measured = measurements(&run)[0];
    assert_eq!((measured.throttled, measured.limited_by), (0, Bottleneck::RateLimit));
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

#[tokio::test]
async fn text_from_a_deployment_stays_text() {
    let (mut run, _) = run_behind(Mutant::default(), "-w replay,enqueue").await;
    let hostile = "<script>\x1b[2J".to_owned();
    run.workloads[0].measurement.as_mut().unwrap().notes.push(hostile.clone());
    run.workloads[1].measurement = None;
    run.workloads[1].fault =
        Some(Fault { kind: FaultKind::Lost, seq: None, detail: hostile.clone() });
    run.leftovers.push(hostile);
    assert_eq!(table(&run).matches(r"<script>\u{1b}[2J").count(), 3);
    assert_eq!(html(&run).unwrap().matches(r"&#60;script&#62;\u{1b}[2J").count(), 3);
}

#[rstest]
#[case(&["--agent", "a"], "--url")]
#[case(&["--rate", "NaN"], "--rate")]
#[case(&["--connections", "0"], "--connections")]
#[case(&["-w", "replai"], "replay")]
#[case(&["--json", "no/such/folder.json"], "cannot write")]
#[tokio::test]
async fn bad_usage_is_refused_before_any_work(#[case] args: &[&str], #[case] words: &str) {
    let ended = finish(harness(&[&["bench"], args].concat())).await;
    assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
}
