//! Tells the oracle of recorded requests and answers in the order in which they happened, within bounds on memory.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, Utc};
use memchr::memmem;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use super::entry::{self, ApiAddress, Omission};
use crate::audit::auditor::{Auditor, UnansweredRequest};
use crate::client::parse_json;
use crate::har::Entry;
use crate::oracle::{Answer, Moment, StreamFrame};

/// Of the entries that have started and not ended, by [`weight`].
const MAX_OPEN_WEIGHT: usize = 128 << 20;
/// Once the oracle has been shown this much, it forgets it.
const MAX_REMEMBERED_WEIGHT: usize = 256 << 20;

pub struct Replay {
    pub auditor: Auditor,
    pub judged: u64,
    pub omitted: BTreeMap<Omission, usize>,
    /// How often the oracle has had to forget.
    pub restarts: usize,
    first_start: Option<DateTime<Utc>>,
    /// By when each ends, and then by its number.
    open: BTreeMap<(Duration, u64), OpenEntry>,
    open_weight: usize,
    remembered_weight: usize,
}

struct OpenEntry {
    call: UnansweredRequest,
    entry: Entry,
    json: Value,
    weight: usize,
}

impl Replay {
    pub fn new() -> Self {
        Self {
            auditor: Auditor::new(Default::default()),
            judged: 0,
            omitted: BTreeMap::new(),
            restarts: 0,
            first_start: None,
            open: BTreeMap::new(),
            open_weight: 0,
            remembered_weight: 0,
        }
    }

    /// Takes the entries in the order of their starts.
    pub fn start(&mut self, address: &ApiAddress, entry: Entry) {
        let since_first = entry.started - *self.first_start.get_or_insert(entry.started);
        let started = since_first.to_std().unwrap_or_default();
        self.end_those_before(started);
        let weight = weight(&entry);
        let has_room = self.open.is_empty() || self.open_weight + weight <= MAX_OPEN_WEIGHT;
        let json =
            match if has_room { entry::answer_of(&entry) } else { Err(Omission::TooManyAtOnce) } {
                Ok(json) => json,
                Err(omission) => return *self.omitted.entry(omission).or_default() += 1,
            };
        if self.remembered_weight > MAX_REMEMBERED_WEIGHT {
            self.auditor.settle();
            self.auditor.oracle.forget();
            (self.remembered_weight, self.restarts) = (0, self.restarts + 1);
        }
        let now = Moment { elapsed: started, time: entry::deployments_time(&entry) };
        let call = self.auditor.sent(address.url.clone(), address.request(&entry), now);
        let ends = started.saturating_add(entry.duration).saturating_add(entry::rounding(&entry));
        self.judged += 1;
        self.open_weight += weight;
        self.remembered_weight += weight;
        self.open.insert((ends, self.judged), OpenEntry { call, entry, json, weight });
    }

    pub fn end_those_before(&mut self, moment: Duration) {
        while let Some(first) = self.open.first_entry().filter(|first| first.key().0 <= moment) {
            let ((elapsed, _), OpenEntry { call, entry, json, weight }) = first.remove_entry();
            let now = Moment { elapsed, time: entry::deployments_time(&entry) };
            let (status, is_stream) =
                (entry.status.unwrap_or_default(), entry::is_a_stream(&entry));
            let body = &entry.answer.body.bytes[..];
            let answer =
                Answer { status, is_stream, body: if is_stream { &[] } else { body }, json: &json };
            self.auditor.answered(&call, Some(answer), now);
            if is_stream {
                self.show_frames(&call, body, now);
            }
            self.auditor.close(call, now);
            self.open_weight -= weight;
        }
    }

    /// The file does not say when each came, so all are taken to have come last.
    fn show_frames(&mut self, call: &UnansweredRequest, mut stream: &[u8], now: Moment) {
        let mut decoder = SseDecoder::new();
        while let Some(Ok(event)) = decoder.next(&mut stream) {
            let SseEvent::Message(message) = event else { continue };
            let data = parse_json(message.data.as_bytes()).unwrap_or_default();
            let frame = StreamFrame {
                event: &message.event,
                id: message.last_event_id.as_deref(),
                data: &data,
            };
            self.auditor.frame(call, frame, now);
        }
    }
}

/// More than the memory that an entry takes once it is parsed, and than what the oracle keeps of it.
fn weight(entry: &Entry) -> usize {
    let of = |body: &[u8]| {
        let (values, records) =
            (memchr::memchr_iter(b',', body).count(), memmem::find_iter(body, b"\"id\"").count());
        body.len() + 64 * values + 4_096 * records
    };
    4_096 + of(&entry.request.body.bytes) + of(&entry.answer.body.bytes)
}
