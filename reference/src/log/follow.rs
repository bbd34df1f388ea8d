//! Following a log as server-sent events.
//!
//! A follower is only a position. It reads when its socket has room, so it holds one batch of frames at most.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use tokio::time::{Instant, interval_at};
use uuid::Uuid;

use super::read::SelectedEvents;
use super::{EventFilter, Logs};
use crate::domain::event::EventKind;
use crate::domain::refusal::Result;

const EVENTS_PER_BATCH: usize = 512;
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The most that a frame adds to its event.
const FRAME_BYTES: usize = 56;

/// When a stream ends. Every stream also ends when its agent is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FollowUntil {
    Forever,
    TaskFinished,
    CaughtUp,
}

impl Logs {
    /// Frames for the events with a `seq` above `after` that pass `filter`.
    pub async fn follow(
        self: Arc<Self>,
        agent_id: Uuid,
        mut after: u64,
        filter: EventFilter,
        until: FollowUntil,
    ) -> Result<impl Stream<Item = Bytes> + use<>> {
        let log = self.open(agent_id).await?;
        let mut changed = log.subscribe();
        if self.store.is_shared() {
            // The relay passes over logs with no followers, as this one had until now.
            self.refresh(&log).await?;
        }
        Ok(async_stream::stream! {
            let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
            loop {
                changed.mark_unchanged();
                let Ok(selection) = self.select(&log, after, filter, EVENTS_PER_BATCH).await else { return };
                let (frames, is_finished) = render(&selection, until);
                let is_at_head = selection.is_at_head;
                after = selection.position;
                drop(selection);
                if !frames.is_empty() {
                    yield frames.into();
                }
                if is_finished || is_at_head && until == FollowUntil::CaughtUp {
                    return;
                }
                if is_at_head {
                    tokio::select! {
                        biased;
                        _ = changed.changed() => {}
                        _ = keep_alive.tick() => yield Bytes::from_static(b": keep-alive\n\n"),
                    }
                }
            }
        })
    }
}

/// The frames, and whether they end the stream.
fn render(selection: &SelectedEvents, until: FollowUntil) -> (Vec<u8>, bool) {
    let mut frames = Vec::with_capacity(selection.text_len() + selection.count() * FRAME_BYTES);
    if selection.truncated {
        let data = serde_json::json!({"truncated": true, "earliest_seq": selection.earliest_seq});
        frames.extend_from_slice(format!("event: truncated\ndata: {data}\n\n").as_bytes());
    }
    let mut digits = itoa::Buffer::new();
    for (seq, kind, json) in selection.events() {
        frames.extend_from_slice(b"id: ");
        frames.extend_from_slice(digits.format(seq).as_bytes());
        frames.extend_from_slice(b"\nevent: ");
        frames.extend_from_slice(kind.as_str().as_bytes());
        frames.extend_from_slice(b"\ndata: ");
        frames.extend_from_slice(json);
        frames.extend_from_slice(b"\n\n");
        if kind == EventKind::TaskFinished && until == FollowUntil::TaskFinished {
            return (frames, true);
        }
    }
    (frames, false)
}
