//! A complete answer, read tolerantly.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::evidence::is_event_stream;
use super::{Error, Evidence, Observed, json};

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub body: Bytes,
    /// The time that a rate limit cost the call: at the pacer, and in attempts that were refused.
    pub held_back: Duration,
    headers: HeaderMap,
    json: OnceLock<Value>,
    evidence: Arc<Evidence>,
}

impl Reply {
    pub(super) fn new(
        status: u16,
        headers: HeaderMap,
        body: Bytes,
        evidence: Arc<Evidence>,
    ) -> Self {
        Self { status, body, held_back: Duration::ZERO, headers, json: OnceLock::new(), evidence }
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Turns anything but a 2xx into an error.
    pub fn success(self) -> Result<Self, Error> {
        if self.is_success() {
            return Ok(self);
        }
        Err(Error::Refused { status: self.status, summary: self.evidence.summary() })
    }

    /// Whether something in front of the API lost the call. The API's own errors come in its envelope.
    pub fn is_from_gateway(&self) -> bool {
        matches!(self.status, 408 | 500..) && self.code().is_none()
    }

    pub fn is_event_stream(&self) -> bool {
        is_event_stream(&self.headers)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body as JSON, or null if it is not JSON.
    pub fn value(&self) -> &Value {
        self.json.get_or_init(|| json::parse(&self.body).unwrap_or_default())
    }

    /// A refusal's `error.code`.
    pub fn code(&self) -> Option<&str> {
        self.value()["error"]["code"].as_str()
    }

    /// The whole body.
    pub fn json(&self) -> Observed {
        Observed::body(self.value().clone(), self.body.clone(), Arc::clone(&self.evidence))
    }

    /// A part of the body, such as `error.details.field`.
    pub fn at(&self, path: &str) -> Observed {
        self.json().at(path)
    }

    /// The object under `wrapper` if there is one, or else the whole body.
    pub fn record(&self, wrapper: &str) -> Observed {
        if self.value()[wrapper].is_object() { self.at(wrapper) } else { self.json() }
    }

    /// The array under `wrapper`. Not every listing's shape is documented, so failing that, the first array.
    pub fn rows(&self, wrapper: &str) -> Result<Vec<Observed>, Error> {
        match self.value() {
            Value::Array(_) => self.json().list(),
            Value::Object(fields) if !fields.contains_key(wrapper) => {
                let first = fields.iter().find(|(_, value)| value.is_array());
                self.at(first.map_or(wrapper, |(name, _)| name)).list()
            }
            _ => self.at(wrapper).list(),
        }
    }

    pub fn next_cursor(&self) -> Option<String> {
        match &self.value()["next_cursor"] {
            Value::String(cursor) if !cursor.is_empty() => Some(cursor.clone()),
            Value::Number(position) => Some(position.to_string()),
            _ => None,
        }
    }

    /// Something worked out from this reply, such as a header or a digest of the body, to be judged.
    pub fn derive(&self, subject: &str, value: impl Into<Value>) -> Observed {
        Observed::new(subject, value.into(), Arc::clone(&self.evidence))
    }

    pub fn evidence(&self) -> &Arc<Evidence> {
        &self.evidence
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.evidence.summary())
    }
}
