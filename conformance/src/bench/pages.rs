//! Reads a log's pages, parsing no more of an event than its position, kind and task.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::recorder::Arrival;
use super::verify::{ReadBatch, Result};
use crate::client::{Call, Error, UnrecordedCall};

/// A log that grows as fast as it is listed is listed this far: well past the 20,000 that are kept.
const MAX_LISTED: usize = 50_000;
const MAX_PAGES: usize = 5_000;

/// A position, sent as a number or as a string.
#[derive(Clone, Copy)]
pub(super) struct Seq(pub i64);

impl<'de> Deserialize<'de> for Seq {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get();
        let seq = text.trim_matches('"').parse();
        seq.map(Self).map_err(|_| de::Error::custom("expected a position"))
    }
}

#[derive(Deserialize)]
pub(super) struct EventHeader<'a> {
    pub seq: Seq,
    #[serde(borrow)]
    pub kind: Cow<'a, str>,
    /// Not documented, so of any type.
    #[serde(borrow)]
    task_id: Option<&'a RawValue>,
}

impl EventHeader<'_> {
    pub fn task_id(&self) -> Option<&str> {
        self.task_id.map(|id| id.get().trim_matches('"'))
    }
}

#[derive(Deserialize)]
pub(super) struct EventPage<'a> {
    #[serde(borrow)]
    pub items: Vec<EventHeader<'a>>,
    #[serde(borrow)]
    next_cursor: Option<&'a RawValue>,
    pub earliest_seq: Option<Seq>,
}

impl EventPage<'_> {
    pub fn reading(&self, after: Option<i64>, exhausted: bool) -> ReadBatch {
        let seqs = self.items.iter().map(|event| event.seq.0).collect();
        ReadBatch { source: "a page", after, seqs, exhausted }
    }

    /// Where to read on from, or None if the log has no more. A filter may empty a page that is not the last.
    pub fn next(&self, after: Option<i64>) -> Option<i64> {
        let cursor = || self.next_cursor?.get().trim_matches('"').parse().ok();
        let last = self.items.last().map(|event| event.seq.0);
        last.or_else(|| cursor().filter(|&next| Some(next) > after))
    }
}

#[derive(Clone)]
pub(super) struct EventPager(UnrecordedCall);

impl EventPager {
    pub fn new(events: Call, page_size: usize) -> Result<Self, Error> {
        events.query("limit", page_size).unrecorded().map(Self)
    }

    /// Its pages end at other events than those of `page_size` do, so a fault at an edge cannot hide in both.
    pub fn for_listing(events: Call, page_size: usize) -> Result<Self, Error> {
        Self::new(events, page_size.max(100) - 1)
    }

    pub async fn fetch(&self, after: Option<i64>, body: &mut Vec<u8>) -> Result<Arrival, Error> {
        let after = after.map(|after| after.to_string());
        let held_back = self.0.read(after.as_deref().map(|after| ("after", after)), body).await?;
        Ok(Arrival::now(held_back, body.len()))
    }

    pub fn parse<'a>(&self, body: &'a [u8]) -> Result<EventPage<'a>, Error> {
        serde_json::from_slice(body)
            .map_err(|cause| self.0.unreadable(&format!("is no page of events: {cause}")))
    }

    /// The positions of all events from `after` on, which must rise. `each` is shown every event.
    pub async fn list(
        &self,
        mut after: Option<i64>,
        mut each: impl FnMut(&EventHeader),
    ) -> Result<Vec<i64>> {
        let (mut seqs, mut body) = (Vec::new(), Vec::new());
        for _ in 0..MAX_PAGES {
            self.fetch(after, &mut body).await?;
            let page = self.parse(&body)?;
            page.items.iter().for_each(&mut each);
            let reading = page.reading(after, false);
            reading.check_order()?;
            seqs.extend(reading.seqs);
            after = page.next(after);
            if after.is_none() || seqs.len() >= MAX_LISTED {
                return Ok(seqs);
            }
        }
        Err(self.0.unreadable("leads to pages that never end").into())
    }
}
