//! Takes the secrets out of a recorded exchange, and leaves it readable by a program.

use reqwest::header::HeaderMap;
use url::{Position, Url};

use crate::client::Redactor;
use crate::client::evidence::is_credential;
use crate::har::{Entry, Message};

/// Gives each key a mask of its own, so that a reader can tell one caller from another.
pub struct KeyNumbers(Vec<String>);

impl KeyNumbers {
    pub fn new(own_key: &str) -> Self {
        Self(vec![own_key.to_owned()])
    }

    pub fn masked_bearer(&mut self, key: &str) -> String {
        let index = self.0.iter().position(|known| known == key).unwrap_or_else(|| {
            self.0.push(key.to_owned());
            self.0.len() - 1
        });
        match index {
            0 => format!("Bearer {}", Redactor::MASK),
            _ => format!("Bearer [redacted {}]", index + 1),
        }
    }
}

/// Credentials are masked at once, and so never reach the spool.
pub fn headers(headers: &HeaderMap) -> Vec<(String, String)> {
    let pairs = headers.iter().map(|(name, value)| match is_credential(name, value) {
        true => (name.to_string(), Redactor::MASK.to_owned()),
        false => (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()),
    });
    pairs.collect()
}

pub fn entry(entry: Entry, redactor: &Redactor) -> Entry {
    Entry {
        url: url(&entry.url, redactor),
        request: message(entry.request, redactor),
        answer: message(entry.answer, redactor),
        failure: entry.failure.map(|failure| redactor.redact(&failure)),
        ..entry
    }
}

/// It stays a URL where the whole path is a secret.
fn url(text: &str, redactor: &Redactor) -> String {
    let origin_length = Url::parse(text).map_or(0, |url| url[..Position::BeforePath].len());
    let (origin, path) = text.split_at(origin_length);
    let path = redactor.redact(path);
    format!("{}/{}", redactor.redact(origin), path.strip_prefix('/').unwrap_or(&path))
}

fn message(mut message: Message, redactor: &Redactor) -> Message {
    for (name, value) in &mut message.headers {
        (*name, *value) = (redactor.redact(name), redactor.redact(value));
    }
    let text = redactor.redact(&String::from_utf8_lossy(&message.body.bytes)).into_bytes();
    message.body.is_redacted = text != message.body.bytes;
    message.body.bytes = text;
    message
}
