//! Writes a HAR 1.2 file, with one entry on each line.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use reqwest::StatusCode;
use url::Url;

use super::format::{Content, Empty, HarEntry, HarRequest, HarResponse, Pair, Text, Timings};
use super::{Entry, Extent, Message};

const HEAD: &str = concat!(
    r#"{"log":{"version":"1.2","creator":{"name":"agents-conformance","version":""#,
    env!("CARGO_PKG_VERSION"),
    r#""},"entries":["#
);
/// The format's word for a size that is not known.
const UNKNOWN: i64 = -1;

pub fn write(file: impl Write, entries: impl Iterator<Item = io::Result<Entry>>) -> io::Result<()> {
    let mut file = BufWriter::new(file);
    file.write_all(HEAD.as_bytes())?;
    for (index, entry) in entries.enumerate() {
        file.write_all(if index == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut file, &HarEntry::from(entry?))?;
    }
    file.write_all(b"\n]}}\n")?;
    file.flush()
}

impl From<Entry> for HarEntry {
    fn from(entry: Entry) -> Self {
        let milliseconds = |span: Duration| Some(span.as_micros() as f64 / 1e3);
        Self {
            started_date_time: entry.started,
            time: milliseconds(entry.duration),
            request: request(&entry),
            response: Some(response(&entry)),
            cache: Empty {},
            timings: Some(Timings {
                send: Some(0.0),
                wait: milliseconds(entry.duration.saturating_sub(entry.receiving)),
                receive: milliseconds(entry.receiving),
            }),
            from_cache: entry.is_from_cache.then(|| Text("disk".into())),
            frames: None,
        }
    }
}

fn request(entry: &Entry) -> HarRequest {
    let (url, body) = (Url::parse(&entry.url).ok(), &entry.request.body);
    let is_whole = body.extent == Extent::Whole;
    let post_data = || {
        let content = content(&entry.request);
        Content { size: None, text: content.text.or(Some(Text(String::new()))), ..content }
    };
    HarRequest {
        method: Text(entry.method.clone()),
        url: Text(entry.url.clone()),
        http_version: "",
        cookies: [],
        headers: Some(pairs(entry.request.headers.iter().cloned())),
        query_string: pairs(url.iter().flat_map(|url| url.query_pairs().into_owned())),
        post_data: (!is_whole || !body.bytes.is_empty()).then(post_data),
        headers_size: UNKNOWN,
        body_size: Some(if is_whole { body.bytes.len() as i64 } else { UNKNOWN }),
    }
}

fn response(entry: &Entry) -> HarResponse {
    let known = entry.status.and_then(|status| StatusCode::from_u16(status).ok());
    HarResponse {
        status: Some(entry.status.map_or(0, i64::from)),
        status_text: known.and_then(|status| status.canonical_reason()).unwrap_or_default(),
        headers: Some(pairs(entry.answer.headers.iter().cloned())),
        content: Some(content(&entry.answer)),
        redirect_url: entry.answer.header("location").unwrap_or_default().to_owned(),
        headers_size: UNKNOWN,
        body_size: UNKNOWN,
        error: entry.failure.clone().map(Text),
        ..HarResponse::default()
    }
}

fn content(message: &Message) -> Content {
    let body = &message.body;
    let (text, encoding) = match str::from_utf8(&body.bytes) {
        Ok(text) => (text.to_owned(), None),
        Err(_) => (BASE64.encode(&body.bytes), Some(Text("base64".into()))),
    };
    Content {
        size: Some(body.bytes.len() as i64),
        mime_type: message.header("content-type").unwrap_or_default().to_owned(),
        text: (body.extent != Extent::Absent).then_some(Text(text)),
        encoding,
        extent: Some(body.extent),
        is_redacted: body.is_redacted,
    }
}

fn pairs(pairs: impl Iterator<Item = (String, String)>) -> Vec<Pair> {
    pairs.map(|(name, value)| Pair { name: Text(name), value: Text(value) }).collect()
}
