//! A request and its answer, as evidence: redacted, and cut to a readable length.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub request: RecordedRequest,
    /// None when no answer came; `failure` then says why.
    pub response: Option<RecordedResponse>,
    pub failure: Option<String>,
    pub duration_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedRequest {
    pub method: String,
    /// Absolute, with its query.
    pub url: String,
    pub headers: Vec<Header>,
    /// Empty when there was none. A long one ends in a note of how much was cut.
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedResponse {
    pub status: u16,
    pub headers: Vec<Header>,
    /// For an event stream, the frames that were read. A long one ends in a note of how much was cut.
    pub body: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// In lower case.
    pub name: String,
    pub value: String,
}
