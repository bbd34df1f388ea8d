//! The option `--compare`: what it opens, and what it refuses.

use agents_conformance::bench::BenchReport;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::synthetic::{STEADY, edited, measurement};
use super::{command, report, request_recorder, run_behind};
use crate::support::binary::finish;
use crate::support::mutant::Mutant;
use crate::support::proxy::Proxy;
use crate::support::reference::reference;

/// A real run's load, with figures that are a standard.
async fn earlier_run() -> BenchReport {
    let run = run_behind(Mutant::default(), "-w enqueue").await.0;
    edited(run, |measured| *measured = measurement(&STEADY))
}

/// As a Windows editor would save it.
fn saved(json: &Value) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}{json:#}\n\n").replace('\n', "\r\n")).unwrap();
    file
}

#[tokio::test]
async fn a_run_that_is_too_small_says_that_it_cannot_tell_against_a_file_with_a_bom_and_crlf() {
    let (file, server) = (saved(&json!(earlier_run().await)), reference(&[]).await);
    let mut command = command(server.url(), server.key(), "-w enqueue --rounds=7 --compare");
    command.arg(file.path());
    let (_, ended) = report(command).await;
    assert_eq!(ended.status, Some(3), "{ended:#?}");
    for words in
        ["inconclusive: this run has too small a sample", "Cannot tell whether it regressed"]
    {
        assert!(ended.stdout.contains(words), "{ended:#?}");
    }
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
        ("/workloads/0/measurement/too_small", json!("time"), "too small a sample"),
        ("/load/connection_counts", json!([1, 2]), "connection_counts was [1,2]"),
        ("/schema_version", json!(2), "schema version 2"),
        ("/workloads", json!(null), "not written by `bench --json`"),
    ] {
        let mut edited = earlier.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        let (file, mut command) =
            (saved(&edited), command(&proxy.url, server.key(), "-w enqueue --compare"));
        command.arg(file.path());
        let ended = finish(command).await;
        assert!(ended.status == Some(2) && ended.stderr.contains(words), "{ended:#?}");
    }
    assert!(seen.lock().iter().all(|request| request.method == "GET"));
}
