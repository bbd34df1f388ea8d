//! The routes that mutants of running tasks start from.

use crate::support::mutant::{Mutant, on};

pub fn agent() -> Mutant {
    on("GET /agents/*")
}

pub fn sending() -> Mutant {
    on("POST /agents/*/tasks")
}

pub fn task() -> Mutant {
    on("GET /agents/*/tasks/*")
}

pub fn board() -> Mutant {
    on("GET /agents/*/tasks")
}

pub fn log() -> Mutant {
    on("GET /agents/*/events")
}

pub fn spend() -> Mutant {
    on("GET /agents/*/spend")
}

/// Changes whatever an agent is given at `path`, as a server that ignored the field would.
pub fn configured(path: &'static str, value: impl Into<serde_json::Value>) -> Mutant {
    on("POST|PATCH /agents|/agents/*").set_sent(path, value)
}

/// Turns the events of one kind into those of another.
pub fn relabelled(from: &'static str, to: &'static str) -> Mutant {
    log().set_in_events(from, "kind", to)
}

/// The project's clock stands still, as it would seem to if the server ignored time.
pub fn stopped_clock() -> Mutant {
    on("POST /_control/users/*/clock").set_sent("advance_ms", 1)
}
