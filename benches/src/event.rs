//! The events that every log is filled with: 200 bytes of JSON, as the reference renders a `text_delta`.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};
use memchr::memmem;
use rand::distr::{Alphanumeric, SampleString};

/// A full log.
pub const RETAINED: u64 = 20_000;
/// Occurs once in each event, so that one cheap count serves every wire format.
const MARK: u8 = b'~';
const TEXT_BYTES: usize = 66;

pub fn text() -> String {
    format!("{}{}", char::from(MARK), Alphanumeric.sample_string(&mut rand::rng(), TEXT_BYTES - 1))
}

/// For the peers, which store what they are sent.
pub fn json() -> String {
    let (task, text) = (uuid::Uuid::new_v4(), text());
    let at = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    format!(
        r#"{{"seq":100000,"kind":"text_delta","task_id":"{task}","at":"{at}","data":{{"text":"{text}"}}}}"#
    )
}

pub fn count(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(MARK, bytes).count() as u64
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
        assert_eq!(event.len(), 200);
        assert_eq!(count(event.repeat(3).as_bytes()), 3);
        assert!(age(event.as_bytes()).is_some());
    }
}
