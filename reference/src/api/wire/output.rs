//! Answers that are not one serialised value, and the one that several resources share.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

const EVENT_STREAM: &str = "text/event-stream";

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    id: Uuid,
    deleted: bool,
}

impl Deleted {
    pub fn answer(id: Uuid) -> axum::Json<Self> {
        axum::Json(Self { id, deleted: true })
    }
}

pub fn accepts_stream(headers: &HeaderMap) -> bool {
    let types = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    types
        .flat_map(|types| types.split([',', ';']))
        .any(|name| name.trim().eq_ignore_ascii_case(EVENT_STREAM))
}

/// Sends `opening` at once, so that a proxy passes the headers on, and ends when the server stops.
pub fn event_stream(
    opening: String,
    frames: impl Stream<Item = Bytes> + Send + 'static,
    stopping: &CancellationToken,
) -> Response {
    let frames = stream::iter([opening.into()])
        .chain(frames.take_until(stopping.child_token().cancelled_owned()));
    // `no-transform` and `x-accel-buffering` keep compressors and proxies from holding frames back.
    let headers = [
        (CONTENT_TYPE, EVENT_STREAM),
        (CACHE_CONTROL, "no-cache, no-transform"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}

/// The parts go to the socket as they are, in one vectored write.
pub fn json_from_parts(parts: Vec<Bytes>) -> Response {
    let length: usize = parts.iter().map(Bytes::len).sum();
    let mut response =
        Response::new(Body::from_stream(stream::iter(parts).map(Ok::<_, Infallible>)));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    response
}
