//! The cap and the ceiling of an agent over time, as its log and its records have shown them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::time::Duration;

use super::board::MAX_RECORDS;
use crate::oracle::finding::{BudgetLimit, UnchangedLimit};

/// A full log has fewer `budget` events.
const MAX_LOGGED: usize = 10_000;

/// Each pair is in the order of [`BudgetLimit`].
#[derive(Default)]
pub struct ShownLimits {
    /// By the position of the `budget` event.
    logged: BTreeMap<i64, [i64; 2]>,
    /// Each change, with when it was last asked for.
    read: Vec<(Duration, [i64; 2])>,
}

impl ShownLimits {
    pub fn note_logged(&mut self, seq: i64, limits: [i64; 2]) {
        if self.logged.len() < MAX_LOGGED {
            self.logged.insert(seq, limits);
        }
    }

    pub fn note_read(&mut self, sent: Duration, limits: [i64; 2]) {
        self.read.pop_if(|(_, last)| *last == limits);
        if self.read.len() < MAX_RECORDS {
            self.read.push((sent, limits));
        }
    }

    /// The lower of the two that a record last showed.
    pub fn last_read(&self) -> Option<i64> {
        self.read.last().map(|&(_, [cap, ceiling])| cap.min(ceiling))
    }

    /// A limit that was raised during a call is next shown as another, unless somebody moves it to and fro.
    pub fn bear_out(&self, condition: &UnchangedLimit) -> bool {
        let of = |limits: &[i64; 2]| limits[usize::from(condition.limit == BudgetLimit::Ceiling)];
        let read =
            || self.read.iter().filter(|(sent, _)| *sent >= condition.ended).map(|(_, it)| it);
        let later = self.logged.range((Bound::Excluded(condition.seq), Bound::Unbounded));
        let next = later.map(|(_, limits)| limits).chain(read()).next().map(of);
        let all: Vec<_> = self.logged.values().chain(read()).map(of).collect();
        let goes_one_way = all.is_sorted() || all.iter().rev().is_sorted();
        goes_one_way && next.is_some() && next == self.logged.get(&condition.seq).map(of)
    }
}
