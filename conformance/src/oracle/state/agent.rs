//! One agent, and what it may have been doing.

use std::sync::LazyLock;
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use super::board::{Board, KnownTask, MAX_RECORDS};
use super::fires::Fires;
use super::hooks::Hooks;
use super::limits::ShownLimits;
use super::log::Log;
use super::manifests::Manifests;
use super::period::{KnownPeriod, MeterReading};
use crate::oracle::CallId;
use crate::oracle::exchange::Exchange;
use crate::oracle::history::{Attempts, Counter, Effect, History, Span};
use crate::oracle::json::hash;
use crate::oracle::requests::settings::SETTINGS;
use crate::oracle::route::Route;

#[derive(Default)]
pub struct KnownAgent {
    pub id: String,
    /// And every write to it since. If not, its settings may be anything, and it may have any further task.
    pub was_made_in_sight: bool,
    /// Of one that was not: when an answer first showed that it exists.
    pub first_served: Option<Duration>,
    pub owner: Option<String>,
    pub made: Duration,
    /// In the order of [`SETTINGS`].
    pub settings: Vec<History>,
    pub project_id: History,
    pub period: KnownPeriod,
    /// Unknown until the control routes take its configuration away.
    pub is_configured: Option<History>,
    pub fires: Fires,

    pub deletion: Attempts,
    pub wakes: Counter,
    pub has_run: bool,
    pub board: Board,
    pub log: Log,
    pub manifests: Manifests,
    pub hooks: Hooks,
    /// Or may have: a resume may arm a wake that finds nothing to do.
    pub has_woken: bool,
    pub limits: ShownLimits,
    /// The last one of its whole period, to be held against tasks that are shown later.
    pub meter_reading: Option<MeterReading>,
    /// When it was last read as neither blocked nor calling for attention, and whether as `idle`.
    pub read_as_calm: Option<(Span, bool)>,
    /// The tools that its record showed nothing to back.
    pub unbacked_tools: Vec<&'static str>,
    /// Since the agent was last known to have nothing to do.
    work: Vec<Work>,
}

/// A send, a delivery or a schedule that was not refused.
struct Work {
    call: CallId,
    sent: Duration,
    due: Option<DateTime<Utc>>,
    is_a_schedule: bool,
}

/// What an agent may have done by the time of an answer.
#[derive(Clone, Copy)]
pub struct Activity {
    /// Some work was due while it may have been unpaused.
    pub may_be_working: bool,
    pub may_have_run: bool,
    pub may_have_woken: bool,
    pub may_have_fired: bool,
}

/// What is sure of a task's status throughout a span.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ended(&'static str),
    /// A pause or its `not_before` has kept it from starting.
    Held,
    Waiting,
    Unknown,
}

impl KnownAgent {
    pub fn unknown(id: &str) -> Self {
        let settings = SETTINGS.iter().map(|_| History::default()).collect();
        Self { id: id.to_owned(), settings, ..Self::default() }
    }

    pub fn setting(&self, path: &str) -> &History {
        static UNKNOWN: LazyLock<History> = LazyLock::new(History::default);
        if self.was_made_in_sight { self.setting_as_seen(path) } else { &UNKNOWN }
    }

    /// Without the writes of other clients. That can tell one defect from another, but cannot show a fault.
    pub fn setting_as_seen(&self, path: &str) -> &History {
        &self.settings
            [SETTINGS.iter().position(|it| it.path == path).expect("a setting of an agent")]
    }

    /// `due` is None for work that may start at once.
    pub fn begin_work(
        &mut self,
        exchange: &Exchange,
        due: Option<DateTime<Utc>>,
        is_a_schedule: bool,
    ) {
        let activity = self.activity(exchange);
        let has_ended = |task: &KnownTask| task.ending.is_some();
        if self.knows_all_tasks(activity) && self.board.tasks.values().all(has_ended) {
            (self.has_run, self.has_woken) = (activity.may_have_run, activity.may_have_woken);
            self.work.retain(|work| work.is_a_schedule);
        }
        self.work.push(Work { call: exchange.id, sent: exchange.span.from, due, is_a_schedule });
    }

    pub fn end_work(&mut self, exchange: &Exchange) {
        if exchange.effect() == Effect::Refused {
            self.work.retain(|work| work.call != exchange.id);
        }
    }

    pub fn activity(&self, exchange: &Exchange) -> Activity {
        let is_due = |work: &Work| work.due.is_none_or(|due| due <= exchange.clock.latest);
        let may_have_met = |test: &dyn Fn(&Work) -> bool| {
            let first = self.work.iter().find(|work| test(work));
            !self.was_made_in_sight
                || first.is_some_and(|work| {
                    self.setting("paused").may_be(exchange.span.since(work.sent), &false.into())
                })
        };
        let may_be_working = may_have_met(&is_due);
        Activity {
            may_be_working,
            may_have_run: self.has_run || may_be_working,
            may_have_woken: self.has_run || self.has_woken || may_have_met(&|_| true),
            may_have_fired: may_have_met(&|work| work.is_a_schedule && is_due(work)),
        }
    }

    pub fn knows_all_tasks(&self, activity: Activity) -> bool {
        !activity.may_have_fired
            && self.board.open_sends.is_empty()
            && self.hooks.deliveries.is_empty()
    }

    /// From `from` up to the answer.
    pub fn standing(
        &self,
        id: &str,
        task: &KnownTask,
        from: Duration,
        exchange: &Exchange,
        activity: Activity,
    ) -> Standing {
        let is_deferred = task.not_before.is_some_and(|start| start > exchange.clock.latest);
        if let Some(status) = task.ended_before(from) {
            Standing::Ended(status)
        } else if task.started.is_none() && (is_deferred || !activity.may_be_working) {
            Standing::Held
        } else if task.asked.is_some_and(|asked| asked <= from)
            && self.is_left_waiting(id, task, exchange)
        {
            Standing::Waiting
        } else {
            Standing::Unknown
        }
    }

    /// A reply does not count against itself.
    fn is_left_waiting(&self, id: &str, task: &KnownTask, exchange: &Exchange) -> bool {
        let own = usize::from(exchange.target.route == Route::ReplyToTask);
        let wall = self.setting("limits.taskWallMs").bounds(exchange.ever());
        let age = task.created_at.map(|created| exchange.clock.latest - created);
        self.board.replies_to(id) <= own
            && !self.may_have_cancelled(id)
            && wall.zip(age).is_some_and(|((least, _), age)| age.num_milliseconds() < least)
    }

    pub fn has_existed_since(&self, moment: Duration) -> bool {
        self.was_made_in_sight && self.made <= moment && !self.deletion.may_have_happened()
    }

    /// An agent with more tasks than can be kept is given up, since each would look like one that nothing made.
    pub fn keep_task(&mut self, id: &str, task: KnownTask) {
        if self.board.tasks.len() < MAX_RECORDS {
            self.board.tasks.insert(id.to_owned(), task);
        }
        self.was_made_in_sight &= self.board.tasks.len() < MAX_RECORDS;
    }

    pub fn may_have_cancelled(&self, task: &str) -> bool {
        !self.was_made_in_sight
            || self.board.cancels_of(task) > 0
            || self.deletion.may_have_happened()
    }

    /// Whether no task has run from `from` up to the answer.
    pub fn is_at_rest(&self, from: Duration, exchange: &Exchange, activity: Activity) -> bool {
        let rests = |(id, task): (&String, _)| {
            self.standing(id, task, from, exchange, activity) != Standing::Unknown
        };
        !activity.may_have_run
            || self.knows_all_tasks(activity) && self.board.tasks.iter().all(rests)
    }

    /// The kind of period that its budget has always had.
    pub fn kind_of_period(&self, exchange: &Exchange) -> Option<&Value> {
        self.setting("budget.period").sure(exchange.ever()).filter(|_| self.was_made_in_sight)
    }

    /// Whether `period` is the one that is under way.
    pub fn is_in_known_period(&self, exchange: &Exchange) -> bool {
        let has_not_ended = exchange.clock.latest < self.period.lasts_until;
        self.period.known_since <= exchange.span.from
            && self.kind_of_period(exchange).is_some_and(|kind| kind == "total" || has_not_ended)
    }

    /// Whether all of the task's life so far lies in that period.
    pub fn has_one_period_for(&self, task: &KnownTask, exchange: &Exchange) -> bool {
        self.is_in_known_period(exchange) && self.period.holds(task)
    }

    /// The least that the period's tasks which had ended by then have spent.
    pub fn spent_before(&self, moment: Duration) -> i64 {
        let counts =
            |task: &&KnownTask| self.period.holds(task) && task.ended_before(moment).is_some();
        let ended = self.board.tasks.values().filter(counts);
        ended.fold(0, |sum, task| sum.saturating_add(task.spent.floor(moment)))
    }

    /// How many are done above one of today's limits, with no log to tell the limits of their time.
    pub fn unexplained_tasks(&self) -> usize {
        let is_above = |task: &KnownTask| {
            task.ended_before(Duration::MAX) == Some("done")
                && self.limits.last_read().is_some_and(|limit| task.spent.highest() > limit)
        };
        let is_logged =
            |id: &str| self.log.tasks.get(&hash(id)).is_some_and(|it| it.final_gate.is_some());
        self.board.tasks.iter().filter(|(id, task)| is_above(task) && !is_logged(id)).count()
    }

    /// What a setting may have been during the span.
    pub fn possible(&self, path: &str, span: Span) -> Option<Vec<Value>> {
        Some(self.setting(path).possible(span)?.into_iter().cloned().collect())
    }
}
