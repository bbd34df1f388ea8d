//! The events of one agent that have been shown, as digests.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Bound;
use std::time::Duration;

use super::task_log::{LoggedTask, TasksUnderWay};
use crate::oracle::CallId;

/// A full log, and as much again.
const MAX_EVENTS: usize = 40_000;
const MAX_STRETCHES: usize = 64;

#[derive(Default)]
pub struct Log {
    pub events: BTreeMap<i64, KnownEvent>,
    /// `earliest_seq`, and when the first page that showed it was asked for.
    pub floor: Option<(i64, Duration)>,
    /// By the hash of the id.
    pub tasks: HashMap<u64, LoggedTask>,
    stretches: VecDeque<Stretch>,
    /// What a page had shown when it ended at a position, for the page that goes on from there.
    page_ends: VecDeque<(EventFilter, i64, TasksUnderWay)>,
}

#[derive(Clone, Copy)]
pub struct KnownEvent {
    pub kind: u64,
    /// None until a page or a frame has held the whole event.
    pub data: Option<u64>,
    pub task: Option<u64>,
    pub shown: Duration,
}

/// Hashes of the `kind` and the `task` that a reader asked for.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct EventFilter {
    pub kind: Option<u64>,
    pub task: Option<u64>,
}

/// The positions between which a reader was given all the events that pass its filter.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub call: CallId,
    pub filter: EventFilter,
    pub after: i64,
    pub last: i64,
}

impl EventFilter {
    fn surely_passes(self, event: &KnownEvent) -> bool {
        self.kind.is_none_or(|kind| kind == event.kind)
            && (self.task.is_none() || self.task == event.task)
    }
}

impl Log {
    pub fn insert(&mut self, seq: i64, event: KnownEvent) {
        if self.events.len() >= MAX_EVENTS {
            // A forgotten event would look like one that a reader was not given.
            *self = Self::default();
        }
        self.events.insert(seq, event);
    }

    /// The first event strictly between two positions that passes the filter and had been shown by then.
    pub fn first_between(
        &self,
        after: i64,
        before: i64,
        filter: EventFilter,
        moment: Duration,
    ) -> Option<i64> {
        if after.saturating_add(1) >= before {
            return None;
        }
        let mut between = self.events.range((Bound::Excluded(after), Bound::Excluded(before)));
        between
            .find(|(_, event)| event.shown <= moment && filter.surely_passes(event))
            .map(|(seq, _)| *seq)
    }

    pub fn note_stretch(&mut self, stretch: Stretch) {
        match self.stretches.iter_mut().rfind(|other| other.call == stretch.call) {
            Some(earlier) => *earlier = stretch,
            None => self.stretches.push_back(stretch),
        }
        if self.stretches.len() > MAX_STRETCHES {
            self.stretches.pop_front();
        }
    }

    pub fn note_page_end(&mut self, filter: EventFilter, position: i64, tasks: TasksUnderWay) {
        self.page_ends.push_front((filter, position, tasks));
        self.page_ends.truncate(MAX_STRETCHES);
    }

    pub fn take_page_end(&mut self, filter: EventFilter, position: i64) -> Option<TasksUnderWay> {
        let index = self.page_ends.iter().position(|end| (end.0, end.1) == (filter, position))?;
        Some(self.page_ends.remove(index)?.2)
    }

    /// An earlier reading that should have held this new event.
    pub fn stretch_that_lacked(&self, seq: i64, event: &KnownEvent) -> Option<Stretch> {
        self.events.last_key_value().filter(|(last, _)| seq < **last)?;
        let lacked =
            |it: &&Stretch| it.after < seq && seq < it.last && it.filter.surely_passes(event);
        self.stretches.iter().find(lacked).copied()
    }
}
