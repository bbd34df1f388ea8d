use std::time::{Duration, Instant};

use agents_conformance::client::Error;
use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use rstest::rstest;
use serde_json::{Value, json};

use super::Mock;

#[rstest]
#[case::documented(json!({"error": {"code": "rate_limited", "details": {"retry_after_ms": 300}}}), "3600")]
#[case::as_on_staging(json!({"error": {"code": "rate_limited", "retry_after_seconds": 0.3}}), "3600")]
#[case::from_a_gateway(json!("slow down"), "1")]
#[tokio::test]
async fn a_throttled_call_waits_as_told_and_is_sent_again(
    #[case] body: Value,
    #[case] header: &'static str,
) {
    let mock = Mock::start(move |earlier| match earlier {
        0 => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", header)], Json(body.clone()))
            .into_response(),
        _ => StatusCode::ACCEPTED.into_response(),
    })
    .await;
    let started = Instant::now();
    let reply = mock.client.agent("a").send_job(json!({})).await.unwrap();
    assert_eq!((reply.status, mock.count()), (202, 2));
    assert!(started.elapsed() >= Duration::from_millis(300));
}

#[tokio::test]
async fn a_wait_of_hours_is_an_error_and_not_a_hang() {
    let never = [("retry-after", "Wed, 01 Jan 2200 00:00:00 GMT")];
    let mock = Mock::start(move |_| (StatusCode::TOO_MANY_REQUESTS, never)).await;
    assert!(matches!(mock.client.status().await, Err(Error::Network(_))));
    assert_eq!(mock.count(), 1);
}

#[rstest]
#[case::the_agent_limit(429, json!({"code": "rate_limited", "details": {"count": 25, "limit": 25}}))]
#[case::an_unreachable_runtime(503, json!({"code": "agent_runtime_unavailable"}))]
#[case::a_crash(500, json!({"code": "internal_error"}))]
#[tokio::test]
async fn an_answer_that_may_be_under_test_is_returned_as_it_is(
    #[case] status: u16,
    #[case] error: Value,
) {
    let code = StatusCode::from_u16(status).unwrap();
    let mock =
        Mock::start(move |_| (code, [("retry-after", "1")], Json(json!({"error": error})))).await;
    let reply = mock.client.create_agent(json!({})).await.unwrap();
    assert_eq!((reply.status, mock.count()), (status, 1));
}

#[tokio::test]
async fn after_a_gateway_error_a_read_is_repeated_and_a_write_is_not() {
    let fails_first = |earlier| if earlier == 0 { StatusCode::BAD_GATEWAY } else { StatusCode::OK };
    let read = Mock::start(fails_first).await;
    assert_eq!((read.client.status().await.unwrap().status, read.count()), (200, 2));

    let write = Mock::start(fails_first).await;
    assert!(matches!(write.client.agent("a").send_job(json!({})).await, Err(Error::Network(_))));
    assert_eq!(write.count(), 1);
}
