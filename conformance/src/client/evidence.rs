//! The record of one exchange. It is redacted when it is shown, by which time more secrets may be known.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use sse_core::{SseDecoder, SseEvent};
use url::Url;

use super::Redactor;
use crate::outcome::{Exchange, Flaw, Header, RecordedRequest, RecordedResponse};

/// Far more than is shown, so that no secret is cut in two before it is redacted.
const KEPT_BYTES: usize = 16 << 10;
const SHOWN_CHARS: usize = 2_000;
const MAX_FLAWS: usize = 8;
const SHOWN_HEADERS: usize = 30;
const MAX_FRAME_BYTES: NonZeroUsize = NonZeroUsize::new(2 << 20).expect("it is not zero");
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A header whose name holds one of these is a credential.
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "cookie", "key", "secret", "signature", "token"];

pub struct Evidence {
    redactor: Arc<Redactor>,
    method: Method,
    url: Url,
    request: CapturedMessage,
    answer: Mutex<CapturedAnswer>,
    explained: AtomicBool,
    /// The id of the check, or the name of the scenario, that sent it.
    pub sender: OnceLock<&'static str>,
}

#[derive(Default)]
struct CapturedAnswer {
    status: Option<u16>,
    message: CapturedMessage,
    /// Of an event stream. A frame can hand out a secret, whether or not the stream's reader gets that far.
    frames: Option<SseDecoder>,
    failure: Option<String>,
    duration: Duration,
    flaws: Vec<Flaw>,
}

#[derive(Default)]
struct CapturedMessage {
    headers: HeaderMap,
    start: Vec<u8>,
    length: usize,
}

impl CapturedMessage {
    fn append(&mut self, bytes: &[u8]) {
        let room = KEPT_BYTES - self.start.len();
        self.start.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.length += bytes.len();
    }

    fn body(&self, redactor: &Redactor) -> String {
        let text = redactor.redact(&String::from_utf8_lossy(&self.start));
        let shown: String = text.chars().take(SHOWN_CHARS).collect();
        if shown.len() == text.len() && self.start.len() == self.length {
            shown
        } else {
            format!("{shown}… ({} bytes in all)", self.length)
        }
    }

    fn headers(&self, redactor: &Redactor) -> Vec<Header> {
        let headers = self.headers.iter().take(SHOWN_HEADERS).map(|(name, value)| {
            let value = if is_credential(name, value) {
                Redactor::MASK.to_owned()
            } else {
                redactor.line(&String::from_utf8_lossy(value.as_bytes()))
            };
            Header { name: redactor.line(name.as_str()), value }
        });
        headers.collect()
    }
}

pub(super) fn is_credential(name: &HeaderName, value: &HeaderValue) -> bool {
    value.is_sensitive() || CREDENTIAL_WORDS.iter().any(|word| name.as_str().contains(word))
}

impl Evidence {
    pub fn new(
        redactor: Arc<Redactor>,
        method: Method,
        url: Url,
        headers: HeaderMap,
        body: &[u8],
    ) -> Arc<Self> {
        redactor.learn_from_headers(&url, &headers);
        redactor.learn_from(body);
        let mut request = CapturedMessage { headers, ..CapturedMessage::default() };
        request.append(body);
        Self::of(redactor, method, url, request)
    }

    /// For load, where keeping and searching each request would be measured as the deployment's time.
    pub(super) fn of_request_line(redactor: Arc<Redactor>, method: Method, url: Url) -> Arc<Self> {
        Self::of(redactor, method, url, CapturedMessage::default())
    }

    fn of(
        redactor: Arc<Redactor>,
        method: Method,
        url: Url,
        request: CapturedMessage,
    ) -> Arc<Self> {
        let (answer, explained, sender) = Default::default();
        Arc::new(Self { redactor, method, url, request, answer, explained, sender })
    }

    pub fn answered(&self, status: u16, headers: HeaderMap) {
        self.redactor.learn_from_headers(&self.url, &headers);
        let mut answer = self.answer.lock();
        answer.status = Some(status);
        answer.message.headers = headers;
        let is_stream = is_event_stream(&answer.message.headers);
        answer.frames = is_stream.then(frame_decoder);
    }

    pub(super) fn append(&self, mut bytes: &[u8]) {
        let mut answer = self.answer.lock();
        answer.message.append(bytes);
        while let Some(event) = answer.frames.as_mut().and_then(|frames| frames.next(&mut bytes)) {
            if let Ok(SseEvent::Message(frame)) = event {
                self.redactor.learn_from(frame.data.as_bytes());
            }
        }
    }

    pub(super) fn finish(&self, duration: Duration, failure: Option<String>) {
        let mut answer = self.answer.lock();
        answer.duration = duration;
        answer.failure = failure;
    }

    /// Completes the record of an exchange that no client made.
    pub fn ended_with(&self, body: &[u8], duration: Duration) {
        self.append(body);
        self.finish(duration, None);
    }

    /// Not redacted.
    pub(super) fn start_of_answer(&self) -> String {
        String::from_utf8_lossy(&self.answer.lock().message.start).into_owned()
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Notes what the oracle has ruled out in the answer: the first flaw of each subject.
    pub fn note_flaw(&self, flaw: Flaw) {
        let flaws = &mut self.answer.lock().flaws;
        let is_alike = |other: &Flaw| other.subject == flaw.subject && other.clause == flaw.clause;
        if flaws.len() < MAX_FLAWS && !flaws.iter().any(is_alike) {
            flaws.push(flaw);
        }
    }

    /// Notes that a documented defect accounts for this exchange, so that the rules for all traffic pass over it.
    pub fn explain(&self) {
        self.explained.store(true, Ordering::Relaxed);
    }

    pub fn is_explained(&self) -> bool {
        self.explained.load(Ordering::Relaxed)
    }

    /// Such as `GET https://host/v1/agents?limit=1`.
    pub fn request_line(&self) -> String {
        format!("{} {}", self.method, self.redactor.line(self.url.as_str()))
    }

    /// The request and what became of it, on one line that is safe for a terminal.
    pub fn summary(&self) -> String {
        let (request, answer) = (self.request_line(), self.answer.lock());
        let status = answer.status.unwrap_or_default();
        if let Some(failure) = &answer.failure {
            format!("{request}: {}", self.redactor.line(failure))
        } else if has_type(&answer.message.headers, "text/html") {
            format!("{request} answered {status} with an HTML page, as a proxy or a web site would")
        } else if (300..400).contains(&status) {
            format!("{request} answered {status}, and the harness follows no redirect")
        } else if answer.message.start.starts_with(&GZIP_MAGIC) {
            format!("{request} answered {status} in gzip, with no Content-Encoding that says so")
        } else {
            let body = self.redactor.line(&String::from_utf8_lossy(&answer.message.start));
            format!("{request} answered {status} {body}")
        }
    }

    /// An excerpt of the answer, as it is shown. None if the answer's whole body is shown anyway.
    pub fn shown_excerpt(&self, excerpt: impl FnOnce() -> Option<String>) -> Option<String> {
        let is_cut = self.answer.lock().message.length > SHOWN_CHARS;
        let mut message = CapturedMessage::default();
        message.append(is_cut.then(excerpt)??.as_bytes());
        Some(message.body(&self.redactor))
    }

    pub fn exchange(&self) -> Exchange {
        let (answer, redactor) = (self.answer.lock(), &*self.redactor);
        let shown = |flaw: &Flaw| Flaw {
            clause: flaw.clause.clone(),
            subject: redactor.line(&flaw.subject),
            expected: redactor.line(&flaw.expected),
            actual: redactor.line(&flaw.actual),
            field: flaw.field.as_deref().map(|field| redactor.line(field)),
        };
        Exchange {
            request: RecordedRequest {
                method: self.method.to_string(),
                url: redactor.line(self.url.as_str()),
                headers: self.request.headers(redactor),
                body: self.request.body(redactor),
            },
            response: answer.status.map(|status| RecordedResponse {
                status,
                headers: answer.message.headers(redactor),
                body: answer.message.body(redactor),
            }),
            failure: answer.failure.as_deref().map(|failure| redactor.line(failure)),
            duration_ms: answer.duration.as_millis() as u64,
            flaws: answer.flaws.iter().map(shown).collect(),
        }
    }
}

/// Every reader of a stream has the same limit, so that no frame is read whose secrets were not learnt.
pub fn frame_decoder() -> SseDecoder {
    SseDecoder::with_limit(MAX_FRAME_BYTES)
}

pub(super) fn is_event_stream(headers: &HeaderMap) -> bool {
    has_type(headers, "text/event-stream")
}

fn has_type(headers: &HeaderMap, media_type: &str) -> bool {
    let stated = headers.get("content-type").and_then(|value| value.to_str().ok());
    stated.is_some_and(|stated| stated.to_ascii_lowercase().starts_with(media_type))
}
