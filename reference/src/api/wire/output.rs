//! What handlers answer with. The type gives the status, to the response and to the OpenAPI document.

use std::marker::PhantomData;

use axum::Json;
use axum::body::Body;
use axum::http::HeaderValue;
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::streamed::paced;

const EVENT_STREAM: &str = "text/event-stream";

#[derive(Serialize, JsonSchema)]
pub struct Deleted {
    id: Uuid,
    deleted: bool,
}

impl Deleted {
    pub fn answer(id: Uuid) -> Json<Self> {
        Json(Self { id, deleted: true })
    }
}

pub fn accepts_stream(headers: &HeaderMap) -> bool {
    let types = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    types
        .flat_map(|types| types.split([',', ';']))
        .any(|name| name.trim().eq_ignore_ascii_case(EVENT_STREAM))
}

pub struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

/// The text of a `T`.
pub struct RenderedJson<T>(pub Vec<u8>, pub PhantomData<T>);

impl<T> IntoResponse for RenderedJson<T> {
    fn into_response(self) -> Response {
        let json = const { HeaderValue::from_static("application/json") };
        ([(CONTENT_TYPE, json)], Body::from(self.0)).into_response()
    }
}

/// A `T`, or server-sent events if the request accepts them.
pub enum PlainOrStream<T> {
    Plain(T),
    Stream(Body),
}

impl<T> PlainOrStream<T> {
    /// Sends `opening` at once, so that a proxy passes the headers on, and ends when the server stops.
    pub fn stream(
        opening: String,
        frames: impl Stream<Item = Bytes> + Send + 'static,
        stopping: &CancellationToken,
    ) -> Self {
        let frames = frames.take_until(stopping.child_token().cancelled_owned());
        let frames = stream::iter([opening.into()]).chain(frames);
        Self::Stream(paced(frames.map(Ok)))
    }
}

impl<T: IntoResponse> IntoResponse for PlainOrStream<T> {
    fn into_response(self) -> Response {
        // `no-transform` and `x-accel-buffering` keep compressors and proxies from holding frames back.
        let headers = [
            (CONTENT_TYPE, EVENT_STREAM),
            (CACHE_CONTROL, "no-cache, no-transform"),
            (HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        match self {
            Self::Plain(answer) => answer.into_response(),
            Self::Stream(frames) => (headers, frames).into_response(),
        }
    }
}
