//! An agent's tasks, the sends that may have made more, and their idempotency keys.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::oracle::CallId;
use crate::oracle::exchange::Exchange;
use crate::oracle::history::{Attempts, Counter, History, Span};
use crate::oracle::judge::Clause;

/// The most records of one kind that are kept for an agent. A deployment can make up ids for ever.
pub const MAX_RECORDS: usize = 2_000;

/// The fields of a task that never change.
pub const TASK_INPUTS: [(&str, Clause); 8] = [
    ("text", "TASK-1"),
    ("payload", "TASK-1"),
    ("metadata", "TASK-1"),
    ("mode", "TASK-2"),
    ("priority", "TASK-2"),
    ("window", "WINDOW-2"),
    ("source", "TASK-6"),
    ("created_at", "TASK-5"),
];

#[derive(Default)]
pub struct Board {
    pub tasks: BTreeMap<String, KnownTask>,
    /// Unanswered or lost, or streamed and not yet named.
    pub open_sends: Vec<OpenSend>,
    pub keys: HashMap<u64, KeyUse>,
    /// By the id in the path, which may be of no known task.
    pub cancels: HashMap<String, Attempts>,
    pub replies: HashMap<String, Attempts>,
    /// A digest of how far each task had come, and since when that has been so though some task was due.
    pub standstill: Option<(u64, Duration)>,
}

pub struct OpenSend {
    pub call: CallId,
    pub sent: Duration,
    pub key: Option<u64>,
    pub body: Value,
}

pub struct KeyUse {
    pub task: String,
    pub body: Value,
    pub answered: Duration,
}

#[derive(Default)]
pub struct KnownTask {
    pub origin: Origin,
    /// In the order of [`TASK_INPUTS`].
    pub inputs: [History; 8],
    /// It came into being in this span.
    pub made: Span,
    /// The last time that a send was answered while it could not have started.
    pub held_until: Duration,
    pub not_before: Option<DateTime<Utc>>,
    /// It was sent or delivered with no `not_before`.
    pub is_due_at_once: bool,
    pub created_at: Option<DateTime<Utc>>,
    /// When it was first shown to have started, and to wait for a reply.
    pub started: Option<Duration>,
    pub asked: Option<Duration>,
    /// Since when it has been shown to wait for a reply, and the turns that it had then taken.
    pub waits_since: Option<(Duration, Option<i64>)>,
    /// When it was replied to on an agent that was paused and at rest, and the turns that it had taken.
    pub replied_while_paused: Option<(Duration, i64)>,
    /// The turns that it had taken when a reply to its question was accepted.
    pub turns_when_answered: Option<i64>,
    pub ending: Option<Ending>,
    /// When `cancel_requested_at` was first shown, and as what.
    pub cancel_noted: Option<(Duration, Value)>,
    pub turns: Counter,
    pub wakes: Counter,
    pub spent: Counter,
    /// It was read late enough after its end to show all that it cost.
    pub has_its_final_cost: bool,
    /// The turns that it had taken when a cancel was accepted, if it was at rest.
    pub turns_when_cancelled: Option<i64>,
    /// The status in its `task_finished` event.
    pub finished_as: Option<&'static str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// `names_a_window` and `window_is_standard` tell the documented defects of windows apart.
    Send {
        names_a_window: bool,
        window_is_standard: bool,
    },
    Delivery,
    /// One of the open sends must have made it.
    OpenSend,
    #[default]
    Other,
}

pub struct Ending {
    /// When it was first shown.
    pub at: Duration,
    pub status: &'static str,
    /// The fields that stay as they are from then on.
    pub fields: Value,
}

impl Board {
    pub fn cancels_of(&self, task: &str) -> usize {
        self.cancels.get(task).map_or(0, Attempts::count)
    }

    pub fn replies_to(&self, task: &str) -> usize {
        self.replies.get(task).map_or(0, Attempts::count)
    }

    /// Whether the open sends can have made one more task than has been put down to them.
    pub fn may_have_another_task(&self) -> bool {
        let keys: HashSet<_> = self.open_sends.iter().filter_map(|send| send.key).collect();
        let unkeyed = self.open_sends.iter().filter(|send| send.key.is_none()).count();
        let made = self.tasks.values().filter(|task| task.origin == Origin::OpenSend).count();
        made < keys.len() + unkeyed
    }
}

impl KnownTask {
    pub fn input(&self, name: &str) -> &History {
        &self.inputs[input_index(name)]
    }

    pub fn set_input(&mut self, name: &str, values: impl IntoIterator<Item = Value>) {
        self.inputs[input_index(name)] = History::starting_as(values);
    }

    /// In which its agent's settings may have been read for it, from a copy that trails.
    pub fn settings_span(&self, exchange: &Exchange) -> Span {
        exchange.span.since(self.made.from).trailing(exchange.lag)
    }

    /// Its last status, if that had been shown by then.
    pub fn ended_before(&self, moment: Duration) -> Option<&'static str> {
        self.ending.as_ref().filter(|ending| ending.at <= moment).map(|ending| ending.status)
    }
}

fn input_index(name: &str) -> usize {
    TASK_INPUTS.iter().position(|(input, _)| *input == name).expect("an input of a task")
}
