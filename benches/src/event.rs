//! The events that every log is filled with: 200 bytes of JSON, as the reference renders a `text_delta`.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use memchr::memmem;
use rand::distr::{Alphanumeric, SampleString};

pub const BYTES: usize = 200;
/// A full log.
pub const RETAINED: u64 = 20_000;
/// Occurs once in each event, so that one cheap count serves every wire format.
pub const MARK: char = '~';
/// What follows the mark in an event's text.
pub const RANDOM_CHARACTERS: usize = 65;
/// More than a log keeps, so that no log holds a text twice.
const STOCK: usize = 1 << 16;

pub fn text() -> String {
    format!("{MARK}{}", Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARACTERS))
}

/// Stamped with the present time.
pub fn json() -> String {
    let (task, text) = (uuid::Uuid::new_v4(), text());
    let at = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    format!(
        r#"{{"seq":100000,"kind":"text_delta","task_id":"{task}","at":"{at}","data":{{"text":"{text}"}}}}"#
    )
}

/// Events that were made beforehand, so that making them costs a producer nothing.
pub struct Stock {
    events: Vec<String>,
    taken: AtomicUsize,
}

/// For the peers, which store what they are sent.
pub static EVENTS: LazyLock<Stock> = LazyLock::new(|| Stock::of(json));

impl Stock {
    pub fn of(make: impl FnMut() -> String) -> Self {
        Self { events: std::iter::repeat_with(make).take(STOCK).collect(), taken: 0.into() }
    }

    pub fn take(&self, count: u64) -> impl Iterator<Item = &str> {
        let first = self.taken.fetch_add(count as usize, Relaxed);
        (first..first + count as usize).map(|index| &*self.events[index % STOCK])
    }
}

pub fn count(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(MARK as u8, bytes).count() as u64
}

/// How long ago the first event in `bytes` was made, to the millisecond.
pub fn age(bytes: &[u8]) -> Option<Duration> {
    const FIELD: &str = r#""at":""#;
    let at = bytes.get(memmem::find(bytes, FIELD.as_bytes())? + FIELD.len()..)?.get(..24)?;
    let at = DateTime::parse_from_rfc3339(str::from_utf8(at).ok()?).ok()?;
    (Utc::now().timestamp_millis() - at.timestamp_millis())
        .try_into()
        .ok()
        .map(Duration::from_millis)
}

/// Where the next page starts. After the end of a full log comes its start again.
pub fn next_offset(offset: &mut u64, page: u64) -> u64 {
    let current = if *offset + page > RETAINED { 0 } else { *offset };
    *offset = current + page;
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_200_bytes_and_is_counted_once() {
        let event = json();
        assert_eq!(event.len(), BYTES);
        assert_eq!(count(event.repeat(3).as_bytes()), 3);
        assert!(age(event.as_bytes()).is_some());
    }
}
