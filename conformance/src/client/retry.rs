//! Decides whether a call is sent again. Only what cannot take effect twice is.

use std::time::Duration;

use super::Reply;
use super::error::root_cause;
use super::pacing::LONGEST_WAIT;
use super::request::Repeat;

const MAX_REPEATS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);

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
    #[error("{0}")]
    Undecodable(String),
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
    has_timed_out: bool,
    throttled: Duration,
}

impl Attempts {
    /// `refused_for` is the wait that a call-rate refusal asks for.
    pub fn next(
        &mut self,
        repeat: Repeat,
        outcome: Result<&Reply, &NoAnswer>,
        refused_for: Option<Duration>,
    ) -> NextStep {
        let repeatable = repeat == Repeat::Freely;
        match outcome {
            _ if repeat == Repeat::Never => NextStep::Accept,
            Ok(reply) if reply.is_from_gateway() => self.back_off(repeatable),
            Ok(_) => refused_for.map_or(NextStep::Accept, |wait| self.throttle(wait)),
            Err(NoAnswer::Unsent(_)) => self.back_off(true),
            Err(NoAnswer::Broken(_)) => self.back_off(repeatable),
            Err(NoAnswer::TimedOut(_)) => {
                let is_first = !std::mem::replace(&mut self.has_timed_out, true);
                self.back_off(repeatable && is_first)
            }
            Err(NoAnswer::TooLarge(_) | NoAnswer::Undecodable(_)) => NextStep::GiveUp,
        }
    }

    fn back_off(&mut self, safe: bool) -> NextStep {
        self.failures += 1;
        if safe && self.failures <= MAX_REPEATS {
            NextStep::RetryAfter(FIRST_BACKOFF * self.failures)
        } else {
            NextStep::GiveUp
        }
    }

    /// The pacer sits out the wait. This pause grows with the time already lost, so that "wait 0 ms" is no busy loop.
    fn throttle(&mut self, wait: Duration) -> NextStep {
        let pause = (self.throttled / 4).min(Duration::from_secs(5)) + Duration::from_millis(10);
        self.throttled = self.throttled.saturating_add(wait.max(pause));
        if self.throttled > LONGEST_WAIT { NextStep::GiveUp } else { NextStep::RetryAfter(pause) }
    }
}
