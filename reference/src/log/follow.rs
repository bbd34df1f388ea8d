//! Following a log as server-sent events.
//!
//! A follower is only a position. It reads when its socket has room, so it holds one batch of frames at most.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use tokio::time::{Instant, interval_at};
use uuid::Uuid;

use super::Logs;
use super::chunk::Run;
use super::filter::EventFilter;
use super::line::Form;
use super::read::{Rendering, Selection, Wanted};
use crate::domain::KB;
use crate::domain::event::EventKind;
use crate::domain::refusal::Result;

const BATCH: Wanted = Wanted { events: usize::MAX, bytes: 64 * KB };
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The most that a frame adds to its event.
const FRAME_BYTES: usize = 56;
const FRAME_END: &[u8] = Form::Frame.ending();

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
        let log = self.open(agent_id, 0).await?;
        let mut changed = log.subscribe();
        if self.store.is_shared() {
            // The relay passes over logs with no followers, as this one had until now.
            self.refresh(&log).await?;
        }
        Ok(async_stream::stream! {
            let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
            loop {
                changed.mark_unchanged();
                let Ok(selection) = self.select(&log, after, filter, BATCH).await else { return };
                let Selection { rendered, position, is_at_head, earliest_seq, truncated, .. } = selection;
                after = position;
                if truncated {
                    let data = serde_json::json!({"truncated": true, "earliest_seq": earliest_seq});
                    yield format!("event: truncated\ndata: {data}\n\n").into();
                }
                let (frames, is_finished) = Frames::up_to(rendered, until);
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

#[derive(Default)]
struct Frames {
    text: Vec<u8>,
    /// Where the first `task_finished` frame ends.
    first_finish: Option<usize>,
}

impl Frames {
    /// Those that a stream sends, and whether they end it.
    fn up_to(mut self, until: FollowUntil) -> (Vec<u8>, bool) {
        let end = self.first_finish.filter(|_| until == FollowUntil::TaskFinished);
        self.text.truncate(end.unwrap_or(usize::MAX));
        (self.text, end.is_some())
    }
}

impl Rendering for Frames {
    fn add(&mut self, runs: &[Run]) {
        self.text
            .reserve(runs.iter().map(|run| run.text_bytes() + run.count() * FRAME_BYTES).sum());
        for run in runs {
            let start = self.text.len();
            run.write_lines(&mut self.text, Form::Frame);
            if run.heading.kind == EventKind::TaskFinished && self.first_finish.is_none() {
                let end = memchr::memmem::find(&self.text[start..], FRAME_END);
                self.first_finish = end.map(|end| start + end + FRAME_END.len());
            }
        }
    }
}
