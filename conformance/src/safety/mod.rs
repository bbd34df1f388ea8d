//! What keeps a run from costing too much or leaving anything behind.
//!
//! Each piece of work has a [`ResourceTracker`] that watches its requests on the wire, so the spend guard and the
//! clean-up hold whatever a check sends and whatever the deployment wrongly accepts.

mod account;
pub(crate) mod cleanup;
mod guard;
pub(crate) mod heartbeat;
mod interception;
mod run_id;
mod sweep;
mod task_state;
mod tracker;
mod traffic;

pub use guard::{Exposure, SpendGuard, TASK_CEILING_MICRO_USD, TYPICAL_TASK_MICRO_USD};
pub use run_id::RunId;
pub use sweep::{SweepReport, SweepScope};
pub use task_state::{has_ended, is_at_rest, is_deferred};
pub use tracker::{ResourceTracker, Safeguards, TrackedAgent};
pub use traffic::Traffic;
