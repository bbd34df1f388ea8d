//! Expectations of a reply: that it succeeds, or that it is refused for the very reason under test.

use std::fmt;

use agents_fixtures::Comparison;

use super::Cx;
use super::expect::{ExpectationOutcome, Judged};
use crate::client::Reply;
use crate::oracle::names_field;
use crate::outcome::Stop;
use crate::retrace::{Claim, Test};

/// A refusal, in as much detail as the contract gives.
#[derive(Clone, Debug, Default)]
pub struct Refusal {
    /// None allows any 4xx.
    status: Option<u16>,
    /// Empty allows any code.
    codes: Vec<String>,
    field: Option<String>,
    mentions: Vec<String>,
}

impl Refusal {
    /// Any 4xx. Narrow it as far as the contract allows.
    pub fn any() -> Self {
        Self::default()
    }

    pub fn status(status: u16) -> Self {
        Self { status: Some(status), ..Self::default() }
    }

    /// 400 `invalid_input`, naming this field.
    pub fn invalid(field: &str) -> Self {
        Self::status(400).code("invalid_input").field(field)
    }

    /// 404, with either of its documented codes.
    pub fn not_found() -> Self {
        Self::status(404).code("resource_not_found").code("not_found")
    }

    /// Allows this code. Repeat it for alternatives.
    pub fn code(mut self, code: &str) -> Self {
        self.codes.push(code.to_owned());
        self
    }

    /// Requires `details.field`. For `budget.period`, that, `period` and `budget` all do: nesting is not documented.
    pub fn field(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }

    /// Requires these words somewhere in the error.
    pub fn mentioning(mut self, words: &str) -> Self {
        self.mentions.push(words.to_owned());
        self
    }

    pub fn matches(&self, reply: &Reply) -> bool {
        self.first_unmet(reply).is_none()
    }

    fn first_unmet(&self, reply: &Reply) -> Option<Claim> {
        let error = reply.at("error");
        let (named, status) = (error.at("details.field"), reply.status);
        if self.status.map_or(!(400..500).contains(&status), |wanted| wanted != status) {
            let wanted = self.status.map(|wanted| Comparison::Is(wanted.into()));
            return Some(about_the_status(
                reply,
                wanted.unwrap_or(Comparison::IsWithin([400, 499])),
            ));
        }
        let has_a_code = self.codes.iter().any(|code| reply.code() == Some(code));
        let names = |field: &&String| named.text().is_ok_and(|named| names_field(named, field));
        let (seen, test) = match &self.codes[..] {
            [code] if !has_a_code => (error.at("code"), Comparison::Is(code.as_str().into())),
            [_, ..] if !has_a_code => {
                (error.at("code"), Comparison::IsOneOf(self.codes.clone().into()))
            }
            _ if let Some(field) = self.field.as_ref().filter(|field| !names(field)) => {
                // A field within another has several right names.
                let name = Test::Compared(Comparison::Mentions(field.as_str().into()));
                return Some(Claim::about(
                    &named,
                    if field.contains('.') { Test::Unstated } else { name },
                ));
            }
            _ => {
                let missing = self.mentions.iter().find(|words| !error.mentions(words))?;
                (error, Comparison::Mentions(missing.as_str().into()))
            }
        };
        Some(Claim::about(&seen, Test::Compared(test)))
    }
}

fn about_the_status(reply: &Reply, comparison: Comparison) -> Claim {
    Claim::about_the_status(reply.evidence(), Test::Compared(comparison))
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = vec![self.status.map_or("a 4xx".to_owned(), |status| status.to_string())];
        parts.extend((!self.codes.is_empty()).then(|| self.codes.join(" or ")));
        parts.extend(self.field.iter().map(|field| format!("for the field {field}")));
        parts.extend(
            (!self.mentions.is_empty()).then(|| format!("mentioning {}", self.mentions.join(", "))),
        );
        formatter.write_str(&parts.join(" "))
    }
}

#[must_use = "say what is expected of it"]
pub struct ExpectReply<'a> {
    pub(super) cx: Cx,
    pub(super) reply: &'a Reply,
}

impl Cx {
    /// Begins an expectation of a reply's status or refusal.
    pub fn expect_reply<'a>(&self, reply: &'a Reply) -> ExpectReply<'a> {
        ExpectReply { cx: self.clone(), reply }
    }
}

impl ExpectReply<'_> {
    /// Any 2xx.
    pub fn succeeds(self) -> Judged {
        let claim = || about_the_status(self.reply, Comparison::IsWithin([200, 299]));
        let unmet = (!self.reply.is_success()).then(claim);
        self.judge("a 2xx".to_owned(), unmet, None)
    }

    pub fn has_status(self, status: u16) -> Judged {
        let claim = || about_the_status(self.reply, Comparison::Is(status.into()));
        let unmet = (self.reply.status != status).then(claim);
        self.judge(status.to_string(), unmet, Some(status))
    }

    pub fn is_refused(self, refusal: Refusal) -> Judged {
        let unmet = refusal.first_unmet(self.reply);
        self.judge(refusal.to_string(), unmet, refusal.status)
    }

    fn judge(self, expected: String, unmet: Option<Claim>, status: Option<u16>) -> Judged {
        let Self { cx, reply } = self;
        if is_circumstantial(reply) && status != Some(reply.status) {
            let doubt = format!("refused for a reason that is not under test: {reply:?}");
            cx.findings.lock().doubts.push(doubt.clone());
            return Judged { cx, outcome: ExpectationOutcome::Unjudged(Stop::Inconclusive(doubt)) };
        }
        let judged =
            cx.expect(reply.derive("the answer", reply.status)).to_be(expected, unmet.is_none());
        judged.amend(|miss| {
            miss.claim = unmet;
            miss.actual = Some(describe(reply));
            miss.field = reply.code().map(|_| "error".to_owned());
        })
    }
}

/// An empty balance, a limit or an outage can meet any request on a conforming deployment.
fn is_circumstantial(reply: &Reply) -> bool {
    matches!(
        (reply.status, reply.code()),
        (402, Some("insufficient_credits")) | (429, _) | (503, Some("agent_runtime_unavailable"))
    )
}

fn describe(reply: &Reply) -> String {
    let mut parts = vec![reply.status.to_string()];
    parts.extend(reply.code().map(str::to_owned));
    parts.extend(
        reply.at("error.details.field").text().ok().map(|field| format!("for the field {field}")),
    );
    parts.extend(reply.at("error.message").text().ok().map(|message| format!("({message})")));
    parts.join(" ")
}
