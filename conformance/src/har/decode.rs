//! What a recorded entry means. Programs differ most in how they show that they kept only a part of a body.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT as BASE64;
use serde::de::IgnoredAny;

use super::format::{Content, HarEntry, HarFrame, Pair};
use super::{Body, Entry, Extent, Message};

/// Longer than any exchange, and short enough to add to any date.
const MAX_MILLISECONDS: f64 = 1e10;

impl From<HarEntry> for Entry {
    fn from(entry: HarEntry) -> Self {
        let (sent, received) = (entry.request, entry.response.unwrap_or_default());
        let status = received.status.filter(|it| (100..1000).contains(it)).map(|it| it as u16);
        let failure = received.error.map(|error| error.0).filter(|error| !error.is_empty());

        let mut request = message(sent.headers);
        let length = stated_length(&request).filter(|length| *length > 0).or(sent.body_size);
        let is_empty = length.is_none_or(|length| length <= 0);
        request.body = body(sent.post_data.unwrap_or_default(), length, is_empty);

        let (mut answer, content) =
            (message(received.headers), received.content.unwrap_or_default());
        let is_empty = status == Some(204) || stated_length(&answer) == Some(0);
        let may_go_on = content.extent.is_none() && answer.is_event_stream();
        let length = if may_go_on { Some(i64::MAX) } else { content.size };
        answer.body = match entry.frames.filter(|frames| !frames.is_empty()) {
            Some(frames) => stream_of(&frames),
            None => body(content, length, is_empty),
        };

        let duration = span(entry.time);
        Self {
            started: entry.started_date_time,
            duration,
            receiving: span(entry.timings.and_then(|timings| timings.receive)).min(duration),
            method: sent.method.0,
            url: sent.url.0,
            request,
            status,
            answer,
            failure,
            is_from_cache: entry.from_cache.is_some() || received.is_from_worker == Some(true),
        }
    }
}

/// A time that is not known is given as -1.
fn span(milliseconds: Option<f64>) -> Duration {
    let milliseconds = milliseconds.unwrap_or_default().clamp(0.0, MAX_MILLISECONDS);
    Duration::from_micros((milliseconds * 1e3).round() as u64)
}

fn message(headers: Option<Vec<Pair>>) -> Message {
    let headers = headers.into_iter().flatten().filter(|pair| !pair.name.0.starts_with(':'));
    let headers = headers.map(|pair| (pair.name.0.to_ascii_lowercase(), pair.value.0));
    Message { headers: headers.collect(), body: Body::default() }
}

fn stated_length(message: &Message) -> Option<i64> {
    message.header("content-length")?.trim().parse().ok()
}

/// No text means that none was kept, unless the body is known to be empty.
fn body(content: Content, length: Option<i64>, is_empty: bool) -> Body {
    let text = content.text.map(|text| text.0).unwrap_or_default();
    let bytes = match content.encoding.as_ref().map_or("", |encoding| &encoding.0) {
        "base64" => BASE64.decode(text.replace(['\r', '\n'], "")).ok(),
        _ => Some(text.into_bytes()),
    };
    let Some(bytes) = bytes else { return Body::default() };
    let extent = content.extent.unwrap_or_else(|| match bytes.len() as i64 {
        0 if is_empty => Extent::Whole,
        0 => Extent::Absent,
        kept if length.is_some_and(|length| kept < length) && !is_an_object(&bytes) => {
            Extent::Start
        }
        _ => Extent::Whole,
    });
    Body { bytes, extent, is_redacted: content.is_redacted }
}

/// A complete JSON object has not been cut, whatever its stated size.
fn is_an_object(bytes: &[u8]) -> bool {
    bytes.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

fn stream_of(frames: &[HarFrame]) -> Body {
    let frames = frames.iter().map(|HarFrame { event_name, event_id, data }| {
        let id =
            if event_id.0.is_empty() { String::new() } else { format!("id: {}\n", event_id.0) };
        format!("event: {}\n{id}data: {}\n\n", event_name.0, data.0.replace('\n', "\ndata: "))
    });
    Body { bytes: frames.collect::<String>().into(), extent: Extent::Start, is_redacted: false }
}
