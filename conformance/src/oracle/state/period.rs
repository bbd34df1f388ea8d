//! The latest period of an agent's budget that has been seen to begin.

use std::time::Duration;

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

use super::board::KnownTask;
use crate::oracle::history::{Counter, History, Span};
use crate::oracle::json::instant;

#[derive(Default)]
pub struct KnownPeriod {
    /// None for the one in which the agent was made.
    pub start: Option<DateTime<Utc>>,
    /// It is not over before this. Under `total` it never is.
    pub lasts_until: DateTime<Utc>,
    /// A request that was sent before this may show an earlier one.
    pub known_since: Duration,
    pub shown_start: History,
    pub meter: Counter,
    pub metered_calls: Counter,
}

/// What the spend route showed of an agent whose writes are not all seen. Only the answer tells its period.
pub struct MeterReading {
    pub period: KnownPeriod,
    pub micro_usd: i64,
    pub reads_zero: bool,
    pub span: Span,
}

impl KnownPeriod {
    /// No page says when periods begin, so only the rest of the day is sure.
    pub fn first(made: DateTime<Utc>) -> Self {
        Self { lasts_until: midnight_of(made) + TimeDelta::days(1), ..Self::default() }
    }

    /// Whether all that the task spends is spent in it, for as long as it lasts.
    pub fn holds(&self, task: &KnownTask) -> bool {
        self.start.is_none_or(|start| task.created_at.is_some_and(|created| created >= start))
    }

    pub fn began_after(&self, task: &KnownTask) -> bool {
        let ended = task.ending.as_ref().and_then(|ending| instant(&ending.fields["ended_at"]));
        // The cost of a last call may be metered a moment after the task's end.
        self.start.zip(ended).is_some_and(|(start, ended)| start - ended > TimeDelta::minutes(1))
    }
}

pub fn midnight_of(time: DateTime<Utc>) -> DateTime<Utc> {
    time.date_naive().and_time(NaiveTime::MIN).and_utc()
}
