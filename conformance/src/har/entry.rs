//! One request and its answer, whichever program recorded them.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// By the recorder's clock.
    pub started: DateTime<Utc>,
    /// Up to the last byte of the answer, or to the failure.
    pub duration: Duration,
    /// The last part of `duration`, after the answer's headers had come.
    pub receiving: Duration,
    pub method: String,
    /// A browser also records the likes of `data:` URLs.
    pub url: String,
    pub request: Message,
    /// None if no answer came.
    pub status: Option<u16>,
    pub answer: Message,
    /// Why the exchange did not end in good order.
    pub failure: Option<String>,
    /// A browser's cache or a service worker answered, so the answer may be of any age.
    pub is_from_cache: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// Names are in lower case. HTTP/2's `:path` and its kin are left out.
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// With no compression and no base64.
    pub bytes: Vec<u8>,
    pub extent: Extent,
    /// Secrets in it were replaced by a mask, so it is not what was sent.
    pub is_redacted: bool,
}

/// How much of a body the file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    /// It may be empty. An event stream is whole only if the server is known to have ended it.
    Whole,
    Start,
    #[default]
    Absent,
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    pub fn is_event_stream(&self) -> bool {
        let media_type = self.header("content-type").unwrap_or_default();
        media_type.to_ascii_lowercase().starts_with("text/event-stream")
    }
}
