//! Decides whether a call is sent again. Only what cannot take effect twice is.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::Method;

use super::error::root_cause;
use super::{Reply, Request};

const MAX_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
/// How long one call may be made to wait, in all, by a rate limit.
const MAX_THROTTLED: Duration = Duration::from_secs(300);

/// Why no complete answer came.
#[derive(Debug, thiserror::Error)]
pub(super) enum NoAnswer {
    #[error("could not connect: {0}")]
    Unsent(String),
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("no complete answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer is longer than {} MB", .0 >> 20)]
    TooLarge(usize),
}

impl From<reqwest::Error> for NoAnswer {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Unsent(root_cause(error))
        } else {
            Self::Broken(root_cause(error))
        }
    }
}

pub(super) enum NextStep {
    Accept,
    RetryAfter(Duration),
    /// What came says nothing about the deployment's conformance.
    GiveUp,
}

#[derive(Default)]
pub(super) struct Attempts {
    failures: u32,
    throttled: Duration,
}

impl Attempts {
    pub fn next(&mut self, request: &Request, outcome: Result<&Reply, &NoAnswer>) -> NextStep {
        let repeatable = request.method == Method::GET;
        match outcome {
            _ if !request.retries => NextStep::Accept,
            Ok(reply) if is_gateway_error(reply) => self.back_off(repeatable),
            Ok(reply) => requested_wait(reply).map_or(NextStep::Accept, |wait| self.throttle(wait)),
            Err(NoAnswer::Unsent(_)) => self.back_off(true),
            Err(NoAnswer::Broken(_)) => self.back_off(repeatable),
            Err(NoAnswer::TimedOut(_) | NoAnswer::TooLarge(_)) => NextStep::GiveUp,
        }
    }

    fn back_off(&mut self, safe: bool) -> NextStep {
        self.failures += 1;
        if safe && self.failures <= MAX_RETRIES {
            NextStep::RetryAfter(FIRST_BACKOFF * self.failures)
        } else {
            NextStep::GiveUp
        }
    }

    /// A throttled call was not acted on, so any method may be repeated. The floor grows with the time already
    /// lost, so that "wait 0 ms" cannot make a busy loop.
    fn throttle(&mut self, wait: Duration) -> NextStep {
        let floor = (self.throttled / 4).min(Duration::from_secs(5)) + Duration::from_millis(10);
        let wait = wait.max(floor);
        self.throttled = self.throttled.saturating_add(wait);
        if self.throttled > MAX_THROTTLED { NextStep::GiveUp } else { NextStep::RetryAfter(wait) }
    }
}

/// The API's own 503 has an error code, and is an answer to judge.
fn is_gateway_error(reply: &Reply) -> bool {
    matches!(reply.status, 502..=504) && reply.code().is_none()
}

/// None unless the reply is a call-rate refusal.
fn requested_wait(reply: &Reply) -> Option<Duration> {
    if !reply.is_throttled() {
        return None;
    }
    let error = &reply.value()["error"];
    let in_body = error["details"]["retry_after_ms"].as_f64().map(|ms| ms / 1000.0);
    let seconds = in_body.or_else(|| error["retry_after_seconds"].as_f64()).or_else(|| {
        let header = reply.header("retry-after")?;
        let date = DateTime::parse_from_rfc2822(header).ok();
        header.parse().ok().or_else(|| Some((date?.to_utc() - Utc::now()).as_seconds_f64()))
    });
    Some(Duration::try_from_secs_f64(seconds.unwrap_or(1.0).max(0.0)).unwrap_or(Duration::MAX))
}
