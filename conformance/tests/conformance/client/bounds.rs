use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use agents_conformance::client::{Client, Connection};
use axum::Json;
use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use rstest::rstest;
use serde_json::json;

use super::{KEY, Mock};
use crate::support::wire::gigabyte_of;

#[tokio::test]
async fn a_gigabyte_is_abandoned_after_a_few_megabytes() {
    let sent = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&sent);
    let mock = Mock::start(move |_| {
        let counter = Arc::clone(&counter);
        let count = move |chunk: &Bytes| _ = counter.fetch_add(chunk.len(), Ordering::Relaxed);
        Body::from_stream(gigabyte_of(" ").inspect(count).map(Ok::<_, Infallible>))
    })
    .await;
    let error = mock.client.status().await.unwrap_err();
    assert!(error.to_string().contains("longer than 4 MB"), "{error}");
    assert!(sent.load(Ordering::Relaxed) < 64 << 20);
}

#[rstest]
#[case::of_frames("data: {}\n\n", "more than a full log")]
#[case::of_one_line("data: aaaaaaaa", "more than 2 MB")]
#[case::of_comments(": still here\n", "in time")]
#[tokio::test]
async fn a_stream_that_never_ends_is_abandoned(#[case] piece: &'static str, #[case] reason: &str) {
    let mock = Mock::start(move |_| {
        let body =
            Body::from_stream(gigabyte_of(piece).chain(stream::pending()).map(Ok::<_, Infallible>));
        ([("content-type", "text/event-stream")], body)
    })
    .await;
    let patience = Duration::from_millis(if reason == "in time" { 50 } else { 60_000 });
    let mut stream = mock.client.agent("a").watch().stream().await.unwrap().within(patience);
    let error = stream.until(|_| false).await.unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
}

#[tokio::test]
async fn a_body_that_stalls_times_out() {
    let mock =
        Mock::start(|_| Body::from_stream(stream::pending::<Result<Bytes, Infallible>>())).await;
    let mut connection = Connection::new(&mock.url, KEY).unwrap();
    connection.timeout = Duration::from_millis(50);
    let error = Client::new(connection).unwrap().status().await.unwrap_err();
    assert!(error.to_string().contains("no complete answer within 50ms"), "{error}");
}

#[tokio::test]
async fn pages_that_never_end_are_abandoned() {
    let mock =
        Mock::start(|page| Json(json!({"items": [{}], "next_cursor": page.to_string()}))).await;
    let error = mock.client.list_agents().all().await.unwrap_err();
    assert!(error.to_string().contains("never end"), "{error}");
}
