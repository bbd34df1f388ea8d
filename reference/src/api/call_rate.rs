//! The call-rate limit: fixed windows of real time, counted on each node.

use std::collections::HashMap;

use parking_lot::Mutex;
use uuid::Uuid;

use crate::clock;
use crate::domain::conditions::CallRate;
use crate::domain::refusal::{Code, Refusal, Result};
use crate::domain::time::Timestamp;

#[derive(Default)]
pub struct CallRateLimiter(Mutex<HashMap<Uuid, RateWindow>>);

struct RateWindow {
    rate: CallRate,
    closes_at: Timestamp,
    calls: u32,
}

/// Where a caller stands once a call has been counted.
pub(super) struct Quota {
    pub remaining: u32,
    pub resets_at: Timestamp,
    /// The refusal, if the call was over the limit.
    pub admission: Result<()>,
}

impl CallRateLimiter {
    /// Counts a call by a company or a child project.
    pub(super) fn count(&self, caller_id: Uuid, rate: CallRate) -> Quota {
        let now = clock::now();
        let fresh = || RateWindow { rate, closes_at: now.plus_ms(rate.per_ms), calls: 0 };
        let mut windows = self.0.lock();
        let window = windows.entry(caller_id).or_insert_with(fresh);
        if window.closes_at <= now || window.rate != rate {
            *window = fresh();
        }
        let admission = if window.calls < rate.calls {
            window.calls += 1;
            Ok(())
        } else {
            Err(Refusal::new(Code::RateLimited, "Too many requests")
                .hint("Wait before retrying")
                .detail("retry_after_ms", window.closes_at.ms_since(now)))
        };
        Quota { remaining: rate.calls - window.calls, resets_at: window.closes_at, admission }
    }
}
