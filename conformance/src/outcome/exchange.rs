//! A request and its answer, as evidence: redacted, and cut to a readable length.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub request: RecordedRequest,
    /// None when no answer came; `failure` then says why.
    pub response: Option<RecordedResponse>,
    pub failure: Option<String>,
    pub duration_ms: u64,
    /// What the oracle ruled out in the answer, whether or not a check looked there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flaw {
    pub clause: String,
    /// The same in a record, a row or a frame, such as `budget.period` or `the status`.
    pub subject: String,
    pub expected: String,
    pub actual: String,
    /// Where in the answer's body, as a dotted path.
    pub field: Option<String>,
}

impl Flaw {
    /// The `window` of `items[].window`, or of `a frame's window`.
    pub fn subject_in_any_record(subject: &str) -> &str {
        subject.rsplit("[].").next().unwrap_or(subject).trim_start_matches("a frame's ")
    }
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
