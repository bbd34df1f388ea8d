//! Inbound webhooks. Their agents are paused, so a delivery makes a task and runs nothing.

mod deliveries;
mod endpoints;
mod hook;
mod signatures;

pub use hook::{UNROUTABLE, hook_task};

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    [endpoints::checks(), signatures::checks(), deliveries::checks()]
        .into_iter()
        .flatten()
        .collect()
}
