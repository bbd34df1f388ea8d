//! The catalogue of checks, one module for each area of the contract. See `docs/adding-a-check.md`.

mod agent_state;
mod budget;
mod events;
pub mod framework;
mod reading;
mod scenarios;
mod spend;
mod tasks;
mod tools;
mod traffic;
mod windows;

use std::sync::LazyLock;

pub use framework::{Check, Findings};

/// Every check, in the contract's order.
pub fn catalogue() -> &'static [Check] {
    static CATALOGUE: LazyLock<Vec<Check>> = LazyLock::new(|| {
        let areas = [
            // One line for each area.
            agent_state::checks(),
            tasks::checks(),
            tools::checks(),
            budget::checks(),
            windows::checks(),
            events::checks(),
            spend::checks(),
            traffic::checks(),
        ];
        areas.into_iter().flatten().collect()
    });
    &CATALOGUE
}

/// The check with exactly this id.
pub fn check(id: &str) -> Option<&'static Check> {
    catalogue().iter().find(|check| check.id == id)
}

/// What every file of checks starts from.
mod prelude {
    pub use serde_json::{Value, json};

    pub use super::framework::*;
    pub use crate::client::{Reply, Seen};
    pub use crate::deployment::*;
}
