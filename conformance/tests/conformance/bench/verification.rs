//! A lost, repeated or reordered event fails the run. What merely differs from the reference does not.

use std::sync::atomic::{AtomicI64, Ordering};

use agents_conformance::bench::FaultKind::{self, Lost, Reordered, Repeated};
use agents_conformance::bench::WorkloadStatus::Measured;
use parking_lot::Mutex;
use rstest::rstest;
use serde_json::{Value, json};

use super::{command, report, run_behind, statuses};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::wire::Request;
use crate::tolerance::{ids, positions, shapes};

async fn fault_behind(mutant: Mutant, args: &str) -> (FaultKind, Option<i64>) {
    let (run, ended) = run_behind(mutant, args).await;
    assert_eq!(ended.status, Some(1), "{ended:#?}");
    let fault = run.workloads[0].fault.clone().unwrap();
    assert!(run.workloads[0].measurement.is_none() && ended.stdout.contains("Verification failed"));
    (fault.kind, fault.seq)
}

/// Corrupts two neighbours.
fn corrupt<T: Clone>(kind: FaultKind, first: T, second: T) -> Vec<T> {
    match kind {
        Lost => vec![second],
        Repeated => vec![first.clone(), first, second],
        Reordered => vec![second, first],
    }
}

/// The pages of the measured readers, and not those of the first listing.
fn measured_pages() -> Mutant {
    on("GET /agents/*/events").when(|request| request.query("limit") == Some("40"))
}

/// Corrupts events `seq` and `seq + 1` in every stream.
fn corrupted_streams(kind: FaultKind, seq: i64) -> Mutant {
    let held = Mutex::new(None);
    on("GET /agents/*/events").frames(move |frame| match frame.data["seq"].as_i64() {
        Some(at) if at == seq => {
            *held.lock() = Some(frame);
            Vec::new()
        }
        Some(at) if at == seq + 1 => corrupt(kind, held.lock().clone().unwrap(), frame),
        _ => vec![frame],
    })
}

#[rstest]
#[tokio::test]
async fn one_bad_page_after_good_ones_fails_a_replay(
    #[values(Lost, Repeated, Reordered)] kind: FaultKind,
    #[values("replay", "replay-kind --kind=text_delta", "replay-task")] workload: &str,
) {
    // By then the same page has been verified once.
    let pages = measured_pages().when(|request| request.query("after").is_none()).after(1);
    let corrupted = pages.rows("items", move |events| {
        let pair = corrupt(kind, events[7].clone(), events[8].clone());
        events.splice(7..9, pair);
    });
    assert_eq!(fault_behind(corrupted, &format!("-w {workload} --connections=1")).await.0, kind);
}

#[rstest]
#[tokio::test]
async fn a_bad_stream_fails_whatever_follows_it(
    #[values(Lost, Repeated, Reordered)] kind: FaultKind,
    #[values("catch-up", "fan-out", "produce --connections=1 --events=100")] workload: &str,
) {
    // In `fan-out` and `produce` this is the second task, where a stream with no gap needs no page.
    let fault = fault_behind(corrupted_streams(kind, 150), &format!("-w {workload}")).await;
    assert_eq!(fault, (kind, Some(150)));
}

#[rstest]
#[case::the_first_event(corrupted_streams(Lost, 1), "-w fan-out")]
#[case::the_last_event(on("GET /agents/*/events").frames(|frame| {
    Vec::from_iter((frame.event != "task_finished").then_some(frame))
}), "-w fan-out --wait=3s")]
#[case::the_end_of_the_log(measured_pages().when_query("after").set("items", json!([])).remove("next_cursor"), "-w replay")]
#[case::at_each_page_edge(on("GET /agents/*/events").when_query("after").rows("items", |events| {
    events.drain(..events.len().min(1));
}), "-w replay")]
#[case::by_the_filter(on("GET /agents/*/events").when_query("kind").rows("items", |events| {
    events.retain(|event| event["seq"] != 50);
}), "-w replay-kind --kind=text_delta")]
#[case::from_pages_and_streams_alike(on("GET /agents/*/events").events("*", |event| {
    if event["seq"] == 50 {
        *event = Value::Null;
    }
}), "-w produce")]
#[case::an_acknowledged_task(on("POST /agents/*/tasks").after(9).answer(202, json!({
    "id": "00000000-0000-4000-8000-000000000000", "status": "queued"
})), "-w enqueue")]
#[tokio::test]
async fn a_loss_that_is_harder_to_see_is_found(#[case] mutant: Mutant, #[case] args: &str) {
    assert_eq!(fault_behind(mutant, args).await.0, Lost);
}

#[tokio::test]
async fn a_task_that_is_acknowledged_twice_is_found() {
    let same = on("POST /agents/*/tasks").set_sent("idempotency_key", "same");
    assert_eq!(fault_behind(same, "-w enqueue").await.0, Repeated);
}

#[tokio::test]
async fn a_loss_is_found_among_gaps_too() {
    let (kind, seq) =
        fault_behind(corrupted_streams(Lost, 150).and(positions::with_gaps()), "-w fan-out").await;
    assert!(kind == Lost && seq > Some(1_000), "{kind} {seq:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn gaps_other_ids_other_shapes_and_odd_framing_are_no_fault() {
    let server = reference(&[]).await;
    let inner = Proxy::start(server.url(), shapes::other_shapes()).await;
    let odd = positions::with_gaps().and(ids::opaque()).and(shapes::odd_framing());
    let outer = Proxy::start(&inner.url, odd).await;
    let (run, ended) = report(command(&outer.url, server.key(), "")).await;
    assert_eq!(statuses(&run), [Measured; 7], "{ended:#?}");
}

#[tokio::test]
async fn frames_that_are_no_events_and_events_that_name_no_task_are_no_fault() {
    let terse = on("GET /agents/*/events").remove("items.*.task_id").frames(|mut frame| {
        frame.data = frame.data["data"].take();
        let mut ping = frame.clone();
        (ping.event, ping.id) = ("ping".to_owned(), None);
        vec![frame, ping]
    });
    let (run, ended) = run_behind(terse, "-w replay-task,catch-up,fan-out").await;
    assert_eq!(statuses(&run), [Measured; 3], "{ended:#?}");
}

#[tokio::test]
async fn events_that_are_trimmed_during_the_run_are_not_lost() {
    static FLOOR: AtomicI64 = AtomicI64::new(1);
    let trimming = measured_pages().after(3).request(|_| FLOOR.store(60, Ordering::Relaxed));
    let trimmed = on("GET /agents/*/events")
        .edit("earliest_seq", |seq| *seq = FLOOR.load(Ordering::Relaxed).into())
        .events("*", |event| {
            if event["seq"].as_i64() < Some(FLOOR.load(Ordering::Relaxed)) {
                *event = Value::Null;
            }
        });
    let (run, ended) =
        run_behind(trimming.and(trimmed), "-w replay,catch-up --connections=1").await;
    assert_eq!(statuses(&run), [Measured; 2], "{ended:#?}");
}

#[tokio::test]
async fn a_stream_that_ends_is_resumed_where_it_stopped() {
    let is_new_stream = |request: &Request| {
        request.header("accept") == Some("text/event-stream") && request.query("after").is_none()
    };
    let cut = on("GET /agents/*/events").when(is_new_stream).answer(200, Value::Null);
    let cut = cut.response(|_, response| {
        response.headers.insert("content-type", "text/event-stream".parse().unwrap());
        response.body = "id: 1\nevent: first\ndata: {}\n\nid: 2\nevent: half of a fra".into();
    });
    let (run, ended) = run_behind(cut, "-w catch-up,fan-out").await;
    assert_eq!(statuses(&run), [Measured; 2], "{ended:#?}");
}
