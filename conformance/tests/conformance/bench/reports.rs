//! What the table, the page and the summary show.

use agents_conformance::bench::{BenchReport, Fault, FaultKind, Shortfall, WorkloadResult};
use agents_conformance::report::bench::{html, markdown, table};
use serde_json::json;

use super::synthetic::{STEADY, compared, measurement, steady_run, without_rounds};
use super::{measurements, run_behind};
use crate::support::mutant::{Mutant, on};

fn all_formats(run: &BenchReport) -> [String; 3] {
    [table(run), html(run).unwrap(), markdown(run).unwrap()]
}

/// `replay` at 1, 4 and 16 connections.
fn at_three_counts(speeds: [f64; 3]) -> BenchReport {
    let mut run = steady_run(1.0);
    let result = |(connections, speed): (usize, f64)| WorkloadResult {
        connections: Some(connections),
        measurement: Some(measurement(&STEADY.map(|round| round * speed))),
        ..run.workloads[0].clone()
    };
    run.workloads = [1, 4, 16].into_iter().zip(speeds).map(result).collect();
    (run.load.connections, run.load.connection_counts, run.load.rounds) = (16, vec![1, 4, 16], 10);
    run
}

#[tokio::test]
async fn a_sample_that_is_too_small_has_no_figure_in_any_format() {
    let (run, ended) = run_behind(Mutant::default(), "-w replay,enqueue").await;
    for measured in measurements(&run) {
        assert_eq!(measured.too_small, Some(Shortfall::Operations));
        assert_eq!((measured.items_per_s, measured.limited_by), (None, None));
        assert!(measured.timeline.is_empty());
    }
    assert_eq!(ended.status, Some(0));
    for text in all_formats(&run) {
        assert!(text.contains("2 workloads verified; 2 samples too small"), "{text}");
        assert!(!["events/s", "tasks/s", "<svg"].iter().any(|word| text.contains(word)), "{text}");
    }
}

#[tokio::test]
async fn a_short_log_has_a_latency_and_no_throughput_however_long_it_is_read() {
    let args = "-w replay-kind --events=1 --requests=22 --rate=40 --warm-up=0s";
    let terse = on("POST /agents/*/tasks").set_sent("payload.script", json!([{"text": "Done."}]));
    let (run, ended) = run_behind(terse, args).await;
    let measured = measurements(&run)[0];
    assert_eq!((measured.too_small, measured.items_per_s), (Some(Shortfall::Log), None));
    assert!(measured.latency().is_some() && !ended.stdout.contains("events/s"), "{ended:#?}");
}

#[test]
fn several_counts_of_connections_are_plotted_together_and_compared_one_by_one() {
    let run = compared(&at_three_counts([1.0, 3.0, 4.0]), at_three_counts([1.0, 3.0, 2.0]), 25.0);
    let page = html(&run).unwrap();
    assert!(page.contains("Latency against throughput") && !page.contains("NaN"));
    assert_eq!(page.matches("<svg").count(), 2 + 3 * 2);
    insta::assert_snapshot!(markdown(&run).unwrap());
}

#[test]
fn a_report_without_rounds_is_shown_with_its_figures() {
    for text in all_formats(&without_rounds()) {
        assert!(text.contains("50.7k events/s") && !text.contains('±'), "{text}");
    }
}

#[test]
fn text_from_a_deployment_stays_text() {
    let (mut run, hostile) = (without_rounds(), "<script>|\x1b[2J".to_owned());
    run.workloads[0].measurement.as_mut().unwrap().notes.push(hostile.clone());
    run.workloads[1].measurement = None;
    run.workloads[1].fault =
        Some(Fault { kind: FaultKind::Lost, seq: None, detail: hostile.clone() });
    run.leftovers.push(hostile);
    let escaped =
        [r"<script>|\u{1b}[2J", r"&#60;script&#62;|\u{1b}[2J", r"\<script\>\|\\u{1b}\[2J"];
    for (text, escaped) in all_formats(&run).iter().zip(escaped) {
        assert_eq!(text.matches(escaped).count(), 3, "{text}");
    }
}
