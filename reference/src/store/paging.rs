//! Keyset pages, newest first. A cursor holds an id beside the time, so that ties are listed once.

use std::fmt;

use uuid::Uuid;

use super::sql::{Statement, sql};
use crate::domain::time::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct Cursor(pub(super) Timestamp, pub(super) Uuid);

impl Cursor {
    /// Also reads a bare instant, which is the vendor's cursor.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once('_') {
            Some((time, id)) => Some(Self(Timestamp::parse(time)?, id.parse().ok()?)),
            None => Some(Self(Timestamp::parse(text)?, Uuid::nil())),
        }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.0.millis(), self.1.simple())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    pub limit: usize,
    pub cursor: Option<Cursor>,
}

pub struct Listing<T> {
    pub items: Vec<T>,
    pub next: Option<Cursor>,
}

impl Paging {
    /// Ends a query whose table is named `t`. It asks for one row too many, to learn whether there are more.
    pub(super) fn clause(self) -> Statement {
        let below = self.cursor.map_or(sql!(""), |Cursor(time, id)| {
            sql!("AND (t.created_at, t.id) < (?, ?)", time, id)
        });
        below.then(sql!("ORDER BY t.created_at DESC, t.id DESC LIMIT ? + 1", self.limit as u64))
    }

    pub(super) fn listing<T>(self, mut items: Vec<T>, cursor: impl Fn(&T) -> Cursor) -> Listing<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        let next = items.last().filter(|_| has_more).map(cursor);
        Listing { items, next }
    }
}
