//! An exchange that is under way, and how much of its bodies is kept.

use std::time::Instant;

use memchr::memmem::rfind;
use reqwest::header::HeaderMap;

use super::masking;
use crate::har::{Body, Entry, Extent};

/// As long as the longest answer that the client takes from the API.
const MAX_BODY_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct OpenEntry {
    pub entry: Entry,
    sent: Instant,
    answered: Option<Instant>,
    /// Of the answer's body, kept or not.
    length: usize,
    pub has_ended: bool,
}

impl OpenEntry {
    pub fn new(mut entry: Entry, body: &[u8], sent: Instant) -> Self {
        if body.len() <= MAX_BODY_BYTES {
            entry.request.body = if_text(body.to_vec(), Extent::Whole);
        }
        Self { entry, sent, answered: None, length: 0, has_ended: false }
    }

    pub fn answered(&mut self, status: u16, headers: &HeaderMap) {
        (self.entry.status, self.answered) = (Some(status), Some(Instant::now()));
        self.entry.answer.headers = masking::headers(headers);
    }

    pub fn append(&mut self, bytes: &[u8]) {
        let room = MAX_BODY_BYTES.saturating_sub(self.length);
        self.entry.answer.body.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.length += bytes.len();
    }

    /// A secret that was cut in two might not be recognised, so only a stream is kept in part, by whole frames.
    pub fn close(self) -> Entry {
        let (mut entry, now) = (self.entry, Instant::now());
        entry.duration = now - self.sent;
        entry.receiving = now - self.answered.unwrap_or(now);
        let mut bytes = std::mem::take(&mut entry.answer.body).bytes;
        if self.has_ended && self.length == bytes.len() {
            entry.answer.body = if_text(bytes, Extent::Whole);
        } else if entry.answer.is_event_stream() {
            let ends = ["\n\n", "\r\n\r\n", "\r\r"].into_iter();
            let end = ends.filter_map(|blank| Some(rfind(&bytes, blank.as_bytes())? + blank.len()));
            bytes.truncate(end.max().unwrap_or_default());
            entry.answer.body = if_text(bytes, Extent::Start);
        } else if !self.has_ended {
            entry.failure.get_or_insert_with(|| "the harness did not wait for the answer".into());
        }
        entry
    }
}

/// Other bytes, such as UTF-16 or gzip, could hold a secret that redaction cannot see.
fn if_text(bytes: Vec<u8>, extent: Extent) -> Body {
    let is_text = str::from_utf8(&bytes).is_ok() && !bytes.contains(&0);
    if is_text { Body { bytes, extent, is_redacted: false } } else { Body::default() }
}
