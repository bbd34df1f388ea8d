//! The fires that an agent's schedule may have had, counted whenever it could change.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::oracle::exchange::ClockRange;

#[derive(Default)]
pub struct Fires {
    /// Each enabled entry of every schedule that it was sent.
    pub entries: Vec<ScheduleEntry>,
    /// Up to when they are counted, and what the clock then showed.
    pub counted_until: Option<(Duration, ClockRange)>,
    pub possible: Vec<PossibleFire>,
    /// How many tasks have been put down to them.
    pub tasks: usize,
}

pub struct ScheduleEntry {
    /// With its defaults.
    pub fields: Value,
    /// Its schedule, as the agent's settings hold it. None where the contract does not say.
    pub schedule: Option<Value>,
}

pub struct PossibleFire {
    /// An index of `entries`.
    pub entry: usize,
    /// None stands for any number of fires.
    pub at: Option<DateTime<Utc>>,
    pub not_before: Duration,
    /// If the entry has surely come due: at what time, and since when that is known.
    pub owed: Option<(DateTime<Utc>, Duration)>,
}

impl ScheduleEntry {
    pub fn fits(&self, task: &Value) -> bool {
        let text = self.fields["text"].as_str().unwrap_or_default().trim();
        task["text"].as_str().is_some_and(|shown| shown.contains(text))
    }
}
