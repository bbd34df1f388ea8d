//! A rate limit is kept to and named, and its waits are no latency.

use agents_conformance::bench::{Bottleneck, Measurement};
use rstest::rstest;
use serde_json::json;

use super::{measurements, report, run_behind};
use crate::support::binary::harness_at;
use crate::support::gateway::{Conditions, Gateway, RateLimit};
use crate::support::mutant::{Mutant, on};
use crate::support::reference::reference;

/// The most that any operation can have waited for the rate limit, if all of its latency is the server's.
fn seconds_beside_the_slowest(measured: &Measurement) -> f64 {
    measured.elapsed_s - measured.latency_us.max as f64 / 1.001e6
}

#[rstest]
#[case::a_task(on("POST /agents/*/tasks"), "enqueue")]
#[case::a_task_that_is_followed(on("POST /agents/*/tasks"), "produce")]
#[case::a_page(on("GET /agents/*/events").when(|it| it.query("limit") == Some("40")), "replay")]
#[case::a_stream(on("GET /agents/*/events").when(|it| it.query("limit").is_none()), "catch-up")]
#[tokio::test]
async fn a_429_is_waited_out_and_reported_and_its_wait_is_no_latency(
    #[case] calls: Mutant,
    #[case] workload: &str,
) {
    let refusal = json!({"error": {"code": "rate_limited", "details": {"retry_after_ms": 1_000}}});
    let args = format!("-w {workload} --connections=1");
    let (run, ended) = run_behind(calls.nth(1).answer(429, refusal), &args).await;
    let measured = measurements(&run)[0];
    assert_eq!((measured.throttled, measured.limited_by), (1, Some(Bottleneck::RateLimit)));
    assert!(seconds_beside_the_slowest(measured) >= 1.0, "{measured:#?}");
    for words in ["status 429", "it measured the rate limit"] {
        assert!(ended.stdout.contains(words), "{ended:#?}");
    }
}

#[tokio::test]
async fn a_workload_that_is_held_back_goes_on_until_it_is_a_sample() {
    let args = "-w enqueue --calls-per-minute=1200 --requests=200 --duration=1ms --warm-up=1ms";
    let (run, ended) = run_behind(Mutant::default(), args).await;
    let measured = measurements(&run)[0];
    assert_eq!((measured.throttled, measured.limited_by), (0, Some(Bottleneck::RateLimit)));
    assert!(measured.too_small.is_none() && measured.operations < 30, "{ended:#?}");
    assert_eq!(run.calls_per_minute, Some(1_200));
}

#[tokio::test]
async fn an_announced_limit_gets_the_light_load_though_the_model_is_simulated() {
    let server = reference(&[]).await;
    let limit = RateLimit { calls: 300, window_s: 1, announced: true, as_on_staging: false };
    let conditions = Conditions { rate_limit: Some(limit), ..Conditions::default() };
    let gateway = Gateway::start(server.url(), conditions).await;
    let (run, ended) =
        report(harness_at(&gateway.url, server.key(), &["bench", "-w=enqueue"])).await;
    assert_eq!((run.load.connections, run.load.requests), (2, Some(200)));
    assert_eq!((ended.status, gateway.counts().throttled), (Some(0), 0), "{ended:#?}");
}
