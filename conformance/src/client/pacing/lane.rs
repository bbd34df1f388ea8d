//! The calls of one piece of work, as the pacer sees them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

/// A longer delay can spoil a timed step.
const HARMLESS_DELAY: Duration = Duration::from_millis(1_500);

/// Earlier ones go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Heartbeats, clean-up and timed steps.
    Urgent,
    Headline,
    Defects,
    /// Work that has money set aside, and so keeps other such work waiting.
    Paid,
    #[default]
    Ordinary,
}

/// Each new one differs from all before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaneId(u64);

impl Default for LaneId {
    fn default() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self(MADE.fetch_add(1, Relaxed))
    }
}

#[derive(Default)]
pub struct Lane {
    pub id: LaneId,
    priority: Priority,
    pub(super) timed_steps: AtomicUsize,
    waited_ms: AtomicU64,
    late: AtomicBool,
}

impl Lane {
    pub fn new(priority: Priority) -> Self {
        Self { priority, ..Self::default() }
    }

    pub(super) fn priority(&self) -> Priority {
        if self.is_timed() { Priority::Urgent } else { self.priority }
    }

    /// How long its calls have waited for the pacer or for a repeat, in all.
    pub fn waited(&self) -> Duration {
        Duration::from_millis(self.waited_ms.load(Relaxed))
    }

    /// Whether a call was held up or repeated within a timed step.
    pub fn was_late(&self) -> bool {
        self.late.load(Relaxed)
    }

    pub(super) fn note_delay(&self, delay: Duration) {
        self.waited_ms.fetch_add(delay.as_millis() as u64, Relaxed);
        self.late.fetch_or(self.is_timed() && delay > HARMLESS_DELAY, Relaxed);
    }

    /// However soon it is repeated: what waited on the lost call, such as a stream, may have lost more time.
    pub(in crate::client) fn note_repeat(&self, delay: Duration) {
        self.note_delay(delay);
        self.late.fetch_or(self.is_timed(), Relaxed);
    }

    fn is_timed(&self) -> bool {
        self.timed_steps.load(Relaxed) > 0
    }
}
