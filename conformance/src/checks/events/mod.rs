//! The event log.

mod filters;

use super::prelude::*;

pub fn checks() -> Vec<Check> {
    filters::checks()
}

fn seqs<'a>(events: impl IntoIterator<Item = &'a Seen>) -> Vec<Value> {
    events.into_iter().map(|event| event.at("seq").into()).collect()
}
