//! Follows an agent's log on one stream, so that a task need not be polled while a real model works on it.
//!
//! It only tells when to look, and gives the spend guard its `usage` events. A deployment whose stream is broken, or
//! held back by a gateway, is merely polled instead.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use crate::client::{AgentClient, Error};
use crate::safety::SpendGuard;

/// More than a full log.
const MAX_FRAMES: usize = 50_000;

/// How many of each the stream has brought.
#[derive(Clone, Copy, Default)]
pub struct LogCounts {
    pub turns: usize,
    pub calls: usize,
    /// Tasks that ended, or asked a question.
    pub rests: usize,
}

pub(super) struct AgentFollower {
    counts: watch::Receiver<LogCounts>,
    _reading: AbortOnDropHandle<Result<(), Error>>,
}

impl AgentFollower {
    /// `patience` is how long the stream may be silent before it is given up.
    pub fn start(agent: AgentClient, guard: Arc<SpendGuard>, patience: Duration) -> Self {
        let (sender, counts) = watch::channel(LogCounts::default());
        let reading = tokio::spawn(async move {
            let mut stream = agent.watch().stream().await?.within(patience);
            for _ in 0..MAX_FRAMES {
                let Some(frame) = stream.next().await? else { break };
                if let ("usage", Some(seq)) = (frame.kind(), frame.seq()) {
                    guard.account(agent.id(), |account| account.note_usage(seq, &frame.payload()));
                }
                sender.send_modify(|counts| match frame.kind() {
                    "turn_started" => counts.turns += 1,
                    "usage" => counts.calls += 1,
                    "task_finished" => counts.rests += 1,
                    "tool_call" if frame.payload().at("name").is("message_user") => {
                        counts.rests += 1
                    }
                    _ => {}
                });
            }
            Ok(())
        });
        Self { counts, _reading: AbortOnDropHandle::new(reading) }
    }

    pub fn counts(&self) -> LogCounts {
        *self.counts.borrow()
    }

    /// Whether it came to that, before the stream ended or was silent for `silence`.
    pub async fn reaches(&self, silence: Duration, done: impl Fn(LogCounts) -> bool) -> bool {
        let mut counts = self.counts.clone();
        while !done(*counts.borrow_and_update()) {
            if !matches!(tokio::time::timeout(silence, counts.changed()).await, Ok(Ok(()))) {
                return false;
            }
        }
        true
    }
}
