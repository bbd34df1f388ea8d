//! `--follow`.
#![cfg(unix)]

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::{Inspected, squeezed};
use crate::safety::cleanup::signal;
use crate::support::binary::{ended, finish, harness_at};
use crate::support::mutant::Mutant;
use crate::support::serve;

/// Up to the first line that has these words.
async fn read_until(output: &mut BufReader<impl AsyncRead + Unpin>, words: &str) -> String {
    let mut text = String::new();
    while !text.contains(words) {
        assert!(output.read_line(&mut text).await.unwrap() > 0, "no {words:?} in {text}");
    }
    text
}

#[tokio::test]
async fn new_work_is_shown_once_and_ctrl_c_ends_it() {
    let it = Inspected::start(&[], Mutant::default()).await;
    it.work("Before.", json!([{"text": "earlier"}])).await;
    let mut child = it.command(&["Support bot", "--follow"]).spawn().unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap());
    let mut output = BufReader::new(child.stdout.take().unwrap());
    read_until(&mut notes, "Following").await;
    read_until(&mut output, "task_finished").await;

    it.work("After.", json!([{"text": "later ", "deltas": 50}])).await;

    let shown = read_until(&mut output, "task_finished").await;
    assert_eq!((shown.matches("later").count(), shown.matches("earlier").count()), (50, 0));
    assert_eq!(signal(child, "INT").await.status, Some(0));
}

#[tokio::test]
async fn a_reader_that_leaves_ends_it_though_the_log_is_idle() {
    let it = Inspected::start(&[], Mutant::default()).await;
    let mut child = it.command(&["Support bot", "--follow"]).spawn().unwrap();

    read_until(&mut BufReader::new(child.stdout.take().unwrap()), "no events").await;

    let ended = ended(child).await;
    assert!(ended.status == Some(0) && !ended.stderr.contains("error"), "{ended:#?}");
}

#[tokio::test]
async fn a_stream_that_drops_and_repeats_itself_loses_and_repeats_nothing() {
    let delta = |seq: usize| json!({"seq": seq, "kind": "text_delta", "data": {"text": format!("w{seq} ")}});
    let opened = Arc::new(AtomicUsize::new(0));
    let events = move |headers: HeaderMap, uri: axum::http::Uri| async move {
        if headers.get("accept").is_none_or(|accept| accept != "text/event-stream") {
            return axum::Json(json!({"items": []})).into_response();
        }
        let after = uri.query().map_or(0, |query| query["after=".len()..].parse().unwrap());
        // It starts one event early, and breaks off within a frame.
        let frames = (after.max(1)..after + 4).map(|seq| format!("data: {}\n\n", delta(seq)));
        let frames = frames.collect::<String>() + "data: {\"seq\": 99";
        let outage = axum::Json(json!({"error": {"code": "agent_runtime_unavailable"}}));
        match opened.fetch_add(1, Relaxed) {
            1 => (StatusCode::SERVICE_UNAVAILABLE, outage).into_response(),
            3 => axum::Json(json!({"items": [delta(after + 1)]})).into_response(),
            5 => StatusCode::NOT_FOUND.into_response(),
            _ => ([("content-type", "text/event-stream")], frames).into_response(),
        }
    };
    let routes = Router::new()
        .route("/v1/agents/a", get(json!({"agent": {"id": "a"}}).to_string()))
        .route("/v1/agents/a/events", get(events));
    let (url, _server) = serve(routes).await;

    let ended = finish(harness_at(&url, "nv_sk_mock", &["inspect", "a", "--follow"])).await;

    let shown = squeezed(ended.stdout.split("no events").nth(1).unwrap());
    let words: Vec<_> = shown.split(' ').filter(|word| word.starts_with('w')).collect();
    assert_eq!(words.join(" "), "w1 w2 w3 w4 w5 w6 w7 w8 w9 w10");
    assert!(
        ended.stderr.contains("Trying again") && ended.stderr.contains("deleted"),
        "{ended:#?}"
    );
    assert_eq!(ended.status, Some(0));
}
