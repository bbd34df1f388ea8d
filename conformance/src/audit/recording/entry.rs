//! Decides whether an entry of a HAR file can be judged, and puts it in the oracle's terms.
//!
//! To leave one out is always safe: the oracle takes it for another client's.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::client::{Redactor, parse_json};
use crate::har::{Body, Entry, Extent};
use crate::oracle::{Address, Caller, SentRequest};

/// Where an entry for the agents routes goes.
pub struct ApiAddress {
    pub url: Url,
    /// The deployment's address, with any path prefix.
    pub base: String,
    route: Vec<String>,
}

/// Why an entry for the agents routes is left out. It displays as words that follow "entries".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Omission {
    #[strum(to_string = "that a cache answered")]
    Cached,
    #[strum(to_string = "that the API did not answer")]
    Unanswered,
    #[strum(to_string = "whose bodies the file does not hold in full: save it with content")]
    BodyMissing,
    #[strum(to_string = "in which something was redacted")]
    Redacted,
    #[strum(to_string = "that overlap too many others")]
    TooManyAtOnce,
}

impl ApiAddress {
    /// None for a preflight, and for any other route or site.
    pub fn of(entry: &Entry) -> Option<Self> {
        let is_an_api_method = ["GET", "POST", "PATCH", "DELETE"].contains(&&*entry.method);
        let url = Url::parse(&entry.url).ok().filter(|_| is_an_api_method)?;
        let steps: Vec<_> = url.path_segments()?.collect();
        let is_a_mount = |&start: &usize| {
            matches!(steps[start..], ["v1", "agents", ..] | ["v1", "users", _, "agents", ..])
        };
        let (prefix, route) = steps.split_at((0..steps.len()).find(is_a_mount)?);
        let base = [&[&*url.origin().ascii_serialization()], prefix].concat().join("/");
        let route =
            route.iter().map(|step| percent_decode_str(step).decode_utf8_lossy().into()).collect();
        Some(Self { url, base, route })
    }

    pub fn request(&self, entry: &Entry) -> SentRequest {
        let is_no_key = |(name, _): &&(String, String)| name != "authorization";
        SentRequest {
            method: entry.method.clone(),
            address: Address::Route(self.route.clone()),
            query: self.url.query_pairs().into_owned().collect(),
            headers: entry.request.headers.iter().filter(is_no_key).cloned().collect(),
            // A browser strips the key, and a proxy may have heard many, so nothing is known of whose it was.
            caller: Caller::OtherKey(0),
            body: entry.request.body.bytes.clone().into(),
        }
    }
}

/// The answer's JSON, which is null for a stream.
pub fn answer_of(entry: &Entry) -> Result<Value, Omission> {
    let (sent, answer) = (&entry.request.body, &entry.answer.body);
    let status = entry.status.ok_or(Omission::Unanswered)?;
    let is_masked = |body: &Body| {
        body.is_redacted || memchr::memmem::find(&body.bytes, Redactor::MASK.as_bytes()).is_some()
    };
    let takes_a_body =
        matches!(&*entry.method, "POST" | "PATCH") && !entry.url.ends_with("/cancel");
    if entry.is_from_cache
        || status == 304
        || entry.answer.header("age").is_some_and(|age| age != "0")
    {
        return Err(Omission::Cached);
    } else if is_masked(sent) || is_masked(answer) || entry.url.contains("redacted") {
        return Err(Omission::Redacted);
    } else if takes_a_body && parse_json(&sent.bytes).is_none() || answer.extent == Extent::Absent {
        return Err(Omission::BodyMissing);
    } else if is_a_stream(entry) {
        return Ok(Value::Null);
    }
    let json = parse_json(&answer.bytes).filter(|_| answer.extent == Extent::Whole);
    match (status, json) {
        (200..300, json) => json.ok_or(Omission::BodyMissing),
        (400.., Some(json)) if status < 500 || json["error"]["code"].is_string() => Ok(json),
        // A redirect, or a gateway's own page.
        _ => Err(Omission::Unanswered),
    }
}

pub fn is_a_stream(entry: &Entry) -> bool {
    entry.status == Some(200) && entry.answer.is_event_stream()
}

/// By how much its start may be off: a recorder rounds it, and some to whole seconds.
pub fn rounding(entry: &Entry) -> Duration {
    Duration::from_millis(if entry.started.timestamp_subsec_nanos() == 0 { 1_000 } else { 2 })
}

/// The earliest that the deployment's clock can have shown when it was sent. The recorder's own may be far off.
pub fn deployments_time(entry: &Entry) -> DateTime<Utc> {
    let date = entry.answer.header("date").and_then(|date| DateTime::parse_from_rfc2822(date).ok());
    let taken = TimeDelta::from_std(entry.duration).unwrap_or_default();
    date.and_then(|date| date.to_utc().checked_sub_signed(taken)).unwrap_or(DateTime::UNIX_EPOCH)
}
