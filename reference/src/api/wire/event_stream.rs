//! Answers that are server-sent events, if the request accepts them.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use super::streamed::paced;
use crate::domain::refusal::{Refusal, Result};

const EVENT_STREAM: &str = "text/event-stream";

/// Event streams are never cut to make room, so they may not take every connection.
pub struct StreamRoom {
    places: Arc<Semaphore>,
    stopping: CancellationToken,
}

pub struct StreamPlace {
    taken: OwnedSemaphorePermit,
    stopping: CancellationToken,
}

/// A `T`, or a stream.
pub enum PlainOrStream<T> {
    Plain(T),
    Stream(Body),
}

impl StreamRoom {
    pub fn new(places: usize, stopping: CancellationToken) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), stopping }
    }

    /// None if the request does not accept a stream.
    pub fn place_for(&self, headers: &HeaderMap) -> Result<Option<StreamPlace>> {
        let types = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let mut types = types.flat_map(|types| types.split([',', ';']));
        if !types.any(|name| name.trim().eq_ignore_ascii_case(EVENT_STREAM)) {
            return Ok(None);
        }
        let taken = self.places.clone().try_acquire_owned().map_err(|_| {
            Refusal::unavailable("The server has as many streams open as it can hold")
                .hint("Read pages, or try again later")
        })?;
        Ok(Some(StreamPlace { taken, stopping: self.stopping.child_token() }))
    }
}

impl StreamPlace {
    /// Sends `opening` at once, so that a proxy passes the headers on, and ends when the server stops.
    pub fn stream<T>(
        self,
        opening: String,
        frames: impl Stream<Item = Bytes> + Send + 'static,
    ) -> PlainOrStream<T> {
        let Self { taken, stopping } = self;
        let frames = frames.take_until(stopping.cancelled_owned());
        let keep_place = move |_: &_| _ = &taken;
        let frames = stream::iter([opening.into()]).chain(frames).inspect(keep_place);
        PlainOrStream::Stream(paced(frames.map(Ok)))
    }
}

impl<T: IntoResponse> IntoResponse for PlainOrStream<T> {
    fn into_response(self) -> Response {
        // `no-transform` and `x-accel-buffering` keep compressors and proxies from holding frames back.
        let headers = [
            (CONTENT_TYPE, EVENT_STREAM),
            (CACHE_CONTROL, "no-cache, no-transform"),
            (const { HeaderName::from_static("x-accel-buffering") }, "no"),
        ];
        match self {
            Self::Plain(answer) => answer.into_response(),
            Self::Stream(frames) => (headers, frames).into_response(),
        }
    }
}

/// A download can have that type too, but has a length.
pub fn is_event_stream(response: &Response) -> bool {
    response.body().size_hint().exact().is_none()
        && response.headers().get(CONTENT_TYPE).is_some_and(|name| name == EVENT_STREAM)
}
