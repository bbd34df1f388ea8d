//! Follows a log over SSE, as a browser would: it resumes a stream that ends. A frame's data is parsed only when
//! its `id` and `event` do not say enough.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use tokio::time::timeout;

use super::pages::EventHeader;
use super::recorder::Arrival;
use super::verify::ReadBatch;
use crate::client::frame_decoder;
use crate::client::{Error, UnrecordedCall, UnrecordedStream};

/// Well past a full log.
const MAX_EVENTS: usize = 100_000;
/// How many streams in a row may end without an event.
const MAX_RESUMPTIONS: u32 = 3;

/// A frame, after its `seq`.
type NumberedFrame = (i64, MessageEvent);

pub(super) struct Follower {
    call: UnrecordedCall,
    stream: Option<UnrecordedStream>,
    decoder: SseDecoder,
    pending: Bytes,
    /// A frame with no `id` of its own comes with this very one.
    last_id: Option<Arc<str>>,
    position: Option<i64>,
    bytes: usize,
    held_back: Duration,
}

/// What a follower read in one go.
pub(super) struct TimedBatch {
    pub reading: ReadBatch,
    pub arrival: Arrival,
}

impl Follower {
    /// At the log's start. It connects when it first reads, since a gateway may send no headers before the first event.
    pub fn new(call: UnrecordedCall) -> Self {
        Self {
            call,
            stream: None,
            decoder: frame_decoder(),
            pending: Bytes::new(),
            last_id: None,
            position: None,
            bytes: 0,
            held_back: Duration::ZERO,
        }
    }

    /// Reads through the event whose position and kind `is_last` accepts, or the first that is out of order, or until
    /// none has come for `max_silence`.
    pub async fn read_until(
        &mut self,
        max_silence: Duration,
        mut is_last: impl FnMut(i64, &str) -> bool,
    ) -> Result<TimedBatch, Error> {
        let (after, mut seqs) = (self.position, Vec::new());
        let exhausted = loop {
            let event = match self.decode()? {
                Some(event) => Some(event),
                None => self.receive(max_silence).await?,
            };
            let Some((seq, frame)) = event else { break true };
            seqs.push(seq);
            if self.position.replace(seq) >= Some(seq) || is_last(seq, &frame.event) {
                break false;
            } else if seqs.len() >= MAX_EVENTS {
                let fault = "brings more than a full log without the awaited event";
                return Err(self.call.unreadable(fault));
            }
        };
        let reading = ReadBatch { source: "a stream", after, seqs, exhausted };
        let arrival = Arrival::now(take(&mut self.held_back), take(&mut self.bytes));
        Ok(TimedBatch { reading, arrival })
    }

    /// The next event, from the network. None if an open stream stays silent.
    async fn receive(&mut self, max_silence: Duration) -> Result<Option<NumberedFrame>, Error> {
        for resumption in 0..=MAX_RESUMPTIONS {
            let mut stream = match self.stream.take() {
                Some(stream) => stream,
                None => self.connect(resumption).await?,
            };
            let reading = async {
                while let Some(chunk) = stream.chunk().await {
                    self.bytes += chunk.len();
                    self.pending = chunk;
                    if let Some(event) = self.decode()? {
                        return Ok(Some(event));
                    }
                }
                Ok::<_, Error>(None)
            };
            let Ok(read) = timeout(max_silence, reading).await else { return Ok(None) };
            if let Some(event) = read? {
                self.stream = Some(stream);
                return Ok(Some(event));
            }
        }
        Err(self.call.unreadable("is a stream that keeps ending without an event"))
    }

    async fn connect(&mut self, resumption: u32) -> Result<UnrecordedStream, Error> {
        if resumption > 1 {
            tokio::time::sleep(Duration::from_millis(200) * resumption).await;
        }
        self.decoder.clear();
        let after = self.position.map(|position| position.to_string());
        let stream = self.call.stream(after.as_deref().map(|after| ("after", after))).await?;
        self.held_back += stream.held_back;
        Ok(stream)
    }

    /// The next event among the bytes at hand, with its kind as the frame's name.
    fn decode(&mut self) -> Result<Option<NumberedFrame>, Error> {
        while let Some(decoded) = self.decoder.next(&mut self.pending) {
            let decoded =
                decoded.map_err(|_| self.call.unreadable("has a frame of more than 2 MB"))?;
            let SseEvent::Message(mut frame) = decoded else { continue };
            let is_new = |id: &_| self.last_id.as_ref().is_none_or(|last| !Arc::ptr_eq(id, last));
            let own_id = frame.last_event_id.take().filter(is_new);
            let mut seq = own_id.and_then(|id| self.last_id.insert(id).parse().ok());
            if (seq.is_none() || frame.event == "message")
                && let Ok(event) = serde_json::from_str::<EventHeader>(&frame.data)
            {
                seq = Some(event.seq.0);
                frame.event = event.kind.into_owned().into();
            }
            if let Some(seq) = seq.filter(|_| frame.event != "truncated") {
                return Ok(Some((seq, frame)));
            }
        }
        Ok(None)
    }
}
