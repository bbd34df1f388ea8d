//! Reads server-sent events, within bounds: a deployment may send for ever, or never.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use tokio::time::timeout;

use super::error::root_cause;
use super::evidence::frame_decoder;
use super::transport::OpenStream;
use super::{Error, Frame, Observed, Reply, json};

/// What one call of [`EventStream::until`] collects at most: room for a full log.
const MAX_COLLECTED_BYTES: usize = 48 << 20;
const MAX_COLLECTED_FRAMES: usize = 50_000;

/// Dropping it closes the connection.
pub struct EventStream {
    reply: Reply,
    /// None once the stream has ended, or if the answer was no stream.
    open: Option<OpenStream>,
    decoder: SseDecoder,
    pending: Bytes,
    bytes_read: usize,
    patience: Duration,
}

impl EventStream {
    pub(super) fn new(reply: Reply, open: Option<OpenStream>, patience: Duration) -> Self {
        let decoder = frame_decoder();
        Self { reply, open, decoder, pending: Bytes::new(), bytes_read: 0, patience }
    }

    /// The status and the headers. An answer that was no event stream has its body here, and no frames.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// Sets how long each later read may wait. At first that is the connection's time-out.
    pub fn within(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// The next frame, or None when the server has ended the stream.
    pub async fn next(&mut self) -> Result<Option<Frame>, Error> {
        timeout(self.patience, self.read()).await.map_err(|_| self.unreadable("went silent"))?
    }

    /// The frames up to and including the first that `is_last` accepts, or up to the end of the stream.
    pub async fn until(
        &mut self,
        is_last: impl FnMut(&Frame) -> bool,
    ) -> Result<Vec<Frame>, Error> {
        let mut frames = Vec::new();
        let outcome = timeout(self.patience, self.collect(&mut frames, is_last)).await;
        outcome.map_err(|_| self.unreadable("did not bring the awaited frame in time"))??;
        Ok(frames)
    }

    /// Like [`until`](Self::until), but running out of `time` is no error: it returns what came.
    pub async fn during(
        &mut self,
        time: Duration,
        is_last: impl FnMut(&Frame) -> bool,
    ) -> Result<Vec<Frame>, Error> {
        let mut frames = Vec::new();
        timeout(time, self.collect(&mut frames, is_last)).await.unwrap_or(Ok(()))?;
        Ok(frames)
    }

    async fn collect(
        &mut self,
        frames: &mut Vec<Frame>,
        mut is_last: impl FnMut(&Frame) -> bool,
    ) -> Result<(), Error> {
        let limit = self.bytes_read + MAX_COLLECTED_BYTES;
        while let Some(frame) = self.read().await? {
            let done = is_last(&frame);
            frames.push(frame);
            if done {
                break;
            } else if self.bytes_read > limit || frames.len() >= MAX_COLLECTED_FRAMES {
                return Err(self.unreadable("sent more than a full log without the awaited frame"));
            }
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<Option<Frame>, Error> {
        loop {
            match self.decoder.next(&mut self.pending) {
                Some(Ok(SseEvent::Message(message))) => return Ok(Some(self.frame(message))),
                Some(Ok(_)) => {}
                Some(Err(_)) => return Err(self.unreadable("sent a frame of more than 2 MB")),
                None if self.refill().await? => {}
                None => return Ok(None),
            }
        }
    }

    /// False at the end of the stream.
    async fn refill(&mut self) -> Result<bool, Error> {
        // A server that always has more to send must not keep the timers from running.
        tokio::task::consume_budget().await;
        let Some(OpenStream { response, recording, .. }) = &mut self.open else { return Ok(false) };
        let evidence = self.reply.evidence();
        let chunk = response.chunk().await.map_err(root_cause);
        match (recording, &chunk) {
            (Some(recording), Ok(Some(chunk))) => recording.append(chunk),
            (Some(recording), Ok(None)) => recording.ended(),
            (Some(recording), Err(cause)) => recording.failed(cause),
            (None, _) => {}
        }
        let chunk = chunk.map_err(|cause| {
            Error::Network(format!("{} broke off: {cause}", evidence.request_line()))
        })?;
        match chunk {
            Some(chunk) => {
                evidence.append(&chunk);
                self.bytes_read += json::weight(&chunk);
                self.pending = chunk;
            }
            None => {
                self.open.take().and_then(|open| open.listener).iter_mut().for_each(|it| it.ended())
            }
        }
        Ok(self.open.is_some())
    }

    fn frame(&mut self, message: sse_core::MessageEvent) -> Frame {
        let data = json::parse(message.data.as_bytes()).unwrap_or(Value::String(message.data));
        let frame = Frame {
            event: message.event.into_owned(),
            id: message.last_event_id.map(|id| id.to_string()),
            data: Observed::new("frame", data, Arc::clone(self.reply.evidence())),
        };
        if let Some(OpenStream { listener: Some(listener), .. }) = &mut self.open {
            listener.frame(&frame);
        }
        frame
    }

    fn unreadable(&self, fault: &str) -> Error {
        Error::Unreadable(format!("the stream of {} {fault}", self.reply.evidence().request_line()))
    }
}
