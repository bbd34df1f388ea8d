//! Keeps all calls of a run within the deployment's rate limit, and decides which goes first.

mod allowance;
mod lane;
mod pacer;
mod signals;

pub use lane::{Lane, LaneId, Priority};
pub use pacer::{Pacer, TimedStep};
pub(super) use signals::{LONGEST_WAIT, RateSignals};
pub use signals::{is_call_rate_refusal, names_a_wait};
