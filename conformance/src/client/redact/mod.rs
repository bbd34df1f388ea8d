//! Keeps keys, hook secrets, signatures and signed URLs out of everything that is shown.
//!
//! A secret is hidden if it has been seen before, or if it has the shape of one, under any escapes.

mod escapes;
mod harvest;
mod shapes;
mod spellings;

use std::ops::Range;

use escapes::readings;
use harvest::Harvest;
use parking_lot::RwLock;
use reqwest::header::{HeaderMap, LOCATION};
use spellings::Spellings;
use url::Url;

/// A bound on what a deployment can make the redactor remember. Past it, a secret is still hidden by its shape.
const MAX_REMEMBERED_BYTES: usize = 32 << 20;
const LINE_CHARS: usize = 400;

#[derive(Default)]
pub struct Redactor {
    known: RwLock<Spellings>,
}

impl Redactor {
    pub const MASK: &str = "[redacted]";

    /// Hides this from now on.
    pub fn learn(&self, secret: &str) {
        let mut harvest = Harvest::default();
        harvest.secret(secret);
        harvest.into_secrets().for_each(|secret| self.known.write().add(&secret));
    }

    /// Learns the secrets in a body, or in a frame's data.
    pub(super) fn learn_from(&self, body: &[u8]) {
        if shapes::may_hold_a_secret(body) {
            let mut harvest = Harvest::default();
            harvest.body(body);
            self.remember(harvest);
        }
    }

    /// Learns the signatures and signed URLs in the headers of a request to `url`, or of its answer.
    pub(super) fn learn_from_headers(&self, url: &Url, headers: &HeaderMap) {
        let mut harvest = Harvest::default();
        // The key and the extra headers are known from the start.
        let unknown = headers
            .iter()
            .filter(|(name, value)| *name != "authorization" && !value.is_sensitive());
        for (name, value) in unknown {
            let value = String::from_utf8_lossy(value.as_bytes());
            harvest.header(name.as_str(), &value);
            if name.as_str().ends_with(LOCATION.as_str())
                && let Ok(target) = url.join(&value)
            {
                harvest.redirect(&target, !self.spans(url.as_str()).is_empty());
            }
        }
        self.remember(harvest);
    }

    fn remember(&self, harvest: Harvest) {
        let has_room = |_: &String| self.known.read().weight < MAX_REMEMBERED_BYTES;
        harvest.into_secrets().take_while(has_room).for_each(|it| self.known.write().add(&it));
    }

    /// Where the secrets stand, by their starts.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let (known, mut spans) = (self.known.read(), Vec::new());
        for reading in readings(text) {
            let found = known.spans(&reading.text).into_iter().chain(shapes::spans(&reading.text));
            spans.extend(found.map(|span| reading.as_written(span)));
        }
        spans.sort_by_key(|span| span.start);
        spans
    }

    pub fn redact(&self, text: &str) -> String {
        let (mut shown, mut done) = (String::new(), 0);
        for span in self.spans(text) {
            // Secrets that touch or overlap share a mask.
            if span.start > done || shown.is_empty() {
                shown.push_str(&text[done..span.start]);
                shown.push_str(Self::MASK);
            }
            done = done.max(span.end);
        }
        shown + &text[done..]
    }

    /// Redacted, without control characters, and cut to a length that fits in a message.
    pub fn line(&self, text: &str) -> String {
        let text = self.redact(&text[..text.floor_char_boundary(16 << 10)]);
        let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
        let mut line: String = characters.by_ref().take(LINE_CHARS).collect();
        line.extend(characters.next().map(|_| '…'));
        line
    }
}

#[cfg(test)]
mod tests;
