//! The event log.

mod combined;
mod filters;
mod kinds;
mod log;
mod retention;
mod streams;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [
        log::checks(),
        filters::checks(),
        combined::checks(),
        retention::checks(),
        streams::checks(),
        kinds::checks(),
    ];
    subjects.into_iter().flatten().collect()
}

/// What the contract says that an event is. A deployment may add fields that vary from read to read.
fn essence(event: &Seen) -> Value {
    json!({"seq": event.at("seq").value(), "kind": event.at("kind").value(), "data": event.at("data").value()})
}
