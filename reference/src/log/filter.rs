//! Which events a reader wants, and the bits by which whole chunks are passed over.

use uuid::Uuid;

use super::line::Heading;
use crate::domain::event::EventKind;
use crate::store::ChunkSummary;

#[derive(Clone, Copy, Debug)]
pub struct EventFilter {
    kinds: u64,
    task_id: Option<Uuid>,
}

impl EventFilter {
    pub const ALL: Self = Self { kinds: u64::MAX, task_id: None };
    pub const NOTHING: Self = Self { kinds: 0, task_id: None };

    pub fn of_kind(self, kind: EventKind) -> Self {
        Self { kinds: self.kinds & kind_bit(kind), ..self }
    }

    pub fn of_task(self, task_id: Uuid) -> Self {
        Self { task_id: Some(task_id), ..self }
    }

    pub(super) fn passes_all(self) -> bool {
        self.kinds == u64::MAX && self.task_id.is_none()
    }

    pub(super) fn may_match(self, chunk: &ChunkSummary) -> bool {
        self.kinds & chunk.kinds != 0
            && self.task_id.is_none_or(|id| task_bit(id) & chunk.tasks != 0)
    }

    pub(super) fn matches(self, heading: &Heading) -> bool {
        self.kinds & kind_bit(heading.kind) != 0
            && self.task_id.is_none_or(|id| id == heading.task_id)
    }
}

pub(super) fn kind_bit(kind: EventKind) -> u64 {
    1 << kind as u8
}

/// One of 64 bits, by the random end of the id.
pub(super) fn task_bit(task_id: Uuid) -> u64 {
    1 << (task_id.as_bytes()[15] % 64)
}
