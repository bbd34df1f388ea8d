//! What the oracle is shown: plain data, whichever feed it comes from.

use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde_json::Value;

/// One attempt at a request. A repeat is another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(super) u64);

#[derive(Clone, Debug)]
pub struct SentRequest {
    pub method: String,
    pub address: Address,
    pub query: Vec<(String, String)>,
    /// Names are in lower case. The key is not among them.
    pub headers: Vec<(String, String)>,
    pub caller: Caller,
    pub body: Bytes,
}

#[derive(Clone, Debug)]
pub enum Address {
    /// The unescaped path below the deployment's address, such as `["v1", "users", id, "agents"]`.
    Route(Vec<String>),
    /// The path of an upload, download or hook URL.
    HandedOut(String),
}

/// Whose key a request carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    Nobody,
    /// The key that the run was given: a company's, or a sealed one.
    OurKey,
    /// A sealed key, another company's or a false one, by its hash.
    OtherKey(u64),
}

/// The API's own answer.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    pub status: u16,
    /// If so, the body is empty and frames follow.
    pub is_stream: bool,
    pub body: &'a [u8],
    /// Null if the body is not JSON.
    pub json: &'a Value,
}

/// One server-sent event.
#[derive(Clone, Copy, Debug)]
pub struct StreamFrame<'a> {
    /// `message` if the frame names none.
    pub event: &'a str,
    pub id: Option<&'a str>,
    pub data: &'a Value,
}

impl<'a> StreamFrame<'a> {
    pub fn as_answer(self) -> Answer<'a> {
        Answer { status: 200, is_stream: true, body: &[], json: self.data }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    /// Since the first call. It never runs backwards.
    pub elapsed: Duration,
    /// The deployment's clock, to about a second.
    pub time: DateTime<Utc>,
}
