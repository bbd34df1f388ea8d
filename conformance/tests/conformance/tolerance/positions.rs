//! Positions in the event log that start far from 1 and have gaps.

use serde_json::Value;

use crate::support::mutant::{Mutant, on};

const STRIDE: i64 = 7;
const START: i64 = 1_000;

fn outward(position: &mut Value) {
    match position {
        Value::Number(seq) => *position = seq.as_i64().map(|seq| START + seq * STRIDE).into(),
        Value::String(seq) => *seq = shift(seq, |seq| START + seq * STRIDE),
        _ => {}
    }
}

fn inward(position: &str) -> String {
    shift(position, |seq| if seq < 0 { seq } else { (seq - START).div_euclid(STRIDE).max(0) })
}

/// What is no number passes as it is, to be refused.
fn shift(text: &str, change: fn(i64) -> i64) -> String {
    text.parse().map_or_else(|_| text.to_owned(), |seq| change(seq).to_string())
}

pub fn with_gaps() -> Mutant {
    let pages = on("GET /agents/*/events")
        .request(|request| {
            request
                .queries
                .iter_mut()
                .filter(|(name, _)| name == "after")
                .for_each(|(_, seq)| *seq = inward(seq));
            if let Some(seq) = request.header("last-event-id").map(inward) {
                request.set_header("last-event-id", &seq);
            }
        })
        .edit("items.*.seq", outward)
        .edit("next_cursor", outward)
        .edit("earliest_seq", outward);
    pages.and(on("* /agents/*/events|/agents/*/tasks").frames(|mut frame| {
        frame.id = frame.id.map(|id| shift(&id, |seq| START + seq * STRIDE));
        for field in ["seq", "earliest_seq"] {
            frame.data.get_mut(field).map(outward);
        }
        vec![frame]
    }))
}
