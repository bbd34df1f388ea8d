use std::convert::Infallible;
use std::io::Write;

use agents_conformance::outcome::ExitStatus;
use axum::body::Body;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, stream};
use rstest::rstest;

use super::Mock;
use crate::support::binary::{harness_at, report};
use crate::support::mutant::{Mutant, on};
use crate::support::proxy::Proxy;
use crate::support::reference::reference;
use crate::support::troubles;

const STREAM: &str = "text/event-stream";

/// A gateway that compresses every whole answer, whatever the request accepts.
pub fn gzipping() -> Mutant {
    on("* /**").response(|_, response| {
        if !response.json.is_null() {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            gzip.write_all(response.json.take().to_string().as_bytes()).unwrap();
            response.body = gzip.finish().unwrap().into();
            response.headers.insert("content-encoding", "gzip".parse().unwrap());
        }
    })
}

/// Sends each piece in gzip as it comes, and then holds the connection open.
async fn sending(content_type: &'static str, piece: String, times: usize) -> Mock {
    Mock::start(move |_| {
        let (mut gzip, piece) = (GzEncoder::new(Vec::new(), Compression::fast()), piece.clone());
        let pieces = stream::iter(0..times).map(move |_| {
            gzip.write_all(piece.as_bytes()).and_then(|()| gzip.flush()).unwrap();
            Ok::<_, Infallible>(Bytes::from(std::mem::take(gzip.get_mut())))
        });
        let headers = [("content-type", content_type), ("content-encoding", "gzip")];
        (headers, Body::from_stream(pieces.then(yielding).chain(stream::pending())))
    })
    .await
}

async fn yielding<T>(item: T) -> T {
    tokio::task::yield_now().await;
    item
}

#[tokio::test]
async fn a_run_is_the_same_behind_a_gateway_that_always_gzips() {
    let server = reference(&[]).await;
    let proxy = Proxy::start(server.url(), gzipping()).await;
    let args = ["check", "--only", "events/kind-filter"];
    let run = report(harness_at(&proxy.url, server.key(), &args)).await;
    assert_eq!(run.exit_status, ExitStatus::Conforms, "{}", troubles(&run));
}

#[tokio::test]
async fn a_stream_in_gzip_that_nobody_asked_for_is_read_while_it_is_open() {
    let mock = sending(STREAM, "id: 7\ndata: {}\n\n".to_owned(), 2).await;
    let mut stream = mock.client.agent("a").watch().stream().await.unwrap();
    for _ in 0..2 {
        assert_eq!(stream.next().await.unwrap().unwrap().seq(), Some(7));
    }
}

#[tokio::test]
async fn a_bomb_meets_the_limits_on_what_it_unpacks_to() {
    let answer = sending("application/json", " ".repeat(64 << 10), 16 << 10).await;
    let error = answer.client.status().await.unwrap_err();
    assert!(error.to_string().contains("longer than 4 MB"), "{error}");

    let frame = sending(STREAM, "data: aaaaaaaaaa".repeat(4 << 10), 16 << 10).await;
    let error = frame.client.agent("a").watch().stream().await.unwrap().next().await.unwrap_err();
    assert!(error.to_string().contains("more than 2 MB"), "{error}");
}

#[rstest]
#[tokio::test]
async fn an_encoding_that_cannot_be_read_is_named_and_not_judged(
    #[values("br", "zstd", "gzip, br")] encoding: &'static str,
    #[values("application/json", STREAM)] content_type: &'static str,
) {
    let headers = [("content-type", content_type), ("content-encoding", encoding)];
    let mock = Mock::start(move |_| (headers, "\u{1b}\u{3}")).await;
    let error = mock.client.status().once().await.unwrap_err();
    assert!(error.to_string().contains(&format!("`Content-Encoding: {encoding}`")), "{error}");
}
