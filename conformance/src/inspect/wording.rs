//! How values are written, on the terminal and on the page alike.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use crate::client::Observed;
use crate::report::text::visible;

/// Whatever the deployment sent, on one line that holds no secret. Empty for null.
pub fn words(value: &Observed) -> String {
    match value.value() {
        Value::Null => String::new(),
        Value::String(text) => visible(&value.evidence().redactor().line(text)),
        _ => visible(&value.to_string()),
    }
}

/// An amount or a count, which is never below zero.
pub fn whole(value: &Observed) -> Option<u64> {
    value.number().ok().filter(|number| *number >= 0.0).map(|number| number as u64)
}

/// With six decimals, so that a column of them lines up.
pub fn padded_dollars(micro_usd: u64) -> String {
    format!("${}.{:06}", micro_usd / 1_000_000, micro_usd % 1_000_000)
}

/// Exact, with no more decimals than that takes, but two: `$50.00`, `$0.012054`.
pub fn dollars(micro_usd: u64) -> String {
    let padded = padded_dollars(micro_usd);
    let (cents, finer) = padded.split_at(padded.len() - 4);
    format!("{cents}{}", finer.trim_end_matches('0'))
}

pub fn instant(at: DateTime<Utc>) -> String {
    at.format("%Y-%m-%d %H:%M:%S").to_string()
}

/// Such as `0.4s`, `12m` or `3.5h`.
pub fn duration(span: TimeDelta) -> String {
    let seconds = span.as_seconds_f64().max(0.0);
    let units = [(86_400.0, "d"), (3_600.0, "h"), (60.0, "m")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1.0, "s"));
    let decimals = usize::from(seconds / size < 9.95);
    format!("{:.decimals$}{unit}", seconds / size)
}

/// The parts that are not empty.
pub fn joined(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}
