//! A piece of JSON that remembers which exchange it came from, so that a mismatch can show its evidence.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde_json::Value;

use super::{Error, Evidence, excerpt, json};

#[derive(Clone)]
pub struct Observed {
    subject: String,
    /// None when the answer had no such field.
    value: Option<Value>,
    evidence: Arc<Evidence>,
    origin: Origin,
    /// Of a derived value: how a step reads it from the answer.
    selector: Option<String>,
    /// The whole body that `origin` points into, of which the evidence keeps only the start.
    answer: Bytes,
}

/// Where in the answer's body a value is from. A path is dotted, and that of the whole body is empty.
#[derive(Clone)]
enum Origin {
    At(String),
    DerivedFrom(String),
    Elsewhere,
}

impl Observed {
    /// Something that is no part of an answer's body.
    pub fn new(subject: &str, value: Value, evidence: Arc<Evidence>) -> Self {
        let (subject, origin) = (subject.to_owned(), Origin::Elsewhere);
        Self { subject, value: Some(value), evidence, origin, selector: None, answer: Bytes::new() }
    }

    pub(super) fn body(value: Value, answer: Bytes, evidence: Arc<Evidence>) -> Self {
        Self { origin: Origin::At(String::new()), answer, ..Self::new("", value, evidence) }
    }

    /// What lies at a dotted path, such as `budget.period` or `items.0.id`. It may be absent.
    pub fn at(&self, path: &str) -> Self {
        let value = path.split('.').try_fold(self.value(), |value, step| match value {
            Value::Array(items) => items.get(step.parse::<usize>().ok()?),
            other => other.get(step),
        });
        let below = |above: &str| match above {
            "" => path.to_owned(),
            _ => format!("{above}.{path}"),
        };
        Self {
            subject: below(&self.subject),
            value: value.cloned(),
            evidence: Arc::clone(&self.evidence),
            answer: self.answer.clone(),
            selector: None,
            origin: match &self.origin {
                Origin::At(above) => Origin::At(below(above)),
                other => other.clone(),
            },
        }
    }

    /// Something worked out from this, such as a count, with the same evidence.
    pub fn derive(&self, subject: &str, value: impl Into<Value>) -> Self {
        let origin = self.field().map_or(Origin::Elsewhere, |it| Origin::DerivedFrom(it.into()));
        let answer = self.answer.clone();
        Self { origin, answer, ..Self::new(subject, value.into(), Arc::clone(&self.evidence)) }
    }

    /// The path in the answer's body of this, or of what it was derived from. None for the body as a whole.
    pub fn field(&self) -> Option<&str> {
        match &self.origin {
            Origin::At(path) | Origin::DerivedFrom(path) if !path.is_empty() => Some(path),
            _ => None,
        }
    }

    /// Its own path in the answer's body, which is empty for the whole. None if it is derived.
    pub fn path(&self) -> Option<&str> {
        if let Origin::At(path) = &self.origin { Some(path) } else { None }
    }

    /// Says how a step reads this derived value from all the pages of its listing: `items[kind=usage] | count`.
    pub fn read_as(self, selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..self }
    }

    pub fn selector(&self) -> Option<&str> {
        self.selector.as_deref()
    }

    /// What lies around a field of the answer that this is from. It is not redacted.
    pub(crate) fn excerpt(&self, field: &str) -> Option<String> {
        excerpt(&json::parse(&self.answer)?, field)
    }

    /// The same thing under a name that says more than its path.
    pub fn called(self, subject: &str) -> Self {
        Self { subject: subject.to_owned(), ..self }
    }

    pub fn subject(&self) -> &str {
        if self.subject.is_empty() { "the body" } else { &self.subject }
    }

    pub fn evidence(&self) -> &Arc<Evidence> {
        &self.evidence
    }

    /// Null if absent.
    pub fn value(&self) -> &Value {
        self.value.as_ref().unwrap_or(&Value::Null)
    }

    /// True also for an explicit null.
    pub fn exists(&self) -> bool {
        self.value.is_some()
    }

    /// Equality in which 1 is 1.0, key order is nothing, and absent is null.
    pub fn is(&self, expected: impl Into<Value>) -> bool {
        matches(self.value(), &expected.into(), false)
    }

    /// Like [`is`](Self::is), but objects may have more fields, at any depth.
    pub fn includes(&self, expected: impl Into<Value>) -> bool {
        matches(self.value(), &expected.into(), true)
    }

    /// Whether the words occur anywhere in it, whatever its shape and case.
    pub fn mentions(&self, words: &str) -> bool {
        let text = self.value().as_str().map_or_else(|| self.value().to_string(), str::to_owned);
        !self.value().is_null() && text.to_lowercase().contains(&words.to_lowercase())
    }

    pub fn text(&self) -> Result<&str, Error> {
        self.value().as_str().ok_or_else(|| self.unreadable("a string"))
    }

    /// Also reads an integer that was sent as a string.
    pub fn int(&self) -> Result<i64, Error> {
        let quoted = || self.value().as_str()?.parse().ok();
        self.value().as_i64().or_else(quoted).ok_or_else(|| self.unreadable("an integer"))
    }

    /// Also reads a number that was sent as a string.
    pub fn number(&self) -> Result<f64, Error> {
        let quoted = || self.value().as_str()?.parse().ok();
        self.value().as_f64().or_else(quoted).ok_or_else(|| self.unreadable("a number"))
    }

    /// Reads RFC 3339, or milliseconds since the epoch.
    pub fn instant(&self) -> Result<DateTime<Utc>, Error> {
        let written = self.value().as_str().and_then(|text| text.parse().ok());
        let counted = || DateTime::from_timestamp_millis(self.int().ok()?);
        written.or_else(counted).ok_or_else(|| self.unreadable("an instant"))
    }

    pub fn list(&self) -> Result<Vec<Self>, Error> {
        let items = self.value().as_array().ok_or_else(|| self.unreadable("an array"))?;
        Ok((0..items.len()).map(|index| self.at(&index.to_string())).collect())
    }

    /// A record's `id`.
    pub fn id(&self) -> Result<&str, Error> {
        let id = self.value()["id"].as_str().filter(|id| !matches!(*id, "" | "." | ".."));
        id.ok_or_else(|| self.at("id").unreadable("an id"))
    }

    fn unreadable(&self, wanted: &str) -> Error {
        let (subject, request) = (self.subject(), self.evidence.request_line());
        Error::Unreadable(format!(
            "looked for {wanted} at {subject} of {request}, and found {self}"
        ))
    }
}

/// Compact JSON, redacted and cut to a line, or `nothing`.
impl fmt::Display for Observed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.value {
            Some(value) => formatter.write_str(&self.evidence.redactor().line(&value.to_string())),
            None => formatter.write_str("nothing"),
        }
    }
}

impl fmt::Debug for Observed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} = {self}", self.subject())
    }
}

impl From<&Observed> for Value {
    fn from(seen: &Observed) -> Self {
        seen.value().clone()
    }
}

impl From<Observed> for Value {
    fn from(seen: Observed) -> Self {
        seen.value.unwrap_or_default()
    }
}

fn matches(actual: &Value, expected: &Value, open: bool) -> bool {
    match (actual, expected) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| matches(a, b, open))
        }
        (Value::Object(a), Value::Object(b)) => {
            (open || a.keys().all(|key| b.contains_key(key)))
                && b.iter().all(|(key, b)| matches(&actual[key], b, open))
        }
        _ => actual == expected,
    }
}
