//! Records all of a client's traffic for a HAR file. Bodies are redacted last, when the most secrets are known.

mod masking;
mod open_entry;
mod recording;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, SubsecRound, Utc};
use masking::KeyNumbers;
use open_entry::OpenEntry;
use parking_lot::Mutex;
use recording::RecorderState;
pub(super) use recording::Recording;
use reqwest::header::HeaderMap;

use super::{Redactor, Request};
use crate::har::{self, Entry, Message, Spool};

/// Only the exchanges that are under way are in memory.
pub struct Recorder {
    /// Later times are counted from this, so that they are in order even if the machine's clock is set.
    began: (DateTime<Utc>, Instant),
    redactor: Arc<Redactor>,
    state: Arc<Mutex<RecorderState>>,
}

impl Recorder {
    pub(super) fn new(spool: Spool, redactor: Arc<Redactor>, own_key: &str) -> Self {
        let (keys, open) = (KeyNumbers::new(own_key), BTreeMap::new());
        let state = Mutex::new(RecorderState { count: 0, keys, open, spool, loss: None });
        Self { began: (Utc::now(), Instant::now()), redactor, state: Arc::new(state) }
    }

    pub(super) fn begin(&self, request: &Request, headers: &HeaderMap) -> Recording {
        let (mut state, now) = (self.state.lock(), Instant::now());
        let mut sent = Message { headers: masking::headers(headers), ..Message::default() };
        if let Some(key) = request.key() {
            sent.headers.retain(|(name, _)| name != "authorization");
            sent.headers.push(("authorization".to_owned(), state.keys.masked_bearer(key)));
        }
        let entry = Entry {
            started: (self.began.0 + (now - self.began.1)).trunc_subsecs(6),
            method: request.method.to_string(),
            url: request.url.to_string(),
            request: sent,
            ..Entry::default()
        };
        state.count += 1;
        let number = state.count;
        state.open.insert(number, OpenEntry::new(entry, &request.body, now));
        Recording { state: Arc::clone(&self.state), number }
    }

    /// Writes all that has been sent so far, with what is still under way as it stands. Calls go on meanwhile.
    pub fn write(&self, file: impl Write) -> io::Result<()> {
        let (mut from, last) = (0, self.spool_open_entries());
        let entries = std::iter::from_fn(|| {
            let next = self.state.lock().spool.next_from(from);
            let next = next.map(|next| next.filter(|(number, _)| *number <= last)).transpose()?;
            Some(next.map(|(number, entry)| {
                from = number + 1;
                masking::entry(entry, &self.redactor)
            }))
        });
        har::write(file, entries)?;
        let loss = self.state.lock().loss.as_ref().map(io::Error::to_string);
        loss.map_or(Ok(()), |cause| Err(io::Error::other(format!("exchanges were lost: {cause}"))))
    }

    /// Returns the number of the latest entry.
    fn spool_open_entries(&self) -> u64 {
        let mut state = self.state.lock();
        for (number, open) in state.open.clone() {
            state.put(number, open);
        }
        state.count
    }
}
