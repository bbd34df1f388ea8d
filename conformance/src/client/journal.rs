//! A run's exchanges in full and unredacted, from which a failure is retraced. None of it is shown as it is.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Evidence, LaneId, Reply, Request, is_call_rate_refusal, json};

/// Past this the oldest reads are forgotten, and then the oldest writes.
const MAX_BYTES: usize = 48 << 20;
/// Roughly what an entry and its evidence hold beside their bodies.
const ENTRY_BYTES: usize = 4 << 10;
const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_ORIGINS: usize = 50_000;
/// The fields whose values a later request may use.
const HANDED_OUT: [&str; 8] =
    ["id", "subscription_id", "storage_key", "secret", "key", "url", "upload_url", "download_url"];

#[derive(Default)]
pub struct Journal(Mutex<JournalState>);

#[derive(Default)]
struct JournalState {
    sent: u64,
    bytes: usize,
    entries: BTreeMap<u64, Arc<JournalEntry>>,
    /// By the address of the entry's evidence.
    numbers: HashMap<usize, u64>,
    origins: HashMap<String, (u64, String)>,
    pauses: Vec<(LaneId, u64, Pause)>,
}

/// One attempt at a request.
pub struct JournalEntry {
    /// In the order of sending.
    pub number: u64,
    /// The number of the first request that left after this one had ended.
    pub ended_before: u64,
    pub lane: LaneId,
    /// By the deployment's clock.
    pub sent_at: DateTime<Utc>,
    pub request: Request,
    /// None if the API's own answer did not come.
    pub status: Option<u16>,
    pub is_throttled: bool,
    pub is_stream: bool,
    pub evidence: Arc<Evidence>,
    /// What a wait that ended with this answer was for.
    pub awaited: OnceLock<Awaited>,
    /// The entry whose cursor it follows.
    pub previous_page: OnceLock<u64>,
    answer: Bytes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    /// A task at rest, or a new row on a board.
    Outcome,
    /// A turn of a task that may still be running.
    Turn,
}

#[derive(Clone, Copy)]
pub enum Pause {
    /// For something that must not happen.
    QuietPeriod,
    /// For an instant to come.
    Sleep(Duration),
}

/// A request on its way.
pub(super) struct Departure {
    number: u64,
    lane: LaneId,
    sent_at: DateTime<Utc>,
}

impl JournalEntry {
    pub fn is_a_read(&self) -> bool {
        self.request.method == "GET"
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.status, Some(200..300))
    }

    /// Null unless it is JSON.
    pub fn body(&self) -> Value {
        json::parse(&self.answer).unwrap_or_default()
    }

    /// The data of a stream's first frames.
    pub fn frames(&self) -> Vec<Value> {
        let text = self.evidence.start_of_answer();
        let data = text.lines().filter_map(|line| line.strip_prefix("data:"));
        data.filter_map(|data| json::parse(data.as_bytes())).collect()
    }

    pub fn answer_holds(&self, text: &str) -> bool {
        memchr::memmem::find(&self.answer, text.as_bytes()).is_some()
    }

    pub fn request_holds(&self, text: &str) -> bool {
        self.request.url.as_str().contains(text)
            || memchr::memmem::find(&self.request.body, text.as_bytes()).is_some()
    }

    pub fn url(&self) -> &str {
        self.request.url.as_str()
    }

    fn weight(&self) -> usize {
        ENTRY_BYTES + 2 * (self.request.body.len() + self.answer.len())
    }
}

impl Journal {
    pub(super) fn departs(&self, lane: LaneId, sent_at: DateTime<Utc>) -> Departure {
        let mut state = self.0.lock();
        state.sent += 1;
        Departure { number: state.sent - 1, lane, sent_at }
    }

    pub(super) fn record(
        &self,
        Departure { number, lane, sent_at }: Departure,
        request: &Request,
        evidence: &Arc<Evidence>,
        reply: Option<&Reply>,
    ) {
        // A copy, since the buffer that it came in may be twice as large.
        let answer = reply.map(|reply| &reply.body[..]).filter(|it| it.len() <= MAX_BODY_BYTES);
        let mut state = self.0.lock();
        let entry = JournalEntry {
            number,
            ended_before: state.sent,
            lane,
            sent_at,
            // The listener holds the client that holds the journal.
            request: Request { listener: None, ..request.clone() },
            status: reply.map(|reply| reply.status),
            is_throttled: reply.is_some_and(|reply| is_call_rate_refusal(request, reply)),
            is_stream: reply.is_some_and(|reply| reply.is_success() && reply.is_event_stream()),
            evidence: Arc::clone(evidence),
            awaited: OnceLock::new(),
            previous_page: OnceLock::new(),
            answer: Bytes::copy_from_slice(answer.unwrap_or_default()),
        };
        let hands_out = request.route().is_some() && !request.path().ends_with("/events");
        if let Some(reply) = reply.filter(|reply| hands_out && reply.is_success()) {
            state.note_origins(&entry, reply.value(), "");
        }
        state.bytes += entry.weight();
        state.numbers.insert(Arc::as_ptr(evidence).addr(), number);
        state.entries.insert(number, Arc::new(entry));
        if state.bytes > MAX_BYTES {
            state.make_room();
        }
    }

    /// In the order of sending.
    pub fn entries(&self) -> Vec<Arc<JournalEntry>> {
        self.0.lock().entries.values().cloned().collect()
    }

    pub fn entry(&self, number: u64) -> Option<Arc<JournalEntry>> {
        self.0.lock().entries.get(&number).cloned()
    }

    pub fn entry_of(&self, evidence: &Arc<Evidence>) -> Option<Arc<JournalEntry>> {
        let number = *self.0.lock().numbers.get(&Arc::as_ptr(evidence).addr())?;
        self.entry(number)
    }

    /// The number of the entry whose answer first gave this id, secret or URL, and its dotted path there.
    pub fn origin(&self, value: &str) -> Option<(u64, String)> {
        self.0.lock().origins.get(&without_host(value)).cloned()
    }

    /// Each with its lane, and the number of the first request after it began.
    pub fn pauses(&self) -> Vec<(LaneId, u64, Pause)> {
        self.0.lock().pauses.clone()
    }

    pub(super) fn note_pause(&self, lane: LaneId, pause: Pause) {
        let JournalState { pauses, sent, .. } = &mut *self.0.lock();
        pauses.push((lane, *sent, pause));
    }

    pub(super) fn note_next_page(&self, previous: &Arc<Evidence>, next: &Arc<Evidence>) {
        if let Some((previous, next)) = self.entry_of(previous).zip(self.entry_of(next)) {
            _ = next.previous_page.set(previous.number);
        }
    }
}

impl JournalState {
    fn note_origins(&mut self, entry: &JournalEntry, value: &Value, path: &str) {
        let below = |step: &str| format!("{path}{}{step}", if path.is_empty() { "" } else { "." });
        for (index, row) in value.as_array().into_iter().flatten().enumerate() {
            self.note_origins(entry, row, &below(&index.to_string()));
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            match field.as_str() {
                // A group of the spend route has a `key` too.
                Some(_) if key == "key" && !path.is_empty() => {}
                Some(text) if HANDED_OUT.contains(&&**key) && (1..=2_048).contains(&text.len()) => {
                    let value = without_host(text);
                    // A listing may show a record before the answer to its creation comes.
                    let is_first = self.origins.get(&value).is_none_or(|(shown_by, _)| {
                        let raced = |it: &Arc<JournalEntry>| it.ended_before > entry.number;
                        !entry.is_a_read()
                            && self
                                .entries
                                .get(shown_by)
                                .is_some_and(|it| it.is_a_read() && raced(it))
                    });
                    if is_first && self.origins.len() < MAX_ORIGINS && !entry.request_holds(text) {
                        self.origins.insert(value, (entry.number, below(key)));
                    }
                }
                None if path.is_empty() => self.note_origins(entry, field, key),
                _ => {}
            }
        }
    }

    fn make_room(&mut self) {
        for spares_writes in [true, false] {
            self.entries.retain(|_, entry| {
                let is_needed = !entry.is_a_read() || entry.awaited.get().is_some();
                let stays = self.bytes <= MAX_BYTES * 3 / 4 || spares_writes && is_needed;
                self.bytes -= if stays { 0 } else { entry.weight() };
                stays
            });
        }
        self.numbers.retain(|_, number| self.entries.contains_key(number));
    }
}

/// A URL is requested on another host than it names if the deployment is in a container.
fn without_host(value: &str) -> String {
    let url = value.starts_with("http").then(|| url::Url::parse(value).ok()).flatten();
    url.map_or_else(|| value.to_owned(), |url| url[url::Position::BeforePath..].to_owned())
}
