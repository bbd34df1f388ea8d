//! Holds the events of one page or one stream to the log, in the order in which they come.

use std::time::Duration;

use serde_json::Value;

use super::case::Case;
use super::event::Event;
use super::event_order::EventOrder;
use super::{event_data, task_log};
use crate::oracle::exchange::PendingRequest;
use crate::oracle::json::{digest, hash};
use crate::oracle::judge::Clause;
use crate::oracle::route::Route;
use crate::oracle::state::{EventFilter, KnownAgent, KnownEvent, Stretch, TasksUnderWay};

pub struct LogReader {
    pub filter: EventFilter,
    /// The task that it asked for, or that a streamed send made.
    pub task: Option<String>,
    /// What it asked to start after.
    pub after: Option<i64>,
    /// It has been given all events up to here. None where that is not known.
    pub position: Option<i64>,
    pub last: Option<i64>,
    pub frames: u64,
    /// When its stream began, or last brought a frame.
    pub last_heard: Duration,
    /// Whether it was given a `task_started`, and no `task_finished` since.
    pub is_in_a_task: bool,
    /// Whether it is known which events it asked for.
    pub is_understood: bool,
    pub under_way: TasksUnderWay,
    start: Option<i64>,
    order: EventOrder,
}

/// A position that a request gives. Those beyond an `i64` are beyond every event.
pub fn position(text: &str) -> Option<i64> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if text == "-1" { Some(-1) } else { is_digits.then(|| text.parse().unwrap_or(i64::MAX)) }
}

impl LogReader {
    pub fn new(request: &PendingRequest) -> Self {
        let is_understood = request.has_plain_query() && request.target.route == Route::Events;
        let query = |name| request.query(name).filter(|_| is_understood);
        let resumed = request.header("last-event-id").filter(|_| is_understood);
        // What a page makes of `Last-Event-ID` is not documented.
        let after =
            query("after").or(resumed.filter(|_| request.wants_a_stream())).and_then(position);
        let is_from_the_start = is_understood && query("after").is_none() && resumed.is_none();
        let start = after.or(is_from_the_start.then_some(i64::MIN));
        Self {
            filter: EventFilter { kind: query("kind").map(hash), task: query("task").map(hash) },
            task: query("task").map(str::to_owned),
            after,
            position: start,
            last: None,
            frames: 0,
            last_heard: Duration::ZERO,
            is_in_a_task: false,
            is_understood,
            under_way: TasksUnderWay::new(),
            start,
            order: EventOrder::default(),
        }
    }

    /// For a streamed send, once its first frame has come.
    pub fn follow(&mut self, task: &str) {
        (self.task, self.filter.task) = (Some(task.to_owned()), Some(hash(task)));
        self.is_understood = true;
        self.restart(Some(i64::MIN));
    }

    /// Nothing up to this position is owed to the reader.
    pub fn restart(&mut self, position: Option<i64>) {
        (self.position, self.start) = (position, position);
        self.under_way.clear();
    }

    /// The clause that promises this reader all of its events.
    pub fn clause(&self, case: &Case) -> Clause {
        match (case.exchange.target.route, self.filter) {
            (Route::SendTask, _) => "TASK-14",
            (_, EventFilter { task: Some(_), .. }) => "EVENT-4",
            (_, EventFilter { kind: Some(_), .. }) if case.exchange.query("limit").is_some() => {
                "EVENT-4"
            }
            (_, EventFilter { kind: Some(_), .. }) => "EVENT-3",
            _ if case.exchange.is_stream && self.after.is_some() => "EVENT-7",
            _ if case.exchange.is_stream => "EVENT-6",
            _ => "EVENT-2",
        }
    }

    pub fn take(&mut self, case: &mut Case, event: &Event) {
        let field = (event.record, "seq");
        if let Some(last) = self.last.filter(|&last| event.seq <= last) {
            case.judge.field(
                "EVENT-1",
                field,
                false,
                format_args!("a position above {last}, the one before"),
            );
            return;
        }
        self.last = Some(event.seq);
        self.is_in_a_task =
            event.kind == "task_started" || self.is_in_a_task && event.kind != "task_finished";
        if let Some(after) = self.after {
            let clause = if case.exchange.is_stream { "EVENT-7" } else { "EVENT-2" };
            case.judge.field(
                clause,
                field,
                event.seq > after,
                format_args!("a position above {after}"),
            );
        }
        let kind = hash(event.kind);
        if let Some(wanted) = self.filter.kind {
            let expected = format_args!(
                "{:?}, as the filter asks",
                case.exchange.query("kind").unwrap_or_default()
            );
            case.judge
                .field("EVENT-3", (event.record, "kind"), kind == wanted, expected)
                .defect("kind-filter-ignored", true);
        }
        self.expect_none_skipped(case, event.seq, Duration::MAX);
        self.compare(case, event, kind);
        let is_from_the_start = self.is_understood && self.start.is_some_and(|start| start <= 0);
        task_log::follow(case, event, event.task.or(self.task.as_deref()), &mut self.under_way);
        self.order.follow(case, event, is_from_the_start);
        self.position = self.position.max(Some(event.seq));
        let after = *self.start.get_or_insert(event.seq);
        if self.is_understood {
            case.agent.log.note_stretch(Stretch {
                call: case.exchange.id,
                filter: self.filter,
                after,
                last: event.seq,
            });
        }
    }

    /// Expects no known event, of those shown by `moment`, between the reader's position and `before`.
    pub fn expect_none_skipped(&self, case: &mut Case, before: i64, moment: Duration) {
        let Some(position) = self.position.filter(|_| self.is_understood) else { return };
        let skipped = case.agent.log.first_between(position, before, self.filter, moment);
        let clause = self.clause(case);
        case.judge.whole(
            clause,
            ("the event left out", skipped),
            skipped.is_none(),
            "every event that was asked for",
        );
    }

    /// The next event that it asked for, of those that another reading had shown by `moment`.
    pub fn first_owed(&self, agent: &KnownAgent, moment: Duration) -> Option<i64> {
        let position = self.position.filter(|_| self.is_understood)?;
        agent.log.first_between(position, i64::MAX, self.filter, moment)
    }

    fn compare(&self, case: &mut Case, event: &Event, kind: u64) {
        let data = event.is_whole.then(|| digest(event.data));
        let known = case.agent.log.events.get(&event.seq).copied();
        // An event need not name its task. A filter tells it too, though an event of the whole run may pass any.
        let named = event.task.map(hash);
        let is_filtered =
            case.exchange.target.route == Route::Events && event.record.get("task_id").is_none();
        let task = named
            .or(known.and_then(|known| known.task))
            .or(self.filter.task.filter(|_| is_filtered));
        if let Some(wanted) = &self.task {
            let is_of_one_task =
                named.is_some() || matches!(event.kind, "task_started" | "task_finished");
            let is_foreign = case.holder(wanted).is_another() && is_of_one_task;
            let holds =
                !is_foreign && (!is_of_one_task || task.is_none() || task == self.filter.task);
            let clause = if is_foreign { "AUTH-4" } else { self.clause(case) };
            case.judge.field(clause, (event.record, "seq"), holds, "no event of another task");
        }
        if let Some(known) = known {
            let because = "as it was shown before, since events do not change";
            if case
                .judge
                .field("EVENT-1", (event.record, "kind"), known.kind == kind, because)
                .held()
            {
                let holds = known.data.zip(data).is_none_or(|(known, shown)| known == shown);
                case.judge.field("EVENT-1", (event.record, "data"), holds, because);
            }
            case.agent
                .log
                .events
                .insert(event.seq, KnownEvent { data: known.data.or(data), task, ..known });
            return;
        }
        let new = KnownEvent { kind, data, task, shown: case.exchange.span.to };
        if let Some(stretch) = case.agent.log.stretch_that_lacked(event.seq, &new) {
            let is_filtered = stretch.filter.kind.or(stretch.filter.task).is_some();
            let shown = ("an event that an earlier reading left out", Value::from(event.seq));
            case.judge.whole(if is_filtered { "EVENT-4" } else { "EVENT-1" }, shown, false, "none");
        }
        case.agent.log.insert(event.seq, new);
        event_data::read(case, event);
    }
}
