//! The exchange behind a finding, cut to the offending row and to what the allow-list lets through.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use url::Url;

use super::allow_list;
use crate::client::{Evidence, Redactor, excerpt};
use crate::oracle::{Finding, Place, SentRequest};
use crate::setup::FindingWithEvidence;

/// Of a list in which no one row is at fault.
const ROWS_SHOWN: usize = 3;
/// The headers of a request that bear on its answer.
const REQUEST_HEADERS: [&str; 3] = ["accept", "last-event-id", "x-naive-user-id"];

pub struct AnsweredRequest<'a> {
    pub url: &'a Url,
    pub request: &'a SentRequest,
    pub status: u16,
    /// The body, or the data of a frame.
    pub answer: &'a Value,
    pub duration: Duration,
}

impl AnsweredRequest<'_> {
    pub fn behind(&self, finding: Finding, redactor: &Arc<Redactor>) -> FindingWithEvidence {
        let listed =
            self.request.headers.iter().filter(|(name, _)| REQUEST_HEADERS.contains(&&**name));
        let headers =
            listed.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
        let sent =
            serde_json::from_slice(&self.request.body).map(|it| allow_list::body(&it).to_string());
        let evidence = Evidence::new(
            Arc::clone(redactor),
            self.request.method.parse().unwrap_or_default(),
            allow_list::url(self.url),
            headers.collect(),
            sent.unwrap_or_default().as_bytes(),
        );
        let answer = with_few_rows(allow_list::body(self.answer), &finding.place);
        let is_json = (CONTENT_TYPE, HeaderValue::from_static("application/json"));
        evidence.answered(self.status, HeaderMap::from_iter([is_json]));
        evidence.ended_with(answer.to_string().as_bytes(), self.duration);
        let field = finding.place.path_in(&answer);
        let excerpt = field.as_deref().and_then(|field| excerpt(&answer, field));
        FindingWithEvidence { finding: allow_list::finding(finding), evidence, field, excerpt }
    }
}

fn with_few_rows(mut answer: Value, place: &Place) -> Value {
    if let Some(rows) = answer.get_mut("items").and_then(Value::as_array_mut) {
        if let Place::Row { key, value, .. } = place
            && rows.iter().any(|row| row[*key] == *value)
        {
            rows.retain(|row| row[*key] == *value);
        }
        rows.truncate(ROWS_SHOWN);
    }
    answer
}
