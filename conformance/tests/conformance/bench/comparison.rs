//! `--compare`. The earlier figures are edited to extremes, so that no test depends on the machine's speed.

use agents_conformance::bench::{BenchReport, Bottleneck, EarlierReport, MetricVerdict};
use agents_conformance::outcome::ExitStatus;
use rstest::rstest;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::{command, report, request_recorder, run_behind};
use crate::support::binary::finish;
use crate::support::mutant::Mutant;
use crate::support::proxy::Proxy;
use crate::support::reference::reference;

async fn earlier_run() -> BenchReport {
    run_behind(Mutant::default(), "-w enqueue --requests=25").await.0
}

/// As a Windows editor would save it.
fn saved(json: &Value) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{json:#}\n\n").replace('\n', "\r\n")).unwrap();
    file
}

#[tokio::test]
async fn a_faster_run_passes_against_a_file_with_a_bom_and_crlf() {
    let mut earlier = earlier_run().await;
    let measured = earlier.workloads[0].measurement.as_mut().unwrap();
    (measured.items_per_s, measured.latency_us.p50) = (1e-6, 1 << 40);
    let file = saved(&json!(earlier));
    let server = reference(&[]).await;
    let mut command = command(server.url(), server.key(), "-w enqueue --requests=25 --compare");
    command.arg(file.path());
    let (run, ended) = report(command).await;
    assert!(ended.status == Some(0) && run.has_finding(MetricVerdict::Improved), "{ended:#?}");
    assert!(agents_conformance::report::bench::html(&run).unwrap().contains(">improved<"));
}

#[rstest]
#[case(Bottleneck::Server, 25.0, ExitStatus::Failed)]
#[case(Bottleneck::Server, 60.0, ExitStatus::Conforms)]
#[case(Bottleneck::Client, 25.0, ExitStatus::NotEstablished)]
#[tokio::test]
async fn half_the_throughput_fails_if_it_is_past_the_threshold_and_the_servers_doing(
    #[case] limit: Bottleneck,
    #[case] threshold: f64,
    #[case] status: ExitStatus,
) {
    let mut run = earlier_run().await;
    let earlier: EarlierReport = json!(run).to_string().parse().unwrap();
    let measured = run.workloads[0].measurement.as_mut().unwrap();
    (measured.items_per_s, measured.limited_by) = (measured.items_per_s / 2.0, limit);
    earlier.add_comparison(&mut run, threshold);
    assert_eq!(run.exit_status, status);
}

#[tokio::test]
async fn what_is_not_comparable_is_refused_before_anything_is_made() {
    let (earlier, server, (recording, seen)) =
        (json!(earlier_run().await), reference(&[]).await, request_recorder());
    let proxy = Proxy::start(server.url(), recording).await;
    for (pointer, value, words) in [
        ("/load/connections", json!(64), "connections was 64 and is 2"),
        ("/target/simulated_model", json!(false), "simulated_model was false"),
        ("/workloads/0/workload", json!("replay"), "measured none of these"),
        ("/schema_version", json!(2), "schema version 2"),
        ("/workloads", json!(null), "not written by `bench --json`"),
    ] {
        let mut edited = earlier.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        let (file, mut command) = (
            saved(&edited),
            command(&proxy.url, server.key(), "-w enqueue --requests=25 --compare"),
        );
        command.arg(file.path());
        let ended = finish(command).await;
        assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
    }
    assert!(seen.lock().iter().all(|request| request.method == "GET"));
}
