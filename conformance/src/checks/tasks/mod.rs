//! Tasks, from being queued to their end. The rules for their bodies are rows of the request tables.

mod board;
mod cancel;
mod ended;
mod idempotency;
mod limits;
mod parking;
mod queue;
mod streaming;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    let subjects = [
        queue::checks(),
        idempotency::checks(),
        ended::checks(),
        board::checks(),
        cancel::checks(),
        parking::checks(),
        streaming::checks(),
        limits::checks(),
    ];
    subjects.into_iter().flatten().collect()
}
