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
