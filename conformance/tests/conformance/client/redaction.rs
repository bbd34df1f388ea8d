//! Each way in which a secret reaches the client makes it known, so that it is hidden when it comes back alone.

use std::sync::Arc;

use agents_conformance::client::{Evidence, Method, Reply};
use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use rstest::rstest;
use serde_json::json;

use super::Mock;

const GRANT: &str = "Qm7vX2kP9sLw4Tz8Rb1Nc6Hd";

#[track_caller]
fn assert_hidden(mock: &Mock, secret: &str) {
    assert_eq!(mock.client.redactor().line(&format!("saw {secret}")), "saw [redacted]");
}

fn shown(reply: &Reply) -> String {
    json!(reply.evidence().exchange()).to_string()
}

#[rstest]
#[case("location", "https://cdn.example/o?Signature=GRANT")]
#[case("location", "https://cdn.example/GRANT/o")]
#[case("location", "../o?k=GRANT")]
#[case("content-location", "/o?k=GRANT")]
#[case("link", "<https://cdn.example/o?a=1&sig=GRANT>; rel=alternate")]
#[case("refresh", "0; url=https://cdn.example/o?token=GRANT")]
#[tokio::test]
async fn a_signed_url_that_leads_to_another(#[case] header: &'static str, #[case] value: &str) {
    let value = value.replace("GRANT", GRANT);
    let page = format!("<a href=\"{}\">Moved</a>", value.replace('&', "&amp;"));
    let storage =
        Mock::start(move |_| (StatusCode::FOUND, [(header, value.clone())], page.clone())).await;
    let url = format!("{}/first?sig=abcdefgh", storage.url);
    let handed_out = Json(json!({"items": [{"download_url": url}]}));
    let mock = Mock::start(move |_| handed_out.clone()).await;

    mock.client.status().await.unwrap();
    let shown = shown(&mock.client.follow(Method::GET, &url).unwrap().await.unwrap());

    assert!(!shown.contains(GRANT) && !shown.contains("abcdefgh"), "{shown}");
    assert!(shown.contains(&storage.url) && shown.contains("Moved"), "{shown}");
    assert_hidden(&mock, GRANT);
}

#[tokio::test]
async fn an_ordinary_redirect_stays_readable() {
    let target = "https://api.example/v1/agents/status?limit=1";
    let mock = Mock::start(move |_| (StatusCode::MOVED_PERMANENTLY, [("location", target)])).await;
    assert!(shown(&mock.client.status().await.unwrap()).contains(target));
}

#[tokio::test]
async fn a_signature_that_was_sent() {
    let mock = Mock::start(|_| StatusCode::OK).await;
    mock.client.deliver(&mock.url, "secret", "{}").unwrap().await.unwrap();
    assert_hidden(&mock, &mock.header("x-naive-signature").remove(0).unwrap());
}

#[rstest]
#[tokio::test]
async fn a_signature_that_a_notification_carried(#[values("", "sha256=", "t=1,v1=")] prefix: &str) {
    let (mock, mut headers) = (Mock::start(|_| StatusCode::OK).await, HeaderMap::new());
    headers.insert("x-naive-signature", format!("{prefix}{GRANT}").parse().unwrap());
    let redactor = Arc::clone(mock.client.redactor());
    Evidence::new(redactor, Method::POST, mock.url.parse().unwrap(), headers, b"{}");
    assert_hidden(&mock, GRANT);
}

#[tokio::test]
async fn a_secret_in_a_frame_that_was_received_but_not_read() {
    let frames =
        format!("data: {GRANT}\n\ndata: {{\"data\": [{{\"secret\":\ndata: \"{GRANT}\"}}]}}\n\n");
    let mock =
        Mock::start(move |_| ([("content-type", "text/event-stream")], frames.clone())).await;
    let mut stream = mock.client.agent("a").watch().stream().await.unwrap();
    assert_eq!(stream.next().await.unwrap().unwrap().data.to_string(), "\"[redacted]\"");
    assert!(!shown(stream.reply()).contains(GRANT));
}
